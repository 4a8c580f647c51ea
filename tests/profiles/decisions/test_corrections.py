"""The user's word on people and institutions is logged, and outlives the export."""

from pathlib import Path

import pandas as pd
import pytest

import softdhn
from tests.profiles.labelling import TITLES, run

pytestmark = pytest.mark.usefixtures("unfitted")

# Tamsin Orlo married, and the Kel Varn of the last paper is another.
TEAMS = [
    ["Orlo, Tamsin", "Varn, Kel"],
    ["Orlo, Tamsin", "Varn, Kel"],
    ["Quist, Tamsin", "Ruvo, Ada"],
    ["Ruvo, Ada", "Varn, Kel"],
]
PLACES = ["University of Halden, Halden, Norway"] * 3 + ["Sella Institute, Sella, Chile"]


def export(first_id=None):
    """With Scopus's ids, from that one on."""
    people = sorted({name for team in TEAMS for name in team})
    rows = pd.DataFrame({"Title": TITLES[:4], "Year": 2020, "Affiliations": PLACES})
    rows["Authors"] = ["; ".join(team) for team in TEAMS]
    if first_id:
        ids = [[str(first_id + people.index(name)) for name in team] for team in TEAMS]
        rows["Author(s) ID"] = list(map("; ".join, ids))
    return rows.assign(EID=[f"2-s2.0-{n}" for n in range(4)], **{"Source title": "Letters"})


def papers_by_person():
    dataset = softdhn.Project.open("out").dataset
    members = dataset.memberships
    numbers = dataset.hyperedge_names[members["hyperedge"]].map(TITLES.index)
    return sorted(sorted(own) for _, own in pd.Series(numbers).groupby(members["vertex"]))


APART = [[0, 1], [0, 1, 3], [2], [2, 3]]
JOINED = [[0, 1, 2], [0, 1, 3], [2, 3]]


def test_a_join_and_a_parting_survive_new_exports_and_are_undone(softdhn_cli):
    run(source=export(100))
    project = softdhn.Project.open("out")
    assert papers_by_person() == APART
    assert "joined Orlo, Tamsin and Quist, Tamsin" in softdhn_cli(
        "project", "out", "join", "Tamsin Orlo", "Tamsin Quist"
    )
    project.part("Kel Varn", TITLES[3])
    corrected = [[0, 1], [0, 1, 2], [2, 3], [3]]
    assert papers_by_person() == corrected
    assert len(project.refit().vertices) == 4
    for later in (export(500)[1:3], export(900)[::-1]):
        run(source=later)
    assert papers_by_person() == corrected
    project.undo()
    assert papers_by_person() == JOINED
    with pytest.raises(softdhn.InputError, match="cannot be one person"):
        project.join("Ada Ruvo", "Kel Varn")


def test_a_row_of_a_people_file_counts_once_and_is_undone_when_it_leaves():
    file, header = Path("people.csv"), "person,other,same\n"
    file.write_text(row := header + "Tamsin Orlo,Tamsin Quist,yes\n")
    assert "people.csv: 1 new" in run(source=export(100), people=file).summary
    run()
    assert papers_by_person() == JOINED
    for content, expected in ((header, APART), (row, JOINED)):
        file.write_text(content)
        run(people=file)
        assert papers_by_person() == expected
    softdhn.Project.open("out").undo()
    run(people=file)
    assert papers_by_person() == APART
    file.write_text(header + "Tamsin Orlo,No Body,yes\n")
    with pytest.raises(softdhn.InputError, match=r"no row of people.csv can be used.* 'No Body'"):
        run(people=file)


def test_institutions_are_joined_from_a_file_and_parted_again():
    def counts():
        return softdhn.Project.open("out").refit().institutions["papers"].tolist()

    Path("places.csv").write_text("institution,other\nSella Institute,University of Halden\n")
    run(source=export(100), institutions="places.csv")
    run(source=export(500))
    assert counts() == [4]
    project = softdhn.Project.open("out")
    project.part_institutions("Sella Institute")
    assert counts() == [3, 1]
    with pytest.raises(softdhn.InputError, match="no institution has the name"):
        project.join_institutions(["Nowhere", "Sella Institute"])


def test_a_roster_is_remembered_and_found_anew_in_each_export():
    Path("roster.txt").write_text("Ada Ruvo\nKel Varn\n")
    run(source=export(100), roster="roster.txt")
    Path("roster.txt").unlink()
    run(source=export(500)[:2])
    project = softdhn.Project.open("out")
    assert project.dataset.vertex_names[project.roster.vertices].tolist() == ["Varn, Kel"]
    run(roster="none")
    assert project.roster is None


def test_a_row_of_people_that_may_mean_several_stops_the_run():
    authors = {"Authors": ["Varn, Kel", "Varn, Kim", "Ruvo, Ada"], "Title": TITLES[:3]}
    Path("people.csv").write_text("person,other\nKel Varn,Ada Ruvo\nK. Varn,Ada Ruvo\n")
    with pytest.raises(softdhn.InputError, match="fits several people"):
        run(source=pd.DataFrame(authors), people="people.csv")

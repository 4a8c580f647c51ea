"""A label follows its paper from one export to the next, and never moves to another."""

import pandas as pd
import pytest

import softdhn
from tests.profiles.labelling import IDS, PAPERS, TITLES, labels, read, run, topics_file
from tests.profiles.samples import papers_dataset

pytestmark = pytest.mark.usefixtures("unfitted")

FOUR = {0: "A", 1: "B", 2: "A", 3: "B"}
BARE = PAPERS[["Authors", "Title", "Year"]]
WITH_DOI = BARE.assign(DOI=[f"10.5555/p{place}" for place in range(len(BARE))])


def test_titles_in_capitals():
    run(topics_file("topics.csv", FOUR))
    run(source=PAPERS.assign(Title=PAPERS["Title"].str.upper()))
    assert labels() == FOUR


def test_rows_that_are_numbered_anew(softdhn_cli):
    def imported(rows):
        rows.to_csv("rows.csv", index=False)
        arguments = "data import table rows.csv --members Authors --out data --overwrite"
        softdhn_cli(*arguments.split())
        return "data"

    titles = topics_file("titles.csv", FOUR, "title")
    run(titles, imported(BARE))
    run(titles, imported(BARE[::-1]))
    assert labels() == FOUR


def test_an_absence_and_a_return_with_a_doi():
    run(topics_file("titles.csv", FOUR, "title"), BARE)
    assert "wait for their paper to return to the export: 3." in run(source=BARE[3:]).summary
    assert labels() == {3: "B"}
    run(source=WITH_DOI)
    assert labels() == FOUR
    run(source=BARE)
    assert labels() == FOUR


def test_a_doi_that_was_gained_holds_through_a_corrected_title():
    run(topics_file("titles.csv", {0: "A"}, "title"), BARE)
    run(source=WITH_DOI)
    run(source=WITH_DOI.replace(TITLES[0], "Quite another title than it had before"))
    assert labels() == {"10.5555/p0": "A"}


@pytest.mark.parametrize("same_authors", [False, True])
def test_an_editorial_waits_for_its_doi(same_authors):
    export = WITH_DOI.copy()
    export.loc[:1, "Title"] = "Editorial"
    if same_authors:
        export.loc[1, ["Authors", "Year"]] = export.loc[0, ["Authors", "Year"]]
    given = pd.DataFrame({"doi": ["10.5555/p0", "10.5555/p2"], "topic": ["A", "B"]})
    run(given, export.drop(1))
    run(given, export.drop(0))
    assert labels() == {2: "B"}
    run(source=export)
    assert labels() == {"10.5555/p0": "A", 2: "B"}


def test_an_unclear_match_is_reported_and_waits():
    run(topics_file("titles.csv", {0: "A", 1: "B"}, "title"), BARE.drop(columns="Year"))
    twice = pd.concat([WITH_DOI, WITH_DOI[:1].assign(DOI="10.5555/again", Year=1990)])
    assert "unclear which paper is theirs: 1, such as" in run(source=twice).summary
    assert labels() == {1: "B"}


def test_a_waiting_label_is_listed_and_can_be_taken_back():
    run(topics_file("topics.csv", FOUR))
    assert IDS[0] in set(read(run(source=PAPERS[1:]).files["known_topics.csv"])["hyperedge"])
    softdhn.Project.open("out").take_back(IDS[0])
    run("topics.csv", PAPERS)
    assert labels() == {1: "B", 2: "A", 3: "B"}


def test_other_data_is_refused_and_changes_nothing():
    run(topics_file("topics.csv", FOUR))
    with pytest.raises(softdhn.InputError, match="holds topics for other data"):
        run(source=papers_dataset())
    assert labels() == FOUR


def test_an_open_project_follows_a_run_with_a_new_export():
    run(source=BARE)
    project = softdhn.Project.open("out")
    run(source=WITH_DOI)
    assert project.label(TITLES[5], "A").paper.id == "10.5555/p5"
    assert labels() == {5: "A"}


def test_an_old_file_gives_an_absent_editorials_topic_to_no_other():
    rows = pd.DataFrame({"Authors": ["Varn A.", "Ruvo C."], "Title": "Editorial", "Year": 2020})
    ids = run(source=rows).to_label.sort_values("members")["hyperedge"]
    pd.DataFrame({"hyperedge": ids, "title": "Editorial", "topic": ["R", "V"]}).to_csv("t.csv")
    run("t.csv", rows)
    run("t.csv", rows[1:].assign(DOI="10.5555/ruvo"))
    labelled = softdhn.Project.open("out").state().labels
    assert {paper: label.topics for paper, label in labelled.items()} == {"10.5555/ruvo": ("R",)}

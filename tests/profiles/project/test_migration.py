"""A folder from before the log. tests/released/ has one that the release itself wrote."""

from pathlib import Path

import pandas as pd
import pytest

import softdhn
from softdhn.utils.outputs import Outputs
from tests.profiles.labelling import IDS, PAPERS, TITLES, labels, read, run, topics_file

pytestmark = pytest.mark.usefixtures("unfitted")

KNOWN = {0: "A", 1: "B", 2: "'+ve", 3: "B"}
MIGRATED = KNOWN | {2: "+ve"}


def rows(topics, **columns):
    named = {"hyperedge": [IDS[k] for k in topics], "title": [TITLES[k] for k in topics]}
    return pd.DataFrame(named | {"topic": list(topics.values())} | columns)


@pytest.fixture(autouse=True)
def old_folder(unfitted):
    """The first two labels came from its first form. The second form is blank."""
    used = rows(KNOWN, basis="known").rename(columns={"topic": "main_topic"})
    tables = {
        "known_topics.csv": rows(KNOWN, suggested=["yes", "yes", "no", "no"]),
        "to_label-2.csv": rows({10: "", 11: ""}, guess="A"),
        "hyperedge_topics.csv": used,
    }
    with Outputs(Path("out"), [*tables, "metrics.json"]).stage() as scratch:
        (scratch / "metrics.json").write_text("{}")
        for name, table in tables.items():
            table.to_csv(scratch / name, index=False)
    rows({0: "A", 9: "", 1: "B"}, guess="").to_csv("out/to_label.csv", index=False)


def test_its_labels_and_files_are_kept():
    with pytest.raises(softdhn.InputError, match=r"not a project yet.* its labels will be kept"):
        softdhn.Project.open("out")
    before = {file.name: file.read_bytes() for file in Path("out").iterdir()}
    assert "The old files are in" in run(source=PAPERS[1:]).summary
    kept = Path("out/project-data/before-the-log").iterdir()
    assert {file.name: file.read_bytes() for file in kept} == before
    view = read(run(source=PAPERS).files["known_topics.csv"]).set_index("hyperedge")
    assert view["suggested"][IDS[:4]].tolist() == ["yes", "yes", "no", "no"]
    assert labels() == MIGRATED
    assert softdhn.Project.open("out").state().skipped == {IDS[9]}


def test_its_edited_tables_count_and_an_old_command_undoes_none_of_that():
    rows({0: "C", 2: "'+ve"}).to_csv("out/known_topics.csv", index=False)
    rows({10: "A", 11: ""}, guess="A").to_csv("out/to_label-2.csv", index=False)
    with pytest.warns(UserWarning, match=r"to_label.csv that known_topics.csv has changed"):
        run()
    expected = {0: "C", 2: "+ve", 10: "A"}
    assert labels() == expected
    run(["out/to_label.csv", topics_file("first.csv", MIGRATED)])
    assert labels() == expected


def test_another_export_is_refused_and_the_folder_stays_as_it_was():
    with pytest.raises(softdhn.InputError, match="topics for other data"):
        run(source=PAPERS[20:])
    assert not Path("out/project.sqlite").exists()

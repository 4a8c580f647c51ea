"""The file that the explorer saves its answers in."""

from pathlib import Path

import pandas as pd
import pytest

import softdhn
from tests.profiles.labelling import IDS, TITLES, labels, run, topics_file

COLUMNS = ["hyperedge", "title", "topic", "action", "answered", "project", "revision"]
PAST, FUTURE = "2020-01-01T00:00:00.000Z", "2090-01-01T00:00:00.000Z"


@pytest.fixture
def project(unfitted, monkeypatch):
    monkeypatch.setenv("HOME", str(Path.cwd()))
    Path("Downloads").mkdir()
    run(topics_file("first.csv", {0: "A", 1: "B"}))
    return softdhn.Project.open("out")


def saved(project, *answers):
    """Each is a paper's place, a topic, an action and a time."""
    rows = [[IDS[n], TITLES[n], *said, project.id, project.ledger.revision] for n, *said in answers]
    return pd.DataFrame(rows, columns=COLUMNS)


@pytest.mark.parametrize("name", ["out/from Inés.csv", "Downloads/round 2.xlsx", "answers.txt"])
def test_it_counts_under_any_name(project, name):
    rows = saved(project, (2, "Écologie", "", FUTURE))
    if name.endswith(".xlsx"):
        rows.to_excel(name, index=False)
    else:
        rows.to_csv(name, index=False, sep="\t" if name.endswith(".txt") else ";")
    Path("out/mine.csv").write_text("vertex,hyperedges,Unanswered questions\n")
    Path("Downloads/broken.xlsx").write_text("no workbook")
    run()
    assert labels() == {0: "A", 1: "B", 2: "Écologie"}


def test_in_excels_plain_csv_it_stops_the_run_with_the_cause(project):
    saved(project, (2, "Écologie", "", FUTURE)).to_csv("out/x.csv", index=False, encoding="cp1252")
    with pytest.raises(softdhn.InputError, match=r"x\.csv is not utf-8 .* --topics-encoding"):
        run()
    run(topics_encoding="cp1252")
    assert labels()[2] == "Écologie"


def test_as_excels_unicode_text_it_is_read(project):
    saved(project, (2, "Écologie", "", FUTURE)).to_csv("out/x.csv", index=False, encoding="utf-16")
    run()
    assert labels()[2] == "Écologie"


def test_another_projects_file_in_the_folder_must_be_asked_for(project):
    saved(project, (2, "A", "", FUTURE)).assign(project="p0").to_csv("out/x.csv", index=False)
    with pytest.raises(softdhn.InputError, match="another project"):
        run()
    run("out/x.csv")
    run()
    assert labels()[2] == "A"


def test_an_answer_yields_to_a_later_decision_for_as_long_as_that_stands(project):
    saved(project, (2, "A", "", PAST), (3, "A", "", PAST)).to_csv("out/x.csv", index=False)
    later = project.label(IDS[2], "B")
    assert "1 older than a decision that stands, 1 new" in run().summary
    assert labels() == {0: "A", 1: "B", 2: "B", 3: "A"}
    project.undo(later.number)
    assert labels()[2] == "A"


def test_a_slow_clock_does_not_keep_an_answer_from_correcting_what_it_saw(project):
    saved(project, (0, "B", "", PAST)).to_csv("out/x.csv", index=False)
    run()
    assert labels()[0] == "B"


def test_a_topic_that_was_renamed_since_is_no_new_one(project):
    renaming = project.rename("A", "Algae")
    saved(project, (2, "Algae", "", FUTURE)).to_csv("out/x.csv", index=False)
    project.undo(renaming.number)
    run()
    assert (labels()[2], project.state().topics) == ("A", ["A", "B", "Other"])


@pytest.mark.parametrize("names", [("1", "2"), ("2", "1")])
def test_an_undo_holds_whichever_file_is_read_first(project, names):
    saved(project, (0, "C", "", FUTURE)).to_csv(f"out/{names[0]}.csv", index=False)
    saved(project, (0, "", "undo", FUTURE)).to_csv(f"out/{names[1]}.csv", index=False)
    run()
    assert labels() == {0: "A", 1: "B"}


def test_a_copy_counts_once_and_a_row_corrected_in_it_counts(project):
    rows = saved(project, (2, "A", "", FUTURE), (3, "A", "", FUTURE))
    rows.to_csv("out/x.csv", index=False)
    run()
    revision = project.ledger.revision
    rows.assign(topic=["A", "B"]).to_csv("out/x (1).csv", index=False)
    run()
    assert (project.ledger.revision, labels()[3]) == (revision + 1, "B")

"""Deciding, undoing, and the log on disk."""

import shutil
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest

import softdhn
from softdhn.utils.outputs import Outputs
from tests.profiles.labelling import IDS, PAPERS, TITLES, labels, read, run, topics_file

pytestmark = pytest.mark.usefixtures("unfitted")

FIRST = {0: "A", 1: "B", 2: "C"}


@pytest.fixture
def project(unfitted):
    run(topics_file("topics.csv", FIRST))
    return softdhn.Project.open("out")


def test_each_decision_is_on_disk_with_its_time_source_and_paper(project):
    project.label(TITLES[5].upper(), ["a", "New"], source="a script")
    assert labels() == FIRST | {5: "A; New"}
    last = softdhn.Project.open("out").history().iloc[-1]
    assert last[["source", "hyperedge", "title"]].tolist() == ["a script", IDS[5], TITLES[5]]
    assert last["time"].endswith("+00:00")


def test_everything_can_be_undone_in_turn_and_redone(project):
    steps = [
        (lambda: project.label(IDS[0], "B"), {0: "B", 1: "B", 2: "C"}),
        (lambda: project.rename("b", "Bogs"), {0: "Bogs", 1: "Bogs", 2: "C"}),
        (lambda: project.take_back(IDS[1]), {0: "Bogs", 2: "C"}),
        (lambda: project.merge(["Bogs", "C"], "Other"), {0: "Other", 2: "Other"}),
    ]
    for step, expected in steps:
        step()
        assert labels() == expected
    for expected in [*(each for _, each in steps[-2::-1]), FIRST, {}]:
        last = project.undo()
        assert labels() == expected
    with pytest.raises(softdhn.InputError, match="nothing to undo"):
        project.undo()
    run("topics.csv")
    assert labels() == {}
    project.undo(last.number)
    assert labels() == FIRST


def test_an_earlier_merger_is_undone_and_later_labels_stay(project):
    merger = project.merge("A", "B")
    project.label(IDS[7], "B")
    project.undo(merger.number)
    assert labels() == FIRST | {7: "B"}


def test_a_write_that_is_sent_again_counts_once(project):
    first = project.label(IDS[0], "B", key="k")
    project.label(IDS[0], "C")
    assert project.label(IDS[0], "B", key="k") == first
    assert labels()[0] == "C"


def test_mistakes_are_refused_and_store_nothing(project):
    revision = project.ledger.revision
    for message, mistake in {
        "no one paper has": lambda: project.label("10.5555/none", "A"),
        "from 1 to 500": lambda: project.label(IDS[0], " "),
        "are text": lambda: project.label(IDS[0], None),
        "merge the two": lambda: project.rename("A", "b"),
        "unknown topic": lambda: project.rename("Z", "Y"),
        "keeps its name": lambda: project.rename("Other", "Y"),
        "into itself": lambda: project.merge("A", "a"),
        "not in the history": lambda: project.undo(99),
        "input of a run": lambda: project.undo(1),
        "not a project": lambda: softdhn.Project.open("nowhere"),
    }.items():
        with pytest.raises(softdhn.InputError, match=message):
            mistake()
    assert project.ledger.revision == revision
    assert not Path("nowhere").exists()


def test_the_command_line_lists_and_undoes(project, softdhn_cli):
    softdhn_cli("project", "out", "label", IDS[0], "B")
    assert "renamed B to Bogs" in softdhn_cli("project", "out", "rename", "B", "Bogs")
    assert read("out/known_topics.csv")["topic"].tolist() == ["Bogs", "Bogs", "C"]
    softdhn_cli("project", "out", "undo", 5)
    assert labels() == {0: "A", 1: "Bogs", 2: "C"}
    assert "(undone)" in softdhn_cli("project", "out", "history", "--last", 3)


def test_two_runs_at_once_both_count(project):
    files = [topics_file(f"{n}.csv", dict.fromkeys(range(n, n + 10), "A")) for n in (10, 20)]
    with ThreadPoolExecutor() as pool:
        runs = [pool.submit(run, file) for file in files]
        project.label(IDS[39], "B")
    assert all(each.result() for each in runs)
    assert len(labels()) == 24


@pytest.mark.parametrize("renames", [1, 3, 6, 8])
def test_a_run_that_dies_among_its_renames_loses_nothing(project, monkeypatch, renames):
    """What a kill would leave is copied, as an exception lets the run tidy up."""
    rename, replace, done = Path.rename, Outputs._replace, []

    def counted(source, target):
        done.append(rename(source, target))
        if len(done) == renames:
            shutil.copytree("out", "killed")

    def watched(outputs, new, old):
        with monkeypatch.context() as patch:
            if outputs.folder.name == "out":
                patch.setattr(Path, "rename", counted)
            replace(outputs, new, old)

    monkeypatch.setattr(Outputs, "_replace", watched)
    run(topics_file("second.csv", {3: "A"}))
    files = run(topics_file("third.csv", {4: "B"}), out="killed").files
    assert labels("killed") == FIRST | {3: "A", 4: "B"}
    assert len(read(files["known_topics.csv"])) == 5
    assert not list(Path("killed").glob(".softdhn-*/"))


def test_a_damaged_dataset_is_mended_by_the_next_run(project):
    next(Path("out/project-data").glob("dataset-*/members.parquet")).write_text("")
    with pytest.raises(softdhn.InputError, match="Your decisions are safe"):
        softdhn.Project.open("out")
    run(source=PAPERS)
    assert labels() == FIRST


def test_the_log_is_only_appended_to_and_has_a_version(project):
    with closing(sqlite3.connect("out/project.sqlite")) as database:
        with pytest.raises(sqlite3.IntegrityError, match="only appended"):
            database.execute("DELETE FROM decisions")
        database.rollback()
        database.execute("PRAGMA user_version = 3")
    with pytest.raises(softdhn.InputError, match="a later softdhn wrote"):
        softdhn.Project.open("out")


def test_a_file_of_that_name_which_is_not_ours_is_left_alone():
    Path("out").mkdir()
    with closing(sqlite3.connect("out/project.sqlite")) as database:
        database.execute("CREATE TABLE mine (x)")
    before = Path("out/project.sqlite").read_bytes()
    with pytest.raises(softdhn.InputError, match="softdhn did not write"):
        run()
    assert Path("out/project.sqlite").read_bytes() == before

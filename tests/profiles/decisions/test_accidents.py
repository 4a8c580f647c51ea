"""A log that is replaced, damaged or moved."""

import shlex
import shutil
from pathlib import Path

import pytest

import softdhn
from tests.profiles.labelling import IDS, labels, read, run, topics_file

LOG, COPY = Path("out/project.sqlite"), Path("out/project-data/copy-of-project.sqlite")
OLD, NEW = {0: "A", 1: "B"}, {0: "A", 1: "Bogs", 2: "C", 3: "A"}


@pytest.fixture
def project(unfitted):
    """Its last label is in no table yet. backup.sqlite is from when it had the `OLD` ones."""
    run(topics_file("topics.csv", OLD))
    shutil.copy(LOG, "backup.sqlite")
    project = softdhn.Project.open("out")
    project.rename("B", "Bogs")
    project.label(IDS[2], "C")
    project.write()
    project.label(IDS[3], "A")
    return project


ACCIDENTS = {
    "older": lambda: shutil.copy("backup.sqlite", LOG),
    "cut by 100 bytes": lambda: LOG.write_bytes(LOG.read_bytes()[:-100]),
    "cut by a page": lambda: LOG.write_bytes(LOG.read_bytes()[:-4096]),
    "written over": lambda: LOG.write_text("notes\n" * 100),
    "empty": lambda: LOG.write_bytes(b""),
    "deleted": LOG.unlink,
}


@pytest.mark.parametrize("accident", ACCIDENTS)
def test_a_run_stops_and_its_advice_brings_every_decision_back(project, refused, accident):
    ACCIDENTS[accident]()
    before = {file: file.read_bytes() for file in Path("out").glob("*.*")}
    message = refused("profile", "export.csv", "--out", "out")
    assert str(COPY) in message and "in its place" in message
    assert before == {file: file.read_bytes() for file in Path("out").glob("*.*")}
    shutil.move(COPY, LOG)
    run()
    assert labels() == NEW


def test_going_back_on_purpose_keeps_the_table_of_the_newer_labels(project):
    shutil.copy("backup.sqlite", LOG)
    COPY.unlink()
    with pytest.warns(UserWarning, match="older than known_topics.csv"):
        run()
    assert labels() == OLD
    run("out/labels_of_a_newer_log-1.csv")
    assert labels() == {0: "A", 1: "Bogs", 2: "C"}


def test_an_open_project_writes_nothing_to_a_replaced_log_and_then_goes_on(project):
    shutil.copy("backup.sqlite", LOG)
    with pytest.raises(softdhn.InputError, match="not the latest log"):
        project.label(IDS[4], "A")
    shutil.move(COPY, "copy.sqlite")
    with pytest.raises(softdhn.InputError, match="replaced while it was open"):
        project.label(IDS[4], "A")
    assert LOG.read_bytes() == Path("backup.sqlite").read_bytes()
    shutil.copy("copy.sqlite", LOG)
    project.label(IDS[4], "A")
    assert labels() == NEW | {4: "A"}


def test_a_damaged_copy_is_made_anew(project):
    COPY.write_bytes(COPY.read_bytes()[:-100])
    run()
    shutil.move(COPY, LOG)
    assert labels() == NEW


def test_a_backup_that_lacks_no_decision_is_taken_as_it_is(project):
    shutil.copy(LOG, "backup.sqlite")
    run(suggest=7)
    shutil.copy("backup.sqlite", LOG)
    with pytest.warns(UserWarning, match="older than known_topics.csv"):
        run(suggest=9)
    shutil.move(COPY, LOG)
    assert len(read(softdhn.Project.open("out").write().files["to_label.csv"])) == 9


def test_without_the_checksums_our_own_tables_take_no_newer_label_back(project):
    project.label(IDS[0], "C")
    Path("out/.softdhn-files.json").write_text("{")
    Path("out/years.csv").write_text("year,papers\n2020,1\n")
    with pytest.warns(UserWarning, match="checksums"):
        run()
    assert labels() == NEW | {0: "C"}
    assert [file.parent.name for file in Path("out").rglob("years.csv")] == ["earlier-result-1"]


def test_a_moved_project_prints_a_command_that_works_from_here(project, softdhn_cli, monkeypatch):
    Path("elsewhere").mkdir()
    shutil.move("out", "elsewhere/my results")
    export = str(Path("export.csv").resolve())
    monkeypatch.chdir("elsewhere")
    printed = softdhn_cli("project", "my results", "write")
    command = shlex.split(printed.partition("Then run:\n")[2].splitlines()[0])
    assert command == ["softdhn", "profile", export, "--out", "my results"]

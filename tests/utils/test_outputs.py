import errno
import multiprocessing
import os
import signal
import sys
from itertools import count
from pathlib import Path

import pytest
import torch

from softdhn import InputError
from softdhn.profiles.pages.render import MATCH_PAGE
from softdhn.utils.errors import SoftdhnWarning
from softdhn.utils.files import write_text
from softdhn.utils.manifest import MANIFEST
from softdhn.utils.outputs import Outputs

OUT = Path("out")
NAMES = ["a.csv", "b.csv", "model", "config.yaml"]


def write(files, names=NAMES):
    with Outputs(OUT, names).stage() as scratch:
        for name, text in files.items():
            (scratch / name).parent.mkdir(exist_ok=True)
            (scratch / name).write_text(text)


def contents(hidden=False):
    files = (path for path in OUT.rglob("*") if path.is_file())
    found = {path.relative_to(OUT).as_posix(): path.read_text() for path in files}
    return {name: text for name, text in found.items() if hidden or name != MANIFEST}


def test_a_result_replaces_the_last_one_and_leaves_other_files():
    write({"a.csv": "1", "b.csv": "1", "model/weights": "1", "model/stale": "1"})
    write({"other.csv": "another command's"}, ["other.csv"])
    (OUT / "notes.txt").write_text("mine")
    write({"a.csv": "2", "model/weights": "2"})
    write({"other.csv": "again"}, ["other.csv"])
    expected = {"a.csv": "2", "model/weights": "2", "other.csv": "again", "notes.txt": "mine"}
    assert contents() == expected


@pytest.mark.parametrize("name", ["a.csv", "b.csv", "model/weights", "model/added"])
def test_a_file_that_the_user_made_or_edited_is_refused_before_any_work(name):
    write({"a.csv": "1", "model/weights": "1"})
    (OUT / name).write_text("mine")
    with pytest.raises(InputError, match=f"{name} would be replaced"):
        Outputs(OUT, NAMES)


def test_a_link_is_the_users():
    write({"a.csv": "1"})
    (OUT / "b.csv").symlink_to("nowhere")
    with pytest.raises(InputError, match="would be replaced"):
        Outputs(OUT, NAMES)


def test_an_input_is_refused_by_any_path_unless_it_is_our_own_config():
    write({"a.csv": "1", "model/weights": "1", "config.yaml": "1"})
    Path("alias").symlink_to(OUT)
    for source in ("out/../out/a.csv", "alias/a.csv", "out/model/weights"):
        with pytest.raises(InputError, match="is an input"):
            Outputs(OUT, NAMES, [None, source])
    Outputs(OUT, NAMES, [OUT / "config.yaml", OUT, "demo"])


def test_checking_makes_no_folder_and_finds_one_that_cannot_be_made():
    Outputs(OUT / "deeper", NAMES)
    assert not OUT.exists()
    OUT.write_text("a file")
    with pytest.raises(InputError, match="out is not a folder"):
        Outputs(OUT / "deeper", NAMES)


@pytest.mark.parametrize("after", [False, True])
@pytest.mark.parametrize("step", range(6))
def test_ctrl_c_at_any_rename_leaves_the_old_result(step, after, monkeypatch):
    write({"a.csv": "1", "b.csv": "1"})
    before, rename, calls = contents(hidden=True), Path.rename, iter(range(100))

    def interrupted(source, target):
        is_time = next(calls) == step
        if after or not is_time:
            rename(source, target)
        if is_time:
            raise KeyboardInterrupt

    monkeypatch.setattr(Path, "rename", interrupted)
    with pytest.raises(KeyboardInterrupt):
        write({"a.csv": "2", "model/weights": "2"})
    assert contents(hidden=True) == before


def test_a_full_disk_names_the_file_and_leaves_the_old_result():
    write({"a.csv": "1", "b.csv": "1"})
    full = pytest.raises(InputError, match=r"cannot write out/b\.csv: No space left")
    with full, Outputs(OUT, NAMES).stage() as scratch:
        write_text(scratch / "a.csv", "2")
        os.utime(scratch / "a.csv", (0, 0))
        (scratch / "b.csv").touch()
        raise OSError(errno.ENOSPC, "Error writing bytes to file")
    assert contents() == {"a.csv": "1", "b.csv": "1"}


def test_a_failed_copy_names_the_copy():
    full = pytest.raises(InputError, match=r"cannot write out/a\.csv")
    with full, Outputs(OUT, NAMES).stage() as scratch:
        raise OSError(errno.ENOSPC, "", "source.csv", None, str(scratch / "a.csv"))


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
def test_a_full_disk_under_pytorch_is_one_line():
    full = pytest.raises(InputError, match="No space left")
    with full, Outputs(OUT, NAMES).stage(), Path("/dev/full").open("wb") as file:
        torch.save(torch.zeros(10**5), file)
    assert not OUT.exists()


def test_a_file_edited_during_the_work_is_kept_beside_the_result():
    write({"a.csv": "1"})
    outputs = Outputs(OUT, NAMES)
    (OUT / "a.csv").write_text("mine")
    with pytest.warns(SoftdhnWarning, match="kept as a.yours-1.csv"), outputs.stage() as scratch:
        (scratch / "a.csv").write_text("2")
    assert contents() == {"a.csv": "2", "a.yours-1.csv": "mine"}


def test_a_later_manifest_is_one_line():
    OUT.mkdir()
    (OUT / MANIFEST).write_text('{"format": 2}')
    with pytest.raises(InputError, match="later softdhn"):
        Outputs(OUT, NAMES)


@pytest.mark.parametrize("manifest", [b"[]", b"{", b"", b"\xff\0", b'{"format": 1}', None])
def test_with_its_checksums_lost_the_earlier_result_is_kept_in_sight(manifest):
    names = ["a.csv", "model", "match.html"]
    page = MATCH_PAGE.render("Reviewers", None)
    write({"a.csv": "1", "model/weights": "1", "match.html": page}, names)
    (OUT / MANIFEST).unlink() if manifest is None else (OUT / MANIFEST).write_bytes(manifest)
    with pytest.warns(SoftdhnWarning, match="kept in out/earlier-result-1"):
        write({"a.csv": "2"}, names)
    write({"a.csv": "3"}, names)
    earlier = {"a.csv": "1", "model/weights": "1", "match.html": page}
    assert contents() == {"a.csv": "3"} | {f"earlier-result-1/{k}": y for k, y in earlier.items()}


def test_every_file_that_is_in_the_way_is_named_at_once():
    write({"a.csv": "1", "b.csv": "1"})
    (OUT / MANIFEST).unlink()
    with pytest.raises(InputError, match=r"out/a\.csv would be replaced.*goes for out/b\.csv"):
        Outputs(OUT, NAMES)


def stopped(number, step):
    """Writes a result in another process, which gets that signal before that rename."""

    def run():
        rename, calls = Path.rename, count()

        def stopping(source, target):
            if next(calls) == step:
                signal.raise_signal(number)
            rename(source, target)

        Path.rename = stopping
        with Outputs(OUT, NAMES).stage() as scratch:
            (scratch / "a.csv").write_text("2")
            if step is None:
                signal.raise_signal(number)
            (scratch / "model").mkdir()
            (scratch / "model/weights").write_text("2")

    process = multiprocessing.get_context("fork").Process(target=run)
    process.start()
    process.join()
    assert process.exitcode


@pytest.mark.skipif(sys.platform != "linux", reason="it forks")
@pytest.mark.parametrize("step", [None, *range(6)])
def test_a_kill_at_any_moment_leaves_one_whole_result_and_nothing_hidden(step):
    old, new = {"a.csv": "1", "b.csv": "1"}, {"a.csv": "2", "model/weights": "2"}
    write(old)
    stopped(signal.SIGTERM, step)
    assert contents() == old
    stopped(signal.SIGKILL, step)
    assert any(OUT.glob(".softdhn-*/"))
    Outputs(OUT, NAMES)
    assert contents() == (new if step in (4, 5) else old)
    assert [path.name for path in OUT.glob(".*")] == [MANIFEST]


def test_the_hidden_folder_of_a_run_that_is_at_work_is_left_alone():
    with Outputs(OUT, NAMES).stage() as scratch:
        (scratch / "a.csv").write_text("slow")
        write({"other.csv": "quick"}, ["other.csv"])
    assert contents() == {"a.csv": "slow", "other.csv": "quick"}

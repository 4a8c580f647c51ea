"""Windows is only simulated here."""

import errno
import shlex
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

from softdhn.utils import errors, process
from softdhn.utils.outputs import Outputs
from softdhn.utils.process import command_line

WORDS = ["softdhn", "my results", r"C:\data\a.csv", "C:\\my data\\", 'a "b" c', "", "it's"]


@pytest.fixture
def windows(monkeypatch):
    for module in (process, errors):
        monkeypatch.setattr(module, "sys", SimpleNamespace(platform="win32"))


@pytest.mark.skipif(sys.platform == "win32", reason="it needs a POSIX shell")
def test_a_command_is_quoted_for_a_posix_shell():
    assert shlex.split(command_line(*WORDS)) == WORDS


def test_a_command_is_quoted_for_windows(windows):
    assert command_line(*WORDS[:-1]) == subprocess.list2cmdline(WORDS[:-1])
    assert command_line("R&D", "(1)", "a;b") == '"R&D" "(1)" "a;b"'


def test_a_result_that_is_open_in_excel_is_named_and_kept(windows, monkeypatch):
    outputs = Outputs(Path("out"), ["profiles.xlsx"])
    with outputs.stage() as scratch:
        (scratch / "profiles.xlsx").write_text("old")
    rename = Path.rename

    def locked(source, target):
        if source == Path("out/profiles.xlsx"):
            raise PermissionError(errno.EACCES, "Permission denied", str(source))
        return rename(source, target)

    monkeypatch.setattr(Path, "rename", locked)
    refusal = pytest.raises(errors.InputError, match=r"profiles\.xlsx: .* open in Excel")
    with refusal, outputs.stage() as scratch:
        (scratch / "profiles.xlsx").write_text("new")
    assert Path("out/profiles.xlsx").read_text() == "old"


def test_an_input_that_is_open_in_excel_is_named(windows, monkeypatch, refused):
    Path("export.xlsx").write_bytes(b"PK")
    opened = open

    def locked(path, *arguments, **options):
        if str(path).endswith("export.xlsx"):
            raise PermissionError(errno.EACCES, "Permission denied", str(path))
        return opened(path, *arguments, **options)

    monkeypatch.setattr("io.open", locked)
    monkeypatch.setattr("builtins.open", locked)
    assert "open in Excel" in refused("profile", "export.xlsx", "--out", "out")

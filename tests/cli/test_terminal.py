import io
import sys
from contextlib import suppress

import pandas as pd
import pytest

from softdhn.cli import main
from softdhn.cli.parsing import COMMANDS
from softdhn.cli.terminal import print_table
from tests.samples import write_folder


def printed(monkeypatch, encoding, *arguments, then=lambda: None):
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(io.BytesIO(), encoding))
    with suppress(SystemExit):
        assert main(list(map(str, arguments))) == 0
    then()
    sys.stdout.flush()
    return sys.stdout.buffer.getvalue().decode(encoding)


def with_bins(tmp_path, *names):
    members = pd.DataFrame({"hyperedge": ["p"], "vertex": "a"})
    labels = pd.DataFrame({"vertex": ["a"]} | dict.fromkeys(names, 1))
    return write_folder(tmp_path / "d", {"members": members, "labels": labels})


@pytest.mark.parametrize("command", COMMANDS)
def test_every_help_prints_in_cp1252(command, monkeypatch):
    assert f"softdhn {command}" in printed(monkeypatch, "cp1252", command, "--help")


def test_what_the_code_page_lacks_is_spelled_out(monkeypatch, tmp_path):
    folder = with_bins(tmp_path, "café", "中")
    table = lambda: print_table(["W₁", "ε"], [["1", "2"]])  # noqa: E731
    text = printed(monkeypatch, "cp1252", "data", "info", folder, then=table)
    assert "café, \\u4e2d" in text
    assert "W1 | epsilon" in text


def test_escape_codes_in_names_do_not_reach_the_terminal(tmp_path, softdhn_cli, refused):
    folder = with_bins(tmp_path, "\x1b]0;title\x07x", "\x9b2Jy")
    assert r"\x1b]0;title\x07x, \x9b2Jy" in softdhn_cli("data", "info", folder)
    assert r"no\x1b[2Jne is neither" in refused("data", "info", "no\x1b[2Jne")

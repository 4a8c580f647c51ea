"""The logic of the pages' scripts, which needs no browser."""

import shutil
import subprocess
from pathlib import Path

import pytest

TESTS = sorted(Path(__file__).with_name("scripts").glob("*.test.js"))


@pytest.mark.skipif(not shutil.which("node"), reason="node is not on PATH")
@pytest.mark.parametrize("file", TESTS, ids=lambda file: file.name)
def test_under_node(file):
    result = subprocess.run(["node", "--test", file], capture_output=True, encoding="utf-8")
    assert result.returncode == 0, result.stdout + result.stderr

import tomllib
from importlib import metadata
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.version import Version

import softdhn
from softdhn.cli import main

PROJECT = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text())["project"]
LATEST_RELEASE = "0.1.0"


def test_the_whole_stack_is_declared_at_versions_that_are_tested():
    declared = {each.name: each for each in map(Requirement, PROJECT["dependencies"])}
    for name in ("lightning", "torch", "torchmetrics", "mlflow", "optuna", "scipy", "pot"):
        assert metadata.version(name) in declared[name].specifier


def test_the_version_is_past_the_latest_release(capsys):
    with pytest.raises(SystemExit):
        main(["--version"])
    assert capsys.readouterr().out == f"softdhn {softdhn.__version__}\n"
    assert Version(softdhn.__version__) > Version(LATEST_RELEASE)

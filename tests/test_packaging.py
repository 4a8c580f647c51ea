import ast
import tomllib
from collections import Counter
from graphlib import TopologicalSorter
from importlib import metadata
from pathlib import Path

import grimp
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
    assert main(["--version"]) == 0
    assert capsys.readouterr().out == f"softdhn {softdhn.__version__}\n"
    assert Version(softdhn.__version__) > Version(LATEST_RELEASE)


def test_there_is_no_circle_of_imports():
    """The layers that `make lint` checks leave room for one within a layer."""
    graph = grimp.build_graph("softdhn", cache_dir=None)
    imports = {name: graph.find_modules_directly_imported_by(name) for name in graph.modules}
    assert len(list(TopologicalSorter(imports).static_order())) == len(imports) > 100


def test_no_class_name_is_used_twice():
    sources = Path(softdhn.__file__).parent.rglob("*.py")
    trees = [ast.parse(path.read_bytes()) for path in sources]
    names = Counter(node.name for tree in trees for node in tree.body if type(node) is ast.ClassDef)
    assert [name for name, count in names.items() if count > 1] == []

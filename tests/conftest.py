"""What all tests share. It imports no heavy library as it loads.

The process that only starts xdist's workers loads it too, and they would all wait for that.
"""

import gc
import os
import shutil
import signal
import sys
from functools import cache
from pathlib import Path

import pytest

import softdhn
from softdhn.cli import main
from softdhn.utils.process import importing
from tests.browsing import browser, visit  # noqa: F401
from tests.files import write_files

# The tensors are tiny, and busy threads starve the other processes.
os.environ["OMP_NUM_THREADS"] = "1"
# A background job ignores Ctrl-C, and the tests that interrupt a command would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)

MEMORY_DISK = Path("/dev/shm")
ROOM_NEEDED = 2**30  # bytes; a container often has 64 MiB there


def pytest_configure():
    # SQLite waits for a real disk at every commit.
    if MEMORY_DISK.is_dir() and shutil.disk_usage(MEMORY_DISK).free > ROOM_NEEDED:
        os.environ.setdefault("PYTEST_DEBUG_TEMPROOT", str(MEMORY_DISK))
    gc.set_threshold(50_000)


@pytest.hookimpl(wrapper=True)
def pytest_collection():
    with importing():
        return (yield)


@pytest.fixture(scope="session", autouse=True)
def remembered_lookups():
    """Two slow lookups whose answers cannot change during a run.

    Each new Trainer searches all installed packages for plug-ins, and each new MLflow store loads
    all of its migrations.
    """
    from lightning.fabric.utilities import registry
    from mlflow.store.db import utils

    registry.entry_points = cache(registry.entry_points)
    utils._get_latest_schema_revision = cache(utils._get_latest_schema_revision)


@pytest.fixture(autouse=True)
def isolated(tmp_path, monkeypatch):
    """Each test has its own folder and cache, and can download from nowhere."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("SOFTDHN_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("SOFTDHN_MIRROR", str(tmp_path / "no-mirror"))
    for name in ("MLFLOW_TRACKING_URI", "MLFLOW_EXPERIMENT_NAME", "MLFLOW_EXPERIMENT_ID"):
        monkeypatch.delenv(name, raising=False)
    yield
    if "mlflow" in sys.modules:  # Lightning's MLFlowLogger chooses a store for the whole process
        sys.modules["mlflow"].set_tracking_uri(None)


@pytest.fixture(autouse=True)
def blank_pictures(request, monkeypatch):
    """Figures are built but saved as empty files, unless the test is marked `draws`.

    Nearly every command saves some, and Matplotlib takes longer over them than a small fit does.
    """

    def save_nothing(figure, file, **options):
        if isinstance(file, Path):
            file.touch()

    if not request.node.get_closest_marker("draws"):
        monkeypatch.setattr("matplotlib.figure.Figure.savefig", save_nothing)


@pytest.fixture(scope="session")
def empty_store(tmp_path_factory):
    from mlflow import MlflowClient

    path = tmp_path_factory.mktemp("store") / "mlflow.db"
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(path.parent)
        MlflowClient(f"sqlite:///{path}")
    return path.read_bytes()


@pytest.fixture
def store(empty_store, tmp_path):
    """A client on the default store, which is copied because creating one takes seconds."""
    from softdhn.tracking.store import open_store

    (tmp_path / "mlruns").mkdir()
    (tmp_path / "mlruns/mlflow.db").write_bytes(empty_store)
    return open_store()


@pytest.fixture
def folder(tmp_path):
    from tests.samples import small_frames, write_folder

    return write_folder(tmp_path / "small", small_frames())


@pytest.fixture
def real_data(monkeypatch):
    if not (location := os.environ.get("SOFTDHN_TEST_DATA")):
        pytest.skip("SOFTDHN_TEST_DATA does not point at the real datasets")
    monkeypatch.setenv("SOFTDHN_MIRROR", str(Path(location) / "upstream"))
    return Path(location)


@pytest.fixture
def softdhn_cli(capsys):
    """Runs a command that must succeed, and returns what it printed."""

    def run(*arguments):
        status = main([str(argument) for argument in arguments])
        printed = capsys.readouterr()
        assert status == 0, printed.err
        return printed.out + printed.err

    return run


@pytest.fixture
def refused(capsys):
    """Runs a command that must fail with one line, and returns that line."""

    def run(*arguments):
        status = main([str(argument) for argument in arguments])
        lines = [line for line in capsys.readouterr().err.splitlines() if "note:" not in line]
        assert status == 2
        assert len(lines) == 1, lines
        return lines[0]

    return run


@pytest.fixture
def imported(softdhn_cli):
    """Imports files, given by name and content, and returns the dataset that was written."""

    def run(kind, files, *options):
        write_files(files)
        run.printed = softdhn_cli(
            "data", "import", kind, *files, "--out", "out", "--overwrite", *options
        )
        return softdhn.load_dataset("out")

    return run


@pytest.fixture
def not_imported(refused):
    def run(kind, files, *options):
        write_files(files)
        before = set(Path().iterdir())
        message = refused("data", "import", kind, *files, "--out", "out", *options)
        assert set(Path().iterdir()) == before
        return message

    return run

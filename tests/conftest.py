import gc
import os
import shutil
import signal
from functools import cache
from pathlib import Path

import pytest
import torch
from lightning.fabric.utilities import registry
from matplotlib.figure import Figure
from mlflow import MlflowClient
from mlflow.store.db import utils as mlflow_db

from softdhn import load_dataset
from softdhn.cli import main
from softdhn.tracking.store import open_store
from tests.browsing import browser, visit  # noqa: F401
from tests.samples import small_frames, write_folder

# The tensors are tiny, and busy threads starve the other processes.
torch.set_num_threads(1)
os.environ["OMP_NUM_THREADS"] = "1"
# A background job ignores Ctrl-C, and the processes that the tests interrupt would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)

MEMORY_DISK = Path("/dev/shm")
ROOM_NEEDED = 2**30  # bytes; a container often has 64 MiB there


def pytest_configure():
    # SQLite waits for a real disk at every commit.
    if MEMORY_DISK.is_dir() and shutil.disk_usage(MEMORY_DISK).free > ROOM_NEEDED:
        os.environ.setdefault("PYTEST_DEBUG_TEMPROOT", str(MEMORY_DISK))
    # Each new Trainer would look through all installed packages for plug-ins, and each new store
    # would load all of MLflow's migrations. Neither changes during a run.
    registry.entry_points = cache(registry.entry_points)
    mlflow_db._get_latest_schema_revision = cache(mlflow_db._get_latest_schema_revision)


def pytest_collection_finish():
    """The libraries are loaded by now and stay, so the garbage collector need not visit them."""
    gc.freeze()
    gc.set_threshold(50_000)


@pytest.fixture(autouse=True)
def isolated(tmp_path, monkeypatch):
    """Each test has its own folder and cache, and can download from nowhere."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("SOFTDHN_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("SOFTDHN_MIRROR", str(tmp_path / "no-mirror"))
    for name in ("MLFLOW_TRACKING_URI", "MLFLOW_EXPERIMENT_NAME", "MLFLOW_EXPERIMENT_ID"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture(autouse=True)
def blank_pictures(request, monkeypatch):
    """Figures are built but saved as empty files, unless the test is marked `draws`.

    Nearly every command saves some, and Matplotlib takes longer over them than a small fit does.
    """

    def save_nothing(figure, file, **options):
        if isinstance(file, Path):
            file.touch()

    if not request.node.get_closest_marker("draws"):
        monkeypatch.setattr(Figure, "savefig", save_nothing)


@pytest.fixture(scope="session")
def empty_store(tmp_path_factory):
    path = tmp_path_factory.mktemp("store") / "mlflow.db"
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(path.parent)
        MlflowClient(f"sqlite:///{path}")
    return path.read_bytes()


@pytest.fixture
def store(empty_store, tmp_path):
    """A client on the default store, which is copied because creating one takes seconds."""
    (tmp_path / "mlruns").mkdir()
    (tmp_path / "mlruns/mlflow.db").write_bytes(empty_store)
    return open_store()


@pytest.fixture
def folder(tmp_path):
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
        for name, content in files.items():
            if content is not None:
                Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
        run.printed = softdhn_cli(
            "data", "import", kind, *files, "--out", "out", "--overwrite", *options
        )
        return load_dataset("out")

    return run


@pytest.fixture
def not_imported(refused):
    def run(kind, files, *options):
        for name, content in files.items():
            Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
        before = set(Path().iterdir())
        message = refused("data", "import", kind, *files, "--out", "out", *options)
        assert set(Path().iterdir()) == before
        return message

    return run

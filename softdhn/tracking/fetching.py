"""Fetching a checkpoint or an exported model from a folder, a run or the registry."""

import atexit
import re
import shutil
import tempfile
from pathlib import Path

import mlflow.artifacts

from softdhn.tracking.connection import sqlite_file, without_password
from softdhn.tracking.exported import LOGGED_NAME, checkpoint_and_dataset
from softdhn.tracking.store import as_global_store, asking_store, open_store, tracking_uri
from softdhn.utils.errors import InputError
from softdhn.utils.files import is_uri


def fetch_model(uri: str) -> tuple[Path, Path | None]:
    """The checkpoint that `uri` stands for, and the dataset folder if it carries one.

    What is downloaded stays until the process ends.
    """
    path = Path(uri).expanduser()
    if is_uri(uri):
        path = _download(uri)
    if not path.is_dir():
        return path, None
    for folder in (path, path / LOGGED_NAME):
        if (folder / "MLmodel").is_file():
            return checkpoint_and_dataset(folder, without_password(uri))
    if (path / "best.ckpt").is_file():
        return path / "best.ckpt", None
    raise InputError(f"{without_password(uri)} holds neither a checkpoint nor an exported model")


def run_of_checkpoint(uri: str) -> str | None:
    """The run whose checkpoint the URI names, as runs:/ID/best.ckpt does."""
    found = re.fullmatch(r"runs:/+(\w+)/.*\.ckpt", uri)
    return found[1] if found else None


def _download(uri: str) -> Path:
    store = tracking_uri()
    if uri.startswith(("models:", "runs:")):
        file = sqlite_file(store)
        if file and not file.exists():
            raise InputError(f"cannot find {uri}: there is no {file}. Set MLFLOW_TRACKING_URI")
        store = open_store().tracking_uri
    folder = tempfile.mkdtemp(prefix="softdhn-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    failure = f"cannot fetch {without_password(uri)} with the MLflow store"
    # For models:/, MLflow ignores a store that is given as an argument.
    with asking_store(failure), as_global_store(store):
        return Path(mlflow.artifacts.download_artifacts(uri, dst_path=folder))

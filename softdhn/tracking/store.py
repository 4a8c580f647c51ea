"""Opening MLflow's store: creating it safely, and migrating one with an older schema."""

import logging
import os
import shutil
import subprocess
import sys
import time
import warnings
from pathlib import Path

from filelock import FileLock
from mlflow import MlflowClient
from mlflow.exceptions import MlflowException
from sqlalchemy.exc import SQLAlchemyError

from softdhn.errors import InputError, SoftdhnWarning

LOCAL_FOLDER = Path("mlruns")
_SQLITE = "sqlite:///"


def tracking_uri() -> str:
    uri = os.environ.get("MLFLOW_TRACKING_URI") or f"{_SQLITE}{LOCAL_FOLDER / 'mlflow.db'}"
    # MLflow caches stores by their URI, so a relative one would outlive a change of folder.
    return f"{_SQLITE}{path.absolute()}" if (path := sqlite_file(uri)) else uri


def experiment_name() -> str:
    return os.environ.get("MLFLOW_EXPERIMENT_NAME") or "softdhn"


def sqlite_file(uri: str) -> Path | None:
    return Path(uri.removeprefix(_SQLITE)) if uri.startswith(_SQLITE) else None


def open_store() -> MlflowClient:
    uri = tracking_uri()
    logging.getLogger("mlflow").setLevel(logging.ERROR)
    try:
        path = sqlite_file(uri)
        return _open_sqlite(uri, path) if path else MlflowClient(uri)
    except (MlflowException, SQLAlchemyError) as error:
        raise InputError(f"cannot open the MLflow store: {str(error).splitlines()[0]}") from error


def _open_sqlite(uri: str, path: Path) -> MlflowClient:
    path.parent.mkdir(parents=True, exist_ok=True)
    unfinished = path.with_name(f"{path.name}.creating")
    with FileLock(path.with_name(f"{path.name}.lock")):
        if unfinished.exists():  # its maker was killed, so it holds no run yet
            path.unlink(missing_ok=True)
            path.with_name(f"{path.name}-journal").unlink(missing_ok=True)
        if not path.exists():
            unfinished.touch()
        try:
            client = MlflowClient(uri)
        except MlflowException as error:
            if "out-of-date database schema" not in str(error):
                raise
            _migrate(uri, path)
            client = MlflowClient(uri)
        unfinished.unlink(missing_ok=True)
    return client


def _migrate(uri: str, path: Path) -> None:
    backup = shutil.copyfile(path, f"{path}.{time.strftime('%Y%m%d-%H%M%S')}.backup")
    upgrade = [sys.executable, "-m", "mlflow", "db", "upgrade", uri]
    if subprocess.run(upgrade, capture_output=True, check=False).returncode:
        Path(backup).replace(path)
        raise InputError(
            f"{path} has a schema that this MLflow cannot migrate, perhaps a newer one. "
            "It is unchanged; upgrade mlflow"
        )
    warnings.warn(
        f"migrated {path} to MLflow's current schema; the old file is {backup}",
        SoftdhnWarning,
        stacklevel=2,
    )

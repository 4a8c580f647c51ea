"""Opening MLflow's store: creating it safely, and migrating one with an older schema."""

import os
import shutil
import sqlite3
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from urllib.parse import urlparse

import mlflow
import sqlalchemy
from filelock import FileLock
from mlflow import MlflowClient
from mlflow.entities import Experiment
from mlflow.exceptions import MlflowException
from mlflow.store.db.db_types import DATABASE_ENGINES
from mlflow.utils.file_utils import local_file_uri_to_path
from sqlalchemy.exc import SQLAlchemyError

from softdhn.tracking import connection
from softdhn.tracking.connection import TIMEOUT_SECONDS, require_database, sqlite_file, sqlite_url
from softdhn.tracking.relocation import follow_artefacts
from softdhn.utils.errors import InputError, warn
from softdhn.utils.process import environment

LOCAL_FOLDER = Path("mlruns")
_inodes: dict[str, list[int]] = {}  # by URI, each SQLite file that has had that path


def tracking_uri() -> str:
    """MLFLOW_TRACKING_URI, or else the default store in the current folder."""
    uri = os.environ.get("MLFLOW_TRACKING_URI") or sqlite_url(LOCAL_FOLDER / "mlflow.db")
    if path := sqlite_file(uri):
        # MLflow caches stores by their URI, so a relative one would outlive a change of folder.
        return sqlalchemy.make_url(uri).set(database=str(path.absolute())).render_as_string()
    if is_server(uri):
        try:
            _ = urlparse(uri).port
        except ValueError:  # its message would quote the password
            raise InputError(
                "MLFLOW_TRACKING_URI is not a URL; in a password, write / ? # as %2F %3F %23"
            ) from None
    return uri


def is_server(uri: str) -> bool:
    return uri.startswith(("http://", "https://"))


def local_folder(uri: str) -> Path | None:
    """The folder of artefacts that a URI names, unless it is on another machine."""
    is_local = len(urlparse(uri).scheme) < 2 or uri.startswith("file:")
    return Path(local_file_uri_to_path(uri)) if is_local else None


@contextmanager
def asking_store(
    failure: str = "cannot open the MLflow store", timeout: int | None = TIMEOUT_SECONDS
) -> Iterator[None]:
    """For requests that the work cannot do without: a failure is one line, within seconds."""
    try:
        with connection.brief_and_silent(timeout):
            yield
    except (MlflowException, SQLAlchemyError, sqlite3.Error, OSError, ImportError) as error:
        uri = tracking_uri()
        place = sqlite_file(uri) or connection.without_password(uri)
        # Not chained, because a traceback would show the password.
        raise InputError(f"{failure} at {place}: {connection.reason(error)}") from None


@contextmanager
def as_global_store(uri: str) -> Iterator[None]:
    """For those calls of MLflow's that ask its global store, whichever store they are given."""
    with environment({"MLFLOW_TRACKING_URI": uri}, overrides=True), ExitStack() as undo:
        # `set_tracking_uri` wins over the variable, and Lightning's MLFlowLogger calls it.
        chosen = mlflow.get_tracking_uri()
        if chosen != uri:
            undo.callback(mlflow.set_tracking_uri, chosen)
            mlflow.set_tracking_uri(uri)
        yield


def open_store() -> MlflowClient:
    uri = tracking_uri()
    with asking_store():
        if path := sqlite_file(uri):
            return _open_sqlite(uri, path)
        if uri.startswith(tuple(DATABASE_ENGINES)):
            require_database(uri, "the MLflow store")
        return MlflowClient(uri)


def find_experiment(client: MlflowClient) -> Experiment | None:
    """The one that the environment names, or else softdhn's own, if it has been made."""
    number = os.environ.get("MLFLOW_EXPERIMENT_ID")
    if not number:
        return client.get_experiment_by_name(experiment_name())
    experiment = client.get_experiment(number)
    name = os.environ.get("MLFLOW_EXPERIMENT_NAME")
    if name and name != experiment.name:
        raise InputError(
            f"MLFLOW_EXPERIMENT_ID is the experiment {experiment.name!r}, "
            f"and MLFLOW_EXPERIMENT_NAME is {name!r}; unset one"
        )
    return experiment


def experiment_name() -> str:
    return os.environ.get("MLFLOW_EXPERIMENT_NAME") or "softdhn"


def _open_sqlite(uri: str, path: Path) -> MlflowClient:
    path.parent.mkdir(parents=True, exist_ok=True)
    unfinished = path.with_name(f"{path.name}.creating")
    with FileLock(path.with_name(f"{path.name}.lock")):
        if unfinished.exists():  # its maker was killed, so it holds no run yet
            path.unlink(missing_ok=True)
            path.with_name(f"{path.name}-journal").unlink(missing_ok=True)
        if not (path.exists() and path.stat().st_size):
            unfinished.touch()
        require_database(uri, "the MLflow store")
        uri = _uri_of_this_file(uri, path)
        try:
            client = MlflowClient(uri)
        except MlflowException as error:
            if "out-of-date database schema" not in str(error):
                raise
            _migrate(uri, path)
            client = MlflowClient(uri)
        unfinished.unlink(missing_ok=True)
        follow_artefacts(path)
    return client


def _uri_of_this_file(uri: str, path: Path) -> str:
    """MLflow keeps a store open by its URI, and would go on using a file that was deleted.

    That happens between two fits in a notebook. So each later file at one path gets a URI of its
    own, by an option of sqlite3 that changes nothing else.
    """
    inodes = _inodes.setdefault(uri, [])
    inode = path.stat().st_ino
    if inodes[-1:] != [inode]:
        inodes.append(inode)
    if len(inodes) == 1:
        return uri
    distinct = {"cached_statements": str(128 + len(inodes))}  # 128 is the default
    return sqlalchemy.make_url(uri).update_query_dict(distinct).render_as_string()


def _migrate(uri: str, path: Path) -> None:
    backup = shutil.copyfile(path, f"{path}.{time.strftime('%Y%m%d-%H%M%S')}.backup")
    upgrade = [sys.executable, "-m", "mlflow", "db", "upgrade", uri]
    if subprocess.run(upgrade, capture_output=True, check=False).returncode:
        Path(backup).replace(path)
        raise InputError(
            f"{path} has a schema that this MLflow cannot migrate, perhaps a newer one. "
            "It is unchanged; upgrade mlflow"
        )
    warn(f"migrated {path} to MLflow's current schema; the old file is {backup}")

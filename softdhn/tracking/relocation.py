"""Keeping an SQLite store's runs with their artefacts, which MLflow records by absolute path."""

import sqlite3
import warnings
from contextlib import closing
from pathlib import Path

from mlflow.utils.file_utils import local_file_uri_to_path

from softdhn.errors import SoftdhnWarning

_LOCATIONS = (
    ("experiments", "artifact_location"),
    ("runs", "artifact_uri"),
    ("logged_models", "artifact_location"),
    ("model_versions", "source"),
    ("model_versions", "storage_location"),
)


def follow_artefacts(database: Path) -> None:
    """If the store was moved or copied with its artefacts, points it at those beside it."""
    with closing(sqlite3.connect(database, timeout=60)) as store:
        query = "select cast(experiment_id as text), artifact_location from experiments"
        for experiment, recorded in store.execute(query).fetchall():
            folder = _folder_now(store, database.parent, experiment, recorded or "")
            if folder and (location := _location(folder)) != recorded:
                _rewrite(store, recorded, location)


def _folder_now(
    store: sqlite3.Connection, home: Path, experiment: str, recorded: str
) -> Path | None:
    is_local = recorded.startswith("file:") or Path(recorded).is_absolute()
    if not (is_local and Path(recorded).name == experiment):
        return None  # somebody chose this place
    folders = [home / experiment, home / "mlruns" / experiment]
    for folder in folders:
        if recorded in (str(folder), _location(folder)):
            return folder
    query = "select run_uuid from runs where experiment_id = ?"
    for folder in filter(Path.is_dir, folders):
        if any((folder / run).is_dir() for (run,) in store.execute(query, [experiment])):
            return folder
    old = Path(local_file_uri_to_path(recorded))
    is_unused = home.name == old.parent.name == "mlruns" and not old.exists()
    return folders[0] if is_unused else None


def _location(folder: Path) -> str:
    """MLflow reads even a plain path as a URI, so that 50%25 would become 50%."""
    is_plain = folder.as_posix().startswith("/") and not set("%?#;") & set(str(folder))
    return str(folder) if is_plain else folder.as_uri()


def _rewrite(store: sqlite3.Connection, old: str, new: str) -> None:
    with store:
        changed = {
            table: store.execute(
                f"update {table} set {column} = :new || substr({column}, length(:old) + 1) "
                f"where substr({column} || '/', 1, length(:old) + 1) = :old || '/'",
                {"old": old, "new": new},
            ).rowcount
            for table, column in _LOCATIONS
        }
    if changed["runs"] and local_file_uri_to_path(old) != (now := local_file_uri_to_path(new)):
        warnings.warn(
            f"the MLflow store was moved, so its runs in {old} now point to {now}",
            SoftdhnWarning,
            stacklevel=2,
        )

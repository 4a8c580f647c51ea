"""Keeping an SQLite store's runs with their artefacts, which MLflow records by absolute path.

Otherwise a project that is moved loses its artefacts, and a copy writes into the original. MLflow's
API cannot change those paths, so this writes its tables, and only in schemas that were tested.
"""

import sqlite3
from contextlib import closing
from pathlib import Path

from mlflow.utils.file_utils import local_file_uri_to_path

from softdhn.utils.errors import warn

TESTED_SCHEMAS = ("f4a9b2c7d1e6",)  # Alembic's revisions: MLflow 3.18
_LOCATIONS = (
    ("experiments", "artifact_location"),
    ("runs", "artifact_uri"),
    ("logged_models", "artifact_location"),
    ("model_versions", "source"),
    ("model_versions", "storage_location"),
)


def follow_artefacts(database: Path) -> None:
    """If the store was moved or copied with its artefacts, points it at those beside it."""
    with closing(sqlite3.connect(database, timeout=60)) as store, store:
        if store.execute("select * from alembic_version").fetchone()[0] not in TESTED_SCHEMAS:
            return
        query = "select cast(experiment_id as text), artifact_location from experiments"
        for experiment, old in store.execute(query).fetchall():
            folder = _folder_now(store, database.parent, experiment, old or "")
            new = _location(folder) if folder else old
            if new == old:
                continue
            for table, column in _LOCATIONS:
                changed = store.execute(
                    f"update {table} set {column} = :new || substr({column}, length(:old) + 1) "
                    f"where substr({column} || '/', 1, length(:old) + 1) = :old || '/'",
                    {"old": old, "new": new},
                )
                if table == "runs" and changed.rowcount and old != str(folder):
                    warn(f"the MLflow store was moved, so its runs in {old} now point to {folder}")


def _folder_now(store: sqlite3.Connection, home: Path, experiment: str, old: str) -> Path | None:
    """Where the artefacts of an experiment are now, if that is beside the database."""
    if not (old.startswith("file:") or Path(old).is_absolute()) or Path(old).name != experiment:
        return None  # somebody chose this place
    query = "select run_uuid from runs where experiment_id = ?"
    for folder in (home / experiment, home / "mlruns" / experiment):
        runs = store.execute(query, [experiment])
        if old in (str(folder), _location(folder)) or any((folder / r).is_dir() for (r,) in runs):
            return folder
    before = Path(local_file_uri_to_path(old))
    is_unused = home.name == before.parent.name == "mlruns" and not before.exists()
    return home / experiment if is_unused else None


def _location(folder: Path) -> str:
    """The folder as MLflow must be given it. It reads even a plain path as a URI."""
    is_plain = folder.as_posix().startswith("/") and not set("%?#;") & set(str(folder))
    return str(folder) if is_plain else folder.as_uri()

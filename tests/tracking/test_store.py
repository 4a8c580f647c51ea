import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
import sqlalchemy
from alembic import command
from mlflow.store.db.utils import _get_alembic_config
from mlflow.store.tracking.dbmodels.initial_models import Base

from softdhn import InputError
from softdhn.tracking.relocation import TESTED_SCHEMAS
from softdhn.tracking.store import open_store
from softdhn.utils.errors import SoftdhnWarning
from tests.processes import softdhn_process


@pytest.fixture
def database(tmp_path):
    (tmp_path / "mlruns").mkdir()
    return tmp_path / "mlruns/mlflow.db"


def test_two_fits_at_once_on_a_new_store(folder, tmp_path):
    fit = ["fit", "--data.dataset", folder, "--trainer.max_epochs=3"]
    with softdhn_process(*fit) as first, softdhn_process(*fit) as second:
        for result in (first.result(), second.result()):
            assert (result.returncode, result.stderr) == (0, "")
    assert [run.info.status for run in open_store().search_runs(["1"])] == ["FINISHED"] * 2
    assert sorted(path.name for path in tmp_path.iterdir()) == ["mlruns", "small"]


def test_an_older_schema_is_backed_up_and_migrated(database):
    uri = f"sqlite:///{database}"
    engine = sqlalchemy.create_engine(uri)
    Base.metadata.create_all(engine)
    with engine.begin() as connection:
        config = _get_alembic_config(uri)
        config.attributes["connection"] = connection
        command.upgrade(config, "head-1")
        connection.exec_driver_sql(
            "insert into experiments (name, lifecycle_stage) values ('earlier work', 'active')"
        )
    before = database.read_bytes()
    with pytest.warns(SoftdhnWarning, match="migrated"):
        assert open_store().get_experiment_by_name("earlier work")
    assert [path.read_bytes() for path in database.parent.glob("*.backup")] == [before]


def test_a_store_whose_creation_was_killed_is_made_again(database):
    sqlite3.connect(database).execute("create table experiments (half)").connection.close()
    Path(f"{database}.creating").touch()
    assert open_store().search_runs(["0"]) == []


def test_a_damaged_store_is_reported_and_left_alone(database):
    database.write_text("not a database" * 100)
    with pytest.raises(InputError, match="cannot open the MLflow store"):
        open_store()
    assert database.read_text() == "not a database" * 100


def test_the_installed_mlflow_has_a_schema_whose_tables_we_may_write(store):
    """When it fails, check relocation.py against the new schema, and add that to its list."""
    with closing(sqlite3.connect("mlruns/mlflow.db")) as database:
        (schema,) = database.execute("select version_num from alembic_version").fetchone()
    assert schema in TESTED_SCHEMAS

"""Stores that are down, oddly named or moved. Every server here is this test's, on loopback."""

import shutil
import socket
import sqlite3
import threading
import traceback
from contextlib import closing
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest
from mlflow.entities import Run, RunData, RunInfo

from softdhn import InputError
from softdhn.experiments.studies import open_study
from softdhn.tracking.connection import sqlite_url
from softdhn.tracking.relocation import TESTED_SCHEMAS, follow_artefacts
from softdhn.tracking.runs import TrackedRun, start_run
from softdhn.tracking.store import open_store
from softdhn.utils.errors import SoftdhnWarning

SECRET = "hunter2"
BEGUN = Run(RunInfo("id", "1", "me", "RUNNING", 0, None, "active", "unused"), RunData())


@pytest.fixture
def dead_address():
    """Bound, so that it is nobody else's, and not listening."""
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{reserved.getsockname()[1]}"


@pytest.fixture(autouse=True)
def no_waiting(monkeypatch):
    monkeypatch.setattr("time.sleep", lambda _: pytest.fail("it waited to try again"))


def log_a_file():
    Path("note.txt").write_text("kept")
    with start_run("a fit", {}) as tracked:
        tracked.log_files([Path("note.txt")])
    return tracked


@pytest.mark.parametrize(
    ("uri", "message"),
    [
        ("http://me:{secret}@{address}", "Connection refused"),
        ("http://me:{secret}/x@{address}", "write / ? #"),
        ("postgresql://me:{secret}@{address}/runs", "connection failed"),
        ("postgresql://{address}/runs?password={secret}", "connection failed"),
        ("postgresql://me:a@{secret}@{address}/runs", "%40"),
        ("postgresql://me:{secret}", "not a database URL"),
        ("mysql+mysqldb://me:{secret}@{address}/runs", "needs the driver MySQLdb"),
        ("unknown://me:{secret}@{address}", "cannot open the MLflow store"),
        ("sqlite://", "must name a file"),
        ("sqlite:///x.db?timeout=soon", "soon"),
    ],
)
def test_a_store_out_of_reach_is_one_line_without_the_password(
    uri, message, dead_address, monkeypatch
):
    uri = uri.format(secret=SECRET, address=dead_address)
    monkeypatch.setenv("MLFLOW_TRACKING_URI", uri)
    with pytest.raises(InputError) as refusal:
        start_run("a fit", {})
    assert message in str(refusal.value)
    assert "\n" not in str(refusal.value)
    with pytest.raises(InputError, match="study's storage") as study_refusal:
        open_study("a study", uri, False)
    for each in (refusal, study_refusal):
        assert SECRET not in "".join(traceback.format_exception(each.value))


def test_a_server_that_stops_gives_warnings_and_the_work_goes_on(dead_address, monkeypatch):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"http://me:{SECRET}@{dead_address}")
    with pytest.warns(SoftdhnWarning) as caught, TrackedRun(open_store(), BEGUN) as parent:
        parent.log_results({"test/w1": 1.0})
        for _ in range(3):
            with start_run("a child", {}, parent.id) as child:
                child.log_results({"test/w1": 1.0})
                assert not child.is_recorded
    children, own = (str(each.message) for each in caught if each.category is SoftdhnWarning)
    assert own == "MLflow did not record the scores, status of run id: Connection refused"
    assert children.startswith("some fits go unrecorded") and SECRET not in children


def test_a_server_that_answers_is_not_named_with_its_password(monkeypatch, capsys):
    class Agreeable(BaseHTTPRequestHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers.get("Content-Length", 0)))
            self.send_response(200)
            self.end_headers()
            self.wfile.write(b'{"run": {"info": {"run_id": "id", "experiment_id": "1"}}}')

        do_GET = do_POST

    with HTTPServer(("127.0.0.1", 0), Agreeable) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            uri = f"http://me:{SECRET}@127.0.0.1:{server.server_port}"
            monkeypatch.setenv("MLFLOW_TRACKING_URI", uri)
            with TrackedRun(open_store(), BEGUN) as tracked:
                pass
            assert tracked.is_recorded
            assert SECRET not in "".join(capsys.readouterr())
        finally:
            server.shutdown()


def test_an_experiment_is_chosen_by_its_id(store, monkeypatch):
    monkeypatch.setenv("MLFLOW_EXPERIMENT_ID", chosen := store.create_experiment("mine"))
    assert store.get_run(start_run("a fit", {}).id).info.experiment_id == chosen
    monkeypatch.setenv("MLFLOW_EXPERIMENT_NAME", "other")
    with pytest.raises(InputError, match="unset one"):
        start_run("a fit", {})
    monkeypatch.setenv("MLFLOW_EXPERIMENT_ID", "99")
    with pytest.raises(InputError, match="id=99"):
        start_run("a fit", {})


def test_a_urls_options_are_not_part_of_the_files_name(empty_store, monkeypatch):
    Path("x.db").write_bytes(empty_store)
    monkeypatch.setenv("MLFLOW_TRACKING_URI", "sqlite:///x.db?timeout=30")
    log_a_file()
    open_study("a study", "sqlite:///y.db?timeout=30", False)
    assert sorted(map(str, Path().glob("*.db*"))) == ["x.db", "x.db.lock", "y.db", "y.db.lock"]


@pytest.mark.parametrize("name", ["a?b", "50%25", "é #1;x"])
def test_everything_stays_in_a_folder_of_any_name(name, empty_store, tmp_path, monkeypatch):
    (home := tmp_path / name).joinpath("mlruns").mkdir(parents=True)
    (home / "mlruns/mlflow.db").write_bytes(empty_store)
    monkeypatch.chdir(home)
    tracked = log_a_file()
    assert tracked.local_folder == home / "mlruns/1" / tracked.id / "artifacts"
    assert (tracked.local_folder / "note.txt").exists()
    open_study("a study", sqlite_url(Path("optuna.db")), False)
    assert (home / "optuna.db").stat().st_size
    assert list(tmp_path.iterdir()) == [home]


@pytest.mark.parametrize("carry", [shutil.move, shutil.copytree])
def test_a_moved_or_copied_store_uses_the_artefacts_beside_it(carry, store, tmp_path, monkeypatch):
    first = log_a_file()
    Path("new").mkdir()
    carry("mlruns", "new/mlruns")
    monkeypatch.chdir("new")
    with pytest.warns(SoftdhnWarning, match="was moved"):
        second = log_a_file()
    for tracked in (first, second):
        folder = Path(open_store().get_run(tracked.id).info.artifact_uri)
        assert folder.is_relative_to(tmp_path / "new")
        assert (folder / "note.txt").exists()


def test_the_installed_schema_is_a_tested_one_and_no_other_is_written(store):
    log_a_file()
    database = Path(shutil.move("mlruns", "moved"), "mlflow.db").absolute()
    with closing(sqlite3.connect(database)) as tables, tables:
        assert tables.execute("select * from alembic_version").fetchone()[0] in TESTED_SCHEMAS
        tables.execute("update alembic_version set version_num = 'later'")
    before = database.read_bytes()
    follow_artefacts(database)
    assert database.read_bytes() == before


def test_artefacts_that_were_put_elsewhere_stay_there(store, tmp_path):
    store.create_experiment("softdhn", str(tmp_path / "big-disk/1"))
    assert log_a_file().local_folder.is_relative_to(tmp_path / "big-disk")


def test_a_store_that_is_replaced_between_two_fits_is_opened_anew(store, empty_store):
    log_a_file()
    shutil.rmtree("mlruns")
    Path("mlruns").mkdir()
    Path("mlruns/mlflow.db").write_bytes(empty_store)
    second = log_a_file()
    assert [run.info.run_id for run in open_store().search_runs(["1"])] == [second.id]

import socket
from contextlib import suppress

import psutil
import requests

from tests.processes import free_port, softdhn_process


def test_ui_serves_this_folders_runs(store):
    run = store.create_run("0", run_name="seen in the browser")
    port = free_port()
    url = f"http://127.0.0.1:{port}/api/2.0/mlflow/runs/get?run_id={run.info.run_id}"

    def answer():
        with suppress(requests.ConnectionError):
            return requests.get(url, timeout=60).text

    with softdhn_process("ui", "--port", port) as server:
        server.wait_until(answer)
        assert "seen in the browser" in answer()
        started = psutil.Process(server.pid).children(recursive=True)
        assert started and not [each for each in started if "sqlite" in str(each.cmdline())]


def test_ui_says_when_there_are_no_runs(refused):
    assert "softdhn fit" in refused("ui")


def test_ui_says_when_the_port_is_taken(refused, store):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "--port" in refused("ui", "--port", taken.getsockname()[1])


def test_ui_names_a_server_without_its_password(softdhn_cli, monkeypatch):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", "https://me:hunter2@127.0.0.1/runs")
    assert softdhn_cli("ui").endswith("Open https://me:***@127.0.0.1/runs\n")

import os
import signal
import socket
import subprocess
from contextlib import suppress

import psutil
import requests

from tests.samples import COMMAND, wait_until


def test_ui_serves_this_folders_runs(store):
    run = store.create_run("0", run_name="seen in the browser")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    url = f"http://127.0.0.1:{port}/api/2.0/mlflow/runs/get?run_id={run.info.run_id}"

    def answer():
        with suppress(requests.ConnectionError):
            return requests.get(url, timeout=60).text

    with subprocess.Popen([*COMMAND, "ui", "--port", str(port)], start_new_session=True) as server:
        try:
            wait_until(answer, server)
            assert "seen in the browser" in answer()
            started = psutil.Process(server.pid).children(recursive=True)
            assert started and not [each for each in started if "sqlite" in str(each.cmdline())]
        finally:
            os.killpg(server.pid, signal.SIGKILL)


def test_ui_says_when_there_are_no_runs(refused):
    assert "softdhn fit" in refused("ui")


def test_ui_says_when_the_port_is_taken(refused, store):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "--port" in refused("ui", "--port", taken.getsockname()[1])


def test_ui_names_a_server_without_its_password(softdhn_cli, monkeypatch):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", "https://me:hunter2@127.0.0.1/runs")
    assert softdhn_cli("ui").endswith("Open https://me:***@127.0.0.1/runs\n")

"""The server's guards and its command, on servers that these tests start."""

import queue
import re
import shutil
import signal
import socket
import threading
from pathlib import Path

import pandas as pd
import requests

from softdhn.cli import main
from softdhn.profiles.decisions.log import StorageError
from softdhn.profiles.server.serving import LARGEST_REQUEST, Server
from tests.profiles.pages.pages import TRUTH, labels_of

TITLE = list(TRUTH)[-1]
ANSWER = {"action": "label", "id": TITLE, "topic": "Kelp", "key": "once"}


def ask(address, path, sent=None, data=None, **headers):
    base, token = address.split("#token=")
    with requests.Session() as session:
        session.trust_env = False  # no proxy
        headers = {"Authorization": f"Bearer {token}", **headers}
        method = "POST" if sent or data else "GET"
        return session.request(method, base + path, json=sent, data=data, headers=headers)


def test_only_its_own_page_with_the_token_reads_or_writes(served):
    revision, port = served.project.ledger.revision, served.port
    assert served._server._socket.getsockname()[0] == "127.0.0.1"
    for headers, status in [
        ({"Authorization": None}, 401),
        ({"Authorization": "Bearer é"}, 401),
        ({"Host": f"elsewhere.invalid:{port}"}, 403),
        ({"Origin": "http://elsewhere.invalid"}, 403),
        ({"Origin": f"http://127.0.0.1:{port + 1}"}, 403),
        ({"Origin": "null"}, 403),
        ({"Softdhn-Project": "another"}, 409),
    ]:
        for path in ("contents", "labelling", "history", "decisions/answer"):
            sent = ANSWER if "/" in path else None
            assert ask(served.address, f"api/{path}", sent, **headers).status_code == status
    assert served.project.ledger.revision == revision
    page = ask(served.address, "", Authorization=None)
    assert '<script id="contents" type="text/plain"></script>' in page.text
    assert page.headers["X-Frame-Options"] == "DENY"


def test_an_answer_is_stored_once_or_refused_with_its_reason(served, monkeypatch):
    def post(**changes):
        answered = ask(served.address, "api/decisions/answer", ANSWER | changes)
        return answered.status_code, answered.json().get("detail", "")

    revision = served.project.ledger.revision
    assert post(id="nowhere") == (400, "no one paper has the id, DOI or title 'nowhere'")
    assert [post(topic=" ")[0], post(action="burn")[0], post(topic=5)[0]] == [400, 422, 422]
    assert post(topic="x" * LARGEST_REQUEST)[0] == 413
    assert ask(served.address, "api/decisions/answer", data=iter([b"{}"])).status_code == 411
    assert ask(served.address, "api/decisions/answer", data=b"{").status_code == 422

    def fail(*_, **__):
        raise StorageError("the disk is full")

    with monkeypatch.context() as patch:  # the page keeps the answer, and sends it again
        patch.setattr(served.refitter.project.ledger.log, "append", fail)
        assert post() == (503, "The server failed: the disk is full.")
    assert post() == post() == (200, "")
    assert (served.project.ledger.revision, labels_of(served.project)[TITLE]) == (
        revision + 1,
        "Kelp",
    )


def test_the_command_opens_a_browser_and_writes_the_files_when_it_stops(
    example_project, monkeypatch, capsys
):
    opened, run = queue.Queue(), Server.run

    def run_until_interrupted(server):
        # Playwright has this thread's event loop.
        (thread := threading.Thread(target=run, args=[server])).start()
        ask(opened.get(timeout=30), "api/decisions/answer", ANSWER)
        server.should_exit = True
        thread.join()
        signal.raise_signal(signal.SIGTERM)

    folder = shutil.copytree(example_project, Path("project"))
    monkeypatch.setattr("webbrowser.open", opened.put)
    monkeypatch.setattr(Server, "run", run_until_interrupted)
    assert main(["label", str(folder), "--port", "0"]) == 0
    assert re.search(r"Label at http://127\.0\.0\.1:\d+/#token=\S{32}\n", capsys.readouterr().out)
    assert "Kelp" in pd.read_csv(folder / "profiles.csv").columns

    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert main(["label", str(folder), "--port", str(taken.getsockname()[1])]) == 2
    assert main(["label", "nowhere"]) == 2
    assert re.search("is not free.*\n.*nowhere is not a project", capsys.readouterr().err)

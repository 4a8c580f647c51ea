"""`softdhn ui`: MLflow's UI on this project's store."""

import os
import socket

from softdhn.cli.parsing import command_parser
from softdhn.utils.errors import InputError
from softdhn.utils.process import importing

HOST = "127.0.0.1"
_SERVER_DEFAULTS = {
    # Its job runner serves language-model features, and starts several processes.
    "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",
    "MLFLOW_LOGGING_LEVEL": "CRITICAL",
    "PYTHONWARNINGS": "ignore",
}


def ui(command: str, arguments: list[str]) -> None:
    parser = command_parser(command)
    parser.add_argument("--port", type=int, default=5000, help="default: %(default)s")
    port = parser.parse_args(arguments).port

    with importing():
        from softdhn.tracking import store
        from softdhn.tracking.connection import sqlite_file, without_password

    uri = store.tracking_uri()
    if store.is_server(uri):
        print(f"The runs are on a tracking server. Open {without_password(uri)}")
        return
    path = sqlite_file(uri)
    if path and not path.exists():
        raise InputError(f"there are no runs in {path} yet; make one with `softdhn fit`")
    try:
        socket.create_server((HOST, port)).close()
    except (OSError, OverflowError) as error:
        raise InputError(f"port {port} is not free; choose another with --port") from error
    with store.asking_store():
        experiment = store.find_experiment(store.open_store())
    page = f"experiments/{experiment.experiment_id}/runs" if experiment else "experiments"

    # Without the last part, MLflow opens its view for language models.
    address = f"http://{HOST}:{port}/#/{page}?workflowType=machine_learning"
    print(f"Starting MLflow; Ctrl-C stops it. In a few seconds, open {address}", flush=True)
    _serve(uri, port)


def _serve(uri: str, port: int) -> None:
    """Runs `mlflow server` in this process, so that the URI is on nobody's command line."""
    from mlflow.cli import server

    os.environ.update(_SERVER_DEFAULTS | dict(os.environ))
    place = ["--backend-store-uri", uri, "--host", HOST, "--port", str(port)]
    quiet = ["--workers", "1", "--uvicorn-opts", "--log-level error"]
    server.main([*place, *quiet], "mlflow server", standalone_mode=False)

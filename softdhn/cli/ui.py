"""`softdhn ui`: MLflow's UI on this project's store."""

import os
import socket
import sys

from softdhn.cli import command_parser
from softdhn.errors import InputError

HOST = "127.0.0.1"


def main(command: str, arguments: list[str]) -> None:
    parser = command_parser(command)
    parser.add_argument("--port", type=int, default=5000, help="default: %(default)s")
    port = parser.parse_args(arguments).port

    from softdhn.tracking.store import experiment_name, open_store, sqlite_file, tracking_uri

    uri = tracking_uri()
    if uri.startswith(("http://", "https://")):
        print(f"The runs are on a tracking server. Open {uri}")
        return
    if (path := sqlite_file(uri)) and not path.exists():
        raise InputError(f"there are no runs in {path} yet; make one with `softdhn fit`")
    try:
        socket.create_server((HOST, port)).close()
    except (OSError, OverflowError) as error:
        raise InputError(f"port {port} is not free; choose another with --port") from error
    experiment = open_store().get_experiment_by_name(experiment_name())
    page = f"experiments/{experiment.experiment_id}/runs" if experiment else "experiments"

    # Without the last part, MLflow opens its view for language models.
    address = f"http://{HOST}:{port}/#/{page}?workflowType=machine_learning"
    print(f"Starting MLflow; Ctrl-C stops it. In a few seconds, open {address}", flush=True)
    server = ["server", "--backend-store-uri", uri, "--host", HOST, "--port", str(port)]
    quiet = ["--workers", "1", "--uvicorn-opts", "--log-level error"]
    # Its job runner serves language-model features, and starts several processes.
    defaults = {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false", "MLFLOW_LOGGING_LEVEL": "CRITICAL"}
    environment = {**defaults, "PYTHONWARNINGS": "ignore", **os.environ}
    os.execve(sys.executable, [sys.executable, "-m", "mlflow", *server, *quiet], environment)

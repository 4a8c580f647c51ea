"""MLflow's model registry: putting an exported model in it, and fetching one."""

import atexit
import shutil
import tempfile
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path

import mlflow.artifacts
from mlflow.exceptions import MlflowException

from softdhn.data.dataset import Dataset
from softdhn.models.model import Model
from softdhn.tracking.connection import sqlite_file, without_password
from softdhn.tracking.exported import checkpoint_and_dataset
from softdhn.tracking.store import asking_store, open_store, tracking_uri
from softdhn.utils.errors import InputError
from softdhn.utils.files import is_uri
from softdhn.utils.process import environment

IN_THE_RUN = "model"  # the folder among a run's artefacts


def require_registry(name: str) -> None:
    """Checks, before any work, that the registry answers and will take that name."""
    if not name.strip() or set(name) & set("/:@"):
        raise InputError(f"a model's name cannot be blank or hold / : @; got {name!r}")
    with asking_store("cannot reach the model registry"):
        open_store().search_registered_models(max_results=1)


def register(
    name: str, files: Iterable[Path], model: Model, dataset: Dataset, scores: Mapping[str, float]
) -> str:
    """Copies an exported model into a new run, and returns the URI of the name's new version.

    The fit's own run could not hold two exports, so the new one goes under it.
    """
    from softdhn.tracking.runs import start_run  # fetching a model needs no Lightning

    shown = ("test/", "expected/")
    tags = {key: f"{score:.4g}" for key, score in scores.items() if key.startswith(shown)}
    fit_run = model.metadata.run_id
    if fit_run:
        tags["softdhn.fit_run"] = fit_run
    failure = f"cannot register {name} in the MLflow store"
    with start_run(f"export {name}", {}) as tracked, asking_store(failure, timeout=None):
        tracked.log_setup(model.settings, dataset)
        tracked.log_results(scores)
        if fit_run:
            with suppress(MlflowException):  # it is in another store
                tracked.set_tag("mlflow.parentRunId", tracked.client.get_run(fit_run).info.run_id)
        client = tracked.client
        for path in files:
            client.log_artifact(tracked.id, str(path), IN_THE_RUN)
        try:
            client.create_registered_model(name)
        except MlflowException as error:
            if error.error_code != "RESOURCE_ALREADY_EXISTS":
                raise
        source = f"{client.get_run(tracked.id).info.artifact_uri}/{IN_THE_RUN}"
        version = client.create_model_version(name, source, tracked.id, tags).version
        return f"models:/{name}/{version}"


def fetch_model(uri: str) -> tuple[Path, Path | None]:
    """The checkpoint that `uri` stands for, and the dataset folder if it carries one.

    What is downloaded stays until the process ends.
    """
    path = Path(uri).expanduser()
    if is_uri(uri):
        path = _download(uri)
    if not path.is_dir():
        return path, None
    for folder in (path, path / IN_THE_RUN):
        if (folder / "MLmodel").is_file():
            return checkpoint_and_dataset(folder, without_password(uri))
    if (path / "best.ckpt").is_file():
        return path / "best.ckpt", None
    raise InputError(f"{without_password(uri)} holds neither a checkpoint nor an exported model")


def _download(uri: str) -> Path:
    store = tracking_uri()
    if uri.startswith(("models:", "runs:")):
        file = sqlite_file(store)
        if file and not file.exists():
            raise InputError(f"cannot find {uri}: there is no {file}. Set MLFLOW_TRACKING_URI")
        store = open_store().tracking_uri
    folder = tempfile.mkdtemp(prefix="softdhn-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    failure = f"cannot fetch {without_password(uri)} with the MLflow store"
    # For models:/, MLflow ignores a store that is given as an argument.
    with asking_store(failure), environment({"MLFLOW_TRACKING_URI": store}):
        return Path(mlflow.artifacts.download_artifacts(uri, dst_path=folder))

"""Putting an exported model in MLflow's store: as a logged model, and in the registry."""

import json
import tempfile
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

import mlflow.models
from mlflow import MlflowClient
from mlflow.entities import LifecycleStage, LoggedModel, LoggedModelOutput, RunInfo
from mlflow.exceptions import MlflowException
from mlflow.utils.mlflow_tags import MLFLOW_MODEL_VERSIONS

from softdhn.data.dataset import Dataset
from softdhn.models.model import Model
from softdhn.tracking.connection import sqlite_file
from softdhn.tracking.exported import FILES, LOGGED_NAME
from softdhn.tracking.store import (
    as_global_store,
    asking_store,
    local_folder,
    open_store,
    tracking_uri,
)
from softdhn.utils.errors import InputError

if TYPE_CHECKING:
    from softdhn.tracking.logger import TrackedRun

_SCORES_AS_TAGS = ("test/", "expected/")  # a version in the registry has no metrics of its own


def require_store(name: str | None) -> None:
    """Checks, before any work, that the store answers, and that its registry will take `name`."""
    if name is None:
        with asking_store():
            open_store().search_experiments(max_results=1)
        return
    if not name.strip() or set(name) & set("/:@"):
        raise InputError(f"a model's name cannot be blank or hold / : @; got {name!r}")
    with asking_store("cannot reach the model registry"):
        open_store().search_registered_models(max_results=1)


def has_local_fit(model: Model) -> bool:
    """Whether the store is a file that has the model's fit, with its artefacts on this machine.

    No other kind of store is contacted, and none is created.
    """
    file = sqlite_file(tracking_uri())
    if not (model.metadata.run_id and file and file.is_file()):
        return False
    with asking_store():
        client = open_store()
        fit = _fit_run(client, model)
        experiment = fit and client.get_experiment(fit.experiment_id)
    return bool(experiment and local_folder(experiment.artifact_location))


def log_exported(
    folder: Path, model: Model, dataset: Dataset, scores: Mapping[str, float], name: str | None
) -> list[str]:
    """Copies an exported model into the store, as an output of the run that trained it.

    Its scores go in a new run under that one, because they may be of other weights or other data
    than the fit's own.

    Returns:
        The logged model's URI, and then that of its version if it has a `name` in the registry.
    """
    from softdhn.tracking.runs import start_run  # an export that is not logged needs no Lightning

    failure = f"cannot log {name or 'the model'} in the MLflow store"
    fit_tags = {"softdhn.fit_run": model.metadata.run_id} if model.metadata.run_id else {}
    title = f"export {name or model.settings.method}"
    with start_run(title, {}) as tracked, asking_store(failure, timeout=None):
        client = tracked.client
        tracked.log_setup(model.settings, dataset)
        fit = _fit_run(client, model)
        if fit:
            tracked.set_tag("mlflow.parentRunId", fit.run_id)
        logged = _new_logged_model(tracked, fit, folder, fit_tags)
        tracked.log_model_scores(logged.model_id, scores, dataset)
        if name is None:
            return [logged.model_uri]
        shown = {key: f"{scores[key]:.4g}" for key in scores if key.startswith(_SCORES_AS_TAGS)}
        return [logged.model_uri, _register(tracked, logged, name, shown | fit_tags)]


def _fit_run(client: MlflowClient, model: Model) -> RunInfo | None:
    """The run that trained the model, unless it was deleted or is in another store."""
    if not model.metadata.run_id:
        return None
    try:
        run = client.get_run(model.metadata.run_id).info
    except MlflowException as error:
        if error.error_code != "RESOURCE_DOES_NOT_EXIST":
            raise
        return None
    return run if run.lifecycle_stage == LifecycleStage.ACTIVE else None


def _new_logged_model(
    tracked: "TrackedRun", fit: RunInfo | None, folder: Path, tags: dict[str, str]
) -> LoggedModel:
    """MLflow's `log_model` would build the folder again, and write its config in the fit's run."""
    client = tracked.client
    export = client.get_run(tracked.id)
    source = fit or export.info
    logged = client.create_logged_model(
        source.experiment_id, LOGGED_NAME, source.run_id, tags, export.data.params
    )
    try:
        _upload(client, logged, folder)
        client.log_outputs(source.run_id, [LoggedModelOutput(logged.model_id, step=0)])
    except BaseException:
        with suppress(MlflowException):
            client.finalize_logged_model(logged.model_id, "FAILED")
        raise
    return client.finalize_logged_model(logged.model_id, "READY")


def _upload(client: MlflowClient, logged: LoggedModel, folder: Path) -> None:
    """Sends the export's own files, as the folder may hold others of the user's."""
    description = mlflow.models.Model.load(folder / "MLmodel")
    description.model_id = logged.model_id
    description.run_id = logged.source_run_id
    with tempfile.TemporaryDirectory() as scratch:
        description.save(Path(scratch, "MLmodel"))
        client.log_model_artifacts(logged.model_id, scratch)
    for path in (folder / name for name in FILES if name != "MLmodel"):
        if path.is_dir():
            client.log_model_artifacts(logged.model_id, str(path), path.name)
        else:
            client.log_model_artifact(logged.model_id, str(path))


def _register(tracked: "TrackedRun", logged: LoggedModel, name: str, tags: dict[str, str]) -> str:
    client = tracked.client
    try:
        client.create_registered_model(name)
    except MlflowException as error:
        if error.error_code != "RESOURCE_ALREADY_EXISTS":
            raise
    # The registry looks the logged model up in the global store.
    with as_global_store(client.tracking_uri):
        version = client.create_model_version(
            name, logged.model_uri, tracked.id, tags, model_id=logged.model_id
        ).version
    versions = json.dumps([{"name": name, "version": version}])  # MLflow's UI links by this tag
    client.set_logged_model_tags(logged.model_id, {MLFLOW_MODEL_VERSIONS: versions})
    return f"models:/{name}/{version}"

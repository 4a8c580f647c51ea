"""One MLflow run, written in batches: a call per value would take longer than the training."""

import json
import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import urlparse

from mlflow import MlflowClient
from mlflow.entities import Dataset as TrackedDataset
from mlflow.entities import DatasetInput, LifecycleStage, Metric, Param
from mlflow.exceptions import MlflowException
from mlflow.utils.file_utils import local_file_uri_to_path

from softdhn.config.layers import dotted
from softdhn.config.settings import Settings
from softdhn.data.dataset import Dataset
from softdhn.errors import InputError
from softdhn.tracking.store import experiment_name, open_store

Curves = list[dict[str, float]]  # one entry per epoch

LONGEST_PARAMETER = 6000  # MLflow's limit


class TrackedRun:
    """As a context manager, it ends as finished, failed or killed with the block."""

    def __init__(self, client: MlflowClient, run: Any) -> None:
        self.client, self.id, self._artifact_uri = client, run.info.run_id, run.info.artifact_uri
        self._epochs_sent = 0

    def __enter__(self) -> "TrackedRun":
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        failed = kind is not None and issubclass(kind, Exception)
        self.client.set_terminated(
            self.id, "FAILED" if failed else "KILLED" if kind else "FINISHED"
        )

    @property
    def local_folder(self) -> Path | None:
        """Where its artefacts are, unless that is another machine."""
        is_local = len(urlparse(self._artifact_uri).scheme) < 2 or self._artifact_uri[:5] == "file:"
        return Path(local_file_uri_to_path(self._artifact_uri)) if is_local else None

    def children(self, condition: str) -> list[Any]:
        experiment = self.client.get_run(self.id).info.experiment_id
        query = f"tags.`mlflow.parentRunId` = '{self.id}' and {condition}"
        return self.client.search_runs([experiment], query)

    def log_setup(self, settings: Settings, dataset: Dataset) -> None:
        self.log_parameters(settings.as_config())
        self.client.set_tag(self.id, "softdhn.dataset_fingerprint", dataset.fingerprint)
        source = json.dumps({"uri": dataset.source or dataset.name})
        tracked = TrackedDataset(dataset.name, dataset.fingerprint, "local", source)
        self.client.log_inputs(self.id, [DatasetInput(tracked)])

    def log_parameters(self, config: Mapping[str, Any]) -> None:
        flat = dotted(config).items()
        parameters = [Param(key, str(value)[:LONGEST_PARAMETER]) for key, value in flat]
        self.client.log_batch(self.id, params=parameters)

    def log_curves(self, curves: Curves) -> None:
        """Sends the epochs that it has not sent before."""
        new = enumerate(curves[self._epochs_sent :], self._epochs_sent + 1)
        now = _milliseconds()
        points = [Metric(key, y, now, epoch) for epoch, values in new for key, y in values.items()]
        self.client.log_batch(self.id, metrics=points)
        self._epochs_sent = len(curves)

    def log_results(self, metrics: Mapping[str, float]) -> None:
        """MLflow lists a curve by its last point, so the kept epoch's validation is best/val/…."""
        named = {f"best/{key}" if key.startswith("val/") else key: y for key, y in metrics.items()}
        now = _milliseconds()
        self.client.log_batch(self.id, metrics=[Metric(key, y, now, 0) for key, y in named.items()])

    def log_files(self, paths: list[Path]) -> None:
        for path in paths:
            if path.parent != self.local_folder:
                self.client.log_artifact(self.id, str(path))


def start_run(name: str, tags: Mapping[str, str], parent: str | None = None) -> TrackedRun:
    client = open_store()
    tags = {**tags, **({"mlflow.parentRunId": parent} if parent else {})}
    try:
        return TrackedRun(
            client, client.create_run(experiment_id(client), tags=tags, run_name=name)
        )
    except MlflowException as error:
        raise InputError(f"cannot start an MLflow run: {str(error).splitlines()[0]}") from error


def reopen_run(run_id: str | None) -> TrackedRun | None:
    """That run, marked as running again, unless it is not in this store or was deleted."""
    client = open_store()
    with suppress(MlflowException):
        if run_id and (run := client.get_run(run_id)).info.lifecycle_stage == LifecycleStage.ACTIVE:
            client.update_run(run_id, status="RUNNING")
            return TrackedRun(client, run)
    return None


def experiment_id(client: MlflowClient) -> str:
    name = experiment_name()
    if (experiment := client.get_experiment_by_name(name)) is None:
        try:
            return client.create_experiment(
                name, tags={"mlflow.experimentKind": "custom_model_development"}
            )
        except MlflowException:
            if (experiment := client.get_experiment_by_name(name)) is None:  # else we lost a race
                raise
    if experiment.lifecycle_stage == LifecycleStage.DELETED:
        raise InputError(
            f"the MLflow experiment {name!r} was deleted. Restore it with `mlflow experiments "
            "restore`, or set MLFLOW_EXPERIMENT_NAME to another name"
        )
    return experiment.experiment_id


def _milliseconds() -> int:
    return int(time.time() * 1000)

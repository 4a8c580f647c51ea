"""One MLflow run, written in batches: a call per value would take longer than the training."""

import json
import os
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from urllib.parse import urlparse

from mlflow import MlflowClient
from mlflow.entities import Dataset as TrackedDataset
from mlflow.entities import DatasetInput, LifecycleStage, Metric, Param
from mlflow.exceptions import MlflowException
from mlflow.utils.file_utils import local_file_uri_to_path

from softdhn.data.dataset import Dataset
from softdhn.errors import InputError
from softdhn.training.callbacks import Curves
from softdhn.training.config import dotted
from softdhn.training.store import open_store

EXPERIMENT = "softdhn"
LONGEST_PARAMETER = 6000  # MLflow's limit


class TrackedRun:
    def __init__(self, client: MlflowClient, run: Any) -> None:
        self.client, self.id, self._artifact_uri = client, run.info.run_id, run.info.artifact_uri
        self._epochs_sent = 0

    @property
    def local_folder(self) -> Path | None:
        """Where its artefacts are, unless that is another machine."""
        is_local = len(urlparse(self._artifact_uri).scheme) < 2 or self._artifact_uri[:5] == "file:"
        return Path(local_file_uri_to_path(self._artifact_uri)) if is_local else None

    def log_parameters(self, config: Mapping[str, Any]) -> None:
        flat = dotted(config).items()
        parameters = [Param(key, str(value)[:LONGEST_PARAMETER]) for key, value in flat]
        self.client.log_batch(self.id, params=parameters)

    def log_dataset(self, dataset: Dataset) -> None:
        source = json.dumps({"uri": dataset.source or dataset.name})
        tracked = TrackedDataset(dataset.name, dataset.fingerprint, "local", source)
        self.client.log_inputs(self.id, [DatasetInput(tracked)])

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


@contextmanager
def tracked_run(
    name: str, tags: Mapping[str, str] | None = None, parent: str | None = None
) -> Iterator[TrackedRun]:
    """A new run, which ends as finished, failed or killed with the block."""
    client = open_store()
    tags = {**(tags or {}), **({"mlflow.parentRunId": parent} if parent else {})}
    try:
        run = TrackedRun(client, client.create_run(experiment_id(client), tags=tags, run_name=name))
    except MlflowException as error:
        raise InputError(f"cannot start an MLflow run: {str(error).splitlines()[0]}") from error
    with ending(run):
        yield run


@contextmanager
def ending(run: TrackedRun) -> Iterator[None]:
    status = "KILLED"
    try:
        yield
        status = "FINISHED"
    except Exception:
        status = "FAILED"
        raise
    finally:
        run.client.set_terminated(run.id, status)


def experiment_id(client: MlflowClient) -> str:
    name = os.environ.get("MLFLOW_EXPERIMENT_NAME") or EXPERIMENT
    if (experiment := client.get_experiment_by_name(name)) is None:
        try:
            # The tag opens MLflow's page for training runs, not the one for language models.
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

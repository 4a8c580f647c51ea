"""Starting an MLflow run, or taking one up again."""

from collections.abc import Mapping
from contextlib import suppress

from mlflow import MlflowClient
from mlflow.entities import LifecycleStage
from mlflow.exceptions import MlflowException

from softdhn.errors import InputError
from softdhn.tracking.logger import TrackedRun
from softdhn.tracking.store import experiment_name, open_store

__all__ = ["TrackedRun", "reopen_run", "start_run"]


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

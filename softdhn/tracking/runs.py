"""Starting an MLflow run in the right experiment, or taking one up again."""

import subprocess
import time
from collections.abc import Mapping
from contextlib import suppress
from functools import cache
from typing import Any

from mlflow import MlflowClient
from mlflow.entities import LifecycleStage
from mlflow.exceptions import MlflowException

from softdhn.models.methods import with_method_settings
from softdhn.tracking import store
from softdhn.tracking.logger import RETRY_AFTER_SECONDS, TrackedRun
from softdhn.tracking.store import asking_store, find_experiment, open_store
from softdhn.utils.errors import InputError, warn
from softdhn.version import __version__

_retry_at: dict[str, float] = {}  # by URI, when to ask a failed store for a child run again


def start_run(
    name: str, tags: Mapping[str, str], parent: str | None = None, is_tracked: bool = True
) -> TrackedRun:
    """Starts a run, under the run with the id `parent` if there is one.

    A store that fails is an error, unless there is a parent: then the work has begun, and goes on.
    """
    if not is_tracked:
        return TrackedRun()
    if parent is None:
        provenance.cache_clear()  # a notebook may have seen a commit since its last run
        return _create_run(name, tags)
    uri = store.tracking_uri()
    if time.monotonic() >= _retry_at.get(uri, 0):
        try:
            return _create_run(name, {**tags, "mlflow.parentRunId": parent} if parent else tags)
        except InputError as error:
            _retry_at[uri] = time.monotonic() + RETRY_AFTER_SECONDS
            warn(f"some fits go unrecorded: {error}")
    return TrackedRun()


def reopen_run(run_id: str | None) -> TrackedRun | None:
    """That run, marked as running again, unless this store cannot give it or it was deleted."""
    if not run_id:
        return None
    with suppress(InputError), asking_store():
        client = open_store()
        run = client.get_run(run_id)
        if run.info.lifecycle_stage == LifecycleStage.ACTIVE:
            client.update_run(run_id, status="RUNNING")
            return TrackedRun(client, run)
    return None


def study_tags(options: Mapping[str, Any]) -> dict[str, str]:
    """The tags that link a run to the study whose best.yaml is among its options, if one is."""
    study = with_method_settings(options).get("study", {})
    tags = {"name": "softdhn.study", "run": "softdhn.study_run", "trial": "softdhn.study_trial"}
    return {tag: study[key] for key, tag in tags.items() if study.get(key)}


def _create_run(name: str, tags: Mapping[str, str]) -> TrackedRun:
    client = open_store()
    with asking_store("cannot start a run in the MLflow store"):
        run = client.create_run(
            _experiment_id(client), tags={**provenance(), **tags}, run_name=name
        )
    return TrackedRun(client, run)


def _experiment_id(client: MlflowClient) -> str:
    experiment = find_experiment(client)
    if experiment is None:
        try:
            kind = {"mlflow.experimentKind": "custom_model_development"}
            client.create_experiment(store.experiment_name(), tags=kind)
        except MlflowException:
            if find_experiment(client) is None:  # else we lost a race
                raise
        return _experiment_id(open_store())  # opening corrects the folder that MLflow chose
    if experiment.lifecycle_stage == LifecycleStage.DELETED:
        raise InputError(
            f"the MLflow experiment {experiment.name!r} was deleted. Restore it with `mlflow "
            "experiments restore`, or set MLFLOW_EXPERIMENT_NAME to another name"
        )
    return experiment.experiment_id


@cache
def provenance() -> dict[str, str]:
    """A run's tags: softdhn's version, and the commit of the repository in the current folder.

    MLflow's own tags would describe the script that was started, which is softdhn's.
    """
    tags = {"softdhn.version": __version__}
    if commit := _git("rev-parse", "--verify", "HEAD"):
        tags["mlflow.source.git.commit"] = commit
        changes = _git("status", "--porcelain", "--untracked-files=no")
        if changes is not None:
            tags["mlflow.source.git.dirty"] = str(bool(changes)).lower()
    return tags


def _git(*arguments: str) -> str | None:
    """What git prints, or None if there is no git or no repository."""
    command = ["git", "--no-optional-locks", *arguments]
    try:
        done = subprocess.run(command, capture_output=True, check=True)
    except (OSError, subprocess.SubprocessError):
        return None
    return done.stdout.decode(errors="replace").strip()

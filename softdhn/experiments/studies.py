"""An Optuna study that several processes, on any machines, share: opening it, and its trials."""

import warnings
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import NamedTuple

import optuna
import pandas as pd
import sqlalchemy
from filelock import FileLock
from optuna.exceptions import ExperimentalWarning, UpdateFinishedTrialError
from optuna.storages import RDBStorage
from optuna.study import StudyDirection
from optuna.trial import FrozenTrial, TrialState
from sqlalchemy.exc import IntegrityError, SQLAlchemyError

from softdhn.tracking.connection import reason, require_database, sqlite_file
from softdhn.utils.errors import InputError

# A trial whose process has been silent for the grace period counts as killed.
HEARTBEAT_SECONDS = 2
GRACE_SECONDS = 15
PRESET_MARK = {"preset": True}  # in the user attributes of a trial with the method's own settings
STATE_NAMES = {state: state.name.lower() for state in TrialState} | {TrialState.FAIL: "failed"}


def open_study(
    name: str, url: str, maximise: bool, pruner: optuna.pruners.BasePruner | None = None
) -> optuna.Study:
    storage = _open_storage(url)
    direction = StudyDirection.MAXIMIZE if maximise else StudyDirection.MINIMIZE
    return optuna.create_study(
        study_name=name, storage=storage, direction=direction, pruner=pruner, load_if_exists=True
    )


def is_from_first_release(name: str, url: str) -> bool:
    """Whether release 0.1 left a study of that name. Later ones note their release."""
    try:
        return (
            "release"
            not in optuna.load_study(study_name=name, storage=_open_storage(url)).user_attrs
        )
    except KeyError:
        return False


def give_heartbeats(study: optuna.Study, url: str, numbers: Collection[int]) -> None:
    """Gives each trial a heartbeat. One that was stopped before its first would never go stale."""
    if numbers:
        storage = _open_storage(url)
        study_id = storage.get_study_id_from_name(study.study_name)
        for number in numbers:
            trial_id = storage.get_trial_id_from_study_id_trial_number(study_id, number)
            with suppress(IntegrityError):  # its own process gave it one just now
                storage.record_heartbeat(trial_id)


def fail_killed_trials(study: optuna.Study) -> None:
    with warnings.catch_warnings(action="ignore", category=ExperimentalWarning):
        optuna.storages.fail_stale_trials(study)


@contextmanager
def lock_storage(url: str) -> Iterator[None]:
    """A lock among all who use this storage. Two that create its tables at once both fail."""
    if path := sqlite_file(url):
        with FileLock(f"{path}.lock"):
            yield
        return
    engine = sqlalchemy.create_engine(url, poolclass=sqlalchemy.NullPool)
    with engine.begin() as transaction:
        if engine.name == "postgresql":
            transaction.exec_driver_sql("select pg_advisory_xact_lock(hashtext('softdhn'))")
        yield


def _open_storage(url: str) -> RDBStorage:
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    if path := sqlite_file(url):
        path.parent.mkdir(parents=True, exist_ok=True)
    require_database(url, "the study's storage")
    is_impatient = path and "timeout" not in sqlalchemy.make_url(url).query
    patience = {"connect_args": {"timeout": 60}} if is_impatient else {}
    try:
        with lock_storage(url), warnings.catch_warnings(action="ignore"):  # "experimental"
            return RDBStorage(
                url, patience, heartbeat_interval=HEARTBEAT_SECONDS, grace_period=GRACE_SECONDS
            )
    except (SQLAlchemyError, RuntimeError, ValueError) as error:
        raise InputError(f"cannot open the study's storage: {reason(error)}") from None


class TrialResult(NamedTuple):
    """How a trial ended."""

    state: TrialState
    means: list[float]  # the mean score so far, after each redraw
    error: str = ""


class _TrialFailed(Exception):
    """Tells Optuna to fail the trial and go on."""


def run_trial(study: optuna.Study, objective: Callable[[optuna.Trial], TrialResult]) -> None:
    """Runs one trial and keeps its result.

    If its process was silent for so long that another took it for killed, it is added anew.
    """
    finished: list[FrozenTrial] = []
    raised: list[BaseException] = []

    def told(trial: optuna.Trial) -> float:
        try:
            result = objective(trial)
        except BaseException as error:
            raised.append(error)
            raise
        finished.append(_frozen(trial, result))
        if result.state == TrialState.FAIL:
            trial.set_user_attr("error", result.error)
            raise _TrialFailed
        if result.state == TrialState.PRUNED:
            raise optuna.TrialPruned
        return result.means[-1]

    try:
        study.optimize(told, 1, catch=_TrialFailed)
    # Optuna has these three ways to refuse the result of a trial that is marked as failed.
    except (UpdateFinishedTrialError, ValueError, AssertionError):
        if raised and not isinstance(raised[0], UpdateFinishedTrialError):
            raise raised[0] from raised[0].__cause__
        if not (raised or finished):
            raise
        study.add_trials(finished)


def report(trial: optuna.Trial, means: list[float]) -> None:
    with suppress(UpdateFinishedTrialError):  # `run_trial` deals with that
        trial.report(means[-1], len(means) - 1)


def is_preset(trial: optuna.Trial | FrozenTrial) -> bool:
    """Whether it has the method's own settings. A study's first does, marked or not."""
    return trial.number == 0 or PRESET_MARK.items() <= trial.user_attrs.items()


def used_budget(trial: FrozenTrial) -> bool:
    """Whether it counts towards the study's trials. One that was interrupted does not."""
    if trial.state == TrialState.FAIL:
        return "error" in trial.user_attrs
    return trial.state.is_finished()


def trial_table(trials: Iterable[FrozenTrial], metric: str) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "trial": trial.number,
            "state": STATE_NAMES[trial.state],
            f"val_{metric}": trial.value,
            "redraws": len(trial.intermediate_values),
            **trial.params,
            "seconds": trial.duration and trial.duration.total_seconds(),
            "error": trial.user_attrs.get("error", ""),
        }
        for trial in trials
    )


def _frozen(trial: optuna.Trial, result: TrialResult) -> FrozenTrial:
    failed = result.state == TrialState.FAIL
    frozen = optuna.trial.create_trial(
        state=result.state,
        value=None if failed else result.means[-1],
        params=trial.params,
        distributions=trial.distributions,
        user_attrs=trial.user_attrs | ({"error": result.error} if failed else {}),
        intermediate_values=dict(enumerate(result.means)),
    )
    frozen.datetime_start = trial.datetime_start
    return frozen

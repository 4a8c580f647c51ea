"""One trial of a study: running it so that its result is kept, and reading trials back."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import NamedTuple

import optuna
import pandas as pd
from optuna.exceptions import UpdateFinishedTrialError
from optuna.trial import FrozenTrial, TrialState

PRESET_MARK = {"preset": True}  # in the user attributes of a trial with the method's own settings
STATE_NAMES = {state: state.name.lower() for state in TrialState} | {TrialState.FAIL: "failed"}


class TrialResult(NamedTuple):
    """How a trial ended."""

    state: TrialState
    means: list[float]  # the mean score so far, after each redraw
    error: str = ""


class _TrialFailed(Exception):
    """Tells Optuna to fail the trial and go on."""


def run_trial(study: optuna.Study, objective: Callable[[optuna.Trial], TrialResult]) -> None:
    """If its process was silent for so long that another took it for killed, it is added anew."""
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
    """Release 0.1 marked none, and gave the method's own settings only to the first."""
    return trial.number == 0 or PRESET_MARK.items() <= trial.user_attrs.items()


def used_budget(trial: FrozenTrial) -> bool:
    """One that was killed or interrupted did not."""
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

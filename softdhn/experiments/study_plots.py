"""A study's history and its parameters' importances, as pictures."""

import warnings

import numpy as np
import optuna
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from optuna.study import StudyDirection
from optuna.trial import TrialState

from softdhn.figures import new_figure


def plot_history(study: optuna.Study, metric: str) -> Figure:
    figure, (axes,) = new_figure()
    complete = study.get_trials(states=[TrialState.COMPLETE])
    numbers, values = [trial.number for trial in complete], np.array([t.value for t in complete])
    better = np.maximum if study.direction == StudyDirection.MAXIMIZE else np.minimum
    axes.step(numbers, better.accumulate(values), where="post", label="best so far")
    axes.plot(numbers, values, "o", color="C0", label="complete")
    if pruned := study.get_trials(states=[TrialState.PRUNED]):
        points = [trial.number for trial in pruned], [trial.value for trial in pruned]
        axes.plot(*points, "x", color="grey", label="pruned, on fewer redraws")
    axes.set(xlabel="trial", ylabel=f"validation {metric}")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.legend()
    return figure


def plot_importances(study: optuna.Study) -> Figure:
    figure, (axes,) = new_figure()
    complete = len(study.get_trials(states=[TrialState.COMPLETE]))
    if complete > 1:
        with warnings.catch_warnings(action="ignore"):
            importances = optuna.importance.get_param_importances(study)
        axes.barh(list(importances)[::-1], list(importances.values())[::-1])
        axes.set_xlabel(f"importance, estimated from {complete} complete trials")
    else:
        axes.text(0.5, 0.5, "Importances need two or more complete trials.", ha="center")
        axes.set_axis_off()
    return figure

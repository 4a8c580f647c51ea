"""A study's history and its parameters' importances, as pictures."""

import numpy as np
import optuna
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from optuna.study import StudyDirection
from optuna.trial import TrialState

from softdhn.utils.figures import new_figure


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


def plot_importances(importances: pd.DataFrame, metric: str) -> Figure:
    figure, (axes,) = new_figure()
    rows = importances[::-1]
    marks = np.where(rows["failed_fits"] > 0, " (a fit failed)", "")
    bars = axes.barh(rows["setting"] + marks, rows["importance"])
    axes.bar_label(bars, fmt="%.3g", padding=3)
    axes.margins(x=0.12)
    estimator, base = rows.iloc[0][["estimator", "base_trial"]]
    axes.set_title(f"{estimator.capitalize()}, around trial {base}")
    axes.set_xlabel(f"range of the validation {metric}")
    return figure

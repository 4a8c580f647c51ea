"""How much each tuned setting matters, measured by changing it alone and fitting again.

An estimator that only reads the trials would cost no fit, but 15 trials cannot tell five settings
apart. In three studies on Cora, where ε alone moved the error 9 to 19 times as far as weight decay,
Optuna's default put weight decay above it twice, and its fANOVA once.
"""

import json

import numpy as np
import pandas as pd
from optuna.trial import FrozenTrial, TrialState

from softdhn.experiments.sweep import Interval, ends
from softdhn.experiments.tuning import Tuning
from softdhn.experiments.workers import Failure, each_result
from softdhn.models.options import Config

ESTIMATOR = "one-at-a-time sensitivity"
MOST_CHOICES = 4  # of one setting that are tried, as each takes a fit


def importances(tuning: Tuning, workers: int) -> pd.DataFrame:
    """A row for each setting, the most important first.

    Its importance is how far the validation score moves over its values, with the other settings
    as in the preset's trial. All fits are on the first redraw.
    """
    base = _base_trial(tuning)
    own = {name: base.params[name] for name in tuning.space}
    tried = {name: _other_values(values, own[name]) for name, values in tuning.space.items()}
    changes = [own | {name: value} for name, values in tried.items() for value in values]
    scores = iter(_scores(tuning, changes, workers))
    rows = []
    for name, values in tried.items():
        found = [base.intermediate_values[0], *(next(scores) for _ in values)]
        measured = [score for score in found if score is not None]
        rows.append(
            {
                "setting": name,
                "importance": max(measured) - min(measured),
                "metric": f"val_{tuning.metric}",
                "values": json.dumps([own[name], *values]),
                "scores": json.dumps(found),
                "failed_fits": len(found) - len(measured),
                "base_trial": base.number,
                "estimator": ESTIMATOR,
            }
        )
    return pd.DataFrame(rows).sort_values("importance", ascending=False, kind="stable")


def _base_trial(tuning: Tuning) -> FrozenTrial:
    """The preset's, which a longer study does not change. Failing that, the best."""
    preset = tuning.preset_trial()
    return preset if preset and preset.state == TrialState.COMPLETE else tuning.study.best_trial


def _other_values(values: Interval | list[object], own: object) -> list[object]:
    others = [value for value in ends(values) if value != own]
    places = np.linspace(0, len(others) - 1, min(len(others), MOST_CHOICES))
    return [others[round(place)] for place in places]


def _scores(tuning: Tuning, changes: list[Config], workers: int) -> list[float | None]:
    """Each change's score, or None if its fit failed. The study keeps them, for a later run."""
    kept = tuning.study.user_attrs.get("sensitivity", {})
    pending = [each for each in changes if _key(each) not in kept]
    for change, score in each_result(tuning.first_score, pending, workers, tuning.live_classes):
        if not isinstance(score, Failure):
            kept[_key(change)] = score
            tuning.study.set_user_attr("sensitivity", kept)
    return [kept.get(_key(each)) for each in changes]


def _key(parameters: Config) -> str:
    return json.dumps(parameters, sort_keys=True)

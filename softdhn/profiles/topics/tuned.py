"""Settings that `softdhn tune` found for a project, and whether they beat the preset's.

With few labels, a study's best trial is mostly its luckiest. So its settings are used only while
the labels that it never saw show a clear gain.
"""

import math
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from softdhn.data.projects import is_project
from softdhn.models.config import resolve
from softdhn.models.methods import Method
from softdhn.models.options import Config, checked_layer, dotted, is_stored, merged, nested
from softdhn.models.problems.projects.problem import label_marks
from softdhn.models.settings import LOSS_NAMES, PROJECT_METHOD, Settings
from softdhn.profiles.topics.model import TopicModel
from softdhn.profiles.topics.trust import CONVINCING
from softdhn.utils.errors import InputError, some_names
from softdhn.utils.yaml_files import read_yaml

FEWEST_UNSEEN = 20  # labels; with fewer, their standard error is itself a guess
LEAST_GAIN = 0.005  # of the preset's error; less is not worth a change of every profile

# These say how the study split and scored its labels. A project trains on them all.
_OF_THE_STUDY = (
    *("format", "method", "seed_everything", "model.monitor", "trainer.logger"),
    *("data.dataset", "data.learn_from", "data.split", "data.redraw", "data.all_labels"),
    *("data.train_size", "data.val_size", "data.self_loops", "trainer.check_val_every_n_epoch"),
)
# What a refit obeys, as it has no Trainer. Those with a dot at their end stand for a group.
_OBEYED = (
    *("model.names.", "model.options.", "model.hidden", "model.dropout", "model.loss"),
    *("model.eta", "model.epsilon", "model.power", "model.debiased", "model.lr"),
    *("model.max_iterations", "model.weight_decay", "model.shrinkage"),
    *("data.text_weighting", "trainer.max_epochs"),
)


class Tuned(NamedTuple):
    """What a project keeps of a config.

    Attributes:
        options: By dotted name, the settings in which it differs from the preset.
        seen: The `label_marks` of the labels that its study saw.
    """

    options: Config
    seen: list[str]

    @classmethod
    def from_file(cls, path: Path) -> "Tuned":
        content = read_yaml(path)
        try:
            return cls.from_config(content)
        except InputError as error:
            raise InputError(f"{path}: {error}") from error

    @classmethod
    def from_config(cls, content: Config) -> "Tuned":
        given = checked_layer(nested(content))
        if Method.from_source(given.get("method")).options:
            raise InputError("its `method` must be a name, with the settings beside it")
        settings = resolve(merged({"method": PROJECT_METHOD}, given))
        preset = project_settings()
        if settings.model.network != preset.model.network:
            raise InputError(
                f"a project's model is {PROJECT_METHOD}, and not {settings.method}. "
                f"`softdhn tune {PROJECT_METHOD} --data.dataset PROJECT` writes one"
            )
        if given["data"].get("learn_from", "hyperedges") != "hyperedges":
            raise InputError(
                f"it learns from {settings.data.learn_from}, and a project takes settings only for "
                "the topics of its papers"
            )
        own = dotted(preset.as_config())
        options = {
            name: value
            for name, value in dotted(settings.as_config()).items()
            if name not in _OF_THE_STUDY and value != own.get(name)
        }
        refused = [name for name in options if not name.startswith(_OBEYED)]
        if settings.model.loss not in LOSS_NAMES:
            refused.append("a loss of your own")
        if refused:
            raise InputError(f"a project's model cannot take {some_names(refused)}")
        epochs = settings.trainer["max_epochs"]
        if not (isinstance(epochs, int) and epochs > 0):
            raise InputError(f"trainer.max_epochs must be a whole number above 0; got {epochs!r}")
        seen = given.get("study", {}).get("seen", "").split()
        source = settings.data.dataset
        if options and not seen and is_stored(given) and source and is_project(source):
            raise InputError(
                "it does not say which of a project's labels chose its settings. Give the "
                "best.yaml of `softdhn tune`"
            )
        return cls(options, seen)

    @property
    def settings(self) -> Settings:
        return resolve(self.options | _ALWAYS)


_ALWAYS: dict[str, Any] = {
    "method": PROJECT_METHOD,
    "data.learn_from": "hyperedges",
    "data.all_labels": True,
}


@cache
def project_settings() -> Settings:
    """The preset's, for a fit that learns from every label."""
    return resolve(_ALWAYS)


class Verdict(NamedTuple):
    """Whether tuned settings are to be used, and why in a sentence."""

    is_gain: bool
    sentence: str


def compare(preset: TopicModel, tuned: TopicModel, seen: list[str]) -> Verdict:
    """Compares two fits on the labels that the study did not see, each inferred without itself."""
    labels = preset.topics.labels
    places = labels.representative if labels.can_test else labels.rows[:0]
    marks = label_marks(preset.problem.dataset, labels.rows[places])
    places = places[~np.isin(marks, seen)]
    count = len(places)
    if count < FEWEST_UNSEEN:
        return Verdict(
            False,
            f"The preset's settings are kept for now. Judging the tuned ones takes {FEWEST_UNSEEN} "
            f"labels that can test a model and that the tuning did not see, and there are {count}.",
        )
    before = _squared_errors(preset, places)
    gains = before - _squared_errors(tuned, places)
    if not np.isfinite(gains).all():
        return Verdict(False, "The tuned settings are not used: with them, training diverges.")
    standard_error = gains.std(ddof=1) / math.sqrt(count)
    gain = gains.mean() / max(before.mean(), 1e-9)
    found = (
        f"On {count:,} labels that the tuning did not see, the tuned settings have "
        f"{abs(gain):.1%} {'less' if gain > 0 else 'more'} error than the preset's"
    )
    if gain > LEAST_GAIN and gains.mean() > CONVINCING * standard_error:
        return Verdict(True, f"{found}, so they are used.")
    return Verdict(False, f"{found}. That is no clear gain, so the preset's are kept.")


def _squared_errors(model: TopicModel, places: np.ndarray) -> np.ndarray:
    """Of those labelled papers. A profile's squared error is made of these."""
    topics = model.topics
    return np.square(topics.held_out[places] - topics.labels.topics[places].numpy()).sum(1)

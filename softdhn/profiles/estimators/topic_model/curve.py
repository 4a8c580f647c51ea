"""Whether more labels still help."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from softdhn.models.problems.hyperedges.split import FEWEST_TOPICS
from softdhn.profiles.estimators.topic_model.model import TopicModel

MOST_POINTS = 7
# Labels have stopped helping when doubling them changes few guesses (Bloodgood and Vijay-Shanker
# 2009), or gains little. Both are conventions, and not fitted.
FEW_CHANGED, LITTLE_GAIN = 0.05, 0.02
FEWEST_TO_STOP = 80  # labels; with fewer, the estimated gain is mostly noise


class Point(NamedTuple):
    """The estimated accuracy, and its range, with the first so many labels."""

    labels: int
    accuracy: float
    low: float
    high: float


class Stage(NamedTuple):
    """A point, and the topic that each paper was then given."""

    point: Point
    guesses: np.ndarray

    @classmethod
    def of(cls, model: TopicModel) -> "Stage":
        accuracy = model.accuracy()
        assert accuracy
        return cls(Point(len(model.labels.rows), *accuracy[:3]), model.chances.argmax(1))


class Curve(NamedTuple):
    """The verdict is one sentence."""

    points: list[Point]
    verdict: str

    @classmethod
    def of(cls, stages: Sequence[Stage], is_open: np.ndarray) -> "Curve":
        """The last stage is the present."""
        points = [stage.point for stage in stages]
        halves = [stage for stage in stages if 2 * stage.point.labels <= points[-1].labels]
        if not halves:
            return cls(points, "It is too early to tell how much more labels help.")
        (then, old), (now, new) = halves[-1], stages[-1]
        changed = np.mean((old != new)[is_open])
        is_flat = changed < FEW_CHANGED or now.accuracy - then.accuracy < LITTLE_GAIN
        verdict = "More labels still help"
        if is_flat:
            is_sure = now.labels >= FEWEST_TO_STOP
            verdict = "More labels now help little" if is_sure else "It is too early to stop"
        return cls(
            points,
            f"{verdict}: since there were {then.labels:,}, the estimate went from "
            f"{then.accuracy:.0%} to {now.accuracy:.0%}, and {changed:.0%} of the guesses changed.",
        )


def milestones(labels: int) -> list[int]:
    """5, 10, 20 and so on. They do not move as labels come, so each is fitted once."""
    doubled = (FEWEST_TOPICS * 2**step for step in range(labels.bit_length()))
    return [count for count in doubled if count < labels][1 - MOST_POINTS :]

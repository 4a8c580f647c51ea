"""The labels as the model takes them, and which of them may test it.

Labels that the user chose may be unlike the other papers, and then a random sample is asked for.
docs/methods.md gives the rule, and docs/results.md how often the stated accuracy then holds.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import pandas as pd
import torch
from torch import Tensor
from torch.nn.functional import pad

from softdhn.bibliography.topics import OTHER, topic_key
from softdhn.data.dataset import Dataset, digest
from softdhn.models.problems.hyperedges.split import FEWEST_TOPICS, known_hyperedges, usable_labels
from softdhn.models.problems.selection_bias import TOLERATED_SHARE, SelectionTest
from softdhn.nn.networks.mix_dhn.folds import smoothed_prior

SAMPLE_SIZE = 30  # answers, which tell the accuracy to within about 20 points
FREE_SKIPS = 2  # so that one hard paper among the first few withholds nothing


def no_papers() -> np.ndarray:
    return np.empty(0, int)


class Asked(NamedTuple):
    """What the user was asked.

    Attributes:
        suggested: The ids of the papers that were suggested to them.
        skipped: The ids of those that got no answer.
        seed: Seeds the random sample.
    """

    suggested: Collection[str] = ()
    skipped: Collection[str] = ()
    seed: int = 0


@dataclass(frozen=True, eq=False)
class Audit:
    """The labels that can measure the accuracy, or else what is needed. Papers are by number.

    Attributes:
        rows: The labelled papers whose errors stand for those of the unlabelled ones.
        difference: What tells the user's own choice of papers from the rest, if anything does.
        skipped_share: The share of the papers meant for `rows` that were skipped.
        to_ask: The papers of the random sample that have no answer yet, while it is needed.
        unanswered: Those of the sample that were skipped, if they are too many.
    """

    rows: np.ndarray = field(default_factory=no_papers)
    difference: str | None = None
    skipped_share: float = 0
    to_ask: np.ndarray = field(default_factory=no_papers)
    unanswered: np.ndarray = field(default_factory=no_papers)

    @property
    def needs_sample(self) -> bool:
        return bool(len(self.to_ask) or len(self.unanswered))


def audit_labels(ids: pd.Index, known: np.ndarray, asked: Asked, test: SelectionTest) -> Audit:
    """Chooses every label if they are like the other papers, and otherwise a random sample.

    Args:
        ids: Of all the papers.
        known: The numbers of the labelled ones.
    """
    is_known = np.bincount(known, minlength=len(ids)) > 0
    is_skipped = ids.isin(asked.skipped) & ~is_known
    is_own_choice = is_known & ~ids.isin(asked.suggested)
    difference = None
    if is_own_choice.sum() > TOLERATED_SHARE * len(known):
        difference = test.difference(np.flatnonzero(is_own_choice))
    if not difference and _are_few(is_skipped.sum(), len(known)):
        return Audit(known, skipped_share=_skipped_share(is_skipped.sum(), len(known)))

    sample = _random_sample(ids, is_own_choice, asked.seed)
    answered = sample[is_known[sample]]
    skipped = sample[is_skipped[sample]]
    to_ask = sample[~is_known[sample] & ~is_skipped[sample]]
    if not _are_few(len(skipped), SAMPLE_SIZE):
        return Audit(difference=difference, to_ask=to_ask, unanswered=skipped)
    if len(to_ask):
        return Audit(difference=difference, to_ask=to_ask)

    # The sample vouches for the model's confidence. Further suggestions then narrow the range.
    suggested = np.flatnonzero(is_known & ~is_own_choice)
    if _are_few(is_skipped.sum(), len(suggested)):
        answered = np.union1d(answered, suggested)
        skipped = np.flatnonzero(is_skipped)
    return Audit(np.sort(answered), difference, _skipped_share(len(skipped), len(answered)))


def _random_sample(ids: pd.Index, is_own_choice: np.ndarray, seed: int) -> np.ndarray:
    """The papers whose ids have the lowest hashes, so that it is the same in every export."""
    hashes = pd.util.hash_array(ids.to_numpy(object), hash_key=f"{seed:016d}")
    order = np.argsort(hashes, kind="stable")
    # A few of the user's own choice do a sample no harm. Letting them stay means that it is
    # recognised with no record of what was asked, as when there is no project folder.
    if is_own_choice.mean() > TOLERATED_SHARE:
        order = order[~is_own_choice[order]]
    return order[:SAMPLE_SIZE]


def answered_in_order(suggestions: Sequence[str], answered: Collection[str]) -> Sequence[str]:
    """The start of a list of suggestions, up to where the user began to pick and choose."""
    passed_over = 0
    for position, paper in enumerate(suggestions):
        passed_over += paper not in answered
        if not _are_few(passed_over, position):
            return suggestions[:position]
    return suggestions


def _are_few(skipped: int, answered: int) -> bool:
    return skipped <= max(FREE_SKIPS, TOLERATED_SHARE * answered)


def _skipped_share(skipped: int, answered: int) -> float:
    return float(skipped / max(skipped + answered, 1))


class Supervision(NamedTuple):
    """All that the model is told: labels of papers and of vertices, and the topics' names.

    Attributes:
        rows: The numbers of the labelled papers, in order.
        topics: Those papers × bins.
        vertices: The numbers of the vertices with a row in the labels table.
        histograms: Those vertices × bins.
        names: For each bin, its name and description as one text; "" if the user gave none.
        audit: Which of the labelled papers stand for the others.
    """

    rows: np.ndarray
    topics: Tensor
    vertices: np.ndarray
    histograms: Tensor
    names: tuple[str, ...]
    audit: Audit = Audit()

    @classmethod
    def from_dataset(cls, dataset: Dataset, descriptions: Mapping[str, str]) -> "Supervision":
        """`descriptions` has the topics that the user has named."""
        texts = {}
        if dataset.hyperedge_attributes.text is not None:  # or there is nothing to match a name to
            for name, description in descriptions.items():
                texts[topic_key(name)] = f"{name}. {description}" if description else name
        texts.pop(topic_key(OTHER), None)  # it has no meaning of its own
        bins = dataset.bins.names if dataset.bins else []
        rows = known_hyperedges(dataset)
        vertices = usable_labels(dataset)
        return cls(
            rows=rows,
            topics=torch.from_numpy(dataset.hyperedge_topics[rows].toarray()),
            vertices=vertices,
            histograms=torch.from_numpy(dataset.labels[vertices]).float(),
            names=tuple(texts.get(topic_key(name), "") for name in bins),
        )

    @property
    def bins(self) -> int:
        return self.topics.shape[1]

    @property
    def is_named(self) -> np.ndarray:
        """Whether the user has given each bin a name."""
        return np.array([bool(name) for name in self.names], bool)

    @property
    def are_enough(self) -> bool:
        """Whether the labels alone are enough to learn from."""
        return len(self.rows) >= FEWEST_TOPICS and self.bins > 1

    @property
    def can_be_learned(self) -> bool:
        return self.are_enough or (any(self.names) and self.bins > 1)

    @property
    def can_test(self) -> bool:
        """Whether anything can be said of the errors on the unlabelled papers."""
        return self.are_enough and len(self.audit.rows) >= FEWEST_TOPICS

    @property
    def representative(self) -> np.ndarray:
        """The positions in `rows` of the labels that test the model, or of all if none can."""
        tests = self.audit.rows if self.can_test else self.rows
        return np.searchsorted(self.rows, tests)

    @property
    def prior(self) -> Tensor:
        return smoothed_prior(self.topics[self.representative].double().sum(0))

    @property
    def checksum(self) -> str:
        """A checksum of all that trains the network."""
        return digest([self.rows, self.vertices, self.topics.numpy(), self.histograms.numpy()])

    def with_empty_bin(self) -> "Supervision":
        """With one more bin, which has no label and no name."""
        return self._replace(
            topics=pad(self.topics, (0, 1)),
            histograms=pad(self.histograms, (0, 1)),
            names=(*self.names, ""),
        )

    def restricted_to(self, rows: np.ndarray) -> tuple["Supervision", np.ndarray]:
        """As it was when only these papers were labelled, and the bins that it had then."""
        kept = np.flatnonzero(np.isin(self.rows, rows)).tolist()
        is_used = (self.topics[kept].any(0) | self.histograms.any(0)).numpy()
        bins = np.flatnonzero(is_used | self.is_named)
        restricted = Supervision(
            rows=self.rows[kept],
            topics=self.topics[kept][:, bins],
            vertices=self.vertices,
            histograms=self.histograms[:, bins],
            names=tuple(self.names[bin] for bin in bins),
        )
        return restricted, bins

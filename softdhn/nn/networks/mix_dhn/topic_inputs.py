"""The rows that `TopicMixture` reads: what the other training topics say about each hyperedge.

A piece of evidence is hyperedges × views × bins. Each bin's scores have mean 0 and variance 1 over
the hyperedges, so that the same few weights suit rare and common topics, and few or many labels.
"""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from softdhn.nn.hypergraph.batch import Batch
from softdhn.nn.hypergraph.diffusion import diffuse_
from softdhn.nn.hypergraph.matrix import row_blocks
from softdhn.nn.hypergraph.operators import mean_over_hyperedges, mean_over_links, mean_over_members
from softdhn.nn.networks.base import Constants
from softdhn.nn.networks.mix_dhn.features import (
    SHAPE_WIDTH,
    TopicFeatures,
    ridge_predictions,
    shape_features,
)
from softdhn.nn.networks.mix_dhn.folds import FOLDS, TopicFolds
from softdhn.utils.process import require_memory


class _Piece(NamedTuple):
    ingredient: str
    usual_weight: float  # in the logits, before training
    guess_weight: float  # in the first round's guess


# The numbers here were set by hand on Cora, vispubdata and dblp-52k, with 1% to 50% of them known.
TOPIC_PIECES = {
    "text": _Piece("regression", 0.05, 0),
    "diffused text": _Piece("regression", 0.1, 0.6),
    "smoothed text": _Piece("regression", 0.2, 0.6),
    "text and members": _Piece("regression", 0.3, 0.8),
    "diffused topics": _Piece("diffusion", 0.2, 0.5),
    "links": _Piece("inference", 0.25, 0),
    "members": _Piece("inference", 0.1, 0),
    "components": _Piece("centroids", 0.4, 0),
    "words": _Piece("centroids", 0.2, 0),
}
# Each regression: the weights of the `TopicFeatures` in its kernel, and its penalty.
KERNELS: dict[str, tuple[dict[str, float], float]] = {
    "text": ({"own": 1, "components": 0.2}, 1),
    "smoothed text": ({"smoothed": 1}, 1.5),
    "text and members": ({"own": 1, "components": 0.1, "smoothed": 0.7, "members": 0.4}, 1),
}
VARIANCE_FLOOR = 0.01  # of the mean bin's, so that a topic with no example stays silent
FAINT = 0.05  # of the usual mass of diffused topics
REACH_PRIOR = 2  # faint masses, added to the mass that diffused topics are divided by
MEMBERS_PRIOR = 0.1  # added to the weight of the members' other hyperedges, which may be none

diffuse_far_ = partial(diffuse_, steps=12, restart=0.06, link_share=0.6)
diffuse_near_ = partial(diffuse_, steps=6, restart=0.15, link_share=0.7)
diffuse_nearest_ = partial(diffuse_, steps=2, restart=0.5, link_share=0.8)

CONTEXT_WIDTH = 3
SCORES_AT_ONCE = 2**25  # hyperedges × views × bins
USUAL_WEIGHTS = torch.tensor(
    [piece.usual_weight for piece in TOPIC_PIECES.values()], dtype=torch.float32
)


@dataclass
class TopicEvidence:
    """The pieces of evidence. Iterating gives each one's name and scores, one in memory at a time.

    The first round works from the known topics alone. Its pieces make a guess at all the others,
    and the second round learns from those too.
    """

    whole: Batch
    described: TopicFeatures
    views: TopicFolds
    omit: Collection[str]

    @cached_property
    def reach(self) -> Tensor:
        """Hyperedges × views × 1: how much of the known topics diffuses there; 1 is faint."""
        mass = diffuse_far_(self.whole, self.views.scatter(self.views.weights))
        return mass / (FAINT * mass.mean(0) + 1e-12)

    def __iter__(self) -> Iterator[tuple[str, Tensor]]:
        views = self.views
        logits = views.priors().log().repeat(len(views.hidden), 1, 1)
        for name, scores in self._standardised(self._first_round()):
            logits.add_(scores, alpha=TOPIC_PIECES[name].guess_weight)
            yield name, scores
            del scores
        guess = logits.softmax(2)
        del logits
        guess[views.rows] = guess[views.rows].lerp(views.topics, views.weights)
        guess -= guess.mean(0)
        yield from self._standardised(self._second_round(guess.flatten(1)))

    def _first_round(self) -> Iterator[tuple[str, Tensor]]:
        views = self.views
        residuals = views.topics - views.priors()
        weights = views.weights.expand_as(residuals).flatten(1)
        for name, (kernel, penalty) in KERNELS.items():
            blocks = [(share, getattr(self.described, block)) for block, share in kernel.items()]
            scores = ridge_predictions(blocks, views.rows, residuals.flatten(1), weights, penalty)
            if name == "text":
                yield "diffused text", diffuse_near_(self.whole, scores.clone())
            yield name, scores
            del scores
        arrived = diffuse_far_(self.whole, views.scatter(views.weights * residuals))
        yield "diffused topics", arrived.div_(self.reach + REACH_PRIOR)

    def _second_round(self, guess: Tensor) -> Iterator[tuple[str, Tensor]]:
        whole = self.whole
        features = self.described
        yield "links", whole.operator(mean_over_links) @ guess
        own_share = whole.memo(_returning_shares)
        of_members = whole.mean_over_members(whole.mean_over_hyperedges(guess))
        of_members.addcmul_(own_share, guess, value=-1)
        yield "members", of_members.div_(1 + MEMBERS_PRIOR - own_share)
        del of_members
        yield "components", features.components.times(features.component_weights(guess))
        yield "words", diffuse_nearest_(whole, features.through_words(guess))

    def _standardised(self, pieces: Iterator[tuple[str, Tensor]]) -> Iterator[tuple[str, Tensor]]:
        """Standardises over the hyperedges that a view lacks: the others echo their own topics."""
        hidden = self.views.hidden
        count = hidden.sum(0).clamp(min=1)
        for name, scores in pieces:
            if TOPIC_PIECES[name].ingredient in self.omit:
                continue
            scores = scores.view(*hidden.shape[:2], -1)
            blocks = list(row_blocks(len(hidden), scores[0].numel()))
            scores -= sum((scores[rows] * hidden[rows]).sum(0) for rows in blocks) / count
            variance = sum((scores[rows] ** 2 * hidden[rows]).sum(0) for rows in blocks) / count
            floor = VARIANCE_FLOOR * variance.mean(1, keepdim=True) + 1e-14
            yield name, scores.div_((variance + floor).sqrt())
            del scores


def _returning_shares(whole: Batch) -> Tensor:
    """Hyperedges × 1: how much of its members' mean over their hyperedges is its own."""
    hypergraph = whole.hypergraph
    there_and_back = mean_over_members(hypergraph) * mean_over_hyperedges(hypergraph).T
    return torch.from_numpy(there_and_back.sum(1))[:, None]


class TopicInputs(NamedTuple):
    """The columns of the rows, by what they hold."""

    evidence: Tensor  # hyperedges × pieces × bins
    prior: Tensor  # hyperedges × bins
    context: Tensor  # how far known topics reach there, its members and its links
    shape: Tensor
    views: Tensor  # how much of each view is in the row: one alone, or all alike

    @staticmethod
    def widths(bins: int) -> list[int]:
        return [len(TOPIC_PIECES) * bins, bins, CONTEXT_WIDTH, SHAPE_WIDTH, FOLDS]

    @classmethod
    def from_rows(cls, rows: Tensor, bins: int) -> "TopicInputs":
        evidence, *others = rows.split(cls.widths(bins), 1)
        return cls(evidence.unflatten(1, (len(TOPIC_PIECES), bins)), *others)


class Description(NamedTuple):
    """All that is known of the hyperedges before any label.

    Attributes:
        whole: The hypergraph with no stand-ins.
    """

    whole: Batch
    features: TopicFeatures
    shape: Tensor

    @classmethod
    def from_batch(cls, whole: Batch, components: int, constants: Constants) -> "Description":
        """Wider features are reduced to twice as many `components`."""
        features = TopicFeatures(whole, 2 * components, constants)
        return cls(whole, features, shape_features(whole, constants))


def hyperedge_inputs(
    described: Description, known_labels: Tensor, constants: Constants | None, omit: Collection[str]
) -> Tensor:
    """The rows of `TopicInputs`. `known_labels` are the stand-ins', and then the vertices'.

    With `constants`, they make up for new data that has fewer topics than the training data had.
    """
    whole, features, shape = described
    topics, labels = known_labels.tensor_split([whole.hypergraph.hyperedge_count])
    views = TopicFolds.from_labels(whole.hypergraph, topics, labels)
    rows = _evidence_rows(whole, features, views, omit)
    inputs = TopicInputs.from_rows(rows, topics.shape[1])
    if constants is not None:
        _make_up_for_few_topics(inputs, features, int(topics.any(1).sum()), constants)
    _squash_(inputs.evidence)
    if "shape" not in omit:
        inputs.shape.copy_(shape)
    return rows


def _evidence_rows(
    whole: Batch, described: TopicFeatures, views: TopicFolds, omit: Collection[str]
) -> Tensor:
    """The `TopicInputs` but for the shape."""
    count = len(views.hidden)
    bins = views.topics.shape[2]
    width = sum(TopicInputs.widths(bins))
    require_memory(4 * count * width, f"mix-dhn with {bins} bins", "Merge the rare topics")
    rows = torch.zeros(count, width)
    inputs = TopicInputs.from_rows(rows, bins)
    shares = views.hidden / views.hidden.sum(1, keepdim=True)
    inputs.views.copy_(shares[:, :, 0])
    inputs.prior.copy_(inputs.views @ views.priors())
    step = max(1, SCORES_AT_ONCE // max(1, count * bins))
    for some in (slice(start, start + step) for start in range(0, FOLDS, step)):
        if len(views.rows):
            _add_evidence(
                inputs, TopicEvidence(whole, described, views.select(some), omit), shares[:, some]
            )
    degrees = whole.hypergraph.hyperedge_degrees
    inputs.context[:, 1:] = torch.from_numpy(np.log1p([degrees.members, degrees.linked]).T)
    inputs.context.sub_(1)
    return rows


def _squash_(scores: Tensor) -> Tensor:
    """Shrinks large scores in place, so that an outlier cannot outvote every other piece."""
    return scores.div_(2).asinh_().mul_(2)


def _add_evidence(inputs: TopicInputs, evidence: TopicEvidence, shares: Tensor) -> None:
    """Adds each view's evidence to the rows, in the share that each row has of that view."""
    for name, scores in evidence:
        piece = inputs.evidence[:, list(TOPIC_PIECES).index(name)]
        for view in range(scores.shape[1]):
            piece.addcmul_(scores[:, view], shares[:, view])
        del scores  # before the next piece is computed
    inputs.context[:, 0] += (evidence.reach.log1p() * shares).sum((1, 2)) / 3


def _make_up_for_few_topics(
    inputs: TopicInputs, described: TopicFeatures, known: int, constants: Constants
) -> None:
    """New data may bring few topics, or none. What training made of the features then fills in."""

    def summary() -> Tensor:
        usual = torch.zeros_like(inputs.prior)
        for piece, weight in zip(inputs.evidence.unbind(1), USUAL_WEIGHTS, strict=True):
            usual += weight * piece
        return described.component_weights(usual / USUAL_WEIGHTS.sum())

    weights = constants.once("summary", summary)
    prior = constants.once("prior", lambda: inputs.prior.mean(0))
    known_in_training = constants.once("known", lambda: torch.tensor(max(known, 1)))
    lacking = 1 - known / float(known_in_training)
    if lacking > 0:
        inputs.evidence.lerp_(described.components.times(weights)[:, None], lacking**2)
        inputs.prior.lerp_(prior, lacking**2)

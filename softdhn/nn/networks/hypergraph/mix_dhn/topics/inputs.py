"""One row of inputs per hyperedge, in which its own topic has no part."""

from collections.abc import Collection
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from softdhn.nn.hypergraph.batch import Batch
from softdhn.nn.hypergraph.stand_ins import without_stand_ins
from softdhn.nn.networks.base import Constants
from softdhn.nn.networks.hypergraph.mix_dhn.description import SHAPE_WIDTH, shapes
from softdhn.nn.networks.hypergraph.mix_dhn.folds import FOLDS
from softdhn.nn.networks.hypergraph.mix_dhn.topics.evidence import TOPIC_PIECES, TopicEvidence
from softdhn.nn.networks.hypergraph.mix_dhn.topics.features import Descriptions
from softdhn.nn.networks.hypergraph.mix_dhn.topics.folds import Views
from softdhn.utils.memory import require_memory

CONTEXT_WIDTH = 3
SCORES_AT_ONCE = 2**25  # hyperedges × views × bins
USUAL_WEIGHTS = torch.tensor([weight for _, weight, _ in TOPIC_PIECES.values()])


class Inputs(NamedTuple):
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
    def of(cls, rows: Tensor, bins: int) -> "Inputs":
        evidence, *others = rows.split(cls.widths(bins), 1)
        return cls(evidence.unflatten(1, (len(TOPIC_PIECES), bins)), *others)


def hyperedge_inputs(
    whole: Batch, components: int, constants: Constants, omit: Collection[str]
) -> Tensor:
    """`whole` has stand-ins, whose known labels are the training topics."""
    topics, labels = whole.known_labels.tensor_split([whole.hypergraph.hyperedge_count])
    whole = replace(whole, hypergraph=without_stand_ins(whole.hypergraph))
    described = Descriptions(whole, components, constants)
    rows = evidence_rows(whole, described, Views.dealt(whole.hypergraph, topics, labels), omit)
    inputs = Inputs.of(rows, topics.shape[1])
    _make_up_for_few_topics(inputs, described, int(topics.any(1).sum()), constants)
    squash_(inputs.evidence)
    if "shape" not in omit:
        inputs.shape.copy_(shapes(whole, constants))
    return rows


def evidence_rows(
    whole: Batch, described: Descriptions, views: Views, omit: Collection[str] = ()
) -> Tensor:
    """The `Inputs` but for the shape, on a hypergraph with no stand-ins."""
    count, bins = len(views.hidden), views.topics.shape[2]
    width = sum(Inputs.widths(bins))
    require_memory(4 * count * width, f"mix-dhn with {bins} bins", "Merge the rare topics")
    inputs = Inputs.of(rows := torch.zeros(count, width), bins)
    shares = views.hidden / views.hidden.sum(1, keepdim=True)
    inputs.prior.copy_(inputs.views.copy_(shares[:, :, 0]) @ views.priors())
    step = max(1, SCORES_AT_ONCE // max(1, count * bins))
    for some in (slice(start, start + step) for start in range(0, FOLDS, step)):
        if len(views.rows):
            _add(inputs, TopicEvidence(whole, described, views.some(some), omit), shares[:, some])
    degrees = whole.hypergraph.hyperedge_degrees
    inputs.context[:, 1:] = torch.from_numpy(np.log1p([degrees.members, degrees.linked]).T)
    inputs.context.sub_(1)
    return rows


def squash_(scores: Tensor) -> Tensor:
    """An outlier must not outvote every other piece."""
    return scores.div_(2).asinh_().mul_(2)


def _add(inputs: Inputs, evidence: TopicEvidence, shares: Tensor) -> None:
    for name, scores in evidence:
        for view in range(scores.shape[1]):
            inputs.evidence[:, [*TOPIC_PIECES].index(name)].addcmul_(scores[:, view], shares[:, view])
        del scores  # before the next piece is computed
    inputs.context[:, 0] += (evidence.reach.log1p() * shares).sum((1, 2)) / 3


def _make_up_for_few_topics(
    inputs: Inputs, described: Descriptions, known: int, constants: Constants
) -> None:
    """New data may bring few topics, or none. What training made of the features then fills in."""

    def summary() -> Tensor:
        usual = torch.zeros_like(inputs.prior)
        for piece, weight in zip(inputs.evidence.unbind(1), USUAL_WEIGHTS, strict=True):
            usual += weight * piece
        return described.component_weights(usual / USUAL_WEIGHTS.sum())

    weights = constants.once("summary", summary)
    prior = constants.once("prior", lambda: inputs.prior.mean(0))
    lacking = 1 - known / float(constants.once("known", lambda: torch.tensor(max(known, 1))))
    if lacking > 0:
        inputs.evidence.lerp_(described.components.times(weights)[:, None], lacking**2)
        inputs.prior.lerp_(prior, lacking**2)

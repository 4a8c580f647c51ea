"""A few learned weights that turn the evidence into a topic for every hyperedge."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import one_hot

from softdhn.nn.hypergraph.additions import without_stand_ins
from softdhn.nn.hypergraph.batch import Batch
from softdhn.nn.hypergraph.matrix import Matrix
from softdhn.nn.layers import Dropout, SharedScorer, require_positive
from softdhn.nn.networks.base import Network, Sizes
from softdhn.nn.networks.mix_dhn.features import SHAPE_WIDTH
from softdhn.nn.networks.mix_dhn.folds import FOLDS
from softdhn.nn.networks.mix_dhn.topic_inputs import (
    CONTEXT_WIDTH,
    TOPIC_PIECES,
    USUAL_WEIGHTS,
    Description,
    TopicInputs,
    hyperedge_inputs,
)
from softdhn.nn.precision import in_float32

COMPONENTS = 128
SCORES_AT_ONCE = 2**15  # hyperedges × bins; their activations stay in the processor's cache
# The smaller the scale of a term, the harder weight decay holds it back. They were set by hand
# with the numbers in topic_inputs.py.
PRIOR_SCALE = 0.2
SHARPNESS_SCALE = 0.3
PIECE_SCALE = 0.2
SHARED_SCALE = 0.4
MLP_SCALE = 0.7
MLP_INPUT_SCALES = 0.1, 0.5, 0.2  # of the evidence, the context and the shape


class TopicMixture(Network):
    """What `mix-dhn` is with `learn_from: hyperedges`. It takes a hypergraph with stand-ins.

    q = softmax(a log prior + w · evidence + shared(evidence) + MLP(evidence, shape)), z = R q.
    Weight decay pulls a to 1, and w to weights that suit most bibliographies, so ten topics give a
    sound result. `shared` and the MLP count for more as the topics grow in number.

    Args:
        components: Wider features are reduced to twice this many.
        omit: Ingredients to leave out, for an ablation.
    """

    reach = ("hyperedges",)
    reads_labels = True
    cross_validates = True
    usual: Tensor

    def __init__(
        self,
        sizes: Sizes,
        hidden: int = 32,
        dropout: float = 0.5,
        components: int = COMPONENTS,
        omit: Sequence[str] = (),
    ) -> None:
        super().__init__()
        require_positive(components=components)
        self.bins = sizes.bins
        self.components = components
        self.omit = omit
        self.register_buffer("usual", USUAL_WEIGHTS.clone())
        self.trust_in_prior = nn.Parameter(torch.zeros(()))
        self.sharpness = nn.Parameter(torch.zeros(()))
        self.corrections = nn.Parameter(torch.zeros(len(TOPIC_PIECES)))
        self.shared = None if "sharing" in omit else SharedScorer(len(TOPIC_PIECES), CONTEXT_WIDTH)
        width = len(TOPIC_PIECES) * sizes.bins + CONTEXT_WIDTH + SHAPE_WIDTH
        self.mlps = _OnePerFold(width, hidden, sizes.bins, dropout)

    @in_float32()
    def precompute(self, whole: Batch, described: Description | None = None) -> Batch:
        """A project gives `described`, the work that no label changes. Its data has its labels."""
        constants = None
        if described is None:
            constants = self.saved_constants
            plain = whole.replace(hypergraph=without_stand_ins(whole.hypergraph))
            described = Description.from_batch(plain, self.components, constants)
        rows = hyperedge_inputs(described, whole.known_labels, constants, self.omit)
        nothing = Matrix(torch.empty(whole.hypergraph.vertex_count, 0).numpy())
        return whole.replace(vertex_features=nothing, hyperedge_features=Matrix(rows.numpy()))

    def forward(self, batch: Batch) -> Tensor:
        # Backpropagation would keep the blocks for one step, so they may as well serve every step.
        blocks = batch.memo(_all_blocks, self.bins) if self.training else _blocks(batch, self.bins)
        logits = torch.cat([self._logits(block) for block in blocks])
        if batch.memo(_has_only_stand_ins):
            return logits.log_softmax(1)
        return (batch.mean_over_hyperedges(logits.softmax(1)) + 1e-12).log()

    def _logits(self, block: "_TopicBlock") -> Tensor:
        """Hyperedges × bins."""
        weights = self.usual * (SHARPNESS_SCALE * self.sharpness).exp()
        logits = block.by_bin @ (weights + PIECE_SCALE * self.corrections)
        particular = self.mlps(block.mlp_inputs, block.views)
        if self.shared:
            logits = logits + SHARED_SCALE * self.shared(SHARED_SCALE * block.by_bin, block.context)
        exponent = 1 + PRIOR_SCALE * self.trust_in_prior
        return logits + exponent * block.log_prior + MLP_SCALE * particular


class _TopicBlock(NamedTuple):
    """The `TopicInputs` of some hyperedges, laid out for the weights."""

    by_bin: Tensor  # hyperedges × bins × pieces
    mlp_inputs: Tensor
    context: Tensor
    log_prior: Tensor
    views: Tensor


def _blocks(batch: Batch, bins: int) -> Iterator[_TopicBlock]:
    for rows in batch.hyperedge_features.blocks(math.ceil(SCORES_AT_ONCE / bins), batch.device):
        inputs = TopicInputs.from_rows(rows, bins)
        read = inputs.evidence.flatten(1), inputs.context, inputs.shape
        scaled = [scale * each for scale, each in zip(MLP_INPUT_SCALES, read, strict=True)]
        by_bin = inputs.evidence.mT.contiguous()
        yield _TopicBlock(
            by_bin, torch.cat(scaled, 1), inputs.context, inputs.prior.log(), inputs.views
        )


def _has_only_stand_ins(batch: Batch) -> bool:
    """Whether each vertex is in the hyperedge of its own number alone, as in a training batch."""
    incidence = batch.hypergraph.incidence
    in_order = np.arange(incidence.shape[1] + 1)
    has_one_each = np.array_equal(incidence.indptr, in_order)
    return has_one_each and np.array_equal(incidence.indices, in_order[:-1])


def _all_blocks(batch: Batch, bins: int) -> list[_TopicBlock]:
    return list(_blocks(batch, bins))


class _OnePerFold(nn.Module):
    """MLPs, side by side, for what is particular to each bin. Each trains on the other folds.

    They have enough weights to memorise topics. So a training hyperedge is inferred by the one
    that never saw it, and its score stays honest. Any other hyperedge gets their mean.
    """

    def __init__(self, inputs: int, hidden: int, bins: int, dropout: float) -> None:
        super().__init__()
        self.first = nn.Sequential(nn.Linear(inputs, FOLDS * hidden), nn.ReLU(), Dropout(dropout))
        self.last = nn.Linear(FOLDS * hidden, bins, bias=False)

    def forward(self, x: Tensor, views: Tensor) -> Tensor:
        mlp_weights = views
        if self.training:  # each row trains one of those that may see it
            chosen = torch.rand_like(views).masked_fill_(views == 1, -1).argmax(1)
            mlp_weights = one_hot(chosen, FOLDS).to(views)
        hidden = self.first(x).unflatten(1, (FOLDS, -1))
        logits = self.last((hidden * mlp_weights[:, :, None]).flatten(1))
        # The same values with a larger gradient, as each saw only that share of its rows.
        return logits.detach().lerp(logits, FOLDS - 1) if self.training else logits

"""A histogram for every hyperedge, and for a vertex the mean of its hyperedges'."""

import copy
import math
from collections.abc import Sequence
from typing import ClassVar, Literal
from weakref import WeakKeyDictionary

import torch
from torch import Tensor, nn
from torch.nn.utils import parameters_to_vector

from softdhn.nn.hypergraph.batch import Batch
from softdhn.nn.hypergraph.matrix import LazyMatrix, Matrix
from softdhn.nn.layers import Dropout, SharedScorer, require_positive
from softdhn.nn.networks.base import Network, Sizes
from softdhn.nn.networks.mix_dhn.features import SHAPE_WIDTH, log_degrees, reduce_features
from softdhn.nn.networks.mix_dhn.folds import Folds, unfold
from softdhn.nn.networks.mix_dhn.inputs import HyperedgeInputs, VertexInputs, piece_count
from softdhn.nn.networks.mix_dhn.kernel_evidence import KERNELS, kernel_evidence
from softdhn.nn.networks.mix_dhn.topic_network import TopicMixture
from softdhn.nn.precision import in_float32

Ingredient = Literal[
    "diffusion", "regression", "inference", "centroids", "shape", "sharing", "vertex", "kernels"
]

ROWS_AT_ONCE = 2**12
SCORES_AT_ONCE = 2**16  # hyperedges × bins; their activations stay in the processor's cache
MANY_BINS = 32  # from here on, one product per hyperedge is quicker than transposing the evidence
# The smaller an input, the harder weight decay holds it back. Set with the numbers in inputs.py.
VERTEX_SCALE = 0.3
SHIFT_SCALE = 1.5
# Set with the numbers in kernel_evidence.py.
KERNEL_SCALE = 4.0
USUAL_KERNEL_WEIGHT = 2.0  # where weight decay pulls it, so that few labels do well too

# The test, the predictions and the hyperedges' table all need every hyperedge's histogram. So the
# latest of a large hypergraph are kept, beside the weights that gave them.
MANY_HYPEREDGES = 50_000
_LATEST: WeakKeyDictionary[Matrix, tuple[Tensor, Tensor]] = WeakKeyDictionary()


class MixDHN(Network):
    """z ∝ R softmax(log prior + shared(evidence) + MLP(evidence, features)) · exp(vertex term).

    `shared` scores every bin with the same few weights, so it needs few labels. The MLP learns
    what is particular to each bin, as far as the labels allow.

    Args:
        components: Wider features are reduced to this many.
        omit: Ingredients to leave out, for an ablation.
    """

    name = "mix-dhn"
    reach = ("hyperedges",)
    reads_labels = True
    variants: ClassVar = {"hyperedges": TopicMixture}
    prior: Tensor

    def __init__(
        self,
        sizes: Sizes,
        hidden: int = 32,
        dropout: float = 0.5,
        components: int = 128,
        omit: Sequence[Ingredient] = (),
    ) -> None:
        super().__init__()
        require_positive(components=components)
        self.components = components
        self.omit = omit
        pieces = piece_count(omit)
        # The columns of a hyperedge's inputs. The MLP reads all but the first block.
        evidence_width = pieces * sizes.bins
        context_width = pieces + 3
        feature_width = min(components, sizes.hyperedge_features)
        self.widths = [evidence_width, evidence_width, context_width, SHAPE_WIDTH, feature_width]

        self.shared = None if "sharing" in omit else _ScorerWithLinear(2 * pieces, context_width)
        self.mlp = nn.Sequential(
            nn.Linear(sum(self.widths[1:]), hidden),
            nn.ReLU(),
            Dropout(dropout),
            nn.Linear(hidden, sizes.bins),
        )
        vertex_width = min(components, sizes.vertex_features) + 1
        self.has_kernels = sizes.self_loops and not {"vertex", "kernels"} & {*omit}
        self.vertex = None
        if "vertex" not in omit:
            self.vertex = _VertexTerm(vertex_width, sizes, self.has_kernels)
        self.register_buffer("prior", torch.zeros(sizes.bins))

    @in_float32()
    def precompute(self, whole: Batch) -> Batch:
        # Operators are kept for as long as their hypergraph, and these are needed only here.
        whole = whole.replace(hypergraph=copy.copy(whole.hypergraph))
        folds = Folds.from_batch(whole)
        constants = self.saved_constants
        copies = unfold(whole.hypergraph, folds)
        hyperedges = HyperedgeInputs(whole, folds, copies, constants, self.components, self.omit)
        self.prior.copy_(hyperedges.priors[-1])
        own = reduce_features(whole.vertex_features, self.components, constants, "vertex")
        evidence = torch.empty(own.values.shape[0], 0)
        if self.has_kernels:
            evidence = kernel_evidence(whole, 2 * self.components, constants).flatten(1)
        vertices = VertexInputs(own, log_degrees(whole), evidence)
        return Batch(
            copies.hypergraph,
            LazyMatrix(vertices.rows, torch.arange(len(evidence)), vertices.width),
            LazyMatrix(hyperedges.rows, torch.arange(len(copies.views)), sum(self.widths)),
            whole.known_labels,
            whole.targets,
        )

    def forward(self, batch: Batch) -> Tensor:
        histograms = self._each_histogram(batch.hyperedge_features, batch.device)
        mixture = batch.mean_over_hyperedges(histograms)
        # The prior matters only for a vertex that is in no hyperedge.
        return (mixture + 1e-12 * self.prior).log() + self.vertex_logits(batch)

    def hyperedge_histograms(self, whole: Batch, count: int) -> Tensor:
        return self._each_histogram(whole.hyperedge_features, whole.device)[:count].clone()

    def contributions(self, batch: Batch) -> Tensor:
        histograms = self._each_histogram(batch.hyperedge_features, batch.device).double()
        tilt = self.vertex_logits(batch).double().softmax(1)
        return batch.membership_shares()[:, None] * histograms * tilt

    def histograms(self, inputs: Tensor) -> Tensor:
        """The histograms of the hyperedges whose rows of the precomputed features are `inputs`."""
        logits = self.prior.log() + self.mlp(inputs[:, self.widths[0] :])
        if self.shared:
            evidence = inputs[:, : 2 * self.widths[0]].unflatten(1, (-1, len(self.prior)))
            context = inputs.split(self.widths, 1)[2]
            logits = logits + self.shared(evidence, context)
        return logits.softmax(1)

    def vertex_logits(self, batch: Batch) -> Tensor:
        if self.vertex is None:
            return torch.zeros_like(batch.known_labels)
        blocks = batch.vertex_features.blocks(ROWS_AT_ONCE, batch.device)
        return torch.cat([*map(self.vertex, blocks)])

    def _each_histogram(self, inputs: Matrix, device: torch.device) -> Tensor:
        rows = min(ROWS_AT_ONCE, math.ceil(SCORES_AT_ONCE / len(self.prior)))

        def compute() -> Tensor:
            return torch.cat([*map(self.histograms, inputs.blocks(rows, device))])

        is_final = not (
            self.training or torch.is_grad_enabled() or torch.is_autocast_enabled(device.type)
        )
        if not is_final or inputs.shape[0] < MANY_HYPEREDGES:
            return compute()
        weights = parameters_to_vector([*self.parameters(), self.prior])
        latest = _LATEST.get(inputs)
        if not (latest and latest[0].device == weights.device and latest[0].equal(weights)):
            latest = _LATEST[inputs] = weights, compute()
        return latest[1]


class _ScorerWithLinear(SharedScorer):
    """A `SharedScorer` plus a linear term, for evidence that is hyperedges × inputs × bins."""

    def __init__(self, evidence: int, context: int) -> None:
        super().__init__(evidence, context)
        self.direct = nn.Parameter(torch.zeros(evidence))

    def forward(self, evidence: Tensor, context: Tensor) -> Tensor:
        rows, _, bins = evidence.shape
        if bins < MANY_BINS:
            by_bin = evidence.mT.contiguous()
            return by_bin @ self.direct + super().forward(by_bin, context)
        first, direct, score = (
            weight.expand(rows, -1, -1)
            for weight in (self.evidence.weight, self.direct[None], self.score.weight)
        )
        hidden = first.bmm(evidence).add_(self.context(context)[:, :, None]).relu_()
        return direct.bmm(evidence).baddbmm(score, hidden)[:, 0]


class _VertexTerm(nn.Module):
    """Linear in the vertex's features, and in any kernel evidence that follows them.

    On ordered bins, one more weight for each feature shifts the whole scale.
    """

    ramp: Tensor

    def __init__(self, inputs: int, sizes: Sizes, has_kernels: bool) -> None:
        super().__init__()
        self.each = nn.Parameter(torch.zeros(inputs, sizes.bins))
        self.shift = nn.Parameter(torch.zeros(inputs, 1))
        self.kernels = nn.Parameter(torch.zeros(len(KERNELS), 1)) if has_kernels else None
        self.register_buffer("ramp", torch.linspace(-1, 1, sizes.bins) * sizes.ordered)

    def forward(self, inputs: Tensor) -> Tensor:
        features, evidence = inputs.tensor_split([len(self.each)], 1)
        logits = features @ (VERTEX_SCALE * self.each + SHIFT_SCALE * self.shift * self.ramp)
        if self.kernels is None:
            return logits
        weights = USUAL_KERNEL_WEIGHT + KERNEL_SCALE * self.kernels
        return logits + (weights * evidence.unflatten(1, (len(KERNELS), -1))).sum(1)

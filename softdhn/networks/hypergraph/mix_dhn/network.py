"""A histogram for every hyperedge, and for a vertex the mean of its hyperedges'."""

from collections.abc import Sequence
from typing import Literal

import torch
from torch import Tensor, nn
from torch.nn.functional import normalize

from softdhn.hypergraph.batch import Batch
from softdhn.hypergraph.matrix import Matrix
from softdhn.memory import require_memory
from softdhn.networks.base import Dropout, Network, Sizes, require_positive
from softdhn.networks.diffusion import diffused
from softdhn.networks.hypergraph.mix_dhn.description import (
    SHAPE_WIDTH,
    log_degrees,
    reduced,
    shapes,
)
from softdhn.networks.hypergraph.mix_dhn.evidence import PIECES, Evidence
from softdhn.networks.hypergraph.mix_dhn.folds import Folds, Unfolded, unfolded

Part = Literal["diffusion", "regression", "inference", "centroids", "shape", "sharing", "vertex"]

SHARED_HIDDEN = 16
ROWS_AT_ONCE = 2**12  # their activations stay in the processor's cache
FAINT = 0.02  # evidence with this share of its usual mass counts as much as the prior
# The smaller an input, the harder weight decay holds it back.
SHAPE_SCALE, VERTEX_SCALE, SHIFT_SCALE = 0.2, 0.3, 1.5


class MixDHN(Network):
    """z ∝ R softmax(log prior + shared(evidence) + MLP(evidence, features)) · exp(vertex term).

    `shared` scores every bin with the same few weights, so it needs few labels. The MLP learns
    what is particular to each bin, as far as the labels allow.

    Args:
        components: Wider features are reduced to this many.
        omit: Parts to leave out, for an ablation.
    """

    name = "mix-dhn"
    reach = ("hyperedges",)
    reads_labels = True
    prior: Tensor

    def __init__(
        self,
        sizes: Sizes,
        hidden: int = 32,
        dropout: float = 0.5,
        components: int = 128,
        omit: Sequence[Part] = (),
    ) -> None:
        super().__init__()
        require_positive(components=components)
        self.components, self.omit = components, omit
        pieces = sum(count for part, count in PIECES.items() if part not in omit)
        # The columns of a hyperedge's inputs. The MLP reads all but the first block.
        self.widths = [pieces * sizes.bins] * 2 + [pieces + 3, SHAPE_WIDTH]
        self.widths.append(min(components, sizes.hyperedge_features))

        self.shared = None if "sharing" in omit else _Shared(2 * pieces, self.widths[2])
        self.mlp = nn.Sequential(
            nn.Linear(sum(self.widths[1:]), hidden),
            nn.ReLU(),
            Dropout(dropout),
            nn.Linear(hidden, sizes.bins),
        )
        vertex_width = min(components, sizes.vertex_features) + 1
        self.vertex = None if "vertex" in omit else _VertexTerm(vertex_width, sizes)
        self.register_buffer("prior", torch.zeros(sizes.bins))

    def precompute(self, whole: Batch) -> Batch:
        folds = Folds.dealt(whole)
        copies = unfolded(whole.hypergraph, folds)
        hyperedges = self._hyperedge_inputs(whole, folds, copies)
        own = reduced(whole.vertex_features, self.components, self.saved_constants, "vertex")
        vertices = torch.cat([normalize(own), (log_degrees(whole) - 2) / 4], 1)
        inputs = Matrix(vertices.numpy()), Matrix(hyperedges.numpy())
        return Batch(copies.hypergraph, *inputs, whole.known_labels, whole.targets)

    def forward(self, batch: Batch) -> Tensor:
        inputs = batch.hyperedge_features.dense(batch.device)
        chunks = inputs.split(ROWS_AT_ONCE)
        mixture = batch.mean_over_hyperedges(torch.cat([*map(self.histograms, chunks)]))
        # All but nothing, unless the vertex is in no hyperedge.
        return (mixture + 1e-12 * self.prior).log() + self.vertex_logits(batch)

    def histograms(self, inputs: Tensor) -> Tensor:
        """For the hyperedges whose rows of the precomputed features are `inputs`."""
        logits = self.prior.log() + self.mlp(inputs[:, self.widths[0] :])
        if self.shared:
            by_bin = inputs[:, : 2 * self.widths[0]].unflatten(1, (-1, len(self.prior))).mT
            logits = logits + self.shared(by_bin.contiguous(), inputs.split(self.widths, 1)[2])
        return logits.softmax(1)

    def hyperedge_histograms(self, whole: Batch, count: int) -> Tensor:
        inputs = whole.hyperedge_features.dense(whole.device)[:count]
        return torch.cat([*map(self.histograms, inputs.split(ROWS_AT_ONCE))])

    def contributions(self, batch: Batch) -> Tensor:
        histograms = self.histograms(batch.hyperedge_features.dense(batch.device)).double()
        return histograms * self.vertex_logits(batch).double().softmax(1)

    def vertex_logits(self, batch: Batch) -> Tensor:
        if self.vertex is None:
            return torch.zeros_like(batch.known_labels)
        return self.vertex(batch.vertex_features.dense(batch.device))

    def _hyperedge_inputs(self, whole: Batch, folds: Folds, copies: Unfolded) -> Tensor:
        constants, rows = self.saved_constants, (copies.originals, copies.views)
        require_memory(
            4 * len(copies.views) * sum(self.widths),
            f"mix-dhn with {len(self.prior)} bins",
            "Try --method kl-dhn, or a lower --model.options.components",
        )
        own = reduced(whole.hyperedge_features, self.components, constants, "hyperedge")
        smoothed = normalize(diffused(whole, own, steps=10, restart=0.1, link_share=0.9))
        evidence = Evidence(whole, folds, own, smoothed, constants, self.omit)
        priors, bins = evidence.priors[copies.views], len(self.prior)
        self.prior.copy_(evidence.priors[-1])

        inputs = torch.zeros(len(priors), sum(self.widths))
        ratios, gaps, context, shape, features = inputs.split(self.widths, 1)
        for number, piece in enumerate(evidence):
            faint = FAINT * constants.once(f"mass_{number}", piece.sum(2).mean) + 1e-12
            mass, columns = piece[rows] / faint, slice(number * bins, (number + 1) * bins)
            total = mass.sum(1, keepdim=True) + 1
            shares = (mass + priors) / total
            ratios[:, columns] = ((shares + 0.05 / bins) / (priors + 0.05 / bins)).log()
            gaps[:, columns] = shares - priors
            context[:, number] = total[:, 0].log() / 3 - 1
        degrees = whole.hypergraph.hyperedge_degrees
        context[:, -3] = torch.from_numpy(degrees.members)[copies.originals].log1p() - 1
        context[:, -2] = torch.from_numpy(degrees.linked)[copies.originals].log1p() - 1
        context[:, -1] = evidence.witnesses[rows][:, 0].log1p()
        if "shape" not in self.omit:
            shape[:] = SHAPE_SCALE * shapes(whole, constants)[copies.originals]
        features[:] = smoothed[copies.originals]
        return inputs


class _Shared(nn.Module):
    """One small network that scores each bin from its own evidence and the hyperedge's context."""

    def __init__(self, evidence: int, context: int) -> None:
        super().__init__()
        self.direct = nn.Parameter(torch.zeros(evidence))
        self.evidence = nn.Linear(evidence, SHARED_HIDDEN, bias=False)
        self.context = nn.Linear(context, SHARED_HIDDEN)
        self.score = nn.Linear(SHARED_HIDDEN, 1, bias=False)

    def forward(self, evidence: Tensor, context: Tensor) -> Tensor:
        hidden = self.evidence(evidence).add_(self.context(context)[:, None]).relu_()
        return evidence @ self.direct + self.score(hidden)[:, :, 0]


class _VertexTerm(nn.Module):
    """Linear in the vertex's features. On ordered bins, one more weight shifts the whole scale."""

    ramp: Tensor

    def __init__(self, inputs: int, sizes: Sizes) -> None:
        super().__init__()
        self.each = nn.Parameter(torch.zeros(inputs, sizes.bins))
        self.shift = nn.Parameter(torch.zeros(inputs, 1))
        self.register_buffer("ramp", torch.linspace(-1, 1, sizes.bins) * sizes.ordered)

    def forward(self, x: Tensor) -> Tensor:
        return x @ (VERTEX_SCALE * self.each + SHIFT_SCALE * self.shift * self.ramp)

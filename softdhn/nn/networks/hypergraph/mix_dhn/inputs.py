"""The rows that the network reads. What they are made from is far smaller, so only that is kept."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import normalize

from softdhn.nn.hypergraph.batch import Batch
from softdhn.nn.hypergraph.products import blank
from softdhn.nn.networks.base import Constants
from softdhn.nn.networks.hypergraph.mix_dhn import description
from softdhn.nn.networks.hypergraph.mix_dhn.description import SHAPE_WIDTH, Centred, reduced
from softdhn.nn.networks.hypergraph.mix_dhn.evidence import LEAST_SHARE, Evidence, piece_count
from softdhn.nn.networks.hypergraph.mix_dhn.folds import FOLDS, VIEWS, Folds, Unfolded
from softdhn.utils.memory import require_memory

# Tuned as in evidence.py.
FAINT = 0.02  # evidence with this share of its usual mass counts as much as the prior
SHAPE_SCALE = 0.2  # the smaller an input, the harder weight decay holds it back
COLUMNS_TOGETHER = 64  # views are computed together while their bins add up to no more


class VertexInputs(NamedTuple):
    """The direction of a vertex's features, and its degree."""

    features: Centred
    log_degrees: Tensor

    def rows(self, index: Tensor) -> Tensor:
        direction = normalize(self.features.rows(index))
        return torch.cat([direction, self.log_degrees[index] / 4 - 0.5], 1)


class HyperedgeInputs:
    """A row for each hyperedge of `copies`, as seen through its view.

    Its blocks are the evidence's log ratios to the prior, its differences from the prior, the
    context (how much evidence there is, and three counts), the shape, and the smoothed features.
    """

    def __init__(
        self,
        whole: Batch,
        folds: Folds,
        copies: Unfolded,
        constants: Constants,
        components: int,
        omit: Collection[str],
    ) -> None:
        self._originals, self._views = copies.originals, copies.views
        rows, pieces, bins = len(copies.views), piece_count(omit), folds.labels.shape[2]
        width = min(components, whole.hyperedge_features.shape[1])
        require_memory(
            4 * rows * ((pieces + 2) * bins + width),
            f"mix-dhn with {bins} bins",
            "Try --method kl-dhn, or a lower --model.options.components",
        )
        self.priors = constants.once("priors", folds.priors)
        own = reduced(whole.hyperedge_features, components, constants, "hyperedge")
        self._smoothed = description.smoothed(whole, own, constants)
        evidence = Evidence(whole, folds, own, self._smoothed, constants, omit)
        self._masses, usual = _gathered(evidence, copies, pieces, bins)
        usual_masses = [constants.once(f"mass_{n}", mass.clone) for n, mass in enumerate(usual)]
        self._faint = FAINT * torch.stack(usual_masses)[:, None] + 1e-12

        degrees = whole.hypergraph.hyperedge_degrees
        sizes = torch.from_numpy(np.stack([degrees.members, degrees.linked], 1)).float()
        witnesses = evidence.witnesses[copies.originals, copies.views]
        self._counts = torch.cat([sizes.log1p_().sub_(1)[copies.originals], witnesses.log1p()], 1)
        if "shape" in omit:
            self._shapes = torch.zeros(1, SHAPE_WIDTH).expand(len(sizes), -1)
        else:
            self._shapes = description.shapes(whole, constants).mul_(SHAPE_SCALE)

    def rows(self, index: Tensor) -> Tensor:
        originals, priors = self._originals[index], self.priors[self._views[index], None]
        mass = self._masses.index_select(0, index).div_(self._faint)
        total, floor = mass.sum(2, keepdim=True) + 1, LEAST_SHARE / mass.shape[2]
        shares = mass.add_(priors).div_(total)
        blocks = [
            (shares + floor).div_(priors + floor).log_().flatten(1),
            shares.sub_(priors).flatten(1),
            total[:, :, 0].log() / 3 - 1,
            self._counts[index],
            self._shapes.index_select(0, originals),
            self._smoothed.index_select(0, originals),
        ]
        return torch.cat(blocks, 1)


def _gathered(
    evidence: Evidence, copies: Unfolded, pieces: int, bins: int
) -> tuple[Tensor, Tensor]:
    """Copies × pieces × bins, and each piece's mean mass over every hyperedge and view."""
    masses, usual = blank(len(copies.views), pieces, bins), torch.zeros(pieces)
    together = max(1, COLUMNS_TOGETHER // bins)
    for first in range(0, VIEWS, together):
        views = slice(first, min(first + together, VIEWS))
        (held_out,) = torch.where((copies.views >= first) & (copies.views < min(views.stop, FOLDS)))
        places = copies.originals[held_out], copies.views[held_out] - first
        for number, piece in enumerate(evidence.pieces(views)):
            usual[number] += piece.sum() / (len(piece) * VIEWS)
            masses[held_out, number] = piece[places]
            if views.stop == VIEWS:
                masses[: len(piece), number] = piece[:, -1]
    return masses, usual

"""What is known of a hyperedge or a vertex before any label."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import normalize

from softdhn.nn.hypergraph.batch import Batch
from softdhn.nn.hypergraph.matrix import Matrix
from softdhn.nn.hypergraph.products import blank, row_blocks
from softdhn.nn.networks.base import Constants
from softdhn.nn.networks.diffusion import diffuse_

SHAPE_WIDTH = 21
POWER_STEPS = 4
LEAST_SCALE = 1e-2


class Centred(NamedTuple):
    """Features less their mean. It is taken off a few rows at a time, to spare a copy of them."""

    values: Tensor
    mean: Tensor

    def rows(self, index: Tensor | slice) -> Tensor:
        return self.values[index] - self.mean


def reduced(features: Matrix, components: int, constants: Constants, name: str) -> Centred:
    """The features, in the span of at most `components` leading singular vectors."""
    if features.shape[1] <= components:
        x = features.dense()
    else:
        x = features @ constants.once(f"{name}_basis", lambda: _basis(features, components))
    return Centred(x, constants.once(f"{name}_mean", lambda: x.mean(0)))


def smoothed(
    whole: Batch, own: Centred, constants: Constants, restart: float = 0.1, link_share: float = 0.9
) -> Tensor:
    """The hyperedges' `own` features, diffused and scaled to length 1. Every split shares them."""

    def computed() -> np.ndarray:
        x = torch.sub(own.values, own.mean, out=blank(*own.values.shape))
        diffuse_(whole, x, steps=10, restart=restart, link_share=link_share)
        for rows in row_blocks(*x.shape):
            x[rows] = normalize(x[rows])
        return x.numpy()

    graph, basis = whole.hypergraph, constants.get("hyperedge_basis", torch.empty(0))
    structure = graph.incidence.indptr, graph.incidence.indices, graph.links.indptr
    depends_on = *structure, graph.links.indices, own.mean.numpy(), basis.numpy()
    cache = whole.hyperedge_features.cache.under("smoothed", restart, link_share, *depends_on)
    return torch.from_numpy(cache.get(computed))


def shapes(whole: Batch, constants: Constants) -> Tensor:
    """A hyperedge's size, links and members' degrees, and those of its neighbours; standardised.

    Fields differ in the size of their teams and in how much they cite.
    """
    counts = torch.from_numpy(np.stack(whole.hypergraph.hyperedge_degrees[:3], 1)).float()
    seniority = whole.mean_over_members(log_degrees(whole))
    own = torch.cat([counts.log1p(), counts == 0, seniority], 1)
    through_members = whole.mean_over_members(whole.mean_over_hyperedges(own))
    x = torch.cat([own, through_members, whole.along_links(own)], 1)
    mean = constants.once("shape_mean", lambda: x.mean(0))
    scale = constants.once("shape_scale", lambda: x.std(0, correction=0) + LEAST_SCALE)
    # What hardly varied in training is greatly magnified, so new data is held to the range seen.
    bounds = constants.once("shape_bounds", lambda: torch.stack(x.aminmax(dim=0)))
    has_varied = scale > 1.001 * LEAST_SCALE  # format 3 has no bounds, and takes the new data's
    return x.clamp_(*bounds).sub_(mean).div_(scale).mul_(has_varied)


def log_degrees(whole: Batch) -> Tensor:
    return torch.from_numpy(whole.hypergraph.vertex_degrees).float().log1p()[:, None]


def _basis(features: Matrix, components: int) -> Tensor:
    """By subspace iteration, which needs only products and so suits a factored matrix."""
    basis = torch.randn(features.shape[1], components, generator=torch.Generator().manual_seed(0))
    for _ in range(POWER_STEPS):
        basis = torch.linalg.qr(features.transposed_times(features @ basis)).Q
    return basis.contiguous()

"""What is known of a hyperedge or a vertex before any label."""

import numpy as np
import torch
from torch import Tensor

from softdhn.hypergraph.batch import Batch
from softdhn.hypergraph.matrix import Matrix
from softdhn.networks.base import Constants

SHAPE_WIDTH = 21
POWER_STEPS = 4


def reduced(features: Matrix, components: int, constants: Constants, name: str) -> Tensor:
    """The centred features, in the span of at most `components` leading singular vectors."""
    if features.shape[1] <= components:
        x = features.dense()
    else:
        x = features @ constants.once(f"{name}_basis", lambda: _basis(features, components))
    return x - constants.once(f"{name}_mean", lambda: x.mean(0))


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
    return (x - mean) / constants.once("shape_scale", lambda: x.std(0, correction=0) + 1e-2)


def log_degrees(whole: Batch) -> Tensor:
    return torch.from_numpy(whole.hypergraph.vertex_degrees).float().log1p()[:, None]


def _basis(features: Matrix, components: int) -> Tensor:
    """By subspace iteration, which needs only products and so suits a factored matrix."""
    basis = torch.randn(features.shape[1], components, generator=torch.Generator().manual_seed(0))
    for _ in range(POWER_STEPS):
        basis = torch.linalg.qr(features.transposed_times(features @ basis)).Q
    return basis.contiguous()

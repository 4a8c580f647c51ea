"""What the tests of the Sinkhorn loss share: seeded histograms, and POT run to convergence."""

from typing import NamedTuple

import numpy as np
import ot
import torch


class Reference(NamedTuple):
    value: float
    to_logits: np.ndarray
    to_target: np.ndarray  # of the bins that are not empty, for a target that sums to 1
    to_cost: np.ndarray


def histograms(rows, seed=0, bins=5, empty=0.0):
    random = np.random.RandomState(seed)
    counts = random.dirichlet([1] * bins, rows) * (random.rand(rows, bins) >= empty)
    counts[counts.sum(1) == 0, 0] = 1
    return torch.from_numpy(counts / counts.sum(1, keepdims=True))


def value_and_gradient(loss, logits, target, device="cpu"):
    logits = logits.clone().requires_grad_()
    values = loss(logits.to(device), target.to(device))
    return values.detach().cpu(), torch.autograd.grad(values.sum(), logits)[0]


def converged_pot(z, y, cost, epsilon):
    """The loss and its gradients. ε is lowered in steps, each run to convergence."""
    z, y, cost = (each.detach().double().numpy() for each in (z, y, cost))
    to_cost = np.zeros_like(cost)
    is_filled = y > 0
    y, cost = y[is_filled], cost[:, is_filled]
    f, g = np.zeros(len(z)), np.zeros(len(y))
    for stage in [*(10.0 / 2**k for k in range(20) if 10.0 / 2**k > epsilon), epsilon]:
        plan, log = ot.bregman.sinkhorn_stabilized(
            z, y, cost, stage, numItermax=50_000, stopThr=1e-11, warmstart=(f, g), log=True
        )
        f, g = log["warmstart"]
    assert np.abs(plan.sum(0) - y).sum() + np.abs(plan.sum(1) - z).sum() < 1e-8
    value = (plan * cost).sum() + epsilon * (plan * (np.log(plan + 1e-300) - 1)).sum()
    to_cost[:, is_filled] = plan
    return Reference(value, z * (f - z @ f), g - y @ g, to_cost)

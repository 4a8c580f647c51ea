"""A step of training. The LightningModule takes it under a Trainer, and a refit without one."""

from typing import Any

import torch
from torch import Tensor, nn

from softdhn.models.batching import LabelledBatch
from softdhn.models.parts import Loss, build_loss
from softdhn.models.predictor import Predictor
from softdhn.models.problems.base import HistogramProblem, Problem
from softdhn.nn.losses.smoothness import smoothness_penalty
from softdhn.nn.precision import with_gradients


def training_loss(
    module: nn.Module, batch: LabelledBatch, loss: Loss, problem: Problem, predictor: Predictor
) -> Tensor:
    """What a step descends. `module` gives the logits: a network, or a module around one."""
    logits = module(batch.inputs)
    # With counts, a regression's logits are added to the network's.
    target_logits = predictor.training_logits(logits[batch.positions], batch.rows)
    total = batch.loss_weight * batch.mean_loss(loss, target_logits)
    if smoothness := problem.settings.model.smoothness:
        whole = batch.source.moved(batch.source.inputs)  # `precompute` may add hyperedges
        total = total + smoothness * smoothness_penalty(loss, logits, whole)
    return total


def rates(problem: Problem) -> dict[str, Any]:
    """The learning rate and the weight decay that the optimiser gets."""
    settings = problem.settings.model
    labels = max(problem.sizes["train"], 1)
    return {"lr": settings.lr, "weight_decay": settings.weight_decay + settings.shrinkage / labels}


def default_optimizer(
    problem: Problem, weights: list[nn.Parameter], is_fused: bool = True
) -> torch.optim.Optimizer:
    return torch.optim.Adam(weights, fused=is_fused, **rates(problem))


@with_gradients()
def train_without_trainer(problem: HistogramProblem, predictor: Predictor) -> None:
    """What a Trainer does with full batches and the default optimiser, keeping the last epoch.

    For a project's few weights, importing and running a Trainer would outlast the work.
    """
    network = predictor.network
    batch = predictor.batcher.for_training(problem.targets("train"), None, loss_weight=1)
    loss = build_loss(problem)
    optimizer = default_optimizer(problem, list(network.parameters()))
    for _ in range(problem.settings.trainer["max_epochs"]):
        optimizer.zero_grad()
        training_loss(network, batch, loss, problem, predictor).backward()
        optimizer.step()

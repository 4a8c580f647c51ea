"""The optimiser and the scheduler that the model settings ask for."""

from collections.abc import Mapping
from typing import Any

import torch
from lightning import Trainer
from torch.optim.lr_scheduler import ReduceLROnPlateau

from softdhn.models.parts import made, maker
from softdhn.models.problems.base import Problem
from softdhn.nn.metrics import metric_class


def rates(problem: Problem) -> dict[str, Any]:
    settings, labels = problem.settings.model, max(problem.sizes["train"], 1)
    return {"lr": settings.lr, "weight_decay": settings.weight_decay + settings.shrinkage / labels}


def optimizer_for(
    problem: Problem, weights: list[torch.nn.Parameter], objects: Mapping[str, Any]
) -> torch.optim.Optimizer:
    if (spec := problem.settings.model.optimizer) is None:
        return torch.optim.Adam(weights, fused=True, **rates(problem))
    make = objects.get("optimizer") or maker("optimizer", spec)
    return made("optimizer", make, weights, **rates(problem))


def schedule_for(
    problem: Problem, optimizer: torch.optim.Optimizer, objects: Mapping[str, Any], trainer: Trainer
) -> dict[str, Any]:
    """As `configure_optimizers` returns it under "lr_scheduler"."""
    assert problem.settings.model.scheduler is not None
    make = objects.get("scheduler") or maker("scheduler", problem.settings.model.scheduler)
    if not isinstance(scheduler := made("scheduler", make, optimizer), ReduceLROnPlateau):
        return {"scheduler": scheduler}
    if metric_class(problem.monitor).higher_is_better and scheduler.mode == "min":
        scheduler = made("scheduler", make, optimizer, mode="max")
    every = trainer.check_val_every_n_epoch or 1
    return {"scheduler": scheduler, "monitor": f"val/{problem.monitor}", "frequency": every}

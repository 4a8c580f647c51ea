"""What the LightningModules share: the network, its optimiser, and how scores are passed on."""

import inspect
from collections.abc import Callable, Mapping
from typing import Any

import torch
from lightning import LightningModule
from torch import Tensor

from softdhn.config.layers import SHARED_NETWORK_SETTINGS
from softdhn.config.settings import ModelSettings
from softdhn.networks.base import Network, Sizes
from softdhn.networks.registry import find_network


class BaseModule(LightningModule):
    """`description` goes into every checkpoint. `labels` is the number of training labels."""

    def __init__(self, settings: ModelSettings, sizes: Sizes, labels: int, monitor: str) -> None:
        super().__init__()
        self.settings, self.monitor = settings, monitor
        self.network = build_network(settings, sizes)
        self.description: dict[str, Any] = {}
        self.scores: dict[str, float] = {}  # of the latest validation or test
        self.has_listeners = False
        decay = settings.weight_decay + settings.shrinkage / max(labels, 1)
        self._adam: dict[str, Any] = {"lr": settings.lr, "weight_decay": decay}

    def configure_optimizers(self) -> torch.optim.Optimizer:
        return torch.optim.Adam(self.parameters(), fused=True, **self._adam)

    def on_train_start(self) -> None:
        # A resumed optimiser brings its old values, and the options given now must win.
        self.trainer.optimizers[0].param_groups[0].update(self._adam)

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        checkpoint["softdhn"] = self.description

    def _publish(self, values: Mapping[str, Tensor | float]) -> None:
        # `log` is slow beside an epoch on Cora, and only the user's own plugins read it.
        if self.has_listeners:
            self.log_dict(values, batch_size=1)


def build_network(settings: ModelSettings, sizes: Sizes) -> Network:
    network: Callable[..., Network] = find_network(settings.network)
    takes = inspect.signature(network).parameters
    shared = {name: getattr(settings, name) for name in SHARED_NETWORK_SETTINGS if name in takes}
    return network(sizes, **shared, **settings.options)

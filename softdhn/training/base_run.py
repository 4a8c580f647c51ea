"""What every run does, whether it predicts histograms or links."""

import warnings
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, Literal

import pandas as pd
from lightning import Callback, LightningDataModule, Trainer

from softdhn.config.settings import Settings
from softdhn.conformal import Radii
from softdhn.data.bins import Bins
from softdhn.data.dataset import Dataset
from softdhn.data.encoders.features import Encoders, Features, learn_features
from softdhn.errors import InputError, SoftdhnWarning
from softdhn.training.base_module import BaseModule
from softdhn.training.callbacks import History
from softdhn.training.checkpoint import Checkpoint
from softdhn.training.trainer import SCORING, new_trainer, quiet_lightning, threads_for

ScoredPart = Literal["val", "test"]


class BaseRun(ABC):
    """With a checkpoint, the model has its weights and features, and is ready to predict."""

    unit: str  # what the split divides
    module: BaseModule
    datamodule: LightningDataModule
    sizes: dict[str, int]  # of each part of the split

    def __init__(
        self, settings: Settings, dataset: Dataset, checkpoint: Checkpoint | None = None
    ) -> None:
        self.settings = replace(settings, data=replace(settings.data, dataset=dataset.source))
        self.dataset, self.checkpoint = dataset, checkpoint
        self.title = run_title(settings, dataset)

    @staticmethod
    @abstractmethod
    def part_sizes(settings: Settings, dataset: Dataset) -> dict[str, int]:
        """The `sizes` that a run would have, without building it."""

    @staticmethod
    @abstractmethod
    def monitored(settings: Settings, bins: Bins | None) -> str:
        """The metric that picks a checkpoint or a trial, and ranks methods."""

    @abstractmethod
    def evaluate(self, part: ScoredPart) -> dict[str, float]: ...

    @abstractmethod
    def predict(self) -> pd.DataFrame: ...

    @cached_property
    @abstractmethod
    def description(self) -> dict[str, Any]:
        """What a checkpoint holds beside the weights."""

    @cached_property
    def radii(self) -> Radii | None:
        return None

    @cached_property
    def history(self) -> History:
        return History(self.module.monitor)

    @property
    def is_first_process(self) -> bool:
        return self._scorer.is_global_zero

    def from_first_process(self, value: Any) -> Any:
        return self._scorer.strategy.broadcast(value)

    def train(self, callbacks: Sequence[Callback] = ()) -> None:
        """Leaves the module with the weights that did best on validation."""
        self.require_trainable()
        if next(self.module.parameters(), None) is None:
            return
        resumable = self.checkpoint.path if self.checkpoint and self.checkpoint.resumable else None
        if self.checkpoint and not resumable:
            warnings.warn(
                "training starts anew from the checkpoint's weights, so this run's config.yaml "
                "alone does not repeat it",
                SoftdhnWarning,
                stacklevel=2,
            )
        with quiet_lightning(), threads_for(self.dataset):
            limits = {} if self.sizes["val"] else {"limit_val_batches": 0}
            trainer = new_trainer(self.settings, self.module, [self.history, *callbacks], **limits)
            trainer.fit(
                self.module, datamodule=self.datamodule, ckpt_path=resumable, weights_only=True
            )
        if self.history.best_weights is None:
            self.history.best_epoch = len(self.history.curves)
        else:
            self.module.load_state_dict(self.history.best_weights)

    def require_trainable(self) -> None:
        self._require_same_split("continue")

    def _require_same_split(self, action: str) -> None:
        saved, keys = self.checkpoint, ("fingerprint", "seen")
        if saved and any(getattr(saved, key) != self.description[key] for key in keys):
            raise InputError(
                f"{saved.path} was trained on other data or another split, so it cannot {action}"
            )

    def _features(self, dataset: Dataset) -> tuple[Encoders, Features]:
        weighting = self.settings.data.text_weighting
        if self.checkpoint is None:
            return learn_features(dataset, weighting or dataset.card.text_weighting)
        if weighting != self.checkpoint.config["data"]["text_weighting"]:
            raise InputError("data.text_weighting cannot change: the checkpoint fixes it")
        encoders = Encoders.from_state(self.checkpoint.recipe)
        return encoders, encoders.transform(dataset)

    @cached_property
    def _scorer(self) -> Trainer:
        with quiet_lightning():
            return new_trainer(self.settings, self.module, [], **SCORING)

    def _scores(self, part: ScoredPart, loader: Any) -> dict[str, float]:
        with quiet_lightning():
            score = self._scorer.validate if part == "val" else self._scorer.test
            score(self.module, loader, verbose=False)
        return dict(self.module.scores)

    def _load_weights(self) -> None:
        if self.checkpoint is None:
            return
        try:
            self.module.load_state_dict(self.checkpoint.weights)
        except RuntimeError as error:
            cause = str(error).splitlines()[1].strip()
            raise InputError(
                f"the weights in {self.checkpoint.path} do not fit the model options given: {cause}"
            ) from error


def run_title(settings: Settings, dataset: Dataset) -> str:
    return f"{settings.method} on {dataset.name}, split {settings.data.split}"

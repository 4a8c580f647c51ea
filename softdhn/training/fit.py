"""A module, a data module and a Trainer, put together from options as a config file holds them."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from lightning import Callback

from softdhn.data.dataset import Dataset
from softdhn.models.checkpoint import load_checkpoint, reading_parsed_options
from softdhn.models.config import nested, not_restored, resolve
from softdhn.models.outcome import Outcome
from softdhn.models.problems.base import ScoredPart
from softdhn.models.problems.links import predicts_links
from softdhn.models.settings import AN_OBJECT
from softdhn.training.callbacks import History
from softdhn.training.datamodule import HypergraphDataModule
from softdhn.training.links import LinkDataModule, LinkModule
from softdhn.training.module import HistogramModule
from softdhn.training.trainer import lift_limits, new_trainer, quiet_lightning
from softdhn.utils.errors import InputError, warn
from softdhn.utils.process import threads_for


class Fit:
    """What `fit`, `validate`, `test`, `benchmark` and `tune` all go through.

    Args:
        given: Options, which may use dotted keys.
        dataset: Stands in for `data.dataset`.
        ckpt_path: A checkpoint whose weights and settings go underneath.
        trainer_objects: Arguments of the Trainer that a config cannot hold.
        logged: Whether anything may listen to the module's `log`. Not calling it is faster.
        stored: The part of `given` that comes from a config that softdhn wrote.
    """

    def __init__(
        self,
        given: Mapping[str, Any],
        dataset: Dataset | None = None,
        ckpt_path: Path | None = None,
        trainer_objects: Mapping[str, Any] | None = None,
        logged: bool = False,
        stored: dict[str, Any] | None = None,
    ) -> None:
        checkpoint = load_checkpoint(ckpt_path) if ckpt_path else None
        settings = resolve(given, checkpoint.description.config if checkpoint else None)
        self.trainer = new_trainer(settings.trainer, trainer_objects or {}, logged)
        is_links = predicts_links(settings)
        self.module = (LinkModule if is_links else HistogramModule)()
        self.data = (LinkDataModule if is_links else HypergraphDataModule)(dataset)
        self.module.configure(nested(given), checkpoint, stored)
        self.module.has_callback_objects = "callbacks" in (trainer_objects or {})
        self.module.bind_data(self.data)
        self.problem, self.history = self.module.problem, History()
        self.ckpt_path, self._resumes = ckpt_path, bool(checkpoint and checkpoint.resumable)
        self._saved_config = checkpoint.description.config if checkpoint else None

    def require_able_to_continue(self) -> None:
        """A resumed fit must end as the unbroken one would, and so needs its callbacks."""
        self.problem.require_same_split(self.module.network, "continue")
        has_own = "callbacks" in self.problem.settings.trainer or self.module.has_callback_objects
        if has_own or not (self._saved_config and self._resumes):
            return
        if callbacks := not_restored(self._saved_config).get("trainer.callbacks"):
            named = "objects" if callbacks == AN_OBJECT else json.dumps(callbacks, default=str)
            raise InputError(
                f"{self.ckpt_path} was trained with callbacks, and a checkpoint imports nothing by "
                f"itself. Give them again as --trainer.callbacks, or [] for none. They were {named}"
            )

    def train(self, callbacks: Sequence[Callback] = ()) -> None:
        """Leaves the module with the weights that did best on validation, or a callback's own."""
        self.require_able_to_continue()
        if next(self.module.parameters(), None) is None:
            return
        if self.ckpt_path and not self._resumes:
            warn(
                "training starts anew from the checkpoint's weights, so this run's config.yaml "
                "alone does not repeat it"
            )
        self.trainer.callbacks = [self.history, *self.trainer.callbacks, *callbacks]  # type: ignore[attr-defined]
        threads = threads_for(*self.problem.dataset.hypergraph.incidence.shape)
        with quiet_lightning(), threads, reading_parsed_options():
            resumed = self.ckpt_path if self._resumes else None
            self.trainer.fit(self.module, self.data, ckpt_path=resumed, weights_only=True)
        self.history.keep_best(self.trainer, self.module)

    def evaluate(self, part: ScoredPart) -> dict[str, float]:
        """Every metric on that part, for the model and for its baseline."""
        if not len(self.data.scoring(part)):
            return {}
        lift_limits(self.trainer)
        with quiet_lightning():
            score = self.trainer.validate if part == "val" else self.trainer.test
            score(self.module, datamodule=self.data, verbose=False)
        return dict(self.module.scores)

    def outcome(self) -> Outcome:
        """The model keeps what this calibrates, for its checkpoint."""
        model = self.module.model
        assert model is not None
        outcome = self.problem.outcome(self.module.predictor, model.record)
        model.description = replace(model.description, record=outcome.record)
        return outcome

    def results(self) -> tuple[dict[str, float], Outcome]:
        """The metrics are those of metrics.json."""
        metrics, outcome = self.evaluate("val") | self.evaluate("test"), self.outcome()
        return metrics | outcome.metrics | {"best_epoch": self.history.best_epoch}, outcome

    def save(self, path: Path) -> None:
        """The weights, with no state of training. Every process must call it."""
        self.trainer.strategy.connect(self.module)  # a baseline with no scores has not met it
        self.module.trainer = self.trainer
        self.trainer.save_checkpoint(path, weights_only=True)

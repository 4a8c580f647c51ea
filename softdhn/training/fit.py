"""A module, a data module and a Trainer, put together from the options of one run."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from lightning import Callback, Trainer
from lightning.pytorch.plugins import MixedPrecision, Precision

from softdhn.data.dataset import Dataset
from softdhn.models.checkpoint import load_checkpoint
from softdhn.models.config import resolve
from softdhn.models.methods import Method, method_option
from softdhn.models.migrations import allowing_parsed_options
from softdhn.models.model import Model
from softdhn.models.options import Config, checked_layer, is_stored, merged, nested
from softdhn.models.outcome import TABLES, Outcome
from softdhn.models.problems.base import ScoredPart
from softdhn.models.problems.choosing import settings_for
from softdhn.models.problems.links import predicts_links
from softdhn.models.settings import AN_OBJECT, LOSS, Settings
from softdhn.models.trust import not_restored
from softdhn.training.base_module import BaseModule
from softdhn.training.callbacks import History
from softdhn.training.datamodule import HypergraphDataModule
from softdhn.training.links import LinkDataModule, LinkModule
from softdhn.training.module import HistogramModule
from softdhn.training.monitors import monitored_keys
from softdhn.training.optimizing import require_known_arguments
from softdhn.training.trainer import checked_trainer_options, new_trainer, quiet_lightning
from softdhn.utils.errors import InputError, unknown_name, warn
from softdhn.utils.process import threads_for

# The files that a fit may write.
ARTEFACTS = ("best.ckpt", "last.ckpt", "config.yaml", "metrics.json", "report.html", *TABLES)


class RunOptions:
    """The options of a whole run, sorted into the arguments of its module, data and Trainer.

    Args:
        given: As a config file holds them, perhaps with dotted keys.
        ckpt_path: A checkpoint whose weights and settings go underneath.
        stored: The part of `given` that comes from a config that softdhn wrote.
    """

    def __init__(
        self, given: Mapping[str, Any], ckpt_path: Path | None = None, stored: Config | None = None
    ) -> None:
        self.given = _checked(given)
        self.ckpt_path = ckpt_path
        self.checkpoint = load_checkpoint(ckpt_path) if ckpt_path else None
        self.saved = self.checkpoint.metadata.config if self.checkpoint else None
        self.stored = stored or (self.given if is_stored(self.given) else {})
        self.settings = resolve(self.given, self.saved)
        require_known_arguments(self.settings.model)

    def classes(self) -> tuple[type[BaseModule], type[HypergraphDataModule]]:
        """The Lightning pair for this method."""
        if predicts_links(self.settings):
            return LinkModule, LinkDataModule
        return HistogramModule, HypergraphDataModule

    def module_arguments(self) -> Config:
        # The module checks its options before it sees the checkpoint, so it must know the network.
        network = {"network": self.settings.model.network} if self.checkpoint else {}
        seed = self.settings.seed_everything
        method = method_option(self.settings.method, self.given.get("method"))
        return {"method": method, "seed": seed, **network, **self.given["model"]}

    def data_arguments(self) -> Config:
        return dict(self.given["data"])

    def other_options(self) -> Config:
        """Those that no argument of the pair can express, and that its checkpoints must keep.

        To the pair, None means "not given". In a config, it clears a preset's value.
        """
        cleared = {
            group: {name: None for name, value in self.given[group].items() if value is None}
            for group in ("model", "data")
        }
        seed = self.settings.seed_everything
        return {"seed_everything": seed, "trainer": self.given["trainer"], **cleared}


class Fit:
    """One run. `fit`, `validate`, `test`, `benchmark`, `tune` and `softdhn.fit` all go through it.

    It reads no `sys.argv` and never exits. Making one loads the data and builds the network.
    """

    def __init__(
        self, module: BaseModule, data: HypergraphDataModule, trainer: Trainer, options: RunOptions
    ) -> None:
        self.module = module
        self.data = data
        self.trainer = trainer
        self.options = options
        self.history = History()
        module.recipe.options = merged(module.recipe.options, options.other_options())
        module.recipe.stored = options.stored
        if options.checkpoint:
            module.restore(options.checkpoint)
        module.attach(data)
        module.trainer = trainer  # a baseline is saved without ever being run by it
        trainer.strategy.connect(module)
        self.problem = module.problem

    @classmethod
    def from_options(
        cls,
        given: Mapping[str, Any],
        dataset: Dataset | None = None,
        ckpt_path: Path | None = None,
        trainer_objects: Mapping[str, Any] | None = None,
        logged: bool = False,
    ) -> "Fit":
        """Builds all three, as the command line does.

        Args:
            given: Options as a config file holds them, perhaps with dotted keys.
            dataset: Stands in for `data.dataset`.
            ckpt_path: A checkpoint whose weights and settings go underneath.
            trainer_objects: Arguments of the Trainer that a config cannot hold.
            logged: Whether softdhn's MLflow logger will listen.
        """
        options = RunOptions(given, ckpt_path)
        objects = trainer_objects or {}
        module_class, data_class = options.classes()
        module = module_class(**options.module_arguments())
        module.recipe.has_callback_objects = "callbacks" in objects
        data_arguments = options.data_arguments()
        if dataset:
            data_arguments["dataset"] = dataset
        data = data_class(**data_arguments)
        return cls(module, data, new_trainer(options.settings, objects, logged), options)

    @property
    def model(self) -> Model:
        assert self.module.model is not None
        return self.module.model

    def train(self, callbacks: Sequence[Callback] = ()) -> None:
        """Leaves the module with the weights that did best on validation, or a callback's own."""
        self.require_able_to_continue()
        if next(self.module.parameters(), None) is None or not self.problem.can_train:
            return
        if self.options.checkpoint and not self._resumes():
            warn(
                "training starts anew from the checkpoint's weights, so this run's config.yaml "
                "alone does not repeat it"
            )
        self.trainer.callbacks = [self.history, *self.trainer.callbacks, *callbacks]  # type: ignore[attr-defined]
        resumed = self.options.ckpt_path if self._resumes() else None
        threads = threads_for(*self.problem.dataset.hypergraph.incidence.shape)
        with self._naming_monitors(), quiet_lightning(), threads, allowing_parsed_options():
            self.trainer.fit(self.module, self.data, ckpt_path=resumed, weights_only=True)
        self.history.keep_best(self.trainer, self.module)

    def evaluate(self, part: ScoredPart) -> dict[str, float]:
        """Every metric on that part, for the model and for its baseline."""
        if not self.problem.can_score(part):
            return {}
        # Options that speed training up must not change the final scores.
        self.trainer.limit_val_batches = 1.0
        self.trainer.limit_test_batches = 1.0
        if isinstance(self.trainer.precision_plugin, MixedPrecision):
            self.trainer.strategy.precision_plugin = Precision()
        score = self.trainer.validate if part == "val" else self.trainer.test
        with quiet_lightning():
            score(self.module, datamodule=self.data, verbose=False)
        return dict(self.module.scores)

    def outcome(self) -> Outcome:
        """All the predictions. The model keeps what this calibrates, for its checkpoint."""
        outcome = self.problem.outcome(self.module.predictor, self.model.record)
        self.model.metadata = replace(self.model.metadata, record=outcome.record)
        return outcome

    def results(self) -> tuple[dict[str, float], Outcome]:
        """The content of metrics.json, and all the predictions."""
        scores = self.evaluate("val") | self.evaluate("test")
        outcome = self.outcome()
        return scores | outcome.metrics | {"best_epoch": self.history.best_epoch}, outcome

    def save(self, path: Path) -> None:
        """Writes the model, with no state of training. Every process must call it."""
        self.trainer.save_checkpoint(path, weights_only=True)

    def require_able_to_continue(self) -> None:
        """A resumed fit must end as the unbroken one would, so it needs its split and callbacks."""
        self.problem.require_same_split(self.module.network, "continue")
        is_given = "callbacks" in self.problem.settings.trainer
        if is_given or self.module.recipe.has_callback_objects or not self._resumes():
            return
        if callbacks := not_restored(self.model.metadata.config).get("trainer.callbacks"):
            named = "objects" if callbacks == AN_OBJECT else json.dumps(callbacks, default=str)
            raise InputError(
                f"{self.options.ckpt_path} was trained with callbacks, and a checkpoint imports "
                "nothing by itself. Give them again as --trainer.callbacks, or [] for none. "
                f"They were {named}"
            )

    @contextmanager
    def _naming_monitors(self) -> Iterator[None]:
        """For an unknown `monitor`, Lightning would offer only the scores that were computed."""
        try:
            yield
        except InputError as error:
            known = ["train/loss", *(f"val/{name}" for name in (LOSS, *self.problem.metric_names))]
            is_about_one = re.search("conditioned on metric|monitored key", str(error))
            for key in monitored_keys(self.trainer) if is_about_one else []:
                if key not in (*known, *self.trainer.callback_metrics) and key in str(error):
                    raise unknown_name("monitor", key, known) from error
            raise

    def _resumes(self) -> bool:
        return bool(self.options.checkpoint and self.options.checkpoint.is_resumable)


def run_settings(given: Mapping[str, Any], dataset: Dataset | None = None) -> Settings:
    """The settings that a fit with these options would have, on `dataset` if that is known."""
    checked = _checked(given)
    settings = settings_for(checked, dataset) if dataset else resolve(checked)
    require_known_arguments(settings.model)
    return settings


def _checked(given: Mapping[str, Any]) -> Config:
    """The options nested, and with the Trainer's checked too."""
    options = checked_layer(nested(given))
    checked_trainer_options(Method.from_source(options.get("method")).options.get("trainer", {}))
    return options | {"trainer": checked_trainer_options(options["trainer"])}

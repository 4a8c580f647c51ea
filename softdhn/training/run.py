"""One model on one split of one dataset. Every command builds its runs here."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pandas as pd
import torch
from lightning import Callback, Trainer

from softdhn.data.bins import class_prior
from softdhn.data.catalogue import load_dataset
from softdhn.data.dataset import Dataset
from softdhn.data.features import apply_recipe, learn_features
from softdhn.data.splits import Split, draw_split
from softdhn.errors import InputError, SoftdhnWarning
from softdhn.networks.base import Sizes
from softdhn.training.callbacks import History
from softdhn.training.checkpoint import Checkpoint, describe, load_checkpoint
from softdhn.training.config import resolve
from softdhn.training.datamodule import HypergraphDataModule, whole_batch
from softdhn.training.module import HistogramModule
from softdhn.training.settings import Settings
from softdhn.training.trainer import SCORING, new_trainer, quiet_lightning, threads_for

ScoredPart = Literal["val", "test"]


class Run:
    """With a checkpoint, the model has its weights, bins and features, and is ready to predict."""

    def __init__(
        self, settings: Settings, dataset: Dataset, checkpoint: Checkpoint | None = None
    ) -> None:
        self.settings = replace(settings, data=replace(settings.data, dataset=dataset.source))
        self.checkpoint, self.title = checkpoint, run_title(settings, dataset)
        if checkpoint is None:
            self.split = drawn_split(settings, dataset)
            weighting = settings.data.text_weighting or dataset.card.text_weighting
            features = learn_features(dataset, weighting)
            known = np.zeros_like(dataset.labels)
            known[self.split.train] = dataset.labels[self.split.train]
        else:
            if settings.data.text_weighting != checkpoint.config["data"]["text_weighting"]:
                raise InputError("data.text_weighting cannot change: the checkpoint fixes it")
            dataset = dataset.with_bins(checkpoint.bins)
            same_data = dataset.fingerprint == checkpoint.fingerprint
            self.split = (
                drawn_split(settings, dataset) if same_data else checkpoint.split_of(dataset)
            )
            features = apply_recipe(dataset, checkpoint.recipe)
            known = checkpoint.known_labels(dataset)
        assert dataset.bins is not None
        self.dataset, self.bins = dataset, dataset.bins

        widths = features.vertices.shape[1], features.hyperedges.shape[1], len(self.bins.names)
        torch.manual_seed(settings.seed)
        self.module = HistogramModule(
            settings.model, Sizes(*widths, self.bins.are_ordered), self.bins
        )
        network = self.module.network
        whole = whole_batch(dataset.hypergraph, features, known)
        self.datamodule = HypergraphDataModule(
            whole, dataset.labels, self.split, network, settings.model.smoothness > 0
        )
        self.history = History(f"val/{self.module.monitor}")

        if checkpoint is None:
            labels = dataset.labels[self.split.train]
            self._priors = {
                "mean": class_prior(labels, ordered=False).tolist(),
                "w1": class_prior(labels, self.bins.are_ordered).tolist(),
            }
        else:
            self._priors = checkpoint.priors
            self._load_weights(checkpoint)
        self.module.description = describe(
            self.settings, dataset, self.split, features.recipe, self._priors, network.reads_labels
        )

    @classmethod
    def build(
        cls, given: Mapping[str, Any], dataset: Dataset | None = None, ckpt_path: Path | None = None
    ) -> "Run":
        """From options as a config file holds them. `dataset` stands in for `data.dataset`."""
        checkpoint = load_checkpoint(ckpt_path) if ckpt_path else None
        settings = resolve(given, checkpoint.config if checkpoint else None)
        return cls(settings, dataset or dataset_of(settings), checkpoint)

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
            limits = {} if len(self.split.val) else {"limit_val_batches": 0}
            trainer = new_trainer(self.settings, self.module, [self.history, *callbacks], **limits)
            trainer.fit(
                self.module, datamodule=self.datamodule, ckpt_path=resumable, weights_only=True
            )
        if self.history.best_weights is None:
            self.history.best_epoch = len(self.history.curves)
        else:
            self.module.load_state_dict(self.history.best_weights)

    def require_trainable(self) -> None:
        saved = self.checkpoint
        if saved and (saved.fingerprint, saved.seen) != (
            self.dataset.fingerprint,
            self.module.description["seen"],
        ):
            raise InputError(
                f"{saved.path} was trained on other data or another split, so it cannot continue"
            )

    def evaluate(self, part: ScoredPart) -> dict[str, float]:
        """Every metric on that part, for the model and for the class prior."""
        vertices = np.intersect1d(getattr(self.split, part), self.dataset.labelled)
        if not len(vertices):
            return {}
        self._warn_if_seen(part, vertices)
        self.datamodule.split = self.split._replace(**{part: vertices})
        with quiet_lightning():
            trainer = self._scoring_trainer
            score = trainer.validate if part == "val" else trainer.test
            score(self.module, datamodule=self.datamodule, verbose=False)
        scores = dict(self.module.scores)
        true = torch.from_numpy(self.dataset.labels[vertices]).double()
        for name, measure in self.module.measures.items():
            prior = true.new_tensor(self.prior_for(name)).expand_as(true)
            scores[f"{part}/prior/{name}"] = float(measure(prior, true).mean())
        return scores

    def prior_for(self, metric: str) -> list[float]:
        return self._priors.get(metric, self._priors["mean"])

    def predict(self) -> pd.DataFrame:
        """One row per vertex: its id, its part of the split, and its share of each bin."""
        with quiet_lightning():
            chunks: Any = self._scoring_trainer.predict(self.module, datamodule=self.datamodule)
        frame = pd.DataFrame(torch.cat(chunks).numpy(), columns=self.bins.names)
        frame.insert(0, "split", pd.Series(self.split.part_names(self.dataset), dtype=str))
        frame.insert(0, "vertex", self.dataset.vertices)
        return frame

    @cached_property
    def _scoring_trainer(self) -> Trainer:
        return new_trainer(self.settings, self.module, [], **SCORING)

    def _load_weights(self, checkpoint: Checkpoint) -> None:
        try:
            self.module.load_state_dict(checkpoint.weights)
        except RuntimeError as error:
            cause = str(error).splitlines()[1].strip()
            raise InputError(
                f"the weights in {checkpoint.path} do not fit the model options given: {cause}"
            ) from error

    def _warn_if_seen(self, part: ScoredPart, vertices: np.ndarray) -> None:
        if self.checkpoint is None:
            return
        seen = self.checkpoint.seen
        used = seen["train"] + (seen["val"] if part == "test" else [])
        if count := self.dataset.vertices[vertices].isin(used).sum():
            warnings.warn(
                f"{count} of these {len(vertices)} {part} vertices were used to fit the "
                "checkpoint, so the scores are too good",
                SoftdhnWarning,
                stacklevel=2,
            )


def run_title(settings: Settings, dataset: Dataset) -> str:
    return f"{settings.method} on {dataset.name}, split {settings.data.split}"


def dataset_of(settings: Settings) -> Dataset:
    if settings.data.dataset is None:
        raise InputError("this run was made from data frames, so give it a dataset again")
    return load_dataset(settings.data.dataset)


def drawn_split(settings: Settings, dataset: Dataset) -> Split:
    data = settings.data
    return draw_split(dataset, data.split, data.train_size, data.val_size).redrawn(data.redraw)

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
from lightning import Callback
from torch import Tensor

from softdhn.conformal import FEWEST, Radii
from softdhn.data.bins import class_prior
from softdhn.data.catalogue import load_dataset
from softdhn.data.dataset import Dataset
from softdhn.data.features import apply_recipe, learn_features
from softdhn.data.splits import Split, all_labels_split, draw_split
from softdhn.errors import InputError, SoftdhnWarning
from softdhn.networks.base import Sizes
from softdhn.training.callbacks import History
from softdhn.training.checkpoint import Checkpoint, describe, load_checkpoint
from softdhn.training.config import resolve
from softdhn.training.datamodule import HypergraphDataModule, Process, whole_batch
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
        sizes = Sizes(*widths, self.bins.are_ordered)
        self.module = HistogramModule(settings.model, sizes, self.bins, len(self.split.train))
        network = self.module.network
        self.history = History(f"val/{self.module.monitor}")
        if checkpoint is None:
            labels = dataset.labels[self.split.train]
            self._priors = {
                "mean": class_prior(labels, ordered=False).tolist(),
                "w1": class_prior(labels, self.bins.are_ordered).tolist(),
            }
        else:
            self._priors = checkpoint.priors
            network.saved_constants.update(checkpoint.constants)

        with quiet_lightning():
            self._scorer = scorer = new_trainer(self.settings, self.module, [], **SCORING)
        process = Process(scorer.global_rank, scorer.world_size, scorer.strategy.root_device)
        self.is_first_process = scorer.is_global_zero
        whole = whole_batch(dataset.hypergraph, features, known)
        with threads_for(dataset):
            self.datamodule = HypergraphDataModule(
                whole, dataset.labels, self.split, network, settings, process
            )
        self._recipe = features.recipe
        if checkpoint:
            self._load_weights(checkpoint)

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
        if saved and any(
            getattr(saved, key) != self.description[key] for key in ("fingerprint", "seen")
        ):
            raise InputError(
                f"{saved.path} was trained on other data or another split, so it cannot continue"
            )

    def evaluate(self, part: ScoredPart) -> dict[str, float]:
        """Every metric on that part, for the model and for the class prior."""
        vertices = self._labelled(part)
        if not len(vertices):
            return {}
        self._warn_if_seen(part, vertices)
        with quiet_lightning():
            score = self._scorer.validate if part == "val" else self._scorer.test
            score(self.module, self.datamodule.scoring(vertices), verbose=False)
        scores = dict(self.module.scores)
        true = torch.from_numpy(self.dataset.labels[vertices]).double()
        for name, measure in self.module.measures.items():
            prior = true.new_tensor(self.prior_for(name)).expand_as(true)
            scores[f"{part}/prior/{name}"] = float(measure(prior, true).mean())
        if part == "test" and self.radii:
            radii = self.radii.of(self.dataset.hypergraph.vertex_degrees[vertices])
            scores["test/radius"] = float(radii.mean())
            scores["test/coverage"] = float(np.mean(self._distances(vertices) <= radii))
        return scores

    def prior_for(self, metric: str) -> list[float]:
        return self._priors.get(metric, self._priors["mean"])

    def predict(self) -> pd.DataFrame:
        """One row per vertex: its id, its part of the split, and its share of each bin."""
        shares = self._shares(np.arange(len(self.dataset.vertices)))
        frame = pd.DataFrame(shares.numpy(), columns=self.bins.names, copy=False)
        frame.insert(0, "split", pd.Series(self.split.part_names(self.dataset), dtype=str))
        frame.insert(0, "vertex", self.dataset.vertices)
        return frame

    @cached_property
    def radii(self) -> Radii | None:
        """Of the trained model: from the calibration vertices, or on new data the checkpoint's."""
        vertices, saved = self._labelled("calibration"), self.checkpoint
        if saved:
            vertices = vertices[~self._seen(vertices, "train", "val")]
            if saved.fingerprint != self.dataset.fingerprint or not len(vertices):
                return saved.radii
        if len(vertices) >= FEWEST:
            degrees = self.dataset.hypergraph.vertex_degrees[vertices]
            return Radii.calibrated(self._distances(vertices), degrees)
        if len(vertices):
            warnings.warn(
                f"an error radius needs {FEWEST} calibration vertices; got {len(vertices)}",
                SoftdhnWarning,
                stacklevel=2,
            )
        return None

    @cached_property
    def description(self) -> dict[str, Any]:
        """What a checkpoint holds beside the weights."""
        return describe(
            self.settings, self.dataset, self.split, self._recipe, self._priors, self.module.network
        )

    def from_first_process(self, value: Any) -> Any:
        return self._scorer.strategy.broadcast(value)

    def _labelled(self, part: str) -> np.ndarray:
        vertices = getattr(self.split, part)
        return vertices[self.dataset.labels[vertices].any(1)]

    def _shares(self, vertices: np.ndarray) -> Tensor:
        with quiet_lightning():
            chunks: Any = self._scorer.predict(self.module, self.datamodule.scoring(vertices))
        own, ranks = torch.cat(chunks), range(self._scorer.world_size)
        return torch.cat([self._scorer.strategy.broadcast(own, rank) for rank in ranks])

    def _distances(self, vertices: np.ndarray) -> np.ndarray:
        true = torch.from_numpy(self.dataset.labels[vertices]).double()
        return self.module.measures["w1"](self._shares(vertices), true).numpy()

    def _seen(self, vertices: np.ndarray, *parts: str) -> np.ndarray:
        """Whether each vertex was in one of those parts of the checkpoint's split."""
        used = [v for part in parts for v in self.checkpoint.seen[part]] if self.checkpoint else []
        return self.dataset.vertices[vertices].isin(used)

    def _load_weights(self, checkpoint: Checkpoint) -> None:
        try:
            self.module.load_state_dict(checkpoint.weights)
        except RuntimeError as error:
            cause = str(error).splitlines()[1].strip()
            raise InputError(
                f"the weights in {checkpoint.path} do not fit the model options given: {cause}"
            ) from error

    def _warn_if_seen(self, part: ScoredPart, vertices: np.ndarray) -> None:
        used = ["train", "val"] if part == "test" else ["train"]
        if self.checkpoint and (count := self._seen(vertices, *used).sum()):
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
    if data.all_labels:
        return all_labels_split(dataset, data.split, data.calibration_size)
    sizes = data.train_size, data.val_size, data.calibration_size
    return draw_split(dataset, data.split, *sizes).redrawn(data.redraw)

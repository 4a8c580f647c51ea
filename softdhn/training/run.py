"""One model of histograms, on one split of one dataset."""

import warnings
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from softdhn.config.settings import Settings
from softdhn.conformal import FEWEST, Radii
from softdhn.data.bins import Bins, class_prior
from softdhn.data.dataset import Dataset
from softdhn.data.splits import Split, all_labels_split, draw_split
from softdhn.errors import InputError, SoftdhnWarning
from softdhn.networks.base import Sizes
from softdhn.training.base_run import BaseRun, ScoredPart
from softdhn.training.checkpoint import SEEN_PARTS, Checkpoint, describe
from softdhn.training.datamodule import HypergraphDataModule, Process, whole_batch
from softdhn.training.module import HistogramModule
from softdhn.training.trainer import quiet_lightning, threads_for


class Run(BaseRun):
    unit = "vertices"
    module: HistogramModule
    datamodule: HypergraphDataModule

    def __init__(
        self, settings: Settings, dataset: Dataset, checkpoint: Checkpoint | None = None
    ) -> None:
        dataset = dataset.with_bins(checkpoint.bins) if checkpoint else dataset
        super().__init__(settings, dataset, checkpoint)
        if checkpoint and dataset.fingerprint != checkpoint.fingerprint:
            self.split = checkpoint.split_of(dataset)
        else:
            self.split = _split(settings, dataset)
        self.sizes, (encoders, features) = self.split.sizes(), self._features(dataset)
        assert dataset.bins is not None
        self.bins, self._recipe = dataset.bins, encoders.state()

        widths = features.vertices.shape[1], features.hyperedges.shape[1], len(self.bins.names)
        sizes, monitor = Sizes(*widths, self.bins.are_ordered), self.monitored(settings, self.bins)
        torch.manual_seed(settings.seed)
        self.module = HistogramModule(
            settings.model, sizes, self.bins, self.sizes["train"], monitor
        )
        if checkpoint:
            known, self._priors = checkpoint.known_labels(dataset), checkpoint.priors
            if (
                checkpoint.constants
                and settings.model.options != checkpoint.config["model"]["options"]
            ):
                raise InputError(
                    "model.options cannot change: the checkpoint's inputs depend on them"
                )
            self.module.network.saved_constants.update(checkpoint.constants)
        else:
            known, labels = np.zeros_like(dataset.labels), dataset.labels[self.split.train]
            known[self.split.train] = labels
            self._priors = {
                "mean": class_prior(labels, ordered=False).tolist(),
                "w1": class_prior(labels, self.bins.are_ordered).tolist(),
            }

        whole, scorer = whole_batch(dataset.hypergraph, features, known), self._scorer
        process = Process(scorer.global_rank, scorer.world_size, scorer.strategy.root_device)
        with threads_for(dataset):
            self.datamodule = HypergraphDataModule(
                whole, dataset.labels, self.split, self.module.network, settings, process
            )
        self._load_weights()

    @staticmethod
    def part_sizes(settings: Settings, dataset: Dataset) -> dict[str, int]:
        return _split(settings, dataset).sizes()

    @staticmethod
    def monitored(settings: Settings, bins: Bins | None) -> str:
        assert bins is not None
        return bins.main_error if settings.model.monitor == "dataset" else settings.model.monitor

    def evaluate(self, part: ScoredPart) -> dict[str, float]:
        """Every metric on that part, for the model and for the class prior."""
        vertices = self._labelled(part)
        if not len(vertices):
            return {}
        self._warn_if_seen(part, vertices)
        scores = self._scores(part, self.datamodule.scoring(vertices))
        true = torch.from_numpy(self.dataset.labels[vertices]).double()
        for name, measure in self.module.measures.items():
            prior = true.new_tensor(self.prior_for(name)).expand_as(true)
            scores[f"{part}/prior/{name}"] = float(measure(prior, true).mean())
        vertices = vertices[~self._seen(vertices, "calibration")] if self.checkpoint else vertices
        if part == "test" and self.radii and len(vertices):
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
        if saved and saved.fingerprint != self.dataset.fingerprint:
            if self.settings.data.calibration_size != saved.config["data"].get(
                "calibration_size", 0
            ):
                _warn("calibration_size applies only to the data that the checkpoint was fitted on")
            return saved.radii
        if (used := self._seen(vertices, "train", "val")).any():
            _warn(
                f"{used.sum()} of these {len(vertices)} calibration vertices were used to fit the "
                "checkpoint, so they do not count; give calibration_size to the fit"
            )
        if len(vertices := vertices[~used]) >= FEWEST:
            degrees = self.dataset.hypergraph.vertex_degrees[vertices]
            return Radii.calibrated(self._distances(vertices), degrees)
        if len(vertices):
            _warn(f"an error radius needs {FEWEST} calibration vertices; got {len(vertices)}")
        return saved.radii if saved else None

    @cached_property
    def description(self) -> dict[str, Any]:
        network, ids = self.module.network, self.dataset.vertices
        seen = {part: ids[getattr(self.split, part)].tolist() for part in SEEN_PARTS}
        labels = torch.from_numpy(self.dataset.labels[self.split.train])
        return describe(self.settings, self.dataset, self.bins, self._recipe, seen) | {
            "train_labels": labels if network.reads_labels else None,
            "priors": self._priors,
            "constants": dict(network.saved_constants),
        }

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

    def _warn_if_seen(self, part: ScoredPart, vertices: np.ndarray) -> None:
        used = ["train", "val"] if part == "test" else ["train"]
        if self.checkpoint and (count := self._seen(vertices, *used).sum()):
            _warn(
                f"{count} of these {len(vertices)} {part} vertices were used to fit the "
                "checkpoint, so the scores are too good"
            )


def _warn(message: str) -> None:
    warnings.warn(message, SoftdhnWarning, stacklevel=3)


def _split(settings: Settings, dataset: Dataset) -> Split:
    data = settings.data
    if data.all_labels:
        return all_labels_split(dataset, data.split, data.calibration_size)
    sizes = data.train_size, data.val_size, data.calibration_size
    return draw_split(dataset, data.split, *sizes).redrawn(data.redraw)

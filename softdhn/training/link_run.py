"""A run that predicts the links between hyperedges. It needs no labels."""

import zlib
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import torch

from softdhn.cache import DiskCache
from softdhn.config.settings import Settings
from softdhn.data.bins import Bins
from softdhn.data.dataset import Dataset
from softdhn.data.link_splits import LinkSplit, draw_link_split
from softdhn.errors import InputError
from softdhn.hypergraph.structure import Hypergraph
from softdhn.networks.base import Sizes
from softdhn.training.base_run import BaseRun, ScoredPart
from softdhn.training.checkpoint import Checkpoint, describe
from softdhn.training.datamodule import whole_batch
from softdhn.training.link_module import LinkDataModule, LinkModule

SUGGESTIONS = 5  # per hyperedge
MOST_HYPEREDGES = 250_000  # suggesting scores every pair
SCORES_AT_ONCE = 2**22


class LinkRun(BaseRun):
    unit = "links"
    datamodule: LinkDataModule

    def __init__(
        self, settings: Settings, dataset: Dataset, checkpoint: Checkpoint | None = None
    ) -> None:
        super().__init__(settings, dataset, checkpoint)
        self.split = _split(settings, dataset)
        self.sizes = self.split.sizes()
        incidence, (sources, targets) = dataset.hypergraph.incidence, self.split.train
        vertices, hyperedges = incidence.shape
        training = Hypergraph.from_pairs(
            vertices, hyperedges, incidence.nonzero(), (sources, targets)
        )
        # Features that come from the structure must not see the held-out links either.
        encoders, features = self._features(
            replace(dataset, hypergraph=training, cache=DiskCache())
        )
        self._recipe = encoders.state()
        batch = whole_batch(training, features, np.zeros((vertices, 0), np.float32))
        self._whole = replace(batch, hypergraph=dataset.hypergraph)

        torch.manual_seed(settings.seed)
        sizes = Sizes(features.vertices.shape[1], features.hyperedges.shape[1], bins=0)
        self.module = LinkModule(
            settings.model, sizes, len(sources), self.monitored(settings, None)
        )
        self.datamodule = LinkDataModule(batch, self.split)
        if self._scorer.world_size > 1:
            raise InputError(f"{settings.method} trains in one process")
        self._load_weights()

    @staticmethod
    def part_sizes(settings: Settings, dataset: Dataset) -> dict[str, int]:
        return _split(settings, dataset).sizes()

    @staticmethod
    def monitored(settings: Settings, bins: Bins | None) -> str:
        return "auc"

    def evaluate(self, part: ScoredPart) -> dict[str, float]:
        self._require_same_split("be scored on links that it may have seen")
        loader = self.datamodule.scoring(getattr(self.split, part))
        return self._scores(part, loader) if self.sizes[part] else {}

    @torch.no_grad()
    def predict(self) -> pd.DataFrame:
        """For each hyperedge, the likeliest links that it lacks, given all those that it has."""
        codes = self.module.cpu().eval().network(self._whole).double()
        links, ids = self.dataset.hypergraph.undirected_links, self.dataset.hyperedges
        frames = []
        for rows in torch.arange(len(codes)).split(max(1, SCORES_AT_ONCE // len(codes))):
            scores = codes[rows] @ codes.T
            scores[links[rows.numpy()].nonzero()] = scores[range(len(rows)), rows] = -torch.inf
            best, targets = (
                each.ravel().numpy() for each in scores.topk(min(SUGGESTIONS, len(ids)))
            )
            sources = rows.numpy().repeat(len(best) // len(rows))
            frames.append(pd.DataFrame({"source": sources, "target": targets, "score": best}))
        found = pd.concat(frames).query("score > -inf").reset_index(drop=True)
        return found.assign(source=ids[found["source"]], target=ids[found["target"]])

    @cached_property
    def description(self) -> dict[str, Any]:
        seen = {"links": [f"{zlib.crc32(self.split.train.astype('<i8').tobytes()):08x}"]}
        return describe(self.settings, self.dataset, Bins([]), self._recipe, seen)


def _split(settings: Settings, dataset: Dataset) -> LinkSplit:
    data = settings.data
    if data.batch_size or data.neighbours or data.calibration_size:
        raise InputError(f"{settings.method} takes no batch_size, neighbours or calibration_size")
    if settings.model.smoothness or settings.model.monitor != "dataset":
        raise InputError(f"{settings.method} takes no smoothness or monitor")
    if (count := len(dataset.hyperedges)) > MOST_HYPEREDGES:
        raise InputError(
            f"{settings.method} takes at most {MOST_HYPEREDGES:,} hyperedges; got {count:,}"
        )
    sizes = (1.0, 0) if data.all_labels else (data.train_size, data.val_size)
    return draw_link_split(dataset, data.split, data.redraw, *sizes)

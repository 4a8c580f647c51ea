"""Predicting the links between hyperedges, which needs no labels."""

import zlib
from dataclasses import replace
from functools import cached_property

import numpy as np
import pandas as pd
import torch

from softdhn.data.dataset import Dataset
from softdhn.data.encoders.features import Features
from softdhn.data.splits import draw_link_split
from softdhn.models.outcome import Outcome
from softdhn.models.predictor import Predictor
from softdhn.models.problems.base import Problem, whole_batch
from softdhn.models.record import TrainingRecord
from softdhn.models.settings import Settings
from softdhn.nn.hypergraph.batch import Batch
from softdhn.nn.hypergraph.structure import Hypergraph
from softdhn.nn.networks.autoencoder import Autoencoder
from softdhn.nn.networks.base import Network, Sizes
from softdhn.utils.cache import DiskCache
from softdhn.utils.errors import InputError

SUGGESTIONS = 5  # per hyperedge
MOST_HYPEREDGES = 250_000  # suggesting scores every pair
SCORES_AT_ONCE = 2**22


def predicts_links(settings: Settings) -> bool:
    return settings.model.network == Autoencoder.name


class LinkProblem(Problem):
    """The links are split, and the network sees only those for training."""

    unit = "links"
    predicted = "suggested links"
    monitor = "auc"

    def __init__(
        self, dataset: Dataset, settings: Settings, record: TrainingRecord | None = None
    ) -> None:
        super().__init__(dataset, settings, record)
        data, method = settings.data, settings.method
        if (count := len(dataset.hyperedges)) > MOST_HYPEREDGES:
            raise InputError(f"{method} takes up to {MOST_HYPEREDGES:,} hyperedges; got {count:,}")
        sizes = (1.0, 0) if data.all_labels else (data.train_size, data.val_size)
        self.split = draw_link_split(dataset, data.split, data.redraw, *sizes)
        self.sizes = self.split.sizes()

    def unused_settings(self) -> dict[str, str]:
        names = ["data.batch_size", "data.neighbours", "data.calibration_size", "data.learn_from"]
        names += ["model.smoothness", "model.monitor"]
        return super().unused_settings() | dict.fromkeys(names, "this method predicts links")

    @cached_property
    def feature_source(self) -> Dataset:
        """Features that come from the structure must not see the held-out links either."""
        incidence, links = self.dataset.hypergraph.incidence, tuple(self.split.train)
        vertices, hyperedges = incidence.shape
        training = Hypergraph.from_pairs(vertices, hyperedges, incidence.nonzero(), links)
        return replace(self.dataset, hypergraph=training, cache=DiskCache())

    def network_sizes(self, features: Features) -> Sizes:
        return Sizes(features.vertices.shape[1], features.hyperedges.shape[1], bins=0)

    def inputs(self, features: Features) -> Batch:
        no_labels = np.zeros((len(self.dataset.vertices), 0), np.float32)
        return whole_batch(self.feature_source.hypergraph, features, no_labels)

    def new_record(self, network: Network) -> TrainingRecord:
        checksum = f"{zlib.crc32(self.split.train.astype('<i8').tobytes()):08x}"
        return TrainingRecord("the model", self.dataset.fingerprint, {"links": [checksum]})

    @torch.no_grad()
    def outcome(self, predictor: Predictor, record: TrainingRecord) -> Outcome:
        """For each hyperedge, the likeliest links that it lacks, given all those that it has."""
        whole = predictor.whole.replace(hypergraph=self.dataset.hypergraph)
        codes = predictor.network.eval()(whole.to(predictor.device)).cpu().double()
        links, ids = self.dataset.hypergraph.undirected_links, self.dataset.hyperedges
        frames = []
        for rows in torch.arange(len(codes)).split(max(1, SCORES_AT_ONCE // len(codes))):
            scores = codes[rows] @ codes.T
            scores[links[rows.numpy()].nonzero()] = scores[range(len(rows)), rows] = -torch.inf
            best, targets = (top.ravel().numpy() for top in scores.topk(min(SUGGESTIONS, len(ids))))
            sources = rows.numpy().repeat(len(best) // len(rows))
            frames.append(pd.DataFrame({"source": sources, "target": targets, "score": best}))
        found = pd.concat(frames).query("score > -inf").reset_index(drop=True)
        named = found.assign(source=ids[found["source"]], target=ids[found["target"]])
        return Outcome([named], record)

"""Predicting the links between hyperedges, which needs no labels."""

import zlib
from dataclasses import replace
from functools import cached_property

import numpy as np
import pandas as pd
import torch
from scipy.sparse import csr_array
from torch import Tensor

from softdhn.data.dataset import Dataset
from softdhn.data.encoders.features import Features
from softdhn.data.splits import draw_link_split
from softdhn.models.outcome import Outcome
from softdhn.models.predictor import Predictor, evaluating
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
    """Whether the method predicts links between hyperedges, and not histograms."""
    return settings.model.network == Autoencoder.name


class LinkProblem(Problem):
    """The links are split, and the network sees only those for training."""

    unit = "links"
    predicted = "suggested links"
    main_error = "auc"
    metric_names = "auc", "average_precision"

    def __init__(
        self, dataset: Dataset, settings: Settings, record: TrainingRecord | None = None
    ) -> None:
        super().__init__(dataset, settings, record)
        count = len(dataset.hyperedges)
        if count > MOST_HYPEREDGES:
            raise InputError(
                f"{settings.method} takes up to {MOST_HYPEREDGES:,} hyperedges; got {count:,}"
            )
        data = settings.data
        sizes = (1.0, 0) if data.all_labels else (data.train_size, data.val_size)
        self.split = draw_link_split(dataset, data.split, data.redraw, *sizes)
        self.sizes = self.split.sizes()

    def unused_settings(self) -> dict[str, str]:
        names = ["data.batch_size", "data.neighbours", "data.calibration_size", "data.learn_from"]
        names += ["model.smoothness"]
        return super().unused_settings() | dict.fromkeys(names, "this method predicts links")

    @cached_property
    def feature_source(self) -> Dataset:
        """Features that come from the structure must not see the held-out links either."""
        whole = self.dataset.hypergraph.weighted
        pairs = tuple(self.split.train)
        links = csr_array((whole.undirected_links[pairs], pairs), whole.links.shape)
        training = Hypergraph.from_matrices(whole.incidence, links, whole.hyperedge_weights)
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
        batcher = predictor.batcher
        whole = batcher.whole.replace(hypergraph=self.dataset.hypergraph)
        with evaluating(predictor.network):
            codes = predictor.network(batcher.moved(whole)).cpu().double()
        blocks = torch.arange(len(codes)).split(max(1, SCORES_AT_ONCE // len(codes)))
        suggestions = pd.concat([self._suggest_links(codes, rows) for rows in blocks])
        return Outcome([suggestions.reset_index(drop=True)], record)

    def _suggest_links(self, codes: Tensor, rows: Tensor) -> pd.DataFrame:
        scores = codes[rows] @ codes.T
        linked = self.dataset.hypergraph.undirected_links[rows.numpy()].nonzero()
        scores[linked] = -torch.inf
        scores[range(len(rows)), rows] = -torch.inf
        best = scores.topk(min(SUGGESTIONS, len(codes)))
        ids = self.dataset.hyperedges
        suggestions = {
            "source": ids[rows.numpy().repeat(best.indices.shape[1])],
            "target": ids[best.indices.ravel().numpy()],
            "score": best.values.ravel().numpy(),
        }
        return pd.DataFrame(suggestions)[suggestions["score"] > -np.inf]

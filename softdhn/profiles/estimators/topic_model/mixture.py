"""What the labels alone say: mix-dhn, trained on features that are already at hand."""

from threading import Lock
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from softdhn.config.layers import preset
from softdhn.data.dataset import Dataset
from softdhn.hypergraph.products import row_blocks
from softdhn.learning.hyperedges.split import known_hyperedges, usable_labels
from softdhn.networks.base import Sizes
from softdhn.networks.hypergraph.mix_dhn.folds import smoothed_prior
from softdhn.networks.hypergraph.mix_dhn.topics.folds import Views
from softdhn.networks.hypergraph.mix_dhn.topics.inputs import Inputs, evidence_rows, squash_
from softdhn.networks.hypergraph.mix_dhn.topics.network import TopicMixture
from softdhn.profiles.estimators.fits import METHOD
from softdhn.profiles.estimators.topic_model.corpus import Corpus

_PRESET = preset(METHOD)
_SEEDED = Lock()  # PyTorch has one generator for all threads


class Labels(NamedTuple):
    """The known papers with their topics, and the vertices with a row in the labels table."""

    rows: np.ndarray
    topics: Tensor
    vertices: np.ndarray
    histograms: Tensor

    @classmethod
    def of(cls, dataset: Dataset) -> "Labels":
        rows, vertices = known_hyperedges(dataset), usable_labels(dataset)
        topics = torch.from_numpy(dataset.hyperedge_topics[rows].toarray())
        return cls(rows, topics, vertices, torch.from_numpy(dataset.labels[vertices]).float())

    @property
    def bins(self) -> int:
        return self.topics.shape[1]

    @property
    def prior(self) -> Tensor:
        return smoothed_prior(self.topics.double().sum(0))


def input_rows(corpus: Corpus, labels: Labels) -> Tensor:
    """A known paper's own topic has no part in its row."""
    hypergraph = corpus.whole.hypergraph
    topics = torch.zeros(len(corpus), labels.bins)
    histograms = torch.zeros(hypergraph.vertex_count, labels.bins)
    topics[labels.rows], histograms[labels.vertices] = labels.topics, labels.histograms
    views = Views.dealt(hypergraph, topics, histograms)
    rows = evidence_rows(corpus.whole, corpus.described, views)
    inputs = Inputs.of(rows, labels.bins)
    squash_(inputs.evidence)
    inputs.shape.copy_(corpus.shape)
    return rows


def untrained(bins: int) -> TopicMixture:
    return TopicMixture(Sizes(0, 0, bins, False), _PRESET["model"]["hidden"])


def trained(rows: Tensor, labels: Labels) -> TopicMixture:
    """As `fit` does it with every label, without the Trainer, which takes longer than the work.

    It starts afresh. Trained further from the last weights, each fold's MLP would have seen the
    labels that are now held out from it, and the stated accuracy would flatter.
    """
    settings, count = _PRESET["model"], len(labels.rows)
    inputs = Inputs.of(rows[labels.rows], labels.bins)
    with _SEEDED, torch.random.fork_rng([]), torch.inference_mode(False), torch.enable_grad():
        torch.manual_seed(0)
        network = untrained(labels.bins)
        decay = settings["shrinkage"] / max(count, 1)
        steps = torch.optim.Adam(network.parameters(), settings["lr"], weight_decay=decay, fused=True)
        for _ in range(_PRESET["trainer"]["max_epochs"] if count else 0):
            steps.zero_grad()
            cross_entropy(network.logits(inputs), labels.topics).backward()
            steps.step()
    return network.eval()


@torch.no_grad()
def logits_of(network: TopicMixture, rows: Tensor) -> Tensor:
    blocks = (Inputs.of(rows[some], network.bins) for some in row_blocks(*rows.shape))
    return torch.cat([*map(network.logits, blocks)])

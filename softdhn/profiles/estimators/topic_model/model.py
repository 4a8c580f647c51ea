"""Every paper's chances of each topic."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array
from torch import Tensor

from softdhn.learning.hyperedges.calibration import MOST_SHARES, Calibration, homophily
from softdhn.networks.hypergraph.mix_dhn.topics.network import TopicMixture
from softdhn.profiles.estimators.topic_model import mixture
from softdhn.profiles.estimators.topic_model.accuracy import Accuracy
from softdhn.profiles.estimators.topic_model.corpus import Corpus
from softdhn.profiles.estimators.topic_model.labels import Labels
from softdhn.threads import threads_for


class TopicModel(NamedTuple):
    """A fit to some labels and names.

    Attributes:
        network: None if the labels are too few for it.
        chances: Papers × bins, calibrated. A known paper's own topic has no part in its row.
    """

    labels: Labels
    network: TopicMixture | None
    chances: np.ndarray
    calibration: Calibration

    @classmethod
    def fit(
        cls, corpus: Corpus, labels: Labels, network: TopicMixture | None = None
    ) -> "TopicModel":
        """`network` is one that was trained on these labels, if there is one."""
        with threads_for(0, len(corpus)):
            rows = mixture.input_rows(corpus, labels)
            network = network or mixture.trained(rows, labels)
            shares = mixture.logits_of(network, rows).softmax(1)
            return cls(labels, network, *_calibrated(corpus, labels, shares))

    @property
    def held_out(self) -> np.ndarray:
        return self.chances[self.labels.rows]

    @property
    def unknown(self) -> np.ndarray:
        return np.delete(self.chances, self.labels.rows, axis=0)

    def accuracy(self) -> Accuracy | None:
        if not self.labels.are_enough:
            return None
        return Accuracy.of(self.unknown, self.held_out, self.labels.topics.numpy())


def _calibrated(corpus: Corpus, labels: Labels, shares: Tensor) -> tuple[np.ndarray, Calibration]:
    some = slice(None, None, -(-labels.topics.numel() // MOST_SHARES))
    rows, topics = labels.rows[some], labels.topics[some].double()
    calibration = Calibration.fitted(shares[rows].double(), topics, labels.prior)
    shares = calibration.applied(shares, labels.prior)
    members = corpus.whole.hypergraph.incidence[:, labels.rows]
    agreement = homophily(members, csr_array(labels.topics.numpy()))
    return shares.numpy(), calibration.checked(shares[rows].double(), topics, agreement)

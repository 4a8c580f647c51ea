"""Every paper's probability of each topic: the network's, and then the step of the names.

The network learns from the labels alone, and the regression starts from the names. Both give a
labelled paper its probabilities without its own label, and those decide how the two are mixed.
"""

from typing import NamedTuple

import numpy as np
import torch
from scipy.sparse import csr_array
from torch import Tensor

from softdhn.data.encoders.features import Features
from softdhn.models.predictor import Predictor
from softdhn.models.problems.base import spread_out, whole_batch
from softdhn.models.problems.hyperedges.calibration import (
    MOST_SHARES,
    Calibration,
    homophily,
    novelty,
)
from softdhn.models.problems.projects.corpus import Corpus
from softdhn.models.problems.projects.labels import Supervision
from softdhn.models.problems.projects.names import NamePrior, Outliers
from softdhn.models.problems.projects.regression import regress, stacking_weight
from softdhn.models.settings import NameSettings
from softdhn.nn.hypergraph.batch import Batch
from softdhn.nn.hypergraph.matrix import Matrix
from softdhn.nn.networks.base import Network
from softdhn.nn.networks.mix_dhn.folds import FOLDS
from softdhn.nn.networks.mix_dhn.topic_inputs import TopicInputs
from softdhn.nn.precision import in_float32, with_gradients
from softdhn.utils.process import threads_for


class Topics(NamedTuple):
    """What a project's model infers.

    Attributes:
        labels: With one more bin for `Other`, if some paper needs it and there was none.
        probabilities: Papers × those bins, calibrated. A paper's own label has no part in its row,
            which is all zeros if nothing can be said of it.
    """

    labels: Supervision
    probabilities: np.ndarray
    calibration: Calibration

    @property
    def held_out(self) -> np.ndarray:
        """The probabilities of the labelled papers."""
        return self.probabilities[self.labels.rows]

    @property
    def unlabelled(self) -> np.ndarray:
        """The probabilities of the other papers."""
        return np.delete(self.probabilities, self.labels.rows, axis=0)


class TopicPredictor(Predictor):
    """mix-dhn on a corpus with some labels. `predict` is the network's part, and `infer` all."""

    def __init__(
        self, network: Network, corpus: Corpus, labels: Supervision, settings: NameSettings
    ) -> None:
        with threads_for(0, len(corpus)):
            super().__init__(network, topic_batch(corpus, labels), described=corpus.description)
            self._has_regression = any(labels.names) or corpus.embeddings is not None
            if any(labels.names):  # now, so that any checkpoint has the names' embeddings
                NamePrior.from_names(corpus, labels.names, settings)
        self.corpus = corpus
        self.labels = labels
        self.settings = settings

    @in_float32()
    @with_gradients()  # the regression is fitted now
    def infer(self) -> Topics:
        """Every paper's topics, with the network's weights as they are now."""
        labels = self.labels
        with threads_for(0, len(self.corpus)):
            if labels.are_enough:
                probabilities, calibration = self._mixture()
            else:
                folds = torch.eye(FOLDS)[: len(labels.rows)]
                probabilities = regress(self.corpus, labels, self.settings, folds).numpy()
                calibration = Calibration()
        if labels.has_outliers:
            prior = NamePrior.from_names(self.corpus, labels.names, self.settings)
            outliers = Outliers.find(prior, labels, self.settings)
            probabilities = outliers.apply(probabilities, labels.other)
        if probabilities.shape[1] > labels.bins:
            labels = labels.with_other()
        return Topics(labels, probabilities, calibration)

    def _mixture(self) -> tuple[np.ndarray, Calibration]:
        """The network's calibrated probabilities, mixed with the regression's."""
        labels = self.labels
        logits = self.logits(np.arange(len(self.corpus))).float()
        tests = labels.representative
        tests = tests[spread_out(len(tests), labels.bins, MOST_SHARES)]
        rows = labels.rows[tests]
        topics = labels.topics[tests].double()
        calibration = Calibration.fitted(logits[rows].double().softmax(1), topics, labels.prior)
        probabilities = calibration.applied(logits.softmax(1), labels.prior)
        if self._has_regression:
            regressed = self._regressed(logits)
            favour = self.settings.favour
            weight = stacking_weight(regressed[rows], probabilities[rows], topics, favour)
            probabilities.lerp_(regressed, weight)

        members = self.corpus.batch.hypergraph.incidence[:, labels.rows]
        known = csr_array(labels.topics.numpy())
        calibration = calibration.checked(
            probabilities[rows].double(),
            topics,
            homophily(members, known),
            novelty(known, labels.is_named),
        )
        return probabilities.numpy(), calibration

    def _regressed(self, logits: Tensor) -> Tensor:
        """The regression's probabilities, with the network's logits as one of its terms."""
        labels = self.labels
        inputs = TopicInputs.from_rows(self.batcher.whole.hyperedge_features.dense(), labels.bins)
        evidence = logits - inputs.prior.log()  # which does not rule out a topic with no label yet
        folds = inputs.views[labels.rows]
        return regress(self.corpus, labels, self.settings, folds, evidence - evidence.mean(0))


def topic_batch(corpus: Corpus, labels: Supervision) -> Batch:
    """A stand-in for each paper, then the vertices; with the labels, if they are enough."""
    hypergraph = corpus.with_stand_ins
    known = np.zeros((hypergraph.vertex_count, labels.bins), np.float32)
    if labels.are_enough:
        known[labels.rows] = labels.topics.numpy()
        known[len(corpus) + labels.vertices] = labels.histograms.numpy()
    nothing = Matrix(np.empty((hypergraph.vertex_count, 0), np.float32))
    return whole_batch(hypergraph, Features(nothing, corpus.batch.hyperedge_features), known)

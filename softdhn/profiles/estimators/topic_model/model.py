"""Every paper's chances of each topic."""

from typing import NamedTuple

import numpy as np
import torch
from scipy.sparse import csr_array
from torch import Tensor

from softdhn.models.problems.hyperedges.calibration import (
    MOST_SHARES,
    Calibration,
    homophily,
    novelty,
)
from softdhn.nn.networks.mix_dhn.folds import FOLDS
from softdhn.nn.networks.mix_dhn.topic_inputs import TopicInputs
from softdhn.nn.networks.mix_dhn.topic_network import TopicMixture
from softdhn.profiles.estimators.topic_model import mixture
from softdhn.profiles.estimators.topic_model.accuracy import Accuracy
from softdhn.profiles.estimators.topic_model.corpus import Corpus
from softdhn.profiles.estimators.topic_model.correction import Piece, corrected
from softdhn.profiles.estimators.topic_model.labels import Labels
from softdhn.profiles.estimators.topic_model.names import NameScores
from softdhn.utils.process import threads_for

# Priors, set as in names.py: the weights of the names and of mix-dhn in `corrected`, the scale of
# its features, and by how many labels' worth its result is favoured over mix-dhn's own.
NAMES_SPREAD, EVIDENCE_WEIGHT, EVIDENCE_SPREAD = 0.3, 0.2, 0.15
MEANINGS_SCALE, WORDS_SCALE, NAMES_FAVOUR = 1.5, 1.0, 4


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
            if not labels.are_enough:
                folds = torch.eye(FOLDS)[: len(labels.rows)]
                return cls(labels, None, _with_names(corpus, labels, folds).numpy(), Calibration())
            rows = mixture.input_rows(corpus, labels)
            network = network or mixture.trained(rows, labels)
            logits, inputs = (
                mixture.logits_of(network, rows),
                TopicInputs.from_rows(rows, labels.bins),
            )
            return cls(
                labels, network, *_chances(corpus, labels, logits, inputs.prior, inputs.views)
            )

    @property
    def held_out(self) -> np.ndarray:
        return self.chances[self.labels.rows]

    @property
    def unknown(self) -> np.ndarray:
        return np.delete(self.chances, self.labels.rows, axis=0)

    def accuracy(self) -> Accuracy | None:
        labels, tests = self.labels, self.labels.typical
        if not labels.can_test:
            return None
        accuracy = Accuracy.of(self.unknown, self.held_out[tests], labels.topics[tests].numpy())
        is_tested = labels.topics[tests].any(0).numpy()
        return accuracy._replace(
            # The skipped papers may be those that the model gets wrong.
            low=accuracy.low * (1 - labels.audit.skipped_share),
            precision=np.where(is_tested, accuracy.precision, np.nan),
            recall=np.where(is_tested, accuracy.recall, np.nan),
        )


def _chances(
    corpus: Corpus, labels: Labels, logits: Tensor, priors: Tensor, views: Tensor
) -> tuple[np.ndarray, Calibration]:
    """From mix-dhn's `logits`, and the `TopicInputs` that say which labels each paper was shown."""
    some = labels.typical[:: -(-len(labels.typical) * labels.bins // MOST_SHARES)]
    rows, topics = labels.rows[some], labels.topics[some].double()
    calibration = Calibration.fitted(logits[rows].double().softmax(1), topics, labels.prior)
    chances = calibration.applied(logits.softmax(1), labels.prior)
    if any(labels.names) or corpus.embeddings is not None:
        evidence = logits - priors.log()  # which does not rule out a topic with no label yet
        named = _with_names(corpus, labels, views[labels.rows], evidence - evidence.mean(0))
        chances.lerp_(named, _share_of(named[rows], chances[rows], topics))

    members = corpus.whole.hypergraph.incidence[:, labels.rows]
    known = csr_array(labels.topics.numpy())
    usual = homophily(members, known), novelty(known, labels.is_named)
    return chances.numpy(), calibration.checked(chances[rows].double(), topics, *usual)


def _with_names(
    corpus: Corpus, labels: Labels, folds: Tensor, evidence: Tensor | None = None
) -> Tensor:
    pieces = [Piece(*NameScores.of(corpus, labels.names), NAMES_SPREAD)]
    if evidence is not None:
        pieces.append(Piece(evidence, EVIDENCE_WEIGHT, EVIDENCE_SPREAD))
    scale = WORDS_SCALE if corpus.embeddings is None else MEANINGS_SCALE
    return corrected(pieces, scale * corpus.features, labels, folds).softmax(1)


def _share_of(named: Tensor, plain: Tensor, topics: Tensor) -> float:
    """The posterior mean of the weight of `named` in a mixture with `plain`, by held-out chances.

    This is stacking (Wolpert 1992). Names that mislead lose their say here.
    """
    shares = (torch.arange(20) + 0.5) / 20
    fits = torch.stack([topics.xlogy(plain.lerp(named, each) + 1e-9).sum() for each in shares])
    return float((fits + NAMES_FAVOUR * shares.log()).softmax(0).float() @ shares)

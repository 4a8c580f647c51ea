"""Every paper's probability of each topic.

Two models are mixed. mix-dhn learns from the labels alone. A multinomial regression starts from
what the topics' names say, and lets the labels weigh and correct that:

    logits = Σ weight × term + an intercept for each topic + the paper's features × W

It has a Gaussian prior on all three, so with no label the terms have their prior weights. Both
models give a labelled paper its probabilities without its own label, and those test them.
"""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from threading import RLock
from typing import NamedTuple

import numpy as np
import torch
from scipy.optimize import minimize
from scipy.sparse import csr_array
from torch import Tensor
from torch.nn.functional import cross_entropy

from softdhn.models.methods import preset
from softdhn.models.problems.base import spread_out
from softdhn.models.problems.hyperedges.calibration import (
    MOST_SHARES,
    Calibration,
    homophily,
    novelty,
)
from softdhn.nn.hypergraph.matrix import row_blocks
from softdhn.nn.networks.base import Sizes
from softdhn.nn.networks.mix_dhn.folds import FOLDS, TopicFolds
from softdhn.nn.networks.mix_dhn.topic_inputs import TopicInputs, evidence_rows, squash_
from softdhn.nn.networks.mix_dhn.topic_network import TopicMixture
from softdhn.profiles.topics.accuracy import Accuracy, estimate_accuracy
from softdhn.profiles.topics.corpus import Corpus
from softdhn.profiles.topics.labels import Supervision
from softdhn.profiles.topics.names import score_names
from softdhn.utils.process import threads_for

METHOD = "mix-dhn"  # the most accurate preset in docs/results.md

# The regression's priors, tuned together with the constants of names.py. A spread is a standard
# deviation.
NAMES_SPREAD = 0.3
NETWORK_WEIGHT = 0.2
NETWORK_SPREAD = 0.15
INTERCEPT_SPREAD = 1.1
UNNAMED_SPREAD = 2.0  # a topic with no name may be `Other`, which may hold nearly every paper
EMBEDDINGS_SPREAD = 1.5  # of W
WORDS_SPREAD = 1.0
REGRESSION_FAVOUR = 4  # by how many labels' worth it is favoured over mix-dhn in the mixture

# The regression learns from at most so many labels, and labels × bins. By then mix-dhn has the say.
MOST_REGRESSED_LABELS = 4000
MOST_REGRESSED_SHARES = 2**18
_LBFGS_OPTIONS = {"maxiter": 40, "ftol": 1e-5, "maxcor": 5}

_PRESET = preset(METHOD)
_GENERATOR_LOCK = RLock()  # PyTorch has one random generator for all threads


class TopicModel(NamedTuple):
    """A fit to some labels and names.

    Attributes:
        network: None if the labels are too few for it.
        probabilities: Papers × bins, calibrated. A paper's own label has no part in its row.
    """

    labels: Supervision
    network: TopicMixture | None
    probabilities: np.ndarray
    calibration: Calibration

    @classmethod
    def fit(
        cls, corpus: Corpus, labels: Supervision, network: TopicMixture | None = None
    ) -> "TopicModel":
        """`network` is one that was trained on these labels already, if there is one."""
        with threads_for(0, len(corpus)):
            if not labels.are_enough:
                folds = torch.eye(FOLDS)[: len(labels.rows)]
                return cls(labels, None, _regress(corpus, labels, folds).numpy(), Calibration())
            rows = _network_inputs(corpus, labels)
            network = network or _train_network(rows, labels)
            probabilities, calibration = _predict(corpus, labels, network, rows)
            return cls(labels, network, probabilities, calibration)

    @property
    def held_out(self) -> np.ndarray:
        """The probabilities of the labelled papers."""
        return self.probabilities[self.labels.rows]

    @property
    def unlabelled(self) -> np.ndarray:
        """The probabilities of the other papers."""
        return np.delete(self.probabilities, self.labels.rows, axis=0)

    def accuracy(self) -> Accuracy | None:
        """On the unlabelled papers. None if the labels cannot tell it."""
        labels = self.labels
        if not labels.can_test:
            return None
        tests = labels.representative
        topics = labels.topics[tests].numpy()
        accuracy = estimate_accuracy(self.unlabelled, self.held_out[tests], topics)
        is_tested = topics.any(0)
        return accuracy._replace(
            # The skipped papers may be those that the model gets wrong.
            low=accuracy.low * (1 - labels.audit.skipped_share),
            precision=np.where(is_tested, accuracy.precision, np.nan),
            recall=np.where(is_tested, accuracy.recall, np.nan),
        )


def new_network(bins: int) -> TopicMixture:
    """An untrained mix-dhn for topics."""
    with _GENERATOR_LOCK, torch.random.fork_rng([]):
        return TopicMixture(Sizes(0, 0, bins, False), _PRESET["model"]["hidden"]).eval()


def _network_inputs(corpus: Corpus, labels: Supervision) -> Tensor:
    """A row for each paper, in which its own label has no part."""
    hypergraph = corpus.batch.hypergraph
    topics = torch.zeros(len(corpus), labels.bins)
    topics[labels.rows] = labels.topics
    histograms = torch.zeros(hypergraph.vertex_count, labels.bins)
    histograms[labels.vertices] = labels.histograms
    folds = TopicFolds.from_labels(hypergraph, topics, histograms)
    rows = evidence_rows(corpus.batch, corpus.word_features, folds)
    inputs = TopicInputs.from_rows(rows, labels.bins)
    squash_(inputs.evidence)
    inputs.shape.copy_(corpus.shape_features)
    return rows


def _train_network(rows: Tensor, labels: Supervision) -> TopicMixture:
    """Trains as `fit` does with every label, but with no Trainer, which outlasts the work.

    It starts from the usual weights, and not from the last fit's. The folds change with each label,
    so a fold's MLP would have seen labels that now test it, and the stated accuracy would flatter.
    """
    settings = _PRESET["model"]
    inputs = TopicInputs.from_rows(rows[labels.rows], labels.bins)
    with _GENERATOR_LOCK, torch.random.fork_rng([]), _with_gradients():
        torch.manual_seed(0)
        network = new_network(labels.bins).train()
        optimiser = torch.optim.Adam(
            network.parameters(),
            lr=settings["lr"],
            weight_decay=settings["shrinkage"] / len(labels.rows),
            fused=True,
        )
        for _ in range(_PRESET["trainer"]["max_epochs"]):
            optimiser.zero_grad()
            cross_entropy(network.logits(inputs), labels.topics).backward()
            optimiser.step()
    return network.eval()


def _predict(
    corpus: Corpus, labels: Supervision, network: TopicMixture, rows: Tensor
) -> tuple[np.ndarray, Calibration]:
    """The network's calibrated probabilities, mixed with the regression's."""
    with torch.no_grad():
        blocks = (rows[block] for block in row_blocks(*rows.shape))
        logits = torch.cat([network.logits(TopicInputs.from_rows(b, labels.bins)) for b in blocks])
    tests = labels.representative
    tests = tests[spread_out(len(tests), labels.bins, MOST_SHARES)]
    test_rows = labels.rows[tests]
    test_topics = labels.topics[tests].double()
    uncalibrated = logits[test_rows].double().softmax(1)
    calibration = Calibration.fitted(uncalibrated, test_topics, labels.prior)
    probabilities = calibration.applied(logits.softmax(1), labels.prior)

    if any(labels.names) or corpus.embeddings is not None:
        inputs = TopicInputs.from_rows(rows, labels.bins)
        evidence = logits - inputs.prior.log()  # which does not rule out a topic with no label yet
        regressed = _regress(corpus, labels, inputs.views[labels.rows], evidence - evidence.mean(0))
        weight = _stacking_weight(regressed[test_rows], probabilities[test_rows], test_topics)
        probabilities.lerp_(regressed, weight)

    members = corpus.batch.hypergraph.incidence[:, labels.rows]
    known = csr_array(labels.topics.numpy())
    calibration = calibration.checked(
        probabilities[test_rows].double(),
        test_topics,
        homophily(members, known),
        novelty(known, labels.is_named),
    )
    return probabilities.numpy(), calibration


def _stacking_weight(regressed: Tensor, learned: Tensor, topics: Tensor) -> float:
    """The posterior mean of the regression's weight in the mixture, from held-out probabilities.

    This is stacking (Wolpert 1992). Names that mislead lose their say here.
    """
    weights = (torch.arange(20) + 0.5) / 20
    mixtures = (learned.lerp(regressed, weight) for weight in weights)
    log_likelihoods = torch.stack([topics.xlogy(mixture + 1e-9).sum() for mixture in mixtures])
    posterior = (log_likelihoods + REGRESSION_FAVOUR * weights.log()).softmax(0)
    return float(posterior.float() @ weights)


class _Term(NamedTuple):
    """Scores, papers × bins, with the prior mean and standard deviation of their weight."""

    scores: Tensor
    weight: float
    spread: float


class _Design(NamedTuple):
    """The regression's inputs, scaled so that each parameter's prior is the standard normal."""

    prior_logits: Tensor  # papers × bins
    terms: Tensor  # papers × bins × terms
    features: Tensor  # papers × any
    intercept_spreads: Tensor  # bins

    @property
    def parameter_counts(self) -> list[int]:
        _, bins, terms = self.terms.shape
        return [terms, bins, self.features.shape[1] * bins]

    def logits(self, parameters: Tensor) -> Tensor:
        """From fits × parameters to fits × papers × bins."""
        weights, intercepts, slopes = parameters.split(self.parameter_counts, 1)
        logits = self.features @ slopes.unflatten(1, (-1, len(self.intercept_spreads)))
        logits += (self.terms @ weights.T).permute(2, 0, 1)
        return logits + self.prior_logits + (self.intercept_spreads * intercepts)[:, None]


def _regress(
    corpus: Corpus, labels: Supervision, folds: Tensor, evidence: Tensor | None = None
) -> Tensor:
    """Every paper's probabilities. A labelled one's are from a fit without its fold.

    Args:
        folds: Labelled papers × folds, with a 1 in each row.
        evidence: The network's logits, as a second term beside the names.
    """
    terms = [_Term(*score_names(corpus, labels.names), NAMES_SPREAD)]
    if evidence is not None:
        terms.append(_Term(evidence, NETWORK_WEIGHT, NETWORK_SPREAD))
    features = corpus.diffused_features
    prior_logits = torch.stack([term.weight * term.scores for term in terms]).sum(0)
    if not len(labels.rows):
        return prior_logits.softmax(1)

    most = min(MOST_REGRESSED_LABELS, MOST_REGRESSED_SHARES // labels.bins)
    step = math.ceil(len(labels.rows) / most)
    rows = labels.rows[::step]
    is_in_fold = folds[::step].T
    features = features * (WORDS_SPREAD if corpus.embeddings is None else EMBEDDINGS_SPREAD)
    if len(rows) < features.shape[1]:  # W lies in the span of the labelled papers
        features = features @ torch.linalg.qr(features[rows].T).Q
    scaled_terms = torch.stack([term.spread * term.scores for term in terms], 2)
    spreads = torch.where(torch.from_numpy(labels.is_named), INTERCEPT_SPREAD, UNNAMED_SPREAD)
    every_paper = _Design(prior_logits, scaled_terms, features, spreads)
    labelled = _Design(prior_logits[rows], scaled_terms[rows], features[rows], spreads)

    # One fit without each fold, and a last one with every label.
    is_seen = torch.cat([1 - is_in_fold, torch.ones(1, len(rows))])
    parameters = _posterior_modes(labelled, labels.topics[::step], is_seen)
    logits = every_paper.logits(parameters[-1:])[0]
    logits[rows] = (labelled.logits(parameters[:-1]) * is_in_fold[:, :, None]).sum(0)
    return logits.softmax(1)


def _posterior_modes(design: _Design, topics: Tensor, is_seen: Tensor) -> Tensor:
    """Fits × parameters. `is_seen` is fits × papers, and marks the labels that each may use."""
    targets = is_seen[:, :, None] * topics

    def loss_and_gradient(flat: np.ndarray) -> tuple[float, np.ndarray]:
        with _with_gradients():
            parameters = torch.tensor(flat, dtype=torch.float32, requires_grad=True)
            log_probabilities = design.logits(parameters.view(len(is_seen), -1)).log_softmax(2)
            loss = parameters.square().sum() / 2 - (targets * log_probabilities).sum()
            return loss.item(), torch.autograd.grad(loss, parameters)[0].double().numpy()

    start = np.zeros(len(is_seen) * sum(design.parameter_counts))
    result = minimize(loss_and_gradient, start, jac=True, method="L-BFGS-B", options=_LBFGS_OPTIONS)
    return torch.from_numpy(result.x).float().view(len(is_seen), -1)


@contextmanager
def _with_gradients() -> Iterator[None]:
    """The caller may have turned them off."""
    with torch.inference_mode(False), torch.enable_grad():
        yield

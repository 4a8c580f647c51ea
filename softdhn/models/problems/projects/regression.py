"""A multinomial regression that starts from what the names say, and lets the labels correct it.

    logits = Σ weight × term + an intercept for each topic + the paper's features × W

It has a Gaussian prior on all three, so with no label the terms have their prior weights.
"""

import math
from typing import NamedTuple

import numpy as np
import torch
from scipy.optimize import minimize
from torch import Tensor

from softdhn.models.problems.projects.corpus import Corpus
from softdhn.models.problems.projects.labels import Supervision
from softdhn.models.problems.projects.names import NamePrior
from softdhn.models.settings import NameSettings

# It learns from at most so many labels, and labels × bins. By then the network has the say.
MOST_REGRESSED_LABELS = 4000
MOST_REGRESSED_SHARES = 2**18
_LBFGS_OPTIONS = {"maxiter": 40, "ftol": 1e-5, "maxcor": 5}


def stacking_weight(regressed: Tensor, learned: Tensor, topics: Tensor, favour: float) -> float:
    """The posterior mean of the regression's weight in the mixture, from held-out probabilities.

    This is stacking (Wolpert 1992). Names that mislead lose their say here.
    """
    weights = (torch.arange(20) + 0.5) / 20
    mixtures = (learned.lerp(regressed, weight) for weight in weights)
    log_likelihoods = torch.stack([topics.xlogy(mixture + 1e-9).sum() for mixture in mixtures])
    posterior = (log_likelihoods + favour * weights.log()).softmax(0)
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


def regress(
    corpus: Corpus,
    labels: Supervision,
    settings: NameSettings,
    folds: Tensor,
    evidence: Tensor | None = None,
) -> Tensor:
    """Every paper's probabilities. A labelled one's are from a fit without its fold.

    Args:
        folds: Labelled papers × folds, with a 1 in each row.
        evidence: The network's logits, as a second term beside the names.
    """
    prior = NamePrior.from_names(corpus, labels.names, settings)
    terms = [_Term(prior.scores, prior.weight, settings.weight_spread)]
    if evidence is not None:
        terms.append(_Term(evidence, settings.network_weight, settings.network_spread))
    prior_logits = torch.stack([term.weight * term.scores for term in terms]).sum(0)
    if not len(labels.rows):
        return prior_logits.softmax(1)

    most = min(MOST_REGRESSED_LABELS, MOST_REGRESSED_SHARES // labels.bins)
    step = math.ceil(len(labels.rows) / most)
    rows = labels.rows[::step]
    is_in_fold = folds[::step].T
    spread = settings.words_spread if corpus.embeddings is None else settings.embeddings_spread
    features = spread * corpus.diffused_features(settings)
    if len(rows) < features.shape[1]:  # W lies in the span of the labelled papers
        features = features @ torch.linalg.qr(features[rows].T).Q
    scaled_terms = torch.stack([term.spread * term.scores for term in terms], 2)
    is_named = torch.from_numpy(labels.is_named)
    spreads = torch.where(is_named, settings.intercept_spread, settings.unnamed_spread)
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
        parameters = torch.tensor(flat, dtype=torch.float32, requires_grad=True)
        log_probabilities = design.logits(parameters.view(len(is_seen), -1)).log_softmax(2)
        loss = parameters.square().sum() / 2 - (targets * log_probabilities).sum()
        return loss.item(), torch.autograd.grad(loss, parameters)[0].double().numpy()

    start = np.zeros(len(is_seen) * sum(design.parameter_counts))
    result = minimize(loss_and_gradient, start, jac=True, method="L-BFGS-B", options=_LBFGS_OPTIONS)
    return torch.from_numpy(result.x).float().view(len(is_seen), -1)

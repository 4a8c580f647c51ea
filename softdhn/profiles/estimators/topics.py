"""Profiles when the topics of all, some or none of the hyperedges are known."""

import math

import numpy as np

from softdhn.data.dataset import Dataset
from softdhn.learning.hyperedges.problem import HyperedgeProblem
from softdhn.learning.hyperedges.split import FEWEST_TOPICS, known_hyperedges
from softdhn.profiles.estimate import Estimate, Trust
from softdhn.profiles.estimators.fits import METHOD, trained
from softdhn.profiles.words import Nouns, in_ten

CONVINCING = 1.645  # standard errors, for 95% on one side
WORTHWHILE = 0.05  # of the baseline's log loss; even shuffled topics can gain a little
ROUGH_BELOW = 100  # known topics


def has_enough_topics(dataset: Dataset) -> bool:
    """To count them, or to learn from them."""
    known = len(known_hyperedges(dataset))
    has_choice = dataset.bins is not None and len(dataset.bins.names) > 1
    return known == len(dataset.hyperedges) or (known >= FEWEST_TOPICS and has_choice)


def from_nothing(dataset: Dataset) -> Estimate:
    nouns, count = Nouns.of(dataset), len(dataset.vertices)
    basis = f"No {nouns.hyperedge.one} has a topic."
    if known := len(known_hyperedges(dataset)):
        basis = (
            f"A topic is known for {nouns.hyperedge.counted(known)}. Learning needs at least "
            f"{FEWEST_TOPICS}, in two or more topics."
        )
    advice = (
        f"Choose topics of your own, and give one to each suggested {nouns.hyperedge.one}. "
        "They were picked to be unlike each other."
    )
    trust = Trust(basis, "There are no profiles yet.", (advice,))
    return Estimate(dataset, "nothing", np.empty((count, 0)), np.full(count, np.nan), trust)


def from_topics(dataset: Dataset) -> Estimate:
    nouns, known = Nouns.of(dataset), known_hyperedges(dataset)
    if len(known) == len(dataset.hyperedges):
        return _counted(dataset)
    fit = trained(dataset, "Learning the topics", learn_from="hyperedges", all_labels=True)
    assert isinstance(fit.problem, HyperedgeProblem)
    inferred, metrics = fit.problem.inference(fit.module.predictor), fit.outcome().metrics
    true, held_out = dataset.hyperedge_topics[known].toarray(), inferred.shares[known]
    prior, unknown = inferred.with_prior[-1], np.delete(inferred.shares, known, axis=0)

    accuracies = float(unknown.max(1).mean()), float(unknown[:, prior.argmax()].mean())
    metrics |= {"expected/accuracy": accuracies[0], "expected/prior/accuracy": accuracies[1]}
    measured = (
        f"Always guessing the commonest topic would get {in_ten(accuracies[1])}. Both are "
        f"estimated by hiding known topics from the model"
    )
    is_rough = len(known) < ROUGH_BELOW
    trust = Trust(
        f"{nouns.hyperedge.counted(len(known))} are labelled, with {len(prior):,} topics. "
        f"From them, {METHOD} inferred the topic of the other {len(unknown):,}.",
        f"About {in_ten(accuracies[0])} unlabelled {nouns.hyperedge.many} get the right topic.",
        (measured + (", and with so few they are rough." if is_rough else "."),),
        accuracies=accuracies,
    )
    gains = (true * np.log(held_out.clip(1e-9) / prior)).sum(1)
    least_gain = gains.mean() - CONVINCING * gains.std(ddof=1) / math.sqrt(len(gains))
    if least_gain <= WORTHWHILE * metrics["cross_validated/prior/log_loss"]:
        trust = trust.no_better_than("guessing")
    return Estimate(
        dataset,
        "topics",
        inferred.histograms(np.arange(len(dataset.vertices))),
        inferred.radii,
        trust,
        # With a few topics blank, the "true" error is that of the vertices which are exact.
        {key: value for key, value in metrics.items() if not key.startswith("true/")},
        inferred.used_shares(np.arange(len(dataset.hyperedges))),
        held_out,
        fit.problem.settings,
    )


def _counted(dataset: Dataset) -> Estimate:
    """A vertex in no hyperedge has nothing to count, and gets the shares of the whole."""
    topics, degrees = dataset.hyperedge_topics.toarray(), dataset.hypergraph.vertex_degrees
    shares = dataset.hypergraph.incidence @ topics / degrees.clip(min=1)[:, None]
    shares[degrees == 0] = topics.mean(0)
    has_label = dataset.labels.any(1)
    shares[has_label] = dataset.labels[has_label]
    trust = Trust(
        f"Every {Nouns.of(dataset).hyperedge.one} has a known topic.",
        "The profiles are exact: they are counted, and nothing is inferred.",
    )
    radii, metrics = np.where(has_label | (degrees > 0), 0, np.nan), {"expected/mse_x100": 0.0}
    return Estimate(dataset, "topics", shares, radii, trust, metrics, topics)

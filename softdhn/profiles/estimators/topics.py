"""Profiles when the topics of all, some or none of the hyperedges are known."""

from dataclasses import replace
from functools import cache

import numpy as np
import torch

from softdhn.data.dataset import Dataset
from softdhn.models.config import resolve
from softdhn.models.problems.hyperedges.inference import Inference, topic_scores
from softdhn.models.problems.hyperedges.mixing import Mixing, agree_with_labels_
from softdhn.models.problems.hyperedges.split import FEWEST_TOPICS, known_hyperedges
from softdhn.models.settings import Settings
from softdhn.profiles.estimators.fits import METHOD
from softdhn.profiles.estimators.topic_model.accuracy import Accuracy
from softdhn.profiles.estimators.topic_model.model import TopicModel
from softdhn.profiles.estimators.topic_trust import topic_trust
from softdhn.profiles.topics.estimate import Estimate, Trust
from softdhn.profiles.wording import Nouns


def from_nothing(dataset: Dataset) -> Estimate:
    nouns, count = Nouns.of(dataset), len(dataset.vertices)
    basis = f"No {nouns.hyperedge.one} has a topic."
    if known := len(known_hyperedges(dataset)):
        basis = (
            f"A topic is known for {nouns.hyperedge.counted(known)}. Learning needs at least "
            f"{FEWEST_TOPICS}, in two or more topics."
        )
    advice = (
        f"Name your topics with --names, or give one to each suggested {nouns.hyperedge.one}. "
        "Those were picked to be unlike each other."
    )
    trust = Trust(basis, "There are no profiles yet.", (advice,))
    return Estimate(dataset, "nothing", np.empty((count, 0)), np.full(count, np.nan), trust)


def from_topics(dataset: Dataset, model: TopicModel, encoder: str | None) -> Estimate:
    labels, accuracy = model.labels, model.accuracy()
    with_prior = np.vstack([model.chances, labels.prior.float().numpy()])
    if len(labels.vertices):
        agree_with_labels_(with_prior, dataset, labels.rows, labels.vertices)
    mixing = Mixing.from_split(dataset, labels.rows, labels.vertices)
    inferred = Inference(
        dataset, with_prior, labels.rows, mixing, model.calibration, labels.can_test
    )
    estimate = Estimate(
        dataset,
        "topics",
        inferred.histograms(np.arange(len(dataset.vertices))),
        inferred.radii,
        topic_trust(dataset, model, accuracy),
        hyperedge_shares=inferred.used_shares(np.arange(len(dataset.hyperedges))),
        held_out=model.held_out,
        settings=_settings().with_data(encoder=encoder),
        audit=labels.audit,
    )
    if accuracy is None:
        return estimate
    metrics = inferred.expected_scores() | _accuracies(estimate, accuracy)
    return replace(
        estimate,
        metrics=metrics | _cross_validated(dataset, model),
        precision=accuracy.precision,
        recall=accuracy.recall,
    )


def _accuracies(estimate: Estimate, accuracy: Accuracy) -> dict[str, float]:
    assert estimate.trust.accuracies
    by_topic = {
        f"expected/{name}/{topic}": float(value)
        for name in ("precision", "recall")
        for topic, value in zip(estimate.bin_names, getattr(accuracy, name), strict=True)
        if np.isfinite(value)
    }
    return {
        "expected/accuracy": accuracy.mean,
        "expected/accuracy_low": accuracy.low,
        "expected/accuracy_high": accuracy.high,
        "expected/prior/accuracy": estimate.trust.accuracies[1],
    } | by_topic


def _cross_validated(dataset: Dataset, model: TopicModel) -> dict[str, float]:
    assert dataset.bins is not None
    tests = model.labels.typical
    held_out = torch.from_numpy(model.held_out[tests]).double()
    true = model.labels.topics[tests].double()
    return topic_scores("cross_validated", dataset.bins, held_out, true, model.labels.prior)


@cache
def _settings() -> Settings:
    return resolve({"method": METHOD, "data": {"learn_from": "hyperedges", "all_labels": True}})


def from_counting(dataset: Dataset) -> Estimate:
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

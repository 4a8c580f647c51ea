"""An `Estimate` for each kind of knowledge: none, some or all topics, histograms or ratings."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import torch

from softdhn.data.dataset import Dataset
from softdhn.models.outcome import Outcome
from softdhn.models.problems.hyperedges.inference import topic_scores
from softdhn.models.problems.hyperedges.split import FEWEST_TOPICS, known_hyperedges
from softdhn.models.problems.projects.predictor import Topics
from softdhn.models.problems.vertices import VertexProblem, labelled_difference
from softdhn.models.settings import PROJECT_METHOD
from softdhn.nn.conformal import MIN_ERRORS, Radii
from softdhn.nn.hypergraph.operators import relative_weights
from softdhn.profiles.topics.accuracy import Accuracy
from softdhn.profiles.topics.estimate import Estimate, Trust
from softdhn.profiles.topics.model import TopicModel
from softdhn.profiles.topics.trust import topic_trust
from softdhn.profiles.wording import Noun, Nouns

if TYPE_CHECKING:
    from softdhn.training.fit import Fit

TRAIN_SHARE = 0.8  # in the fits that measure the error
ENOUGH_HELD_OUT = 1000  # vertices; with fewer in one split, further splits are drawn
MOST_SPLITS = 5
CLEARLY_BETTER = 0.95  # of the baseline's error, for histograms
FEWEST_RATINGS = 20  # to hold some out
LEAST_RATINGS_GAIN = 0.005  # over the baseline, that is worth a mention


def from_nothing(dataset: Dataset) -> Estimate:
    """An estimate with no bins, which says what to do first."""
    paper = Nouns.from_dataset(dataset).hyperedge
    basis = f"No {paper.one} has a topic."
    if known := len(known_hyperedges(dataset)):
        basis = (
            f"A topic is known for {paper.counted(known)}. Learning needs at least "
            f"{FEWEST_TOPICS}, in two or more topics."
        )
    advice = (
        f"Name your topics, or give one to each suggested {paper.one}. "
        "Those were picked to be unlike each other."
    )
    trust = Trust(basis, "There are no profiles yet.", (advice,))
    count = len(dataset.vertices)
    return Estimate(dataset, "nothing", np.empty((count, 0)), np.full(count, np.nan), trust)


def from_counting(dataset: Dataset) -> Estimate:
    """When every topic is known. A vertex in no hyperedge gets the shares of the whole."""
    topics = dataset.hyperedge_topics.toarray()
    degrees = dataset.hypergraph.vertex_degrees
    shares = relative_weights(dataset.hypergraph) @ topics / degrees.clip(min=1)[:, None]
    shares[degrees == 0] = topics.mean(0)
    has_label = dataset.labels.any(1)
    shares[has_label] = dataset.labels[has_label]
    radii = np.where(has_label | (degrees > 0), 0, np.nan)
    trust = Trust(
        f"Every {Nouns.from_dataset(dataset).hyperedge.one} has a known topic.",
        "The profiles are exact: they are counted, and nothing is inferred.",
    )
    return Estimate(dataset, "topics", shares, radii, trust, {"expected/mse_x100": 0.0}, topics)


def from_topics(model: TopicModel) -> Estimate:
    """When some topics are known or named."""
    inference = model.problem.inference_from(model.topics)
    dataset = inference.dataset
    accuracy = model.accuracy()
    estimate = Estimate(
        dataset,
        "topics",
        inference.histograms(np.arange(len(dataset.vertices))),
        inference.radii,
        topic_trust(dataset, model, accuracy),
        hyperedge_shares=inference.used_shares(np.arange(len(dataset.hyperedges))),
        held_out=model.topics.held_out,
        settings=model.problem.settings,
        audit=model.audit,
        model=model,
    )
    if accuracy is None:
        return estimate
    metrics = inference.expected_scores()
    metrics |= _accuracy_metrics(estimate, accuracy)
    metrics |= _cross_validated_metrics(dataset, model.topics)
    return replace(estimate, metrics=metrics, precision=accuracy.precision, recall=accuracy.recall)


def _accuracy_metrics(estimate: Estimate, accuracy: Accuracy) -> dict[str, float]:
    assert estimate.trust.accuracies
    metrics = {
        "expected/accuracy": accuracy.mean,
        "expected/accuracy_low": accuracy.low,
        "expected/accuracy_high": accuracy.high,
        "expected/prior/accuracy": estimate.trust.accuracies[1],
    }
    for name, values in (("precision", accuracy.precision), ("recall", accuracy.recall)):
        for topic, value in zip(estimate.bin_names, values, strict=True):
            if np.isfinite(value):
                metrics[f"expected/{name}/{topic}"] = float(value)
    return metrics


def _cross_validated_metrics(dataset: Dataset, topics: Topics) -> dict[str, float]:
    assert dataset.bins is not None
    labels = topics.labels
    held_out = torch.from_numpy(topics.held_out[labels.representative]).double()
    true = labels.topics[labels.representative].double()
    return topic_scores("cross_validated", dataset.bins, held_out, true, labels.prior)


def from_histograms(dataset: Dataset) -> Estimate:
    """When the whole histograms of some vertices are known."""
    is_given = dataset.labels.sum(1) > 0
    if is_given.all():
        trust = Trust("Every profile is known.", "Nothing is inferred: these are the given shares.")
        exact = np.zeros(len(is_given))
        metrics = {"expected/mse_x100": 0.0}
        return Estimate(dataset, "histograms", dataset.labels, exact, trust, metrics)

    card = dataset.card.model_copy(update={"folds": None})
    unsplit = replace(dataset, given_split=None, card=card)
    final = _train(unsplit, "Learning from every known profile", all_labels=True)
    vertex = Nouns.from_dataset(dataset).vertex
    basis = (
        f"The whole profiles of {vertex.counted(is_given.sum())} are known, "
        f"and {PROJECT_METHOD} inferred the others."
    )
    estimate = Estimate(
        dataset,
        "histograms",
        _predicted_shares(final.outcome()),
        np.where(is_given, 0, np.nan),
        Trust(basis, "Too few profiles are known to tell how good the others are.", is_poor=True),
        settings=final.problem.settings,
        model=final.model,
    )
    if is_given.sum() <= MIN_ERRORS:
        return estimate
    if difference := labelled_difference(dataset):
        cause = (
            f"The known {vertex.many} differ from the others in their {difference}, so they "
            f"do not show how well the others are inferred. For that, give the profiles of "
            f"{vertex.many} that were drawn at random."
        )
        trust = Trust(basis, "The error is not known.", (cause,), is_poor=True)
        return replace(estimate, trust=trust)

    errors = _held_out_errors(unsplit)
    degrees = dataset.hypergraph.vertex_degrees
    radii = Radii.from_errors(errors["w1"].to_numpy(), degrees[errors.index])
    # The known vertices may have more hyperedges than the others, and so smaller errors.
    by_group = errors["mse_x100"].groupby(radii.group_of(degrees[errors.index])).mean()
    expected = np.mean(by_group.to_numpy()[radii.group_of(degrees)] * ~is_given)
    means = errors.mean()
    return replace(
        estimate,
        radii=np.where(is_given, 0, radii.for_degrees(degrees)),
        trust=_histograms_trust(dataset, means, basis),
        metrics={"expected/mse_x100": expected, **means.add_prefix("held_out/")},
    )


def _held_out_errors(dataset: Dataset) -> pd.DataFrame:
    """The model's errors and the baseline's on test vertices, by the number of the vertex."""
    splits: list[pd.DataFrame] = []
    while len(splits) < MOST_SPLITS and sum(map(len, splits)) < ENOUGH_HELD_OUT:
        fit = _train_to_measure(dataset, split=len(splits))
        problem = fit.problem
        assert isinstance(problem, VertexProblem)
        tests = problem.targets("test")
        predicted = torch.from_numpy(_predicted_shares(fit.outcome())[tests.rows])
        true = tests.labels.double()
        errors = {}
        for name in ("mse_x100", "w1"):
            measure = problem.measures[name]
            errors[name] = measure(predicted, true).numpy()
            errors[f"prior/{name}"] = measure(problem.baseline(tests, name), true).numpy()
        splits.append(pd.DataFrame(errors, index=tests.rows))
    return pd.concat(splits)


def _histograms_trust(dataset: Dataset, means: pd.Series, basis: str) -> Trust:
    assert dataset.bins is not None
    nouns = Nouns.from_dataset(dataset)
    if dataset.bins.are_topics:
        headline = (
            f"About {means['w1']:.0%} of an inferred profile is under the wrong {nouns.bin.one}."
        )
        baseline = f"{means['prior/w1']:.0%}"
    else:
        headline = (
            f"An inferred profile is out by about {means['w1']:.2f}, in the units of its bins."
        )
        baseline = f"{means['prior/w1']:.2f}"
    comparison = (
        f"With one profile for all, that would be {baseline}. "
        f"Both were measured on known {nouns.vertex.many} that the model had not seen."
    )
    trust = Trust(basis, headline, (comparison,))
    error = dataset.bins.main_error
    is_better = means[error] < CLEARLY_BETTER * means[f"prior/{error}"]
    return trust if is_better else trust.no_better_than("one profile for all")


def from_ratings(dataset: Dataset) -> Estimate:
    """When each vertex has some ratings."""
    assert dataset.counts is not None
    total = round(dataset.counts.sum())
    metrics = {}
    if total >= FEWEST_RATINGS:
        metrics = _train_to_measure(dataset, learn_from="counts").evaluate("test")
    final = _train(dataset, "Learning from every rating", learn_from="counts", all_labels=True)
    outcome = final.outcome()
    metrics |= outcome.metrics

    nouns = Nouns.from_dataset(dataset)
    basis = (
        f"There are {nouns.bin.counted(total)}, and {PROJECT_METHOD} estimated how each "
        f"{nouns.vertex.one} would be rated if it had many more."
    )
    radii = np.full(len(dataset.vertices), np.nan)
    if outcome.radii is not None:
        radii = outcome.radii["radius"].to_numpy(float)
    trust = ratings_trust(nouns.vertex, metrics, basis)
    shares = _predicted_shares(outcome)
    estimate = Estimate(dataset, "ratings", shares, radii, trust, metrics)
    return replace(estimate, settings=final.problem.settings, model=final.model)


def ratings_trust(item: Noun, metrics: dict[str, float], basis: str) -> Trust:
    if "expected/w1" in metrics:
        error = metrics["expected/w1"]
        trust = Trust(basis, f"The estimated ratings are out by about {error:.2f} on average.")
    else:
        headline = f"Too few {item.many} have several ratings to tell how far out this is."
        trust = Trust(basis, headline, is_poor=True)
    if "test/rps" not in metrics:
        return trust
    baseline = f"each {item.one}'s own ratings, pulled toward the average"
    if metrics["test/rps"] >= (1 - LEAST_RATINGS_GAIN) * metrics["test/prior/rps"]:
        return trust.no_better_than(baseline)
    gain = 1 - metrics["test/rps"] / metrics["test/prior/rps"]
    detail = f"On ratings hidden from it, the model had {gain:.1%} less error than {baseline}."
    return trust._replace(details=(detail,))


def _train(dataset: Dataset, purpose: str, **data: Any) -> "Fit":
    """`purpose` is shown beside the progress bar, and `data` holds the `--data.*` options."""
    from softdhn.training.callbacks import EpochBar  # these import Lightning, which is slow
    from softdhn.training.fit import Fit

    fit = Fit.from_options({"method": PROJECT_METHOD, "data": data}, dataset)
    fit.train([EpochBar(purpose)])
    return fit


def _train_to_measure(dataset: Dataset, **data: Any) -> "Fit":
    return _train(dataset, "Measuring the error", train_size=TRAIN_SHARE, val_size=0, **data)


def _predicted_shares(outcome: Outcome) -> np.ndarray:
    return outcome.frame().iloc[:, 2:].to_numpy(float)

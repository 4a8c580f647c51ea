"""Profiles when each vertex has some ratings."""

import numpy as np

from softdhn.data.dataset import Dataset
from softdhn.profiles.estimators.fits import METHOD, shares_of, trained
from softdhn.profiles.topics.estimate import Estimate, Trust
from softdhn.profiles.wording import Nouns

FEWEST = 20  # ratings, to hold some out
LEAST_GAIN = 0.005  # over the baseline, that is worth a mention


def from_ratings(dataset: Dataset) -> Estimate:
    assert dataset.counts is not None
    nouns, total, metrics = Nouns.of(dataset), round(dataset.counts.sum()), {}
    if total >= FEWEST:
        sizes = {"train_size": 0.8, "val_size": 0}
        trial = trained(dataset, "Measuring the error", learn_from="counts", **sizes)
        metrics = trial.evaluate("test")
    final = trained(dataset, "Learning from every rating", learn_from="counts", all_labels=True)
    outcome = final.outcome()
    metrics |= outcome.metrics

    basis = (
        f"There are {nouns.bin.counted(total)}, and {METHOD} estimated how each "
        f"{nouns.vertex.one} would be rated if it had many more."
    )
    radii = np.full(len(dataset.vertices), np.nan)
    if outcome.radii is not None:
        radii = outcome.radii["radius"].to_numpy(float)
    trust, settings = _trust(nouns, metrics, basis), final.problem.settings
    return Estimate(
        dataset, "ratings", shares_of(outcome), radii, trust, metrics, settings=settings
    )


def _trust(nouns: Nouns, metrics: dict[str, float], basis: str) -> Trust:
    if "expected/w1" in metrics:
        error = f"{metrics['expected/w1']:.2f}"
        trust = Trust(basis, f"The estimated ratings are out by about {error} on average.")
    else:
        headline = f"Too few {nouns.vertex.many} have several ratings to tell how far out this is."
        trust = Trust(basis, headline, is_poor=True)
    if "test/rps" not in metrics:
        return trust
    baseline = f"each {nouns.vertex.one}'s own ratings, pulled toward the average"
    if metrics["test/rps"] >= (1 - LEAST_GAIN) * metrics["test/prior/rps"]:
        return trust.no_better_than(baseline)
    gain = 1 - metrics["test/rps"] / metrics["test/prior/rps"]
    detail = f"On ratings hidden from it, the model had {gain:.1%} less error than {baseline}."
    return trust._replace(details=(detail,))

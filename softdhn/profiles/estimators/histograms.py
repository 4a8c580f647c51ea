"""Profiles when the whole histograms of some vertices are known."""

from dataclasses import replace

import numpy as np
import pandas as pd
import torch

from softdhn.data.dataset import Dataset
from softdhn.models.problems.vertices import labelled_difference
from softdhn.nn.conformal import MIN_ERRORS, Radii
from softdhn.nn.measures import measures
from softdhn.nn.networks.prior import class_prior
from softdhn.profiles.estimators.fits import METHOD, shares_of, trained
from softdhn.profiles.topics.estimate import Estimate, Trust
from softdhn.profiles.wording import Nouns

HELD_OUT = 0.2
ENOUGH_HELD_OUT = 1000  # vertices; with fewer in one split, further splits are drawn
MOST_SPLITS = 5
CLEARLY_BETTER = 0.95  # of the baseline's error


def from_histograms(dataset: Dataset) -> Estimate:
    nouns, is_given = Nouns.of(dataset), dataset.labels.sum(1) > 0
    if is_given.all():
        trust = Trust("Every profile is known.", "Nothing is inferred: these are the given shares.")
        exact, metrics = np.zeros(len(is_given)), {"expected/mse_x100": 0.0}
        return Estimate(dataset, "histograms", dataset.labels, exact, trust, metrics)

    drawn = replace(dataset, given_split=None, card=dataset.card.model_copy(update={"folds": None}))
    final = trained(drawn, "Learning from every known profile", all_labels=True)
    shares = np.where(is_given[:, None], dataset.labels, shares_of(final.outcome()))
    basis = (
        f"The whole profiles of {nouns.vertex.counted(is_given.sum())} are known, "
        f"and {METHOD} inferred the others."
    )
    estimate = Estimate(
        dataset,
        "histograms",
        shares,
        np.where(is_given, 0, np.nan),
        Trust(basis, "Too few profiles are known to tell how good the others are.", is_poor=True),
        settings=final.problem.settings,
    )
    if is_given.sum() <= MIN_ERRORS:
        return estimate
    if difference := labelled_difference(dataset):
        cause = (
            f"The known {nouns.vertex.many} differ from the others in their {difference}, so they "
            f"do not show how well the others are inferred. For that, give the profiles of "
            f"{nouns.vertex.many} that were drawn at random."
        )
        trust = Trust(basis, "The error is not known.", (cause,), is_poor=True)
        return replace(estimate, trust=trust)

    errors, degrees = _held_out_errors(drawn), dataset.hypergraph.vertex_degrees
    radii = Radii.from_errors(errors["w1"].to_numpy(), degrees[errors.index])
    # The known vertices may have more hyperedges than the others, and so smaller errors.
    by_group = errors["mse_x100"].groupby(radii.group_of(degrees[errors.index])).mean()
    expected = np.mean(by_group.to_numpy()[radii.group_of(degrees)] * ~is_given)
    means = errors.mean()
    return replace(
        estimate,
        radii=np.where(is_given, 0, radii.for_degrees(degrees)),
        trust=_trust(dataset, means, basis),
        metrics={"expected/mse_x100": expected, **means.add_prefix("held_out/")},
    )


def _held_out_errors(dataset: Dataset) -> pd.DataFrame:
    """The model's and the baseline's, by the number of the vertex."""
    assert dataset.bins is not None
    measure = measures(dataset.bins.cost())
    found: list[pd.DataFrame] = []
    while len(found) < MOST_SPLITS and sum(len(each) for each in found) < ENOUGH_HELD_OUT:
        sizes = {"train_size": 1 - HELD_OUT, "val_size": 0}
        outcome = trained(dataset, "Measuring the error", split=len(found), **sizes).outcome()
        parts = outcome.frame()["split"].to_numpy()
        held, seen = np.flatnonzero(parts == "test"), dataset.labels[parts == "train"]
        predicted = torch.from_numpy(shares_of(outcome)[held])
        true, errors = torch.from_numpy(dataset.labels[held]).double(), {}
        for name in ("mse_x100", "w1"):
            prior = class_prior(seen, dataset.bins.are_ordered and name == "w1")
            errors[name] = measure[name](predicted, true).numpy()
            errors[f"prior/{name}"] = measure[name](
                torch.tensor(prior).expand_as(true), true
            ).numpy()
        found.append(pd.DataFrame(errors, index=held))
    return pd.concat(found)


def _trust(dataset: Dataset, means: pd.Series, basis: str) -> Trust:
    assert dataset.bins is not None
    nouns, error = Nouns.of(dataset), dataset.bins.main_error
    if dataset.bins.are_topics:
        own, plain = (f"{means[key]:.0%}" for key in ("w1", "prior/w1"))
        result = f"About {own} of an inferred profile is under the wrong {nouns.bin.one}."
    else:
        own, plain = (f"{means[key]:.2f}" for key in ("w1", "prior/w1"))
        result = f"An inferred profile is out by about {own}, in the units of its bins."
    compared = (
        f"With one profile for all, that would be {plain}. "
        f"Both were measured on known {nouns.vertex.many} that the model had not seen."
    )
    trust = Trust(basis, result, (compared,))
    is_better = means[error] < CLEARLY_BETTER * means[f"prior/{error}"]
    return trust if is_better else trust.no_better_than("one profile for all")

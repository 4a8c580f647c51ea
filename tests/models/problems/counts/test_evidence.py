import numpy as np
import pandas as pd
import pytest
import torch
from scipy.stats import dirichlet_multinomial

from softdhn.models.problems.counts.predictor import HALFWAY, OUTLIERS, robustly_smoothed
from tests.models.problems.counts.samples import STARS, fitted, generated_ratings, rated, shares_of

CENTRE = np.array([0.05, 0.15, 0.5, 0.2, 0.1])


def estimated(counts, scores=STARS - 3.0, centre=CENTRE):
    rows = torch.tensor(np.array([counts, centre]), dtype=torch.float64)
    return robustly_smoothed(rows[:1], rows[1:], 600, torch.from_numpy(scores))[0].numpy()


@pytest.mark.parametrize("counts", [[1, 0, 1, 0, 0], [4, 0, 0, 1, 5], [9, 30, 90, 40, 20]])
def test_with_no_order_it_is_the_posterior_mean_of_the_mixture(counts):
    priors = {1 - OUTLIERS: 600 * CENTRE, OUTLIERS: np.ones(5)}
    weights = [w * dirichlet_multinomial.pmf(counts, a, sum(counts)) for w, a in priors.items()]
    means = [(counts + a) / (counts + a).sum() for a in priors.values()]
    assert estimated(counts, np.zeros(5)) == pytest.approx(np.average(means, 0, weights))


def test_the_mean_moves_halfway_and_no_rating_leaves_the_model_alone():
    counts = np.array([0, 0.1, 0.4, 0.3, 0.2]) * HALFWAY
    before, own = estimated(counts, np.zeros(5)) @ STARS, counts @ STARS / HALFWAY
    assert estimated(counts) @ STARS == pytest.approx((before + own) / 2)
    assert estimated(np.zeros(5)) == pytest.approx(CENTRE)


def test_any_histogram_is_approached_whatever_the_model_says():
    random = np.random.default_rng(0)
    for own in [*np.eye(5), *random.dirichlet([0.3] * 5, 20)]:
        centre = random.dirichlet([0.05] * 5)
        for count, gap in {1e3: 0.05, 1e6: 1e-3, 1e15: 1e-6}.items():
            assert estimated(count * own, centre=centre) == pytest.approx(own, abs=gap)


def test_a_divisive_film_is_shown_as_divisive():
    members, _ = generated_ratings()
    divisive = {"hyperedge": range(1000, 1060), "vertex": "z", "rating": [1, 5] * 30}
    outcome = fitted(rated(pd.concat([members, pd.DataFrame(divisive)])), all_labels=True).outcome()
    assert shares_of(outcome)[-1] == pytest.approx([0.5, 0, 0, 0, 0.5], abs=0.04)

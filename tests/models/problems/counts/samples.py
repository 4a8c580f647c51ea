"""Generated ratings, whose true histograms are known."""

import numpy as np
import pandas as pd
from scipy.special import softmax

from softdhn import dataset_from_frames
from softdhn.training.fit import Fit

STARS = np.arange(1, 6)


def generated_ratings(items=150, raters=60, most=12, seed=0):
    """The members table, and each item's histogram if every rater rated it."""
    random = np.random.RandomState(seed)
    quality, leniency = random.randn(items) * 0.6, random.randn(raters) * 0.6
    means = 3.3 + quality[:, None, None] + leniency[:, None]
    chances = softmax(-((STARS - means) ** 2) / 1.2, axis=2)
    sizes = np.ceil(most ** random.rand(items)).astype(int)
    vertices = np.arange(items).repeat(sizes)
    hyperedges = np.concatenate([random.choice(raters, size, replace=False) for size in sizes])
    above = chances[vertices, hyperedges].cumsum(1) < random.rand(len(vertices), 1)
    members = {"hyperedge": hyperedges, "vertex": [f"i{number:04}" for number in vertices]}
    return pd.DataFrame(members | {"rating": STARS[above.sum(1)]}), chances.mean(1)


def labels_table(members):
    counts = pd.crosstab(members["vertex"], members["rating"]).reindex(columns=STARS, fill_value=0)
    return counts.rename(columns=str).rename_axis(columns=None).reset_index()


def rated(members, **tables):
    labels = labels_table(members)
    return dataset_from_frames(members, labels=labels, bin_positions=STARS.tolist(), **tables)


def fitted(dataset, method="mix-dhn", epochs=5, **data):
    options = {"method": method, "data": {"learn_from": "counts", **data}}
    fit = Fit.from_options(options | {"trainer.max_epochs": epochs}, dataset)
    fit.train()
    return fit


def shares_of(outcome):
    return outcome.frame().iloc[:, 2:].to_numpy()

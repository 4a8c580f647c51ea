"""The ranking and the similar vertices. The explorer's data.js finds them in the same way."""

from collections.abc import Sequence
from difflib import get_close_matches

import numpy as np
import pandas as pd

from softdhn.data.notes import some_names
from softdhn.data.tables.table import likeness
from softdhn.data.topics import places_among
from softdhn.errors import InputError, unknown_name
from softdhn.profiles.estimate import Estimate

ENOUGH_TO_COMPARE = 3  # hyperedges or ratings; with fewer, a histogram says little


def ranking(estimate: Estimate, topics: Sequence[str], without: Sequence[str]) -> pd.DataFrame:
    places = places_among(list(topics), estimate.bin_names)
    if (places < 0).any():
        unknown = topics[int(places.argmin())]
        raise unknown_name(estimate.nouns.bin.one, unknown, estimate.bin_names)
    shares = (
        estimate.shares[:, np.unique(places)].sum(1) if topics else np.ones(len(estimate.shares))
    )
    if estimate.positions is None:
        scores = shares * estimate.activity
    else:
        scores = shares if topics else estimate.shares @ np.array(estimate.positions)

    kept = scores > 0 if topics else np.ones(len(scores), bool)
    circle = [find_vertex(estimate, each) for each in without]
    incidence = estimate.dataset.hypergraph.incidence
    kept[circle] = kept[incidence @ incidence[circle].sum(0) > 0] = False
    order = _best_first(estimate, scores, kept)
    if estimate.positions is not None:
        order = order[np.argsort(estimate.activity[order] < ENOUGH_TO_COMPARE, kind="stable")]
    table = _about(estimate, order).assign(expected=scores[order], share=shares[order])
    table.insert(0, "rank", np.arange(1, len(order) + 1))
    return table


def similar(estimate: Estimate, vertex: str) -> pd.DataFrame:
    """Likeness is 1 less W₁ as a share of its largest value. It is kept to a whole percent, so
    that among near equals the more active come first."""
    own = find_vertex(estimate, vertex)
    gaps = estimate.shares - estimate.shares[own]
    if estimate.positions is None:
        apart = np.abs(gaps).sum(1) / 2
    else:
        apart = np.abs(gaps.cumsum(1)).sum(1) / max(gaps.shape[1] - 1, 1)
    alike = np.round(1 - apart.astype(float), 2)
    kept = estimate.activity >= min(estimate.activity[own], ENOUGH_TO_COMPARE)
    kept[own] = False
    order = _best_first(estimate, alike, kept)
    return _about(estimate, order).assign(likeness=alike[order])


def find_vertex(estimate: Estimate, wanted: str) -> int:
    """By its id, or else by its name in any letter case."""
    dataset, noun = estimate.dataset, estimate.nouns.vertex
    if wanted in dataset.vertices:
        return dataset.vertices.get_loc(wanted)
    named = np.flatnonzero(likeness(dataset.vertex_names) == likeness(pd.Index([wanted]))[0])
    if len(named) > 1:
        ids = some_names(dataset.vertices[named].tolist())
        raise InputError(f"{noun.counted(len(named))} are named {wanted!r}; give an id: {ids}")
    if not len(named):
        closest = get_close_matches(wanted, dataset.vertex_names, n=1)
        hint = f". Did you mean {closest[0]!r}?" if closest else ""
        raise InputError(f"no {noun.one} has the id or name {wanted!r}{hint}")
    return int(named[0])


def _best_first(estimate: Estimate, scores: np.ndarray, kept: np.ndarray) -> np.ndarray:
    order = estimate.most_active_first[kept[estimate.most_active_first]]
    return order[np.argsort(-scores[order].round(5), kind="stable")]


def _about(estimate: Estimate, vertices: np.ndarray) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "vertex": estimate.dataset.vertices[vertices],
            "name": estimate.dataset.vertex_names[vertices],
            "hyperedges": estimate.activity[vertices],
        }
    )

"""The ranking and the similar vertices. The explorer's lookup.js finds them in the same way."""

from collections.abc import Sequence
from difflib import get_close_matches

import numpy as np
import pandas as pd

from softdhn.bibliography.authors.index import PeopleIndex
from softdhn.data.labels import bin_indices
from softdhn.data.tables.cells import spelling_key
from softdhn.profiles.reports import Landscape
from softdhn.profiles.reports.leaders import leading_places
from softdhn.profiles.reports.scope import Scope
from softdhn.profiles.topics.estimate import Estimate
from softdhn.utils.errors import InputError, some_names, unknown_name

ENOUGH_TO_COMPARE = 3  # hyperedges or ratings; with fewer, a histogram says little


def ranking(
    estimate: Estimate, topics: Sequence[str], left_out: list[int], scope: Scope | None = None
) -> pd.DataFrame:
    mix = _mix(estimate, topics)
    counts, is_all = estimate.activity, len(mix) == len(estimate.bin_names)
    shares = np.ones(len(counts)) if is_all else estimate.shares[:, mix].sum(1)
    if scope:
        vertices, papers = (
            estimate.dataset.memberships[["vertex", "hyperedge"]].to_numpy()[scope.memberships].T
        )
        counts = np.bincount(vertices, minlength=len(counts))
        if estimate.hyperedge_shares is not None and not is_all:
            work = estimate.hyperedge_shares[:, mix].sum(1)[papers]
            shares = np.bincount(vertices, work, len(counts)) / counts.clip(min=1)
    if estimate.positions is None:
        scores = shares * counts
    else:
        scores = shares if topics else estimate.shares @ np.array(estimate.positions)

    kept = scores > 0 if topics or not is_all else np.ones(len(scores), bool)
    if scope:
        kept &= counts > 0
    kept[left_out] = False
    order = _best_first(estimate, scores, kept)
    if estimate.positions is not None:
        order = order[np.argsort(estimate.activity[order] < ENOUGH_TO_COMPARE, kind="stable")]
    columns = {"hyperedges": counts, "expected": scores, "share": shares}
    table = _about(estimate, order).assign(**{name: own[order] for name, own in columns.items()})
    table.insert(0, "rank", np.arange(1, len(order) + 1))
    return table


def with_colleagues(estimate: Estimate, wanted: Sequence[str], pairs: np.ndarray) -> list[int]:
    """These people, and all who share a hyperedge with one. Each of `pairs` may be one person."""

    def with_doubtful(people: np.ndarray) -> np.ndarray:
        return np.union1d(people, pairs[np.isin(pairs, people).any(1)])

    circle = with_doubtful(np.array([find_vertex(estimate, each) for each in wanted], int))
    incidence = estimate.dataset.hypergraph.incidence
    colleagues = np.flatnonzero(incidence @ incidence[circle].sum(0))
    return with_doubtful(np.union1d(circle, colleagues)).tolist()


def ranking_of_places(
    landscape: Landscape, kind: str, topics: Sequence[str], scope: Scope | None = None
) -> pd.DataFrame:
    estimate = landscape.estimate
    if not len(landscape.places[kind]):
        raise InputError(f"{estimate.dataset.name} holds no {kind}")
    if topics and not landscape.counter.topics:
        raise InputError(f"{kind} have no topics, as the {estimate.nouns.hyperedge.many} have none")
    mix = _mix(estimate, topics) if topics else []
    table = leading_places(landscape, kind, mix, scope and scope.papers)
    if kind == "institutions" and scope and scope.country:  # and not their partners abroad
        table = table[table["country"] == scope.country].reset_index(drop=True)
    return table.assign(rank=table.index + 1)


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
    """By its id, or else by its name in any letter case, or else as an author is found."""
    dataset, noun = estimate.dataset, estimate.nouns.vertex
    if wanted in dataset.vertices:
        return dataset.vertices.get_loc(wanted)
    named = np.flatnonzero(
        spelling_key(dataset.vertex_names) == spelling_key(pd.Index([wanted]))[0]
    )
    if not len(named) and "spelling" in dataset.member_details:
        sure, possible = PeopleIndex(dataset).find(wanted)
        named = np.array([sure] if sure is not None else possible if len(possible) > 1 else [], int)
    if len(named) > 1:
        ids = some_names(dataset.vertices[named].tolist())
        raise InputError(f"{noun.counted(len(named))} are named {wanted!r}; give an id: {ids}")
    if not len(named):
        closest = get_close_matches(wanted, dataset.vertex_names, n=1)
        hint = f". Did you mean {closest[0]!r}?" if closest else ""
        raise InputError(f"no {noun.one} has the id or name {wanted!r}{hint}")
    return int(named[0])


def _mix(estimate: Estimate, topics: Sequence[str]) -> list[int]:
    """The numbers of the topics. With none chosen, those of all the user's own."""
    places = bin_indices(list(topics), estimate.bin_names)
    if (places < 0).any():
        unknown = topics[int(places.argmin())]
        raise unknown_name(estimate.nouns.bin.one, unknown, estimate.bin_names)
    own = [topic for topic in range(len(estimate.bin_names)) if topic != estimate.other]
    return np.unique(places).tolist() or own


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

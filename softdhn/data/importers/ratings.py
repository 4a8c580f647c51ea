"""Ratings: items are vertices, users are hyperedges, and users with items in common are linked."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from softdhn.data.assembly import Source, note
from softdhn.data.bins import require_few_bins
from softdhn.data.card import Card
from softdhn.data.importers.rating_files import Layout, read_ratings
from softdhn.errors import InputError

MAX_LINKS = 100  # per user
MAX_RATERS = 500  # of one item that are compared with each other
PAIRS_AT_ONCE = 2**23


def import_ratings(
    sources: Sequence[Path],
    layout: Layout,
    min_ratings: int = 1,
    max_links: int = MAX_LINKS,
    max_raters: int = MAX_RATERS,
) -> Source:
    notes: list[str] = []
    ratings = pd.concat([read_ratings(path, layout, notes) for path in sources], ignore_index=True)
    source = ratings_source(ratings, min_ratings, max_links, max_raters)
    description = f"Ratings from {', '.join(path.name for path in sources)}"
    card = source.card.model_copy(update={"description": description})
    return Source(source.frames, card, notes + source.notes)


def ratings_source(
    ratings: pd.DataFrame, min_ratings: int, max_links: int, max_raters: int
) -> Source:
    """From the columns user, item, rating and perhaps time. Ratings are never features."""
    notes: list[str] = []
    if "time" in ratings:
        ratings = ratings.sort_values("time", kind="stable", na_position="first")
    latest = ratings.drop_duplicates(["user", "item"], keep="last")
    note(notes, len(ratings) - len(latest), "repeated ratings, of which the latest counts")
    common = latest.groupby("item")["item"].transform("size") >= min_ratings
    note(
        notes, latest["item"][~common].nunique(), f"items with under {min_ratings} ratings, dropped"
    )
    kept = latest[common][latest[common].duplicated("user", keep=False)]
    note(notes, common.sum() - len(kept), "users with one item, dropped")
    if kept.empty:
        raise InputError("no user rated two or more items, so there is no hyperedge")

    require_few_bins("the rating column", kept["rating"].nunique())
    counts = kept.groupby(["item", "rating"]).size().unstack(fill_value=0)
    labels = counts.set_axis([f"{value:.15g}" for value in counts.columns], axis=1)
    user_numbers, users = pd.factorize(kept["user"], sort=True)
    rated = _rated(user_numbers, pd.factorize(kept["item"], sort=True)[0], max_raters, notes)
    sources, targets = _linked_users(rated, max_links, notes)
    frames = {
        "members": pd.DataFrame({"hyperedge": kept["user"], "vertex": kept["item"]}),
        "links": pd.DataFrame({"source": users[sources], "target": users[targets]}),
        "labels": labels.rename_axis("vertex").reset_index(),
    }
    return Source(frames, Card(bin_positions=counts.columns.tolist()), notes)


def _rated(users: np.ndarray, items: np.ndarray, max_raters: int, notes: list[str]) -> csr_array:
    """Users × items, with each too popular item cut into columns of at most `max_raters` users.

    The work of linking is then linear in the ratings. The most active users share a column, as
    they are the likeliest to have another item in common.
    """
    order = np.lexsort((users, -np.bincount(users)[users], items))
    users, items = users[order], items[order]
    popular = (np.bincount(items) > max_raters).sum()
    note(
        notes, popular, f"items whose raters were compared in groups of {max_raters} (--max-raters)"
    )
    columns = np.cumsum(_ranks(items) % max_raters == 0) - 1
    return csr_array((np.ones(len(users), dtype=np.int32), (users, columns)))


def _linked_users(
    rated: csr_array, max_links: int, notes: list[str]
) -> tuple[np.ndarray, np.ndarray]:
    """Each user's links to those with two or more items in common, most in common first."""
    raters = rated.T.tocsr()
    work = np.cumsum(rated @ np.diff(raters.indptr).astype(np.int64))
    sources, targets, capped = [], [], 0
    for block in np.split(np.arange(len(work)), np.flatnonzero(np.diff(work // PAIRS_AT_ONCE)) + 1):
        common = (rated[block] @ raters).tocoo()
        linked = np.flatnonzero(common.data > 1)
        linked = linked[block[common.row[linked]] != common.col[linked]]
        source, target = block[common.row[linked]], common.col[linked]
        order = np.lexsort((target, -common.data[linked], source))
        ranks = _ranks(source[order])
        capped += (ranks == max_links).sum()
        sources.append(source[order[ranks < max_links]])
        targets.append(target[order[ranks < max_links]])
    note(notes, capped, f"users who kept only their {max_links} strongest links (--max-links)")
    return np.concatenate(sources), np.concatenate(targets)


def _ranks(groups: np.ndarray) -> np.ndarray:
    """Each entry's place within its run of the sorted `groups`."""
    return np.arange(len(groups)) - np.searchsorted(groups, groups)

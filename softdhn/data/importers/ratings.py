"""Ratings: items are vertices, users are hyperedges, and users with items in common are linked."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from softdhn.data.accidents import Accidents
from softdhn.data.assembly import DatasetFrames
from softdhn.data.bins import MOST_BINS, require_few_bins
from softdhn.data.card import Card
from softdhn.data.importers.rating_files import Layout, items_beside, read_items, read_ratings
from softdhn.utils.errors import InputError, note_count

MAX_LINKS = 100  # per user
MAX_RATERS = 500  # of one item that are compared with each other
PAIRS_AT_ONCE = 2**23
CODE_GAP = 2  # times the width of the scale, by convention; 99 is 4.5 beyond one of -10 to 10


def import_ratings(
    sources: Sequence[Path],
    layout: Layout | None = None,
    min_ratings: int = 1,
    max_links: int = MAX_LINKS,
    max_raters: int = MAX_RATERS,
    min_items: int = 2,
    items: Path | None = None,
    unrated: float | None = None,
    as_written: Sequence[str] = (),
) -> DatasetFrames:
    """Reads files of ratings. An item's label is the histogram of its ratings.

    Args:
        min_ratings: Items with fewer are dropped.
        max_links: A user keeps only so many links, the strongest.
        max_raters: An item's raters are compared with each other in groups of so many.
        min_items: Users who rated fewer are dropped.
        items: A table about the items.
        unrated: A value that stands for no rating.
    """
    notes: list[str] = []
    layout = layout or Layout()
    ratings = pd.concat([read_ratings(path, layout, notes) for path in sources], ignore_index=True)
    ratings["rating"] = ratings["rating"].round(9)  # 2.22 and 2.2199999999999998 are one bin
    ratings = _without_unrated(ratings, unrated, notes)
    _require_one_scale(ratings["rating"], Accidents(Card(as_written=list(as_written)), notes))
    source = ratings_source(ratings, min_ratings, max_links, max_raters, min_items)
    frames = dict(source.frames)
    notes += source.notes
    if items:
        frames["vertices"] = read_items(items, frames["labels"]["vertex"], layout, notes)
    elif beside := items_beside(sources[0]):
        notes.append(f"for the films' titles and genres, add --items {beside}")
    description = f"Ratings from {', '.join(path.name for path in sources)}"
    card = source.card.model_copy(update={"description": description, "nouns": ("item", "rater")})
    return DatasetFrames(frames, card, notes)


def ratings_source(
    ratings: pd.DataFrame, min_ratings: int, max_links: int, max_raters: int, min_items: int = 2
) -> DatasetFrames:
    """A dataset from the columns user, item, rating and perhaps time. It has no features."""
    notes: list[str] = []
    ratings = _filter_ratings(ratings, min_ratings, min_items, notes)
    require_few_bins("the rating column", ratings["rating"].nunique())
    counts = ratings.groupby(["item", "rating"]).size().unstack(fill_value=0)
    labels = counts.set_axis([f"{value:.15g}" for value in counts.columns], axis=1)
    user_numbers, users = pd.factorize(ratings["user"], sort=True)
    item_numbers, _ = pd.factorize(ratings["item"], sort=True)
    rated = _rated_matrix(user_numbers, item_numbers, max_raters, notes)
    sources, targets = _link_users(rated, max_links, notes)
    members = ratings[["user", "item", "rating"]]
    frames = {
        "members": members.set_axis(["hyperedge", "vertex", "rating"], axis=1),
        "links": pd.DataFrame({"source": users[sources], "target": users[targets]}),
        "labels": labels.rename_axis("vertex").reset_index(),
    }
    return DatasetFrames(frames, Card(bin_positions=counts.columns.tolist()), notes)


def _filter_ratings(
    ratings: pd.DataFrame, min_ratings: int, min_items: int, notes: list[str]
) -> pd.DataFrame:
    """Each user's latest rating of each item, without rare items, and then without rare users."""
    if "time" in ratings:
        ratings = ratings.sort_values("time", kind="stable", na_position="first")
    latest = ratings.drop_duplicates(["user", "item"], keep="last")
    note_count(notes, len(ratings) - len(latest), "repeated ratings, of which the latest counts")

    is_common = latest.groupby("item")["item"].transform("size") >= min_ratings
    rare_items = latest["item"][~is_common].nunique()
    note_count(notes, rare_items, f"items with under {min_ratings} ratings, dropped")
    if not is_common.any():
        raise InputError(f"no item has {min_ratings} or more ratings (--min-ratings)")
    latest = latest[is_common]

    is_active = latest.groupby("user")["user"].transform("size") >= min_items
    few = "one item" if min_items == 2 else f"under {min_items} items"
    note_count(notes, latest["user"][~is_active].nunique(), f"users with {few}, dropped")
    if not is_active.any():
        least = "two" if min_items == 2 else min_items
        raise InputError(f"no user rated {least} or more items; --min-items 1 keeps every user")
    return latest[is_active]


def _without_unrated(
    ratings: pd.DataFrame, unrated: float | None, notes: list[str]
) -> pd.DataFrame:
    is_unrated = ratings["rating"] == unrated
    note_count(notes, is_unrated.sum(), f"ratings of {unrated or 0:g}, dropped as not rated")
    if is_unrated.all():
        raise InputError("no row has a rating")
    return ratings[~is_unrated]


def _require_one_scale(ratings: pd.Series, accidents: Accidents) -> None:
    """Stops at a value that may stand for "not rated": 0 or -1 below a scale, or one far off it."""
    scale = np.unique(ratings)
    if not 2 < len(scale) <= MOST_BINS:  # 0 and 1 are plainly ratings
        return
    for value, others in ((scale[0], scale[1:]), (scale[-1], scale[:-1])):
        gap = np.abs(others - value).min()
        is_far = len(others) > 2 and gap > CODE_GAP * np.ptp(others)
        if is_far or (value in (0, -1) and others[0] > 0):
            accidents.stop(
                f"{value:g}",
                f"{(ratings == value).sum():,} ratings are {value:g}, and the others are from "
                f"{others[0]:g} to {others[-1]:g}",
                f'If it means "not rated", use `softdhn data import ratings --unrated {value:g}`',
            )


def _rated_matrix(
    users: np.ndarray, items: np.ndarray, max_raters: int, notes: list[str]
) -> csr_array:
    """Users × items, with each too popular item cut into columns of at most `max_raters` users.

    The work of linking is then linear in the ratings. The most active users share a column, as
    they are the likeliest to have another item in common.
    """
    order = np.lexsort((users, -np.bincount(users)[users], items))
    users = users[order]
    items = items[order]
    popular = (np.bincount(items) > max_raters).sum()
    note_count(
        notes, popular, f"items whose raters were compared in groups of {max_raters} (--max-raters)"
    )
    columns = np.cumsum(_ranks(items) % max_raters == 0) - 1
    return csr_array((np.ones(len(users), dtype=np.int32), (users, columns)))


def _link_users(
    rated: csr_array, max_links: int, notes: list[str]
) -> tuple[np.ndarray, np.ndarray]:
    """Each user's links to those with two or more items in common, most in common first."""
    raters = rated.T.tocsr()
    # The users are cut into blocks that each meet about PAIRS_AT_ONCE others.
    work = np.cumsum(rated @ np.diff(raters.indptr).astype(np.int64))
    block_starts = np.flatnonzero(np.diff(work // PAIRS_AT_ONCE)) + 1
    sources = []
    targets = []
    capped = 0
    for block in np.split(np.arange(len(work)), block_starts):
        common = (rated[block] @ raters).tocoo()
        linked = np.flatnonzero(common.data > 1)
        linked = linked[block[common.row[linked]] != common.col[linked]]
        source = block[common.row[linked]]
        target = common.col[linked]
        order = np.lexsort((target, -common.data[linked], source))
        ranks = _ranks(source[order])
        capped += (ranks == max_links).sum()
        kept = order[ranks < max_links]
        sources.append(source[kept])
        targets.append(target[kept])
    what = f"users who kept only their {max_links} strongest links (--max-links)"
    note_count(notes, capped, what)
    return np.concatenate(sources), np.concatenate(targets)


def _ranks(groups: np.ndarray) -> np.ndarray:
    """Each entry's place within its run of the sorted `groups`."""
    return np.arange(len(groups)) - np.searchsorted(groups, groups)

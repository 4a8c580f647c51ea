"""A dataset from a caller's data frames."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype

from softdhn.data.assembly import DatasetFrames
from softdhn.data.card import make_card
from softdhn.data.dataset import Dataset
from softdhn.data.tables.table import Table


def dataset_from_frames(
    members: pd.DataFrame,
    *,
    links: pd.DataFrame | None = None,
    hyperedges: pd.DataFrame | None = None,
    vertices: pd.DataFrame | None = None,
    labels: pd.DataFrame | None = None,
    name: str = "frames",
    **card: Any,
) -> Dataset:
    """Builds a dataset from data frames that have the columns of a dataset folder's tables.

    Predictions list integer ids as `vertices` does, or else by their value. Text ids are sorted.

    Args:
        members: `hyperedge`, `vertex` and perhaps `weight`: a row for each member of each group.
        links: `source`, `target` and perhaps `weight`: directed links between hyperedges.
        hyperedges: `hyperedge`, and any of `topic`, `weight`, `text` and numeric features.
        vertices: `vertex`, and any of `split`, `text` and numeric features.
        labels: `vertex`, and a column of counts or shares for each bin. Without it, a vertex's
            label is the histogram of its hyperedges' topics.
        name: What messages and runs call the dataset.
        **card: The keys of dataset.yaml, such as `bin_positions` or `train_size`.

    Returns:
        A dataset for `softdhn.fit`. Its `notes` say what was dropped, merged or ignored.

    Raises:
        InputError: A table has a mistake. The message names its row and value.

    Example:
        >>> import pandas as pd
        >>> import softdhn
        >>> members = pd.DataFrame({"hyperedge": [1, 2, 2], "vertex": ["Ada", "Ada", "Bo"]})
        >>> papers = pd.DataFrame({"hyperedge": [1, 2], "topic": ["ice", "wind"]})
        >>> dataset = softdhn.dataset_from_frames(members, hyperedges=papers)
        >>> dataset.bins.names
        ['ice', 'wind']
        >>> dataset.labels.tolist()
        [[0.5, 0.5], [0.0, 1.0]]
    """
    given = {"links": links, "hyperedges": hyperedges, "vertices": vertices, "labels": labels}
    frames = {"members": members} | {key: rows for key, rows in given.items() if rows is not None}
    dataset = DatasetFrames(frames, make_card("dataset_from_frames", card), []).assemble(name)

    def order(ids: pd.Index, key: str, described: pd.DataFrame | None) -> np.ndarray | None:
        listed = [] if described is None else Table.from_frame(key, described).cells(key)
        return callers_order(ids, Table.from_frame(key, members).cells(key), listed)

    return replace(
        dataset,
        vertex_order=order(dataset.vertices, "vertex", vertices),
        hyperedge_order=order(dataset.hyperedges, "hyperedge", hyperedges),
    )


def callers_order(
    ids: pd.Index, of_members: Iterable[Any], listed: Iterable[Any]
) -> np.ndarray | None:
    """The places among `ids` in the order that a caller expects, if they gave them as integers.

    As text, 10 would come before 2. The order is that of `listed` if it has every id, and otherwise
    that of the numbers.
    """
    in_table = pd.Index(listed).unique()
    given = pd.Index(of_members).unique()
    if len(in_table):
        given = given.union(in_table, sort=False)
    if infer_dtype(given) != "integer" or len(given) != len(ids):
        return None
    expected = in_table if len(in_table) == len(ids) else given.sort_values()
    return ids.get_indexer(expected.astype(str))

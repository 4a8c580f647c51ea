"""Columns that are kept for display and reports, and that no model sees."""

from contextlib import suppress

import numpy as np
import pandas as pd
import pyarrow
from pyarrow import compute

from softdhn.data.tables.table import Table, column_key
from softdhn.utils.errors import InputError

LIST_MARK = "; "  # between the entries of a cell, which themselves hold no semicolon


def listed(cells: pd.Series | None) -> pd.Series:
    """One entry a row, indexed by the label of its cell. A column that is absent has none."""
    if cells is None:
        return pd.Series([], index=pd.Index([], dtype=int), dtype=str)
    text = pyarrow.array(cells.astype(str), pyarrow.large_string())
    lists = compute.split_pattern(text, LIST_MARK.strip())
    entries = pd.Series(
        compute.utf8_trim_whitespace(compute.list_flatten(lists)),
        cells.index[compute.list_parent_indices(lists).to_numpy()],
        dtype=str,
    )
    return entries[entries != ""]


def as_cells(entries: pd.Series, count: int) -> pd.Series:
    """The reverse of `listed`, for `count` rows. An entry that a row repeats is listed once."""
    rows = pd.DataFrame({"row": entries.index, "entry": entries.array}).dropna().drop_duplicates()
    rows = rows.sort_values("row", kind="stable")
    sizes = np.bincount(rows["row"].to_numpy(int), minlength=count)
    text = pyarrow.large_string()
    values = pyarrow.chunked_array(pyarrow.array(rows["entry"], text)).combine_chunks()
    lists = pyarrow.LargeListArray.from_arrays(np.append(0, sizes.cumsum()), values)
    joined = compute.binary_join(lists, pyarrow.scalar(LIST_MARK, text))
    return pd.Series(joined, dtype=str).where(sizes > 0)


def read_member_details(
    members: Table, entries: np.ndarray, not_features: list[str]
) -> pd.DataFrame:
    """The card's `not_features`, by entry of the incidence. `entries` follow the table's rows.

    Of a membership that is listed twice, the first row counts.
    """
    _, rows = np.unique(entries, return_index=True)
    details = pd.DataFrame(index=range(len(rows)))
    for name in member_detail_names(members, not_features):
        with suppress(InputError):  # it holds lists or bytes
            details[name] = members.text(name).array.take(rows)
    if "position" in details:
        is_whole = details["position"].str.fullmatch(r"[0-9]{1,9}")
        details["position"] = details["position"].where(is_whole).astype("Int32")
    return details


def member_detail_names(members: Table, not_features: list[str]) -> list[str]:
    names = dict.fromkeys(map(column_key, not_features))
    return [n for n in names if n in members and n not in ("hyperedge", "vertex", "rating")]

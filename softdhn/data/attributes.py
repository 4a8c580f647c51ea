"""The further columns of a dataset's tables.

*Attributes* are what a model may see: text, numbers and vectors. *Details* are text that is kept
for display and reports, and that no model sees.
"""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import TypeVar

import numpy as np
import pandas as pd
import pyarrow
from pyarrow import compute

from softdhn.data.tables.cells import column_key, holds_lists, indices_in
from softdhn.data.tables.table import Table
from softdhn.data.vectors import read_vectors, take_rows
from softdhn.nn.hypergraph.matrix import Array
from softdhn.utils.errors import InputError, note_count, some_names

Cells = TypeVar("Cells", pd.Series, pd.DataFrame)

# A topic is never a feature, in whichever table it stands: it would give the answer away.
NEVER_FEATURES = ("text", "topic", "split")
LIST_MARK = "; "  # between the entries of a cell, which themselves hold no semicolon


@dataclass(frozen=True)
class Attributes:
    """What is known of each vertex, or of each hyperedge, that a model may see."""

    text: pd.Series | None
    numbers: pd.DataFrame  # NaN where blank
    vectors: Mapping[str, Array] = field(default_factory=dict)  # NaN where blank, unless sparse
    # The columns of `numbers` that are mostly words: true, false or NaN. `Dataset.fingerprint`
    # leaves them out.
    worded: tuple[str, ...] = ()

    @property
    def column_names(self) -> list[str]:
        text = [] if self.text is None else ["text"]
        return [*text, *self.numbers.columns, *self.vectors]

    @property
    def later_columns(self) -> list[str]:
        """The columns that release 0.1 did not take for features."""
        return [*self.worded, *self.vectors]

    def rows(self, indices: np.ndarray) -> "Attributes":
        """The attributes of some of the vertices or hyperedges."""
        text = None if self.text is None else self.text.iloc[indices]
        vectors = {name: rows[indices] for name, rows in self.vectors.items()}
        return Attributes(text, self.numbers.iloc[indices], vectors, self.worded)

    def without_later_columns(self) -> "Attributes":
        return Attributes(self.text, self.numbers.drop(columns=list(self.worded)))


def read_attributes(
    table: Table | None, key: str, ids: pd.Index, left_out: list[str], notes: list[str]
) -> Attributes:
    """The features in the vertices or the hyperedges table, in the order of `ids`.

    Args:
        key: The table's column of ids.
        left_out: The columns that are no features.
    """
    if table is None:
        return Attributes(None, pd.DataFrame(index=range(len(ids))))
    candidates = table.columns_besides(key, *NEVER_FEATURES, *left_out)
    numeric = [name for name in sorted(candidates, key=str.casefold) if table.is_numeric(name)]
    numbers = pd.DataFrame(table.numbers(numeric, markers_are_blank=True), columns=numeric)
    others = table.columns_besides(key, *NEVER_FEATURES, *left_out, *numeric)
    worded, vectors = _read_flags_and_vectors(table, others, notes)
    if ignored := [name for name in others if name not in worded and name not in vectors]:
        notes.append(
            f"columns that are not numbers, ignored, in {table.origin}: {some_names(ignored)}"
        )
    note_markers(table, [*numeric, *worded], notes)

    if worded:
        numbers = pd.concat([numbers, pd.DataFrame(worded)], axis=1)
        numbers = numbers[sorted(numbers.columns, key=str.casefold)]
    numbers.columns = [name.casefold() for name in numbers.columns]
    text = table.text("text") if "text" in table and "text" not in left_out else None
    has_text = text is not None and text.notna().any()
    rows = indices_in(ids, table.ids(key))
    return Attributes(
        text=align_rows(table, key, ids, text) if has_text else None,
        numbers=align_rows(table, key, ids, numbers),
        vectors={
            name.casefold(): take_rows(vectors[name], rows)
            for name in sorted(vectors, key=str.casefold)
        },
        worded=tuple(sorted(name.casefold() for name in worded)),
    )


def note_markers(table: Table, columns: Iterable[str], notes: list[str]) -> None:
    """Counts the cells of numeric columns that say that there is no number."""
    count = sum(table.markers(name).sum() for name in columns)
    what = f"cells such as NaN, n/a or #DIV/0!, read as blank, in {table.origin}"
    note_count(notes, count, what)


def _read_flags_and_vectors(
    table: Table, columns: list[str], notes: list[str]
) -> tuple[dict[str, np.ndarray], dict[str, Array]]:
    """Those of the columns that hold words for numbers, and those that hold vectors."""
    worded = {}
    vectors = {}
    for name in columns:
        if holds_lists(table.cells(name)):
            rows = read_vectors(table, name, notes)
            if rows is not None:
                vectors[name] = rows
        else:
            with suppress(InputError):  # it holds other words
                worded[name] = table.flags_or_numbers(name)
    return worded, vectors


def align_rows(table: Table, key: str, ids: pd.Index, values: Cells) -> Cells:
    """Puts `values`, which follow the table's rows, in the order of `ids`."""
    rows = indices_in(ids, table.ids(key))
    values = values.reset_index(drop=True)
    if np.array_equal(rows, np.arange(len(values))):  # a column of abstracts is costly to copy
        return values
    return values.reindex(rows).reset_index(drop=True)


def read_details(
    table: Table | None, key: str, ids: pd.Index, not_features: list[str]
) -> pd.DataFrame:
    """The `name` column, unless it holds numbers, and the card's `not_features`, as text."""
    details = pd.DataFrame(index=range(len(ids)))
    if table is None:
        return details
    for name in dict.fromkeys(["name", *map(column_key, not_features)]):
        is_feature = name == "name" and _is_a_feature(table, name, not_features)
        if name in table and name != key and not is_feature:
            with suppress(InputError):  # it holds lists or bytes
                details[name] = align_rows(table, key, ids, table.text(name))
    return details


def _is_a_feature(table: Table, name: str, not_features: list[str]) -> bool:
    if name not in table or name in map(column_key, not_features) or not table.is_numeric(name):
        return False
    with suppress(InputError):  # titles such as 1917 and 300 among others
        table.numbers([name])
        return True
    return False


def split_cells(cells: pd.Series | None) -> pd.Series:
    """The entries of cells that hold lists, each indexed by the label of its cell."""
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


def join_cells(entries: pd.Series, count: int) -> pd.Series:
    """The reverse of `split_cells`, for `count` rows. A repeated entry is listed once."""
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
    """The members table's columns among `not_features`, with a row for each membership.

    Args:
        entries: The entry of the incidence matrix that each row of the table is. Of a membership
            that is listed twice, the first row counts.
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
    """The columns that `read_member_details` reads."""
    names = dict.fromkeys(map(column_key, not_features))
    reserved = ("hyperedge", "vertex", "rating")
    return [name for name in names if name in members and name not in reserved]

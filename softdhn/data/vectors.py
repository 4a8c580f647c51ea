"""A column with a vector in each cell, as one matrix, and back.

A cell is a list of numbers, or a sparse vector as Spark writes one: its `size`, and the `indices`
and `values` of the entries that are not 0.
"""

from collections.abc import Mapping
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import csr_array, vstack

from softdhn.data.tables.table import Table
from softdhn.nn.hypergraph.matrix import Array
from softdhn.utils.errors import InputError, note_count


def is_sparse_vector(cell: object) -> bool:
    return isinstance(cell, Mapping) and cell.keys() == {"size", "indices", "values"}


def read_vectors(table: Table, name: str, notes: list[str]) -> Array | None:
    """A row for each of the table's, if the column's cells are vectors of one length."""
    cells = table.cells(name).reset_index(drop=True).dropna()
    if len(cells) and all(map(is_sparse_vector, cells)):
        return _read_sparse(cells, len(table), f"{table.origin}: the column {name!r}")
    try:
        lengths = cells.map(len)
        filled = cells[lengths > 0]
        lengths = lengths[filled.index]
        if lengths.nunique() > 1:
            if np.asarray(filled.iloc[0]).dtype.kind == "f":
                notes.append(
                    f"the vectors of {name!r} in {table.origin} have from {lengths.min()} to "
                    f"{lengths.max()} entries, and need one length"
                )
            return None
        given = np.array([np.asarray(cell) for cell in filled])
    except (TypeError, ValueError):  # some cells are not lists, or are lists of lists
        return None
    if given.ndim != 2 or given.dtype.kind not in "fiub":
        return None
    rows = np.full((len(table), given.shape[1]), np.nan, np.float32)
    with np.errstate(over="ignore"):
        rows[filled.index] = given
    is_infinite = np.isinf(rows)
    what = f"infinite entries of {name!r}, read as blank, in {table.origin}"
    note_count(notes, is_infinite.sum(), what)
    rows[is_infinite] = np.nan
    return rows


def _read_sparse(cells: pd.Series, count: int, origin: str) -> csr_array:
    try:
        (width,) = {cell["size"] for cell in cells}
        rows = cells.index.repeat([len(cell["values"]) for cell in cells]).to_numpy(np.int32)
        columns = np.concatenate([cell["indices"] for cell in cells]).astype(np.int32)
        values = np.concatenate([cell["values"] for cell in cells]).astype(np.float32)
        return csr_array((np.asarray_chkfinite(values), (rows, columns)), (count, int(width)))
    except (TypeError, ValueError) as error:
        raise InputError(
            f"{origin} must hold sparse vectors of one size, with a finite value for each index"
        ) from error


def vector_cells(rows: Array) -> pd.Series:
    """The reverse of `read_vectors`."""
    if isinstance(rows, np.ndarray):
        return pd.Series(list(rows))
    return pd.Series(
        {"size": rows.shape[1], "indices": rows.indices[start:end], "values": rows.data[start:end]}
        for start, end in pairwise(rows.indptr)
    )


def take_rows(rows: Any, indices: np.ndarray, blank: float = np.nan) -> Any:
    """`rows[indices]`, with `blank` where an index is -1, or no entry if they are sparse."""
    if isinstance(rows, csr_array):
        return vstack([rows, csr_array((1, rows.shape[1]), dtype=rows.dtype)])[indices]
    result = np.full((len(indices), *rows.shape[1:]), blank, rows.dtype)
    is_found = indices >= 0
    result[is_found] = rows[indices[is_found]]
    return result


def as_sparse(rows: Array) -> csr_array:
    """The same vectors, in which a blank is 0."""
    return rows if isinstance(rows, csr_array) else csr_array(np.nan_to_num(rows))


def as_dense(rows: Array) -> np.ndarray:
    return rows if isinstance(rows, np.ndarray) else rows.toarray()


def replace_rows(rows: Array, places: np.ndarray, new: Array) -> Array:
    """A copy of `rows`, with those of `new` that are not blank at their `places`."""
    is_filled = ~np.isnan(new).all(1) if isinstance(new, np.ndarray) else np.diff(new.indptr) > 0
    chosen = np.arange(rows.shape[0])
    chosen[places[is_filled]] = rows.shape[0] + np.flatnonzero(is_filled)
    if isinstance(rows, np.ndarray):
        return np.vstack([rows, as_dense(new)])[chosen]
    return vstack([rows, as_sparse(new)])[chosen]


def stored_arrays(rows: Array) -> list[np.ndarray]:
    """All that a checksum must cover."""
    if isinstance(rows, np.ndarray):
        return [rows]
    indices = np.array(rows.shape), rows.indptr, rows.indices
    return [*(each.astype("<i4") for each in indices), rows.data]

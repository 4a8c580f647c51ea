"""Known histograms from a labels table, and one spelling for each topic."""

import numpy as np
import pandas as pd

from softdhn.data.bins import require_few_bins
from softdhn.data.clean_up import loose_key
from softdhn.data.tables.table import Table, likeness


def counts_from_table(table: Table, vertices: pd.Index) -> pd.DataFrame:
    """The numbers as written, vertices × bins. An unlabelled vertex has zeros."""
    bins = table.columns_besides("vertex")
    require_few_bins(table.origin, len(bins))
    ids, counts = table.ids("vertex"), table.numbers(bins)
    places = vertices.get_indexer(ids)
    if (places < 0).any():
        row = ids.index[np.argmin(places)]
        alike = vertices[loose_key(vertices).array == loose_key(ids[[row]])[row]]
        hint = f"; they have {alike[0]!a}, and this is {ids[row]!a}" if len(alike) else ""
        raise table.error(row, f"the vertex {ids[row]!r} is in neither members nor vertices{hint}")

    known = ~np.isnan(counts).all(1)
    ids, places, counts = ids[known], places[known], np.nan_to_num(counts[known])
    if (counts < 0).any():
        first, column = np.argwhere(counts < 0)[0]
        raise table.error(
            ids.index[first], f"{counts[first, column]:g} in column {bins[column]!r} is negative"
        )
    if (empty := ~counts.any(1)).any():
        row = ids.index[empty.argmax()]
        raise table.error(
            row, f"every bin of {ids[row]!r} is 0; leave them blank if its histogram is unknown"
        )

    # Rows for one vertex must agree in their shares. The largest of them is kept.
    written = np.zeros((len(vertices), len(bins)))
    order = np.argsort(counts.max(1, initial=0), kind="stable")
    written[places[order]] = counts[order]
    if (clash := (np.abs(_shares(written[places]) - _shares(counts)) > 1e-9).any(1)).any():
        vertex = ids.iloc[clash.argmax()]
        first, *_, last = ids.index[ids == vertex]
        raise table.error(last, f"{vertex!r} has another histogram here than in row {first}")
    return pd.DataFrame(written, columns=bins)


def shares_of(counts: pd.DataFrame) -> pd.DataFrame:
    return pd.DataFrame(_shares(counts.to_numpy()), columns=counts.columns)


def _shares(counts: np.ndarray) -> np.ndarray:
    largest = counts.max(1, keepdims=True, initial=0)
    scaled = counts / np.where(largest, largest, 1)  # so that the sum cannot overflow
    return scaled / scaled.sum(1, keepdims=True).clip(min=1)


def one_spelling(topics: pd.Series) -> pd.Series:
    """Topics that differ only in letter case, spacing or form get their commonest spelling."""
    spellings = commonest_first(topics)
    firsts = spellings.to_series().groupby(likeness(spellings)).transform("first")
    return topics.map(firsts).astype(str)


def commonest_first(values: pd.Series) -> pd.Index:
    """Ties are in sorted order, so the order of the rows changes nothing."""
    return values.value_counts().sort_index().sort_values(ascending=False, kind="stable").index

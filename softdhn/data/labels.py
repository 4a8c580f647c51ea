"""Known histograms, from a labels table or from the topics of each vertex's hyperedges."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from softdhn.data.bins import require_few_bins
from softdhn.data.tables.table import Decimal, Table, likeness
from softdhn.data.tables.table_files import read_table


def labels_from_table(table: Table, vertices: pd.Index) -> pd.DataFrame:
    """Shares, a row per vertex and a column per bin. An unlabelled vertex has zeros."""
    bins = table.columns_besides("vertex")
    require_few_bins(table.origin, len(bins))
    ids, counts = table.ids("vertex"), table.numbers(bins)
    places = vertices.get_indexer(ids)
    if (places < 0).any():
        row = ids.index[np.argmin(places)]
        alike = vertices[likeness(vertices) == likeness(pd.Index([ids[row]]))[0]]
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

    counts /= counts.max(1, keepdims=True, initial=0)  # so that the sum cannot overflow
    given = counts / counts.sum(1, keepdims=True)
    shares = np.zeros((len(vertices), len(bins)))
    shares[places] = given
    if (clash := (np.abs(shares[places] - given) > 1e-9).any(1)).any():
        vertex = ids.iloc[clash.argmax()]
        first, *_, last = ids.index[ids == vertex]
        raise table.error(last, f"{vertex!r} has another histogram here than in row {first}")
    return pd.DataFrame(shares, columns=bins)


def read_labels(
    path: Path, vertices: pd.Index, encoding: str, decimal: Decimal | None
) -> pd.DataFrame:
    """A user's file of labels, checked, as the table of a dataset folder."""
    shares = labels_from_table(read_table(path, ["vertex"], encoding, decimal), vertices)
    return shares.set_axis(vertices.rename("vertex"))[shares.any(axis=1).array].reset_index()


def labels_from_topics(origin: str, topics: pd.Series, incidence: csr_array) -> pd.DataFrame:
    """Each vertex's shares over those of its hyperedges that have a topic."""
    require_few_bins(f"the topic column of {origin}", topics.nunique())
    bins = pd.Index(sorted(topics.dropna().unique(), key=_natural_order))
    codes = bins.get_indexer(topics)
    known = np.flatnonzero(codes >= 0)
    one_hot = csr_array((np.ones(len(known)), (known, codes[known])), (len(topics), len(bins)))
    counts = (incidence @ one_hot).toarray()
    return pd.DataFrame(counts / counts.sum(1, keepdims=True).clip(min=1), columns=bins)


def one_spelling(topics: pd.Series) -> pd.Series:
    """Topics that differ only in letter case, spacing or form get their commonest spelling."""
    spellings = commonest_first(topics)
    firsts = spellings.to_series().groupby(likeness(spellings)).transform("first")
    return topics.map(firsts).astype(str)


def commonest_first(values: pd.Series) -> pd.Index:
    """Ties are in sorted order, so the order of the rows changes nothing."""
    return values.value_counts().sort_index().sort_values(ascending=False, kind="stable").index


def _natural_order(name: str) -> tuple[list[str], str]:
    return [
        part.zfill(20) if part.isdigit() else part for part in re.split(r"(\d+)", name.casefold())
    ], name

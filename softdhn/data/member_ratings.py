"""The optional `rating` column of the members table: the bin that each membership gave."""

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from softdhn.data.bins import Bins
from softdhn.data.notes import note
from softdhn.data.tables.table import Table
from softdhn.data.topics import places_among


def read_ratings(
    members: Table,
    pairs: tuple[np.ndarray, np.ndarray],
    incidence: csr_array,
    bins: Bins,
    notes: list[str],
) -> np.ndarray:
    """A bin's number, or -1, for each entry of `incidence`. `pairs` are the table's rows."""
    codes, written = pd.factorize(members.text("rating"))
    given = np.append(_bins_of(written, bins), -1)[codes]
    note(notes, ((codes >= 0) & (given < 0)).sum(), "ratings that name no bin, left out")
    entries, given = entry_numbers(incidence, *pairs)[given >= 0], given[given >= 0]
    ratings = np.full(incidence.nnz, -1, np.int16)
    ratings[entries] = given
    clashes = np.unique(entries[ratings[entries] != given])
    note(notes, len(clashes), "memberships with several ratings, left with none")
    ratings[clashes] = -1
    return ratings


def entry_numbers(incidence: csr_array, vertices: np.ndarray, hyperedges: np.ndarray) -> np.ndarray:
    """Where each membership stands among the stored entries of `incidence`."""
    stored, width = incidence.tocoo(), np.int64(incidence.shape[1])
    return np.searchsorted(stored.row * width + stored.col, vertices * width + hyperedges)


def _bins_of(written: pd.Index, bins: Bins) -> np.ndarray:
    """By the bin's name; or as a number, so that 4.0 is the bin named 4, or placed at 4."""
    places = places_among(written.tolist(), bins.names)
    values = _as_numbers(written)
    for numbers in (_as_numbers(pd.Index(bins.names)), np.array(bins.positions or [])):
        known = {number: place for place, number in enumerate(numbers.tolist())}
        places = np.where(places >= 0, places, [known.get(value, -1) for value in values])
    return places.astype(int)


def _as_numbers(text: pd.Index) -> np.ndarray:
    return pd.to_numeric(text.astype(str).str.replace(",", "."), errors="coerce").to_numpy(float)

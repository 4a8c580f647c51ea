"""The dataset's columns of places.

Papers and memberships have `institutions`, `countries` and `institution_spellings`. The last lists
entries such as "Tarn Univ = University of Tarn", so that a join can be taken back with no import.
"""

import numpy as np
import pandas as pd

from softdhn.bibliography.places.locating import STANDS_FOR, locate
from softdhn.data.details import as_cells, listed
from softdhn.data.notes import note
from softdhn.data.tables.table import places_of

SPELLINGS = "institution_spellings"
_EXPORTED = {"export_institutions": "institutions", "export_countries": "countries"}


def with_places(
    members: pd.DataFrame, hyperedges: pd.DataFrame, notes: list[str]
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The tables with these columns in place of the export's own. A paper has its authors' too."""
    rows = _addresses(members, hyperedges)
    members, hyperedges = (table.drop(columns=list(_EXPORTED)) for table in (members, hyperedges))
    hyperedges = hyperedges.drop(columns="address_order")
    if rows.empty:
        return members, hyperedges
    found = locate(rows)
    entries = {column: listed(found[column]) for column in (SPELLINGS, "countries")}
    entries = {"institutions": spelled(found[SPELLINGS])["institution"], **entries}
    for table, owners in ((members, rows["member"]), (hyperedges, rows["paper"])):
        for column, values in entries.items():
            own = values.set_axis(owners.to_numpy()[values.index])
            table[column] = as_cells(own[own.index >= 0], len(table)).array
    for column, what in (("institutions", "institution"), ("countries", "country")):
        unread = hyperedges[column].iloc[rows["paper"].unique()].isna().sum()
        note(notes, unread, f"papers whose addresses name no {what} that could be read")
    return members, hyperedges


def spelled(cells: pd.Series | None) -> pd.DataFrame:
    """A row for each `spelling` and its `institution`, indexed by the label of its cell."""
    entries = listed(cells)
    numbers, distinct = pd.factorize(entries)
    pairs = [entry.partition(STANDS_FOR) for entry in distinct]
    table = pd.DataFrame(
        [(spelling, institution or spelling) for spelling, _, institution in pairs],
        columns=["spelling", "institution"],
        dtype=str,
    )
    return table.iloc[numbers].set_axis(entries.index)


def _addresses(members: pd.DataFrame, hyperedges: pd.DataFrame) -> pd.DataFrame:
    """The rows that `locate` takes, each with its `member`'s row, or -1 if it is nobody's."""
    members, hyperedges = (t.reset_index(drop=True) for t in (members, hyperedges))
    papers = places_of(members["hyperedge"], hyperedges["hyperedge"])
    of_members = _rows(members, "affiliations", members["export_institutions"].notna())
    of_members = of_members.assign(member=of_members.index, paper=papers[of_members.index])

    # Web of Science lists a paper's unified names, and does not say of which address each is.
    is_tied = np.isin(hyperedges.index, papers[members["export_institutions"].notna()])
    unified = hyperedges["export_institutions"].mask(is_tied)
    lists = hyperedges[list(_EXPORTED)].assign(
        export_institutions=lambda table: table["export_institutions"].where(is_tied)
    )
    has_address = hyperedges["addresses"].notna() | hyperedges.index.isin(of_members["paper"])
    whole = lists[lists.notna().any(axis=1) | (unified.notna() & ~has_address)]
    loose = listed(hyperedges["addresses"]).to_frame("affiliation")
    of_papers = pd.concat([loose, whole.rename(columns=_EXPORTED)])
    of_papers = of_papers.assign(member=-1, paper=of_papers.index)

    # Old records tie no address to a name. If the paper has just one, it is everyone's.
    only = loose[~loose.index.duplicated(keep=False) & ~loose.index.isin(of_members["paper"])]
    sharers = np.flatnonzero(np.isin(papers, only.index))
    shared = only.loc[papers[sharers]].assign(member=sharers, paper=papers[sharers])

    # A unified name that is tied to no address still counts for its paper.
    listing = np.flatnonzero(unified.notna() & has_address)
    untied = pd.DataFrame({"member": -1, "paper": listing})

    rows = pd.concat([of_members, of_papers, shared, untied], ignore_index=True)
    rows = _in_the_exports_order(rows, hyperedges["address_order"])
    return rows.assign(unified=unified.array.take(rows["paper"].to_numpy(int)))


def _in_the_exports_order(rows: pd.DataFrame, orders: pd.Series) -> pd.DataFrame:
    addresses = listed(orders)
    known = pd.MultiIndex.from_arrays([addresses.index, addresses]).unique()
    ranks = known.get_indexer(pd.MultiIndex.from_frame(rows[["paper", "affiliation"]]))
    return rows.iloc[np.argsort(ranks, kind="stable")].reset_index(drop=True)


def _rows(table: pd.DataFrame, addresses: str, is_whole: pd.Series) -> pd.DataFrame:
    """A row for each address. Those that come with the export's own lists stay together."""
    is_whole = is_whole | table["export_countries"].notna()
    whole = table.loc[is_whole, [addresses, *_EXPORTED]]
    return pd.concat(
        [
            listed(table.loc[~is_whole, addresses]).to_frame("affiliation"),
            whole.rename(columns={addresses: "affiliation", **_EXPORTED}),
        ]
    )

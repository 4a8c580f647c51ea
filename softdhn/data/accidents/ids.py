"""Ids that would not join their tables, and rows that are no data."""

from collections.abc import Hashable, Sequence

import pandas as pd

from softdhn.data.accidents import Accidents
from softdhn.data.tables.cells import indices_in, is_among, is_not_data, is_number, loose_key
from softdhn.data.tables.table import Table

_LEADING_ZEROS = r"^0+(\d+)$"
_LAST_ROWS = 2  # a row of totals, and a fence below it


def drop_totals(
    table: Table, keys: Sequence[str], described: pd.Series, accidents: Accidents
) -> Table:
    """A table of pairs without a row of totals or a Markdown fence at its end.

    Args:
        keys: Its two columns of ids.
        described: The ids that other tables know.
    """
    header = list(table.frame.columns)
    left, right = sorted(keys, key=lambda key: header.index(table.cells(key).name))
    ids = table.text(left)
    partners = table.text(right)
    last = ids.tail(_LAST_ROWS).dropna()
    for row, name in last[is_not_data(last)].items():
        partner = partners[row]
        if name == partner or (ids == name).sum() > 1:
            continue
        finding = f"{table.origin}, row {row}: {name!r} looks like a row of totals or a fence"
        is_count = pd.notna(partner) and is_number(partner) and (partners == partner).sum() == 1
        if pd.isna(partner) or (is_count and not (described == partner).any()):
            if accidents.may_mend(name, finding, "the row is left out"):
                table = _without_row(table, row)
        elif not (described == name).any():
            accidents.stop(name, finding, "Delete the row")
    return table


def mend_ids(table: Table, key: str, known: pd.Series, subject: str, accidents: Accidents) -> Table:
    """Makes a table with a row for each id join `known`, which has each id once."""
    ids = table.text(key)
    if ids.isna().any():  # a row of totals is named in its first cell
        ids = ids.fillna(table.frame.iloc[:, 0].astype(str).str.strip())
    unmatched = ids[~is_among(ids, known).array].dropna()
    if unmatched.empty:
        return table
    for row, name in unmatched[is_not_data(unmatched)].items():
        finding = f"{table.origin}, row {row}: {name!r} is a row of totals or a fence"
        if accidents.may_mend(name, finding, "it is left out"):
            table = _without_row(table, row)
    # An id that has a row under its own spelling is not what another spelling means.
    rowless = known[~is_among(known, table.ids(key)).array]
    return _respell(table, [key], known, rowless, subject, accidents)


def require_common_id(
    table: Table, key: str, known: pd.Series, subject: str, accidents: Accidents
) -> None:
    """Stops at a table that describes none of the `known` ids."""
    ids = table.ids(key)
    is_apart = len(ids) and len(known) and not is_among(ids, known).any()
    if is_apart and table.columns_besides(key):
        finding = (
            f"{table.origin} has no {key} in common with the members: its ids are like "
            f"{ids.iloc[0]!r}, and theirs are like {known.iloc[0]!r}"
        )
        accidents.stop(subject, finding, "Use the same ids in both")


def mend_link_ids(links: Table, hyperedges: pd.Series, accidents: Accidents) -> Table:
    """Makes the links join the hyperedges, and stops if none does."""
    links = _respell(links, ["source", "target"], hyperedges, hyperedges, "links", accidents)
    sources = links.ids("source")
    targets = links.ids("target")
    is_known = (indices_in(sources, hyperedges) >= 0) & (indices_in(targets, hyperedges) >= 0)
    if len(links) and len(hyperedges) and not is_known.any():
        finding = (
            f"{links.origin}: no link joins two hyperedges. The first is from {sources.iloc[0]!r} "
            f"to {targets.iloc[0]!r}, and the hyperedges are like {hyperedges.iloc[0]!r}"
        )
        accidents.stop("links", finding, "Use the hyperedges' ids, or leave the links out")
    return links


def _without_row(table: Table, row: Hashable) -> Table:
    return table.only(table.frame.index.to_series() != row)


def _respell(
    table: Table,
    keys: Sequence[str],
    known: pd.Series,
    candidates: pd.Series,
    subject: str,
    accidents: Accidents,
) -> Table:
    """Replaces each id that is not `known` by the one of `candidates` that is like it."""
    ids = pd.concat([table.ids(key) for key in keys], ignore_index=True)
    unknown = ids[indices_in(ids, known) < 0].drop_duplicates()
    if unknown.empty or candidates.empty:
        return table
    wanted = loose_key(unknown)
    offered = loose_key(candidates)
    # A spreadsheet drops leading zeros, but from all of a column.
    if not all(column.str.match(_LEADING_ZEROS).any() for column in (ids, known)):
        wanted = wanted.str.replace(_LEADING_ZEROS, r"\1", regex=True)
        offered = offered.str.replace(_LEADING_ZEROS, r"\1", regex=True)
    matches = indices_in(wanted, offered)
    misspelled = unknown[matches >= 0]
    matches = matches[matches >= 0]
    if misspelled.empty:
        return table

    is_ambiguous = offered.duplicated(keep=False).to_numpy()[matches]
    if is_ambiguous.any():
        first = is_ambiguous.argmax()
        one, other, *_ = candidates[offered == offered.iloc[matches[first]]]
        finding = f"{table.origin}: {misspelled.iloc[first]!a} may mean {one!a} or {other!a}"
        accidents.stop(subject, finding, "Spell it as the members do")
        return table
    spellings = pd.Series(candidates.array[matches], misspelled.array)
    finding = (
        f"{table.origin}: ids are spelled otherwise than in the members "
        f"({misspelled.iloc[0]!a} for {spellings.iloc[0]!a}; {len(misspelled):,} in all)"
    )
    if not accidents.may_mend(subject, finding, "they are read as those"):
        return table
    return table.with_columns(
        {key: table.ids(key).map(spellings).fillna(table.ids(key)) for key in keys}
    )

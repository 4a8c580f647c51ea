"""The institutions and countries of all the addresses of an import."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import pandas as pd

from softdhn.bibliography.institutions.addresses import (
    DEPARTMENT,
    Address,
    addresses_in,
    is_abbreviated,
)
from softdhn.bibliography.institutions.keys import country_code, name_key
from softdhn.bibliography.institutions.spellings import Spelling, Spellings
from softdhn.bibliography.institutions.unified import USUAL, PaperAddresses, Place, UnifiedNames
from softdhn.data.attributes import LIST_MARK, join_cells, split_cells
from softdhn.data.tables.cells import indices_in
from softdhn.utils.errors import note_count

STANDS_FOR = " = "
FIELDS = ["affiliation", "institutions", "countries"]

_WITH_ID = re.compile(r"(.*?)(?: \[([^][]+)\])?")

Pairs = tuple[tuple[Spelling, Spelling], ...]  # as an address has it, and as the database does


class _Entry(NamedTuple):
    """One distinct row. `own` has the database's names, each with its id or a blank."""

    text: str
    addresses: list[Address]
    own: list[tuple[str, str]]
    countries: tuple[str, ...]

    @property
    def country(self) -> str:
        return self.countries[0] if len(self.countries) == 1 else ""


def locate(addresses: pd.DataFrame) -> pd.DataFrame:
    """The `institution_spellings` and `countries` of each row, as lists in a cell.

    Args:
        addresses: A row for each `paper` and `affiliation`. Where the export has them, also the
            lists `institutions` ("name" or "name [id]") and `countries` of that address, and the
            paper's list of `unified` names. A paper's rows are in the export's order. One with
            no address gets the unified names that are tied to none.
    """
    fields = [_numbered(addresses, name) for name in FIELDS]
    entry_of_row, firsts = _distinct(*(numbers for numbers, _ in fields))
    affiliations = fields[0][1]
    are_abbreviated = sum(map(is_abbreviated, affiliations)) > USUAL * len(affiliations)
    entries = [
        _entry(are_abbreviated, *(texts[numbers[row]] for numbers, texts in fields))
        for row in firsts.tolist()
    ]
    # A use is an address on a paper, however many authors have it.
    papers = _numbered(addresses, "paper")[0]
    lists, unified = _numbered(addresses, "unified")
    use_of_row, firsts = _distinct(papers, lists, entry_of_row)
    entry_of_use = entry_of_row[firsts]

    spellings = Spellings()
    counts = np.bincount(entry_of_use, minlength=len(entries)).tolist()
    spelled = _spelled(entries, counts, spellings)
    found = [spelled[entry] for entry in entry_of_use.tolist()]
    by_paper: defaultdict[int, dict[int, _Entry]] = defaultdict(dict)
    names_of = {}
    for use, row in enumerate(firsts.tolist()):
        if unified[lists[row]]:
            by_paper[papers[row]][use] = entries[entry_of_use[use]]
            names_of[papers[row]] = [name for name, _ in _with_ids(unified[lists[row]])]
    if by_paper:
        _unify([(uses, names_of[paper]) for paper, uses in by_paper.items()], found, spellings)

    names = spellings.institutions()
    cells = {
        pairs: _cell(
            STANDS_FOR.join(map(fit_for_a_cell, (spellings.uses[written].name, names[own])))
            for written, own in pairs
            if own in names
        )
        for pairs in set(found)
    }
    columns = {
        "institution_spellings": pd.array([cells[own] for own in found], dtype=str)[use_of_row],
        "countries": pd.array([_cell(each.countries) for each in entries], dtype=str)[entry_of_row],
    }
    return pd.DataFrame(columns, addresses.index)


def fit_for_a_cell(name: str) -> str:
    return " ".join(name.replace(";", ",").split()).replace(STANDS_FOR, " - ")


def _entry(among_abbreviated: bool, affiliation: str, institutions: str, countries: str) -> _Entry:
    addresses, own = addresses_in(affiliation, among_abbreviated), []
    for name, number in dict.fromkeys(_with_ids(institutions)):
        # Dimensions leaves an address that it does not know as it was written.
        inside = addresses_in(name) if "," in name and not number else []
        has_country = any(each.country for each in inside) and name.count(",") > 1
        if has_country or (inside and DEPARTMENT.match(name_key(name))):
            addresses = addresses or inside
            own += [(each, "") for address in inside for each in address.names]
        else:
            own.append((name, number))
    codes = list(filter(None, map(country_code, _split(countries))))
    codes = codes or [each.country for each in addresses if each.country]
    return _Entry(affiliation, addresses, own, tuple(dict.fromkeys(codes)))


def _spelled(entries: list[_Entry], counts: list[int], spellings: Spellings) -> list[Pairs]:
    """Each entry's own names if it has any, or else those in its text."""
    seen: defaultdict[str, Counter[tuple[str, str]]] = defaultdict(Counter)
    for entry, count in zip(entries, counts, strict=True):
        for name, number in entry.own:
            if number:
                seen[number][name, entry.country] += count
    by_id = {
        number: min(pairs, key=lambda pair: (not pair[1], -pairs[pair], pair))
        for number, pairs in seen.items()
    }

    found: list[Pairs] = []
    meant: defaultdict[Spelling, Counter[Spelling]] = defaultdict(Counter)
    for entry, count in zip(entries, counts, strict=True):
        written = tuple(
            spellings.add(
                name, each.country or entry.country, each.towns, count, is_guess=each.is_guess
            )
            for each in entry.addresses
            for name in each.names
        )
        own = tuple(
            spellings.add(*by_id.get(number, (name, entry.country)), count=count, is_own=True)
            for name, number in entry.own
        )
        if len(written) == len(own) == 1:
            meant[written[0]][own[0]] += count
        is_tied = len(written) == len(own) == 1
        found.append(((written[0], own[0]),) if is_tied else tuple((e, e) for e in own or written))
    for spelling, votes in sorted(meant.items()):
        best = min(votes, key=lambda each: (-votes[each], each))
        if votes[best] > USUAL * votes.total():
            spellings.lead(spelling, best)
    return found


def _unify(
    papers: list[tuple[dict[int, _Entry], list[str]]],
    found: list[Pairs],
    spellings: Spellings,
) -> None:
    """Puts the papers' unified names in place of their uses' spellings in `found`."""

    def place(use: int, entry: _Entry) -> Place:
        organisation = found[use][0][0] if found[use] else Spelling("", entry.country)
        towns = tuple(town for address in entry.addresses for town in address.towns)
        return Place(entry.text, organisation, towns, entry.country)

    places = [
        {use: place(use, each) for use, each in uses.items() if each.text} for uses, _ in papers
    ]
    unified = UnifiedNames(
        [
            PaperAddresses(list(own.values()), names)
            for own, (_, names) in zip(places, papers, strict=True)
        ]
    )
    for (uses, listed), own_places, ties in zip(papers, places, unified.ties, strict=True):
        names_of = dict(zip(own_places, ties, strict=True))
        untied = set(listed).difference(*ties)
        for use, entry in uses.items():
            # No country: the database has told namesakes apart, and a body may work abroad.
            names = sorted(names_of.get(use, untied))
            own = {name: spellings.add(name, "", is_own=True) for name in names}
            for each in own.values():
                spellings.uses[each].countries[entry.country] += 1
            first = found[use][0][0] if found[use] else None
            if first and (usual := unified.usual.get(first)) in own:
                spellings.lead(first, own[usual])
            found[use] = tuple((first or each, each) for each in own.values()) or found[use]


def _numbered(table: pd.DataFrame, column: str) -> tuple[np.ndarray, list[str]]:
    """Each row's place among the column's distinct texts. A missing one is blank."""
    if column not in table:
        return np.zeros(len(table), np.int64), [""]
    numbers, texts = pd.factorize(table[column])
    return numbers + 1, ["", *texts.tolist()]


def _distinct(*columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each row's place among the distinct rows, and the first row of each of those."""
    numbers = columns[0]
    for column in columns[1:]:
        numbers = pd.factorize(numbers.astype(np.int64) * (column.max(initial=0) + 1) + column)[0]
    return numbers, np.unique(numbers, return_index=True)[1]


def _split(cell: str) -> list[str]:
    return [entry for each in cell.split(";") if (entry := " ".join(each.split()))]


def _with_ids(cell: str) -> list[tuple[str, str]]:
    matches = filter(None, map(_WITH_ID.fullmatch, _split(cell)))
    return [(match[1], match[2] or "") for match in matches]


def _cell(entries: Iterable[str]) -> str | None:
    return LIST_MARK.join(dict.fromkeys(filter(None, entries))) or None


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
    entries = {column: split_cells(found[column]) for column in (SPELLINGS, "countries")}
    entries = {"institutions": spelling_pairs(found[SPELLINGS])["institution"], **entries}
    for table, owners in ((members, rows["member"]), (hyperedges, rows["paper"])):
        for column, values in entries.items():
            own = values.set_axis(owners.to_numpy()[values.index])
            table[column] = join_cells(own[own.index >= 0], len(table)).array
    for column, what in (("institutions", "institution"), ("countries", "country")):
        unread = hyperedges[column].iloc[rows["paper"].unique()].isna().sum()
        note_count(notes, unread, f"papers whose addresses name no {what} that could be read")
    return members, hyperedges


def spelling_pairs(cells: pd.Series | None) -> pd.DataFrame:
    """A row for each `spelling` and its `institution`, indexed by the label of its cell."""
    entries = split_cells(cells)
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
    papers = indices_in(members["hyperedge"], hyperedges["hyperedge"])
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
    loose = split_cells(hyperedges["addresses"]).to_frame("affiliation")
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
    addresses = split_cells(orders)
    known = pd.MultiIndex.from_arrays([addresses.index, addresses]).unique()
    ranks = known.get_indexer(pd.MultiIndex.from_frame(rows[["paper", "affiliation"]]))
    return rows.iloc[np.argsort(ranks, kind="stable")].reset_index(drop=True)


def _rows(table: pd.DataFrame, addresses: str, is_whole: pd.Series) -> pd.DataFrame:
    """A row for each address. Those that come with the export's own lists stay together."""
    is_whole = is_whole | table["export_countries"].notna()
    whole = table.loc[is_whole, [addresses, *_EXPORTED]]
    return pd.concat(
        [
            split_cells(table.loc[~is_whole, addresses]).to_frame("affiliation"),
            whole.rename(columns={addresses: "affiliation", **_EXPORTED}),
        ]
    )

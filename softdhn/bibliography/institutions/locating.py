"""The institutions and countries of all the addresses of an import.

Papers and memberships get the columns `institutions`, `countries` and `institution_spellings`.
The last lists entries such as "Tarn Univ = University of Tarn", so that a join can be taken back
with no new import.
"""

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
from softdhn.bibliography.institutions.unified import (
    USUAL,
    PaperAddress,
    PaperAddresses,
    UnifiedNames,
)
from softdhn.data.attributes import LIST_MARK, join_cells, split_cells
from softdhn.data.tables.cells import indices_in
from softdhn.utils.errors import note_count

SPELLINGS = "institution_spellings"
STANDS_FOR = " = "

_EXPORTED = {"export_institutions": "institutions", "export_countries": "countries"}
_WITH_ID = re.compile(r"(.*?)(?: \[([^][]+)\])?")

# The institutions of one address, each as the address has it and as the database does.
_SpellingPairs = tuple[tuple[Spelling, Spelling], ...]


class _Entry(NamedTuple):
    """One distinct affiliation, with what the export says of it.

    Attributes:
        unified: The database's names for it, each with its id or a blank.
    """

    text: str
    addresses: list[Address]
    unified: list[tuple[str, str]]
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
    entries, entry_of_row = _distinct_entries(addresses)
    # A use is an address on a paper, however many authors have it.
    papers, _ = _factorize(addresses, "paper")
    list_of_row, unified_lists = _factorize(addresses, "unified")
    use_of_row, first_rows = _distinct_rows(papers, list_of_row, entry_of_row)
    entry_of_use = entry_of_row[first_rows]

    spellings = Spellings()
    counts = np.bincount(entry_of_use, minlength=len(entries)).tolist()
    pairs_of_entry = _count_spellings(entries, counts, spellings)
    pairs_of_use = [pairs_of_entry[entry] for entry in entry_of_use.tolist()]

    uses_of_paper: defaultdict[int, dict[int, _Entry]] = defaultdict(dict)
    names_of_paper = {}
    for use, row in enumerate(first_rows.tolist()):
        if unified := unified_lists[list_of_row[row]]:
            uses_of_paper[papers[row]][use] = entries[entry_of_use[use]]
            names_of_paper[papers[row]] = [name for name, _ in _with_ids(unified)]
    if uses_of_paper:
        listing = [(uses, names_of_paper[paper]) for paper, uses in uses_of_paper.items()]
        _unify(listing, pairs_of_use, spellings)

    names = spellings.institutions()
    cell_of_pairs = {
        pairs: _cell(
            STANDS_FOR.join(map(fit_for_a_cell, (spellings.uses[written].name, names[meant])))
            for written, meant in pairs
            if meant in names
        )
        for pairs in set(pairs_of_use)
    }
    of_uses = pd.array([cell_of_pairs[pairs] for pairs in pairs_of_use], dtype=str)
    countries = pd.array([_cell(entry.countries) for entry in entries], dtype=str)
    columns = {SPELLINGS: of_uses[use_of_row], "countries": countries[entry_of_row]}
    return pd.DataFrame(columns, addresses.index)


def _distinct_entries(addresses: pd.DataFrame) -> tuple[list[_Entry], np.ndarray]:
    """Each distinct affiliation, read once, and the index among them of each row."""
    columns = [_factorize(addresses, name) for name in ("affiliation", "institutions", "countries")]
    entry_of_row, first_rows = _distinct_rows(*(codes for codes, _ in columns))
    _, affiliations = columns[0]
    are_abbreviated = sum(map(is_abbreviated, affiliations)) > USUAL * len(affiliations)
    entries = [
        _entry(are_abbreviated, *(texts[codes[row]] for codes, texts in columns))
        for row in first_rows.tolist()
    ]
    return entries, entry_of_row


def fit_for_a_cell(name: str) -> str:
    """A name without the marks that part the entries of a cell."""
    return " ".join(name.replace(";", ",").split()).replace(STANDS_FOR, " - ")


def _entry(among_abbreviated: bool, affiliation: str, institutions: str, countries: str) -> _Entry:
    addresses = addresses_in(affiliation, among_abbreviated)
    unified = []
    for name, id in dict.fromkeys(_with_ids(institutions)):
        # Dimensions leaves an address that it does not know as it was written.
        inside = addresses_in(name) if "," in name and not id else []
        has_country = any(address.country for address in inside) and name.count(",") > 1
        if has_country or (inside and DEPARTMENT.match(name_key(name))):
            addresses = addresses or inside
            unified += [(each, "") for address in inside for each in address.names]
        else:
            unified.append((name, id))
    codes = list(filter(None, map(country_code, _split(countries))))
    codes = codes or [address.country for address in addresses if address.country]
    return _Entry(affiliation, addresses, unified, tuple(dict.fromkeys(codes)))


def _count_spellings(
    entries: list[_Entry], counts: list[int], spellings: Spellings
) -> list[_SpellingPairs]:
    """Adds the entries to `spellings`. Gives each its unified names, or else those in its text."""
    by_id = _usual_name_of_ids(entries, counts)
    found: list[_SpellingPairs] = []
    votes_of: defaultdict[Spelling, Counter[Spelling]] = defaultdict(Counter)
    for entry, count in zip(entries, counts, strict=True):
        written = [
            spellings.add(
                name, each.country or entry.country, each.towns, count, is_guess=each.is_guess
            )
            for each in entry.addresses
            for name in each.names
        ]
        unified = [
            spellings.add(*by_id.get(id, (name, entry.country)), count=count, is_unified=True)
            for name, id in entry.unified
        ]
        if len(written) == len(unified) == 1:
            votes_of[written[0]][unified[0]] += count
            found.append(((written[0], unified[0]),))
        else:
            found.append(tuple((spelling, spelling) for spelling in unified or written))
    for spelling, votes in sorted(votes_of.items()):
        best = min(votes, key=lambda each: (-votes[each], each))
        if votes[best] > USUAL * votes.total():
            spellings.redirect(spelling, best)
    return found


def _usual_name_of_ids(entries: list[_Entry], counts: list[int]) -> dict[str, tuple[str, str]]:
    """The commonest name and country of each of the database's ids. One with a country wins."""
    seen: defaultdict[str, Counter[tuple[str, str]]] = defaultdict(Counter)
    for entry, count in zip(entries, counts, strict=True):
        for name, id in entry.unified:
            if id:
                seen[id][name, entry.country] += count
    return {
        id: min(pairs, key=lambda pair: (not pair[1], -pairs[pair], pair))
        for id, pairs in seen.items()
    }


def _unify(
    papers: list[tuple[dict[int, _Entry], list[str]]],
    pairs_of_use: list[_SpellingPairs],
    spellings: Spellings,
) -> None:
    """Puts the papers' unified names in place of the spellings in `pairs_of_use`.

    Args:
        papers: Each paper's entries by use, and its list of unified names.
    """

    def first_written(use: int) -> Spelling | None:
        return pairs_of_use[use][0][0] if pairs_of_use[use] else None

    def address(use: int, entry: _Entry) -> PaperAddress:
        organisation = first_written(use) or Spelling("", entry.country)
        towns = tuple(town for each in entry.addresses for town in each.towns)
        return PaperAddress(entry.text, organisation, towns, entry.country)

    addresses = [
        {use: address(use, entry) for use, entry in uses.items() if entry.text}
        for uses, _ in papers
    ]
    alignment = UnifiedNames(
        [
            PaperAddresses(list(by_use.values()), names)
            for by_use, (_, names) in zip(addresses, papers, strict=True)
        ]
    )
    for (uses, listed), by_use, ties in zip(papers, addresses, alignment.ties, strict=True):
        names_of_use = dict(zip(by_use, ties, strict=True))
        untied = set(listed).difference(*ties)
        for use, entry in uses.items():
            # No country: the database has told namesakes apart, and a body may work abroad.
            names = sorted(names_of_use.get(use, untied))
            unified = {name: spellings.add(name, "", is_unified=True) for name in names}
            for spelling in unified.values():
                spellings.uses[spelling].countries[entry.country] += 1
            written = first_written(use)
            if written and alignment.usual.get(written) in unified:
                spellings.redirect(written, unified[alignment.usual[written]])
            if unified:
                pairs_of_use[use] = tuple((written or each, each) for each in unified.values())


def _factorize(table: pd.DataFrame, column: str) -> tuple[np.ndarray, list[str]]:
    """Each row's index among a column's distinct texts, and those. A missing one is blank."""
    if column not in table:
        return np.zeros(len(table), np.int64), [""]
    numbers, texts = pd.factorize(table[column])
    return numbers + 1, ["", *texts.tolist()]


def _distinct_rows(*columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each row's index among the distinct rows, and the first row of each of those."""
    numbers = columns[0]
    for column in columns[1:]:
        numbers = pd.factorize(numbers.astype(np.int64) * (column.max(initial=0) + 1) + column)[0]
    return numbers, np.unique(numbers, return_index=True)[1]


def _split(cell: str) -> list[str]:
    entries = (" ".join(entry.split()) for entry in cell.split(";"))
    return list(filter(None, entries))


def _with_ids(cell: str) -> list[tuple[str, str]]:
    matches = filter(None, map(_WITH_ID.fullmatch, _split(cell)))
    return [(match[1], match[2] or "") for match in matches]


def _cell(entries: Iterable[str]) -> str | None:
    return LIST_MARK.join(dict.fromkeys(filter(None, entries))) or None


def add_institutions(
    members: pd.DataFrame, hyperedges: pd.DataFrame, notes: list[str]
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The tables with our columns in place of the export's own. A paper has its authors' too."""
    rows = _all_address_rows(members, hyperedges)
    members = members.drop(columns=list(_EXPORTED))
    hyperedges = hyperedges.drop(columns=[*_EXPORTED, "address_order"])
    if rows.empty:
        return members, hyperedges
    found = locate(rows)
    entries = {
        "institutions": spelling_pairs(found[SPELLINGS])["institution"],
        SPELLINGS: split_cells(found[SPELLINGS]),
        "countries": split_cells(found["countries"]),
    }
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


def _all_address_rows(members: pd.DataFrame, hyperedges: pd.DataFrame) -> pd.DataFrame:
    """The rows that `locate` takes, each with its `member`'s row, or -1 if it is nobody's."""
    members = members.reset_index(drop=True)
    hyperedges = hyperedges.reset_index(drop=True)
    papers = indices_in(members["hyperedge"], hyperedges["hyperedge"])
    of_members = _address_rows(members, "affiliations", members["export_institutions"].notna())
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


def _address_rows(table: pd.DataFrame, addresses: str, is_whole: pd.Series) -> pd.DataFrame:
    """A row for each address. Those that come with the export's own lists stay together."""
    is_whole = is_whole | table["export_countries"].notna()
    whole = table.loc[is_whole, [addresses, *_EXPORTED]]
    return pd.concat(
        [
            split_cells(table.loc[~is_whole, addresses]).to_frame("affiliation"),
            whole.rename(columns={addresses: "affiliation", **_EXPORTED}),
        ]
    )

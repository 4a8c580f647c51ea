"""A roster: the people of interest, such as a department or a committee, found in a dataset."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import compress
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from softdhn.bibliography.authors.bylines import emails_in, read_byline
from softdhn.bibliography.authors.index import PeopleIndex, PersonMatch
from softdhn.bibliography.authors.search import NameSearch
from softdhn.bibliography.identifiers import orcid_in
from softdhn.bibliography.names import parse_author
from softdhn.data.dataset import Dataset
from softdhn.data.tables.cells import is_not_data
from softdhn.data.tables.reading import START_WITHIN, is_parquet, read_grid, read_table
from softdhn.data.tables.table import Table
from softdhn.utils.errors import InputError, some_names, warn
from softdhn.utils.files import numbered_lines

# A line of a roster, in plain values that the log can store: `name`, `ids` and `load`. A table may
# add lists of `emails`, of `affiliations`, and of the columns that are filled and `unread`.
RosterEntry = dict[str, Any]

CANDIDATES_SHOWN = 8  # for an entry that fits several people
# Why an entry is left out, as roster_names.csv says it and as the summary does.
_PROBLEMS = {
    "matches nobody": "matching nobody",
    "only resembles": "only resembling someone (give their id)",
    "fits several": "fitting several people (give an id or an ORCID)",
}
# The headers of each kind of column, with all but their letters taken out.
_HEADERS = {
    "id": r"vertex|orcid\w*|(scopus|openalex)?(researcher|author|reviewer|person)?id",
    "name": r"(full|author|reviewer|member|display|staff)?names?"
    r"|(author|reviewer|(staff|pc)?member|researcher|person)s?",
    "given": r"(first|given|fore)names?|first",
    "surname": r"(last|family|sur)name|last",
    "load": r"(max(imum)?|paper|review(er|ing)?)*(load|limit|quota|capacity)"
    r"|max(imum)?((number|num|no)(of)?)?(papers|reviews|assignments)?",
    "emails": r"\w*mails?(address(es)?)?",
    "affiliations": r"\w*(affiliation|institution|institute|organi[sz]ation|university|employer)s?"
    r"|company",
}
_NUMBERING = re.compile(r"^(?:[-*•]|\d{1,4}[.)])\s+")
_WITH_LOAD = re.compile(r"(.+?)\s*[,;\t]\s*(\d{1,3})")


@dataclass(frozen=True, eq=False)
class Roster:
    """A roster's people in one dataset. An entry that fits no one, or several, is left out.

    Attributes:
        vertices: The numbers of the people, each once, in the order of the entries.
        loads: For each, the most papers that they take; NaN if the roster does not say.
        table: For each `entry`, its `vertex`, `name` and `papers`, or a `problem` and `candidates`.
        found: Each entry that fits one person, after that person's number.
    """

    entries: list[RosterEntry]
    vertices: np.ndarray
    loads: np.ndarray
    table: pd.DataFrame
    found: list[tuple[int, RosterEntry]]

    @classmethod
    def from_file(cls, file: Path, dataset: Dataset, encoding: str = "utf-8") -> "Roster":
        return cls.from_entries(read_roster_entries(file, encoding), dataset)

    @classmethod
    def from_entries(cls, entries: Sequence[RosterEntry], dataset: Dataset) -> "Roster":
        index = PeopleIndex(dataset)
        rows = []
        found = []
        loads: dict[int, float] = {}
        for entry in entries:
            match = _find_person(entry, index)
            rows.append(_table_row(entry, match, dataset))
            if match.sure is not None:
                found.append((match.sure, entry))
                load = np.nan if entry["load"] is None else entry["load"]
                loads[match.sure] = np.fmin(loads.get(match.sure, np.nan), load)
        types = dict.fromkeys(["entry", "vertex", "name", "papers", "problem", "candidates"], str)
        table = pd.DataFrame(rows, columns=list(types)).astype(types | {"papers": int})
        vertices = np.array(list(loads), int)
        return cls(list(entries), vertices, np.array(list(loads.values())), table, found)

    @cached_property
    def emails(self) -> list[tuple[int, str]]:
        """Pairs of a vertex and an address."""
        return [
            (vertex, address)
            for vertex, entry in self.found
            for address in emails_in("; ".join([entry["name"], *entry.get("emails", [])]))
        ]

    @cached_property
    def affiliations(self) -> list[tuple[int, str]]:
        """Pairs of a vertex and an affiliation, from a column or from beside the name."""
        return [
            (vertex, text)
            for vertex, entry in self.found
            for text in (*entry.get("affiliations", []), *_split_name(entry["name"])[1])
        ]

    @cached_property
    def spellings(self) -> NameSearch:
        """Finds the people by the roster's names for them, which their papers may not have."""
        names = (
            (vertex, parse_author(_split_name(entry["name"])[0])) for vertex, entry in self.found
        )
        return NameSearch((vertex, name) for vertex, name in names if name and name.parts[1])

    @property
    def unread_columns(self) -> list[str]:
        names = (name for entry in self.entries for name in entry.get("unread", []))
        return list(dict.fromkeys(names))

    @property
    def problems(self) -> pd.DataFrame:
        """The entries that were left out."""
        table = self.table.loc[self.table["problem"].notna(), ["entry", "problem", "candidates"]]
        return table.reset_index(drop=True)

    @property
    def notes(self) -> list[str]:
        """A sentence for each kind of problem."""
        return [
            f"Left out of the roster for {_PROBLEMS[str(problem)]}: "
            f"{some_names([repr(entry) for entry in rows['entry']])}."
            for problem, rows in self.problems.groupby("problem")
        ]


def _table_row(entry: RosterEntry, match: PersonMatch, dataset: Dataset) -> tuple[Any, ...]:
    written = entry["name"] or " ".join(entry["ids"])
    ids = dataset.vertices
    names = dataset.vertex_names
    if match.sure is not None:
        papers = int(dataset.hypergraph.vertex_degrees[match.sure])
        return written, ids[match.sure], names[match.sure], papers, None, None
    problem = list(_PROBLEMS)[min(len(match.possible), 2)]
    candidates = [f"{names[each]} ({ids[each]})" for each in match.possible[:CANDIDATES_SHOWN]]
    return written, None, None, 0, problem, "; ".join(candidates) or None


def _find_person(entry: RosterEntry, index: PeopleIndex) -> PersonMatch:
    """A name is tried as it is written, as it may be an id, and then without its trimmings."""
    name = entry["name"]
    ids = entry["ids"]
    match = index.find(name, ids)
    bare_name, _ = _split_name(name)
    if bare_name.isupper():  # or a short surname reads as initials
        bare_name = bare_name.title()
    if match.sure is None and bare_name != name:
        bare_match = index.find(bare_name, [*ids, orcid_in(name)])
        return bare_match if bare_match.possible else match
    if match.sure is not None and name and any(map(str.isdigit, ids)):
        # A number may be the user's own, which is someone else's id by chance.
        with_that_name = index.find(name).possible
        if with_that_name and match.sure not in with_that_name:
            return PersonMatch(None, [match.sure, *with_that_name])
    return match


def _split_name(line: str) -> tuple[str, list[str]]:
    """The name and what stands beside it, in "Dr Ada Ash (Tarn University)" or "Ada Ash - Tarn"."""
    byline = read_byline(re.sub(r"(?<=\w\w)\s[-–—]\s(.*)", r" (\1)", line))
    name, *rest = byline.names or [""]
    return (line, []) if ";" in line and rest else (name, rest + byline.asides)


def read_roster_entries(file: Path, encoding: str = "utf-8") -> list[RosterEntry]:
    """Reads a table with a header, or a list with an id, an ORCID or a name on each line."""
    if is_parquet(file):
        read = _entries_in_table(read_table(file, []))
    elif grid := read_grid(file, _is_header, encoding):
        read = _entries_in_table(grid.with_header(str(file), None))
    else:
        read = _entries_in_lines(_read_lines(file, encoding))
    entries = [entry for entry in read if entry["name"] or entry["ids"]]
    names = pd.Series([entry["name"] for entry in entries], dtype=str)
    entries = list(compress(entries, ~is_not_data(names)))
    if not entries:
        raise InputError(f"{file} names nobody; give an id, an ORCID or a name on each line")
    return entries


def _column_kind(header: object) -> str:
    """A key of `_HEADERS`, or blank."""
    word = re.sub("[^a-z]", "", str(header).lower())
    return next((kind for kind, pattern in _HEADERS.items() if re.fullmatch(pattern, word)), "")


def _heads_people(cell: str) -> bool:
    return _column_kind(cell) in ("id", "name", "surname") and not re.search(r"\d", cell)


def _is_header(row: list[str]) -> bool:
    """A single column is read as a list, as the names in it may hold commas and no quotes."""
    has_number = any(cell.strip().isdigit() for cell in row)
    return sum(map(bool, row)) > 1 and not has_number and any(map(_heads_people, row))


def _entries_in_table(table: Table) -> Iterator[RosterEntry]:
    columns: dict[str, list[pd.Series]] = {kind: [] for kind in _HEADERS}
    loads = np.full(len(table), np.nan)
    unread = []
    for header in table.columns_besides():
        kind = _column_kind(header)
        if kind == "load":
            loads = _read_loads(table, header)
        elif kind:
            columns[kind].append(table.text(header).fillna(""))
        elif table.cells(header).notna().any():
            unread.append(header)
    if unread:
        warn(f"{table.origin}: these columns were not read: {some_names(unread)}")
    is_filled = table.frame[unread].notna()
    for row, load in zip(table.frame.index, loads, strict=True):
        cells = {kind: [each[row] for each in columns[kind] if each[row]] for kind in columns}
        entry = {
            "name": _whole_name(cells["name"], cells["given"], cells["surname"]),
            "ids": cells["id"],
            "load": None if np.isnan(load) else int(load),
        }
        optional = {
            "emails": cells["emails"],
            "affiliations": cells["affiliations"],
            "unread": list(compress(unread, is_filled.loc[row])),
        }
        yield entry | {key: values for key, values in optional.items() if values}


def _read_loads(table: Table, header: str) -> np.ndarray:
    loads = table.numbers([header], markers_are_blank=True)[:, 0]
    is_wrong = (loads < 0) | (loads % 1 > 0)
    if is_wrong.any():
        problem = f"the {header} must be a whole number, 0 or more; got {loads[is_wrong][0]:g}"
        raise table.error(table.frame.index[is_wrong][0], problem)
    return loads


def _whole_name(names: list[str], given_names: list[str], surnames: list[str]) -> str:
    # Beside a surname, the column "Name" has the given name.
    given = given_names or [name for name in names if " ".join(surnames) not in name]
    if given and surnames:
        return f"{surnames[0]}, {given[0]}"
    return next(iter(names + surnames + given_names), "")


def _read_lines(file: Path, encoding: str) -> list[str]:
    if file.suffix.lower() != ".xlsx":
        return [line for _, line in numbered_lines(file, encoding)]
    grid = read_grid(file, any, encoding)
    return ["\t".join(row.dropna()) for _, row in grid.cells.iterrows()] if grid else []


def _entries_in_lines(lines: list[str]) -> Iterator[RosterEntry]:
    headers = (number for number, line in enumerate(lines[:START_WITHIN], 1) if _heads_people(line))
    for line in lines[next(headers, 0) :]:
        line = _NUMBERING.sub("", line).strip(",; \t")
        load = None
        if match := _WITH_LOAD.fullmatch(line):
            line = match[1]
            load = int(match[2])
        if line[:1] == line[-1:] == '"':
            line = line[1:-1].replace('""', '"')
        if not line.startswith("#"):
            yield {"name": " ".join(line.split()), "ids": [], "load": load}

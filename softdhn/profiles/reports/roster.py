"""The people of interest, such as a department or a committee, and who they are in a dataset."""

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

# Plain values that a project can store: `name`, `ids` and `load`. A table may add lists of `emails`
# and `affiliations`, and of the columns that are filled and `unread`.
Entry = dict[str, Any]

# Headers, with all but their letters taken out.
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
_LOAD = re.compile(r"(.+?)\s*[,;\t]\s*(\d{1,3})")


@dataclass(frozen=True, eq=False)
class Roster:
    """Nobody is guessed: an entry that fits no one, or several, is left out and reported.

    Attributes:
        vertices: The numbers of the people, each once, in the order of the entries.
        loads: For each, the most papers that they take; NaN if the roster does not say.
        table: For each `entry`, its `vertex`, `name` and `papers`, or a `problem` and `candidates`.
        found: Each entry that fits one person, with that person's number.
    """

    entries: list[Entry]
    vertices: np.ndarray
    loads: np.ndarray
    table: pd.DataFrame
    found: list[tuple[int, Entry]]

    @classmethod
    def of(cls, entries: Sequence[Entry], dataset: Dataset) -> "Roster":
        index, degrees = PeopleIndex(dataset), dataset.hypergraph.vertex_degrees.astype(int)
        rows: list[tuple[Any, ...]] = []
        loads: dict[int, float] = {}
        placed = []
        for entry in entries:
            written = entry["name"] or " ".join(entry["ids"])
            sure, possible = _who(entry, index)
            if sure is None:
                described = (
                    f"{dataset.vertex_names[k]} ({dataset.vertices[k]})" for k in possible[:8]
                )
                problem = ("matches nobody", "only resembles", "fits several")[
                    min(len(possible), 2)
                ]
                rows.append((written, None, None, 0, problem, "; ".join(described) or None))
                continue
            placed.append((sure, entry))
            load = np.nan if entry["load"] is None else entry["load"]
            loads[sure] = np.fmin(loads.get(sure, np.nan), load)
            found = dataset.vertices[sure], dataset.vertex_names[sure], degrees[sure]
            rows.append((written, *found, None, None))
        types = dict.fromkeys(["entry", "vertex", "name", "papers", "problem", "candidates"], str)
        table = pd.DataFrame(rows, columns=list(types)).astype(types | {"papers": int})
        vertices = np.array(list(loads), int)
        return cls(list(entries), vertices, np.array(list(loads.values())), table, placed)

    @cached_property
    def emails(self) -> list[tuple[int, str]]:
        return [
            (vertex, address)
            for vertex, entry in self.found
            for address in emails_in("; ".join([entry["name"], *entry.get("emails", [])]))
        ]

    @cached_property
    def affiliations(self) -> list[tuple[int, str]]:
        """Those of a column, and what stands beside a name."""
        return [
            (vertex, text)
            for vertex, entry in self.found
            for text in (*entry.get("affiliations", []), *_name_and_rest(entry["name"])[1])
        ]

    @property
    def unread_columns(self) -> list[str]:
        return list(dict.fromkeys(name for each in self.entries for name in each.get("unread", [])))

    @cached_property
    def spellings(self) -> NameSearch:
        """The roster may know a person by another name than their papers do."""
        names = (
            (vertex, parse_author(_name_and_rest(each["name"])[0])) for vertex, each in self.found
        )
        return NameSearch((vertex, name) for vertex, name in names if name and name.parts[1])

    @property
    def problems(self) -> pd.DataFrame:
        table = self.table.loc[self.table["problem"].notna(), ["entry", "problem", "candidates"]]
        return table.reset_index(drop=True)

    @property
    def notes(self) -> list[str]:
        sentences = {
            "matches nobody": "matching nobody",
            "only resembles": "only resembling someone (give their id)",
            "fits several": "fitting several people (give an id or an ORCID)",
        }
        return [
            f"Left out of the roster for {sentences[str(problem)]}: "
            f"{some_names([repr(entry) for entry in rows['entry']])}."
            for problem, rows in self.problems.groupby("problem")
        ]


def read_roster(file: Path, dataset: Dataset, encoding: str = "utf-8") -> Roster:
    return Roster.of(roster_entries(file, encoding), dataset)


def roster_entries(file: Path, encoding: str = "utf-8") -> list[Entry]:
    """From a table with a header, or from a list with an id, an ORCID or a name on each line."""
    if is_parquet(file):
        entries = _from_table(read_table(file, []))
    elif grid := read_grid(file, _is_header, encoding):
        entries = _from_table(grid.with_header(str(file), None))
    else:
        entries = _from_lines(_lines(file, encoding))
    found = [entry for entry in entries if entry["name"] or entry["ids"]]
    is_other = is_not_data(pd.Series([entry["name"] for entry in found], dtype=str))
    if not (found := list(compress(found, ~is_other))):
        raise InputError(f"{file} names nobody; give an id, an ORCID or a name on each line")
    return found


def _who(entry: Entry, index: PeopleIndex) -> PersonMatch:
    """A name is tried as it is written, as it may be an id, and then without its trimmings."""
    name, ids = entry["name"], entry["ids"]
    found = index.find(name, ids)
    bare = _name_and_rest(name)[0]
    bare = bare.title() if bare.isupper() else bare  # or a short surname reads as initials
    if found.sure is None and bare != name:
        trimmed = index.find(bare, [*ids, orcid_in(name)])
        return trimmed if trimmed.possible else found
    if found.sure is not None and name and any(map(str.isdigit, ids)):
        # A number may be the user's own, which is someone else's id by chance.
        named = index.find(name).possible
        if named and found.sure not in named:
            return PersonMatch(None, [found.sure, *named])
    return found


def _name_and_rest(line: str) -> tuple[str, list[str]]:
    """Of "Dr Ada Ash (Tarn University)", and of "Ada Ash - Tarn"."""
    byline = read_byline(re.sub(r"(?<=\w\w)\s[-–—]\s(.*)", r" (\1)", line))
    name, *rest = byline.names or [""]
    return (line, []) if ";" in line and rest else (name, rest + byline.asides)


def _kind(header: object) -> str:
    letters = re.sub("[^a-z]", "", str(header).lower())
    return next((kind for kind, names in _HEADERS.items() if re.fullmatch(names, letters)), "")


def _is_header(row: list[str]) -> bool:
    """One of a single column is not, as the names below it may hold commas and no quotes."""
    has_number = any(cell.strip().isdigit() for cell in row)
    return sum(map(bool, row)) > 1 and not has_number and any(map(_is_a_heading, row))


def _from_table(table: Table) -> Iterator[Entry]:
    columns: dict[str, list[pd.Series]] = {kind: [] for kind in _HEADERS}
    loads = np.full(len(table), np.nan)
    unread = []
    for name in table.columns_besides():
        if (kind := _kind(name)) == "load":
            loads = table.numbers([name], markers_are_blank=True)[:, 0]
            if (wrong := (loads < 0) | (loads % 1 > 0)).any():
                problem = f"the {name} must be a whole number, 0 or more; got {loads[wrong][0]:g}"
                raise table.error(table.frame.index[wrong][0], problem)
        elif kind:
            columns[kind].append(table.text(name).fillna(""))
        elif table.cells(name).notna().any():
            unread.append(name)
    if unread:
        warn(f"{table.origin}: these columns were not read: {some_names(unread)}")
    is_filled = table.frame[unread].notna()
    for row, load in zip(table.frame.index, loads, strict=True):
        cells = {kind: [each[row] for each in own if each[row]] for kind, own in columns.items()}
        # Beside a surname, "Name" is the given one.
        given = cells["given"] or [n for n in cells["name"] if " ".join(cells["surname"]) not in n]
        name = ", ".join(cells["surname"][:1] + given[:1]) if given and cells["surname"] else ""
        name = name or next(iter(cells["name"] + cells["surname"] + cells["given"]), "")
        entry = {"name": name, "ids": cells["id"], "load": None if np.isnan(load) else int(load)}
        more = {kind: cells[kind] for kind in ("emails", "affiliations")}
        more["unread"] = list(compress(unread, is_filled.loc[row]))
        yield entry | {kind: values for kind, values in more.items() if values}


def _lines(file: Path, encoding: str) -> list[str]:
    if file.suffix.lower() != ".xlsx":
        return [line for _, line in numbered_lines(file, encoding)]
    grid = read_grid(file, any, encoding)
    return ["\t".join(row.dropna()) for _, row in grid.cells.iterrows()] if grid else []


def _from_lines(lines: list[str]) -> Iterator[Entry]:
    headers = (k for k, line in enumerate(lines[:START_WITHIN], 1) if _is_a_heading(line))
    for line in lines[next(headers, 0) :]:
        line, load = _NUMBERING.sub("", line).strip(",; \t"), None
        if match := _LOAD.fullmatch(line):
            line, load = match[1], int(match[2])
        if line[:1] == line[-1:] == '"':
            line = line[1:-1].replace('""', '"')
        if not line.startswith("#"):
            yield {"name": " ".join(line.split()), "ids": [], "load": load}


def _is_a_heading(line: str) -> bool:
    return _kind(line) in ("id", "name", "surname") and not re.search(r"\d", line)

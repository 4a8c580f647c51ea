"""A roster: the people of interest, such as a department or a committee, found in a dataset."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import compress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from softdhn.bibliography.authors.bylines import emails_in, read_byline
from softdhn.bibliography.authors.index import PeopleIndex, PersonMatch
from softdhn.bibliography.authors.search import NameSearch
from softdhn.bibliography.identifiers import orcid_in
from softdhn.bibliography.institutions.domains import is_domain_of, own_domain
from softdhn.bibliography.institutions.index import InstitutionIndex
from softdhn.bibliography.names import parse_author
from softdhn.data.attributes import split_cells
from softdhn.data.dataset import Dataset
from softdhn.data.tables.cells import is_not_data
from softdhn.data.tables.json_files import json_records
from softdhn.data.tables.reading import START_WITHIN, is_parquet, read_grid, read_table
from softdhn.data.tables.table import Table
from softdhn.utils.errors import InputError, some_names, warn
from softdhn.utils.files import numbered_lines

# A line of a roster, in plain values that the log can store: `name`, `ids` and `load`. A table may
# add a list for each of `_LISTS`, and one of the columns that are filled and `unread`.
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
    "profiles": r"(openreview|profile)+(id)?",
    "roles": r"roles?|usertype",
    "domains": r"domainconflicts?|conflictdomains?",
    "collaborators": r"collaborators",
    # What conference systems export, and no match depends on.
    "idle": r"country(region)?|webpage|\w*url|middle(initial|name)\w*|tags|follow|phone|topic\w*"
    r"|(primary|secondary)?subjectareas?|assigned|(percent)?completed|domainconflictsentered",
}
# EasyChair's numbers. Beside "person #", "#" is the member's; elsewhere it only counts the rows.
_NUMBER_HEADERS = {"member#": "members", "person#": "persons", "#": "numbers"}
_LISTS = (
    *("emails", "affiliations", "profiles", "roles"),
    *("domains", "collaborators", "members", "persons"),
)
_EASYCHAIR_COLUMNS = ["member #", "name", "email", "role"]  # of reviewer.csv, which has no header
PROFILE_ID = re.compile(r"~[^\s,;~()]+\d")  # OpenReview's, such as ~Ada_Ash1
_NUMBERING = re.compile(r"^(?:[-*•]|\d{1,4}[.)])\s+")
_WITH_LOAD = re.compile(r"(.+?)\s*[,;\t]\s*(\d{1,3})")


class Identification(NamedTuple):
    """Who an entry is.

    Attributes:
        vertex: The person, if that is decided.
        candidates: All whom a doubtful name fits, the likeliest first.
        ground: What decided it.
    """

    vertex: int | None
    candidates: list[int]
    ground: str = ""


@dataclass(frozen=True, eq=False)
class Roster:
    """A roster's people in one dataset. An entry that fits no one, or several, is left out.

    Attributes:
        vertices: The numbers of the people, each once, in the order of the entries.
        loads: For each, the most papers that they take; NaN if the roster does not say.
        table: For each `entry`, its `vertex`, `name` and `papers`, or a `problem` and `candidates`.
        identifications: One for each entry.
    """

    entries: list[RosterEntry]
    vertices: np.ndarray
    loads: np.ndarray
    table: pd.DataFrame
    identifications: list[Identification]

    @classmethod
    def from_file(cls, file: Path, dataset: Dataset, encoding: str = "utf-8") -> "Roster":
        return cls.from_entries(read_roster_entries(file, encoding), dataset)

    @classmethod
    def from_entries(cls, entries: Sequence[RosterEntry], dataset: Dataset) -> "Roster":
        identifications = list(map(_Identifier(dataset).identify, entries))
        return cls.from_identifications(entries, identifications, dataset)

    @classmethod
    def from_identifications(
        cls, entries: Sequence[RosterEntry], identifications: list[Identification], dataset: Dataset
    ) -> "Roster":
        rows = []
        loads: dict[int, float] = {}
        for entry, found in zip(entries, identifications, strict=True):
            rows.append(_table_row(entry, found, dataset))
            if found.vertex is not None:
                load = np.nan if entry["load"] is None else entry["load"]
                loads[found.vertex] = np.fmin(loads.get(found.vertex, np.nan), load)
        types = dict.fromkeys(["entry", "vertex", "name", "papers", "problem", "candidates"], str)
        table = pd.DataFrame(rows, columns=list(types)).astype(types | {"papers": int})
        vertices = np.array(list(loads), int)
        return cls(list(entries), vertices, np.array(list(loads.values())), table, identifications)

    @cached_property
    def found(self) -> list[tuple[int, RosterEntry]]:
        """Each entry that fits one person, after that person's number."""
        pairs = zip(self.identifications, self.entries, strict=True)
        return [(found.vertex, entry) for found, entry in pairs if found.vertex is not None]

    @cached_property
    def emails(self) -> list[tuple[int, str]]:
        """Pairs of a vertex and an address."""
        return [(vertex, each) for vertex, entry in self.found for each in emails_of(entry)]

    @cached_property
    def profiles(self) -> list[tuple[int, str]]:
        """Pairs of a vertex and an OpenReview profile id."""
        return [(vertex, each) for vertex, entry in self.found for each in profiles_of(entry)]

    @cached_property
    def affiliations(self) -> list[tuple[int, str]]:
        """Pairs of a vertex and an affiliation."""
        return [(vertex, each) for vertex, entry in self.found for each in affiliations_of(entry)]

    def listed(self, kind: str) -> list[tuple[int, str]]:
        """Pairs of a vertex and a cell of one kind, such as "members" for EasyChair's numbers."""
        return [(vertex, each) for vertex, entry in self.found for each in entry.get(kind, [])]

    @cached_property
    def aliases(self) -> np.ndarray:
        """Rows of a person whose name was in doubt, and someone else whom it fits."""
        rows = [
            (found.vertex, other)
            for found in self.identifications
            for other in found.candidates
            if found.vertex not in (None, other)
        ]
        return np.array(rows, int).reshape(-1, 2)

    @cached_property
    def spellings(self) -> NameSearch:
        """Finds the people by the roster's names for them, which their papers may not have."""
        names = ((vertex, parse_author(own_name(entry))) for vertex, entry in self.found)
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


def written_name(entry: RosterEntry) -> str:
    """What the roster calls the person."""
    return entry["name"] or " ".join(entry["ids"] or profiles_of(entry) or emails_of(entry))


def own_name(entry: RosterEntry) -> str:
    """The name without its trimmings, or as a profile id spells it. It may be blank."""
    name = re.sub(rf"\(?{PROFILE_ID.pattern}\)?", "", entry["name"]).strip(" ,;")
    if name and emails_in(name) != [name.casefold()]:
        return _split_name(name)[0]
    return next((each.strip("~0123456789").replace("_", " ") for each in profiles_of(entry)), "")


def emails_of(entry: RosterEntry) -> list[str]:
    return emails_in("; ".join([*entry.get("emails", []), entry["name"], *entry["ids"]]))


def profiles_of(entry: RosterEntry) -> list[str]:
    return PROFILE_ID.findall(" ".join([*entry.get("profiles", []), entry["name"], *entry["ids"]]))


def affiliations_of(entry: RosterEntry) -> list[str]:
    """From a column, or from beside the name."""
    return [*entry.get("affiliations", []), *_split_name(entry["name"])[1]]


def _table_row(entry: RosterEntry, found: Identification, dataset: Dataset) -> tuple[Any, ...]:
    written = written_name(entry)
    ids = dataset.vertices
    names = dataset.vertex_names
    if found.vertex is not None:
        papers = int(dataset.hypergraph.vertex_degrees[found.vertex])
        return written, ids[found.vertex], names[found.vertex], papers, None, None
    problem = list(_PROBLEMS)[min(len(found.candidates), 2)]
    candidates = [f"{names[each]} ({ids[each]})" for each in found.candidates[:CANDIDATES_SHOWN]]
    return written, None, None, 0, problem, "; ".join(candidates) or None


class _Identifier:
    """Finds entries by id or name. Among several people, an affiliation or an address decides."""

    def __init__(self, dataset: Dataset) -> None:
        self._dataset = dataset
        self._people = PeopleIndex(dataset)

    def identify(self, entry: RosterEntry) -> Identification:
        match = self._by_id_or_name(entry)
        if match.sure is not None:
            return Identification(match.sure, [], "their id or name")
        likeliest = match.possible
        for ground, fitting in self._clues(entry) if likeliest else ():
            likeliest = [each for each in likeliest if each in fitting] or likeliest
            if len(likeliest) == 1 and likeliest[0] in fitting:
                return Identification(likeliest[0], match.possible, ground)
        return Identification(None, list(dict.fromkeys([*likeliest, *match.possible])))

    def _by_id_or_name(self, entry: RosterEntry) -> PersonMatch:
        name = own_name(entry)
        is_named_otherwise = profiles_of(entry) or not name
        match = _find_person(entry | {"name": name} if is_named_otherwise else entry, self._people)
        if match.possible:
            return match
        emails = emails_of(entry)
        if name:  # to take a mistyped name for a stranger's would lose its conflicts
            alike = self._people.mistyped(name) + self._spelled_by(emails)
            return PersonMatch(None, list(dict.fromkeys(alike)))
        # An address alone names someone for sure only if it spells their name.
        search = self._people.search
        people = [vertex for _, found in search.in_cells(emails) for vertex in found.people]
        people += [vertex for each in emails for vertex in search.bearers(each.partition("@")[0])]
        spelled = self._spelled_by(emails)
        sure = spelled[0] if len(spelled) == 1 else None
        return PersonMatch(sure, list(dict.fromkeys(spelled + people)))

    def _clues(self, entry: RosterEntry) -> Iterator[tuple[str, set[int]]]:
        """What the entry says besides a name, with everyone whom that fits."""
        people_at = self._people_at
        places = (self._institutions.named_in(text) for text in affiliations_of(entry))
        fitting = (people_at.get(name, ()) for names in places for name in names)
        yield "their affiliation", set().union(*fitting)
        emails = emails_of(entry)
        yield "their e-mail address", set(self._spelled_by(emails))
        domains = list(filter(None, map(own_domain, emails)))
        names = (name for domain in domains for name in people_at if is_domain_of(domain, name))
        yield "their e-mail domain", set().union(*(people_at[name] for name in names))

    def _spelled_by(self, emails: list[str]) -> list[int]:
        """Those whose whole name stands in an address, as in ada.ash@example.org."""
        mailboxes = (re.findall(r"[^\W\d_]+", each.partition("@")[0]) for each in emails)
        names = [words for words in mailboxes if len(words) > 1 and min(map(len, words)) > 1]
        matches = (self._people.find(" ".join(words).title()) for words in names)
        return [match.sure for match in matches if match.sure is not None]

    @cached_property
    def _institutions(self) -> InstitutionIndex:
        return InstitutionIndex(self._dataset)

    @cached_property
    def _people_at(self) -> dict[str, set[int]]:
        names = split_cells(self._dataset.memberships.set_index("vertex").get("institutions"))
        return {
            str(name): set(vertices) for name, vertices in names.groupby(names.array).groups.items()
        }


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
    elif file.suffix.lower() == ".json":
        read = _entries_in_lines(_members_of_groups(file, encoding))
    elif grid := read_grid(file, _is_header, encoding):
        read = _entries_in_table(grid.with_header(str(file), None))
    elif grid := read_grid(file, _is_easychair_reviewer, encoding):
        cells = grid.cells.iloc[:, : len(_EASYCHAIR_COLUMNS)].set_axis(_EASYCHAIR_COLUMNS, axis=1)
        read = _entries_in_table(Table(str(file), cells))
    else:
        read = _entries_in_lines(_read_lines(file, encoding))
    entries = [entry for entry in read if written_name(entry)]
    names = pd.Series([entry["name"] for entry in entries], dtype=str)
    entries = list(compress(entries, ~is_not_data(names)))
    if not entries:
        raise InputError(f"{file} names nobody; give an id, an ORCID or a name on each line")
    return entries


def _column_kind(header: object) -> str:
    """A key of `_HEADERS`, a value of `_NUMBER_HEADERS`, or blank."""
    if kind := _NUMBER_HEADERS.get(str(header).lower().replace(" ", "").replace("_", "")):
        return kind
    word = re.sub("[^a-z]", "", str(header).lower())
    return next((kind for kind, pattern in _HEADERS.items() if re.fullmatch(pattern, word)), "")


def _heads_people(cell: str) -> bool:
    if re.fullmatch(r"(?i)\W*(reviewer.?)?e?.?mails?(.?address(es)?)?", cell):  # and not "Ismail"
        return True
    return _column_kind(cell) in ("id", "name", "surname", "profiles") and not re.search(
        r"\d", cell
    )


def _is_easychair_reviewer(row: list[str]) -> bool:
    _, _, email, role, *rest = [*row, "", "", "", ""]
    has_role = bool(re.search(r"(?i)member|chair|\bpc\b", role))
    return "@" in email and has_role and not any(rest)


def system_number(cell: str, where: str) -> str:
    """EasyChair's number of a member or a person, which a spreadsheet may have spelled anew."""
    with suppress(ValueError):
        if float(cell) >= 0 and float(cell).is_integer():
            return str(int(float(cell)))
    raise InputError(f"{where}: {cell!r} is not the number of a member or a person")


def _members_of_groups(file: Path, encoding: str) -> list[str]:
    """The profile ids and addresses in OpenReview's groups, or in a plain list."""
    members = []
    for where, record in json_records(file, encoding, "groups"):
        listed = record.get("members") if isinstance(record, dict) else [record]
        if not (isinstance(listed, list) and all(isinstance(each, str) for each in listed)):
            raise InputError(f"{file}, {where}: it is not a group with a list of `members`")
        members += listed
    return members


def _is_header(row: list[str]) -> bool:
    """A single column is read as a list, as the names in it may hold commas and no quotes."""
    has_data = any(cell.strip().isdigit() or emails_in(cell) for cell in row)
    return sum(map(bool, row)) > 1 and not has_data and any(map(_heads_people, row))


def _entries_in_table(table: Table) -> Iterator[RosterEntry]:
    columns: dict[str, list[pd.Series]] = {
        kind: [] for kind in (*_HEADERS, *_NUMBER_HEADERS.values())
    }
    loads = np.full(len(table), np.nan)
    unread = []
    for header in table.columns_besides():
        kind = _column_kind(header)
        if kind == "load":
            loads = _read_loads(table, header)
        elif kind == "idle":
            continue
        elif kind:
            columns[kind].append(table.text(header).fillna(""))
        elif table.cells(header).notna().any():
            unread.append(header)
    if columns["persons"]:
        columns["members"] += columns["numbers"]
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
        for kind in ("members", "persons") if entry["name"] or cells["emails"] else ():
            cells[kind] = [
                system_number(each, f"{table.origin}, row {row}") for each in cells[kind]
            ]
        optional = {kind: cells[kind] for kind in _LISTS}
        optional["unread"] = list(compress(unread, is_filled.loc[row]))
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

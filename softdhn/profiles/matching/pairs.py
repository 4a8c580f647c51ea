"""The user's tables of pairs of a new paper and a reviewer, to forbid, to fix, or with bids."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from difflib import SequenceMatcher, get_close_matches
from functools import cache
from itertools import product
from pathlib import Path
from typing import NamedTuple, TypeAlias

import numpy as np
import pandas as pd

from softdhn.bibliography.authors.bylines import emails_in, plain_text, read_byline
from softdhn.bibliography.authors.index import PersonMatch
from softdhn.bibliography.importer import PathLike
from softdhn.bibliography.names import is_initials, parse_author
from softdhn.bibliography.paper_finder import Citable, PaperFinder
from softdhn.bibliography.submission_tables import (
    ColumnKind,
    SubmissionCell,
    SubmissionRow,
    bare_header,
    column_kind,
    is_no,
    read_all_columns,
    submission_rows,
    table_from_frame,
)
from softdhn.data.dataset import Dataset
from softdhn.data.tables.reading import read_table
from softdhn.data.tables.table import Table
from softdhn.data.tables.writing import unescape_formula
from softdhn.profiles.matching.authors import RowSearch
from softdhn.profiles.matching.bids import bid_table, is_conflict_bid
from softdhn.profiles.matching.system_files import (
    is_xml_workbook,
    read_edges,
    read_headless_pairs,
    read_xml_workbook,
)
from softdhn.profiles.project.submissions import Submissions
from softdhn.profiles.reports.roster import PROFILE_ID, Roster, own_name, system_number
from softdhn.utils.errors import InputError, some_names, warn
from softdhn.utils.text import letters

PairSource: TypeAlias = PathLike | pd.DataFrame

ALIKE = 0.85  # difflib's ratio of two names or titles: about one wrong letter in seven
SHORTEST_START = 15  # letters of a title, or about three words

_PAPER_COLUMNS = (
    ColumnKind.PAPER_ID,
    ColumnKind.ID,
    ColumnKind.PAPER,
    ColumnKind.PAPER_TITLE,
    ColumnKind.TITLE,
)
# Headers, as `bare_header` gives them.
_PERSON_HEADER = re.compile(
    "vertex|(?:conflict(?:ed|ing)?|excluded?)?(?:pc|(?:pc)?member|reviewer|referee|person|user)s?"
    "(?:(?:full)?names?|ids?|e?mails?)?|(?:full)?names?|orcid(?:id)?|e?mails?(?:address)?"
    "|member#|profile(?:id)?"
)
_FLAG_HEADER = re.compile("(?:is|has|pc)?(?:conflict(?:s|ed)?|coi)(?:type|with|ofinterest)?")
_BID_HEADER = re.compile("(?:reviewer)?(?:bids?|pref(?:erence)?)")
# Cells.
_BESIDE_IDS = re.compile(r"(?i)\b(?:papers?|submissions?|and)\b|\bno\.")  # "Papers 4 and 9"
_NO_ASSIGNMENT = re.compile(r"(?i)conflict|\bpref|^(?:clear|no|un|drop)")  # as in "clearreview"

# The cells, by their columns, that name someone who is no reviewer yet.
Mention: TypeAlias = dict[str, str]


class ForbiddenPairs(NamedTuple):
    """The `pairs` of a paper and a vertex, and the names that can mean no reviewer.

    `waiting` has the paper and the cells of each row with such a name, as they may yet join.
    """

    pairs: np.ndarray
    strangers: list[str]
    waiting: list[tuple[int, Mention]]


def says_none(given: object) -> bool:
    """Whether it is the word that says that there are no conflicts to list."""
    return isinstance(given, str) and given.strip().lower() == "none"


def read_forbidden_pairs(
    sources: Sequence[PairSource], new: Submissions, roster: Roster | None, encoding: str
) -> ForbiddenPairs:
    """An entry forbids everyone whom it may mean. One that may mean anyone stops the run."""
    tables = [
        table
        for given in sources
        if not says_none(given)
        for table in _read_tables(given, roster, encoding)
    ]
    reader = _PairReader(new, roster)
    for table in tables:
        has_bids = _has_bids(table)
        all_rows = submission_rows(table, is_of_pairs=True)
        rows = [row for row in all_rows if _is_a_conflict(row, has_bids)]
        if len(table) and not rows:
            warn(f"no row of {table.origin} says that it is a conflict, so none was taken for one")
        reader.forbid(rows, table)
    return reader.forbidden


def find_waiting_pairs(
    waiting: Sequence[tuple[int, Mention]], new: Submissions, roster: Roster | None
) -> list[tuple[int, int]]:
    """The pairs that earlier rounds' `waiting` rows forbid among today's people."""
    if not waiting:
        return []
    reader = _PairReader(new, roster)
    return [(paper, vertex) for paper, mention in waiting for vertex in reader.mentioned(mention)]


def read_bids(
    given: PairSource, new: Submissions, roster: Roster | None, encoding: str
) -> tuple[pd.DataFrame, ForbiddenPairs]:
    """The `bid_table`, and the conflicts among the bids. Its strangers are those of both."""
    reader = _PairReader(new, roster)
    bids: list[tuple[int, int, str]] = []
    for table in _read_tables(given, roster, encoding, is_of_bids=True):
        if not _has_bids(table):
            raise InputError(f"{table.origin} needs a column `bid` or `preference`")
        conflicts = []
        others = []
        for row in submission_rows(table, is_of_pairs=True):
            if _is_a_conflict(row, has_bids=True):
                conflicts.append(row)
            elif _bids_in(row):
                others.append(row)
        reader.forbid(conflicts, table)
        columns = _people_columns(table)
        for row, papers in zip(others, _papers_of(others, new), strict=True):
            bidders = reader.reviewers_in(row, columns, may_be_strangers=True)
            bids += product(papers, bidders, _bids_in(row)[:1])
    return bid_table(bids), reader.forbidden


def read_fixed_pairs(
    given: PairSource | None, new: Submissions, roster: Roster | None, encoding: str
) -> np.ndarray:
    """Rows of a paper and a vertex. Each entry must be one reviewer beyond doubt."""
    if given is None:
        return _as_array([])
    table, *others = _read_tables(given, roster, encoding)
    if others:
        raise InputError(f"{others[0].origin} is a second table of pairs; keep the one to fix")
    for name in table.frame:
        if _is_of_bids(name) or _is_of_flags(name):
            raise InputError(f"{table.origin} has a column {name!r}; give only the pairs to assign")
    columns = _people_columns(table)
    all_rows = submission_rows(table, is_of_pairs=True)
    rows = [row for row in all_rows if any(cell.column in columns for cell in row.cells)]
    _require_assignments(rows)
    reader = _PairReader(new, roster)
    pairs: list[tuple[int, int]] = []
    for row, papers in zip(rows, _papers_of(rows, new), strict=True):
        pairs += product(papers, reader.reviewers_in(row, columns))
    return _as_array(pairs)


def reviewer_pool(roster: Roster | None, dataset: Dataset) -> np.ndarray:
    """The vertices of the roster or, with none, of everyone who has a paper."""
    return roster.vertices if roster else np.flatnonzero(dataset.hypergraph.vertex_degrees)


def _require_assignments(rows: Iterable[SubmissionRow]) -> None:
    """HotCRP's files of assignments, and our changes.csv, also have rows that undo or forbid."""
    for row in rows:
        for cell in row.cells:
            says_what = bare_header(cell.column) in ("action", "assignment", "change")
            if says_what and _NO_ASSIGNMENT.search(cell.text):
                raise InputError(f"{row.where} says {cell.text!r}; give only the pairs to assign")


def _as_array(pairs: list[tuple[int, int]]) -> np.ndarray:
    return np.unique(np.array(pairs, int).reshape(-1, 2), axis=0)


def _read_tables(
    given: PairSource, roster: Roster | None, encoding: str, is_of_bids: bool = False
) -> list[Table]:
    """A workbook may have one on each sheet."""
    if isinstance(given, pd.DataFrame):
        tables = [table_from_frame("the table of pairs", given)]
    else:
        tables = _tables_in_file(Path(given).expanduser(), roster, encoding, is_of_bids)
    for table in tables:
        if not _is_header(list(table.frame)):
            raise InputError(f"{table.origin} needs the columns paper and reviewer")
    # In rows of our own files, a bid only explains the pair.
    return [
        table.without(["bid"])
        if {"vertex", "score"} <= set(table.frame) and not is_of_bids
        else table
        for table in tables
    ]


def _tables_in_file(
    path: Path, roster: Roster | None, encoding: str, is_of_bids: bool
) -> list[Table]:
    if is_xml_workbook(path):
        return [table_from_frame(str(path), read_xml_workbook(path, _is_header))]
    if path.suffix.lower() == ".json":
        return [table_from_frame(str(path), read_edges(path, encoding))]
    if tables := [table for _, table in read_all_columns(path, _is_header, encoding)]:
        frames = (table.frame.rename(columns=_uncommented) for table in tables)
        return [Table(table.origin, frame) for table, frame in zip(tables, frames, strict=True)]
    has_numbers = bool(roster and roster.listed("members"))
    headless = read_headless_pairs(path, encoding, has_numbers, is_of_bids)
    return [read_table(path, ["paper", "reviewer"], encoding) if headless is None else headless]


def _has_bids(table: Table) -> bool:
    return any(map(_is_of_bids, table.frame))


def _bids_in(row: SubmissionRow) -> list[str]:
    return [cell.text for cell in row.cells if _is_of_bids(cell.column)]


def _uncommented(header: str) -> str:
    """CMT's text files may mark their header with a "#"."""
    return re.sub(r"^# ?(?=\w)", "", header)


def _is_header(row: list[str]) -> bool:
    row = list(map(_uncommented, row))
    has_people = any(_is_of_people(name) or _is_of_flags(name) for name in row)
    return has_people and any(column_kind(name) in _PAPER_COLUMNS for name in row)


@cache
def _is_of_bids(header: str) -> bool:
    return bool(_BID_HEADER.fullmatch(bare_header(header)))


@cache
def _is_of_flags(header: str) -> bool:
    return bool(_FLAG_HEADER.fullmatch(bare_header(header)))


def _is_of_members(header: str) -> bool:
    """Whether it heads EasyChair's numbers of members, which are no ids of the project."""
    return bare_header(header) == "member#"


def _is_of_people(header: str) -> bool:
    header = re.sub(r"\(.*\)", "", header)
    is_part = _part_of_name(header) in (ColumnKind.GIVEN_NAMES, ColumnKind.SURNAMES)
    return is_part or bool(_PERSON_HEADER.fullmatch(bare_header(header)))


def _part_of_name(header: str) -> ColumnKind:
    """Which part of a name a header such as "Reviewer first name" stands for."""
    return column_kind(re.sub(r"(?i)reviewer|member", "", header))


def _people_columns(table: Table) -> list[str]:
    """The columns that name people: in our own files `vertex`, and as a last resort "conflicts"."""
    columns = list(filter(_is_of_people, table.frame))
    of_vertices = [name for name in columns if bare_header(name) == "vertex"]
    return of_vertices or columns or list(filter(_is_of_flags, table.frame))


def _is_a_conflict(row: SubmissionRow, has_bids: bool) -> bool:
    """A system's file of bids or preferences lists the conflicts among other pairs."""
    flags = [cell.text for cell in row.cells if _is_of_flags(cell.column)]
    if any(not (is_no(flag) or "unconflicted" in flag.lower()) for flag in flags):
        return True
    if any(is_conflict_bid(bid, row.where) for bid in _bids_in(row)):
        return True
    return not (flags or has_bids)


def _papers_of(rows: list[SubmissionRow], new: Submissions) -> list[list[int]]:
    """The numbers of each row's papers, less any that were withdrawn.

    An `id` that a title contradicts is the user's own numbering, as in a file of topics.
    """
    lookup = _SubmissionLookup(new)
    keys = [(row.id, row.title) for row in rows]
    first_rows: dict[tuple[str, str], SubmissionRow] = {}
    for key, row in zip(keys, rows, strict=True):  # a file of bids names each paper many times
        first_rows.setdefault(key, row)
    distinct = first_rows.values()
    contradicted = [row for row in distinct if row.id and row.title and not lookup.agree(row)]
    for row in contradicted:
        if not row.first(ColumnKind.ID) and lookup.find(row.id):
            raise InputError(f"{row.where}: the paper {row.id!r} is not titled {row.title!r}")
    found = {}
    for key, row in first_rows.items():
        written = row.title if contradicted else row.id or row.title
        if not written:
            raise InputError(f"{row.where}: the {'title' if contradicted else 'paper'} is blank")
        papers = lookup.titled(written) if contradicted else lookup.find(written)
        is_a_shared_title = len(papers) > 1 and papers == lookup.titled(written)
        if not papers or is_a_shared_title:
            count = "several" if papers else "none"
            raise InputError(
                f"{row.where}: {written!r} is the id or title of {count} of the new papers"
            )
        found[key] = [paper for paper in papers if paper < len(new)]
    return [found[key] for key in keys]


class _SubmissionLookup:
    """Finds new papers by what people type. The withdrawn ones are numbered after the others."""

    def __init__(self, new: Submissions) -> None:
        ids = [*new.ids, *new.withdrawn]
        titles = [*new.titles, *new.withdrawn.values()]
        self._count = len(new)
        self._numbers = {id: number for number, id in enumerate(ids)}
        self._titles = list(map(letters, titles))
        self._finder = PaperFinder(
            Citable(id, title=title) for id, title in zip(ids, titles, strict=True)
        )

    def find(self, cell: str) -> list[int]:
        """By an id, a title, a list of ids, or the start of a title."""
        paper = self._with_id(cell)
        if paper is not None:
            return [paper]
        listed = [self._with_id(id) for id in re.findall(r"[^\s,;&]+", _BESIDE_IDS.sub("", cell))]
        known = [paper for paper in listed if paper is not None]
        return self.titled(cell) or (known if known == listed else self._starting_with(cell))

    def titled(self, cell: str) -> list[int]:
        papers = sorted(self._numbers[id] for id in self._finder.with_title(cell))
        # A paper that was withdrawn is often sent in again.
        return [paper for paper in papers if paper < self._count] or papers[:1]

    def agree(self, row: SubmissionRow) -> bool:
        """Whether a row's id and its title, which may be cut short or mistyped, are one paper's."""
        written = letters(row.title)
        titles = [self._titles[paper] for paper in self.find(row.id)]
        if self._finder.with_title(row.title):
            return written in titles
        return any(
            title.startswith(written) or SequenceMatcher(None, title, written).ratio() >= ALIKE
            for title in titles
        )

    def _with_id(self, cell: str) -> int | None:
        cell = unescape_formula(cell)
        plain = plain_text(cell)
        for id in (cell, plain, plain.removeprefix("#").removesuffix(".0")):
            found = [id] if id in self._numbers else self._finder.with_id(id)
            if len(found) == 1:
                return self._numbers[found[0]]
        return None

    def _starting_with(self, cell: str) -> list[int]:
        """The one paper whose title starts so, if the cell says enough of it."""
        start = letters(cell)
        papers = [paper for paper, title in enumerate(self._titles) if title.startswith(start)]
        return papers if len(papers) == 1 and len(start) >= SHORTEST_START else []


def _people_in(
    row: SubmissionRow, columns: list[str], new: Submissions
) -> list[tuple[str, PersonMatch]]:
    """Each name or id in a row's columns of people, with who that may be."""
    ids = new.dataset.vertices
    given_names = ""
    texts = []
    for cell in (cell for cell in row.cells if cell.column in columns):
        if _is_of_members(cell.column):
            continue
        part = _part_of_name(cell.column)
        if part == ColumnKind.GIVEN_NAMES:
            given_names = cell.text
        else:
            texts.append((unescape_formula(cell.text), part == ColumnKind.SURNAMES))
    names = []
    for text, is_surname in texts or [(given_names, False)]:
        if is_surname and given_names:
            text = f"{text}, {given_names}"
        for entry in map(str.strip, [text] if text in ids else text.split(";")):
            looks_like_id = " " not in entry and "," not in entry and not emails_in(entry)
            is_one_person = looks_like_id or is_surname or entry in ids
            names += [entry] if is_one_person else read_byline(entry).names
    return [(name, new.people.find(name)) for name in names if name]


def _is_a_whole_name(text: str) -> bool:
    """A surname with a given name or an initial. Chinese and Japanese write both as one word."""
    name = parse_author(text)
    if not name:
        return False
    surname, given, _ = name.parts
    return not is_initials(surname) if given else not surname.isascii()


class _PairReader:
    """Finds whom rows of pairs mean, and gathers those that are forbidden."""

    def __init__(self, new: Submissions, roster: Roster | None) -> None:
        self._new = new
        self._search = RowSearch(new.people, roster)
        self._by_name_key = defaultdict(list)
        for vertex in roster.vertices if roster else range(len(new.dataset.vertices)):
            if name := parse_author(new.dataset.vertex_names[vertex]):
                self._by_name_key[name.key].append(vertex)
        self._alike = cache(self._find_alike)
        self._pool = set(reviewer_pool(roster, new.dataset).tolist())
        self._members = {number: v for v, number in (roster.listed("members") if roster else ())}
        # A profile id spells a name, so it is no reviewer's if all of theirs are known.
        degrees = new.dataset.hypergraph.vertex_degrees
        lines = roster.found if roster else []
        self._knows_every_name = all(own_name(entry) or degrees[vertex] for vertex, entry in lines)
        self._on_roster = defaultdict(set)
        for vertex, entry in lines:
            if name := parse_author(own_name(entry)):
                self._on_roster[name.key].add(vertex)
        self._pairs: list[tuple[int, int]] = []
        self._strangers: list[str] = []
        self._waiting: list[tuple[int, Mention]] = []
        # A system's file names each reviewer on many rows.
        self._meant: dict[tuple[SubmissionCell, ...], tuple[set[int], list[str]]] = {}
        self._reviewers: dict[tuple[SubmissionCell, ...], list[int]] = {}

    @property
    def forbidden(self) -> ForbiddenPairs:
        strangers = list(dict.fromkeys(self._strangers))
        return ForbiddenPairs(_as_array(self._pairs), strangers, self._waiting)

    def forbid(self, rows: list[SubmissionRow], table: Table) -> None:
        """Adds the pairs of some rows of a table, with everyone whom each may mean."""
        columns = _people_columns(table)
        of_paper = (*_PAPER_COLUMNS, ColumnKind.AUTHORS)
        naming = []
        meanings = []
        for row in rows:
            cells = tuple(c for c in row.cells if c.kind not in of_paper or c.column in columns)
            if cells not in self._meant:
                self._meant[cells] = self._meant_by(SubmissionRow(row.where, list(cells)), columns)
            people, unknown = self._meant[cells]
            self._strangers += unknown
            if people or unknown:
                naming.append(row)
                mention = {c.column: c.text for c in cells if unknown and c.column in columns}
                meanings.append((people, mention))
        for papers, (people, mention) in zip(_papers_of(naming, self._new), meanings, strict=True):
            self._pairs += product(papers, people)
            self._waiting += [(paper, mention) for paper in papers if mention]

    def mentioned(self, mention: Mention) -> set[int]:
        """Everyone whom a row of an earlier round may mean today."""
        cells = tuple(SubmissionCell(name, column_kind(name), mention[name]) for name in mention)
        if cells not in self._meant:
            self._meant[cells] = set(), []
            with suppress(InputError):  # it was clear then, and the user can no longer mend it
                self._meant[cells] = self._meant_by(SubmissionRow("", list(cells)), list(mention))
        return self._meant[cells][0]

    def reviewers_in(
        self, row: SubmissionRow, columns: list[str], may_be_strangers: bool = False
    ) -> list[int]:
        """The reviewers whom a row names, each beyond doubt."""
        cells = tuple(cell for cell in row.cells if cell.column in columns)
        if cells not in self._reviewers:
            self._reviewers[cells] = self._find_reviewers(row, columns, may_be_strangers)
        return self._reviewers[cells]

    def _find_reviewers(
        self, row: SubmissionRow, columns: list[str], may_be_strangers: bool
    ) -> list[int]:
        written = "; ".join(cell.text for cell in row.cells if cell.column in columns)
        is_a_list = any(";" in cell.text for cell in row.cells if cell.column in columns)
        number = self._member_number(row)
        if number in self._members:
            return [self._members[number]]
        identified = [people for _, people in self._search.identifiers_in(written)]
        if len(identified) == 1 and not is_a_list and len(self._pool & {*identified[0]}) == 1:
            return list(self._pool.intersection(identified[0]))

        entries = _people_in(row, columns, self._new)
        if not (entries or written):
            raise InputError(f"{row.where}: give the reviewer's name or id")
        # With a number or an address that is no reviewer's, it is a namesake.
        is_another = (number and self._members) or (
            emails_in(written) and not identified and self._search.knows_every_address
        )
        found: list[int] = []
        for name, match in entries or [(written, PersonMatch(None, []))]:
            fitting = set() if is_another else self._reviewers_called(name, match)
            if len(fitting) > 1:
                ids = some_names(self._new.dataset.vertices[sorted(fitting)].tolist())
                raise InputError(f"{row.where}: it is unclear who {name!r} is; give an id: {ids}")
            if not fitting and not may_be_strangers:
                raise InputError(f"{row.where}: {name!r} is none of the reviewers")
            found += fitting
            self._strangers += [] if fitting else [name]
        return found

    def _reviewers_called(self, name: str, match: PersonMatch) -> set[int]:
        if identified := [v for _, people in self._search.identifiers_in(name) for v in people]:
            return self._pool.intersection(identified)
        parsed = None if name in self._new.dataset.vertices else parse_author(name)
        if parsed and parsed.key in self._on_roster:
            return self._on_roster[parsed.key]
        return self._pool.intersection(match.possible if match.sure is None else [match.sure])

    def _member_number(self, row: SubmissionRow) -> str:
        numbers = (cell.text for cell in row.cells if _is_of_members(cell.column))
        return next((system_number(number, row.where) for number in numbers), "")

    def _meant_by(self, row: SubmissionRow, columns: list[str]) -> tuple[set[int], list[str]]:
        """Their vertices, and the whole names that are like no reviewer's."""
        entries = _people_in(row, columns, self._new)
        meant = {vertex for _, match in entries for vertex in match.possible}
        if list(map(bare_header, columns)) != ["vertex"]:
            meant |= self._named_in(row.cells)

        strangers = []
        unclear = []
        number = self._member_number(row)
        if number in self._members:
            meant.add(self._members[number])
        elif number and self._pool <= set(self._members.values()):
            strangers.append(f"member {number}")
        for name in (name for name, match in entries if not match.possible):
            if any(self._search.identifiers_in(name)):
                continue
            if PROFILE_ID.fullmatch(name) and self._knows_every_name:
                strangers += [] if self._alike(name) or meant else [name]
                meant |= self._alike(name)
            elif alike := self._alike(name):
                meant |= alike
            elif _is_a_whole_name(name):
                strangers.append(name)
            elif not is_no(name):
                unclear.append(name)
        if meant or strangers:  # an id beside a name is that person's
            unclear = [name for name in unclear if not re.search(r"\d", name)]
        written = "; ".join(cell.text for cell in row.cells if cell.column in columns)
        if len(emails_in(written)) > len(entries):
            unclear += self._search.unknown_addresses(written)
            strangers += [] if meant or strangers else emails_in(written)
        elif not (entries or meant or strangers or is_no(written)):
            unclear.append(written)  # an institution, say
        if unclear:
            advice = "Give the reviewer's whole name"
            if "@" in unclear[0]:
                advice += ", or give the roster an email column"
            raise InputError(f"{row.where}: cannot tell who {unclear[0]!r} is. {advice}")
        return meant, strangers

    def _named_in(self, cells: list[SubmissionCell]) -> set[int]:
        names = self._search.whole_names(cells)
        return {vertex for name in names for vertex in name.sighting.people}

    def _find_alike(self, written: str) -> set[int]:
        """By a surname alone, by the surname and the first initial, or by nearly all letters."""
        name = parse_author(written)
        if not name:
            return set()
        surname, given, _ = name.parts
        if not given:
            return set(self._new.people.search.bearers(surname))
        forms = written, f"{surname}, {given[0]}."
        alike = self._named_in([SubmissionCell("", ColumnKind.OTHER, form) for form in forms])
        keys = self._by_name_key
        close = get_close_matches(name.key, keys, n=len(keys), cutoff=ALIKE)
        return alike.union(*(keys[key] for key in close))

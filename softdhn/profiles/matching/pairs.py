"""The user's tables of pairs of a new paper and a reviewer, to forbid or to fix."""

import re
from collections import defaultdict
from collections.abc import Iterator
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
from softdhn.data.tables.reading import read_table
from softdhn.data.tables.table import Table
from softdhn.data.tables.writing import unescape_formula
from softdhn.profiles.matching.authors import RowSearch
from softdhn.profiles.project.submissions import Submissions
from softdhn.profiles.reports.roster import Roster
from softdhn.utils.errors import InputError, some_names
from softdhn.utils.text import letters

PairSource: TypeAlias = PathLike | pd.DataFrame

ALIKE = 0.85  # difflib's ratio of two names or titles: about one wrong letter in seven
SHORTEST_START = 15  # letters of a title, or about three words
HOTCRP_CONFLICT = -100  # the preference by which its reviewers declare one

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
)
_FLAG_HEADER = re.compile("(?:is|has|pc)?(?:conflict(?:s|ed)?|coi)(?:type|with|ofinterest)?")
_BID_HEADER = re.compile("bids?|pref(?:erence)?")
# Cells.
_BESIDE_IDS = re.compile(r"(?i)\b(?:papers?|submissions?|and)\b|\bno\.")  # "Papers 4 and 9"
_CONFLICT_BID = re.compile(r"(?i)(?!no\b).*conflict.*|coi|x|c")
_OTHER_BID = re.compile(
    r"(?i)yes|maybe|no(?: .*)?|eager|(?:not )?willing|in a pinch|not entered|neutral"
    r"|(?:very )?(?:high|low)|[+-]?\d+(?:\.0)?[xyz]?"
)


class ForbiddenPairs(NamedTuple):
    """The `pairs` of a paper and a vertex, and the names that can mean no reviewer."""

    pairs: np.ndarray
    strangers: list[str]


def says_none(given: object) -> bool:
    """Whether it is the word that says that there are no conflicts to list."""
    return isinstance(given, str) and given.strip().lower() == "none"


def read_forbidden_pairs(
    given: PairSource | None, new: Submissions, roster: Roster | None, encoding: str
) -> ForbiddenPairs:
    """An entry forbids everyone whom it may mean. One that may mean anyone stops the run."""
    if given is None or says_none(given):
        return ForbiddenPairs(_as_array([]), [])
    pairs: list[tuple[int, int]] = []
    strangers: list[str] = []
    reviewers = _ReviewerLookup(new, roster)
    for table in _read_tables(given, encoding):
        has_bids = any(map(_is_of_bids, table.frame))
        columns = _people_columns(table)
        rows = []
        people_by_row = []
        for row in submission_rows(table, is_of_pairs=True):
            if not _is_a_conflict(row, has_bids):
                continue
            people, unknown = reviewers.meant_by(row, columns)
            strangers += unknown
            if people or unknown:
                rows.append(row)
                people_by_row.append(people)
        for papers, people in zip(_papers_of(rows, new), people_by_row, strict=True):
            pairs += product(papers, people)
    return ForbiddenPairs(_as_array(pairs), list(dict.fromkeys(strangers)))


def read_fixed_pairs(
    given: PairSource | None, new: Submissions, reviewers: np.ndarray, encoding: str
) -> np.ndarray:
    """Rows of a paper and a vertex. Each entry must be one reviewer beyond doubt."""
    if given is None:
        return _as_array([])
    table, *others = _read_tables(given, encoding)
    if others:
        raise InputError(f"{others[0].origin} is a second table of pairs; keep the one to fix")
    for name in table.frame:
        if _is_of_bids(name) or _is_of_flags(name):
            raise InputError(f"{table.origin} has a column {name!r}; give only the pairs to assign")
    columns = _people_columns(table)
    all_rows = submission_rows(table, is_of_pairs=True)
    rows = [row for row in all_rows if any(cell.column in columns for cell in row.cells)]
    pool = set(reviewers.tolist())
    pairs = []
    for row, papers in zip(rows, _papers_of(rows, new), strict=True):
        entries = _people_in(row, columns, new)
        if not entries:
            raise InputError(f"{row.where}: give the reviewer's name or id")
        for name, match in entries:
            fitting = pool.intersection(match.possible if match.sure is None else [match.sure])
            if not fitting:
                raise InputError(f"{row.where}: {name!r} is none of the reviewers")
            if match.sure is None:
                ids = some_names(new.dataset.vertices[sorted(fitting)].tolist())
                raise InputError(f"{row.where}: it is unclear who {name!r} is; give an id: {ids}")
            pairs += [(paper, match.sure) for paper in papers]
    return _as_array(pairs)


def _as_array(pairs: list[tuple[int, int]]) -> np.ndarray:
    return np.unique(np.array(pairs, int).reshape(-1, 2), axis=0)


def _read_tables(given: PairSource, encoding: str) -> list[Table]:
    """A workbook may have one on each sheet."""
    if isinstance(given, pd.DataFrame):
        tables = [table_from_frame("the table of pairs", given)]
    else:
        path = Path(given).expanduser()
        tables = [table for _, table in read_all_columns(path, _is_header, encoding)]
        tables = tables or [read_table(path, ["paper", "reviewer"], encoding)]
    for table in tables:
        if not _is_header(list(table.frame)):
            raise InputError(f"{table.origin} needs the columns paper and reviewer")
    return tables


def _is_header(row: list[str]) -> bool:
    has_people = any(_is_of_people(name) or _is_of_flags(name) for name in row)
    return has_people and any(column_kind(name) in _PAPER_COLUMNS for name in row)


def _is_of_bids(header: str) -> bool:
    return bool(_BID_HEADER.fullmatch(bare_header(header)))


def _is_of_flags(header: str) -> bool:
    return bool(_FLAG_HEADER.fullmatch(bare_header(header)))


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
    for bid in (cell.text for cell in row.cells if _is_of_bids(cell.column)):
        is_lowest = re.fullmatch(r"-\d+(?:\.0)?", bid) and float(bid) <= HOTCRP_CONFLICT
        if is_lowest or _CONFLICT_BID.fullmatch(bid):
            return True
        if not _OTHER_BID.fullmatch(bid):
            raise InputError(f"{row.where}: the bid {bid!r} is not yes, maybe, no or conflict")
    return not (flags or has_bids)


def _papers_of(rows: list[SubmissionRow], new: Submissions) -> Iterator[list[int]]:
    """The numbers of each row's papers, less any that were withdrawn.

    An `id` that a title contradicts is the user's own numbering, as in a file of topics.
    """
    lookup = _SubmissionLookup(new)
    contradicted = [row for row in rows if row.id and row.title and not lookup.agree(row)]
    for row in contradicted:
        if not row.first(ColumnKind.ID) and lookup.find(row.id):
            raise InputError(f"{row.where}: the paper {row.id!r} is not titled {row.title!r}")
    for row in rows:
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
        yield [paper for paper in papers if paper < len(new)]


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


class _ReviewerLookup:
    """Finds whom a row of conflicts may mean."""

    def __init__(self, new: Submissions, roster: Roster | None) -> None:
        self._new = new
        self._search = RowSearch(new.people, roster)
        self._by_name_key = defaultdict(list)
        for vertex in roster.vertices if roster else range(len(new.dataset.vertices)):
            if name := parse_author(new.dataset.vertex_names[vertex]):
                self._by_name_key[name.key].append(vertex)
        self._alike = cache(self._find_alike)

    def meant_by(self, row: SubmissionRow, columns: list[str]) -> tuple[set[int], list[str]]:
        """Their vertices, and the whole names that are like no reviewer's."""
        entries = _people_in(row, columns, self._new)
        meant = {vertex for _, match in entries for vertex in match.possible}
        if list(map(bare_header, columns)) != ["vertex"]:
            of_paper = (*_PAPER_COLUMNS, ColumnKind.AUTHORS)
            meant |= self._named_in([cell for cell in row.cells if cell.kind not in of_paper])

        strangers = []
        unclear = []
        for name in (name for name, match in entries if not match.possible):
            if alike := self._alike(name):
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
        elif not (entries or meant or is_no(written)):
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

"""The user's tables of pairs of a new paper and a reviewer, to forbid or to fix."""

import os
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
from softdhn.bibliography.names import is_initials, parse_author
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
from softdhn.profiles.matching.rows import RowSearch
from softdhn.profiles.project.submissions import Submissions
from softdhn.profiles.reports.roster import Roster
from softdhn.utils.errors import InputError, some_names
from softdhn.utils.text import letters

Pairs: TypeAlias = str | os.PathLike[str] | pd.DataFrame

ALIKE = 0.85  # difflib's ratio of two names or titles: about one wrong letter in seven
SHORTEST_START = 15  # letters of a title, or about three words
HOTCRP_CONFLICT = -100  # the preference by which its reviewers declare one

_OF_PAPER = (
    ColumnKind.PAPER_ID,
    ColumnKind.ID,
    ColumnKind.PAPER,
    ColumnKind.PAPER_TITLE,
    ColumnKind.TITLE,
)
_PERSON = re.compile(
    "vertex|(?:conflict(?:ed|ing)?|excluded?)?(?:pc|(?:pc)?member|reviewer|referee|person|user)s?"
    "(?:(?:full)?names?|ids?|e?mails?)?|(?:full)?names?|orcid(?:id)?|e?mails?(?:address)?"
)
_BESIDE_IDS = re.compile(r"(?i)\b(?:papers?|submissions?|and)\b|\bno\.")  # "Papers 4 and 9"
_FLAG = re.compile("(?:is|has|pc)?(?:conflict(?:s|ed)?|coi)(?:type|with|ofinterest)?")
_BID = re.compile("bids?|pref(?:erence)?")
_CONFLICT_BID = re.compile(r"(?i)(?!no\b).*conflict.*|coi|x|c")
_OTHER_BID = re.compile(
    r"(?i)yes|maybe|no(?: .*)?|eager|(?:not )?willing|in a pinch|not entered|neutral"
    r"|(?:very )?(?:high|low)|[+-]?\d+(?:\.0)?[xyz]?"
)


class Listed(NamedTuple):
    """The `pairs` of a paper and a vertex, and the names that can mean no reviewer."""

    pairs: np.ndarray
    strangers: list[str]


def is_none(given: Pairs | None) -> bool:
    return isinstance(given, str) and given.strip().lower() == "none"


def forbidden_pairs(
    given: Pairs | None, new: Submissions, roster: Roster | None, encoding: str
) -> Listed:
    """An entry forbids everyone whom it may mean. One that may mean anyone stops the run."""
    if given is None or is_none(given):
        return Listed(_array([]), [])
    pairs: list[tuple[int, int]] = []
    strangers: list[str] = []
    people = _ListedPeople(new, roster)
    for table in _tables(given, encoding):
        has_bids = any(_BID.fullmatch(bare_header(name)) for name in table.frame)
        columns = _people_columns(table)
        rows, meant = [], []
        for row in submission_rows(table, is_of_pairs=True):
            if _is_a_conflict(row, has_bids):
                vertices, unknown = people.meant_by(row, columns)
                strangers += unknown
                if vertices or unknown:
                    rows.append(row)
                    meant.append(vertices)
        for papers, vertices in zip(_papers_of(rows, new), meant, strict=True):
            pairs += product(papers, vertices)
    return Listed(_array(pairs), list(dict.fromkeys(strangers)))


def fixed_pairs(given: Pairs, new: Submissions, reviewers: np.ndarray, encoding: str) -> np.ndarray:
    table, *others = _tables(given, encoding)
    if others:
        raise InputError(f"{others[0].origin} is a second table of pairs; keep the one to fix")
    for name in table.frame:
        if _BID.fullmatch(bare_header(name)) or _FLAG.fullmatch(bare_header(name)):
            raise InputError(f"{table.origin} has a column {name!r}; give only the pairs to assign")
    pairs, known = [], set(reviewers.tolist())
    columns = _people_columns(table)
    rows = submission_rows(table, is_of_pairs=True)
    filled = [row for row in rows if any(cell.column in columns for cell in row.cells)]
    for row, papers in zip(filled, _papers_of(filled, new), strict=True):
        entries = _entries(row, columns, new)
        if not entries:
            raise InputError(f"{row.where}: give the reviewer's name or id")
        for name, found in entries:
            fitting = known.intersection(found.possible if found.sure is None else [found.sure])
            if not fitting:
                raise InputError(f"{row.where}: {name!r} is none of the reviewers")
            if found.sure is None:
                ids = some_names(new.dataset.vertices[sorted(fitting)].tolist())
                raise InputError(f"{row.where}: it is unclear who {name!r} is; give an id: {ids}")
            pairs += [(paper, found.sure) for paper in papers]
    return _array(pairs)


def _array(pairs: list[tuple[int, int]]) -> np.ndarray:
    return np.unique(np.array(pairs, int).reshape(-1, 2), axis=0)


def _tables(given: Pairs, encoding: str) -> list[Table]:
    def is_header(row: list[str]) -> bool:
        has_people = any(_is_of_people(name) or _FLAG.fullmatch(bare_header(name)) for name in row)
        return has_people and any(column_kind(name) in _OF_PAPER for name in row)

    if isinstance(given, pd.DataFrame):
        tables = [table_from_frame("the table of pairs", given)]
    else:
        path = Path(given).expanduser()
        tables = [table for _, table in read_all_columns(path, is_header, encoding)]
        tables = tables or [read_table(path, ["paper", "reviewer"], encoding)]
    for table in tables:
        if not is_header(list(table.frame)):
            raise InputError(f"{table.origin} needs the columns paper and reviewer")
    return tables


def _is_of_people(column: str) -> bool:
    name = re.sub(r"\(.*\)", "", column)
    is_part = _part_of_name(name) in (ColumnKind.GIVEN_NAMES, ColumnKind.SURNAMES)
    return is_part or bool(_PERSON.fullmatch(bare_header(name)))


def _part_of_name(column: str) -> ColumnKind:
    """Of a header such as "Reviewer first name"."""
    return column_kind(re.sub(r"(?i)reviewer|member", "", column))


def _people_columns(table: Table) -> list[str]:
    """In our own files, the `vertex` says all. With no other, "conflicts" holds the names."""
    columns = [name for name in table.frame if _is_of_people(name)]
    return (
        [name for name in columns if bare_header(name) == "vertex"]
        or columns
        or [name for name in table.frame if _FLAG.fullmatch(bare_header(name))]
    )


def _is_a_conflict(row: SubmissionRow, has_bids: bool) -> bool:
    """A system's file of bids or preferences lists the conflicts among other pairs."""
    flags = [cell.text for cell in row.cells if _FLAG.fullmatch(bare_header(cell.column))]
    if any(not (is_no(flag) or "unconflicted" in flag.lower()) for flag in flags):
        return True
    for bid in (cell.text for cell in row.cells if _BID.fullmatch(bare_header(cell.column))):
        is_lowest = re.fullmatch(r"-\d+(?:\.0)?", bid) and float(bid) <= HOTCRP_CONFLICT
        if is_lowest or _CONFLICT_BID.fullmatch(bid):
            return True
        if not _OTHER_BID.fullmatch(bid):
            raise InputError(f"{row.where}: the bid {bid!r} is not yes, maybe, no or conflict")
    return not (flags or has_bids)


def _papers_of(rows: list[SubmissionRow], new: Submissions) -> Iterator[list[int]]:
    """Each row's, less any that were left out.

    An `id` that a title contradicts is the user's own numbering, as in a file of topics.
    """
    papers = _PaperFinder(new)
    contradicted = [row for row in rows if row.id and row.title and not papers.agree(row)]
    for row in contradicted:
        if not row.first(ColumnKind.ID) and papers.find(row.id):
            raise InputError(f"{row.where}: the paper {row.id!r} is not titled {row.title!r}")
    for row in rows:
        written = row.title if contradicted else row.id or row.title
        if not written:
            raise InputError(f"{row.where}: the {'title' if contradicted else 'paper'} is blank")
        found = papers.titled(written) if contradicted else papers.find(written)
        is_shared = len(found) > 1 and found == papers.titled(written)
        if not found or is_shared:
            count = "several" if found else "none"
            problem = f"{written!r} is the id or title of {count} of the new papers"
            raise InputError(f"{row.where}: {problem}")
        yield [paper for paper in found if paper < len(new)]


class _PaperFinder:
    """The papers that were left out are numbered after the others."""

    def __init__(self, new: Submissions) -> None:
        left_out = new.papers.attrs["left_out"]
        ids = list(enumerate([*new.ids, *left_out]))
        self._by_id = {id.casefold(): paper for paper, id in ids} | {id: paper for paper, id in ids}
        self._by_title: dict[bytes, list[int]] = defaultdict(list)
        self._titles = [letters(title) for title in (*new.titles, *left_out.values())]
        for paper, title in enumerate(self._titles):
            # A paper that was withdrawn is often sent in again.
            if paper < len(new) or title not in self._by_title:
                self._by_title[title].append(paper)

    def agree(self, row: SubmissionRow) -> bool:
        """Whether its id and its title, which may be cut short or mistyped, are one paper's."""
        written = letters(row.title)
        titles = [self._titles[paper] for paper in self.find(row.id)]
        if written in self._by_title:
            return written in titles
        return any(
            title.startswith(written) or SequenceMatcher(None, title, written).ratio() >= ALIKE
            for title in titles
        )

    def find(self, cell: str) -> list[int]:
        """By its id or its title or the start of that, or by a list of ids."""
        if (paper := self._with_id(cell)) is not None:
            return [paper]
        listed = [self._with_id(id) for id in re.findall(r"[^\s,;&]+", _BESIDE_IDS.sub("", cell))]
        known = [paper for paper in listed if paper is not None]
        return self.titled(cell) or (known if known == listed else self._starting_with(cell))

    def _starting_with(self, cell: str) -> list[int]:
        """The one paper whose title starts so, if the cell says enough of it."""
        start = letters(cell)
        found = [paper for paper, title in enumerate(self._titles) if title.startswith(start)]
        return found if len(found) == 1 and len(start) >= SHORTEST_START else []

    def titled(self, cell: str) -> list[int]:
        return self._by_title.get(letters(cell), []) if letters(cell) else []

    def _with_id(self, cell: str) -> int | None:
        id = plain_text(unescape_formula(cell))
        forms = (unescape_formula(cell), id.casefold(), id.removeprefix("#").removesuffix(".0"))
        return next((self._by_id[form] for form in forms if form in self._by_id), None)


def _entries(
    row: SubmissionRow, columns: list[str], new: Submissions
) -> list[tuple[str, PersonMatch]]:
    """Each name or id in a row's columns of people, with who that may be."""
    texts, given_names = [], ""
    for cell in (cell for cell in row.cells if cell.column in columns):
        part = _part_of_name(cell.column)
        if part == ColumnKind.GIVEN_NAMES:
            given_names = cell.text
        else:
            texts.append((unescape_formula(cell.text), part == ColumnKind.SURNAMES))
    entries = []
    for text, is_surname in texts or [(given_names, False)]:
        text = f"{text}, {given_names}" if is_surname and given_names else text
        for entry in [text] if text in new.dataset.vertices else text.split(";"):
            entry = entry.strip()
            is_id = " " not in entry and "," not in entry and not emails_in(entry)
            is_whole = is_id or is_surname or entry in new.dataset.vertices
            names = [entry] if is_whole else read_byline(entry).names
            entries += [(name, new.people.find(name)) for name in names if name]
    return entries


def _is_a_whole_name(text: str) -> bool:
    """A surname with a given name or an initial. Chinese and Japanese write both as one word."""
    surname, given, _ = named.parts if (named := parse_author(text)) else ("", "", "")
    return not is_initials(surname) if given else not surname.isascii()


class _ListedPeople:
    """Whom a row of conflicts may mean."""

    def __init__(self, new: Submissions, roster: Roster | None) -> None:
        self._new, self._search = new, RowSearch(new.people, roster)
        vertices = roster.vertices if roster else range(len(new.dataset.vertices))
        self._by_key = defaultdict(list)
        for vertex in vertices:
            if named := parse_author(new.dataset.vertex_names[vertex]):
                self._by_key[named.key].append(vertex)
        self._alike = cache(self._find_alike)

    def meant_by(self, row: SubmissionRow, columns: list[str]) -> tuple[set[int], list[str]]:
        """Their vertices, and the whole names that are like no reviewer's."""
        entries = _entries(row, columns, self._new)
        meant = {vertex for _, found in entries for vertex in found.possible}
        if list(map(bare_header, columns)) != ["vertex"]:
            cells = [
                cell for cell in row.cells if cell.kind not in (*_OF_PAPER, ColumnKind.AUTHORS)
            ]
            meant |= self._named_in(cells)

        strangers, unclear = [], []
        for name in (name for name, found in entries if not found.possible):
            if alike := self._alike(name):
                meant |= alike
            elif _is_a_whole_name(name):
                strangers.append(name)
            elif not is_no(name):
                unclear.append(name)
        # An id or an address beside a name is that person's.
        has_name = bool(meant or strangers)
        unclear = [name for name in unclear if not (has_name and re.search(r"\d", name))]
        written = "; ".join(cell.text for cell in row.cells if cell.column in columns)
        if len(emails_in(written)) > len(entries):
            unclear += self._search.unknown_addresses(written)
        elif not (entries or meant or is_no(written)):
            unclear.append(written)  # an institution, say
        if unclear:
            raise InputError(
                f"{row.where}: cannot tell who {unclear[0]!r} is. Give the reviewer's whole name"
                + ", or give the roster an email column" * ("@" in unclear[0])
            )
        return meant, strangers

    def _named_in(self, cells: list[SubmissionCell]) -> set[int]:
        return {
            vertex for named in self._search.named_in(cells) for vertex in named.sighting.people
        }

    def _find_alike(self, name: str) -> set[int]:
        """By a surname alone, by the surname and the first initial, or by nearly all letters."""
        named = parse_author(name)
        if not named:
            return set()
        surname, given, _ = named.parts
        search = self._new.people.search
        if not given:
            return set(search.bearers(surname))
        alike = self._named_in(
            [
                SubmissionCell("", ColumnKind.OTHER, text)
                for text in (name, f"{surname}, {given[0]}.")
            ]
        )
        close = get_close_matches(named.key, self._by_key, n=len(self._by_key), cutoff=ALIKE)
        return alike.union(*(self._by_key[key] for key in close))

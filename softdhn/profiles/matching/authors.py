"""Who wrote each new paper, and who else is named in its row: by name, e-mail address or ORCID.

A doubt counts against a reviewer, so each search here gives everyone who may be meant.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from softdhn.bibliography.authors.bylines import emails_in, plain_text, without_emails
from softdhn.bibliography.authors.index import PeopleIndex, PersonMatch
from softdhn.bibliography.authors.search import TITLE, Sighting, lone_names
from softdhn.bibliography.authors.spellings import COMMON_SURNAMES
from softdhn.bibliography.identifiers import orcid_in
from softdhn.bibliography.names import Author, is_initials, parse_author
from softdhn.bibliography.submission_tables import ColumnKind, SubmissionCell, bare_header
from softdhn.data.tables.cells import spelling_key
from softdhn.profiles.project.submissions import Submissions
from softdhn.profiles.reports.roster import PROFILE_ID, Roster, system_number

DISTINCTIVE_TITLE = 4  # words; shorter titles, such as "Editorial", recur by chance
# Half the words of whole names are given names. A few surnames are also someone's given name.
SHARE_OF_GIVEN_NAMES = 0.25

_AUTHOR_COLUMNS = (
    ColumnKind.AUTHORS,
    ColumnKind.GIVEN_NAMES,
    ColumnKind.SURNAMES,
    ColumnKind.CONTACTS,
)
# What shows that a word in running text is a surname: "Dr Orlo", "the Orlo Lab".
_AFTER_TITLE = re.compile(
    rf"\b(?:{TITLE})\b\.? *(?=((?:(?:v[ao]n|de[nrl]?|[dl][aeiu]) ){{0,2}}[^\W\d][\w'’-]+)\b"
    r"(?! [A-Z](?![A-Z])))"
)
_BEFORE_GROUP = re.compile(r"([^\W\d][\w-]+)(?:['’]s)? (?i:lab|group|team)\b")
# Words in a column's header.
_OF_PEOPLE = re.compile(
    r"(?i)supervis|advis|mentor|conflict|investigator|\bPI\b|reviewer|oppos|exclu"
)
_OF_WRITERS = re.compile(r"(?i)author|wrote|writer|collaborator|contributor|investigator|\bPI\b")
_NOT_OF_WRITERS = re.compile(r"(?i)conflict|review|referee|editor|oppos|exclu")
DOMAIN = re.compile(r"\b[\w-]+(?:\.[\w-]+)*\.[a-z]{2,}\b")
_NO_BYLINE = SubmissionCell("authors", ColumnKind.AUTHORS, "")


class SubmissionAuthor(NamedTuple):
    """An author of a new paper.

    Attributes:
        sure: Their vertex, if there is no doubt.
        possible: Every vertex that may be theirs.
    """

    name: str
    sure: int | None
    possible: Sequence[int]


class NameInRow(NamedTuple):
    """Someone who is named in a cell. `is_sure` says that it is one person's address or ORCID."""

    cell: SubmissionCell
    sighting: Sighting
    is_sure: bool = False


class Authorship(NamedTuple):
    """Who is behind each new paper.

    Attributes:
        authors: For each paper, its authors as they were recognised.
        named: For each paper, everyone who may be named anywhere in its row.
        unchecked: The numbers of the papers that name no author, or not all of them.
    """

    authors: list[list[SubmissionAuthor]]
    named: list[list[NameInRow]]
    unchecked: np.ndarray


def recognise_authors(new: Submissions, roster: Roster | None) -> Authorship:
    search = RowSearch(new.people, roster)
    rows = new.papers["cells"].tolist()
    named = [list(dict.fromkeys(search.whole_names(cells))) for cells in rows]
    authors = list(map(_stated_authors, new.authors, _authors_of_preprints(new), named))
    authors = _with_authors_of_copies(authors, new.texts)
    unchecked = [
        paper
        for paper, is_cut in enumerate(new.papers["is_cut"])
        if is_cut or not _says_who_wrote_it(authors[paper], rows[paper], search)
    ]
    for names, byline, cells in zip(named, new.authors, rows, strict=True):
        names += [name for name in search.half_names(byline, cells) if name.sighting.people]
    authors = list(map(_with_likely_authors, authors, named))
    return Authorship(authors, named, np.array(unchecked, int))


def _stated_authors(
    byline: list[tuple[str, PersonMatch]],
    of_preprints: list[SubmissionAuthor],
    named: list[NameInRow],
) -> list[SubmissionAuthor]:
    """Those of the byline as it was read, and those in the authors' columns whom that missed."""
    authors = [SubmissionAuthor(name, *match) for name, match in byline] + of_preprints
    sure = {author.sure for author in authors}
    possible = {vertex for author in authors for vertex in author.possible}
    for cell, (written, people, is_clear), is_sure in named:
        if cell.kind not in _AUTHOR_COLUMNS:
            continue
        if is_sure and people[0] not in sure:
            authors.append(SubmissionAuthor(written, people[0], people))
            sure.add(people[0])
            possible.update(people)
        elif is_clear and possible.isdisjoint(people):
            authors.append(SubmissionAuthor(written, None, people))
            possible.update(people)
    return authors


def _authors_of_preprints(new: Submissions) -> list[list[SubmissionAuthor]]:
    """A preprint in the project gives away the authors of an anonymous submission."""
    dataset = new.dataset
    submitted = pd.DataFrame({"title": spelling_key(new.titles), "paper": range(len(new))})
    submitted = submitted[submitted["title"].str.count(" ") >= DISTINCTIVE_TITLE - 1]
    held = pd.DataFrame({"title": spelling_key(dataset.hyperedge_names)})
    twins = submitted.merge(held.reset_index(names="hyperedge"))
    twins = twins.merge(dataset.memberships[["hyperedge", "vertex"]])
    authors: list[list[SubmissionAuthor]] = [[] for _ in range(len(new))]
    for paper, vertex in zip(twins["paper"], twins["vertex"], strict=True):
        authors[paper].append(SubmissionAuthor(dataset.vertex_names[vertex], vertex, [vertex]))
    return authors


def _with_authors_of_copies(
    authors: list[list[SubmissionAuthor]], texts: list[str]
) -> list[list[SubmissionAuthor]]:
    """One paper may be listed under two ids, each with some of its authors."""
    by_text: dict[str, list[SubmissionAuthor]] = defaultdict(list)
    for own, text in zip(authors, texts, strict=True):
        by_text[text] += own
    return [
        by_text[text] if text.count(" ") >= DISTINCTIVE_TITLE - 1 else own
        for own, text in zip(authors, texts, strict=True)
    ]


def _says_who_wrote_it(
    authors: list[SubmissionAuthor], cells: list[SubmissionCell], search: "RowSearch"
) -> bool:
    """An id or an address that nobody is known to have does not."""
    if any(author.possible or not re.search(r"\d", author.name) for author in authors):
        return True
    has_addresses = any(emails_in(cell.text) for cell in cells if cell.kind in _AUTHOR_COLUMNS)
    return has_addresses and search.knows_every_address


def _with_likely_authors(
    authors: list[SubmissionAuthor], named: list[NameInRow]
) -> list[SubmissionAuthor]:
    """Adds those in any column that may list authors, so that their co-authors are barred too."""
    authors = list(authors)
    possible = {vertex for author in authors for vertex in author.possible}
    for cell, (written, people, is_clear), _ in named:
        if is_clear and _may_list_authors(cell) and possible.isdisjoint(people):
            authors.append(SubmissionAuthor(written, None, people))
            possible.update(people)
    return authors


def _may_list_authors(cell: SubmissionCell) -> bool:
    """A form may ask for them in its own words: "Who else wrote it?"."""
    if cell.kind != ColumnKind.OTHER:
        return cell.kind in (ColumnKind.AUTHORS, ColumnKind.NAMES)
    return bool(_OF_WRITERS.search(cell.column)) and not _NOT_OF_WRITERS.search(cell.column)


class RowSearch:
    """Finds the project's people in the cells of a row of a user's table.

    A project keeps no e-mail addresses, so only those on the roster are known.

    Attributes:
        knows_every_address: Whether every reviewer has one, so that another is no reviewer's.
    """

    def __init__(self, people: PeopleIndex, roster: Roster | None) -> None:
        self._people = people
        self._roster_names = roster.spellings if roster else None
        self._owners: dict[str, list[int]] = defaultdict(list)
        for vertex, address in roster.emails if roster else ():
            self._owners[_mailbox(address)].append(vertex)
        with_address = {vertex for owners in self._owners.values() for vertex in owners}
        self.knows_every_address = roster is not None and with_address >= set(roster.vertices)
        for vertex, profile in roster.profiles if roster else ():
            self._owners[profile].append(vertex)
        self._by_person_number = {
            number: vertex for vertex, number in (roster.listed("persons") if roster else ())
        }

    def whole_names(self, cells: Sequence[SubmissionCell]) -> Iterator[NameInRow]:
        """Those who are named by an address, an ORCID or a whole name."""
        for cell in cells:
            for written, people in self.identifiers_in(cell.text):
                yield NameInRow(cell, Sighting(written, tuple(people), True), len(people) == 1)
            if self._by_person_number and bare_header(cell.column) == "person#":
                number = system_number(cell.text, f"the column {cell.column!r}")
                if number in self._by_person_number:
                    author = Sighting(f"person {number}", (self._by_person_number[number],), True)
                    yield NameInRow(cell._replace(kind=ColumnKind.CONTACTS), author, True)
        for search in filter(None, [self._people.search, self._roster_names]):
            for position, sighting in search.in_cells([cell.text for cell in cells]):
                yield NameInRow(cells[position], sighting)

    def half_names(
        self, byline: Sequence[tuple[str, PersonMatch]], cells: Sequence[SubmissionCell]
    ) -> Iterator[NameInRow]:
        """Those who are named by a surname or a given name alone, where it is plainly a name."""
        names = list(filter(None, (parse_author(written) for written, _ in byline)))
        known = {parse_author(written) for written, match in byline if match.sure is not None}
        # In "Felk, Orlo and Brant", the first two read as one person.
        lists_surnames = any(not name.parts[1] and name.parts[0].isascii() for name in names)
        byline_cell = next((cell for cell in cells if cell.kind == ColumnKind.AUTHORS), _NO_BYLINE)
        for name in names:
            people = self._other_readings(name, name in known, lists_surnames)
            if name not in known and (len(names) == 1 or not name.parts[1]):
                people += self._in_run_of_surnames(name.name)
            yield NameInRow(byline_cell, Sighting(name.name, tuple(people), False))

        bearers = self._people.search.bearers
        like_authors = {each for name in names for part in name.parts[:2] for each in bearers(part)}
        for cell in cells:
            for sighting in self._surnames_in(cell, like_authors):
                yield NameInRow(cell, sighting)

    def unknown_addresses(self, text: str) -> list[str]:
        """The e-mail addresses in a text that may be any reviewer's."""
        if self.knows_every_address:
            return []
        cells = (SubmissionCell("", ColumnKind.CONTACTS, address) for address in emails_in(text))
        return [cell.text for cell in cells if not any(self.whole_names([cell]))]

    def unclear_conflicts(self, cells: Sequence[SubmissionCell]) -> Iterator[tuple[str, str]]:
        """The column and the address or domain of each declared conflict that cannot be placed."""
        for cell in cells:
            if "conflict" in cell.column.lower():
                domains = [] if self.knows_every_address else declared_domains(cell)
                for written in (*self.unknown_addresses(cell.text), *domains):
                    yield cell.column, written

    def identifiers_in(self, text: str) -> Iterator[tuple[str, list[int]]]:
        """Each known address, profile id and ORCID in a text, with whose it is."""
        for address in emails_in(plain_text(text)):
            if owners := self._owners.get(_mailbox(address)):
                yield address, sorted(set(owners))
        for profile in PROFILE_ID.findall(text):
            if owners := self._owners.get(profile):
                yield profile, sorted(set(owners))
        if "000" not in text:  # every ORCID begins so
            return
        for orcid in filter(None, map(orcid_in, re.split(r"[\s,;]+", text))):
            if owners := self._people.find(orcid).possible:
                yield orcid, owners

    def _other_readings(self, name: Author, is_known: bool, lists_surnames: bool) -> list[int]:
        """Whom an author's name may mean if it was split wrongly, or is written otherwise."""
        search = self._people.search
        surname, given, _ = name.parts
        is_rare = surname.lower() not in COMMON_SURNAMES
        people = list(search.bearers(name.name))  # "De Orlo" and "Ruiz Soto" are surnames
        if given and is_rare and not is_known:
            # No list has every pet name or translation, but most keep the initial.
            people += search.bearers(surname, given[0])
        if not given or (lists_surnames and "," in name.name):
            people += [*search.bearers(surname), *search.bearers(given)]
        if is_rare and len(given.strip(".")) <= 1:  # the "surname" may be a given name
            people += search.called(surname, given.strip("."))
        may_be_surname = not search.is_given_name(given) and given.lower() not in COMMON_SURNAMES
        if may_be_surname and len(given) > 2:
            people += search.bearers(given)
        return people

    def _in_run_of_surnames(self, written: str) -> list[int]:
        """A byline such as "Felk Orlo Brant" or "Felk-Orlo" reads as one person."""
        search = self._people.search
        words = re.findall(r"[^\s-]+", written)
        if "," in written or any(map(is_initials, words)):
            return []
        bearers = [search.bearers(word) for word in words]
        if " " in written:
            given_names = [
                word
                for word, people in zip(words, bearers, strict=True)
                if not people and search.is_given_name(word)
            ]
            is_sole_author = len(words) == 2 and not bearers[0]
            if is_sole_author or len(given_names) > SHARE_OF_GIVEN_NAMES * len(words):
                return []
        return [vertex for people in bearers for vertex in people]

    def _surnames_in(self, cell: SubmissionCell, like_authors: set[int]) -> Iterator[Sighting]:
        """The lone surnames in a cell.

        `like_authors` are those whose surname is part of an author's name. That explains a login,
        or the "Orlo" of "Orlo, Tom". It does not explain "Prof. Orlo", who may be another Orlo.
        """
        bearers = self._people.search.bearers
        for word in _AFTER_TITLE.findall(cell.text):
            yield Sighting(word, bearers(word), word.lower() not in COMMON_SURNAMES)
        surnames = _BEFORE_GROUP.findall(cell.text)
        doubtful = [address.partition("@")[0] for address in emails_in(cell.text)]
        is_of_people = _OF_PEOPLE.search(cell.column)
        if is_of_people:
            surnames += re.split(r"[;,/\n]| and ", cell.text)
        if is_of_people or _may_list_authors(cell):
            for name, is_in_prose in lone_names(cell.text):
                (surnames if is_in_prose else doubtful).append(name)
        surnames += [word for word in doubtful if like_authors.isdisjoint(bearers(word))]
        for word in surnames:
            yield Sighting(word.strip(), bearers(word), False)


def declared_domains(cell: SubmissionCell) -> list[str]:
    """The domains that a cell of conflicts lists, outside any address."""
    if not re.search("(?i)conflict|^domains$", cell.column):
        return []
    return DOMAIN.findall(without_emails(cell.text).lower())


def authors_addresses(cells: Sequence[SubmissionCell]) -> list[str]:
    """The e-mail addresses in the columns that are about the authors."""
    own = (cell for cell in cells if cell.kind in _AUTHOR_COLUMNS or _may_list_authors(cell))
    texts = (cell.text for cell in own if not _NOT_OF_WRITERS.search(cell.column))
    return [address for text in texts for address in emails_in(plain_text(text))]


def _mailbox(address: str) -> str:
    """An address without its tag, as ada+papers@example.org reaches ada@example.org."""
    name, _, domain = address.partition("@")
    return f"{name.partition('+')[0]}@{domain}"

"""Who is named in a row of a user's table: by name, e-mail address or ORCID, in any column."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from softdhn.bibliography.authors.bylines import emails_in, plain_text, without_emails
from softdhn.bibliography.authors.index import PeopleIndex, PersonMatch
from softdhn.bibliography.authors.search import TITLE, Sighting, lone_names
from softdhn.bibliography.authors.spellings import COMMON_SURNAMES
from softdhn.bibliography.identifiers import orcid_in
from softdhn.bibliography.names import is_initials, parse_author
from softdhn.bibliography.submission_tables import ColumnKind, SubmissionCell
from softdhn.profiles.reports.roster import Roster

# Half the words of whole names are given names. A few surnames are also someone's given name.
SHARE_OF_GIVEN_NAMES = 0.25

# What shows that a word in running text is a surname: "Dr Orlo", "the Orlo Lab".
_AFTER_TITLE = re.compile(
    rf"\b(?:{TITLE})\b\.? *(?=((?:(?:v[ao]n|de[nrl]?|[dl][aeiu]) ){{0,2}}[^\W\d][\w'’-]+)\b"
    r"(?! [A-Z](?![A-Z])))"
)
_BEFORE_GROUP = re.compile(r"([^\W\d][\w-]+)(?:['’]s)? (?i:lab|group|team)\b")
_OF_PEOPLE = re.compile(
    r"(?i)supervis|advis|mentor|conflict|investigator|\bPI\b|reviewer|oppos|exclu"
)
_OF_WRITERS = re.compile(r"(?i)author|wrote|writer|collaborator|contributor|investigator|\bPI\b")
_OF_OTHERS = re.compile(r"(?i)conflict|review|referee|editor|oppos|exclu")
_OF_CONFLICTS = re.compile(r"(?i)conflict")
_DOMAIN = re.compile(r"\b[\w-]+(?:\.[\w-]+)*\.[a-z]{2,}\b")
_NO_CELL = SubmissionCell("authors", ColumnKind.AUTHORS, "")


class Named(NamedTuple):
    """`is_sure` says that it is an address or an id, and of one person."""

    cell: SubmissionCell
    sighting: Sighting
    is_sure: bool


class RowSearch:
    """A project keeps no e-mail addresses, so only those on the roster are known."""

    def __init__(self, people: PeopleIndex, roster: Roster | None) -> None:
        self.people = people
        self._owners: dict[str, list[int]] = defaultdict(list)
        for vertex, address in roster.emails if roster else ():
            self._owners[_mailbox(address)].append(vertex)
        self._other_names = roster.spellings if roster else None
        with_address = {vertex for owners in self._owners.values() for vertex in owners}
        self.knows_every_address = roster is not None and with_address >= set(roster.vertices)

    def named_in(self, cells: Sequence[SubmissionCell]) -> Iterator[Named]:
        for cell in cells:
            for written, holders in self._by_identifier(cell.text):
                yield Named(cell, Sighting(written, tuple(holders), True), len(holders) == 1)
        for search in filter(None, [self.people.search, self._other_names]):
            for place, sighting in search.in_cells([cell.text for cell in cells]):
                yield Named(cells[place], sighting, False)

    def half_named(
        self, authors: Sequence[tuple[str, PersonMatch]], cells: Sequence[SubmissionCell]
    ) -> Iterator[Named]:
        """By a surname or a given name alone, where that is plainly meant as someone's name."""
        search = self.people.search
        names = list(filter(None, (parse_author(written) for written, _ in authors)))
        known = {parse_author(written) for written, match in authors if match.sure is not None}
        # In "Felk, Orlo and Brant", the first two read as one person.
        lists_surnames = any(not name.parts[1] and name.parts[0].isascii() for name in names)
        byline = next((cell for cell in cells if cell.kind == ColumnKind.AUTHORS), _NO_CELL)
        for name in names:
            surname, given, _ = name.parts
            found = list(search.bearers(name.name))  # "De Orlo" and "Ruiz Soto" are surnames
            if given and name not in known and surname.lower() not in COMMON_SURNAMES:
                # No list has every pet name or translation, but most keep the initial.
                found += search.bearers(surname, given[0])
            if not given or (lists_surnames and "," in name.name):
                found += [*search.bearers(surname), *search.bearers(given)]
            if len(given.strip(".")) <= 1 and surname.lower() not in COMMON_SURNAMES:
                found += search.called(surname, given.strip("."))
            if not search.is_given_name(given) and given.lower() not in COMMON_SURNAMES:
                found += search.bearers(given) if len(given) > 2 else ()
            if name not in known and (len(names) == 1 or not given):
                found += self._in_run_of_surnames(name.name)
            yield Named(byline, Sighting(name.name, tuple(found), False), False)

        of_authors = {
            each for name in names for part in name.parts[:2] for each in search.bearers(part)
        }
        for cell in cells:
            for sighting in self._by_surname(cell, of_authors):
                yield Named(cell, sighting, False)

    def _in_run_of_surnames(self, written: str) -> list[int]:
        """A byline such as "Felk Orlo Brant" or "Felk-Orlo" reads as one person."""
        search = self.people.search
        words = re.findall(r"[^\s-]+", written)
        bearers = [search.bearers(word) for word in words]
        if "," in written or any(map(is_initials, words)):
            return []
        if " " in written:
            given_names = [
                word
                for word, people in zip(words, bearers, strict=True)
                if not people and search.is_given_name(word)
            ]
            is_sole_author = len(words) == 2 and not bearers[0]
            if is_sole_author or len(given_names) > SHARE_OF_GIVEN_NAMES * len(words):
                return []
        return [each for people in bearers for each in people]

    def _by_surname(self, cell: SubmissionCell, of_authors: set[int]) -> Iterator[Sighting]:
        """`of_authors` are those whose surname is part of an author's name.

        That explains a login, or the "Orlo" of "Orlo, Tom". It does not explain "Prof. Orlo", who
        may be another Orlo.
        """
        bearers = self.people.search.bearers
        for word in _AFTER_TITLE.findall(cell.text):
            yield Sighting(word, bearers(word), word.lower() not in COMMON_SURNAMES)
        meant = _BEFORE_GROUP.findall(cell.text)
        doubtful = [each.partition("@")[0] for each in emails_in(cell.text)]
        if _OF_PEOPLE.search(cell.column):
            meant += re.split(r"[;,/\n]| and ", cell.text)
        if may_list_authors(cell) or _OF_PEOPLE.search(cell.column):
            for name, is_in_prose in lone_names(cell.text):
                (meant if is_in_prose else doubtful).append(name)
        meant += [word for word in doubtful if of_authors.isdisjoint(bearers(word))]
        for word in meant:
            yield Sighting(word.strip(), bearers(word), False)

    def unknown_addresses(self, text: str) -> list[str]:
        """Those that may be any reviewer's."""
        if self.knows_every_address:
            return []
        cells = (SubmissionCell("", ColumnKind.CONTACTS, address) for address in emails_in(text))
        return [cell.text for cell in cells if not any(self.named_in([cell]))]

    def unclear_conflicts(self, cells: Sequence[SubmissionCell]) -> Iterator[tuple[str, str]]:
        """The column and the address or domain of each declared conflict that cannot be placed."""
        for cell in cells:
            if _OF_CONFLICTS.search(cell.column):
                domains = _DOMAIN.findall(without_emails(cell.text))
                for written in (*self.unknown_addresses(cell.text), *domains):
                    yield cell.column, written

    def _by_identifier(self, text: str) -> Iterator[tuple[str, list[int]]]:
        for address in emails_in(plain_text(text)):
            if owners := self._owners.get(_mailbox(address)):
                yield address, sorted(set(owners))
        for word in text.replace(",", " ").replace(";", " ").split() if "000" in text else ():
            if orcid_in(word) and (holders := self.people.find(orcid_in(word)).possible):
                yield orcid_in(word), holders


def may_list_authors(cell: SubmissionCell) -> bool:
    """A form may ask for them in its own words: "Who else wrote it?"."""
    if cell.kind != ColumnKind.OTHER:
        return cell.kind in (ColumnKind.AUTHORS, ColumnKind.NAMES)
    return bool(_OF_WRITERS.search(cell.column)) and not _OF_OTHERS.search(cell.column)


def _mailbox(address: str) -> str:
    """ "ada+papers@example.org" reaches "ada@example.org"."""
    name, _, domain = address.partition("@")
    return f"{name.partition('+')[0]}@{domain}"

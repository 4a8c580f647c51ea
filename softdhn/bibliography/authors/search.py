"""Whose names stand in a text, however they are typed and whatever stands around them.

Nothing here rests on splitting a byline rightly. Each word is tried as a surname, and the words
beside it as the given names.
"""

import re
import unicodedata
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import chain, groupby
from typing import NamedTuple

from anyascii import anyascii

from softdhn.bibliography.authors.bylines import (
    emails_in,
    plain_text,
    without_emails,
    without_titles,
)
from softdhn.bibliography.authors.spellings import (
    COMMON_SURNAMES,
    SHORT_FORMS,
    Name,
    agreement,
    less_one_letter,
    split_name,
    surname_keys,
    syllables,
)
from softdhn.bibliography.names import PARTICLES, Author, is_initials

MOST_WORDS = 4  # of a surname, and of the given names: "Maria de los Angeles"
SHORTEST_MISTYPED = 4  # letters; one letter turns a shorter name into many others
SHORTEST_GLUED = 8  # letters; "Yanli" is a given name far more often than it is Yan Li
SHORTEST_CUT = 5  # letters of a surname in a login, which is often cut to eight in all
MOST_LOST = 6  # signs in one word; a letter may leave two, and few names have over three accents
FOOTNOTE_LETTERS = "abcdef"  # raised in print, and plain once they are pasted
NEARBY = 20  # cells or entries, within which a surname alone finds its given names
TITLE = (
    r"(?i:prof(?:s|a|essors?|essora|essore|esora?|esseur)?|dr[as]?|doctor|dott|pr|mrs?|mme"
    r"|herrn?|frau|sir|ing)|Ms"
)

_ENTRY_END = re.compile(r"[;|]")
_PIECE_END = re.compile(r"[,\n\t/、•+&:()\[\]<>]| and | [-–—] ")
# "OrloHal" and "TBOrlo" are two words each. The parts of "McVenn" are joined again later.
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_INITIALS = re.compile(r"[A-Z]{2,4}|[^aeiouyAEIOUY]{2,3}")
_PET_ENDING = re.compile(r"(?:(?<=(\w))\1)?(?:y|ie)$")
_ELIDED = re.compile(r"^[A-Za-z]{1,4}'(?=[A-Z])")  # as in O'Sella and dell'Orlo
_TAG = re.compile(r"</?[\w:-]+(?: [^<>=]{1,40}=[^<>]{0,200})?/?>")
_LETTER = re.compile(r"[^\W\d]")
_NOT_ASCII = re.compile(r"[^\x00-\x7f]")
# What a wrong encoding leaves of one letter: "ö" becomes "?", "Ã¶" or, on a Mac, "√∂".
_LOST_LETTER = re.compile(r"ï¿½|[ÃÄÅ√ƒ≈][^\x00-\x7f]|\ufffd")
_DAMAGED_WORD = re.compile(r"((?<![A-Za-z?])[A-Za-z]*\?[A-Za-z?]*)")
_SPACED_WORD = re.compile(r"(?<=[\s,;])(?=[^\s,;])")


class Sighting(NamedTuple):
    """Words in a text that may be the name of each of `people`.

    Attributes:
        is_clear: Whether the words are plainly one name: the given name is spelled out, and no
            comma or the like parts it from the surname.
    """

    written: str
    people: tuple[int, ...]
    is_clear: bool


class _Word(NamedTuple):
    """A word of an entry, in Latin letters."""

    text: str
    piece: int  # the number of the stretch between two commas, brackets or the like


class NameSearch:
    """Finds people by any of their spellings.

    Args:
        spellings: Pairs of a person's number and a spelling of their name.
    """

    def __init__(self, spellings: Iterable[tuple[int, Author]]) -> None:
        # People by surname, then by the given name's first letter, then by the whole name.
        self._bearers: dict[str, dict[str, dict[Name, set[int]]]] = {}
        self._by_given_name: dict[str, list[tuple[Name, int]]] = defaultdict(list)
        for person, name in _fullest_names(spellings):
            for word in name.given:
                self._by_given_name[word].append((name, person))
            full_forms = [SHORT_FORMS.get(word, word) for word in name.given]
            initials = {word[0] for word in (*name.given, *full_forms)} or {""}
            for key in surname_keys(name.surname):
                by_initial = self._bearers.setdefault(key, {})
                for initial in initials:
                    by_initial.setdefault(initial, {}).setdefault(name, set()).add(person)
        self._sorted_surnames = sorted(self._bearers)
        self._by_typo_form = defaultdict(list)
        for key in self._bearers:
            if len(key) >= SHORTEST_MISTYPED:
                for form in less_one_letter(key):
                    self._by_typo_form[form].append(key)
        # Tables repeat their words and entries, so these four are remembered.
        self._fitting = lru_cache(maxsize=2**16)(self._find_fitting)
        self._keys = lru_cache(maxsize=2**16)(self._find_keys)
        self._restored = lru_cache(maxsize=2**14)(self._find_restored)
        self._in_entry = lru_cache(maxsize=2**14)(self._find_in_entry)

    def in_cells(self, cells: list[str]) -> Iterator[tuple[int, Sighting]]:
        """Each sighting with the index of its cell. A name may be spread over two cells."""
        if not self._bearers:  # a roster of ids has no names
            return
        entries: list[tuple[int, list[_Word]]] = []
        for index, written in enumerate(cells):
            if not _LETTER.search(written):
                continue
            cell = plain_text(written)
            if "</" in cell:  # XML, whose tags may part a surname from its given names
                cell = _TAG.sub(" ", cell)
            for address in emails_in(cell):
                yield from ((index, found) for found in self._in_address(address))
            for entry in _ENTRY_END.split(without_emails(cell)):
                words, sightings = self._in_entry(entry)
                if words:
                    entries.append((index, words))
                yield from ((index, found) for found in sightings)
            yield from ((index, found) for found in self._with_lost_letters(written))
        for number, (index, words) in enumerate(entries):
            nearby = entries[max(number - NEARBY, 0) : number + NEARBY + 1]
            others = (other for _, other in nearby if other is not words)
            yield from ((index, found) for found in self._in_separate_entries(words, others))

    def bearers(self, surname: str, initial: str = "") -> tuple[int, ...]:
        """Everyone who has the surname, or those of them with a given name that starts so."""
        by_initial = self._bearers.get(_surname_key(_as_one_word(surname)), {})
        names = [by_initial.get(initial.lower(), {})] if initial else by_initial.values()
        return tuple(sorted({one for each in names for people in each.values() for one in people}))

    def is_given_name(self, word: str) -> bool:
        """Whether anyone has the word as a given name."""
        return _as_one_word(word) in self._by_given_name

    def called(self, given_name: str, initial: str = "") -> tuple[int, ...]:
        """The people who may sign as "Tamsin", or with an `initial` as "Tamsin O."."""
        given = _as_one_word(given_name)
        return tuple(
            person
            for name, person in self._by_given_name.get(given, ())
            if name.given[0] == given
            and any(word.startswith(initial.lower()) for word in name.surname)
        )

    def _with_lost_letters(self, written: str) -> Iterator[Sighting]:
        """Tries each word that a wrong encoding damaged as a surname, and as an initial."""
        marked = _LOST_LETTER.sub("?", written)
        if "?" not in marked:
            return
        text = _NOT_ASCII.sub(lambda sign: anyascii(sign[0]), without_emails(plain_text(marked)))
        # Splitting puts the damaged words at the odd indices.
        parts = _DAMAGED_WORD.split(text)
        as_initials = [part[0] if index % 2 else part for index, part in enumerate(parts)]
        for index in range(1, len(parts), 2):
            before = _SPACED_WORD.split("".join(as_initials[max(index - 3, 0) : index]))
            after = _SPACED_WORD.split("".join(as_initials[index + 1 : index + 4]))
            for word in self._restored(parts[index]):
                around = "".join([*before[-MOST_WORDS:], word, *after[: MOST_WORDS + 1]])
                for entry in _ENTRY_END.split(around):
                    for found in self._in_entry(entry)[1]:
                        if word in found.written.split():
                            yield found._replace(is_clear=True)

    def _find_restored(self, damaged: str) -> list[str]:
        """The surnames that a damaged word may have been, and its initial."""
        kept = damaged.replace("?", "")
        if len(kept) < 2 or len(damaged) - len(kept) > MOST_LOST:
            return []
        stretches = _surname_key(damaged.lower()).split("?")
        pattern = re.compile(".?".join(stretches))
        keys = (self._sorted_surnames[index] for index in self._starting_with(stretches[0]))
        surnames = [key.title() for key in keys if pattern.fullmatch(key)]
        return surnames if damaged[0] == "?" else [*surnames, damaged[0]]

    def _find_in_entry(self, entry: str) -> tuple[list[_Word], list[Sighting]]:
        """The words of the text between two semicolons, and the names among them."""
        pieces = list(filter(None, map(_words_without_titles, _PIECE_END.split(entry))))
        words = [_Word(text, number) for number, piece in enumerate(pieces) for text in piece]
        found = []
        for start, end, key, is_exact in self._surnames(words):
            for first, last in _given_name_spans(words, start, end):
                are_together = words[first].piece == words[last - 1].piece
                span = words[min(start, first) : max(end, last)]
                for given in _readings(" ".join(word.text for word in words[first:last])):
                    if people := self._fitting(key, given, is_exact):
                        written = " ".join(word.text for word in span)
                        is_clear = len(given[0]) > 1 and are_together and _is_one_name(span, pieces)
                        found.append(Sighting(written, people, is_clear))
            if is_exact and len(pieces[words[start].piece]) == end - start:
                alone = self._bearers[key].get("", {}).values()  # those with only one name
                written = " ".join(word.text for word in words[start:end])
                found += [Sighting(written, tuple(people), False) for people in alone]
        for piece in pieces:
            if len(piece) == 1 and len(piece[0]) >= SHORTEST_GLUED:
                found += self._in_glued_word(piece[0], piece[0], with_initials=False)
        return words, found

    def _surnames(self, words: list[_Word]) -> Iterator[tuple[int, int, str, bool]]:
        """Each run of words that may be a surname: its start, end and key, and if it is exact."""
        for start in range(len(words)):
            joined = ""
            for end, word in enumerate(words[start : start + MOST_WORDS], start + 1):
                if word.piece != words[start].piece:
                    break
                joined += word.text.lower()
                yield from ((start, end, *found) for found in self._keys(joined))
                # A garbled letter breaks a word, and leaves its rest in small letters.
                is_broken = end == start + 1 < len(words) and words[end].text.islower()
                if not (is_broken or self._starting_with(joined)):
                    break

    def _starting_with(self, letters: str) -> range:
        """The indices in `_sorted_surnames` of those that start so."""
        after_all = letters + "~"
        return range(
            bisect_left(self._sorted_surnames, letters),
            bisect_left(self._sorted_surnames, after_all),
        )

    def _find_keys(self, word: str) -> list[tuple[str, bool]]:
        """The known surnames that a word is or nearly is, each with whether it is exact."""
        key = _surname_key(word)
        near = {_surname_key(word[:-1])} if word[-1] in FOOTNOTE_LETTERS else set()
        is_known = key in self._bearers or word in COMMON_SURNAMES
        if not is_known and len(key) >= SHORTEST_MISTYPED - 1:
            for form in (key, *less_one_letter(key)):
                near.update(self._by_typo_form.get(form, ()))
                if len(form) >= SHORTEST_MISTYPED:
                    near.add(form)
            near.add(key[:-1])
        found = sorted((near | {key}) & self._bearers.keys())
        return [(surname, surname == key) for surname in found if surname[0] == key[0]]

    def _find_fitting(self, key: str, given: tuple[str, ...], is_exact: bool) -> tuple[int, ...]:
        """The bearers of a surname whose given names may be those."""
        found: set[int] = set()
        for initial in {given[0][0], SHORT_FORMS.get(given[0], given[0])[0]}:
            for name, people in self._bearers[key].get(initial, {}).items():
                # A slip in the surname counts only beside a given name that both spell out.
                is_telling = is_exact or (name.is_spelled and len(given[0]) > 1)
                if is_telling and _may_be(given, name):
                    found |= people
        return tuple(sorted(found))

    def _in_separate_entries(
        self, words: list[_Word], others: Iterable[list[_Word]]
    ) -> Iterator[Sighting]:
        """Names whose surname is all of `words`, and whose given names are all of another entry."""
        if len(words) > MOST_WORDS:
            return
        surname = " ".join(word.text for word in words)
        key = _surname_key(surname.replace(" ", "").lower())
        if key not in self._bearers:
            return
        for other in others:
            if len(other) > MOST_WORDS:
                continue
            written = " ".join(word.text for word in other)
            for given in _readings(written):
                if people := self._fitting(key, given, True):
                    yield Sighting(f"{written} {surname}", people, False)

    def _in_address(self, address: str) -> Iterator[Sighting]:
        """Names in an e-mail address: "tamsin.orlo@", "torlo@", "orlotb@" or "pvenners@"."""
        words = _words_of(address.partition("@")[0])
        for found in self._in_entry(" ".join(words))[1]:
            yield found._replace(written=address)
        for word in words:
            yield from self._in_glued_word(word, address, with_initials=True)
            yield from self._in_login(word.lower(), address)

    def _in_login(self, login: str, address: str) -> Iterator[Sighting]:
        """Names of which a login has the start of the surname, and an initial at either end."""
        if len(login) <= SHORTEST_CUT:
            return
        for initial, start in ((login[0], login[1:]), (login[-1], login[:-1])):
            for index in self._starting_with(_surname_key(start)):
                if people := self._fitting(self._sorted_surnames[index], (initial,), True):
                    yield Sighting(address, people, False)

    def _in_glued_word(self, word: str, written: str, with_initials: bool) -> Iterator[Sighting]:
        """Names whose surname and given name are run together, in either order."""
        word = word.lower()
        for cut in range(1, len(word)):
            for surname, given in ((word[:cut], word[cut:]), (word[cut:], word[:cut])):
                key = _surname_key(surname)
                if key not in self._bearers or not (with_initials or len(given) > 2):
                    continue
                for reading in _readings(given.upper() if len(given) <= 2 else given):
                    if people := self._fitting(key, reading, with_initials):
                        yield Sighting(written, people, False)


def lone_names(text: str) -> Iterator[tuple[str, bool]]:
    """Each run of words with capitals, and whether it stands among other words.

    >>> list(lone_names("Ada Ash, advised by Prof. van Loon"))
    [('Ada Ash', False), ('van Loon', True)]
    """
    for entry in _ENTRY_END.split(without_emails(plain_text(text))):
        for words in map(_words_of, _PIECE_END.split(entry)):
            for is_name, group in groupby(words, _may_be_of_a_name):
                run = list(group)
                name = " ".join(run)
                # "MA" and "DO" are states, degrees or initials.
                if is_name and not (name.isupper() or name.islower()):
                    yield name, len(run) < len(words)


def _surname_key(word: str) -> str:
    return surname_keys((word,))[0]


def _as_one_word(text: str) -> str:
    return "".join(_words_of(text)).lower()


def _may_be_of_a_name(word: str) -> bool:
    return word in PARTICLES or (word[0].isupper() and not re.fullmatch(TITLE, word))


@lru_cache(maxsize=2**14)
def _words_without_titles(piece: str) -> list[str]:
    return _words_of(without_titles(piece))


def _words_of(text: str) -> list[str]:
    """The words of a text in Latin letters, so that a name is found in any script."""
    return _WORD.findall(_NOT_ASCII.sub(lambda sign: _in_latin(sign[0]), text))


@lru_cache(maxsize=2**14)
def _in_latin(sign: str) -> str:
    return anyascii(sign) if unicodedata.category(sign)[0] in "LM" else " "


def _fullest_names(spellings: Iterable[tuple[int, Author]]) -> Iterator[tuple[int, Name]]:
    """Each person's names. "Orlo, T." is left out beside "Orlo, Tamsin", or it would fit Tom."""
    names: dict[int, set[Name]] = defaultdict(set)
    for person, spelling in spellings:
        names[person].update(filter(None, map(_latin_name, _with_shorter_surnames(spelling))))
    for person, own in names.items():
        spelled = [name for name in own if name.is_spelled]
        for name in own:
            if name.is_spelled or not any(_is_short_for(name, other) for other in spelled):
                yield person, name


def _with_shorter_surnames(spelling: Author) -> Iterator[Author]:
    """A spelling and its short forms: Rune Sella for O'Sella, and Ana Ruiz for Ana Ruiz Soto."""
    yield spelling
    surname, given, suffix = spelling.parts
    if "'" in surname:
        yield spelling._replace(parts=(_ELIDED.sub("", surname), given, suffix))
    # With no comma, the first of two surnames was read as a middle name.
    first, _, middle = given.rpartition(" ")
    if first and "," not in spelling.name and len(middle) > 2 and not is_initials(middle):
        is_chinese = syllables(tuple(given.lower().split()))
        if not (is_chinese or is_initials(first)):
            yield spelling._replace(parts=(middle, first, suffix))


def _is_short_for(name: Name, other: Name) -> bool:
    return name.surname == other.surname and bool(agreement(name, other))


def _latin_name(spelling: Author) -> Name | None:
    surname, given, _ = spelling.parts
    if not given and re.search(r"\d", surname):  # an id, and no name
        return None
    if not given and not surname.isascii():  # Chinese and Korean names have no space
        words = _words_of(surname)
        if len(words) > 1:
            surname = words[0]
            given = " ".join(words[1:])
    name = split_name((anyascii(re.sub(r"\d", "", surname)), anyascii(given), ""))
    return name if name.surname else None


def _given_name_spans(words: list[_Word], start: int, end: int) -> Iterator[tuple[int, int]]:
    """Where given names may stand: before the surname, after it, or after a later comma."""
    for first in range(max(start - MOST_WORDS, 0), start):
        # A bracket or a line break may stand within a name, but no other name does.
        if words[start].piece - words[first].piece <= 1 or start - first <= 2:
            yield first, start
    following = range(end, min(end + MOST_WORDS, len(words)))
    next_piece = [index for index in following if words[index].piece != words[start].piece]
    for first in {*following[:1], *next_piece[:1]}:
        rest_of_surname = words[end:first]
        if len(rest_of_surname) <= 2:
            for last in range(first + 1, min(first + MOST_WORDS, len(words)) + 1):
                if words[last - 1].piece == words[first].piece:
                    yield first, last


def _is_one_name(span: list[_Word], pieces: list[list[str]]) -> bool:
    """Whether the words are in one piece, or are all of two, as "Orlo, Tamsin" is."""
    numbers = {word.piece for word in span}
    return len(numbers) == 1 or len(span) == sum(len(pieces[number]) for number in numbers)


@lru_cache(maxsize=2**16)
def _readings(written: str) -> list[tuple[str, ...]]:
    """The ways to read given names, in lower case. "JO" may be a name or two initials."""
    words = written.split()
    while len(words) > 1 and words[-1] in PARTICLES:
        words.pop()
    whole = tuple(word.lower() for word in words)
    apart = chain.from_iterable(word if _INITIALS.fullmatch(word) else [word] for word in words)
    return list(dict.fromkeys([whole, tuple(word.lower() for word in apart)]))


def _may_be(given: tuple[str, ...], name: Name) -> bool:
    """Whether the person with that name may be written with those given names."""
    if agreement(Name(name.surname, given), name):
        return True
    if syllables(name.given) or len(given[0]) < SHORTEST_MISTYPED:
        return False
    # The person goes by a middle name, or the name has a slip in it, or is a pet form: Tammy.
    forms = {given[0], *less_one_letter(given[0])}
    first = name.given[0]
    is_mistyped = len(first) > SHORTEST_MISTYPED and forms & {first, *less_one_letter(first)}
    stem = _PET_ENDING.sub("", given[0])
    return given[0] in name.given or bool(is_mistyped) or (len(stem) > 2 and first.startswith(stem))

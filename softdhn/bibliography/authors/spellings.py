"""Whether two spellings can be one person's name, and how much of it they share."""

import re
from collections.abc import Sequence
from enum import Enum
from functools import lru_cache
from typing import NamedTuple

from softdhn.bibliography.names import PARTICLES, Author, fold_word, is_initials, parse_author

# The commonest surnames of scientific authors in China, Korea, Vietnam, South Asia, Japan, and the
# English-, Spanish- and Portuguese-speaking countries: each is borne by very many researchers.
COMMON_SURNAMES = frozenset(
    """wang li zhang liu chen yang huang zhao wu zhou xu sun ma zhu hu guo he gao lin luo zheng
    liang xie song tang han feng deng cao peng zeng xiao tian dong yuan pan yu jiang cai du ye cheng
    wei su lu ding ren shen yao fu zhong cui tan fan jin shi yan chang chan wong kim lee park choi
    jung kang cho nguyen tran le pham singh kumar sharma gupta patel das khan ali ahmed sato suzuki
    takahashi tanaka watanabe smith johnson williams brown jones garcia rodriguez martinez gonzalez
    lopez silva santos oliveira""".split()  # noqa: SIM905
)

COMMON_GIVEN_NAMES = frozenset(
    """john david michael james robert paul peter thomas daniel richard mark andrew william
    christopher maria anna sarah laura jose juan carlos mohammad mohammed muhammad mohamed ahmed
    ali""".split()  # noqa: SIM905
)

# English short forms that do not begin the full name, as Chris begins Christopher.
SHORT_FORMS = {
    short: full
    for full, forms in {
        "andrew": "andy drew",
        "anthony": "tony",
        "charles": "charlie chuck",
        "david": "dave",
        "edward": "ed eddie ted",
        "elizabeth": "beth liz",
        "james": "jim jimmy",
        "joseph": "joe",
        "katherine": "kate kathy katie",
        "lawrence": "larry",
        "michael": "mike",
        "nicholas": "nick",
        "richard": "dick rick",
        "robert": "bob",
        "stephen": "steve steven",
        "susan": "sue",
        "thomas": "tom",
        "william": "bill",
    }.items()
    for short in forms.split()
}


# A syllable of Chinese in pinyin. Such given names are written together, apart or as two initials,
# and one that begins like another is no short form of it.
_SYLLABLE = (
    r"(?:[zcs]h|[bpmfdtnlgkhjqxrzcswy])"
    r"(?:[iu]?ang|[iu]?an|i?ong|eng|ing|u?ai|i?ao|[eu]i|[oi]u|[eiu]n|[iu][ae]|uo|[aeiouv])"
)
_PINYIN = re.compile(rf"({_SYLLABLE}|an|ai|ao|en)({_SYLLABLE}|an|er|en|ao)?")
# German and Nordic vowels, as in Mueller and Kjaer, but not the Chinese Xue and Yue.
_DIGRAPH = re.compile(r"(?:(?<=[ao])e|(?<=u)(?<![xy]u)e|(?<=a)a)(?=[^aeiou])")
_LIKE_SOUNDS = [("ks", "x"), ("ph", "f"), ("kh", "h"), ("w", "v"), ("y", "i"), ("j", "i")]
_DOUBLED = re.compile(r"(.)\1")
# In capitals, WEI, ADA and ERIC are names, and JMW is initials.
_SHORT_NAME = re.compile("[^AEIOU.][AEIOU][A-Z]|[AEIOU][A-Z][AEIOUN]|(?=.*[AEIOUY])[A-Z]{4}")
_BREAK = re.compile(r"[ .-]+")
SHORTEST_WITH_A_TYPO = 5  # letters; shorter names are mostly one letter from other names


class Difference(Enum):
    """How two spellings of one name may differ, besides initials for given names."""

    MIDDLE_NAME = "one lacks a middle name"
    SPELLING = "another transliteration"
    SHORT_FORM = "a short form of the given name"
    SURNAME = "one lacks part of the surname"
    FIRST_NAME = "one lacks the first given name"
    INITIAL = "another middle initial"  # a database's slip, if all else agrees
    SURNAME_TYPO = "a typo in the surname"
    GIVEN_NAME_TYPO = "a typo in the given name"


# Those that leave little doubt, if nobody else fits.
SLIGHT = frozenset({Difference.MIDDLE_NAME, Difference.SPELLING})


class Name(NamedTuple):
    """Words in lower case. A given name of one letter is an initial."""

    surname: tuple[str, ...]
    given: tuple[str, ...]
    suffix: str = ""

    @property
    def is_spelled(self) -> bool:
        """Whether it has a given name, and not only initials."""
        return any(len(word) > 1 for word in self.given)

    @property
    def fullness(self) -> tuple[bool, int, int]:
        return self.is_spelled, len("".join(self.given + self.surname)), len(self.suffix)


class Agreement(NamedTuple):
    """The given names that both spellings have, at the length of the shorter, and what differs."""

    given: tuple[str, ...]
    differences: tuple[Difference, ...] = ()


@lru_cache(maxsize=2**16)
def split_name(parts: tuple[str, str, str]) -> Name:
    """From an `Author`'s parts."""
    surname, given, suffix = parts
    words, particles = _given_names(given, surname.isupper() and len(surname) > 1)
    family = particles + _words(surname)
    is_common = len(family) == 2 and family[0] in PARTICLES and family[1] in COMMON_SURNAMES
    if is_common and words and syllables(words + family[:1]):  # "Xiao Bin Li" has no particle
        words, family = words + family[:1], family[1:]
    return Name(family, words, suffix)


def reversed_name(named: Author) -> Author | None:
    """Surname first with no comma, as in "Zhang Wei" and in many lists of staff."""
    surname, _, given = named.name.partition(" ")
    return parse_author(f"{surname}, {given}") if given else None


@lru_cache(maxsize=2**16)
def _words(text: str) -> tuple[str, ...]:
    return tuple(filter(None, map(fold_word, _BREAK.split(text))))


@lru_cache(maxsize=2**16)
def _given_names(text: str, in_capitals: bool) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """The given names, and the particles that follow them in "Loon, Bo van"."""
    written, particles = text.split(), list[str]()
    while len(written) > 1 and written[-1] in PARTICLES:
        particles.insert(0, written.pop())
    words: list[str] = []
    for word in written:
        is_a_name = in_capitals and _SHORT_NAME.fullmatch(word)
        if is_initials(word) and not is_a_name:
            words += [letter.casefold() for letter in word if letter.isupper()]
        else:
            words += _words(word)
    return tuple(words), tuple(particles)


@lru_cache(maxsize=2**16)
def surname_keys(surname: tuple[str, ...]) -> tuple[str, ...]:
    """Two surnames that may be one have a key in common. The first key is its last word."""
    words = [word for word in surname if word not in PARTICLES] or surname
    forms = [*words[::-1], "".join(words), "".join(surname)]
    return tuple(dict.fromkeys(map(_plain_vowels, forms)))


def name_keys(name: Name) -> list[str]:
    """Two names that may be one have a key in common."""
    initials = dict.fromkeys(word[0] for word in _first_names(name)) or [""]
    return [f"{key} {initial}" for initial in initials for key in surname_keys(name.surname)]


def _first_names(name: Name) -> tuple[str, ...]:
    """What the person may be called: Robert for Bob, and Tamsin for "J. Tamsin"."""
    given = name.given
    if _may_go_by_second(given, name.surname[-1:]):
        return given[:2]
    return (given[0], SHORT_FORMS.get(given[0], given[0])) if given else ()


def _may_go_by_second(given: tuple[str, ...], surname: tuple[str, ...]) -> bool:
    """Two initials before a common surname are mostly one Chinese or Korean given name."""
    if len(given) < 2 or len(given[0]) > 1:
        return False
    return len(given[1]) > 1 or COMMON_SURNAMES.isdisjoint(surname)


def first_sound(name: Name) -> str:
    """Two names cannot be one if both have this and it differs. It is far quicker to compare."""
    if len(name.given[:1] and name.given[0]) <= 1:
        return ""
    return _sound(SHORT_FORMS.get(name.given[0], name.given[0])).replace("h", "")[:2]


def agreement(one: Name, other: Name) -> Agreement | None:
    """None if they are two people's names."""
    if one.suffix and other.suffix and one.suffix != other.suffix:
        return None
    if one.surname == other.surname:
        return _given_or_second(one.given, other.given, one.surname)
    if len(one.surname) > len(other.surname):
        one, other = other, one
    short, long = ("".join(name.surname) for name in (one, other))
    given, differences = one.given, tuple[Difference, ...]()
    if short != long:
        # "Ana Ruiz Soto" does not say where its surname starts.
        if moved := [k for k in range(1, len(given)) if "".join(given[k:]) + short == long]:
            given = given[: moved[0]]
        elif _plain_vowels(short) == _plain_vowels(long):
            differences = (Difference.SPELLING,)
        elif surname_keys(one.surname)[0] in surname_keys(other.surname) and all(
            word in other.surname or word in PARTICLES for word in one.surname
        ):
            lacking = set(other.surname) ^ set(one.surname)
            differences = () if lacking <= PARTICLES else (Difference.SURNAME,)
        else:
            return None
    found = _given_or_second(given, other.given, one.surname)
    return found and Agreement(found.given, found.differences + differences)


def agreement_but_for_a_typo(one: Name, other: Name) -> Agreement | None:
    """Of names that do not agree, and would if one letter were mended."""
    if one.surname == other.surname:
        mended = other._replace(given=one.given[:1] + other.given[1:])
        words = "".join(one.given[:1]), "".join(other.given[:1])
        # Many share a common surname, and Minsoo Kim is not Minwoo Kim.
        if not COMMON_SURNAMES.isdisjoint(one.surname) or _differ_in_gender(*words):
            return None
        difference = Difference.GIVEN_NAME_TYPO
    else:
        mended = other._replace(surname=one.surname)
        words = "".join(one.surname), "".join(other.surname)
        is_spelled = one.is_spelled and other.is_spelled
        if COMMON_SURNAMES.issuperset(words) or (_differ_in_gender(*words) and not is_spelled):
            return None
        difference = Difference.SURNAME_TYPO
    found = agreement(one, mended) if _is_a_typo(*words) else None
    return found and Agreement(found.given, (*found.differences, difference))


def _is_a_typo(one: str, other: str) -> bool:
    """A letter is added, lost or changed, or two change places."""
    if max(len(one), len(other)) < SHORTEST_WITH_A_TYPO:
        return False
    if syllables((one,)) and syllables((other,)):
        return False
    while one and one[:1] == other[:1]:
        one, other = one[1:], other[1:]
    is_swap = one[:2] == other[1::-1] and one[2:] == other[2:]
    return is_swap or one[1:] in (other, other[1:]) or one == other[1:]


def _differ_in_gender(one: str, other: str) -> bool:
    """As Mario and Maria do, or Orlov and Orlova, who may well work together."""
    return one.rstrip("aeio") == other.rstrip("aeio")


def less_one_letter(word: str) -> set[str]:
    """Two words that are a typo apart have one of these in common, or one is among the other's."""
    return {word[:place] + word[place + 1 :] for place in range(len(word))}


def namesakes_of(named: Author, authors: Sequence[Author]) -> list[int]:
    """The places of the authors who are spelled so or, if none is, who could be."""
    if same := [place for place, each in enumerate(authors) if each.key == named.key]:
        return same
    name = split_name(named.parts)
    keys = set(surname_keys(name.surname))
    others = ((place, split_name(each.parts)) for place, each in enumerate(authors))
    return [
        place
        for place, other in others
        if not keys.isdisjoint(surname_keys(other.surname)) and agreement(name, other)
    ]


@lru_cache(maxsize=2**17)
def _given_agreement(one: tuple[str, ...], other: tuple[str, ...]) -> Agreement | None:
    if "".join(one) == "".join(other):
        return Agreement(min(one, other, key=lambda words: (-len(words), words)))
    if not one or not other:
        return None
    first, second = syllables(one), syllables(other)
    if first and second:
        return None
    if first or second:
        parts, others = (first, other) if first else (second, one)
        if len(parts) == 2 and others == (parts[0][0], parts[1][0]):
            return Agreement(others)
    return _aligned(one, other)


def _given_or_second(
    one: tuple[str, ...], other: tuple[str, ...], surname: tuple[str, ...]
) -> Agreement | None:
    if found := _given_agreement(one, other):
        return found
    shorter, longer = sorted((one, other), key=len)
    if len(shorter) < len(longer) and _may_go_by_second(longer, surname):
        found = _given_agreement(longer[1:], shorter)
    return found and Agreement(found.given, (*found.differences, Difference.FIRST_NAME))


@lru_cache(maxsize=2**16)
def syllables(given: tuple[str, ...]) -> tuple[str, ...]:
    """Those of a given name that reads as pinyin, and otherwise none."""
    if any(len(word) == 1 for word in given) or not (match := _PINYIN.fullmatch("".join(given))):
        return ()
    return given if len(given) == 2 else tuple(filter(None, match.groups()))


def _aligned(one: tuple[str, ...], other: tuple[str, ...]) -> Agreement | None:
    """The first names fit, and the shorter's other names are among the longer's, in order."""
    shorter, longer = sorted((one, other), key=len)
    if len(longer) > len(shorter) and longer[0] + longer[1] == shorter[0]:  # Jean Luc and Jeanluc
        return _aligned(shorter, (shorter[0], *longer[2:]))
    if not (first := _word_agreement(shorter[0], longer[0])):
        return None
    # "Seung Cheol" is one given name, and no short form of Seungjun.
    is_cut = len(longer[0]) < len(shorter[0]) and len(longer[1:2] and longer[1]) > 1
    if is_cut and len(longer) > len(shorter) and Difference.SHORT_FORM in first.differences:
        return None
    is_slip = [*map(len, one[1:] + other[1:])] == [1, 1] and len(one) == len(other)
    if is_slip and one[1] != other[1] and one[0] == other[0] and len(one[0]) > 3:
        return Agreement(one[:1], (Difference.INITIAL,))
    given, differences, remaining = first.given, first.differences, iter(longer[1:])
    for word in shorter[1:]:
        fits = (_word_agreement(word, each) for each in remaining)
        if not (found := next(filter(None, fits), None)):
            return None
        given, differences = given + found.given, differences + found.differences
    return Agreement(given, differences + (Difference.MIDDLE_NAME,) * (len(longer) > len(shorter)))


def _word_agreement(one: str, other: str) -> Agreement | None:
    short, long = sorted((one, other), key=lambda word: (len(word), word))
    if short == long or (len(short) == 1 and long.startswith(short)):
        return Agreement((short,))
    if len(short) <= 1 or (syllables((short,)) and syllables((long,))):
        return None
    if len(short) > 3 and short[0] == long[0] and _sound(short) == _sound(long):
        return Agreement((short,), (Difference.SPELLING,))
    full, other_full = (SHORT_FORMS.get(word, word) for word in (short, long))
    if _sound(full) == _sound(other_full) or (len(short) > 2 and long.startswith(short)):
        return Agreement((short,), (Difference.SHORT_FORM,))
    return None


def _plain_vowels(word: str) -> str:
    return _DIGRAPH.sub("", word) if len(word) > 4 else word


@lru_cache(maxsize=2**16)
def _sound(word: str) -> str:
    """The same for Sergey and Sergei, Aleksandr and Alexander, Joerg and Jorg."""
    word = _plain_vowels(word)
    for one, other in _LIKE_SOUNDS:
        word = word.replace(one, other)
    return _DOUBLED.sub(r"\1", word).replace("der", "dr")

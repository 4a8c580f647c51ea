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
    """A name as words in lower case. A given name of one letter is an initial."""

    surname: tuple[str, ...]
    given: tuple[str, ...]
    suffix: str = ""

    @property
    def is_spelled(self) -> bool:
        """Whether it has a given name, and not only initials."""
        return any(len(word) > 1 for word in self.given)

    @property
    def fullness(self) -> tuple[bool, int, int]:
        """A sort key that is larger for the fuller of two spellings."""
        return self.is_spelled, len("".join(self.given + self.surname)), len(self.suffix)


class Agreement(NamedTuple):
    """The given names that both spellings have, at the length of the shorter, and what differs."""

    given: tuple[str, ...]
    differences: tuple[Difference, ...] = ()


@lru_cache(maxsize=2**16)
def split_name(parts: tuple[str, str, str]) -> Name:
    """The `Name` of an `Author`'s parts."""
    surname, given, suffix = parts
    words, particles = _given_names(given, surname.isupper() and len(surname) > 1)
    family = particles + _words(surname)
    is_common = len(family) == 2 and family[0] in PARTICLES and family[1] in COMMON_SURNAMES
    if is_common and words and syllables(words + family[:1]):  # "Xiao Bin Li" has no particle
        words += family[:1]
        family = family[1:]
    return Name(family, words, suffix)


def reversed_name(author: Author) -> Author | None:
    """The author if the surname came first with no comma, as in "Zhang Wei"."""
    surname, _, given = author.name.partition(" ")
    return parse_author(f"{surname}, {given}") if given else None


@lru_cache(maxsize=2**16)
def _words(text: str) -> tuple[str, ...]:
    return tuple(filter(None, map(fold_word, _BREAK.split(text))))


@lru_cache(maxsize=2**16)
def _given_names(text: str, in_capitals: bool) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """The given names, and the particles that follow them in "Loon, Bo van"."""
    written = text.split()
    particles: list[str] = []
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
    """Keys to look a surname up by. Two that may be one share a key. The first is its last word."""
    words = [word for word in surname if word not in PARTICLES] or surname
    forms = [*words[::-1], "".join(words), "".join(surname)]
    return tuple(dict.fromkeys(map(_plain_vowels, forms)))


def name_keys(name: Name) -> list[str]:
    """Keys to look a name up by. Two names that may be one share a key."""
    initials = dict.fromkeys(word[0] for word in _first_names(name)) or [""]
    return [f"{key} {initial}" for initial in initials for key in surname_keys(name.surname)]


def _first_names(name: Name) -> tuple[str, ...]:
    """What the person may be called: Robert for Bob, and Tamsin for "J. Tamsin"."""
    given = name.given
    if _may_go_by_second(given, name.surname[-1:]):
        return given[:2]
    return (given[0], SHORT_FORMS.get(given[0], given[0])) if given else ()


def _may_go_by_second(given: tuple[str, ...], surname: tuple[str, ...]) -> bool:
    """Whether the person may be called by the second given name, as "J. Tamsin" is."""
    if len(given) < 2 or len(given[0]) > 1:
        return False
    # Two initials before a common surname are mostly one Chinese or Korean given name.
    return len(given[1]) > 1 or COMMON_SURNAMES.isdisjoint(surname)


def first_sound(name: Name) -> str:
    """How a spelled given name begins. It is a quick test: where two differ, so do the people."""
    if not name.given or len(name.given[0]) <= 1:
        return ""
    full_form = SHORT_FORMS.get(name.given[0], name.given[0])
    return _sound(full_form).replace("h", "")[:2]


def agreement(one: Name, other: Name) -> Agreement | None:
    """What two names share and how they differ, or None if they are two people's names."""
    if one.suffix and other.suffix and one.suffix != other.suffix:
        return None
    if one.surname == other.surname:
        return _given_or_second(one.given, other.given, one.surname)
    if len(one.surname) > len(other.surname):
        one, other = other, one
    short = "".join(one.surname)
    long = "".join(other.surname)
    given = one.given
    differences: tuple[Difference, ...] = ()
    if short != long:
        # "Ana Ruiz Soto" does not say where its surname starts.
        if cuts := [k for k in range(1, len(given)) if "".join(given[k:]) + short == long]:
            given = given[: cuts[0]]
        elif _plain_vowels(short) == _plain_vowels(long):
            differences = (Difference.SPELLING,)
        elif _is_part_of(one.surname, other.surname):
            lacking = set(other.surname) ^ set(one.surname)
            differences = () if lacking <= PARTICLES else (Difference.SURNAME,)
        else:
            return None
    found = _given_or_second(given, other.given, one.surname)
    return found and Agreement(found.given, found.differences + differences)


def _is_part_of(surname: tuple[str, ...], longer: tuple[str, ...]) -> bool:
    if surname_keys(surname)[0] not in surname_keys(longer):
        return False
    return all(word in longer or word in PARTICLES for word in surname)


def agreement_but_for_a_typo(one: Name, other: Name) -> Agreement | None:
    """The `agreement` that two names would have if one letter were mended."""
    if one.surname == other.surname:
        mended = other._replace(given=one.given[:1] + other.given[1:])
        words = ("".join(one.given[:1]), "".join(other.given[:1]))
        # Many share a common surname, and Minsoo Kim is not Minwoo Kim.
        if not COMMON_SURNAMES.isdisjoint(one.surname) or _differ_in_gender(*words):
            return None
        difference = Difference.GIVEN_NAME_TYPO
    else:
        mended = other._replace(surname=one.surname)
        words = ("".join(one.surname), "".join(other.surname))
        is_spelled = one.is_spelled and other.is_spelled
        if COMMON_SURNAMES.issuperset(words) or (_differ_in_gender(*words) and not is_spelled):
            return None
        difference = Difference.SURNAME_TYPO
    found = agreement(one, mended) if _is_a_typo(*words) else None
    return found and Agreement(found.given, (*found.differences, difference))


def _is_a_typo(one: str, other: str) -> bool:
    """Whether a letter is added, lost or changed, or two change places."""
    if max(len(one), len(other)) < SHORTEST_WITH_A_TYPO:
        return False
    if syllables((one,)) and syllables((other,)):
        return False
    while one and one[:1] == other[:1]:
        one = one[1:]
        other = other[1:]
    is_swap = one[:2] == other[1::-1] and one[2:] == other[2:]
    return is_swap or one[1:] in (other, other[1:]) or one == other[1:]


def _differ_in_gender(one: str, other: str) -> bool:
    """Whether they differ as Mario and Maria do, or Orlov and Orlova, who may work together."""
    return one.rstrip("aeio") == other.rstrip("aeio")


def less_one_letter(word: str) -> set[str]:
    """The word without each letter in turn. Words that are a typo apart meet in these forms."""
    return {word[:index] + word[index + 1 :] for index in range(len(word))}


def namesakes_of(wanted: Author, authors: Sequence[Author]) -> list[int]:
    """The indices of the authors who are spelled so or, if none is, who could be."""
    if same := [index for index, author in enumerate(authors) if author.key == wanted.key]:
        return same
    name = split_name(wanted.parts)
    keys = set(surname_keys(name.surname))
    others = (split_name(author.parts) for author in authors)
    return [
        index
        for index, other in enumerate(others)
        if not keys.isdisjoint(surname_keys(other.surname)) and agreement(name, other)
    ]


@lru_cache(maxsize=2**17)
def _given_agreement(one: tuple[str, ...], other: tuple[str, ...]) -> Agreement | None:
    if "".join(one) == "".join(other):
        return Agreement(min(one, other, key=lambda words: (-len(words), words)))
    if not one or not other:
        return None
    pinyin = syllables(one)
    other_pinyin = syllables(other)
    if pinyin and other_pinyin:
        return None
    if pinyin or other_pinyin:  # Xiaobin may be "X. B."
        parts, initials = (pinyin, other) if pinyin else (other_pinyin, one)
        if len(parts) == 2 and initials == (parts[0][0], parts[1][0]):
            return Agreement(initials)
    return _align_given_names(one, other)


def _given_or_second(
    one: tuple[str, ...], other: tuple[str, ...], surname: tuple[str, ...]
) -> Agreement | None:
    """The agreement of given names, perhaps without a first one that the person does not use."""
    if found := _given_agreement(one, other):
        return found
    shorter, longer = sorted((one, other), key=len)
    if len(shorter) < len(longer) and _may_go_by_second(longer, surname):
        found = _given_agreement(longer[1:], shorter)
    return found and Agreement(found.given, (*found.differences, Difference.FIRST_NAME))


@lru_cache(maxsize=2**16)
def syllables(given: tuple[str, ...]) -> tuple[str, ...]:
    """The syllables of a given name that reads as pinyin. Any other has none."""
    if any(len(word) == 1 for word in given):
        return ()
    match = _PINYIN.fullmatch("".join(given))
    if not match:
        return ()
    return given if len(given) == 2 else tuple(filter(None, match.groups()))


def _align_given_names(one: tuple[str, ...], other: tuple[str, ...]) -> Agreement | None:
    """The first names must fit, and the shorter's others be among the longer's, in order."""
    shorter, longer = sorted((one, other), key=len)
    lacks_a_name = len(longer) > len(shorter)
    if lacks_a_name and longer[0] + longer[1] == shorter[0]:  # Jean Luc and Jeanluc
        return _align_given_names(shorter, (shorter[0], *longer[2:]))
    first = _word_agreement(shorter[0], longer[0])
    if not first:
        return None
    # "Seung Cheol" is one given name, and no short form of Seungjun.
    is_in_two_words = lacks_a_name and len(longer[0]) < len(shorter[0]) and len(longer[1]) > 1
    if is_in_two_words and Difference.SHORT_FORM in first.differences:
        return None
    have_middle_initials = len(one) == len(other) == 2 and len(one[1]) == len(other[1]) == 1
    if have_middle_initials and one[1] != other[1] and one[0] == other[0] and len(one[0]) > 3:
        return Agreement(one[:1], (Difference.INITIAL,))

    given, differences = first
    remaining = iter(longer[1:])
    for word in shorter[1:]:
        fits = (_word_agreement(word, candidate) for candidate in remaining)
        found = next(filter(None, fits), None)
        if not found:
            return None
        given += found.given
        differences += found.differences
    if lacks_a_name:
        differences += (Difference.MIDDLE_NAME,)
    return Agreement(given, differences)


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
    """A key that is the same for Sergey and Sergei, Aleksandr and Alexander, Joerg and Jorg."""
    word = _plain_vowels(word)
    for one, other in _LIKE_SOUNDS:
        word = word.replace(one, other)
    return _DOUBLED.sub(r"\1", word).replace("der", "dr")

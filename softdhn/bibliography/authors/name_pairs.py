"""The names of an export by number: how rare each is, and what any two have in common."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from math import log

import numpy as np
import pandas as pd

from softdhn.bibliography.authors.spellings import (
    COMMON_GIVEN_NAMES,
    COMMON_SURNAMES,
    SHORTEST_WITH_A_TYPO,
    Difference,
    Name,
    agreement,
    agreement_but_for_a_typo,
    first_sound,
    less_one_letter,
    name_keys,
    split_name,
    syllables,
)
from softdhn.bibliography.names import parse_author

# A small export is drawn from a large field, so counts start from these. They are round guesses,
# made before the weights in evidence.py were fitted.
UNSEEN_BEARERS = 0.2
UNSEEN_BEARERS_IF_COMMON = 8
UNSEEN_NAMES = 1000
UNSEEN_MENTIONS = 50
UNSEEN_SHARES = {"initial": 1 / 15, "common": 1 / 100, "other": 1 / 4000}

# A Chinese or Korean name in its own script is one word, whose first sign is a common surname.
_UNSPACED = re.compile("[\u3400-\u9fff\uac00-\ud7a3]{2,5}")

NAME_MEASURES = (
    *("surname's bearers", "given name's share", "further given names", "recurrence"),
    *(difference.value for difference in Difference),
)
_DIFFERENCES = tuple(Difference)
_NOBODY = Name((), ())


class Rarity:
    """How many other people may bear a name, as far as the export shows.

    It counts different names and not papers, so that one busy author is one person.

    Attributes:
        recurrence: How often people have further papers in the export, as odds.
    """

    def __init__(self, names: Sequence[Name], mentions: Sequence[int]) -> None:
        # A block is a surname and a first initial.
        spelled = defaultdict(set)
        abbreviated = defaultdict(set)
        mentions_of: Counter[tuple[str, str]] = Counter()
        for name, count in zip(names, mentions, strict=True):
            first = _first_name(name.given)
            block = "".join(name.surname), first[:1]
            if len(first) > 1:
                spelled[block].add(first)
            else:
                abbreviated[block].add(name.given)
            mentions_of[block] += count
        self._given = Counter(first for firsts in spelled.values() for first in firsts)
        self._spelled = self._given.total()
        self._bearers: Counter[str] = Counter()
        for block in mentions_of:
            seen = max(len(spelled.get(block, ())), len(abbreviated.get(block, ())))
            self._bearers[block[0]] += seen
            self._given[block[1]] += seen
        self._all = self._bearers.total()

        # A rare surname's mentions are one person's, so they show how often people recur.
        rare = [count for (surname, _), count in mentions_of.items() if self._bearers[surname] < 3]
        once = rare.count(1)
        self.recurrence = (sum(rare) - once + UNSEEN_MENTIONS) / (once + UNSEEN_MENTIONS)

        # Initials hide how many people have a common surname. Their mentions stand in for that.
        of_common: Counter[str] = Counter()
        for (surname, _), count in mentions_of.items():
            if surname in COMMON_SURNAMES:
                of_common[surname] += count
        for surname, count in of_common.items():
            self._bearers[surname] = max(self._bearers[surname], int(count / (1 + self.recurrence)))

    def other_bearers(self, name: Name) -> float:
        """How many other people have the name's surname."""
        surname = "".join(name.surname)
        seen = self._bearers[surname] - 1
        is_common = surname in COMMON_SURNAMES or _UNSPACED.fullmatch(surname)
        return seen + (UNSEEN_BEARERS_IF_COMMON if is_common else UNSEEN_BEARERS)

    def share(self, given: tuple[str, ...], surname: tuple[str, ...]) -> float:
        """The share of people who have this first given name, or this first initial."""
        if not given:
            whole = "".join(surname)
            if _UNSPACED.fullmatch(whole):
                return UNSEEN_SHARES["common" if len(whole) == 2 else "other"]
            return 1
        first = _first_name(given)
        is_common = first in COMMON_GIVEN_NAMES or len(syllables(given)) == 1
        kind = "initial" if len(first) == 1 else "common" if is_common else "other"
        seen = max(self._given[first] - 1, 0) + UNSEEN_NAMES * UNSEEN_SHARES[kind]
        return seen / ((self._all if kind == "initial" else self._spelled) + UNSEEN_NAMES)


def _first_name(given: tuple[str, ...]) -> str:
    return "".join(syllables(given) or given[:1])


class NameTable:
    """The different names among some spellings, numbered from the shortest to the fullest.

    Args:
        parts: Each spelling's `Author.parts`, where they are at hand.

    Attributes:
        all: The names.
        of_mention: The number of each mention's name.
        block: Each name's first block, which is its surname and first initial.
        blocks: Pairs of a name and a block. Names that may be one person's share a block.
    """

    def __init__(self, spellings: pd.Series, parts: Mapping[str, tuple[str, str, str]]) -> None:
        codes, written = pd.factorize(spellings.fillna(""))
        found = [split_name(parts[each]) if each in parts else _parsed(each) for each in written]
        self.all = sorted(set(found), key=lambda name: (name.fullness, name))
        numbers = {name: number for number, name in enumerate(self.all)}
        self.of_mention = np.array([numbers[name] for name in found], np.int32)[codes]
        self.rarity = Rarity(self.all, np.bincount(self.of_mention).tolist())

        keys = [name_keys(name) if name.surname else [] for name in self.all]
        for number, key in _typo_keys(self.all):
            keys[number].append(key)
        owners = np.repeat(np.arange(len(keys)), list(map(len, keys)))
        self.blocks = owners, _numbered([key for own in keys for key in own])
        self.block = _numbered([own[0] if own else "" for own in keys])
        self._sounds = _numbered(list(map(first_sound, self.all)))
        self._pinyin = _numbered(["".join(syllables(name.given)) for name in self.all])
        self._known: dict[int, int] = {}  # a pair's row of `_rows`, or -1
        self._rows: list[tuple[float, ...]] = []
        self._table = np.empty((0, len(NAME_MEASURES)), np.float32)

    def may_be_one(self, one: int, other: int) -> bool:
        """Whether two names may be one person's."""
        return one == other or self._row(min(one, other) * len(self.all) + max(one, other)) >= 0

    def compare(self, ones: np.ndarray, others: np.ndarray) -> np.ndarray:
        """Each pair's row for `measures`, or -1 if they are two people's names."""
        is_possible = np.ones(len(ones), bool)
        for codes in (self._sounds, self._pinyin):
            one = codes[ones]
            other = codes[others]
            is_possible &= (one == other) | (one == 0) | (other == 0)
        pairs = np.minimum(ones, others).astype(int) * len(self.all) + np.maximum(ones, others)
        indices, distinct = pd.factorize(pairs[is_possible])
        rows = np.full(len(ones), -1)
        rows[is_possible] = np.array(list(map(self._row, distinct.tolist())), int)[indices]
        return rows

    def measures(self, rows: np.ndarray) -> np.ndarray:
        """The rows that `compare` gave, with a column for each of `NAME_MEASURES`."""
        if self._rows:
            self._table = np.vstack([self._table, np.array(self._rows, np.float32)])
            self._rows = []
        return self._table[rows]

    def has_typo(self, ones: np.ndarray, others: np.ndarray) -> np.ndarray:
        """Which pairs are a typo apart. All must be pairs that may be one person's names."""
        typos = Difference.SURNAME_TYPO, Difference.GIVEN_NAME_TYPO
        columns = [NAME_MEASURES.index(typo.value) for typo in typos]
        return self.measures(self.compare(ones, others))[:, columns].sum(1) > 0

    def _row(self, pair: int) -> int:
        """A pair's row of measures, or -1. Each pair is measured once."""
        row = self._known.get(pair)
        if row is None:
            one, other = divmod(pair, len(self.all))
            row = -1
            if measures := self._measure(self.all[one], self.all[other]):
                row = len(self._table) + len(self._rows)
                self._rows.append(measures)
            self._known[pair] = row
        return row

    def _measure(self, one: Name, other: Name) -> tuple[float, ...] | None:
        found = agreement(one, other) or agreement_but_for_a_typo(one, other)
        if not one.surname or not found:
            return None
        return (
            log(max(self.rarity.other_bearers(one), self.rarity.other_bearers(other))),
            log(self.rarity.share(found.given, one.surname)),
            len(found.given) > 1 and not syllables(found.given),
            log(self.rarity.recurrence),
            *[difference in found.differences for difference in _DIFFERENCES],
        )


def _typo_keys(names: list[Name]) -> Iterator[tuple[int, str]]:
    """A key in common for the names of one first initial whose surnames may be a typo apart."""
    bearers: defaultdict[str, defaultdict[str, list[int]]] = defaultdict(lambda: defaultdict(list))
    for number, name in enumerate(names):
        surname = "".join(name.surname)
        if name.given and surname not in COMMON_SURNAMES:  # each is a letter from many others
            bearers[name.given[0][0]][surname].append(number)
    for initial, by_surname in bearers.items():
        alike = defaultdict(list)
        for surname in by_surname:
            for form in sorted({surname, *less_one_letter(surname)}):
                if len(form) >= SHORTEST_WITH_A_TYPO - 1:
                    alike[form].append(surname)
        for form, surnames in alike.items():
            if len(surnames) > 1:
                key = f"~{form} {initial}"
                yield from ((number, key) for each in surnames for number in by_surname[each])


def _parsed(spelling: str) -> Name:
    author = parse_author(spelling)
    return split_name(author.parts) if author else _NOBODY


def _numbered(texts: list[str]) -> np.ndarray:
    """A number for each distinct text, with 0 for a blank."""
    return pd.factorize(np.array(["", *texts], object))[0][1:].astype(np.int32)

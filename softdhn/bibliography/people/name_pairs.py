"""The names of an export by number, and what any two of them have in common."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from math import log

import numpy as np
import pandas as pd

from softdhn.bibliography.names import author
from softdhn.bibliography.people.known_names import COMMON_SURNAMES
from softdhn.bibliography.people.rarity import Rarity
from softdhn.bibliography.people.spellings import (
    SHORTEST_WITH_A_TYPO,
    Difference,
    Name,
    agreement,
    agreement_but_for_a_typo,
    first_sound,
    less_one_letter,
    name_keys,
    name_of,
    syllables,
)

NAME_MEASURES = (
    *("surname's bearers", "given name's share", "further given names", "recurrence"),
    *(difference.value for difference in Difference),
)
_NOBODY = Name((), ())


class Names:
    """The different names among some spellings, numbered from the shortest to the fullest.

    Args:
        parts: Each spelling's `Author.parts`, where they are at hand.

    Attributes:
        of: The name of each mention.
        blocks: Pairs of a name and a block. Names that may be one person's share a block.
    """

    def __init__(self, spellings: pd.Series, parts: Mapping[str, tuple[str, str, str]]) -> None:
        codes, written = pd.factorize(spellings.fillna(""))
        found = [name_of(parts[each]) if each in parts else _parsed(each) for each in written]
        self.all = sorted(set(found), key=lambda name: (name.fullness, name))
        numbers = {name: number for number, name in enumerate(self.all)}
        self.of = np.array([numbers[name] for name in found], np.int32)[codes]
        self.rarity = Rarity(self.all, np.bincount(self.of).tolist())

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

    def fit(self, one: int, other: int) -> bool:
        return one == other or self._row(min(one, other) * len(self.all) + max(one, other)) >= 0

    def compared(self, ones: np.ndarray, others: np.ndarray) -> np.ndarray:
        """Each pair's row for `measures`, or -1 if they are two people's names."""
        is_open = np.ones(len(ones), bool)
        for codes in (self._sounds, self._pinyin):
            one, other = codes[ones], codes[others]
            is_open &= (one == other) | (one == 0) | (other == 0)
        pairs = np.minimum(ones, others).astype(int) * len(self.all) + np.maximum(ones, others)
        places, distinct = pd.factorize(pairs[is_open])
        rows = np.full(len(ones), -1)
        rows[is_open] = np.array(list(map(self._row, distinct.tolist())), int)[places]
        return rows

    def measures(self, rows: np.ndarray) -> np.ndarray:
        """A column for each of `NAME_MEASURES`."""
        if self._rows:
            self._table = np.vstack([self._table, np.array(self._rows, np.float32)])
            self._rows = []
        return self._table[rows]

    def has_typo(self, ones: np.ndarray, others: np.ndarray) -> np.ndarray:
        """Of pairs that may be one person's names."""
        typos = Difference.SURNAME_TYPO, Difference.GIVEN_NAME_TYPO
        columns = [NAME_MEASURES.index(typo.value) for typo in typos]
        return self.measures(self.compared(ones, others))[:, columns].sum(1) > 0

    def _row(self, pair: int) -> int:
        if (row := self._known.get(pair)) is None:
            one, other = divmod(pair, len(self.all))
            measures = self._measured(self.all[one], self.all[other])
            row = self._known[pair] = len(self._table) + len(self._rows) if measures else -1
            self._rows += [measures] if measures else []
        return row

    def _measured(self, one: Name, other: Name) -> tuple[float, ...] | None:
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


_DIFFERENCES = tuple(Difference)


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
            for surname in surnames if len(surnames) > 1 else ():
                yield from ((number, f"~{form} {initial}") for number in by_surname[surname])


def _parsed(spelling: str) -> Name:
    return name_of(named.parts) if (named := author(spelling)) else _NOBODY


def _numbered(texts: list[str]) -> np.ndarray:
    """A blank is 0."""
    return pd.factorize(np.array(["", *texts], object))[0][1:].astype(np.int32)

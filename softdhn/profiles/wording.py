"""A dataset's own words for its vertices, hyperedges and bins."""

import re
from typing import NamedTuple

from softdhn.data.dataset import Dataset


class Noun(NamedTuple):
    """A word in the singular and the plural."""

    one: str
    many: str

    @classmethod
    def of(cls, word: str) -> "Noun":
        if word == "person":
            return cls(word, "people")
        if re.search("[^aeiou]y$", word):
            return cls(word, f"{word[:-1]}ies")
        return cls(word, word + ("es" if re.search("(s|x|ch|sh)$", word) else "s"))

    def counted(self, count: int) -> str:
        return f"{count:,} {self.one if count == 1 else self.many}"


class Nouns(NamedTuple):
    """Such as author, paper and topic."""

    vertex: Noun
    hyperedge: Noun
    bin: Noun

    @classmethod
    def of(cls, dataset: Dataset) -> "Nouns":
        is_rated = dataset.bins is not None and dataset.bins.are_ordered
        vertex, hyperedge = dataset.card.nouns or ("member", "group")
        return cls(*map(Noun.of, (vertex, hyperedge, "rating" if is_rated else "topic")))


def percent(share: float) -> str:
    """Whole, but for a small share that would round to none."""
    return f"{share:.1%}" if 0.0005 <= share < 0.0095 else f"{share:.0%}"


def in_ten(share: float) -> str:
    """Such as "8 in 10". Near the ends, tenths would round to all or none."""
    if 0.1 <= share <= 0.92:
        return f"{round(10 * share)} in 10"
    return f"{min(max(round(100 * share), 1), 99)} in 100"

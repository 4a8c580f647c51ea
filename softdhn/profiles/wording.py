"""How things are put to a reader: a dataset's nouns, its titles and names, and rounded shares."""

import re
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import pandas as pd

from softdhn.data.dataset import Dataset

LONGEST_TITLE = 200  # characters, where a title has to be made from the text
MEMBERS_NAMED = 6  # of one hyperedge; the rest are counted


class Noun(NamedTuple):
    """A word in the singular and the plural."""

    one: str
    many: str

    @classmethod
    def from_singular(cls, word: str) -> "Noun":
        if word == "person":
            return cls(word, "people")
        if re.search("[^aeiou]y$", word):
            return cls(word, f"{word[:-1]}ies")
        ending = "es" if re.search("(s|x|ch|sh)$", word) else "s"
        return cls(word, word + ending)

    def counted(self, count: int) -> str:
        """Such as "1 paper" or "1,200 papers"."""
        return f"{count:,} {self.one if count == 1 else self.many}"


class Nouns(NamedTuple):
    """A dataset's own words, such as author, paper and topic."""

    vertex: Noun
    hyperedge: Noun
    bin: Noun

    @classmethod
    def from_dataset(cls, dataset: Dataset) -> "Nouns":
        is_rated = dataset.bins is not None and dataset.bins.are_ordered
        vertex, hyperedge = dataset.card.nouns or ("member", "group")
        words = vertex, hyperedge, "rating" if is_rated else "topic"
        return cls(*map(Noun.from_singular, words))


def percent(share: float) -> str:
    """A whole percentage, or one with a decimal if it would round to 0%."""
    return f"{share:.1%}" if 0.0005 <= share < 0.0095 else f"{share:.0%}"


def in_ten(share: float) -> str:
    """Such as "8 in 10". Near the ends it is "in 100", as tenths would round to all or none."""
    if 0.1 <= share <= 0.92:
        return f"{round(10 * share)} in 10"
    return f"{min(max(round(100 * share), 1), 99)} in 100"


def as_strings(given: str | Iterable[str]) -> list[str]:
    """An argument that is one name or several, as a list."""
    if isinstance(given, str) or not isinstance(given, Iterable):
        return [str(given)]
    return list(map(str, given))


def dataset_title(dataset: Dataset) -> str:
    """The dataset's name. Generated data always says that it is."""
    return f"{dataset.name} (generated)" if dataset.card.generated else dataset.name


def titles(dataset: Dataset) -> pd.Series:
    """Each hyperedge's name, or else the start of its text, or else its id."""
    names = pd.Series(dataset.hyperedge_names)
    text = dataset.hyperedge_attributes.text
    if text is None:
        return names
    is_untitled = (names == pd.Series(dataset.hyperedges)) & text.notna()
    text = text[is_untitled]
    start = text.str[:LONGEST_TITLE]
    whole_words = start.str.replace(r"\s+\S*$", "", regex=True) + "…"
    return names.mask(is_untitled, start.mask(text.str.len() > LONGEST_TITLE, whole_words))


def abstracts(dataset: Dataset, hyperedges: np.ndarray, longest: int) -> list[str]:
    """The start of each hyperedge's text, on one line and without its title."""
    texts = dataset.hyperedge_attributes.text
    if texts is None:
        return [""] * len(hyperedges)
    pairs = zip(texts.iloc[hyperedges].fillna(""), dataset.hyperedge_names[hyperedges], strict=True)
    return [
        " ".join(text.removeprefix(f"{title} ").split())[:longest] if text != title else ""
        for text, title in pairs
    ]


def member_names(dataset: Dataset, hyperedges: np.ndarray) -> list[str]:
    """Each hyperedge's first few members, as one text."""
    members = dataset.hypergraph.members
    texts = []
    for hyperedge in hyperedges:
        vertices = members.indices[members.indptr[hyperedge] : members.indptr[hyperedge + 1]]
        text = "; ".join(dataset.vertex_names[vertices[:MEMBERS_NAMED]])
        if len(vertices) > MEMBERS_NAMED:
            text += f" and {len(vertices) - MEMBERS_NAMED:,} more"
        texts.append(text)
    return texts


def known_topics(dataset: Dataset) -> pd.Series:
    """Each hyperedge's known topics as one text, which is missing if it has none."""
    if dataset.topic_shares is None:
        return pd.Series(index=range(len(dataset.hyperedges)), dtype=str)
    return dataset.topic_shares.as_text()


def detail_texts(details: pd.DataFrame, column: str, rows: np.ndarray) -> list[str]:
    """Some cells of a column of details, such as "year". They are blank if it is absent."""
    if column not in details:
        return [""] * len(rows)
    return details[column].iloc[rows].astype(str).fillna("").tolist()


def bin_names_at(bins: np.ndarray, names: list[str]) -> pd.Series:
    """The names of bins that are given by number. That of -1 is missing."""
    return pd.Series(pd.array(names, dtype=str).take(bins, allow_fill=True))


def largest_bins(shares: np.ndarray) -> np.ndarray:
    """The number of each row's largest share, or -1 for a row of zeros."""
    if not shares.size:
        return np.full(len(shares), -1)
    return np.where(shares.any(1), shares.argmax(1), -1)


def likeliest(shares: np.ndarray, names: list[str]) -> pd.Series:
    """The name of each row's largest share, which is missing for a row of zeros."""
    return bin_names_at(largest_bins(shares), names)


def confidences(shares: np.ndarray) -> np.ndarray:
    """Each row's largest share, or NaN for a row of zeros."""
    return np.where(shares.any(1), shares.max(1, initial=0), np.nan)

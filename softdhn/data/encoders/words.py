"""Text as features: the share or the TF-IDF of each word."""

import re
import unicodedata
from array import array
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import count, pairwise

import numpy as np
import pandas as pd
import regex
from scipy.sparse import csr_array

from softdhn.data.attributes import Attributes
from softdhn.data.card import TextWeighting
from softdhn.data.encoders.base import ColumnEncoder
from softdhn.utils.errors import InputError

_LETTERS = re.compile(r"\w+")
# The scripts that put no space between words. ー lengthens a vowel in Japanese.
UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}ー\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_SPACED_LETTER = rf"[[\p{{L}}\p{{N}}_]--[{UNSPACED}]]"
_UNSPACED_LETTER = rf"[[\p{{L}}\p{{N}}]&&[{UNSPACED}]]\p{{M}}*"
_RUN = regex.compile(
    rf"(?V1)({_SPACED_LETTER}[{_SPACED_LETTER}\p{{M}}]*)|((?:{_UNSPACED_LETTER})+)"
)
_CHARACTER = regex.compile(r".\p{M}*")
_INVISIBLE = re.compile("[\u00ad\u200c\u200d\ufe0f]")  # soft hyphens, and hints for the font


def runs_of_letters(text: str) -> list[str]:
    return _LETTERS.findall(text.lower())


def words_of_any_script(text: str) -> list[str]:
    """Marks stay with their letter. Unspaced text gives its characters and their pairs."""
    if text.isascii():
        return runs_of_letters(text)
    words = []
    normal = unicodedata.normalize("NFKC", _INVISIBLE.sub("", text)).lower()
    for word, unspaced in _RUN.findall(normal):
        if word:
            words.append(word)
        else:
            characters = _CHARACTER.findall(unspaced)
            words += [*characters, *map("".join, pairwise(characters))]
    return words


TOKENISERS: dict[int, Callable[[str], list[str]]] = {1: runs_of_letters, 2: words_of_any_script}
NEWEST = max(TOKENISERS)


@dataclass
class WordEncoder(ColumnEncoder):
    """Word shares that sum to 1, or with `idf`, TF-IDF rows of length 1."""

    kind = "words"

    words: list[str]
    idf: list[float] | None
    tokeniser: int = NEWEST
    # The latest text and its counts, kept for the next `transform`, as counting is the slow part.
    _counted: tuple[pd.Series, csr_array] | None = field(
        default=None, init=False, repr=False, compare=False
    )

    @classmethod
    def fit(cls, text: pd.Series, weighting: TextWeighting, most: int) -> "WordEncoder | None":
        """Keeps the `most` commonest words."""
        counts, words = count_words(text, NEWEST)
        if not any(word.strip("_") for word in words):
            return None
        kept = words.argsort()
        if len(kept) > most:
            kept = kept[np.sort((-counts.sum(0)[kept]).argsort()[:most])]
        counts = counts[:, kept].sorted_indices()
        encoder = cls(words[kept].tolist(), _idf(counts) if weighting == "tfidf" else None)
        encoder._counted = text, counts
        return encoder

    def lacking(self, attributes: Attributes) -> list[str]:
        return ["text"] if attributes.text is None else []

    def require_known(self, text: pd.Series) -> None:
        """Stops at text of which it can read little, such as another language."""
        counts = self.counts(text)
        self._counted = text, counts
        unknown = text.count() - np.count_nonzero(np.diff(counts.indptr))
        # The training data has every word, however few of them `max_words` left to each text.
        if unknown > text.count() / 2 and not counts.sum(0).all():
            raise InputError(
                f"{unknown:,} of the {text.count():,} texts have no word that the model knows. Fit "
                "on texts like these, or leave those cells blank to predict without them"
            )

    def transform(self, attributes: Attributes, doubts: list[str]) -> csr_array:
        assert attributes.text is not None
        counts = self.counts(attributes.text)
        values, rows = counts.data, np.arange(counts.shape[0]).repeat(np.diff(counts.indptr))
        if self.idf is None:
            lengths = np.bincount(rows, values)
        else:
            values = values * np.array(self.idf, np.float32)[counts.indices]
            lengths = np.sqrt(np.bincount(rows, values * values))
        values = (values / lengths[rows]).astype(np.float32)
        return csr_array((values, counts.indices, counts.indptr), counts.shape)

    def counts(self, text: pd.Series) -> csr_array:
        """Rows × `words`."""
        counted, self._counted = self._counted, None
        if counted and counted[0] is text:
            return counted[1]
        counts, _ = count_words(text, self.tokeniser, self.words)
        return counts[:, : len(self.words)]


def count_words(
    text: pd.Series, tokeniser: int, first: list[str] | None = None
) -> tuple[csr_array, np.ndarray]:
    """Rows × words, and the words: `first`, then the others as they are met."""
    places: dict[str, int] = defaultdict(count(len(first or [])).__next__)
    places.update(zip(first or [], count()))
    split, columns, starts = TOKENISERS[tokeniser], array("i"), array("i", [0])
    for cell in text.fillna(""):
        columns.extend(map(places.__getitem__, split(cell)))
        starts.append(len(columns))
    entries = np.ones(len(columns), np.float32), np.array(columns), np.array(starts)
    counts = csr_array(entries, (len(text), len(places)))
    counts.sum_duplicates()
    return counts, np.array(list(places), dtype=object)


def _idf(counts: csr_array) -> list[float]:
    documents = np.bincount(counts.indices, minlength=counts.shape[1])
    return (1 + np.log((1 + counts.shape[0]) / (1 + documents))).tolist()

"""Text as features: cutting it into words, and the share or the TF-IDF of each word."""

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
    """Tokeniser 1: runs of letters and digits, in lower case."""
    return _LETTERS.findall(text.lower())


def words_of_any_script(text: str) -> list[str]:
    """Tokeniser 2: marks stay with their letter, and unspaced text gives characters and pairs."""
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


# A checkpoint names its tokeniser by number, so none may change.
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
        """An encoder of the `most` commonest words, or None if the text has no word."""
        counts, words = count_words(text, NEWEST)
        if not any(word.strip("_") for word in words):
            return None
        kept = words.argsort()
        if len(kept) > most:
            commonest = (-counts.sum(0)[kept]).argsort()[:most]
            kept = kept[np.sort(commonest)]
        counts = counts[:, kept].sorted_indices()
        encoder = cls(words[kept].tolist(), _idf(counts) if weighting == "tfidf" else None)
        encoder._counted = (text, counts)
        return encoder

    def missing_columns(self, attributes: Attributes) -> list[str]:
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

    def transform(self, attributes: Attributes, warnings: list[str]) -> csr_array:
        assert attributes.text is not None
        counts = self.counts(attributes.text)
        values = counts.data
        rows = np.arange(counts.shape[0]).repeat(np.diff(counts.indptr))
        if self.idf is None:
            lengths = np.bincount(rows, values)
        else:
            values = values * np.array(self.idf, np.float32)[counts.indices]
            lengths = np.sqrt(np.bincount(rows, values * values))
        values = (values / lengths[rows]).astype(np.float32)
        return csr_array((values, counts.indices, counts.indptr), counts.shape)

    def counts(self, text: pd.Series) -> csr_array:
        """How often each text has each of `words`."""
        counted = self._counted
        self._counted = None
        if counted and counted[0] is text:
            return counted[1]
        counts, _ = count_words(text, self.tokeniser, self.words)
        return counts[:, : len(self.words)]


def count_words(
    text: pd.Series, tokeniser: int, first: list[str] | None = None
) -> tuple[csr_array, np.ndarray]:
    """Counts as texts × words, and the words: `first`, then the others as they are met."""
    first = first or []
    column_of: dict[str, int] = defaultdict(count(len(first)).__next__)
    column_of.update(zip(first, count()))
    tokenise = TOKENISERS[tokeniser]
    columns = array("i")
    starts = array("i", [0])
    for cell in text.fillna(""):
        columns.extend(map(column_of.__getitem__, tokenise(cell)))
        starts.append(len(columns))
    entries = (np.ones(len(columns), np.float32), np.array(columns), np.array(starts))
    counts = csr_array(entries, (len(text), len(column_of)))
    counts.sum_duplicates()
    return counts, np.array(list(column_of), dtype=object)


def _idf(counts: csr_array) -> list[float]:
    documents = np.bincount(counts.indices, minlength=counts.shape[1])
    return (1 + np.log((1 + counts.shape[0]) / (1 + documents))).tolist()

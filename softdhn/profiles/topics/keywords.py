"""The words and short phrases of the hyperedges' text, as a reader would quote them."""

import weakref
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain
from typing import NamedTuple

import numpy as np
import pandas as pd
import regex
from scipy.sparse import csr_array, hstack

from softdhn.data.encoders.words import UNSPACED

MOST_TEXTS = 20_000  # a random sample of so many stands for more
MOST_CHARACTERS = 5_000  # of one text
LONGEST = 3  # words in a phrase
FEWEST_TEXTS = 2  # that a phrase must be in
# English function words are about 20% of English titles, and under 5% of other languages' text.
ENGLISH_SHARE = 0.1
# In another language, a word this short and this common is taken for a function word.
SHORT, COMMON = 4, 0.003
PROSE = 3.5  # words to each sign; a list of keywords has fewer, and no function word at all
# scikit-learn lists these as stop words, though they are the subjects of some fields.
_SUBJECTS = {"bill", "fire", "interest", "mill", "mine", "system", "thin"}
# What abstracts say whatever they are about.
_FILLERS = """al approach article based conclusion conclusions demonstrate does et existing
extensive new novel paper present propose proposed proposes provide result results shown shows
state-of-the-art studies study use used useful uses using"""
# An ending, and the singular's. It counts only if the texts hold that singular too.
_PLURALS = (("(s|x|ch|sh)es$", r"\1"), ("ies$", "y"), ("s$", ""))

_LETTERS = rf"[[\p{{L}}\p{{N}}\p{{M}}]--[{UNSPACED}]]+"
# A word with its hyphens; a pair of characters of an unspaced script; or a sign that ends a phrase.
_PAIR = rf"(?=((?:[{UNSPACED}]\p{{M}}*){{2}}))\X"
_TOKEN = regex.compile(rf"(?V1)({_LETTERS}(?:[-‐'’]{_LETTERS})*)|{_PAIR}|(\S)")
_IS_WORD = regex.compile(r"(?=..)\P{L}*\p{L}")
_IS_UNSPACED = regex.compile(f"[{UNSPACED}]")
_SHOUTED = regex.compile(r"[\p{Lu}-]{7,}")  # too long for an acronym
# An address, or a publisher's notice: to the end of the text if that is near, or of its sentence.
_BOILERPLATE = regex.compile(
    r"https?://\S+|(?:(?:Copyright )?(?:©|\([Cc]\) (?=\d{4}))|Copyright \d{4})(?:.{0,200}$|[^.]*)"
)

_counted: dict[int, "Phrases"] = {}


@dataclass(frozen=True, eq=False)
class Phrases:
    """Runs of up to three words between function words. Case and plurals make no difference.

    Attributes:
        hyperedges: The numbers of those whose text was read.
        counts: Those hyperedges × phrases.
        spellings: The commonest of each phrase.
        words: Phrases × `LONGEST`: the numbers of its words, and -1 in the other places.
    """

    hyperedges: np.ndarray
    counts: csr_array
    spellings: np.ndarray
    words: np.ndarray

    @classmethod
    def of(cls, text: pd.Series) -> "Phrases":
        """Counted once for as long as `text` lives, as every refit asks again."""
        if id(text) not in _counted:
            _counted[id(text)] = cls._count(text)
            weakref.finalize(text, _counted.pop, id(text), None)
        return _counted[id(text)]

    def words_of(self, phrase: int) -> frozenset[int]:
        return frozenset(self.words[phrase].tolist()) - {-1}

    @classmethod
    def _count(cls, text: pd.Series) -> "Phrases":
        read = np.flatnonzero(text.notna())
        read = np.sort(np.random.RandomState(0).permutation(read)[:MOST_TEXTS])
        cut = [
            [*map("".join, _TOKEN.findall(_BOILERPLATE.sub(".", cell[:MOST_CHARACTERS]))), "."]
            for cell in text.iloc[read]
        ]
        rows = np.arange(len(cut)).repeat([len(tokens) for tokens in cut])
        tokens, spellings = pd.factorize(np.array([*chain(*cut), *"." * LONGEST], dtype=object))
        vocabulary = _Vocabulary.of(spellings, np.bincount(tokens))
        runs = list(_runs(tokens, rows, vocabulary))
        shown = np.array([_unshouted(spelling) for spelling in spellings], object)
        numbers = np.where(vocabulary.is_word, vocabulary.numbers, -1)
        return cls(
            read,
            hstack([counts for counts, _ in runs], "csr"),
            np.array([" ".join(row) for _, written in runs for row in shown[written]], object),
            np.vstack([_padded(numbers[written]) for _, written in runs]),
        )


class _Vocabulary(NamedTuple):
    """A row for each spelling of a token."""

    numbers: np.ndarray  # the same for all spellings of a word
    is_word: np.ndarray  # and not a function word, a number or a sign
    joins: np.ndarray  # a function word that may stand inside a phrase: "Internet of Things"
    is_unspaced: np.ndarray

    @classmethod
    def of(cls, spellings: np.ndarray, uses: np.ndarray) -> "_Vocabulary":
        from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS  # slow to import

        lower = pd.Series([spelling.casefold() for spelling in spellings], dtype=object)
        is_word = np.array([bool(_IS_WORD.match(each)) for each in lower])
        is_unspaced = np.array([bool(_IS_UNSPACED.match(each)) for each in lower])
        skipped, joints = (ENGLISH_STOP_WORDS - _SUBJECTS).union(_FILLERS.split()), {"of"}
        total = uses[is_word].sum()
        is_prose = total >= PROSE * uses[~is_word].sum()
        if is_prose and uses[lower.isin(skipped)].sum() < ENGLISH_SHARE * total:
            is_short = is_word & ~is_unspaced & (lower.str.len() <= SHORT) & lower.str.isalpha()
            short = pd.Series(uses).groupby(lower[is_short]).sum()
            joints.update(short[short >= COMMON * total].index)
        is_word &= ~lower.isin(skipped | joints).to_numpy()
        stems = lower
        for ending, instead in _PLURALS:
            singular = lower.str.replace(ending, instead, regex=True)
            stems = stems.mask(singular.isin(lower[is_word]) & (singular != lower), singular)
        return cls(pd.factorize(stems)[0], is_word, lower.isin(joints).to_numpy(), is_unspaced)


def _runs(
    tokens: np.ndarray, rows: np.ndarray, vocabulary: _Vocabulary
) -> Iterator[tuple[csr_array, np.ndarray]]:
    """For each length: texts × phrases, and the tokens of each phrase's commonest spelling."""
    numbers, is_word, joins, is_unspaced = (column[tokens] for column in vocabulary)
    starts = np.flatnonzero(is_word)
    runs, texts = np.zeros(len(starts), int), rows.max(initial=-1) + 1
    for length in range(1, LONGEST + 1):
        last = starts + length - 1
        fits = (is_word[last] | joins[last]) & ~(is_unspaced[starts] | is_unspaced[last])
        starts, runs = starts[fits | (length == 1)], runs[fits | (length == 1)]
        runs, kinds = pd.factorize(runs * len(vocabulary.numbers) + numbers[starts + length - 1])
        entries = np.ones(len(starts), np.float32), (rows[starts], runs)
        counts = csr_array(entries, (texts, len(kinds)))
        # A run is in no more texts than its beginning is, so the rare ones need not be extended.
        is_common = np.bincount(counts.indices, minlength=len(kinds))[runs] >= FEWEST_TEXTS
        starts, runs = starts[is_common], runs[is_common]
        whole = is_word[starts + length - 1]
        written = _commonest(runs[whole], tokens[starts[whole, None] + np.arange(length)])
        yield counts[:, np.unique(runs[whole])], written


def _commonest(phrases: np.ndarray, written: np.ndarray) -> np.ndarray:
    """For each phrase in order, its commonest row of `written`."""
    ways = pd.DataFrame(np.column_stack([phrases, written])).value_counts().index.to_frame(False)
    return ways.drop_duplicates(0).sort_values(0).to_numpy(int)[:, 1:]


def _padded(words: np.ndarray) -> np.ndarray:
    return np.pad(words, [(0, 0), (0, LONGEST - words.shape[1])], constant_values=-1)


def _unshouted(spelling: str) -> str:
    return spelling.lower() if _SHOUTED.fullmatch(spelling) else spelling

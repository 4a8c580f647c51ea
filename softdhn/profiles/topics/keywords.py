"""The words and short phrases that set each topic's papers apart from the others."""

import weakref
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain
from typing import NamedTuple

import numpy as np
import pandas as pd
import regex
from scipy.sparse import csr_array, hstack
from scipy.special import rel_entr
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

from softdhn.data.encoders.words import UNSPACED
from softdhn.profiles.topics.estimate import Estimate

MOST_TEXTS = 20_000  # a random sample of so many stands for more
MOST_CHARACTERS = 5_000  # of one text
LONGEST_PHRASE = 3  # words
FEWEST_TEXTS = 2  # that a phrase must be in
# English function words are about 20% of English titles, and under 5% of other languages' text.
ENGLISH_SHARE = 0.1
# In another language, a word this short and this common is taken for a function word.
SHORT_WORD = 4  # letters
COMMON_SHARE = 0.003
PROSE = 3.5  # words to each sign; a list of keywords has fewer, and no function word at all

FEWEST_MEMBERS = 10  # a topic that is the main one of fewer papers takes its likeliest
CANDIDATES_PER_KEYWORD = 10
LEAST_G = 6.63  # of Dunning's (1993) likelihood-ratio test: p = 0.01
USUAL_SHARE = 0.5  # a phrase stands for its word if it is in this share of the word's texts

# scikit-learn lists these as stop words, though they are the subjects of some fields.
_SUBJECTS = {"bill", "fire", "interest", "mill", "mine", "system", "thin"}
# What abstracts say whatever they are about.
_FILLERS = """al approach article based conclusion conclusions demonstrate does et existing
extensive new novel paper present propose proposed proposes provide result results shown shows
state-of-the-art studies study use used useful uses using"""
# An ending, and the singular's. It counts only if the texts hold that singular too.
_PLURALS = (("(s|x|ch|sh)es$", r"\1"), ("ies$", "y"), ("s$", ""))

_LETTERS = rf"[[\p{{L}}\p{{N}}\p{{M}}]--[{UNSPACED}]]+"
_PAIR = rf"(?=((?:[{UNSPACED}]\p{{M}}*){{2}}))\X"
# A word with its hyphens; a pair of characters of an unspaced script; or a sign that ends a phrase.
_TOKEN = regex.compile(rf"(?V1)({_LETTERS}(?:[-‐'’]{_LETTERS})*)|{_PAIR}|(\S)")
_IS_WORD = regex.compile(r"(?=..)\P{L}*\p{L}")
_IS_UNSPACED = regex.compile(f"[{UNSPACED}]")
_SHOUTED = regex.compile(r"[\p{Lu}-]{7,}")  # too long for an acronym
# An address, or a publisher's notice: to the end of the text if that is near, or of its sentence.
_BOILERPLATE = regex.compile(
    r"https?://\S+|(?:(?:Copyright )?(?:©|\([Cc]\) (?=\d{4}))|Copyright \d{4})(?:.{0,200}$|[^.]*)"
)

_phrases_by_text: dict[int, "Phrases"] = {}


def topic_keywords(estimate: Estimate, count: int = 10) -> dict[str, list[str]]:
    """Each topic's keywords, the best first. They show what the model takes it to mean."""
    return {topic: list(uses) for topic, uses in keyword_uses(estimate, count).items()}


def keyword_uses(estimate: Estimate, count: int) -> dict[str, dict[str, np.ndarray]]:
    """For each topic and each of its keywords, the topic's hyperedges whose text has it."""
    text = estimate.dataset.hyperedge_attributes.text
    shares = estimate.hyperedge_shares
    if text is None or shares is None or not estimate.bin_names:
        return {}
    phrases = Phrases.from_text(text)
    members = _topic_members(shares[phrases.hyperedges])
    chosen = distinctive_phrases(phrases, members, count)
    keywords = {}
    for topic, numbers, is_member in zip(estimate.bin_names, chosen, members.T, strict=True):
        hyperedges = phrases.hyperedges[is_member]
        is_used = phrases.counts[is_member][:, numbers].toarray().T > 0
        users = [hyperedges[row] for row in is_used]
        keywords[topic] = dict(zip(phrases.spellings[numbers], users, strict=True))
    return keywords


def distinctive_phrases(phrases: "Phrases", members: np.ndarray, count: int) -> list[list[int]]:
    """For each column of `members`, which marks some of the texts, the numbers of its phrases.

    A phrase that is in a share p of those texts, and q of the others, scores p log(p / q): the
    informativeness of Tomokiyo and Hurst (2003).
    """
    is_present = phrases.counts.sign()
    in_all = is_present.sum(0)
    in_topics = csr_array(members.T, dtype=np.float32) @ is_present
    chosen = []
    for topic, size in enumerate(members.sum(0)):
        entries = slice(*in_topics.indptr[topic : topic + 2])
        numbers = in_topics.indices[entries]
        inside = in_topics.data[entries].astype(float)
        outside = in_all[numbers] - inside
        others = len(members) - size
        # Half a text is added, so that a phrase that no other text has does not score infinity.
        scores = rel_entr(inside / max(size, 1), (outside + 0.5) / (others + 1))
        best = np.flatnonzero((inside >= FEWEST_TEXTS) & (scores > 0))
        best = best[np.lexsort((numbers[best], -scores[best]))[: CANDIDATES_PER_KEYWORD * count]]
        best = best[g_statistic(inside[best], size, outside[best], others) >= LEAST_G]
        text_counts = dict(zip(numbers[best], inside[best], strict=True))
        chosen.append(_without_overlaps(phrases, text_counts, count))
    return chosen


def g_statistic(inside: np.ndarray, size: int, outside: np.ndarray, others: int) -> np.ndarray:
    """For phrases that are in `inside` of `size` texts, and in `outside` of the `others`."""
    share = (inside + outside) / (size + others)

    def deviance(count: np.ndarray, texts: int) -> np.ndarray:
        return rel_entr(count, texts * share) + rel_entr(texts - count, texts * (1 - share))

    return 2 * (deviance(inside, size) + deviance(outside, others))


def _topic_members(shares: np.ndarray) -> np.ndarray:
    """Papers × topics. With few labels the probabilities are flat, so only main topics count."""
    members = (shares == shares.max(1, keepdims=True)) & (shares > 0)
    for topic in np.flatnonzero(members.sum(0) < FEWEST_MEMBERS):
        probabilities = shares[:, topic]
        best = np.argsort(-probabilities, kind="stable")[:FEWEST_MEMBERS]
        members[best, topic] |= probabilities[best] > probabilities.mean()
    return members


def _without_overlaps(phrases: "Phrases", text_counts: dict[int, float], count: int) -> list[int]:
    """The first `count` phrases, where "sea ice" stands for "sea", "ice" and "Arctic sea ice"."""
    words = {phrase: phrases.words_of(phrase) for phrase in text_counts}
    chosen: list[int] = []
    for phrase, texts in text_counts.items():
        usual_forms = [
            longer
            for longer in text_counts
            if words[longer] >= words[phrase] and text_counts[longer] >= USUAL_SHARE * texts
        ]
        longest = max(usual_forms, key=lambda form: len(words[form]))
        new = words[longest]
        if not any(new <= words[old] or len(new & words[old]) > 1 for old in chosen):
            chosen.append(int(longest))
        if len(chosen) == count:
            break
    return chosen


@dataclass(frozen=True, eq=False)
class Phrases:
    """The runs of up to three words between function words. Case and plurals make no difference.

    Attributes:
        hyperedges: The numbers of those whose text was read.
        counts: Those hyperedges × phrases.
        spellings: The commonest spelling of each phrase.
        words: Phrases × `LONGEST_PHRASE`: the numbers of its words, padded with -1.
    """

    hyperedges: np.ndarray
    counts: csr_array
    spellings: np.ndarray
    words: np.ndarray

    @classmethod
    def from_text(cls, text: pd.Series) -> "Phrases":
        """They are counted once for as long as `text` lives, as every refit asks again."""
        if id(text) not in _phrases_by_text:
            _phrases_by_text[id(text)] = _count_phrases(text)
            weakref.finalize(text, _phrases_by_text.pop, id(text), None)
        return _phrases_by_text[id(text)]

    @property
    def is_one_word(self) -> np.ndarray:
        return self.words[:, 1] < 0

    def words_of(self, phrase: int) -> frozenset[int]:
        return frozenset(self.words[phrase].tolist()) - {-1}


def _count_phrases(text: pd.Series) -> Phrases:
    hyperedges = np.flatnonzero(text.notna())
    hyperedges = np.sort(np.random.RandomState(0).permutation(hyperedges)[:MOST_TEXTS])
    tokenised = list(map(_tokenise, text.iloc[hyperedges]))
    rows = np.arange(len(tokenised)).repeat([len(tokens) for tokens in tokenised])
    padding = ["."] * LONGEST_PHRASE  # so that a run may look past the last text
    tokens, spellings = pd.factorize(np.array([*chain(*tokenised), *padding], dtype=object))
    vocabulary = _Vocabulary.from_spellings(spellings, np.bincount(tokens))
    counts, written = zip(*_runs(tokens, rows, vocabulary), strict=True)
    shown = np.array([s.lower() if _SHOUTED.fullmatch(s) else s for s in spellings], object)
    word_numbers = np.where(vocabulary.is_word, vocabulary.numbers, -1)
    return Phrases(
        hyperedges,
        hstack(counts, "csr"),
        np.array([" ".join(phrase) for runs in written for phrase in shown[runs]], object),
        np.vstack([_padded(word_numbers[runs]) for runs in written]),
    )


def _tokenise(text: str) -> list[str]:
    """It ends with a full stop, so that no phrase runs into the next text."""
    text = _BOILERPLATE.sub(".", text[:MOST_CHARACTERS])
    return [*map("".join, _TOKEN.findall(text)), "."]


class _Vocabulary(NamedTuple):
    """Each array has an entry for each spelling of a token."""

    numbers: np.ndarray  # the same for all spellings of a word
    is_word: np.ndarray  # and not a function word, a number or a sign
    is_connector: np.ndarray  # a function word that may stand in a phrase: "Internet of Things"
    is_unspaced: np.ndarray

    @classmethod
    def from_spellings(cls, spellings: np.ndarray, uses: np.ndarray) -> "_Vocabulary":
        lower = pd.Series([spelling.casefold() for spelling in spellings], dtype=object)
        is_word = np.array([bool(_IS_WORD.match(token)) for token in lower])
        is_unspaced = np.array([bool(_IS_UNSPACED.match(token)) for token in lower])
        stop_words = (ENGLISH_STOP_WORDS - _SUBJECTS).union(_FILLERS.split())
        connectors = {"of"}
        total = uses[is_word].sum()
        is_prose = total >= PROSE * uses[~is_word].sum()
        if is_prose and uses[lower.isin(stop_words)].sum() < ENGLISH_SHARE * total:
            is_short = (lower.str.len() <= SHORT_WORD) & lower.str.isalpha()
            short_uses = pd.Series(uses).groupby(lower[is_word & ~is_unspaced & is_short]).sum()
            connectors.update(short_uses[short_uses >= COMMON_SHARE * total].index)
        is_word &= ~lower.isin(stop_words | connectors).to_numpy()
        stems = lower
        for ending, singular_ending in _PLURALS:
            singular = lower.str.replace(ending, singular_ending, regex=True)
            stems = stems.mask(singular.isin(lower[is_word]) & (singular != lower), singular)
        return cls(pd.factorize(stems)[0], is_word, lower.isin(connectors).to_numpy(), is_unspaced)


def _runs(
    tokens: np.ndarray, rows: np.ndarray, vocabulary: _Vocabulary
) -> Iterator[tuple[csr_array, np.ndarray]]:
    """For each length: texts × phrases, and the tokens of each phrase's commonest spelling."""
    numbers, is_word, is_connector, is_unspaced = (column[tokens] for column in vocabulary)
    text_count = rows.max(initial=-1) + 1
    starts = np.flatnonzero(is_word)
    runs = np.zeros(len(starts), int)  # equal runs have equal numbers
    for length in range(1, LONGEST_PHRASE + 1):
        if length > 1:
            last = starts + length - 1
            is_spaced = ~(is_unspaced[starts] | is_unspaced[last])
            goes_on = (is_word[last] | is_connector[last]) & is_spaced
            starts = starts[goes_on]
            runs = runs[goes_on]
        runs, distinct = pd.factorize(runs * len(vocabulary.numbers) + numbers[starts + length - 1])
        ones = np.ones(len(starts), np.float32)
        counts = csr_array((ones, (rows[starts], runs)), (text_count, len(distinct)))
        # A run is in no more texts than its beginning is, so the rare ones need not be extended.
        is_common = np.bincount(counts.indices, minlength=len(distinct))[runs] >= FEWEST_TEXTS
        starts = starts[is_common]
        runs = runs[is_common]
        is_phrase = is_word[starts + length - 1]  # it does not end with a connector
        written = tokens[starts[is_phrase, None] + np.arange(length)]
        yield counts[:, np.unique(runs[is_phrase])], _commonest(runs[is_phrase], written)


def _commonest(phrases: np.ndarray, written: np.ndarray) -> np.ndarray:
    """For each phrase in order, its commonest row of `written`."""
    uses = pd.DataFrame(np.column_stack([phrases, written])).value_counts()
    commonest = uses.index.to_frame(False).drop_duplicates(0)
    return commonest.sort_values(0).to_numpy(int)[:, 1:]


def _padded(words: np.ndarray) -> np.ndarray:
    return np.pad(words, [(0, 0), (0, LONGEST_PHRASE - words.shape[1])], constant_values=-1)

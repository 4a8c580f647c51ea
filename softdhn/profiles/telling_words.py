"""The words that set each topic's hyperedges apart from the others."""

import numpy as np
from scipy.sparse import csr_array
from scipy.special import rel_entr

from softdhn.profiles.topics.estimate import Estimate
from softdhn.profiles.topics.keywords import FEWEST_TEXTS, Phrases

FEWEST_MEMBERS = 10  # a topic that is the main one of fewer hyperedges takes its likeliest
CANDIDATES = 10  # for each phrase that is wanted
LEAST_G = 6.63  # of Dunning's (1993) likelihood-ratio test: p = 0.01
USUAL = 0.5  # a phrase stands for its word, if it is in this share of the word's texts


def telling_words(estimate: Estimate, count: int = 10) -> dict[str, list[str]]:
    """For each topic, the best first. They show what the model takes it to mean."""
    text, shares = estimate.dataset.hyperedge_attributes.text, estimate.hyperedge_shares
    if text is None or shares is None or not estimate.bin_names:
        return {}
    phrases = Phrases.of(text)
    found = telling_phrases(phrases, _members(shares[phrases.hyperedges]), count)
    return {
        topic: phrases.spellings[each].tolist()
        for topic, each in zip(estimate.bin_names, found, strict=True)
    }


def telling_phrases(phrases: Phrases, members: np.ndarray, count: int) -> list[list[int]]:
    """For each column of `members`, which marks some of the texts, the numbers of its phrases.

    A phrase that is in a share p of those texts, and q of the others, scores p log(p / q): the
    informativeness of Tomokiyo and Hurst (2003).
    """
    present = phrases.counts.sign()
    in_all, total = present.sum(0), len(members)
    in_topics = csr_array(members.T, dtype=np.float32) @ present
    found = []
    for topic, size in enumerate(members.sum(0)):
        row = slice(*in_topics.indptr[topic : topic + 2])
        numbers, inside = in_topics.indices[row], in_topics.data[row].astype(float)
        outside, others = in_all[numbers] - inside, total - size
        # Half a text is added, so that a phrase that no other text has is not infinitely telling.
        scores = rel_entr(inside / max(size, 1), (outside + 0.5) / (others + 1))
        best = np.flatnonzero((inside >= FEWEST_TEXTS) & (scores > 0))
        best = best[np.lexsort((numbers[best], -scores[best]))[: CANDIDATES * count]]
        best = best[_g_statistic(inside[best], size, outside[best], others) >= LEAST_G]
        found.append(_distinct(phrases, dict(zip(numbers[best], inside[best], strict=True)), count))
    return found


def _members(shares: np.ndarray) -> np.ndarray:
    """Hyperedges × topics. With few labels the chances are flat, so only the main topics count."""
    members = (shares == shares.max(1, keepdims=True)) & (shares > 0)
    for topic in np.flatnonzero(members.sum(0) < FEWEST_MEMBERS):
        chances = shares[:, topic]
        likeliest = np.argsort(-chances, kind="stable")[:FEWEST_MEMBERS]
        members[likeliest, topic] |= chances[likeliest] > chances.mean()
    return members


def _g_statistic(inside: np.ndarray, size: int, outside: np.ndarray, others: int) -> np.ndarray:
    share = (inside + outside) / (size + others)
    own, rest = (
        rel_entr(count, texts * share) + rel_entr(texts - count, texts * (1 - share))
        for count, texts in ((inside, size), (outside, others))
    )
    return 2 * (own + rest)


def _distinct(phrases: Phrases, texts: dict[int, float], count: int) -> list[int]:
    """So that "sea ice" stands for "sea", "ice" and "Arctic sea ice". The best come first."""
    words = {phrase: phrases.words_of(phrase) for phrase in texts}
    chosen: list[int] = []
    for phrase in texts:
        usual = [
            each
            for each in texts
            if words[each] >= words[phrase] and texts[each] >= USUAL * texts[phrase]
        ]
        longest = max(usual, key=lambda each: len(words[each]))
        said = [words[each] for each in chosen]
        if not any(words[longest] <= each or len(words[longest] & each) > 1 for each in said):
            chosen.append(int(longest))
        if len(chosen) == count:
            break
    return chosen

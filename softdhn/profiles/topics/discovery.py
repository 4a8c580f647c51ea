"""Proposing topics to someone who has none: clusters of the hyperedges, named by their words."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from softdhn.data.dataset import Dataset
from softdhn.data.encoders.sentences import SentenceEncoder
from softdhn.profiles.clusters import find_clusters
from softdhn.profiles.telling_words import telling_phrases
from softdhn.profiles.topics.keywords import Phrases
from softdhn.profiles.wording import Nouns
from softdhn.utils.errors import InputError, warn

MOST_TOPICS = 200
FEWEST_TEXTS = 3  # for each topic
WORDS, TYPICAL = 8, 3  # shown of each topic
LONGEST_TITLE = 150  # characters of a text that stands in for a title
# Set by reading the names that vispubdata, IJCAI and a Web of Science export get.
CANDIDATES = 25  # telling phrases that a name is chosen from
ONE_WORD = 0.45  # "learning" counts for so much beside "reinforcement learning"
SECOND_PHRASE = 0.6  # it joins the name, if it is worth this share of the first


def discover(dataset: Dataset, n: int, encoder: SentenceEncoder | None = None) -> pd.DataFrame:
    """A row for each topic, the largest first. `--names` reads `topic` and `description`."""
    text, noun = dataset.hyperedge_attributes.text, Nouns.of(dataset).hyperedge
    if not 2 <= n <= MOST_TOPICS:
        raise InputError(f"--discover proposes from 2 to {MOST_TOPICS} topics; got {n}")
    if text is None:
        raise InputError(f"--discover reads the {noun.many}' text, and {dataset.name} has none")
    phrases = Phrases.of(text)
    if (worded := np.count_nonzero(phrases.counts.sum(1))) < FEWEST_TEXTS * n:
        raise InputError(
            f"{n} topics need {noun.counted(FEWEST_TEXTS * n)} that share some words, "
            f"and {dataset.name} has {worded:,}"
        )
    clusters = find_clusters(dataset, phrases, n, encoder)
    if (found := clusters.members.shape[1]) < n:
        warn(f"the {noun.many} are so alike that they make only {found} of the {n} topics")
    titles = _titles(dataset, text).iloc[phrases.hyperedges]
    namer, rows = _Namer(phrases, titles, encoder, clusters.embeddings, set()), []
    telling = telling_phrases(phrases, clusters.members, CANDIDATES)
    for inside, own in zip(clusters.members.T, telling, strict=True):
        typical = titles[inside].iloc[np.argsort(-clusters.typicality[inside], kind="stable")]
        row = {
            "topic": namer.name(own, inside),
            "description": ", ".join(phrases.spellings[own[:WORDS]]),
            noun.many: round(inside.mean() * text.count()),
        }
        shown = enumerate(typical.unique()[:TYPICAL], 1)
        rows.append(row | {f"typical {place}": title for place, title in shown})
    return pd.DataFrame(rows).fillna("")


def _titles(dataset: Dataset, text: pd.Series) -> pd.Series:
    names = dataset.hyperedge_details.get("name", pd.Series(index=text.index, dtype=str))
    return names.fillna(text.str[:LONGEST_TITLE])


class _Namer(NamedTuple):
    """Gives each topic a name that no earlier one has."""

    phrases: Phrases
    titles: pd.Series
    encoder: SentenceEncoder | None
    embeddings: np.ndarray | None
    taken: set[str]

    def name(self, telling: list[int], inside: np.ndarray) -> str:
        worth = self._worth(telling, inside)
        free = [each for each in worth.index if self._spelled(each).casefold() not in self.taken]
        if not free:
            self.taken.add(name := f"Topic {len(self.taken) + 1}")
            return name
        first, words = free[0], self.phrases.words_of
        name = self._spelled(first)
        self.taken.add(name.casefold())
        for second in free[1:]:
            if worth[second] >= SECOND_PHRASE * worth[first] and not words(first) & words(second):
                name += f" and {self._spelled(second)}"
                break
        return name[0].upper() + name[1:] if name.split()[0].islower() else name

    def _worth(self, telling: list[int], inside: np.ndarray) -> pd.Series:
        """As a name, the best first: the F₁ of finding the topic's texts by the phrase."""
        present = self.phrases.counts[:, telling].sign()
        worth = 2 * (inside @ present) / (inside.sum() + present.sum(0))
        worth *= np.where(self.phrases.words[telling, 1] < 0, ONE_WORD, 1)
        # "Real-world datasets" may be telling, but no title has it, as it is nobody's subject.
        titles, spelled = self.titles[inside].str.casefold(), self.phrases.spellings[telling]
        entitled = [titles.str.contains(each.casefold(), regex=False).sum() for each in spelled]
        worth *= np.sqrt(np.minimum((np.array(entitled) + 0.5) / (inside @ present + 1), 1))
        if self.encoder and self.embeddings is not None and telling:  # as KeyBERT does
            worth *= (self.encoder.encode(spelled) @ self.embeddings[inside].mean(0)).clip(1e-3)
        return pd.Series(worth, telling).sort_values(ascending=False, kind="stable")

    def _spelled(self, phrase: int) -> str:
        return self.phrases.spellings[phrase]

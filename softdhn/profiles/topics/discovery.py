"""Proposing topics to someone who has none: clusters of the papers, named by their keywords."""

import warnings
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import pandas as pd
import torch
from scipy.sparse import csr_array
from sklearn.cluster import KMeans
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.preprocessing import normalize

from softdhn.data.dataset import Dataset
from softdhn.data.encoders.base import leading_basis
from softdhn.data.encoders.sentences import SentenceEncoder
from softdhn.models.problems.projects.corpus import hyperedge_batch
from softdhn.nn.hypergraph.diffusion import diffuse_
from softdhn.profiles.topics.keywords import Phrases, distinctive_phrases
from softdhn.profiles.wording import Nouns
from softdhn.utils.errors import InputError, warn

MOST_TOPICS = 200
TEXTS_PER_TOPIC = 3  # at least
KEYWORDS_SHOWN = 8  # of each topic
TITLES_SHOWN = 3
STAND_IN_TITLE = 150  # characters of a text that has no title

LSA_COMPONENTS = 100  # the usual number in latent semantic analysis
K_MEANS_STARTS = 10
ROUNDING = 5  # decimals; beyond them, copies of one text differ
# Tuned for agreement with Cora's topics and vispubdata's conferences.
DIFFUSION_STEPS = 10
DIFFUSION_RESTART = 0.15
DIFFUSION_LINK_SHARE = 0.7

# Set by reading the names that vispubdata, IJCAI and a Web of Science export get.
NAME_CANDIDATES = 25  # phrases that a name is chosen from
ONE_WORD_WORTH = 0.45  # "learning" counts for so much beside "reinforcement learning"
SECOND_PHRASE_WORTH = 0.6  # it joins the name if it is worth this share of the first


def discover(dataset: Dataset, count: int, encoder: SentenceEncoder | None = None) -> pd.DataFrame:
    """A row for each proposed topic, the largest first. `--names` can read the table."""
    text = dataset.hyperedge_attributes.text
    paper = Nouns.from_dataset(dataset).hyperedge
    if not 2 <= count <= MOST_TOPICS:
        raise InputError(f"--discover proposes from 2 to {MOST_TOPICS} topics; got {count}")
    if text is None:
        raise InputError(f"--discover reads the {paper.many}' text, and {dataset.name} has none")
    phrases = Phrases.from_text(text)
    with_phrases = np.count_nonzero(phrases.counts.sum(1))
    if with_phrases < TEXTS_PER_TOPIC * count:
        raise InputError(
            f"{count} topics need {paper.counted(TEXTS_PER_TOPIC * count)} that share some words, "
            f"and {dataset.name} has {with_phrases:,}"
        )
    clusters = find_clusters(dataset, phrases, count, encoder)
    found = clusters.members.shape[1]
    if found < count:
        warn(f"the {paper.many} are so alike that they make only {found} of the {count} topics")

    names = dataset.hyperedge_details.get("name", pd.Series(index=text.index, dtype=str))
    titles = names.fillna(text.str[:STAND_IN_TITLE]).iloc[phrases.hyperedges]
    namer = _TopicNamer(phrases, titles, encoder, clusters.embeddings)
    keywords_by_topic = distinctive_phrases(phrases, clusters.members, NAME_CANDIDATES)
    rows = []
    for is_member, keywords in zip(clusters.members.T, keywords_by_topic, strict=True):
        row = {
            "topic": namer.name(keywords, is_member),
            "description": ", ".join(phrases.spellings[keywords[:KEYWORDS_SHOWN]]),
            paper.many: round(is_member.mean() * text.count()),
        }
        order = np.argsort(-clusters.typicality[is_member], kind="stable")
        for rank, title in enumerate(titles[is_member].iloc[order].unique()[:TITLES_SHOWN], 1):
            row[f"typical {rank}"] = title
        rows.append(row)
    return pd.DataFrame(rows).fillna("")


class Clusters(NamedTuple):
    """Groups of like papers. Each array has a row for each text that `Phrases` read.

    Attributes:
        members: Texts × clusters, the largest first. A text with nothing to go by is in none.
        typicality: How much more like its own cluster a text is than like any other.
    """

    members: np.ndarray
    typicality: np.ndarray
    embeddings: np.ndarray | None


def find_clusters(
    dataset: Dataset, phrases: Phrases, count: int, encoder: SentenceEncoder | None, seed: int = 0
) -> Clusters:
    """k-means on the leading components of TF-IDF and embeddings, diffused over the hypergraph."""
    words = phrases.counts[:, phrases.is_one_word]
    vectors = _components(TfidfTransformer(sublinear_tf=True).fit_transform(words))
    text = dataset.hyperedge_attributes.text
    embeddings = None
    if encoder and text is not None:
        embeddings = encoder.encode(text.iloc[phrases.hyperedges])
        vectors = _components(np.hstack([vectors, _standardise(embeddings)]))
    points = _standardise(_diffuse(dataset, phrases.hyperedges, vectors))

    is_placed = points.any(1) | (words.sum(1) > 0)
    with warnings.catch_warnings(action="ignore"):  # of too few distinct texts
        k_means = KMeans(count, n_init=K_MEANS_STARTS, random_state=seed).fit(points[is_placed])
    sizes = np.bincount(k_means.labels_)
    order = np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)]
    members = np.zeros((len(points), len(order)), bool)
    members[is_placed] = k_means.labels_[:, None] == order
    similarity = vectors @ k_means.cluster_centers_[order].T
    typicality = (similarity * members).sum(1) - (similarity * ~members).max(1)
    return Clusters(members, typicality, embeddings)


def _components(features: np.ndarray | csr_array) -> np.ndarray:
    return _standardise(features @ leading_basis(features, LSA_COMPONENTS, iterations=4).T)


def _standardise(rows: np.ndarray) -> np.ndarray:
    """Centres the rows, and gives them length 1. A row of zeros says nothing, and stays so."""
    is_filled = rows.any(1)
    mean = rows[is_filled].sum(0) / max(is_filled.sum(), 1)
    return normalize((rows - mean).round(ROUNDING)) * np.reshape(is_filled, (-1, 1))


def _diffuse(dataset: Dataset, hyperedges: np.ndarray, rows: np.ndarray) -> np.ndarray:
    values = torch.zeros(len(dataset.hyperedges), rows.shape[1])
    values[hyperedges] = torch.from_numpy(np.asarray(rows, np.float32))
    batch = hyperedge_batch(dataset.hypergraph)
    diffuse_(batch, values, DIFFUSION_STEPS, DIFFUSION_RESTART, DIFFUSION_LINK_SHARE)
    return values[hyperedges].numpy()


@dataclass
class _TopicNamer:
    """Gives each topic a name that no earlier one has."""

    phrases: Phrases
    titles: pd.Series
    encoder: SentenceEncoder | None
    embeddings: np.ndarray | None
    taken: set[str] = field(default_factory=set)

    def name(self, keywords: list[int], is_member: np.ndarray) -> str:
        """The best of the keywords, and perhaps a second that has other words."""
        spellings = self.phrases.spellings
        worth = self._worth(keywords, is_member)
        free = [phrase for phrase in worth.index if spellings[phrase].casefold() not in self.taken]
        if not free:
            name = f"Topic {len(self.taken) + 1}"
            self.taken.add(name)
            return name
        first, *others = free
        name = spellings[first]
        self.taken.add(name.casefold())
        for second in others:
            is_distinct = self.phrases.words_of(first).isdisjoint(self.phrases.words_of(second))
            if is_distinct and worth[second] >= SECOND_PHRASE_WORTH * worth[first]:
                name += f" and {spellings[second]}"
                break
        return name[0].upper() + name[1:] if name.split()[0].islower() else name

    def _worth(self, keywords: list[int], is_member: np.ndarray) -> pd.Series:
        """Each keyword's worth as a name, best first: the F₁ of finding the topic's texts by it."""
        is_present = self.phrases.counts[:, keywords].sign()
        hits = is_member @ is_present
        worth = 2 * hits / (is_member.sum() + is_present.sum(0))
        worth *= np.where(self.phrases.is_one_word[keywords], ONE_WORD_WORTH, 1)
        # "Real-world datasets" may be distinctive, but no title has it: it is nobody's subject.
        spellings = self.phrases.spellings[keywords]
        titles = self.titles[is_member].str.casefold()
        in_titles = [titles.str.contains(each.casefold(), regex=False).sum() for each in spellings]
        worth *= np.sqrt(np.minimum((np.array(in_titles) + 0.5) / (hits + 1), 1))
        if self.encoder and self.embeddings is not None and keywords:  # as KeyBERT does
            centre = self.embeddings[is_member].mean(0)
            worth *= (self.encoder.encode(spellings) @ centre).clip(1e-3)
        return pd.Series(worth, keywords).sort_values(ascending=False, kind="stable")

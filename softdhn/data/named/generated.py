"""The generated datasets, `demo` and `demo-arxiv`. They describe no real author or paper.

Stored checkpoints and studies rest on them, so every random draw must stay as it is.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from softdhn.data.assembly import DatasetFrames
from softdhn.data.attributes import Attributes
from softdhn.data.bins import Bins
from softdhn.data.card import Card
from softdhn.data.dataset import Dataset
from softdhn.data.labels import TopicShares
from softdhn.nn.hypergraph.structure import Hypergraph
from softdhn.utils.errors import InputError
from softdhn.utils.process import require_memory

DEMO_TOPICS = ("algorithms", "databases", "learning", "networks", "vision")
DEMO_AUTHORS = 3000
DEMO_PAPERS = 6000
DEMO_CITATIONS = 15000
WORDS_PER_TOPIC = 60
WORDS_PER_PAPER = 12

# The sizes of the paper's arXiv set.
AUTHORS = 790_790
PAPERS = 1_354_752
CITATIONS = 6_728_683
TOPICS = 7
FEATURES = 128
LARGEST_TEAM = 2832

SCALES = (0.001, 100)  # past the upper one, the number of connections outgrows 32 bits
BYTES_PER_PAPER = 600  # while generating

_Pairs = tuple[np.ndarray, np.ndarray]


def demo(_files: object, card: Card, names: Sequence[str] = DEMO_TOPICS) -> DatasetFrames:
    """A small co-authorship set. Authors lean to a few topics, and words and citations to one."""
    random = np.random.RandomState(0)  # its stream never changes, so neither does the dataset
    topics = np.arange(DEMO_PAPERS) % len(names)

    def papers_on(topic: np.ndarray) -> np.ndarray:
        return random.randint(DEMO_PAPERS // len(names), size=topic.shape) * len(names) + topic

    def mostly(topic: np.ndarray, share: float) -> np.ndarray:
        others = random.randint(len(names), size=topic.shape)
        return np.where(random.rand(*topic.shape) < share, topic, others)

    interests = random.dirichlet([1.5 / len(names)] * len(names), DEMO_AUTHORS)
    authors = np.repeat(np.arange(DEMO_AUTHORS), 1 + random.geometric(0.25, DEMO_AUTHORS))
    chosen = (random.rand(len(authors), 1) > interests[authors].cumsum(1)[:, :-1]).sum(1)
    citing = random.randint(DEMO_PAPERS, size=DEMO_CITATIONS)
    links = pd.DataFrame({"source": citing, "target": papers_on(mostly(topics[citing], 0.7))})
    word_topics = mostly(np.repeat(topics[:, None], WORDS_PER_PAPER, axis=1), 0.25)
    words = word_topics * WORDS_PER_TOPIC + random.randint(WORDS_PER_TOPIC, size=word_topics.shape)

    members = pd.DataFrame({"hyperedge": papers_on(chosen), "vertex": authors}).drop_duplicates()
    frames = {
        "members": members.assign(vertex=members["vertex"].map("author-{:04}".format)),
        "links": links.query("source != target").drop_duplicates(),
        "hyperedges": pd.DataFrame(
            {
                "hyperedge": range(DEMO_PAPERS),
                "topic": np.array(names)[topics],
                "text": [" ".join(f"w{word}" for word in row) for row in words],
            }
        ),
    }
    return DatasetFrames(frames, card.model_copy(update={"generated": True}), [])


def demo_arxiv(name: str, card: Card, scale: float) -> Dataset:
    """A set of `scale` times the size of the paper's arXiv set.

    An author's or a paper's number, modulo 7, is its topic. Teams, links and features lean to it.
    """
    if not SCALES[0] <= scale <= SCALES[1]:
        raise InputError(f"the scale in {name} must be from {SCALES[0]} to {SCALES[1]}")
    authors, papers, citations = (round(scale * count) for count in (AUTHORS, PAPERS, CITATIONS))
    require_memory(BYTES_PER_PAPER * papers, f"generating {name}", "Lower the scale in its name")

    random = np.random.RandomState(0)  # its stream never changes, so neither does the dataset
    hypergraph = Hypergraph.from_pairs(
        authors, papers, _memberships(random, authors, papers), _links(random, papers, citations)
    )
    names = [f"topic_{number}" for number in range(TOPICS)]
    written = pd.Series(pd.array(names, dtype=str).take(np.arange(papers) % TOPICS))
    topics = TopicShares.from_series(name, written, papers)
    return Dataset(
        name=name,
        source=name,
        card=card.model_copy(update={"generated": True}),
        vertices=_ids("author-", authors),
        hyperedges=_ids("paper-", papers),
        hypergraph=hypergraph,
        bins=Bins(names),
        labels=topics.histograms(hypergraph).to_numpy(np.float32).copy(),
        topic_shares=topics,
        given_split=None,
        vertex_attributes=Attributes(None, pd.DataFrame(index=range(authors))),
        hyperedge_attributes=Attributes(None, _features(random, papers)),
        notes=[],
    )


def _memberships(random: np.random.RandomState, authors: int, papers: int) -> _Pairs:
    """Paper 0 has the largest team, and every author has a paper besides it."""
    largest = min(LARGEST_TEAM, authors // 2)
    sizes = (1 + 2 * random.pareto(1.7, papers - 1)).clip(max=0.9 * largest).astype(int)
    seats = np.arange(1, papers).repeat(sizes)
    everyone = np.arange(authors)
    members = [_leaning(random, seats, authors, 0.7, 1.5), everyone]
    teams = [seats, TOPICS + _leaning(random, everyone, papers - TOPICS, 0.7, 1)]
    return (
        np.concatenate([*members, random.permutation(authors)[:largest]]),
        np.concatenate([*teams, np.zeros(largest, int)]),
    )


def _links(random: np.random.RandomState, papers: int, count: int) -> _Pairs:
    sources = random.randint(papers, size=round(1.1 * count))  # some repeat, or cite themselves
    targets = _leaning(random, sources, papers, 0.6, 2)
    distinct = pd.unique((sources * papers + targets)[sources != targets])
    return np.divmod(distinct[:count], papers)


def _leaning(
    random: np.random.RandomState, numbers: np.ndarray, count: int, share: float, skew: float
) -> np.ndarray:
    """Draws a number below `count` for each of `numbers`.

    It has the same topic with probability `share`. A higher `skew` favours low numbers.
    """
    others = random.randint(TOPICS, size=len(numbers))
    topics = np.where(random.rand(len(numbers)) < share, numbers % TOPICS, others)
    return (random.rand(len(numbers)) ** skew * (count // TOPICS)).astype(int) * TOPICS + topics


def _features(random: np.random.RandomState, papers: int) -> pd.DataFrame:
    columns = np.empty((FEATURES, papers), dtype=np.int8)
    for column in columns:
        centres = random.choice([-4, 4], TOPICS).astype(np.int8)
        noise = np.frombuffer(random.bytes(papers), np.int8) // 2
        column[:] = noise + np.tile(centres, papers // TOPICS + 1)[:papers]
    return pd.DataFrame(columns.T, columns=[f"f{k:03}" for k in range(FEATURES)], copy=False)


def _ids(prefix: str, count: int) -> pd.Index:
    digits = pd.Series(np.arange(count), dtype="int64[pyarrow]").astype(str)
    return pd.Index(prefix + digits.str.pad(9, fillchar="0"), dtype=str)

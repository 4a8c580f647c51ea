"""The generated co-authorship dataset. It describes no real author or paper."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from softdhn.data.assembly import Source
from softdhn.data.card import Card

TOPICS = ("algorithms", "databases", "learning", "networks", "vision")
AUTHORS, PAPERS, CITATIONS = 3000, 6000, 15000
WORDS_PER_TOPIC, WORDS_PER_PAPER = 60, 12


def demo(_files: object, card: Card, names: Sequence[str] = TOPICS) -> Source:
    """Authors lean to a few topics; a paper's words and citations lean to its own."""
    random = np.random.RandomState(0)  # its stream never changes, so neither does the dataset
    topics = np.arange(PAPERS) % len(names)

    def papers_on(topic: np.ndarray) -> np.ndarray:
        return random.randint(PAPERS // len(names), size=topic.shape) * len(names) + topic

    def mostly(topic: np.ndarray, share: float) -> np.ndarray:
        others = random.randint(len(names), size=topic.shape)
        return np.where(random.rand(*topic.shape) < share, topic, others)

    interests = random.dirichlet([1.5 / len(names)] * len(names), AUTHORS)
    authors = np.repeat(np.arange(AUTHORS), 1 + random.geometric(0.25, AUTHORS))
    chosen = (random.rand(len(authors), 1) > interests[authors].cumsum(1)[:, :-1]).sum(1)
    citing = random.randint(PAPERS, size=CITATIONS)
    links = pd.DataFrame({"source": citing, "target": papers_on(mostly(topics[citing], 0.7))})
    word_topics = mostly(np.repeat(topics[:, None], WORDS_PER_PAPER, axis=1), 0.25)
    words = word_topics * WORDS_PER_TOPIC + random.randint(WORDS_PER_TOPIC, size=word_topics.shape)

    members = pd.DataFrame({"hyperedge": papers_on(chosen), "vertex": authors}).drop_duplicates()
    frames = {
        "members": members.assign(vertex=members["vertex"].map("author-{:04}".format)),
        "links": links.query("source != target").drop_duplicates(),
        "hyperedges": pd.DataFrame(
            {
                "hyperedge": range(PAPERS),
                "topic": np.array(names)[topics],
                "text": [" ".join(f"w{word}" for word in row) for row in words],
            }
        ),
    }
    return Source(frames, card.model_copy(update={"generated": True}), [])

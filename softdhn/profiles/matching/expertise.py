"""A project's papers and new ones in one space."""

from functools import lru_cache

import numpy as np
import pandas as pd

from softdhn.data.encoders.sentences import SentenceEncoder
from softdhn.profiles.matching.affinity import Expertise, Vectors
from softdhn.profiles.project.project import Project
from softdhn.profiles.project.submissions import Submissions
from softdhn.profiles.topics.estimate import Estimate


def expertise_of(
    project: Project, new: Submissions, encoder: SentenceEncoder | None
) -> tuple[Expertise, Vectors, pd.DataFrame | None]:
    """With the new papers' vectors, and their table of topics if the project has topics."""
    if encoder and project.encoder and encoder.name == project.encoder.name:
        encoder = project.encoder  # it is loaded once
    estimate, chances = project._chances(new)
    table = new.topic_table(chances, estimate.bin_names) if chances.shape[1] else None
    expertise = _expertise(estimate, encoder, table is not None)
    topics = None if table is None else _own_topics(chances, estimate)
    return expertise, expertise.vectors(new.papers["text"].tolist(), topics), table


@lru_cache(maxsize=1)  # the live page asks again and again
def _expertise(estimate: Estimate, encoder: SentenceEncoder | None, has_topics: bool) -> Expertise:
    shares = estimate.hyperedge_shares
    topics = _own_topics(shares, estimate) if has_topics and shares is not None else None
    return Expertise(estimate.dataset, encoder, topics)


def _own_topics(chances: np.ndarray, estimate: Estimate) -> np.ndarray:
    """Two papers are not alike for both being Other."""
    chances = chances[:, : len(estimate.bin_names)]
    return chances if estimate.other is None else np.delete(chances, estimate.other, 1)

"""Which institutions or countries have the most papers in some topics."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from softdhn.profiles.reports.counting import Counts, TopicCounter
from softdhn.profiles.reports.landscape import Landscape
from softdhn.profiles.reports.places import indicators


def leading_places(
    landscape: Landscape, kind: str, topics: Sequence[int] = (), papers: np.ndarray | None = None
) -> pd.DataFrame:
    """By expected papers in the topics, or with none by all their papers.

    Args:
        kind: "institutions" or "countries".
        papers: Which of them count, if not all do.
    """
    whole = landscape.places[kind].papers
    sets = whole if papers is None else indicators(*whole.multiply(papers).nonzero(), *whole.shape)
    counts, column = landscape.place_counts[kind], topics[0] if topics else 0
    if len(topics) > 1 or papers is not None:
        counter = TopicCounter(landscape.estimate, topics)
        counts, column = counter.count(sets), 0
    expected, low, high = _column(counts, column) if topics else [counts.sizes.astype(float)] * 3
    shared_out = 1 / whole.sum(0, dtype=float).clip(min=1)
    table = (
        getattr(landscape, kind)
        .iloc[:, [0, 2]]
        .assign(
            papers=counts.sizes,
            fractional=(sets @ shared_out).round(3),
            expected=expected.round(2),
            low=low.round(2),
            high=high.round(2),
            share=expected / counts.sizes.clip(min=1),
        )
    )
    order = np.argsort(-expected.round(5), kind="stable")[: np.count_nonzero(expected.round(2))]
    table = table.iloc[order].reset_index(drop=True)
    table.insert(0, "rank", table.index + 1)
    return table


def _column(counts: Counts, topic: int) -> list[np.ndarray]:
    return [each[:, topic] for each in (counts.expected, counts.low, counts.high)]

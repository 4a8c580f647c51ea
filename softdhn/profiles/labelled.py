"""A dataset with the user's topics on top of its own."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np
import pandas as pd

from softdhn.bibliography.topics import OTHER, override_topics
from softdhn.data.bins import Bins, describe_bins, require_few_bins
from softdhn.data.dataset import Dataset
from softdhn.data.labels import TopicShares, natural_order
from softdhn.data.tables.cells import indices_in
from softdhn.profiles.decisions.state import State
from softdhn.utils.errors import InputError


def labelled(dataset: Dataset, state: State) -> Dataset:
    own = dataset.topic_shares.names if dataset.topic_shares else []
    now = {topic: state.current(topic) for topic in own}
    if not (state.labels or state.names) and own == list(now.values()) and OTHER not in own:
        return dataset
    rows = topic_rows(dataset)
    given = [(each, topic) for each, label in state.labels.items() for topic in label.topics]
    rows = override_topics(
        rows.assign(topic=rows["topic"].map(now).astype(str)),
        pd.DataFrame(given, columns=["hyperedge", "topic"], dtype=str),
    )
    return with_topics(dataset, rows, state.names)


def with_topics(dataset: Dataset, rows: pd.DataFrame, named: Iterable[str] = ()) -> Dataset:
    """`rows` has each known `hyperedge` and `topic`. A `named` topic is a bin even with none."""
    rows = rows.drop_duplicates(["hyperedge", "topic"])
    by_number = rows["topic"].set_axis(indices_in(rows["hyperedge"], dataset.hyperedges))
    topics = TopicShares.from_series("--topics", by_number, len(dataset.hyperedges))
    dataset = replace(dataset, topic_shares=topics, source=None)
    if dataset.counts is not None:
        return dataset.with_topics_as_bins()
    every = {*topics.names, *named}
    bins = _bins(dataset, sorted(every, key=lambda topic: (topic == OTHER, natural_order(topic))))
    labels = topics.histograms(dataset.hypergraph.incidence).reindex(
        columns=bins.names, fill_value=0
    )
    return replace(dataset, bins=bins, labels=labels.to_numpy(np.float32, copy=True))


def topic_rows(dataset: Dataset) -> pd.DataFrame:
    """A row for each known `hyperedge` and `topic`."""
    if dataset.topic_shares is None:
        return pd.DataFrame({"hyperedge": [], "topic": []}, dtype=str)
    entries, names = dataset.topic_shares.shares.tocoo(), pd.Index(dataset.topic_shares.names)
    return pd.DataFrame({"hyperedge": dataset.hyperedges[entries.row], "topic": names[entries.col]})


def require_usable_topics(dataset: Dataset, state: State) -> None:
    """Asked before a decision is stored, as no later run could get past it."""
    if not (state.labels or state.names):
        return
    if dataset.counts is not None and dataset.bins and not dataset.bins.are_topics:
        raise InputError(f"{dataset.name} holds ratings, so it takes no --topics or --names")
    require_few_bins("that", len(state.topics) - 1)
    if dataset.card.bin_positions is not None or dataset.card.cost is not None:
        labelled(dataset, state)


def _bins(dataset: Dataset, names: list[str]) -> Bins:
    """A project writes no predictions.csv, so its topics may be named as that file's columns."""
    is_plain = dataset.card.bin_positions is None and dataset.card.cost is None
    return Bins(names) if is_plain else describe_bins(names, dataset.card)

"""Input that can be read, but hardly means what the user thinks."""

from collections.abc import Iterator, Mapping

import numpy as np
import pandas as pd

from softdhn.data.clean_up import is_not_data, loose_key, not_bins
from softdhn.data.dataset import Dataset
from softdhn.data.doubtful_features import doubtful_features
from softdhn.data.tables.number_text import MARKER
from softdhn.data.tables.table import Table, places_of
from softdhn.data.topics import places_among


def suspicions(dataset: Dataset, tables: Mapping[str, Table]) -> Iterator[str]:
    members = tables["members"]
    for kind, key in (("vertices", "vertex"), ("hyperedges", "hyperedge")):
        if kind in tables:
            yield from _ids_that_do_not_join(tables[kind], members, key)
    if "links" in tables:
        yield from _links_that_do_not_join(tables["links"], dataset.hyperedges)
    yield from _rows_that_are_not_data(members, "hyperedge", members.ids("hyperedge").tail(1))
    for table in (tables[kind] for kind in ("members", "links") if kind in tables):
        if "weight" in table:
            yield f"{table.origin}: the column 'weight' is ignored; every row counts the same"
    if dataset.bins and dataset.counts is not None:
        counts = pd.DataFrame(dataset.counts, columns=dataset.bins.names, copy=False)
        for name, why in not_bins(counts).items():
            yield (
                f"{tables['labels'].origin}: the column {name!r} {why}, but is read as a bin. "
                "Remove it if it is none"
            )
    if dataset.topic_shares:
        yield from _doubtful_topics(tables["hyperedges"].origin, dataset.topic_shares.names)
    for kind in ("vertices", "hyperedges"):
        if kind in tables:
            yield from doubtful_features(dataset, kind, tables[kind].origin)


def _ids_that_do_not_join(table: Table, members: Table, key: str) -> Iterator[str]:
    own, listed = table.ids(key), members.ids(key).drop_duplicates()
    unmatched = own[places_of(own, listed) < 0]
    yield from _rows_that_are_not_data(table, key, unmatched)
    if problem := _near_misses(unmatched, listed[places_of(listed, own) < 0], members.origin):
        yield f"{table.origin}: {problem}, so their rows are joined to no membership"
    elif len(unmatched) == len(own) > 0 and len(listed) and table.columns_besides(key):
        yield (
            f"{table.origin} has no {key} in common with {members.origin}: its ids are like "
            f"{own.iloc[0]!r}, and those are like {listed.iloc[0]!r}"
        )


def _links_that_do_not_join(links: Table, hyperedges: pd.Index) -> Iterator[str]:
    ends = [links.ids(end) for end in ("source", "target")]
    unknown = pd.concat([ids[places_of(ids, hyperedges) < 0] for ids in ends]).drop_duplicates()
    if problem := _near_misses(unknown, pd.Series(hyperedges), "the hyperedges"):
        yield f"{links.origin}: {problem}, so their links are dropped"


def _near_misses(ids: pd.Series, known: pd.Series, where: str) -> str | None:
    if ids.empty or known.empty:
        return None
    # A spreadsheet drops leading zeros.
    places = places_of(*(loose_key(each).str.lstrip("0") for each in (ids, known)))
    if not len(near := np.flatnonzero(places >= 0)):
        return None
    example = f"{ids.iloc[near[0]]!a} for {known.iloc[places[near[0]]]!a}"
    return f"ids are spelled otherwise than in {where} ({example}; {len(near):,} in all)"


def _rows_that_are_not_data(table: Table, key: str, ids: pd.Series) -> Iterator[str]:
    for row, name in ids[is_not_data(ids)].head(2).items():
        yield f"{table.origin}, row {row}: {name!r} is read as a {key}. Remove it if it is none"


def _doubtful_topics(origin: str, names: list[str]) -> Iterator[str]:
    topics = pd.Series(names, dtype=str)
    keys = loose_key(topics)
    if (alike := keys.duplicated()).any():
        first, second, *_ = topics[keys == keys[alike].iloc[0]]
        yield f"{origin}: {first!r} and {second!r} are two topics. Spell them alike if they are one"
    for name in topics[topics.str.fullmatch(MARKER)].head(1):
        yield f"{origin}: {name!r} is read as a topic. Leave the cell blank if it is unknown"
    pieces = topics[topics.str.contains("[;,|]")].str.split(r"\s*[;,|]\s*", regex=True).explode()
    are_topics = pd.Series(places_among(pieces.tolist(), names) >= 0, pieces.index)
    for row in are_topics.index[are_topics.groupby(level=0).transform("all")][:1]:
        yield f"{origin}: {topics[row]!r} is read as one topic. For several, give a row to each"

"""The user's own topics: those given now, on top of those of earlier rounds."""

import codecs
import re
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from difflib import SequenceMatcher
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from softdhn.data.bins import describe_bins
from softdhn.data.clean_up import loose_key
from softdhn.data.dataset import Dataset
from softdhn.data.notes import some_names
from softdhn.data.tables.table import places_of
from softdhn.data.topics import TopicShares
from softdhn.errors import InputError, warn
from softdhn.importers.topic_files import GivenTopics, citable_hyperedges, read_topics
from softdhn.importers.topics import replaced, tidied
from softdhn.profiles.folder import ResultFolder
from softdhn.profiles.words import Nouns

ALIKE = 0.8  # difflib's ratio


class OwnTopics(NamedTuple):
    """A dataset with those topics, a row for each to remember, and what to say about them."""

    dataset: Dataset
    rows: pd.DataFrame
    remarks: list[str]

    @classmethod
    def read(
        cls,
        dataset: Dataset,
        tables: Sequence[Path | pd.DataFrame],
        folder: ResultFolder | None,
        encoding: str,
    ) -> "OwnTopics":
        earlier = folder.earlier_topics(dataset) if folder else None
        rows = (earlier or read_topics([], [])).matched
        old_topics = pd.concat([topic_rows(dataset)["topic"], rows["topic"]])
        given = [_matched(dataset, table, encoding) for table in tables]
        for each in given:
            rows = pd.concat([rows[~rows["hyperedge"].isin(each["hyperedge"])], each])
        if folder:
            folder.warn_of_unused_answers(dataset, rows)
            folder.warn_of_outdated_edits()
        dataset = with_topics(dataset, rows)
        _warn_of_typos(dataset, rows.iloc[::-1])

        remarks, nouns = [], Nouns.of(dataset)
        if folder and (kept := rows["hyperedge"][rows["file"] == str(folder.remembered)].nunique()):
            remarks.append(
                f"The topics of {nouns.hyperedge.counted(kept)} were kept from earlier runs in "
                "this folder."
            )
        if folder and (edited := folder.remembered) and edited.name != folder.names["known_topics"]:
            remarks.append(
                f"You edited {edited.name}, so the topics are now kept in "
                f"{folder.names['known_topics']}."
            )
        now = pd.Index(topic_rows(dataset)["topic"].unique())
        if len(old_topics) and len(
            new := now[~loose_key(now).isin(loose_key(pd.Index(old_topics)))]
        ):
            remarks.append(f"New topics: {some_names(new.tolist())}.")
        # A paper that has left the export may come back.
        absent = [earlier.unmatched] if earlier else []
        return cls(dataset, pd.concat([rows, *absent], ignore_index=True), remarks)


def _matched(dataset: Dataset, table: Path | pd.DataFrame, encoding: str) -> pd.DataFrame:
    origin = "the data frame of topics" if isinstance(table, pd.DataFrame) else str(table)
    with tempfile.TemporaryDirectory() as scratch:
        if isinstance(table, pd.DataFrame):
            frame, table, encoding = table, Path(scratch, "topics.csv"), "utf-8"
            frame.to_csv(table, index=frame.index.name is not None)
        elif _is_marked_as_utf8(table):
            encoding = "utf-8"
        found = read_topics([table], citable_hyperedges(dataset), encoding)
    given = GivenTopics(*(rows.assign(file=origin) for rows in found))
    if given.matched.empty and len(given.unmatched):
        raise InputError(
            f"no row of {origin} fits anything in {dataset.name} by id, DOI or title; "
            f"its first names {given.unmatched['hyperedge'].iloc[0][:80]!r}"
        )
    if given.matched.empty:
        warn(f"the `topic` column of {origin} is blank. Fill it in, and save the file")
    given.tell([])
    return given.matched


def _is_marked_as_utf8(path: Path) -> bool:
    """As our forms are, whatever the encoding of the export."""
    with suppress(OSError), path.open("rb") as content:
        return content.read(3) == codecs.BOM_UTF8
    return False


def with_topics(dataset: Dataset, given: pd.DataFrame) -> Dataset:
    """`given` has a row for each `hyperedge` and `topic`. It overrides the dataset's own."""
    if given.empty:
        return dataset
    if dataset.counts is not None and dataset.bins and not dataset.bins.are_topics:
        raise InputError(f"{dataset.name} holds ratings, so it takes no --topics")
    notes = list(dataset.notes)
    rows = tidied(replaced(topic_rows(dataset), given), notes)
    by_number = rows["topic"].set_axis(places_of(rows["hyperedge"], dataset.hyperedges))
    topics = TopicShares.of("--topics", by_number, len(dataset.hyperedges))
    dataset = replace(dataset, topic_shares=topics, notes=notes, source=None)
    if dataset.counts is not None:
        return dataset.with_topics_as_bins()
    bins = describe_bins(topics.names, dataset.card)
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


def _warn_of_typos(dataset: Dataset, given: pd.DataFrame) -> None:
    """Of each given topic that is spelled nearly as one which is at least twice as common."""
    counts = topic_rows(dataset)["topic"].value_counts()
    for row in given[given["topic"].isin(counts.index)].drop_duplicates("topic").itertuples():
        commoner = counts.index[counts >= 2 * counts[row.topic]]
        if meant := next((name for name in commoner if _are_alike(row.topic, name)), None):
            warn(
                f"{row.file}, row {row.row}: is {row.topic!r} a typo of {meant!r}? If so, correct "
                "it and give that file again with --topics. Until then, it is a topic of its own",
            )


def _are_alike(one: str, other: str) -> bool:
    one, other = one.casefold(), other.casefold()
    numbering = r"\d+|\b(?:[a-z]|[ivx]+)$"  # "Phase II" and "Phase III" are meant to differ
    if re.sub(numbering, "", one) == re.sub(numbering, "", other):
        return False
    return sorted(one) == sorted(other) or SequenceMatcher(None, one, other).ratio() >= ALIKE

"""Going through a user's tables for accidents, before and after they become a dataset."""

from collections.abc import Mapping
from contextlib import suppress

import pandas as pd

from softdhn.data.accidents import Accidents
from softdhn.data.accidents.columns import drop_non_features, mend_topics, require_no_leak
from softdhn.data.accidents.ids import drop_totals, mend_ids, mend_link_ids, require_common_id
from softdhn.data.accidents.labels import mend_bin_positions, mend_labels
from softdhn.data.attributes import Attributes
from softdhn.data.card import Card
from softdhn.data.dataset import Dataset
from softdhn.data.labels import has_classes, read_classes, read_topics
from softdhn.data.tables.cells import column_key, holds_lists
from softdhn.data.tables.table import Table
from softdhn.data.weights import tables_with_weights

_KEYS = {"vertices": "vertex", "hyperedges": "hyperedge"}  # each table's column of ids
# Names that users give to columns which they expect to be read as topics, or as text.
_CLASS_NAMES = ("label", "labels", "class", "category", "topics")
_TEXT_NAMES = ("title", "abstract", "description", "keywords", "content")


def mend_tables(given: Mapping[str, Table], accidents: Accidents) -> tuple[dict[str, Table], Card]:
    """The tables and the card with their accidents mended. Others stop the run."""
    tables = _mend_all_ids(given, accidents)
    weighted = tables_with_weights(tables, accidents.card)
    for kind, key in _KEYS.items():
        if kind in tables:
            tables[kind] = drop_non_features(tables[kind], key, accidents, kind in weighted)
    if "hyperedges" in tables:
        tables["hyperedges"] = mend_topics(tables["hyperedges"], accidents)
    if "labels" in tables:
        tables["labels"] = mend_labels(tables["labels"], accidents)

    card = accidents.card
    table = tables.get("labels", tables.get("hyperedges"))
    if card.needs_bin_order and table is not None:
        names = _bin_names(table) if "labels" in tables else _topic_names(table)
        card = mend_bin_positions(card, names, table.origin, accidents)
    return tables, card


def check_dataset(dataset: Dataset, tables: Mapping[str, Table], accidents: Accidents) -> None:
    """Looks for the accidents that show only once the tables are a dataset."""
    sides = {"vertices": dataset.vertex_attributes, "hyperedges": dataset.hyperedge_attributes}
    for kind, table in tables.items():
        if kind in sides:
            require_no_leak(dataset, kind, table.origin, accidents)
            _require_vectors_read(table, sides[kind], accidents)
        if kind != "labels":
            _check_unread(dataset, kind, table, accidents)


def _mend_all_ids(given: Mapping[str, Table], accidents: Accidents) -> dict[str, Table]:
    """Makes the ids of every table join those of the members."""
    tables = dict(given)
    described = [tables[kind].text(key) for kind, key in _KEYS.items() if kind in tables]
    described_ids = pd.concat(described) if described else pd.Series([], dtype=str)
    members = drop_totals(tables["members"], ["hyperedge", "vertex"], described_ids, accidents)
    tables["members"] = members
    known = {}
    for kind, key in _KEYS.items():
        ids = members.ids(key).drop_duplicates(ignore_index=True)
        if kind in tables:
            tables[kind] = mend_ids(tables[kind], key, ids, kind, accidents)
            require_common_id(tables[kind], key, ids, kind, accidents)
            ids = pd.concat([ids, tables[kind].ids(key)]).drop_duplicates(ignore_index=True)
        known[key] = ids
    if "labels" in tables:
        labels = tables["labels"]
        tables["labels"] = mend_ids(labels, "vertex", known["vertex"], "labels", accidents)
    if "links" in tables:
        tables["links"] = mend_link_ids(tables["links"], known["hyperedge"], accidents)
    return tables


def _bin_names(labels: Table) -> list[str]:
    return read_classes(labels).names if has_classes(labels) else labels.columns_besides("vertex")


def _topic_names(hyperedges: Table) -> list[str]:
    topics = read_topics(hyperedges, pd.Index(hyperedges.ids("hyperedge").unique()), [])
    return topics.names if topics else []


def _require_vectors_read(table: Table, attributes: Attributes, accidents: Accidents) -> None:
    """Stops at a column of vectors that was not read because their lengths differ."""
    for name in table.columns_besides(*attributes.vectors, *accidents.card.not_features):
        cells = table.cells(name).dropna()
        if not holds_lists(cells):
            continue
        with suppress(TypeError):  # some cells are not lists
            lengths = cells.map(len)
            lengths = lengths[lengths > 0]
            if lengths.nunique() > 1 and pd.Series(cells[lengths.index].iloc[0]).dtype.kind == "f":
                finding = (
                    f"{table.origin}: the vectors of {name!r} have from {lengths.min()} to "
                    f"{lengths.max()} entries, and cannot be features"
                )
                accidents.stop(name, finding, "Give them one length")


def _check_unread(dataset: Dataset, kind: str, table: Table, accidents: Accidents) -> None:
    """Warns of columns whose names say that they matter, in a table that does not read them."""
    features = [
        *dataset.vertex_attributes.column_names,
        *dataset.hyperedge_attributes.column_names,
    ]
    for name in table.columns_besides(*features, *accidents.card.not_features):
        key = column_key(name)
        finding = f"{table.origin}: the column {name!r} is ignored"
        if accidents.is_meant(name) or table.cells(name).isna().all():
            continue
        if key == "split" and kind != "vertices" and dataset.given_split is None:
            accidents.stop(name, finding, "Only the vertices table may mark a split: move it there")
        elif key == "topic" and kind != "hyperedges":
            accidents.warnings.append(f"{finding}; topics are read only in the hyperedges table")
        elif key in _CLASS_NAMES and dataset.bins is None:
            place = "class in the labels" if kind == "vertices" else "topic in the hyperedges"
            accidents.warnings.append(f"{finding}; to predict it, name it {place}")
        elif key in _TEXT_NAMES and "text" not in features:
            accidents.warnings.append(f"{finding}; for a model to read it, name it text")

"""Reading and writing the Hypergraph Interchange Format.

What HIF has no field for travels in `attrs`: a node's `histogram`, `split`, `text` and `features`,
and an edge's `links`, `topic`, `text` and `features`. dataset.yaml goes in `metadata.softdhn`.
"""

import json
from pathlib import Path
from typing import Annotated, Any, Literal, NotRequired

import numpy as np
import pandas as pd
import pydantic
from typing_extensions import TypedDict

from softdhn.data.assembly import DatasetFrames
from softdhn.data.attributes import NEVER_FEATURES, Attributes
from softdhn.data.bins import require_few_bins
from softdhn.data.card import make_card
from softdhn.data.dataset import Dataset
from softdhn.data.importers.groups import text_frame
from softdhn.data.tables.cells import column_key, is_number
from softdhn.data.tables.json_files import parse_json
from softdhn.utils.errors import InputError, note_count, some_names
from softdhn.utils.files import open_text, write_text

_NUMBERS = {int, float, bool}


def _identifier(value: object) -> str | int:
    if isinstance(value, float) and value.is_integer():
        return int(value)
    if isinstance(value, bool) or not isinstance(value, str | int):
        raise ValueError("an id must be a string or an integer")
    return value


_Id = Annotated[str | int, pydantic.PlainValidator(_identifier)]


class _Item(TypedDict, total=False):
    """What nodes, edges and incidences may all have."""

    weight: float
    attrs: dict[str, Any]


class _Node(_Item):
    """A vertex."""

    node: _Id


class _Edge(_Item):
    """A hyperedge."""

    edge: _Id


class _Incidence(_Node, _Edge):
    """A membership."""

    direction: NotRequired[Literal["head", "tail"]]


_Document = TypedDict(
    "_Document",
    {
        "network-type": NotRequired[Literal["undirected", "directed", "asc"]],
        "metadata": NotRequired[dict[str, Any]],
        "incidences": list[_Incidence],
        "nodes": NotRequired[list[_Node]],
        "edges": NotRequired[list[_Edge]],
    },
)


def import_hif(
    path: Path, topic: str = "topic", text: str = "text", encoding: str = "utf-8"
) -> DatasetFrames:
    """Reads a HIF file. `topic` and `text` name attributes, and any number is a feature."""
    document = _read_document(path, encoding)
    nodes = _attrs_by_id(path, document, "node")
    edges = _attrs_by_id(path, document, "edge")
    notes: list[str] = []
    members = _members_frame(document, notes)
    for name in {topic, text} - {"topic", "text"}:
        if not any(name in attrs for attrs in (*nodes.values(), *edges.values())):
            raise InputError(f"{path}: no node or edge has the attribute {name!r}")

    defaults = {"description": f"Imported from {path.name}", "text_weighting": "tfidf"}
    stored = _pop(document.get("metadata", {}), "softdhn", dict)
    card = make_card(f"{path}, metadata.softdhn", defaults | stored)

    # What has a table of its own is taken out of the attributes first.
    histograms = _pop_histograms(nodes, topic)
    links = [(edge, str(to)) for edge, attrs in edges.items() for to in _pop(attrs, "links", list)]
    topics = [(edge, name) for edge, attrs in edges.items() for name in _pop(attrs, topic, list)]
    shown = {column_key(name): column_key(name) for name in card.not_features}
    node_texts = {"text": text, "split": "split"} | shown
    edge_texts = {"text": text, "topic": topic} | shown
    frames = {
        "members": members,
        "links": text_frame(links, "source", "target"),
        "vertices": _attrs_frame(nodes, "vertex", node_texts, topic, notes),
        "hyperedges": _attrs_frame(edges, "hyperedge", edge_texts, topic, notes),
    }
    if topics:
        frames["hyperedges"] = _with_row_per_topic(frames["hyperedges"], topics)
    if histograms:
        bins = {name for shares in histograms.values() for name in shares}
        require_few_bins(str(path), len(bins))
        labels = pd.DataFrame(list(histograms.values()), pd.Index(histograms, name="vertex"))
        frames["labels"] = labels.reset_index(allow_duplicates=True)
    return DatasetFrames(frames, card, notes)


def _members_frame(document: Any, notes: list[str]) -> pd.DataFrame:
    """The incidences, with any ratings. It notes what else they have."""
    incidences = document["incidences"]
    items = [*incidences, *document.get("nodes", []), *document.get("edges", [])]
    note_count(notes, sum("weight" in item for item in items), "weights, ignored")
    directed = sum("direction" in item for item in incidences)
    note_count(notes, directed, "head and tail marks, ignored")
    ratings = [_pop_rating(item.get("attrs", {})) for item in incidences]
    with_attrs = sum(bool(item.get("attrs")) for item in incidences)
    note_count(notes, with_attrs, "incidences' attrs, ignored")
    pairs = [(str(item["edge"]), str(item["node"])) for item in incidences]
    members = text_frame(pairs, "hyperedge", "vertex")
    if any(ratings):
        members["rating"] = _text_column(ratings)
    return members


def _pop_histograms(nodes: dict[str, dict[str, Any]], topic: str) -> dict[str, dict[str, Any]]:
    """Removes and returns the label of each node that has one: a histogram, or its own class."""
    histograms = {}
    for node, attrs in nodes.items():
        if histogram := _pop(attrs, "histogram", dict):
            histograms[node] = histogram
        elif isinstance(attrs.get(topic), str | int):
            histograms[node] = {str(attrs.pop(topic)): 1}
    return histograms


def _with_row_per_topic(hyperedges: pd.DataFrame, topics: list[tuple[str, Any]]) -> pd.DataFrame:
    listed = text_frame(topics, "hyperedge", "topic")
    repeated = hyperedges.drop(columns="topic", errors="ignore").merge(listed)
    others = hyperedges[~hyperedges["hyperedge"].isin(repeated["hyperedge"])]
    return pd.concat([others, repeated], ignore_index=True)


def _read_document(path: Path, encoding: str) -> Any:
    with open_text(path, encoding) as text:
        content = parse_json(text.read(), str(path))
    try:
        return pydantic.TypeAdapter(_Document).validate_python(content, strict=True, extra="forbid")
    except pydantic.ValidationError as error:
        first = error.errors()[0]
        location = "".join(
            f"[{part}]" if isinstance(part, int) else f".{part}" for part in first["loc"]
        )
        problems = {"missing": "it is missing", "extra_forbidden": "HIF has no such field"}
        problem = problems.get(first["type"], f"{first['msg']}; got {str(first['input'])[:60]}")
        raise InputError(
            f"{path} is not valid HIF: at {location[1:] or 'the top'}, {problem}"
        ) from error


def _attrs_by_id(path: Path, document: Any, kind: str) -> dict[str, dict[str, Any]]:
    """The attributes of every node, or every edge, by its id as text."""
    listed = document.get(f"{kind}s", [])
    ids = {item[kind] for item in (*listed, *document["incidences"])}
    for clash in (name for name in ids if isinstance(name, int) and str(name) in ids):
        raise InputError(f'{path} has both {clash} and "{clash}" as {kind}s, and ids here are text')
    merged: dict[str, dict[str, Any]] = {}
    for item in listed:
        merged.setdefault(str(item[kind]), {}).update(item.get("attrs", {}))
    return merged


def _pop(attrs: dict[str, Any], name: str, kind: type) -> Any:
    """Removes and returns that attribute if it is of our kind, and otherwise an empty one."""
    return attrs.pop(name) if isinstance(attrs.get(name), kind) else kind()


def _pop_rating(attrs: dict[str, Any]) -> str | None:
    """Removes and returns an incidence's rating: a bin's name or number."""
    is_rating = type(attrs.get("rating")) in (str, int, float)
    return (str(attrs.pop("rating")) or None) if is_rating else None


def _attrs_frame(
    items: dict[str, dict[str, Any]], key: str, texts: dict[str, str], topic: str, notes: list[str]
) -> pd.DataFrame:
    """The vertices or the hyperedges table.

    Args:
        texts: By column, the attribute whose text it takes.
    """
    features = [_pop(attrs, "features", dict) for attrs in items.values()]
    declared = {name for of_item in features for name in of_item}
    rows = [of_item | attrs for of_item, attrs in zip(features, items.values(), strict=True)]
    frame = text_frame(list(items), key)
    ignored = []
    for name in dict.fromkeys(name for row in rows for name in row):
        values = [row.get(name) for row in rows]
        kinds = set(map(type, values)) - {type(None)}
        if columns := [column for column, attribute in texts.items() if attribute == name]:
            frame[columns[0]] = _text_column(values)
        elif name == "name" and kinds == {str} and not all(map(is_number, filter(None, values))):
            frame[name] = _text_column(values)
        elif column_key(name) in (key, topic, *NEVER_FEATURES):
            ignored.append(name)
        elif kinds <= _NUMBERS:
            frame[name] = list(map(_number, values))
        elif name in declared and kinds == {list} and all(map(_is_vector, filter(None, values))):
            frame[name] = [value and list(map(_number, value)) for value in values]
        else:
            ignored.append(name)
    if ignored:
        notes.append(f"{key} attributes that are not numbers, ignored: {some_names(ignored)}")
    return frame


def _text_column(values: list[Any]) -> pd.Series:
    return text_frame([[value] for value in values], "text")["text"]


def _is_vector(entries: list[Any]) -> bool:
    return all(entry is None or type(entry) in _NUMBERS for entry in entries)


def _number(value: float | None) -> float:
    if value is None:
        return np.nan
    return float(value) if abs(value) < 1e308 else np.inf  # JSON's integers have no limit


def export_hif(dataset: Dataset, path: Path) -> None:
    """Writes a dataset as a HIF file that `import_hif` reads back."""
    card = dataset.card.model_dump(exclude={"encoding", "decimal"}, exclude_none=True)
    if dataset.bins and dataset.bins.positions:  # the bins are now in their order
        card["bin_positions"] = dict(zip(dataset.bins.names, dataset.bins.positions, strict=True))
    document = {
        "network-type": "undirected",
        "metadata": {"name": dataset.name, "softdhn": card},
        "nodes": _export_nodes(dataset),
        "edges": _export_edges(dataset),
        "incidences": _export_incidences(dataset),
    }
    write_text(path, json.dumps(document) + "\n")


def _export_nodes(dataset: Dataset) -> list[dict[str, Any]]:
    texts = {**dataset.vertex_details, "split": dataset.given_split}
    attrs = _export_attrs(dataset.vertex_attributes, texts)
    if dataset.bins and dataset.counts is not None:
        for vertex in dataset.labelled:
            counts = dataset.counts[vertex].tolist()
            attrs[vertex]["histogram"] = dict(zip(dataset.bins.names, counts, strict=True))
    return [{"node": id, "attrs": own} for id, own in zip(dataset.vertices, attrs, strict=True)]


def _export_edges(dataset: Dataset) -> list[dict[str, Any]]:
    ids = dataset.hyperedges.tolist()
    attrs = _export_attrs(dataset.hyperedge_attributes, dict(dataset.hyperedge_details))
    if dataset.topic_shares:
        for number, own in enumerate(attrs):
            if topics := dataset.topic_shares.names_of(number):
                own["topic"] = topics if len(topics) > 1 else topics[0]
    links = dataset.hypergraph.links
    for source in np.flatnonzero(np.diff(links.indptr)):
        targets = links.indices[links.indptr[source] : links.indptr[source + 1]]
        attrs[source]["links"] = [ids[target] for target in targets]
    return [{"edge": id, "attrs": own} for id, own in zip(ids, attrs, strict=True)]


def _export_incidences(dataset: Dataset) -> list[dict[str, Any]]:
    vertices = dataset.vertices.tolist()
    hyperedges = dataset.hyperedges.tolist()
    rows, columns = dataset.hypergraph.incidence.nonzero()
    incidences = []
    for entry in np.argsort(columns, kind="stable"):
        incidence = {"edge": hyperedges[columns[entry]], "node": vertices[rows[entry]]}
        if dataset.bins and dataset.ratings is not None and dataset.ratings[entry] >= 0:
            incidence["attrs"] = {"rating": dataset.bins.names[dataset.ratings[entry]]}
        incidences.append(incidence)
    return incidences


def _export_attrs(
    attributes: Attributes, texts: dict[str, pd.Series | None]
) -> list[dict[str, Any]]:
    """The `attrs` of each node or edge, without its blanks."""
    attrs: list[dict[str, Any]] = [{} for _ in attributes.numbers.index]
    for name, column in {"text": attributes.text, **texts}.items():
        if column is not None:
            for row, value in column.dropna().items():
                attrs[row][name] = value
    for name, column in attributes.numbers.items():
        for row, value in column.dropna().items():
            attrs[row].setdefault("features", {})[name] = value
    for name, vectors in attributes.vectors.items():
        for row in np.flatnonzero(~np.isnan(vectors).all(1)):
            entries = [None if np.isnan(entry) else entry for entry in vectors[row].tolist()]
            attrs[row].setdefault("features", {})[name] = entries
    return attrs

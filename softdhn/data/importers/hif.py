"""Reading the Hypergraph Interchange Format.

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
    """`topic` and `text` name attributes. Every other attribute that is a number is a feature."""
    document, notes = _read(path, encoding), list[str]()
    incidences = document["incidences"]
    nodes, edges = (_merged(path, document, kind) for kind in ("node", "edge"))
    items = [*incidences, *document.get("nodes", []), *document.get("edges", [])]
    note_count(notes, sum("weight" in item for item in items), "weights, ignored")
    note_count(
        notes, sum("direction" in item for item in incidences), "head and tail marks, ignored"
    )
    ratings = [_rating(item.get("attrs", {})) for item in incidences]
    note_count(
        notes, sum(bool(item.get("attrs")) for item in incidences), "incidences' attrs, ignored"
    )
    for name in {topic, text} - {"topic", "text"}:
        if not any(name in attrs for attrs in (*nodes.values(), *edges.values())):
            raise InputError(f"{path}: no node or edge has the attribute {name!r}")

    histograms = {node: _taken(attrs, "histogram", dict) for node, attrs in nodes.items()}
    for node, attrs in nodes.items():
        if not histograms[node] and isinstance(attrs.get(topic), str | int):  # a node's own class
            histograms[node] = {str(attrs.pop(topic)): 1}
    cited = [
        (edge, str(to)) for edge, attrs in edges.items() for to in _taken(attrs, "links", list)
    ]
    pairs = [(str(item["edge"]), str(item["node"])) for item in incidences]
    fields = {"description": f"Imported from {path.name}", "text_weighting": "tfidf"}
    own = _taken(document.get("metadata", {}), "softdhn", dict)
    card = make_card(f"{path}, metadata.softdhn", fields | own)
    shown = {column_key(name): column_key(name) for name in card.not_features}
    topic_lists = {edge: _taken(attrs, topic, list) for edge, attrs in edges.items()}
    frames = {
        "members": text_frame(pairs, "hyperedge", "vertex"),
        "links": text_frame(cited, "source", "target"),
        "vertices": _table(nodes, "vertex", {"text": text, "split": "split"} | shown, topic, notes),
        "hyperedges": _table(
            edges, "hyperedge", {"text": text, "topic": topic} | shown, topic, notes
        ),
    }
    if any(ratings):
        frames["members"]["rating"] = text_frame([[each] for each in ratings], "rating")["rating"]
    if listed := [(edge, each) for edge, topics in topic_lists.items() for each in topics]:
        rows = frames["hyperedges"]
        several = rows.drop(columns="topic", errors="ignore").merge(
            text_frame(listed, "hyperedge", "topic")
        )
        others = rows[~rows["hyperedge"].isin(several["hyperedge"])]
        frames["hyperedges"] = pd.concat([others, several], ignore_index=True)
    if known := {node: shares for node, shares in histograms.items() if shares}:
        require_few_bins(str(path), len({name for shares in known.values() for name in shares}))
        labels = pd.DataFrame(list(known.values()), pd.Index(known, name="vertex"))
        frames["labels"] = labels.reset_index(allow_duplicates=True)
    return DatasetFrames(frames, card, notes)


def _read(path: Path, encoding: str) -> Any:
    with open_text(path, encoding) as text:
        content = parse_json(text.read(), str(path))
    try:
        return pydantic.TypeAdapter(_Document).validate_python(content, strict=True, extra="forbid")
    except pydantic.ValidationError as error:
        first = error.errors()[0]
        place = "".join(
            f"[{part}]" if isinstance(part, int) else f".{part}" for part in first["loc"]
        )
        problems = {"missing": "it is missing", "extra_forbidden": "HIF has no such field"}
        problem = problems.get(first["type"], f"{first['msg']}; got {str(first['input'])[:60]}")
        raise InputError(
            f"{path} is not valid HIF: at {place[1:] or 'the top'}, {problem}"
        ) from error


def _merged(path: Path, document: Any, kind: str) -> dict[str, dict[str, Any]]:
    """The attributes of every node, or every edge, by its id as text."""
    listed = document.get(f"{kind}s", [])
    ids = {item[kind] for item in (*listed, *document["incidences"])}
    for clash in (name for name in ids if isinstance(name, int) and str(name) in ids):
        raise InputError(f'{path} has both {clash} and "{clash}" as {kind}s, and ids here are text')
    merged: dict[str, dict[str, Any]] = {}
    for item in listed:
        merged.setdefault(str(item[kind]), {}).update(item.get("attrs", {}))
    return merged


def _taken(attrs: dict[str, Any], name: str, kind: type) -> Any:
    """Removes and returns that attribute if it is of our kind, and otherwise an empty one."""
    return attrs.pop(name) if isinstance(attrs.get(name), kind) else kind()


def _rating(attrs: dict[str, Any]) -> str | None:
    """Removes and returns a bin's name or number."""
    is_rating = type(attrs.get("rating")) in (str, int, float)
    return (str(attrs.pop("rating")) or None) if is_rating else None


def _table(
    items: dict[str, dict[str, Any]], key: str, texts: dict[str, str], topic: str, notes: list[str]
) -> pd.DataFrame:
    features = [_taken(attrs, "features", dict) for attrs in items.values()]
    declared = {name for each in features for name in each}
    rows = [own | attrs for own, attrs in zip(features, items.values(), strict=True)]
    frame = text_frame(list(items), key)
    ignored = []
    for name in dict.fromkeys(name for row in rows for name in row):
        values = [row.get(name) for row in rows]
        kinds = set(map(type, values)) - {type(None)}
        if columns := [column for column, attribute in texts.items() if attribute == name]:
            frame[columns[0]] = text_frame([[value] for value in values], name)[name]
        elif (
            name == "name"
            and kinds == {str}
            and not all(is_number(each) for each in values if each)
        ):
            frame[name] = text_frame([[value] for value in values], name)[name]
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


def _is_vector(entries: list[Any]) -> bool:
    return all(entry is None or type(entry) in _NUMBERS for entry in entries)


def _number(value: float | None) -> float:
    if value is None:
        return np.nan
    return float(value) if abs(value) < 1e308 else np.inf  # JSON's integers have no limit


def export_hif(dataset: Dataset, path: Path) -> None:
    vertices, hyperedges = dataset.vertices.tolist(), dataset.hyperedges.tolist()
    bins = dataset.bins.names if dataset.bins else []
    nodes = _export_attrs(
        dataset.vertex_attributes, {**dataset.vertex_details, "split": dataset.given_split}
    )
    edges = _export_attrs(dataset.hyperedge_attributes, dict(dataset.hyperedge_details))
    if dataset.counts is not None:
        for vertex in dataset.labelled:
            counts = dataset.counts[vertex].tolist()
            nodes[vertex]["histogram"] = dict(zip(bins, counts, strict=True))
    for place, attrs in enumerate(edges):
        if topics := dataset.topic_shares and dataset.topic_shares.names_of(place):
            attrs["topic"] = topics if len(topics) > 1 else topics[0]
    links = dataset.hypergraph.links
    for source in np.flatnonzero(np.diff(links.indptr)):
        targets = links.indices[links.indptr[source] : links.indptr[source + 1]]
        edges[source]["links"] = [hyperedges[target] for target in targets]

    rows, columns = dataset.hypergraph.incidence.nonzero()
    incidences = []
    for entry in np.argsort(columns, kind="stable"):
        incidences.append({"edge": hyperedges[columns[entry]], "node": vertices[rows[entry]]})
        if dataset.ratings is not None and dataset.ratings[entry] >= 0:
            incidences[-1]["attrs"] = {"rating": bins[dataset.ratings[entry]]}

    card = dataset.card.model_dump(exclude={"encoding", "decimal"}, exclude_none=True)
    if dataset.bins and dataset.bins.positions:  # the bins are now in their order
        card["bin_positions"] = dict(zip(bins, dataset.bins.positions, strict=True))
    document = {
        "network-type": "undirected",
        "metadata": {"name": dataset.name, "softdhn": card},
        "nodes": [{"node": v, "attrs": attrs} for v, attrs in zip(vertices, nodes, strict=True)],
        "edges": [{"edge": e, "attrs": attrs} for e, attrs in zip(hyperedges, edges, strict=True)],
        "incidences": incidences,
    }
    write_text(path, json.dumps(document) + "\n")


def _export_attrs(
    attributes: Attributes, texts: dict[str, pd.Series | None]
) -> list[dict[str, Any]]:
    attrs: list[dict[str, Any]] = [{} for _ in attributes.numbers.index]
    for name, column in {"text": attributes.text, **texts}.items():
        for place, value in () if column is None else column.dropna().items():
            attrs[place][name] = value
    for name, column in attributes.numbers.items():
        for place, value in column.dropna().items():
            attrs[place].setdefault("features", {})[name] = value
    for name, vectors in attributes.vectors.items():
        for place in np.flatnonzero(~np.isnan(vectors).all(1)):
            entries = [None if np.isnan(entry) else entry for entry in vectors[place].tolist()]
            attrs[place].setdefault("features", {})[name] = entries
    return attrs

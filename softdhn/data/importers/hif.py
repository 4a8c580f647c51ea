"""Reading the Hypergraph Interchange Format.

What HIF has no field for travels in `attrs`: a node's `histogram`, `split`, `text` and `features`,
and an edge's `links`, `topic`, `text` and `features`. dataset.yaml goes in `metadata.softdhn`.
"""

import math
import os
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, Literal, NotRequired

import numpy as np
import pandas as pd
import pydantic
from torch import Tensor
from typing_extensions import TypedDict

from softdhn.data.assembly import DatasetFrames
from softdhn.data.attributes import NEVER_FEATURES
from softdhn.data.bins import require_few_bins
from softdhn.data.card import Card, make_card
from softdhn.data.dataset import Dataset
from softdhn.data.importers.directed import split_directed
from softdhn.data.importers.frames import callers_order
from softdhn.data.importers.groups import text_frame
from softdhn.data.tables.cells import column_key, is_number
from softdhn.data.tables.json_files import parse_json
from softdhn.data.vectors import is_sparse_vector
from softdhn.utils.errors import InputError, note_count, some_names
from softdhn.utils.files import open_text
from softdhn.utils.process import rare_garbage_collection

_NUMBERS = {int, float, bool}


def _identifier(value: Any) -> str | int:
    if type(value) in (str, int):
        return value
    if isinstance(value, float) and value.is_integer():
        return int(value)
    raise ValueError("an id must be a string or an integer")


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


@rare_garbage_collection()
def dataset_from_hif(
    source: Mapping[str, Any] | str | os.PathLike[str],
    *,
    topic: str = "topic",
    text: str = "text",
    name: str = "hif",
    **card: Any,
) -> Dataset:
    """Builds a dataset from the Hypergraph Interchange Format, as XGI and HyperNetX give it.

    Predictions list integer ids as the dictionary's `nodes` do, if it lists all, or else by their
    value. That need not be the order of XGI's `H.nodes`, so match them by their column `vertex`.

    Args:
        source: The dictionary, such as `xgi.to_hif_dict(H)`, or the path of its JSON file.
        topic: The attribute that holds an edge's topic, or a node's class.
        text: The attribute that holds text. Any attribute that is a number is a feature.
        name: What messages and runs call the dataset.
        **card: The keys of dataset.yaml, such as `bin_positions` or `train_size`.

    Returns:
        A dataset for `softdhn.fit`. Its `notes` say what was dropped, merged or ignored.

    Example:
        >>> import softdhn
        >>> reaction = [
        ...     {"edge": "burning", "node": "H2", "direction": "tail", "weight": 2},
        ...     {"edge": "burning", "node": "O2", "direction": "tail"},
        ...     {"edge": "burning", "node": "H2O", "direction": "head", "weight": 2},
        ... ]
        >>> softdhn.dataset_from_hif({"incidences": reaction}).hyperedges.tolist()
        ['burning:head', 'burning:tail']
    """
    if isinstance(source, Mapping):
        origin = Path(name)
        document = _checked_document(_as_json(source), origin)
    elif isinstance(source, str | os.PathLike):
        origin = Path(source).expanduser()
        document = _read_document(origin, "utf-8")
    else:
        raise InputError(
            "give HIF as a dictionary or a file, such as xgi.to_hif_dict(H) or "
            f"hypernetx.to_hif(H); got a {type(source).__name__}"
        )
    dataset = _frames(document, origin, topic, text, card).assemble(name)

    def order(ids: pd.Index, kind: str) -> np.ndarray | None:
        if not ids.str.fullmatch(r"-?\d+").all():
            return None
        listed = [item[kind] for item in document.get(f"{kind}s", [])]
        return callers_order(ids, [item[kind] for item in document["incidences"]], listed)

    return replace(
        dataset,
        vertex_order=order(dataset.vertices, "node"),
        hyperedge_order=order(dataset.hyperedges, "edge"),
    )


@rare_garbage_collection()
def import_hif(
    path: Path, topic: str = "topic", text: str = "text", encoding: str = "utf-8"
) -> DatasetFrames:
    """Reads a HIF file. `topic` and `text` name attributes, and any number is a feature."""
    return _frames(_read_document(path, encoding), path, topic, text, {})


def _frames(
    document: Any, path: Path, topic: str, text: str, given_card: dict[str, Any]
) -> DatasetFrames:
    nodes = _attrs_by_id(path, document, "node")
    edges = _attrs_by_id(path, document, "edge")
    notes: list[str] = []
    members = _members_frame(document, path, notes)
    for name in {topic, text} - {"topic", "text"}:
        if not any(name in attrs for attrs in (*nodes.values(), *edges.values())):
            raise InputError(f"{path}: no node or edge has the attribute {name!r}")

    defaults = {"description": f"Imported from {path.name}", "text_weighting": "tfidf"}
    stored = _pop(document.get("metadata", {}), "softdhn", dict)
    card = make_card(f"{path}, metadata.softdhn", defaults | stored | given_card)

    # What has a table of its own is taken out of the attributes first.
    labels = _pop_labels(nodes, topic, card, path)
    links = _pop_links(edges, path)
    topics = [(edge, name) for edge, attrs in edges.items() for name in _pop(attrs, topic, list)]
    shown = {column_key(name): column_key(name) for name in card.not_features}
    node_texts = {"text": text, "split": "split"} | shown
    edge_texts = {"text": text, "topic": topic} | shown
    frames = {
        "members": members,
        "links": links,
        "vertices": _attrs_frame(nodes, "vertex", node_texts, topic, notes),
        "hyperedges": _attrs_frame(edges, "hyperedge", edge_texts, topic, notes),
    }
    if topics:
        frames["hyperedges"] = _with_row_per_topic(frames["hyperedges"], topics)
    if labels is not None:
        frames["labels"] = labels
    directions = [item.get("direction") for item in document["incidences"]]
    if any(directions):
        frames = split_directed(frames, _text_column(directions), str(path), notes)
    return DatasetFrames(frames, card, notes)


def _members_frame(document: Any, path: Path, notes: list[str]) -> pd.DataFrame:
    """The incidences, with any weights and ratings. It notes what else they have."""
    incidences = document["incidences"]
    of_nodes = sum(node.get("weight", 1) != 1 for node in document.get("nodes", []))
    note_count(notes, of_nodes, "weights of nodes, ignored")
    weights = [_pop_weight(item, path) for item in incidences]
    ratings = [_pop_rating(item.get("attrs", {})) for item in incidences]
    with_attrs = sum(bool(item.get("attrs")) for item in incidences)
    note_count(notes, with_attrs, "incidences' attrs, ignored")
    pairs = [(str(item["edge"]), str(item["node"])) for item in incidences]
    members = text_frame(pairs, "hyperedge", "vertex")
    if any(ratings):
        members["rating"] = _text_column(ratings)
    if any(weight != 1 for weight in weights):
        members["weight"] = weights
    return members


def _pop_weight(item: dict[str, Any], path: Path) -> float:
    """Removes and returns an edge's or an incidence's weight. XGI keeps it among the `attrs`."""
    given = item.pop("weight", None), item.get("attrs", {}).pop("weight", None)
    if given == (None, None):
        return 1.0
    where = ", ".join(f"{kind} {item[kind]!r}" for kind in ("edge", "node") if kind in item)
    # HyperNetX writes a weight of 1 for every item that has none.
    weights = {_checked_weight(each, f"{path}, {where}") for each in given} - {1}
    if len(weights) > 1:
        raise InputError(f"{path}, {where}: it has two weights, {given[0]:g} and {given[1]:g}")
    return weights.pop() if weights else 1.0


def _checked_weight(value: Any, where: str) -> float:
    if value is not None and type(value) not in (int, float):
        raise InputError(f"{where}: a weight must be a number; got {value!r:.60}")
    return 1.0 if value is None else _number(value)


def _pop_links(edges: dict[str, dict[str, Any]], path: Path) -> pd.DataFrame:
    """Removes and returns each edge's `links`: a list of targets, or a weight for each."""
    pairs = []
    weights = []
    for edge, attrs in edges.items():
        listed = [(target, 1) for target in _pop(attrs, "links", list)]
        for target, weight in [*listed, *_pop(attrs, "links", dict).items()]:
            pairs.append((edge, str(target)))
            weights.append(_checked_weight(weight, f"{path}, the links of edge {edge!r}"))
    links = text_frame(pairs, "source", "target")
    return links.assign(weight=weights) if set(weights) - {1} else links


def _pop_labels(
    nodes: dict[str, dict[str, Any]], topic: str, card: Card, path: Path
) -> pd.DataFrame | None:
    """Removes each node's histogram or class, and returns them as the labels table."""
    histograms = {}
    classes = {}
    for node, attrs in nodes.items():
        if histogram := _pop(attrs, "histogram", dict):
            histograms[node] = histogram
        elif name := _pop_class(attrs, topic):
            classes[node] = name
    if not histograms:
        return text_frame(list(classes.items()), "vertex", "class") if classes else None

    histograms |= {node: {name: 1} for node, name in classes.items()}
    bins = {name for shares in histograms.values() for name in shares}
    require_few_bins(str(path), len(bins))
    first = next(iter(histograms))
    if (
        card.needs_bin_order
        and len(histograms[first]) < len(bins)
        and not all(map(is_number, bins))
    ):
        raise InputError(
            f"{path}: the bins have no order, as the histogram of node {first!r} lacks some. List "
            "them all there, or give bin_positions by name"
        )
    labels = pd.DataFrame(list(histograms.values()), pd.Index(histograms, name="vertex"))
    return labels.reset_index(allow_duplicates=True)


def _pop_class(attrs: dict[str, Any], topic: str) -> str | None:
    """Removes and returns a node's class. Beside a blank, pandas has made 1.0 of the class 1."""
    value = attrs.get(topic)
    if isinstance(value, float) and value.is_integer():
        attrs[topic] = int(value)
    return str(attrs.pop(topic)) if isinstance(attrs.get(topic), str | int) else None


def _with_row_per_topic(hyperedges: pd.DataFrame, topics: list[tuple[str, Any]]) -> pd.DataFrame:
    listed = text_frame(topics, "hyperedge", "topic")
    repeated = hyperedges.drop(columns="topic", errors="ignore").merge(listed)
    others = hyperedges[~hyperedges["hyperedge"].isin(repeated["hyperedge"])]
    return pd.concat([others, repeated], ignore_index=True)


def _read_document(path: Path, encoding: str) -> Any:
    with open_text(path, encoding) as text:
        content = parse_json(text.read(), str(path), nan_is_null=True)  # HyperNetX's blank
    return _checked_document(content, path)


def _as_json(value: Any) -> Any:
    """A copy in JSON's own types. NaN is a blank, as pandas writes one."""
    if isinstance(value, np.ndarray | np.generic | Tensor):
        value = value.tolist()
    if isinstance(value, Mapping):
        cells = ((str(key), _as_json(inner)) for key, inner in value.items())
        return {key: inner for key, inner in cells if inner is not None}
    if isinstance(value, list | tuple | set):
        return list(map(_as_json, value))
    return None if isinstance(value, float) and math.isnan(value) else value


def _checked_document(content: Any, path: Path) -> Any:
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
        weight = _pop_weight(item, path) if kind == "edge" else 1
        attrs = merged.setdefault(str(item[kind]), {})
        attrs.update(item.get("attrs", {}))
        if weight != 1:
            attrs["weight"] = weight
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
        elif kinds == {dict} and all(map(is_sparse_vector, filter(None, values))):
            frame[name] = values
        else:
            ignored.append(name)
    if ignored:
        notes.append(f"{key} attributes that are not numbers, ignored: {some_names(ignored)}")
    return frame


def _text_column(values: list[Any]) -> pd.Series:
    return text_frame(list(zip(values)), "text")["text"]


def _is_vector(entries: list[Any]) -> bool:
    return all(entry is None or type(entry) in _NUMBERS for entry in entries)


def _number(value: float | None) -> float:
    if value is None:
        return np.nan
    return float(value) if abs(value) < 1e308 else np.inf  # JSON's integers have no limit

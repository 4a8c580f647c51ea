"""Reading a request to an exported model: the vertices asked about, and what is new of them."""

from collections.abc import Sized
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_numeric_dtype

from softdhn.data.dataset import Dataset
from softdhn.data.extending import extend_dataset
from softdhn.data.tables.table import Table
from softdhn.utils.errors import InputError, some_names, warn

LINK_SEPARATOR = ";"
VERTEX_PREFIX = "vertex_"  # of a column that the hyperedges have too
EVIDENCE = "text", "rating"
PAPER_COLUMNS = "title", "abstract", "text"
WEIGHTS = "member_weight", "hyperedge_weight"


def as_frame(request: Any) -> pd.DataFrame:
    """The request as a table. MLflow passes on a frame, rows, one row, or a dict of columns."""
    request = _plain(request)
    if isinstance(request, dict) and any(map(np.isscalar, request.values())):
        request = [request]
    return pd.DataFrame(request).rename(columns={0: "vertex"})


def _plain(value: Any) -> Any:
    """`value` with lists for its arrays, which a server makes of a JSON object's values."""
    if isinstance(value, dict):
        return {name: _plain(each) for name, each in value.items()}
    if isinstance(value, list):
        return [_plain(each) for each in value]
    return value.tolist() if isinstance(value, np.ndarray) else value


def paper_texts(request: pd.DataFrame) -> list[str]:
    """The text of each row, if they are papers with no vertex. Otherwise the list is empty."""
    table = Table("the request", request.reset_index(drop=True))
    given = [name for name in PAPER_COLUMNS if name in table]
    if not given or len(_filled(table, {"vertex": "vertex"})):
        return []
    unread = _filled(table, {name: name for name in ("links", *WEIGHTS)}).dropna(axis=1, how="all")
    if len(unread.columns):
        raise InputError(f"`{unread.columns[0]}` needs a row with a `vertex` and its `hyperedge`")
    if ignored := table.columns_besides("vertex", "hyperedge", "links", *WEIGHTS, *given):
        warn(f"columns that the model does not read, ignored: {some_names(ignored)}")
    texts = _whole_texts(table, len(request))
    if "" in texts:
        raise InputError(f"row {texts.index('') + 1} of the request has no vertex and no text")
    return texts


def with_whole_texts(request: pd.DataFrame) -> pd.DataFrame:
    """The request with each paper's title and abstract as part of its `text`."""
    table = Table("the request", request.reset_index(drop=True))
    others = table.columns_besides(*PAPER_COLUMNS)
    return request[others].assign(text=_whole_texts(table, len(request)))


def _whole_texts(table: Table, rows: int) -> list[str]:
    parts = _filled(table, {name: name for name in PAPER_COLUMNS}).reindex(range(rows))
    return [" ".join(map(str, row.dropna())).strip() for _, row in parts.iterrows()]


def with_request(
    dataset: Dataset, request: pd.DataFrame, takes_ratings: bool
) -> tuple[Dataset, pd.Index]:
    """The dataset with what the request adds to it, and the vertex of each of its rows."""
    table = Table("the request", request.reset_index(drop=True))
    vertices = _ids(table.cells("vertex"), dataset.vertices).reindex(range(len(request)))
    if vertices.isna().any():
        raise InputError(f"row {vertices.isna().idxmax() + 1} of the request has no vertex")

    of_hyperedge, of_vertex = columns_read(dataset, takes_ratings)
    _require_read(table, [*of_hyperedge, *of_vertex])
    about = _filled(table, {name: name for name in of_hyperedge})
    about_vertex = _filled(table, of_vertex)
    if about.empty and about_vertex.empty:
        return dataset, pd.Index(vertices)

    about = about.reindex(columns=about.columns.union(["hyperedge"]))
    about["hyperedge"] = _ids(about["hyperedge"], dataset.hyperedges)
    if about["hyperedge"].isna().any():
        raise InputError(
            "a row with a rating, or with a hyperedge's text, links or features, needs the "
            "`hyperedge` that they are of"
        )
    members = about.filter(["hyperedge", "rating", "member_weight"])
    members = members.rename(columns={"member_weight": "weight"}).assign(
        vertex=vertices[about.index]
    )
    hyperedges = about.drop(columns=["links", "rating", "member_weight"], errors="ignore")
    if "weight" not in dataset.hyperedge_attributes.column_names:
        hyperedges = hyperedges.rename(columns={"hyperedge_weight": "weight"})
    grown = extend_dataset(
        dataset,
        members,
        _one_row_each(hyperedges, "hyperedge"),
        _links(about, dataset.hyperedges),
        _one_row_each(about_vertex.assign(vertex=vertices[about_vertex.index]), "vertex"),
    )
    return grown, pd.Index(vertices)


def columns_read(dataset: Dataset, takes_ratings: bool) -> tuple[list[str], dict[str, str]]:
    """A request's columns about the hyperedge; and about the vertex, with the dataset's names."""
    of_hyperedge = ["hyperedge", "links", *WEIGHTS, *dataset.hyperedge_attributes.column_names]
    if takes_ratings:
        of_hyperedge.append("rating")
    of_vertex = {VERTEX_PREFIX + name: name for name in dataset.vertex_attributes.column_names}
    of_vertex |= {name: name for name in of_vertex.values() if name not in of_hyperedge}
    return of_hyperedge, of_vertex


def _require_read(table: Table, names: list[str]) -> None:
    """A client never sees a warning, so what is plainly meant as evidence must not be ignored."""
    ignored = table.columns_besides("vertex", *names)
    unread = [name for name in EVIDENCE if name not in names]
    filled = list(_filled(table, {name: name for name in unread}).dropna(axis=1, how="all"))
    if filled:
        raise InputError(f"this model was trained with no {filled[0]}, and cannot use one")
    ignored = [name for name in ignored if name.casefold() not in EVIDENCE]
    if ignored:
        warn(f"columns that the model does not read, ignored: {some_names(ignored)}")


def _filled(table: Table, names: dict[str, str]) -> pd.DataFrame:
    """The rows with something in those columns, which are renamed to the values of `names`."""
    cells = pd.DataFrame({own: table.cells(name) for name, own in names.items() if name in table})
    return cells.mask(cells.astype(object).map(_is_blank)).dropna(how="all")


def _is_blank(cell: object) -> bool:
    return isinstance(cell, Sized) and len(cell) == 0


def _ids(cells: pd.Series, known: pd.Index) -> pd.Series:
    """The ids as text, and missing where blank. 7 may be what a CSV reader made of "007"."""
    ids = Table("the request", cells.to_frame("id")).text("id").reindex(cells.index)
    if not is_numeric_dtype(cells) or ids.isna().all():
        return ids
    spellings = pd.Series(known, pd.to_numeric(known, errors="coerce"))
    spellings = spellings[spellings.index.isin(cells.dropna())]
    alike = spellings[spellings.index.duplicated(keep=False)]
    if len(alike):
        raise InputError(f"as numbers, the ids {some_names(list(alike))} are alike; send text")
    return cells.map(spellings).astype(str).fillna(ids)


def _one_row_each(about: pd.DataFrame, key: str) -> pd.DataFrame:
    """One row for each id, which may be described on any of its rows, or alike on several."""
    for name in about.columns.drop(key):
        spellings = about[name].dropna().map(str).groupby(about[key]).nunique()
        differing = spellings.index[spellings > 1]
        if len(differing):
            raise InputError(f"the rows of {some_names(list(differing))} differ in `{name}`")
    return about.groupby(key, as_index=False).first()


def _links(about: pd.DataFrame, known: pd.Index) -> pd.DataFrame | None:
    """The new links. A cell is a list of ids, or text with a separator between them."""
    if "links" not in about:
        return None
    cells = about["links"].astype(object)
    lists = cells.map(lambda c: c.split(LINK_SEPARATOR) if isinstance(c, str) else c)
    links = about[["hyperedge"]].assign(links=lists).explode("links", ignore_index=True)
    targets = _ids(links["links"].infer_objects(), known)
    links = pd.DataFrame({"source": links["hyperedge"], "target": targets}).dropna()
    return links if len(links) else None

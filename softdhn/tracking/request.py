"""Reading a request to an exported model: the vertices asked about, and any new memberships."""

from collections.abc import Sized
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_numeric_dtype

from softdhn.data.dataset import Dataset
from softdhn.data.extending import extended
from softdhn.data.notes import some_names
from softdhn.data.tables.table import Table
from softdhn.errors import InputError, warn

LINK_SEPARATOR = ";"


def as_frame(request: Any) -> pd.DataFrame:
    """MLflow passes on a frame, a list of rows, one row, or a dict of columns."""
    if isinstance(request := _plain(request), dict) and any(map(np.isscalar, request.values())):
        request = [request]
    return pd.DataFrame(request).rename(columns={0: "vertex"})


def _plain(value: Any) -> Any:
    """A server turns each value of a JSON object into an array."""
    if isinstance(value, dict):
        return {name: _plain(each) for name, each in value.items()}
    if isinstance(value, list):
        return [_plain(each) for each in value]
    return value.tolist() if isinstance(value, np.ndarray) else value


def with_request(dataset: Dataset, request: pd.DataFrame) -> tuple[Dataset, pd.Index]:
    """The dataset with the request's memberships, and the vertex of each of its rows.

    The columns other than `vertex` describe the row's `hyperedge`.
    """
    table, own = Table("the request", request.reset_index(drop=True)), dataset.hyperedge_attributes
    names = ["hyperedge", "text", "links", *own.numbers, *own.vectors]
    if ignored := table.columns_besides("vertex", *names):
        warn(f"columns that the model does not read, ignored: {some_names(ignored)}")
    vertices = _ids(table.cells("vertex"), dataset.vertices).reindex(range(len(request)))
    if vertices.isna().any():
        raise InputError(f"row {vertices.isna().idxmax() + 1} of the request has no vertex")
    about = pd.DataFrame({name: table.cells(name) for name in names if name in table})
    if "hyperedge" in about:
        about["hyperedge"] = _ids(about["hyperedge"], dataset.hyperedges)
    about = about.mask(about.astype(object).map(_is_blank)).dropna(how="all")
    if about.empty:
        return dataset, pd.Index(vertices)
    if "hyperedge" not in about or about["hyperedge"].isna().any():
        raise InputError(
            "a row with text, links or features needs the `hyperedge` that they are of"
        )

    members = about[["hyperedge"]].assign(vertex=vertices)
    hyperedges = _one_row_each(about.drop(columns="links", errors="ignore"))
    links = _links(about, dataset.hyperedges)
    return extended(dataset, members, hyperedges, links), pd.Index(vertices)


def _is_blank(cell: object) -> bool:
    return isinstance(cell, Sized) and len(cell) == 0


def _ids(cells: pd.Series, known: pd.Index) -> pd.Series:
    """As text, and missing where blank. A number may be what a CSV reader made of "007"."""
    ids = Table("the request", cells.to_frame("id")).text("id").reindex(cells.index)
    if not is_numeric_dtype(cells) or ids.isna().all():
        return ids
    spellings = pd.Series(known, pd.to_numeric(known, errors="coerce"))
    spellings = spellings[spellings.index.isin(cells.dropna())]
    if len(alike := spellings[spellings.index.duplicated(keep=False)]):
        raise InputError(f"as numbers, the ids {some_names(list(alike))} are alike; send text")
    return cells.map(spellings).astype(str).fillna(ids)


def _one_row_each(about: pd.DataFrame) -> pd.DataFrame:
    """A hyperedge may be described on any of its members' rows, or alike on all of them."""
    for name in about.columns.drop("hyperedge"):
        spellings = about[name].dropna().map(str).groupby(about["hyperedge"]).nunique()
        if len(differing := spellings.index[spellings > 1]):
            raise InputError(f"the rows of {some_names(list(differing))} differ in `{name}`")
    return about.groupby("hyperedge", as_index=False).first()


def _links(about: pd.DataFrame, known: pd.Index) -> pd.DataFrame | None:
    """A cell is a list of ids, or text with a separator between them."""
    if "links" not in about:
        return None
    cells = about["links"].astype(object)
    lists = cells.map(lambda c: c.split(LINK_SEPARATOR) if isinstance(c, str) else c)
    links = about[["hyperedge"]].assign(links=lists).explode("links", ignore_index=True)
    targets = _ids(links["links"].infer_objects(), known)
    links = pd.DataFrame({"source": links["hyperedge"], "target": targets}).dropna()
    return links if len(links) else None

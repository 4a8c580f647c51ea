"""Reading a request to an exported model: the vertices asked about, and any new memberships."""

from collections.abc import Sized

import pandas as pd

from softdhn.data.dataset import Dataset
from softdhn.data.extending import extended
from softdhn.data.notes import some_names
from softdhn.data.tables.table import Table
from softdhn.errors import InputError

LINK_SEPARATOR = ";"


def with_request(dataset: Dataset, request: pd.DataFrame) -> tuple[Dataset, pd.Index]:
    """The dataset with the request's memberships, and the vertex of each of its rows.

    The columns other than `vertex` describe the row's `hyperedge`.
    """
    rows = request.reset_index(drop=True)
    rows = rows.assign(
        **{name: _ids(rows[name]) for name in ("vertex", "hyperedge") if name in rows}
    )
    if rows["vertex"].isna().any():
        raise InputError(f"row {rows['vertex'].isna().idxmax() + 1} of the request has no vertex")
    vertices = pd.Index(rows["vertex"])
    about = rows.drop(columns="vertex")
    about = about.mask(about.map(_is_blank)).dropna(how="all")
    if about.empty:
        return dataset, vertices
    if "hyperedge" not in about or about["hyperedge"].isna().any():
        raise InputError(
            "a row with text, links or features needs the `hyperedge` that they are of"
        )

    members = rows.loc[about.index, ["hyperedge", "vertex"]]
    hyperedges = _one_row_each(about.drop(columns="links", errors="ignore"))
    return extended(dataset, members, hyperedges, _links(about)), vertices


def _is_blank(cell: object) -> bool:
    return isinstance(cell, Sized) and len(cell) == 0


def _ids(cells: pd.Series) -> pd.Series:
    """As a dataset's table reads them: 7 is "7", and a blank is missing."""
    table = Table("the request", cells.to_frame(name := str(cells.name)))
    return table.text(name).reindex(cells.index)


def _one_row_each(about: pd.DataFrame) -> pd.DataFrame:
    """A hyperedge may be described on any of its members' rows, or alike on all of them."""
    for name in about.columns.drop("hyperedge"):
        spellings = about[name].dropna().map(str).groupby(about["hyperedge"]).nunique()
        if len(differing := spellings.index[spellings > 1]):
            raise InputError(f"the rows of {some_names(list(differing))} differ in `{name}`")
    return about.groupby("hyperedge", as_index=False).first()


def _links(about: pd.DataFrame) -> pd.DataFrame | None:
    """A cell is a list of ids, or text with a separator between them."""
    if "links" not in about:
        return None
    lists = about["links"].map(lambda c: c.split(LINK_SEPARATOR) if isinstance(c, str) else c)
    links = about[["hyperedge"]].assign(links=lists).explode("links", ignore_index=True)
    links = pd.DataFrame({"source": links["hyperedge"], "target": _ids(links["links"])}).dropna()
    return links if len(links) else None

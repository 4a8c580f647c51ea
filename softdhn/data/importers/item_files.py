"""A table about the rated items: their titles, genres and numbers."""

import re
from collections.abc import Iterable
from functools import reduce
from pathlib import Path
from typing import Any

import pandas as pd
from pandas.api.types import is_list_like, is_numeric_dtype

from softdhn.data.attributes import NEVER_FEATURES
from softdhn.data.clean_up import respelled
from softdhn.data.importers.groups import is_among, text_frame
from softdhn.data.importers.identifiers import YEAR
from softdhn.data.importers.rating_files import (
    USUAL_NAMES,
    Layout,
    find_name,
    is_json_lines,
    simplified,
)
from softdhn.data.notes import note
from softdhn.data.tables.json_files import json_lines
from softdhn.data.tables.number_text import in_ascii, is_number
from softdhn.data.tables.table import Table, holds_lists
from softdhn.data.tables.table_files import is_parquet, leading_rows, read_grid, read_table
from softdhn.utils.errors import InputError

_IDS = (*USUAL_NAMES["item"], "vertex", "id")
_TITLES = ("title", "name", "movietitle", "booktitle", "producttitle", "productname", "itemname")
_MOVIELENS_FILES = ("movies.csv", "movies.dat")
# An average rating or a count of five-star votes would give the held-out ratings away.
_ABOUT_RATINGS = re.compile(r"rating|stars|score|vote|review|overall", re.IGNORECASE)
_CODE = re.compile(r"(?i:(^|[\W_])id$|imdb|tmdb|isbn|asin$|url|image)|[a-z](Id|ID)$")
_YEAR_IN_TITLE = rf"\(({YEAR.pattern})\)$"


def items_beside(source: Path) -> Path | None:
    """MovieLens's table of films, if `source` is its folder or a file in it."""
    folder = source if source.is_dir() else source.parent
    if source.is_dir() or source.name.lower().startswith("ratings."):
        return next((folder / name for name in _MOVIELENS_FILES if (folder / name).exists()), None)
    return None


def read_items(path: Path, rated: pd.Series, layout: Layout, notes: list[str]) -> pd.DataFrame:
    """The vertices table of the `rated` items: `vertex`, and any of `name`, `text` and numbers."""
    table = _from_json_lines(path, rated, layout) if is_json_lines(path) else _table(path, layout)
    if not (key := _id_column(table.frame.columns, layout)):
        raise _unnamed(path, table.frame.columns)
    ids = respelled(table.text(key), rated)
    wanted = is_among(ids, rated)
    if not wanted.any():
        raise InputError(
            f"the column {key!r} of {path} has no rated item, such as {rated.iloc[0]!r}"
        )
    note(notes, (~wanted).sum(), f"rows of {path.name} that are about no rated item, dropped")
    first = wanted & ~ids.duplicated()
    note(notes, wanted.sum() - first.sum(), f"repeated items in {path.name}; the first counts")
    note(notes, rated.nunique() - first.sum(), f"items that {path.name} lacks")
    table.frame = table.frame[first]

    items = pd.DataFrame({"vertex": ids[first]})
    title = find_name(table.frame.columns, _TITLES)
    uses = _uses(table, table.columns_besides(key, title or key))
    if title:
        items["name"] = table.text(title)
    if uses["text"]:
        cells = [_as_text(table, column).fillna("") for column in uses["text"]]
        items["text"] = reduce(lambda left, right: left + " " + right, cells).str.strip()
    for column in uses["numbers"]:
        items[column] = _numbers(table, column, notes)
    if title and not any("year" in column.lower() for column in uses["numbers"]):
        years = items["name"].str.extract(_YEAR_IN_TITLE)[0].astype(float)
        if years.notna().mean() > 0.5:
            items["release year"] = years
            uses["numbers"].append("the year in the title")
    said = {"name": [title] if title else []} | uses
    described = "; ".join(f"{use}: {', '.join(names)}" for use, names in said.items() if names)
    notes.append(f"the columns of {path.name} were read as {described or 'ids alone'}")
    return items


def _uses(table: Table, columns: list[str]) -> dict[str, list[str]]:
    uses: dict[str, list[str]] = {"text": [], "numbers": [], "left out": []}
    for column in columns:
        cells = _as_text(table, column).dropna()
        is_numeric = table.is_numeric(column)
        reserved = column.lower() in (*NEVER_FEATURES, "vertex", "name") and is_numeric
        if cells.empty or reserved or _CODE.search(column) or _ABOUT_RATINGS.search(column):
            uses["left out"].append(column)
        else:
            uses["numbers" if is_numeric else "text"].append(column)
    return uses


def _numbers(table: Table, column: str, notes: list[str]) -> pd.Series:
    """Catalogues write "unknown" or "from 9.99" here and there, which is no reason to stop."""
    odd = ~in_ascii(table.text(column)).map(is_number, na_action="ignore").fillna(True).astype(bool)
    if odd.any() and not is_numeric_dtype(table.cells(column)):
        note(notes, odd.sum(), f"cells of {column!r} that are not numbers, read as blank")
        table.frame = table.frame.assign(**{column: table.cells(column).mask(odd)})
    return pd.Series(table.numbers([column])[:, 0], table.frame.index)


def _as_text(table: Table, column: str) -> pd.Series:
    cells = table.cells(column)
    return cells.map(_flattened).astype(str) if holds_lists(cells) else table.text(column)


def _flattened(value: Any) -> Any:
    """A list's entries as one text. An object, such as an image's addresses, counts as blank."""
    if isinstance(value, dict):
        return None
    if not is_list_like(value):
        return value
    return " ".join(str(entry) for entry in map(_flattened, value) if entry is not None) or None


def _table(path: Path, layout: Layout) -> Table:
    if is_parquet(path):
        return read_table(path, [], decimal=layout.decimal)
    if path.name.lower() == "movies.dat":
        if grid := read_grid(path, lambda row: len(row) == 3, layout.encoding, ["::"]):
            return Table(str(path), grid.cells.set_axis(["item", "title", "genres"], axis=1))
    elif grid := read_grid(path, lambda row: _is_header(row, layout), layout.encoding):
        return grid.with_header(str(path), layout.decimal)
    widest = max(leading_rows(path, layout.encoding), key=len, default=[])
    raise _unnamed(path, widest)


def _is_header(row: list[str], layout: Layout) -> bool:
    return sum(map(bool, row)) > 1 and bool(_id_column(row, layout))


def _from_json_lines(path: Path, rated: pd.Series, layout: Layout) -> Table:
    """Of an item that nobody rated only the id is kept, as a catalogue may be far the larger."""
    wanted, rows = set(rated.unique()), {}
    for number, record in json_lines(path, layout.encoding):
        if not (key := _id_column(record, layout)):
            raise _unnamed(path, record)
        kept = record if str(record[key]) in wanted else {key: record[key]}
        rows[number] = {name: _flattened(value) for name, value in kept.items()}
    columns = list(dict.fromkeys(name for row in rows.values() for name in row))
    cells = text_frame([[row.get(name) for name in columns] for row in rows.values()], *columns)
    return Table(str(path), cells.set_axis(list(rows)), ".")


def _id_column(names: Iterable[str], layout: Layout) -> str | None:
    return find_name(names, [simplified(layout.item), *_IDS] if layout.item else _IDS)


def _unnamed(path: Path, names: Iterable[str]) -> InputError:
    return InputError(
        f"cannot tell the items' ids in {path} from {', '.join(names)[:300]!r}. "
        "Name their column `item`, or as in the ratings"
    )

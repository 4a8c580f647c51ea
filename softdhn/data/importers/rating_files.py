"""The files that ratings come in: tables with or without a header, JSON lines, and MovieLens."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from softdhn.data.assembly import note
from softdhn.data.importers.groups import chunks, text_frame
from softdhn.data.tables.json_files import json_lines
from softdhn.data.tables.table import Decimal, Table, is_number
from softdhn.data.tables.table_files import (
    SEPARATORS,
    is_parquet,
    leading_rows,
    read_grid,
    read_table,
)
from softdhn.errors import InputError

ROLES = ("user", "item", "rating")
# In order of preference, without case, spaces or underscores.
_NAMES = {
    "user": ("user", "userid", "reviewerid", "reviewer", "customerid", "customer"),
    "item": ("item", "itemid", "movieid", "movie", "asin", "parentasin", "productid", "product"),
    "rating": ("rating", "overall", "stars", "starrating", "score"),
    "time": ("timestamp", "unixreviewtime"),
}
_MOVIELENS_FILES = ("ratings.csv", "ratings.dat", "u.data")
_AMAZON_ITEM = r"B[0-9A-Z]{9}|\d{9}[\dX]"
_AMAZON_USER = r"A[0-9A-Z]{8,}"


@dataclass(frozen=True)
class Layout:
    """What the user said about the file; the rest is found from it."""

    user: str | None = None
    item: str | None = None
    rating: str | None = None
    order: str | None = None  # "user,item" or "item,user", for a file with no header
    encoding: str = "utf-8"
    decimal: Decimal | None = None

    def columns(self, names: Iterable[str]) -> dict[str, str] | None:
        """The name that plays each role, if all three are there."""
        simple = {_simplified(name): name for name in names}
        found: dict[str, str] = {}
        for role, usual in _NAMES.items():
            given = getattr(self, role, None)
            matches = [simple[n] for n in ([_simplified(given)] if given else usual) if n in simple]
            found |= {role: matches[0]} if matches else {}
        return found if set(ROLES) <= set(found) else None


def read_ratings(path: Path, layout: Layout, notes: list[str]) -> pd.DataFrame:
    """The columns user, item and rating, and time if the file has it as a number."""
    if path.is_dir():
        inside = [path / name for name in _MOVIELENS_FILES if (path / name).exists()]
        if not inside:
            raise InputError(f"{path} is a folder without {' or '.join(_MOVIELENS_FILES)}")
        path = inside[0]
    if re.search(r"\.(jsonl?|ndjson)(\.gz)?$", path.name.lower()):
        table, columns = _from_json_lines(path, layout), {role: role for role in _NAMES}
    else:
        table, columns = _from_table(path, layout, notes)

    ratings = pd.DataFrame({role: table.ids(columns[role]) for role in ("user", "item")})
    ratings["rating"] = table.numbers([columns["rating"]])[:, 0]
    if "time" in columns:
        times = table.text(columns["time"])
        if times.dropna().str.fullmatch(r"\d+(\.\d+)?").all():
            ratings["time"] = times.astype(float)
    note(notes, ratings["rating"].isna().sum(), "rows with no rating, dropped")
    return ratings.dropna(subset="rating")


def _from_json_lines(path: Path, layout: Layout) -> Table:
    frames, columns = [], None
    for chunk in chunks(json_lines(path, layout.encoding)):
        if not chunk:
            raise InputError(f"{path} is empty")
        if not (columns := columns or layout.columns(chunk[0][1])):
            raise _unnamed(path, chunk[0][1])
        keys = [columns.get(role, "") for role in _NAMES]
        rows = [[record.get(key) for key in keys] for _, record in chunk]
        frames.append(text_frame(rows, *_NAMES).set_axis([number for number, _ in chunk]))
    return Table(str(path), pd.concat(frames), layout.decimal)


def _from_table(path: Path, layout: Layout, notes: list[str]) -> tuple[Table, dict[str, str]]:
    if is_parquet(path):
        table = read_table(path, [], decimal=layout.decimal)
        if not (columns := layout.columns(table.frame.columns)):
            raise _unnamed(path, table.frame.columns)
        return table, columns

    separators = (*SEPARATORS, "::", " ")
    if grid := read_grid(path, lambda row: bool(layout.columns(row)), layout.encoding, separators):
        table = grid.with_header(str(path), layout.decimal)
        return table, layout.columns(table.frame.columns) or {}

    # Spaces come last: a title has them too.
    for marks in (separators[:-1], [" "]):
        if grid := read_grid(path, _is_rating, layout.encoding, marks):
            break
    rows = leading_rows(path, layout.encoding)
    if not any(map(any, rows)):
        raise InputError(f"{path} is empty")
    if grid is None or layout.user or layout.item or layout.rating:
        widest = max(rows, key=len)
        raise _unnamed(path, widest)
    for number, row in enumerate(rows[: grid.cells.index[0] - 1], 1):
        if len(row) >= len(ROLES) and all(row[:2]):  # too full to be a title
            raise InputError(
                f"{path}, row {number}: {', '.join(row)[:200]!r} is neither a rating nor a known "
                "header. If it is a header, name the columns with --user, --item and --rating"
            )
    cells = grid.cells.iloc[:, :4]
    order = (layout.order or _likely_order(cells)).split(",")
    notes.append(f"{path.name} has no header, and was read as {', '.join(order)}, rating (--order)")
    names = [*order, "rating", "time"][: cells.shape[1]]
    table = Table(str(path), cells.set_axis(names, axis=1), layout.decimal, grid.separator)
    return table, {name: name for name in names}


def _is_rating(row: list[str]) -> bool:
    return len(row) >= len(ROLES) and all(row[:2]) and is_number(row[2].strip())


def _likely_order(cells: pd.DataFrame) -> str:
    """Amazon's 2018 files put the item first, and its ids show which is which."""
    first, second = (cells.iloc[:, place].dropna() for place in (0, 1))
    items, users = first.str.fullmatch(_AMAZON_ITEM), second.str.fullmatch(_AMAZON_USER)
    return "item,user" if min(items.mean(), users.mean()) > 0.5 else "user,item"


def _unnamed(path: Path, names: Iterable[str]) -> InputError:
    return InputError(
        f"cannot tell the user, item and rating in {path} from {', '.join(names)[:300]!r}. "
        "Name their columns with --user, --item and --rating"
    )


def _simplified(name: str) -> str:
    return re.sub(r"[\s_-]", "", name).casefold()

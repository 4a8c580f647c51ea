"""The files that ratings come in, and the tables about their items.

Ratings may be a table with or without a header, JSON lines, or a folder of MovieLens.
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow.parquet
from pandas.api.types import is_list_like, is_numeric_dtype

from softdhn.data.attributes import NEVER_FEATURES
from softdhn.data.importers.groups import chunks, text_frame
from softdhn.data.tables.cells import (
    Decimal,
    ascii_digits,
    holds_lists,
    is_among,
    is_number,
    join_texts,
    match_spellings,
)
from softdhn.data.tables.json_files import json_lines
from softdhn.data.tables.reading import (
    SEPARATORS,
    find_table,
    is_parquet,
    leading_rows,
    read_grid,
)
from softdhn.data.tables.table import Table
from softdhn.utils.errors import InputError, note_count
from softdhn.utils.text import YEAR

ROLES = ("user", "item", "rating")
# In order of preference, without case, spaces or underscores.
USUAL_NAMES = {
    "user": ("user", "userid", "reviewerid", "reviewer", "customerid", "customer"),
    # In Amazon's 2023 files, `asin` is one colour or size of the product `parent_asin`.
    "item": (
        *("item", "itemid", "movieid", "movie", "parentasin", "asin", "productid", "product"),
        *("bookid", "isbn", "businessid"),
    ),
    "rating": ("rating", "overall", "stars", "starrating", "score", "bookrating"),
    "time": ("timestamp", "unixreviewtime", "time", "datetime", "date"),
}
_MOVIELENS_RATINGS = ("ratings.csv", "ratings.dat", "u.data")
_SEPARATORS = (*SEPARATORS, "::", " ")
_PLAIN_RATING = r"\w\S* +-?\d{1,3}([.,]\d+)? *"  # an item, then a number too small for a year
_AMAZON_ITEM = r"B[0-9A-Z]{9}|\d{9}[\dX]"
_AMAZON_USER = r"A[0-9A-Z]{8,}"

_IDS = (*USUAL_NAMES["item"], "vertex", "id")
_TITLES = ("title", "name", "movietitle", "booktitle", "producttitle", "productname", "itemname")
_MOVIELENS_ITEMS = ("movies.csv", "movies.dat")
# An average rating or a count of five-star votes would give the held-out ratings away.
_ABOUT_RATINGS = re.compile(r"rating|stars|score|vote|review|overall", re.IGNORECASE)
_CODE = re.compile(r"(?i:(^|[\W_])id$|imdb|tmdb|isbn|asin$|url|image)|[a-z](Id|ID)$")
_YEAR_IN_TITLE = rf"\(({YEAR.pattern})\)$"


@dataclass(frozen=True)
class Layout:
    """What the user said about a file of ratings. The rest is found from the file."""

    user: str | None = None  # the name of that column, as are the next two
    item: str | None = None
    rating: str | None = None
    order: str | None = None  # "user,item" or "item,user", for a file with no header
    encoding: str = "utf-8"
    decimal: Decimal | None = None

    def columns(self, names: Iterable[str]) -> dict[str, str] | None:
        """The name that plays each role, if all three are there."""
        names = list(names)
        found: dict[str, str] = {}
        for role, usual in USUAL_NAMES.items():
            given = getattr(self, role, None)
            if name := _find_name(names, [_simplify(given)] if given else usual):
                found[role] = name
        return found if set(ROLES) <= set(found) else None


def is_ratings(path: Path, encoding: str = "utf-8") -> bool:
    """Whether its first rows look like ratings. An unreadable file has none."""
    if path.is_dir():
        return any((path / name).exists() for name in _MOVIELENS_RATINGS)
    try:
        if _is_json_lines(path):
            rows = [list(record) for _, record in islice(json_lines(path, encoding), 1)]
        elif is_parquet(path):
            rows = [pyarrow.parquet.read_schema(path).names]
        else:
            rows = leading_rows(path, encoding, _SEPARATORS[:-1])
            # Only a line that nothing else divides is divided at its spaces.
            rows = [row if len(row) > 2 else " ".join(row).split() for row in rows if any(row)]
    except (InputError, pyarrow.ArrowException, OSError):
        return False
    if any(map(Layout().columns, rows)):
        return True
    # With no header, only the look of the rows tells: two ids, a rating and perhaps a time.
    plain = [row for row in rows if _is_rating(row) and len(row) <= 4]
    fitting = [row for row in plain if re.fullmatch(_PLAIN_RATING, " ".join(row[1:3]))]
    return 2 * len(fitting) > len(rows)


def read_ratings(path: Path, layout: Layout, notes: list[str]) -> pd.DataFrame:
    """The columns user, item and rating, and time if the file has it as a number or ISO date."""
    if path.is_dir():
        inside = [path / name for name in _MOVIELENS_RATINGS if (path / name).exists()]
        if not inside:
            raise InputError(f"{path} is a folder without {' or '.join(_MOVIELENS_RATINGS)}")
        path = inside[0]
    if _is_json_lines(path):
        table = _from_json_lines(path, layout)
        columns = {role: role for role in USUAL_NAMES}
    else:
        table, columns = _from_table(path, layout, notes)

    is_blank = table.text(columns["rating"]).isna()
    note_count(notes, is_blank.sum(), "rows with no rating, dropped")
    table = table.only(~is_blank)
    ratings = pd.DataFrame({role: table.ids(columns[role]) for role in ("user", "item")})
    ratings["rating"] = table.numbers([columns["rating"]])[:, 0]
    if "time" in columns:
        ratings = _with_times(ratings, table, columns["time"])
    table.note_other_columns(list(columns.values()), notes)
    return ratings


def _with_times(ratings: pd.DataFrame, table: Table, column: str) -> pd.DataFrame:
    """Adds `time`. Times that cannot be read matter only if a user changed a rating."""
    times = table.text(column)
    if times.dropna().str.fullmatch(r"\d+(\.\d+)?").all():
        return ratings.assign(time=times.astype(float))
    dates = pd.to_datetime(times, format="ISO8601", errors="coerce", utc=True)
    if dates.count() == times.count():
        return ratings.assign(time=(dates - pd.Timestamp(0, tz="UTC")).dt.total_seconds())
    if (ratings.groupby(["user", "item"])["rating"].nunique() > 1).any():
        row = (times.notna() & dates.isna()).idxmax()
        raise table.error(
            row,
            f"cannot tell from {times[row]!r} which of a user's ratings of one item is the "
            "latest. Write dates as 2021-03-01, or remove that column to keep the last row",
        )
    return ratings


def _is_json_lines(path: Path) -> bool:
    return bool(re.search(r"\.(jsonl?|ndjson)(\.gz)?$", path.name.lower()))


def _find_name(names: Iterable[str], wanted: Iterable[str]) -> str | None:
    """The one of `names` that is the first of `wanted`, but for case, spaces and underscores."""
    spelled = {_simplify(name): name for name in names}
    return next((spelled[name] for name in wanted if name in spelled), None)


def _from_json_lines(path: Path, layout: Layout) -> Table:
    """A table with a column for each role. The first record shows which key plays it."""
    frames = []
    columns = None
    for chunk in chunks(json_lines(path, layout.encoding)):
        if not chunk:
            raise InputError(f"{path} is empty")
        _, first_record = chunk[0]
        columns = columns or layout.columns(first_record)
        if not columns:
            raise _no_rating_columns(path, first_record)
        keys = [columns.get(role, "") for role in USUAL_NAMES]
        rows = [[record.get(key) for key in keys] for _, record in chunk]
        frames.append(text_frame(rows, *USUAL_NAMES).set_axis([number for number, _ in chunk]))
    return Table(str(path), pd.concat(frames), layout.decimal)


def _from_table(path: Path, layout: Layout, notes: list[str]) -> tuple[Table, dict[str, str]]:
    """The table, and the column that plays each role."""

    def is_header(row: list[str]) -> bool:
        return bool(layout.columns(row))

    table = find_table(path, is_header, layout.encoding, layout.decimal, _SEPARATORS)
    if table is None:
        table = _read_without_header(path, layout, notes)
        return table, {name: name for name in table.frame}
    columns = layout.columns(table.frame.columns)
    if not columns:
        raise _no_rating_columns(path, table.frame.columns)
    return table, columns


def _read_without_header(path: Path, layout: Layout, notes: list[str]) -> Table:
    """Two ids, a rating and perhaps a time, with each column named for its role."""
    # Spaces come last: a title has them too.
    grid = read_grid(path, _is_rating, layout.encoding, _SEPARATORS[:-1])
    grid = grid or read_grid(path, _is_rating, layout.encoding, [" "])
    rows = leading_rows(path, layout.encoding)
    if not any(map(any, rows)):
        raise InputError(f"{path} is empty")
    if grid is None or layout.user or layout.item or layout.rating:
        widest = max(rows, key=len)
        raise _no_rating_columns(path, widest)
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
    return Table(str(path), cells.set_axis(names, axis=1), layout.decimal, grid.separator)


def _is_rating(row: list[str]) -> bool:
    return len(row) >= len(ROLES) and all(row[:2]) and is_number(row[2].strip())


def _likely_order(cells: pd.DataFrame) -> str:
    """The user comes first, but for Amazon's 2018 files, whose ids show which is which."""
    item_share = cells.iloc[:, 0].dropna().str.fullmatch(_AMAZON_ITEM).mean()
    user_share = cells.iloc[:, 1].dropna().str.fullmatch(_AMAZON_USER).mean()
    return "item,user" if min(item_share, user_share) > 0.5 else "user,item"


def _no_rating_columns(path: Path, names: Iterable[str]) -> InputError:
    return InputError(
        f"cannot tell the user, item and rating in {path} from {', '.join(names)[:300]!r}. "
        "Name their columns with --user, --item and --rating"
    )


def _simplify(name: str) -> str:
    return re.sub(r"[\s_-]", "", name).casefold()


# The table about the items.


def items_beside(source: Path) -> Path | None:
    """MovieLens's table of films, if `source` is its folder or a file in it."""
    folder = source if source.is_dir() else source.parent
    if source.is_dir() or source.name.lower().startswith("ratings."):
        return next((folder / name for name in _MOVIELENS_ITEMS if (folder / name).exists()), None)
    return None


def read_items(path: Path, rated: pd.Series, layout: Layout, notes: list[str]) -> pd.DataFrame:
    """The vertices table of the `rated` items: `vertex`, and any of `name`, `text` and numbers."""
    if _is_json_lines(path):
        table = _items_from_json_lines(path, rated, layout)
    else:
        table = _item_table(path, layout)
    key = _id_column(table.frame.columns, layout)
    if not key:
        raise _no_id_column(path, table.frame.columns)
    ids = match_spellings(table.text(key), rated)
    is_rated = is_among(ids, rated)
    if not is_rated.any():
        raise InputError(
            f"the column {key!r} of {path} has no rated item, such as {rated.iloc[0]!r}"
        )
    is_kept = is_rated & ~ids.duplicated()
    kept = is_kept.sum()
    unrated = (~is_rated).sum()
    note_count(notes, unrated, f"rows of {path.name} that are about no rated item, dropped")
    note_count(notes, is_rated.sum() - kept, f"repeated items in {path.name}; the first counts")
    note_count(notes, rated.nunique() - kept, f"items that {path.name} lacks")
    table = table.only(is_kept)

    items = pd.DataFrame({"vertex": ids[is_kept]})
    title = _find_name(table.frame.columns, _TITLES)
    uses = _column_uses(table, table.columns_besides(key, title or key))
    if title:
        items["name"] = table.text(title)
    if uses["text"]:
        items["text"] = join_texts(_as_text(table, column) for column in uses["text"])
    for column in uses["numbers"]:
        items[column] = _item_numbers(table, column, notes)
    if title and not any("year" in column.lower() for column in uses["numbers"]):
        years = items["name"].str.extract(_YEAR_IN_TITLE)[0].astype(float)
        if years.notna().mean() > 0.5:
            items["release year"] = years
            uses["numbers"].append("the year in the title")
    uses = {"name": [title] if title else []} | uses
    described = "; ".join(f"{use}: {', '.join(names)}" for use, names in uses.items() if names)
    notes.append(f"the columns of {path.name} were read as {described or 'ids alone'}")
    return items


def _column_uses(table: Table, columns: list[str]) -> dict[str, list[str]]:
    """Sorts columns into text, numbers, and those that are left out."""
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


def _item_numbers(table: Table, column: str, notes: list[str]) -> pd.Series:
    """A numeric column. Catalogues write "unknown" or "from 9.99" in places, which are blank."""
    is_numeric = ascii_digits(table.text(column)).map(is_number, na_action="ignore")
    is_odd = ~is_numeric.fillna(True).astype(bool)
    if is_odd.any() and not is_numeric_dtype(table.cells(column)):
        note_count(notes, is_odd.sum(), f"cells of {column!r} that are not numbers, read as blank")
        table = table.with_columns({column: table.cells(column).mask(is_odd)})
    return pd.Series(table.numbers([column])[:, 0], table.frame.index)


def _as_text(table: Table, column: str) -> pd.Series:
    cells = table.cells(column)
    return cells.map(_flatten).astype(str) if holds_lists(cells) else table.text(column)


def _flatten(value: Any) -> Any:
    """A list's entries as one text. An object, such as an image's addresses, counts as blank."""
    if isinstance(value, dict):
        return None
    if not is_list_like(value):
        return value
    return " ".join(str(entry) for entry in map(_flatten, value) if entry is not None) or None


def _item_table(path: Path, layout: Layout) -> Table:
    def is_header(row: list[str]) -> bool:
        return sum(map(bool, row)) > 1 and bool(_id_column(row, layout))

    if path.name.lower() == "movies.dat":
        if grid := read_grid(path, lambda row: len(row) == 3, layout.encoding, ["::"]):
            return Table(str(path), grid.cells.set_axis(["item", "title", "genres"], axis=1))
    else:
        table = find_table(path, is_header, layout.encoding, layout.decimal)
        if table is not None:
            return table
    widest = max(leading_rows(path, layout.encoding), key=len, default=[])
    raise _no_id_column(path, widest)


def _items_from_json_lines(path: Path, rated: pd.Series, layout: Layout) -> Table:
    """A catalogue as a table. Of an item that nobody rated, only the id is kept in memory."""
    wanted = set(rated.unique())
    rows = {}
    for number, record in json_lines(path, layout.encoding):
        key = _id_column(record, layout)
        if not key:
            raise _no_id_column(path, record)
        kept = record if str(record[key]) in wanted else {key: record[key]}
        rows[number] = {name: _flatten(value) for name, value in kept.items()}
    columns = list(dict.fromkeys(name for row in rows.values() for name in row))
    cells = text_frame([[row.get(name) for name in columns] for row in rows.values()], *columns)
    return Table(str(path), cells.set_axis(list(rows)), ".")


def _id_column(names: Iterable[str], layout: Layout) -> str | None:
    return _find_name(names, [_simplify(layout.item), *_IDS] if layout.item else _IDS)


def _no_id_column(path: Path, names: Iterable[str]) -> InputError:
    return InputError(
        f"cannot tell the items' ids in {path} from {', '.join(names)[:300]!r}. "
        "Name their column `item`, or as in the ratings"
    )

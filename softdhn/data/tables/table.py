"""A user's table, whose errors name the file, the row and the value."""

import copy
import re
from collections.abc import Hashable, Mapping, Sequence

import numpy as np
import pandas as pd
from pandas.api.types import is_float_dtype, is_numeric_dtype

from softdhn.data.tables.cells import (
    ANY_NUMBER,
    MARKER,
    Decimal,
    ascii_digits,
    column_key,
    holds_lists,
    parse_numbers,
)
from softdhn.utils.errors import InputError

NUMERIC_SHARE = 0.25
_UNNAMED = re.compile(r"(Unnamed: \d+)?")


class Table:
    """Cells by column. The frame's index holds the row numbers that a spreadsheet would show.

    Args:
        decimal: The decimal mark, if the user stated it.
        separator: What separated the cells, if they came from a text file.
    """

    def __init__(
        self, origin: str, frame: pd.DataFrame, decimal: Decimal | None = None, separator: str = ""
    ) -> None:
        self.origin, self._decimal, self._separator = origin, decimal, separator
        names = pd.Index([str(name).strip() for name in frame.columns], dtype=str)
        named = np.array([not _UNNAMED.fullmatch(name) for name in names], dtype=bool)
        self.unnamed_columns = int(frame.loc[:, ~named].notna().any().sum())
        frame = frame.set_axis(names, axis=1).loc[:, named]
        self.frame = frame if (filled := frame.notna().any(axis=1)).all() else frame[filled]
        self._names: dict[str, list[str]] = {}
        for name in frame.columns:
            self._names.setdefault(column_key(name), []).append(name)

    @classmethod
    def from_frame(
        cls, origin: str, frame: pd.DataFrame, decimal: Decimal | None = None
    ) -> "Table":
        """Rows count from 1. A named index counts as a column."""
        if not isinstance(frame, pd.DataFrame):
            raise InputError(f"{origin} must be a pandas DataFrame; got a {type(frame).__name__}")
        if any(name is not None and name not in frame.columns for name in frame.index.names):
            frame = frame.reset_index()
        return cls(origin, frame.set_axis(pd.RangeIndex(1, len(frame) + 1)), decimal)

    def __contains__(self, column: str) -> bool:
        return column_key(column) in self._names

    def has_one(self, column: str) -> bool:
        return len(self._names.get(column_key(column), [])) == 1

    def only(self, rows: pd.Series) -> "Table":
        """The same table with only the rows that are marked true."""
        return self._with_frame(self.frame[rows])

    def head(self, count: int) -> "Table":
        return self._with_frame(self.frame.head(count))

    def with_columns(self, columns: Mapping[str, pd.Series]) -> "Table":
        """The same table with other cells in some of its columns."""
        table = self._with_frame(self.frame.copy(deep=False))
        for column, cells in columns.items():
            table.frame[self.cells(column).name] = cells.array
        return table

    def without(self, columns: Sequence[str]) -> "Table":
        table = self._with_frame(self.frame[self.columns_besides(*columns)])
        table._names = {key: names for key, names in self._names.items() if names[0] in table.frame}
        return table

    def with_row_for_each(self, column: str) -> "Table":
        """A row for each entry of that column's lists. Each keeps the number of its row."""
        return self._with_frame(self.frame.explode(self.cells(column).name))

    def _with_frame(self, frame: pd.DataFrame) -> "Table":
        table = copy.copy(self)
        table.frame = frame
        return table

    def __len__(self) -> int:
        return len(self.frame)

    def columns_besides(self, *known: str) -> list[str]:
        keys = {column_key(name) for name in known}
        return [name for name in self.frame.columns if column_key(name) not in keys]

    def error(self, row: Hashable, problem: str) -> InputError:
        return InputError(f"{self.origin}, row {row}: {problem}")

    def cells(self, column: str) -> pd.Series:
        matches = self._names.get(column_key(column), [])
        if not matches:
            found = ", ".join(self.frame.columns[:20])
            raise InputError(f"{self.origin} has no column {column!r}; it has: {found}")
        if len(matches) > 1:
            raise InputError(f"{self.origin} has {len(matches)} columns named {column!r}")
        return self.frame[matches[0]]

    def text(self, column: str) -> pd.Series:
        """A column as text, with blank cells missing."""
        cells = self.cells(column)
        if (
            is_float_dtype(cells)
            and cells.dropna().pipe(lambda x: (x % 1 == 0) & (x.abs() < 2**53)).all()
        ):
            cells = cells.astype("Int64")  # pandas turns whole numbers with gaps into floats
        if holds_lists(cells):
            raise InputError(
                f"{self.origin}: the column {column!r} holds lists; give a row to each entry"
            )
        try:
            text = cells.astype(str)
        except UnicodeError as error:
            raise InputError(f"{self.origin}: the column {column!r} is not text") from error
        if text.str[:1].str.isspace().any() or text.str[-1:].str.isspace().any():
            text = text.str.strip()  # only then, as a column of abstracts is costly to copy
        return text.mask(blank) if (blank := text == "").any() else text

    def ids(self, column: str) -> pd.Series:
        ids = self.text(column)
        if ids.isna().any():
            row = ids.isna().idxmax()
            others = ", ".join(map(str, self.frame.loc[row].dropna()))
            raise self.error(row, f"the {column} is blank in {others[:80]!r}")
        if self._separator and (broken := ids.str.contains("\n", regex=False)).any():
            row = broken.idxmax()
            raise self.error(row, f"a stray quotation mark joins lines into {ids[row][:80]!r}")
        return ids

    def is_numeric(self, column: str) -> bool:
        """Whether it is meant to hold numbers, so that any other cell in it is a mistake."""
        cells = self.cells(column)
        if is_numeric_dtype(cells):
            return True
        try:
            text = self.text(column).dropna()
        except InputError:  # it holds lists or bytes
            return False
        return text.empty or text.str.fullmatch(ANY_NUMBER).mean() >= NUMERIC_SHARE

    def markers(self, column: str) -> pd.Series:
        """Which cells say that there is no number, as NaN, n/a and #DIV/0! do."""
        if is_numeric_dtype(self.cells(column)):
            return pd.Series(False, self.frame.index)
        return self.text(column).str.fullmatch(MARKER)

    def percents(self, column: str) -> pd.Series:
        """Which cells are written with a percent sign."""
        if is_numeric_dtype(self.cells(column)):
            return pd.Series(False, self.frame.index)
        return self.text(column).str.endswith(("%", "％"))

    def flags_or_numbers(self, column: str) -> np.ndarray:
        """1 and 0 for a column of true and false, or else its numbers. Markers are blank."""
        text = ascii_digits(self.text(column).mask(self.markers(column)))
        if not text.dropna().str.fullmatch(f"(?i:true|false)|{ANY_NUMBER}").all():
            raise InputError(f"{self.origin}: the column {column!r} holds words")
        if text.dropna().str.fullmatch("(?i:true|false)").all():
            return text.str.lower().map({"true": 1, "false": 0}).to_numpy(float)
        return self.numbers([column], markers_are_blank=True)[:, 0]

    def numbers(self, columns: Sequence[str], markers_are_blank: bool = False) -> np.ndarray:
        """Rows × columns of finite numbers, with NaN for blank cells."""
        values = np.empty((len(self), len(columns)))
        written: dict[int, pd.Series] = {}
        for place, column in enumerate(columns):
            if is_numeric_dtype(cells := self.cells(column)):
                values[:, place] = cells.to_numpy(float, na_value=np.nan)
            else:
                written[place] = self.text(column).reset_index(drop=True)
        if written:
            # One pass over all columns: they must agree on the decimal mark.
            text = pd.concat(written).dropna()
            text = text[~text.str.fullmatch(MARKER)] if markers_are_blank else text
            values[:, list(written)] = np.nan
            places, rows = (text.index.get_level_values(level) for level in (0, 1))
            values[rows, places] = self._parsed(text, columns)
        if np.isinf(values).any():
            row, place = np.argwhere(np.isinf(values))[0]
            raise self.error(self.frame.index[row], f"{columns[place]} is infinite")
        return values

    def _parsed(self, text: pd.Series, columns: Sequence[str]) -> np.ndarray:
        def refuse(wrong: pd.Series, problem: str) -> None:
            if wrong.any():
                place, row = cell = wrong.idxmax()
                shown = f"{text[cell][:80]!r} in column {columns[place]!r}"
                raise self.error(self.frame.index[row], f"{shown} {problem}")

        return parse_numbers(text, self._decimal, "," if self._separator == ";" else ".", refuse)

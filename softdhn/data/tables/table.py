"""A user's table, whose errors name the file, the row and the value."""

import copy
import re
from collections.abc import Hashable, Mapping, Sequence

import numpy as np
import pandas as pd
import pyarrow
from pandas.api.types import is_float_dtype, is_numeric_dtype
from pyarrow import compute

from softdhn.data.tables.cells import (
    ANY_NUMBER,
    MISSING_NUMBER,
    Decimal,
    ascii_digits,
    column_key,
    holds_lists,
    parse_numbers,
)
from softdhn.utils.errors import InputError, some_names

NUMERIC_SHARE = 0.25  # of a column's cells that are numbers, for it to be meant as numeric
_UNNAMED = re.compile(r"(Unnamed: \d+)?")


class Table:
    """Cells by column. Columns are found whatever their letter case and surrounding space.

    Args:
        origin: What errors call the table, such as its file.
        frame: Its index holds the row numbers that a spreadsheet would show. Blank rows and
            columns with no name are dropped.
        decimal: The decimal mark, if the user stated it.
        separator: What separated the cells, if they came from a text file.
    """

    def __init__(
        self, origin: str, frame: pd.DataFrame, decimal: Decimal | None = None, separator: str = ""
    ) -> None:
        self.origin = origin
        self._decimal = decimal
        self._separator = separator
        names = pd.Index([str(name).strip() for name in frame.columns], dtype=str)
        is_named = np.array([not _UNNAMED.fullmatch(name) for name in names], dtype=bool)
        self.unnamed_columns = int(frame.loc[:, ~is_named].notna().any().sum())
        frame = frame.set_axis(names, axis=1).loc[:, is_named]
        is_filled = frame.notna().any(axis=1)
        self.frame = frame if is_filled.all() else frame[is_filled]
        self._names_by_key: dict[str, list[str]] = {}
        for name in frame.columns:
            self._names_by_key.setdefault(column_key(name), []).append(name)

    @classmethod
    def from_frame(
        cls, origin: str, frame: pd.DataFrame, decimal: Decimal | None = None
    ) -> "Table":
        """A table of a user's data frame. Rows count from 1, and a named index is a column."""
        if not isinstance(frame, pd.DataFrame):
            raise InputError(f"{origin} must be a pandas DataFrame; got a {type(frame).__name__}")
        if any(name is not None and name not in frame.columns for name in frame.index.names):
            frame = frame.reset_index()
        return cls(origin, frame.set_axis(pd.RangeIndex(1, len(frame) + 1)), decimal)

    def __len__(self) -> int:
        return len(self.frame)

    def __contains__(self, column: str) -> bool:
        return bool(self._names(column))

    def has_one(self, column: str) -> bool:
        """Whether exactly one column has that name."""
        return len(self._names(column)) == 1

    def has_text(self, column: str) -> bool:
        """Whether exactly one column has that name, and it holds no lists."""
        return self.has_one(column) and not holds_lists(self.cells(column))

    def _names(self, column: str) -> list[str]:
        names = self._names_by_key.get(column_key(column), [])
        return names if names and names[0] in self.frame else []

    def only(self, rows: pd.Series) -> "Table":
        """The same table with only the rows that are marked true."""
        return self._with_frame(self.frame[rows])

    def head(self, count: int) -> "Table":
        """The same table with only its first rows."""
        return self._with_frame(self.frame.head(count))

    def with_columns(self, columns: Mapping[str, pd.Series]) -> "Table":
        """The same table with other cells in some of its columns."""
        table = self._with_frame(self.frame.copy(deep=False))
        for column, cells in columns.items():
            table.frame[self.cells(column).name] = cells.array
        return table

    def without(self, columns: Sequence[str]) -> "Table":
        """The same table without those columns."""
        return self._with_frame(self.frame[self.columns_besides(*columns)])

    def with_row_for_each(self, column: str) -> "Table":
        """A row for each entry of that column's lists. Each keeps the number of its row."""
        return self._with_frame(self.frame.explode(self.cells(column).name))

    def _with_frame(self, frame: pd.DataFrame) -> "Table":
        table = copy.copy(self)
        table.frame = frame
        return table

    def columns_besides(self, *known: str) -> list[str]:
        """The names of all the other columns."""
        keys = {column_key(name) for name in known}
        return [name for name in self.frame.columns if column_key(name) not in keys]

    def note_other_columns(self, used: Sequence[str], notes: list[str]) -> None:
        """Notes that the columns besides `used` are ignored, if there are any."""
        if others := self.columns_besides(*used):
            notes.append(f"columns, ignored, in {self.origin}: {some_names(others)}")

    def error(self, row: Hashable, problem: str) -> InputError:
        """An error about one row, for the caller to raise."""
        return InputError(f"{self.origin}, row {row}: {problem}")

    def cells(self, column: str) -> pd.Series:
        """A column as it is stored. It must be there, and only once."""
        matches = self._names(column)
        if not matches:
            found = ", ".join(self.frame.columns[:20])
            raise InputError(f"{self.origin} has no column {column!r}; it has: {found}")
        if len(matches) > 1:
            raise InputError(f"{self.origin} has {len(matches)} columns named {column!r}")
        return self.frame[matches[0]]

    def text(self, column: str) -> pd.Series:
        """A column as trimmed text, with blank cells missing."""
        cells = self.cells(column)
        if _holds_whole_floats(cells):  # pandas turns whole numbers with gaps into floats
            cells = cells.astype("Int64")
        if holds_lists(cells):
            raise InputError(
                f"{self.origin}: the column {column!r} holds lists; give a row to each entry"
            )
        try:
            text = cells.astype(str)
        except UnicodeError as error:
            raise InputError(f"{self.origin}: the column {column!r} is not text") from error
        # A column of abstracts is costly to copy, so it is changed only where it must be.
        if _is_tidy(text):
            return text
        text = text.str.strip()
        return text.mask(text == "")

    def ids(self, column: str) -> pd.Series:
        """A column as text in which no cell may be blank."""
        ids = self.text(column)
        if ids.isna().any():
            row = ids.isna().idxmax()
            others = ", ".join(map(str, self.frame.loc[row].dropna()))
            raise self.error(row, f"the {column} is blank in {others[:80]!r}")
        if self._separator:
            spans_lines = ids.str.contains("\n", regex=False)
            if spans_lines.any():
                row = spans_lines.idxmax()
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
        return self.text(column).str.fullmatch(MISSING_NUMBER)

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
        """Rows × columns of finite numbers, with NaN for blank cells.

        Args:
            markers_are_blank: Whether cells such as n/a are blank. Otherwise they are errors.
        """
        values = np.empty((len(self), len(columns)))
        as_text: dict[int, pd.Series] = {}
        for index, column in enumerate(columns):
            cells = self.cells(column)
            if is_numeric_dtype(cells):
                values[:, index] = cells.to_numpy(float, na_value=np.nan)
            else:
                as_text[index] = self.text(column).reset_index(drop=True)
        if as_text:
            # One pass over all columns: they must agree on the decimal mark.
            text = pd.concat(as_text).dropna()
            if markers_are_blank:
                text = text[~text.str.fullmatch(MISSING_NUMBER)]
            values[:, list(as_text)] = np.nan
            indices = text.index.get_level_values(0)
            rows = text.index.get_level_values(1)
            values[rows, indices] = self._parse(text, columns)
        if np.isinf(values).any():
            row, index = np.argwhere(np.isinf(values))[0]
            raise self.error(self.frame.index[row], f"{columns[index]} is infinite")
        return values

    def _parse(self, text: pd.Series, columns: Sequence[str]) -> np.ndarray:
        """The numbers in `text`, which is indexed by column and row."""

        def refuse(is_wrong: pd.Series, problem: str) -> None:
            if is_wrong.any():
                index, row = is_wrong.idxmax()
                shown = f"{text[index, row][:80]!r} in column {columns[index]!r}"
                raise self.error(self.frame.index[row], f"{shown} {problem}")

        usual: Decimal = "," if self._separator == ";" else "."
        return parse_numbers(text, self._decimal, usual, refuse)


def _is_tidy(text: pd.Series) -> bool:
    """Whether no cell is empty, or starts or ends with a space.

    It asks Arrow itself, as pandas' string methods take a millisecond however few the cells are.
    """
    cells = pyarrow.array(text)
    faults = [
        compute.equal(compute.binary_length(cells), 0),
        compute.utf8_is_space(compute.utf8_slice_codeunits(cells, 0, 1)),
        compute.utf8_is_space(compute.utf8_slice_codeunits(cells, -1)),
    ]
    return not any(compute.any(fault).as_py() for fault in faults)


def _holds_whole_floats(cells: pd.Series) -> bool:
    if not is_float_dtype(cells):
        return False
    numbers = cells.dropna()
    return bool(((numbers % 1 == 0) & (numbers.abs() < 2**53)).all())

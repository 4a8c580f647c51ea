"""Reading a table from CSV, TSV or Parquet, and writing CSV that is safe in a spreadsheet."""

import csv
import re
from collections.abc import Sequence
from pathlib import Path
from typing import TextIO

import pandas as pd
import pyarrow

from softdhn.data.table import Decimal, Table, column_key
from softdhn.errors import InputError
from softdhn.files import open_text, replacing

SUFFIXES = (".csv", ".tsv", ".csv.gz", ".tsv.gz", ".parquet")
SEPARATORS = ",;\t|"
HEADER_WITHIN = 50  # lines
LONGEST_CELL = 1_000_000  # characters

_FORMULA = r"[=+\-@\t\r]"
_PLAIN_NUMBER = r"[+-]\d+(?:\.\d+)?"


def read_table(
    path: Path, required: Sequence[str], encoding: str = "utf-8", decimal: Decimal | None = None
) -> Table:
    """The table whose header is the first row that names every `required` column."""
    if path.suffix.lower() == ".parquet":
        try:
            return Table.from_frame(str(path), pd.read_parquet(path))
        except (pyarrow.ArrowException, OSError) as error:
            raise InputError(f"cannot read {path} as Parquet: {error}") from error
    with open_text(path, encoding) as text:
        above, separator = _find_header(path, text, required)
        cells = read_cells(path, text, separator, skipped=above)
    header = cells.iloc[0].fillna("")
    body = cells[(cells.fillna("") != header).any(axis=1)]  # joined files repeat their header
    return Table(str(path), body.set_axis(header.tolist(), axis=1), decimal, separator)


def read_cells(path: Path, text: TextIO, separator: str, skipped: int = 0) -> pd.DataFrame:
    """Every cell below the `skipped` lines as trimmed text, indexed by row number."""
    text.seek(0)
    for _ in range(skipped):
        text.readline()
    try:
        cells = pd.read_csv(
            text,
            sep=separator,
            header=None,
            dtype=str,
            na_filter=False,
            skip_blank_lines=False,
            skipinitialspace=True,
        )
    except pd.errors.ParserError as error:
        raise InputError(f"{path}, {_explained(error, separator, skipped)}") from error
    cells.index += skipped + 1
    for column in cells:
        trimmed = cells[column].str.strip()
        if (lengths := trimmed.str.len()).max() > LONGEST_CELL:
            raise InputError(
                f"{path}, row {lengths.idxmax()}: a cell is over {LONGEST_CELL:,} characters long"
            )
        cells[column] = trimmed.where(trimmed != "")
    return cells


def write_csv(frame: pd.DataFrame, path: Path) -> None:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    guarded = frame.set_axis(_guarded(pd.Series(frame.columns, dtype=str)).tolist(), axis=1)
    guarded = guarded.apply(lambda cells: _guarded(cells) if cells.dtype == "str" else cells)
    with replacing(path) as scratch:
        guarded.to_csv(scratch, index=False, float_format="%.7g", lineterminator="\n")


def _guarded(text: pd.Series) -> pd.Series:
    return text.mask(text.str.match(_FORMULA) & ~text.str.fullmatch(_PLAIN_NUMBER), "'" + text)


def _find_header(path: Path, text: TextIO, required: Sequence[str]) -> tuple[int, str]:
    """How many lines stand above the header, and its separator."""
    wanted, first = {column_key(name) for name in required}, ""
    for above in range(HEADER_WITHIN):
        line = text.readline(csv.field_size_limit())
        first = first or line.strip()
        splits = {
            separator: next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
            for separator in SEPARATORS
        }
        fitting = [mark for mark, names in splits.items() if wanted <= set(map(column_key, names))]
        if fitting:
            return above, max(fitting, key=lambda separator: len(splits[separator]))
    seen = f"it starts with {first[:80]!r}" if first else "it is empty"
    raise InputError(f"{path} has no header row that names {', '.join(required)}; {seen}")


def _explained(error: Exception, separator: str, skipped: int) -> str:
    if found := re.search(r"Expected (\d+) fields in line (\d+), saw (\d+)", str(error)):
        expected, row, seen = map(int, found.groups())
        return (
            f"row {row + skipped}: {seen} cells where the first row has {expected}. "
            f"Put quotation marks around a cell that holds {separator!r}"
        )
    if found := re.search(r"EOF inside string starting at row (\d+)", str(error)):
        return f"row {int(found[1]) + skipped + 1}: a quotation mark is never closed"
    return str(error).strip()

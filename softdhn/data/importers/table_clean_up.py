"""Taking out of an imported table what a spreadsheet, a chat, R or pandas put into it."""

import csv
import io
import re
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from softdhn.bibliography.dialects import PLAIN, SCOPUS, WEB_OF_SCIENCE, dialect_of
from softdhn.bibliography.exports import Export
from softdhn.bibliography.recognition import database_of
from softdhn.bibliography.record import Damage, Row
from softdhn.bibliography.table_rows import find_sheet, is_workbook
from softdhn.data.accidents import Accidents
from softdhn.data.clean_up import is_not_data
from softdhn.data.importers.identifiers import DOI
from softdhn.data.labels import commonest_first
from softdhn.data.notes import note
from softdhn.data.tables.number_text import Decimal, is_number
from softdhn.data.tables.table import Table, column_key, holds_lists
from softdhn.data.tables.table_files import read_table
from softdhn.utils.errors import InputError
from softdhn.utils.files import open_text

_QUOTED = r'"(?:[^"]|"")*+"'
_BARE_NA = re.compile(rf"({_QUOTED})|(?<![^,;\t\n])NA(?![^,;\t\n])")
_WHOLE_CELL_DOI = rf"(?i)^(?:https?://(?:dx\.)?doi\.org/|doi:? ?)?({DOI.pattern})$"
_FRACTION = r"-?\d+\.(?:[1-9]|\d\d+)"
_WHOLE_NUMBER = r"^(-?\d+)\.0$"


def read_clean_table(
    path: Path, named: Sequence[str], encoding: str, decimal: Decimal | None, accidents: Accidents
) -> Table:
    """The table that has the `named` columns. A known export is pointed out, also in an error."""
    is_text = path.is_file() and path.suffix.lower() not in (".xlsx", ".parquet")
    database = database_of(path, encoding) if is_text else None
    try:
        table = _irregular_export(path, encoding, decimal) if database else None
        if table is None or not all(name in table for name in named):
            table = read_table(path, named, encoding, decimal)
    except InputError as error:
        raise InputError(f"{error}. {_hint(path, database)}" if database else str(error)) from error
    dialect = dialect_of(table.frame.columns) or PLAIN
    if database := database or (dialect.name if dialect != PLAIN else None):
        accidents.notes.append(_hint(path, database))
    table = _with_r_blanks(table, path, encoding, accidents) if is_text else table
    return _without_stray_rows(table, named, accidents)


def _hint(path: Path, database: str) -> str:
    return (
        f"{path.name} looks like an export of {database}, which `softdhn data import "
        "bibliography` reads better, with no column named"
    )


def _irregular_export(path: Path, encoding: str, decimal: Decimal | None) -> Table | None:
    """Web of Science does not quote, and Scopus writes rows that are wider than their header."""
    export = Export(str(path), path, encoding)
    sheet = None if is_workbook(export) else find_sheet(export, None)
    rows = list(sheet.rows()) if sheet and sheet.dialect in (WEB_OF_SCIENCE, SCOPUS) else []
    if not sheet or not rows or any(isinstance(row, Damage) for row in rows):
        return None
    cells = {int(row.where.split()[-1]): row.cells for row in rows if isinstance(row, Row)}
    names = {column_key(name): name for name in sheet.header if name.strip()}
    frame = pd.DataFrame(list(cells.values()), list(cells), list(names), dtype=str)
    frame = frame.apply(lambda column: column.str.strip()).replace("", None)
    return Table(str(path), frame.rename(columns=names), decimal, sheet.separator)


def _without_stray_rows(table: Table, named: Sequence[str], accidents: Accidents) -> Table:
    """Without Markdown's fences, and a row of totals at the end."""
    text = [
        name for name in table.frame if table.has_one(name) and not holds_lists(table.cells(name))
    ]
    last = table.only(table.frame.index.isin(table.frame.index[-3:]))
    stray = []
    for row in last.frame.index:
        cells = pd.Series([last.text(name)[row] for name in text], text, dtype=str).dropna()
        # A member may be called Total, but then the row says more of its group.
        words = cells[[not is_number(cell) for cell in cells]]
        is_stray = len(words) and is_not_data(words).all() and not accidents.is_meant(words.iloc[0])
        if is_stray and not _is_like_the_others(table, named, words):
            stray.append(row)
    if stray:
        rows = ", ".join(map(str, stray))
        accidents.notes.append(
            f"a row of totals or a Markdown fence, dropped: {table.origin}, row {rows}"
        )
    return table.only(~table.frame.index.isin(stray))


def _is_like_the_others(table: Table, named: Sequence[str], words: pd.Series) -> bool:
    """Whether the word stands in a named column of other rows too."""
    cells = [table.text(name) for name in named if not holds_lists(table.cells(name))]
    return any((column.iloc[:-3] == words.iloc[0]).any() for column in cells)


def _with_r_blanks(table: Table, path: Path, encoding: str, accidents: Accidents) -> Table:
    """R quotes all text, and writes a blank as a bare NA. In any other file, NA is text."""
    text_cells = table.frame.select_dtypes("str")
    if not (text_cells == "NA").any(axis=None):
        return table
    with open_text(path, encoding) as file:
        text = file.read()
    bare = re.sub(rf"{_QUOTED}|\b(?:NA|NaN|TRUE|FALSE|Inf)\b|\de", "", text)
    if not (header := re.match(rf"{_QUOTED}([,;\t])", text)) or re.search(r"[^\W\d]", bare):
        return table
    csv.field_size_limit(max(csv.field_size_limit(), len(text)))
    names, *rows = csv.reader(io.StringIO(_BARE_NA.sub(r"\1", text)), delimiter=header[1])
    blank = pd.DataFrame(rows, index=range(2, len(rows) + 2)).eq("")
    blank = blank.rename(columns=dict(enumerate(map(str.strip, names))))
    blank = blank.loc[:, ~blank.columns.duplicated()]
    blank = blank.reindex(table.frame.index, columns=table.frame.columns, fill_value=False)
    count = (blank & table.frame.notna()).sum(axis=None)
    note(accidents.notes, count, f"cells that R wrote as NA, read as blank, in {table.origin}")
    table.frame = table.frame.mask(blank)
    if (table.frame.select_dtypes("str") == "NA").any(axis=None):  # it was quoted
        accidents.take_as_meant(["NA"])
    return table.only(table.frame.notna().any(axis=1))


def one_id_each(ids: pd.Series, what: str, notes: list[str]) -> pd.Series:
    """A DOI in any case or form is one id, and so are pandas' `1.0` and `1`, and ids that look the
    same on a screen. Others stay apart."""
    spellings = commonest_first(ids).to_series()
    dois = spellings.str.extract(_WHOLE_CELL_DOI, expand=False).str.lower()
    keys = dois.fillna(spellings.str.replace(_WHOLE_NUMBER, r"\1", regex=True))
    # Beside 1.1 and 1.2, 1.0 is a number of its own.
    is_renamed = dois.isna() & (keys != spellings) & (not spellings.str.fullmatch(_FRACTION).any())
    keys = keys.str.normalize("NFC").str.replace("\xa0", " ")
    changed = keys.duplicated(keep=False) | is_renamed
    if not changed.any():
        return ids
    chosen = spellings.groupby(keys).transform("first").where(dois.notna(), keys)
    chosen = chosen.where(changed, spellings)
    note(
        notes,
        (chosen != spellings).sum(),
        f"{what} respelled, such as 1 for 1.0",
    )
    return ids.map(chosen).astype(str)

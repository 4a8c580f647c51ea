"""Taking out of an imported table what a spreadsheet, a chat, R or pandas put into it."""

import csv
import io
import re
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from softdhn.data.assembly import note
from softdhn.data.clean_up import is_not_data
from softdhn.data.labels import commonest_first
from softdhn.data.tables.table import Table, holds_lists, is_number
from softdhn.files import open_text

_QUOTED = r'"(?:[^"]|"")*+"'
_BARE_NA = re.compile(rf"({_QUOTED})|(?<![^,;\t\n])NA(?![^,;\t\n])")
_DOI = r"(?i)^(?:https?://(?:dx\.)?doi\.org/|doi:? ?)?(10\.\d{4,9}/\S+)$"
_WHOLE_NUMBER = r"^(-?\d+)\.0$"


def without_stray_rows(table: Table, named: Sequence[str], notes: list[str]) -> Table:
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
        if len(words) and is_not_data(words).all() and not _is_like_the_others(table, named, words):
            stray.append(row)
    if stray:
        rows = ", ".join(map(str, stray))
        notes.append(f"a row of totals or a Markdown fence, dropped: {table.origin}, row {rows}")
    return table.only(~table.frame.index.isin(stray))


def _is_like_the_others(table: Table, named: Sequence[str], words: pd.Series) -> bool:
    """Whether the word stands in a named column of other rows too."""
    cells = [table.text(name) for name in named if not holds_lists(table.cells(name))]
    return any((column.iloc[:-3] == words.iloc[0]).any() for column in cells)


def with_r_blanks(table: Table, path: Path, encoding: str, notes: list[str]) -> Table:
    """R quotes all text, and writes a blank as a bare NA. In any other file, NA is text."""
    text_cells = table.frame.select_dtypes("str")
    if path.suffix.lower() in (".xlsx", ".parquet") or not (text_cells == "NA").any(axis=None):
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
    note(notes, count, f"cells that R wrote as NA, read as blank, in {table.origin}")
    table.frame = table.frame.mask(blank)
    return table.only(table.frame.notna().any(axis=1))


def one_id_each(ids: pd.Series, what: str, notes: list[str]) -> pd.Series:
    """A DOI in any case or form is one id, and so are `1` and pandas' `1.0`. Others stay apart."""
    spellings = commonest_first(ids).to_series()
    dois = spellings.str.extract(_DOI, expand=False).str.lower()
    keys = dois.fillna(spellings.str.replace(_WHOLE_NUMBER, r"\1", regex=True))
    if keys.is_unique:
        return ids
    note(
        notes, keys.duplicated().sum(), f"{what} in another form (a DOI's case, 1.0 for 1), merged"
    )
    chosen = spellings.groupby(keys).transform("first").where(dois.notna(), keys)
    return ids.map(chosen.where(keys.duplicated(keep=False), spellings)).astype(str)

"""Writing tables as the sheets of a workbook, in which text is never a formula."""

import math
import re
from collections.abc import Mapping
from io import BytesIO
from pathlib import Path
from typing import Any

import pandas as pd
import xlsxwriter
from pandas.api.types import is_float_dtype, is_numeric_dtype

from softdhn.utils.figures import xml_text

MOST_ROWS = 1_048_575  # a sheet's limit, below its header


def write_workbook(path: Path, sheets: Mapping[str, pd.DataFrame]) -> None:
    """A table that is too long for one sheet goes on in the next."""
    content = BytesIO()  # so that a full disk is an OSError, and not XlsxWriter's own
    with xlsxwriter.Workbook(content, {"constant_memory": True, "use_zip64": True}) as workbook:
        for name, table in sheets.items():
            # XlsxWriter escapes control characters in cells, but not in a sheet's name.
            allowed = re.sub(r"[][:*?/\\']", " ", xml_text(name))
            for part, start in enumerate(range(0, max(len(table), 1), MOST_ROWS)):
                title = allowed[:27] + (f" {part + 1}" if part else "")
                _write_sheet(workbook, title, table.iloc[start : start + MOST_ROWS])
    path.write_bytes(content.getbuffer())


def _write_sheet(workbook: Any, name: str, table: pd.DataFrame) -> None:
    sheet = workbook.add_worksheet(name)
    decimals = workbook.add_format({"num_format": "0.000"})
    sheet.set_row(0, None, workbook.add_format({"bold": True}))
    for column, (header, cells) in enumerate(table.items()):
        longest = 0 if is_numeric_dtype(cells) else max(map(len, cells.dropna()[:500]), default=0)
        width = min(max(longest, len(str(header)) + 3, 9), 100 if table.shape[1] < 6 else 32) + 1
        sheet.set_column(column, column, width, decimals if is_float_dtype(cells) else None)
        _write_text(sheet, 0, column, str(header))
    for row, values in enumerate(table.itertuples(index=False, name=None), 1):
        for column, value in enumerate(values):
            if isinstance(value, str):
                _write_text(sheet, row, column, value)
            elif math.isfinite(value):
                sheet.write_number(row, column, round(value, 6))
    sheet.freeze_panes(1, 0)
    if table.shape[1] > 1:
        sheet.autofilter(0, 0, len(table), table.shape[1] - 1)


def _write_text(sheet: Any, row: int, column: int, text: str) -> None:
    if text.startswith("<r>"):  # XlsxWriter would take it for its own markup
        sheet.write_rich_string(row, column, text[0], text[1], text[2:])
    else:
        sheet.write_string(row, column, text)

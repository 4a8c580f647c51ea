"""The tables of vertices, hyperedges and topics, and writing tables as a workbook."""

import math
import re
from collections.abc import Mapping
from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xlsxwriter
from pandas.api.types import is_float_dtype, is_numeric_dtype

from softdhn.profiles.topics.estimate import Estimate
from softdhn.profiles.topics.keywords import topic_keywords
from softdhn.profiles.wording import bin_names_at, confidences, known_topics, likeliest, titles
from softdhn.utils.figures import xml_text

MOST_ROWS = 1_048_575  # a sheet's limit, below its header
LONGEST_SHEET_NAME = 27  # Excel's 31, less room for a number


def vertex_table(estimate: Estimate) -> pd.DataFrame:
    """The table of profiles.csv. The most active vertex is first."""
    dataset = estimate.dataset
    columns: dict[str, Any] = {
        "vertex": dataset.vertices,
        "name": dataset.vertex_names,
        "hyperedges": estimate.activity,
        "known": estimate.known_counts,
        "radius": estimate.radii,
    }
    if estimate.positions:
        columns["mean"] = estimate.shares @ np.array(estimate.positions)
    else:
        columns["main_topic"] = bin_names_at(estimate.main_topics, estimate.bin_names)
    shares = np.where(estimate.shares.any(1, keepdims=True), estimate.shares, np.nan)
    table = beside_shares(columns, shares, estimate.bin_names)
    return table.iloc[estimate.most_active_first].reset_index(drop=True)


def hyperedge_topic_table(estimate: Estimate) -> pd.DataFrame | None:
    """The table of hyperedge_topics.csv, if the hyperedges have topics."""
    shares = estimate.hyperedge_shares
    if shares is None:
        return None
    dataset = estimate.dataset
    is_known = estimate.is_known
    basis = np.select([is_known, shares.any(1)], ["known", "inferred"], "unknown")
    columns = {
        "hyperedge": dataset.hyperedges,
        "title": titles(dataset),
        # It is not called `topic`: given back to a run, the guesses would pass for labels.
        "main_topic": likeliest(shares, estimate.bin_names).mask(is_known, known_topics(dataset)),
        "basis": pd.array(basis, dtype=str),
        "confidence": np.where(is_known, 1, confidences(shares)),
    }
    return pd.DataFrame(columns)


def topic_table(estimate: Estimate, descriptions: Mapping[str, str]) -> pd.DataFrame | None:
    """A row for each topic. A hyperedge is shared between its topics, or by its probabilities."""
    shares = estimate.hyperedge_shares
    if shares is None:
        return None
    names = estimate.bin_names
    keywords = topic_keywords(estimate)
    columns = {
        "topic": names,
        "description": [descriptions.get(name, "") for name in names],
        "hyperedges": shares.sum(0),
        "known": shares[estimate.is_known].sum(0),
        "precision": np.nan if estimate.precision is None else estimate.precision,
        "recall": np.nan if estimate.recall is None else estimate.recall,
        "telling_words": [", ".join(keywords.get(name, ())) for name in names],
    }
    return pd.DataFrame(columns)


def beside_shares(columns: Mapping[str, Any], shares: np.ndarray, names: list[str]) -> pd.DataFrame:
    """Some columns, and then one for each bin. A bin is marked if it has the name of a column."""
    headers = [f"{name} (bin)" if name in columns else name for name in names]
    return pd.concat([pd.DataFrame(dict(columns)), pd.DataFrame(shares, columns=headers)], axis=1)


def write_workbook(path: Path, sheets: Mapping[str, pd.DataFrame]) -> None:
    """Writes a sheet for each table, or several for a long one. Text never becomes a formula."""
    content = BytesIO()  # so that a full disk is an OSError, and not XlsxWriter's own
    with xlsxwriter.Workbook(content, {"constant_memory": True, "use_zip64": True}) as workbook:
        for name, table in sheets.items():
            # XlsxWriter escapes control characters in cells, but not in a sheet's name.
            name = re.sub(r"[][:*?/\\']", " ", xml_text(name))[:LONGEST_SHEET_NAME]
            for number, start in enumerate(range(0, max(len(table), 1), MOST_ROWS), 1):
                title = f"{name} {number}" if start else name
                _write_sheet(workbook, title, table.iloc[start : start + MOST_ROWS])
    path.write_bytes(content.getbuffer())


def _write_sheet(workbook: Any, name: str, table: pd.DataFrame) -> None:
    sheet = workbook.add_worksheet(name)
    decimals = workbook.add_format({"num_format": "0.000"})
    sheet.set_row(0, None, workbook.add_format({"bold": True}))
    widest = 100 if table.shape[1] < 6 else 32
    for column, (header, cells) in enumerate(table.items()):
        width = min(_needed_width(str(header), cells), widest) + 1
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


def _needed_width(header: str, cells: pd.Series) -> int:
    """In characters, with room for the filter's button."""
    longest = 0 if is_numeric_dtype(cells) else max(map(len, cells.dropna()[:500]), default=0)
    return max(longest, len(header) + 3, 9)


def _write_text(sheet: Any, row: int, column: int, text: str) -> None:
    if text.startswith("<r>"):  # XlsxWriter would take it for its own markup
        sheet.write_rich_string(row, column, text[0], text[1], text[2:])
    else:
        sheet.write_string(row, column, text)

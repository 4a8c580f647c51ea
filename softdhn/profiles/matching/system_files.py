"""The exports of conference systems that are no plain table with a header, as data frames."""

import re
from collections.abc import Iterator
from pathlib import Path
from xml.etree.ElementTree import Element, ParseError

import pandas as pd
from defusedxml import DefusedXmlException
from defusedxml.ElementTree import parse

from softdhn.bibliography.submission_tables import distinct_names
from softdhn.data.tables.cells import is_number
from softdhn.data.tables.json_files import json_records
from softdhn.data.tables.reading import START_WITHIN, RowTest, read_grid
from softdhn.data.tables.table import Table
from softdhn.data.tables.workbooks import warn_of_unread_sheets
from softdhn.profiles.reports.roster import PROFILE_ID
from softdhn.utils.errors import InputError

_EXCEL = "{urn:schemas-microsoft-com:office:spreadsheet}"
LAST_COLUMN = 2**14  # as in Excel


def is_xml_workbook(path: Path) -> bool:
    """Whether it is a workbook in Excel 2003's XML, which CMT calls .xls."""
    if path.suffix.lower() != ".xls" or not path.is_file():
        return False
    with path.open("rb") as file:
        return _EXCEL.strip("{}").encode() in file.read(2**12)


def read_xml_workbook(path: Path, is_header: RowTest) -> pd.DataFrame:
    """The rows of all its sheets, such as one for each track, below each one's header."""
    try:
        sheets = parse(path).getroot().iter(f"{_EXCEL}Worksheet")
    except (ParseError, DefusedXmlException) as error:
        raise InputError(f"cannot read {path} as a workbook: {error}") from error
    records: list[dict[str, str]] = []
    unread = []
    for sheet in sheets:
        rows = [list(_cells_of(row)) for row in sheet.iter(f"{_EXCEL}Row")]
        start = next((k for k, row in enumerate(rows[:START_WITHIN]) if is_header(row)), None)
        if start is None:
            unread.append(sheet.get(f"{_EXCEL}Name", ""))
            continue
        width = max(map(len, rows))
        header = distinct_names(rows[start] + [""] * (width - len(rows[start])))
        records += [dict(zip(header, row, strict=False)) for row in rows[start + 1 :] if any(row)]
    if not records:
        raise InputError(f"{path} has no sheet with the header and the rows of such a table")
    warn_of_unread_sheets(path, unread)
    return pd.DataFrame(records, dtype=str)


def _cells_of(row: Element) -> Iterator[str]:
    """Blank cells are left out of the file, and the next one then has its place as `Index`."""
    count = 0
    for cell in row.findall(f"{_EXCEL}Cell"):
        index = cell.get(f"{_EXCEL}Index", "")
        place = min(int(index), LAST_COLUMN) if index.isdecimal() else count + 1
        yield from [""] * (place - count - 1)
        data = cell.find(f"{_EXCEL}Data")
        yield "" if data is None else "".join(data.itertext()).strip()
        count = place


def read_edges(path: Path, encoding: str) -> pd.DataFrame:
    """OpenReview's edges as pairs. A conflict is known by its invitation or its weight, -1."""
    rows = []
    for where, edge in json_records(path, encoding, "edges"):
        if not (isinstance(edge, dict) and edge.get("head") and edge.get("tail")):
            raise InputError(f"{path}, {where}: it is not an edge with a `head` and a `tail`")
        kind = str(edge.get("invitation")).rpartition("/")[2].lower()
        is_conflict = "conflict" in kind or (edge.get("weight") == -1 and "bid" not in kind)
        bid = "conflict" if is_conflict else edge.get("label")
        if not edge.get("ddate"):  # the time at which it was deleted
            rows.append((edge["head"], edge["tail"], bid or "blank"))
    return pd.DataFrame(rows, columns=["paper", "reviewer", "bid"], dtype=str)


def read_headless_pairs(
    path: Path, encoding: str, has_member_numbers: bool, is_of_bids: bool
) -> Table | None:
    """EasyChair's rows of a member and a paper, or OpenReview's of a paper and a profile.

    Either may have a bid as a third cell. In OpenReview's conflicts, that is a constraint.
    """

    def names_a_profile(row: list[str]) -> bool:
        return bool(PROFILE_ID.fullmatch(row[1]) or re.fullmatch(r"\S+@\S+", row[1]))

    def is_pair(row: list[str]) -> bool:
        if len(row) < 2 or any(row[3:]):
            return False
        return names_a_profile(row) or (has_member_numbers and all(map(is_number, row[:2])))

    grid = read_grid(path, is_pair, encoding)
    if grid is None or grid.cells.index[0] > 1:  # a header that is not understood may be above it
        return None
    cells = grid.cells
    is_filled = cells.notna().any().to_numpy()
    if is_filled[3:].any():
        return None
    cells = cells.iloc[:, : 3 if is_filled[2:].any() else 2]
    is_of_profiles = names_a_profile(cells.iloc[0].fillna("").tolist())
    header = ["paper", "reviewer", "bid"] if is_of_profiles else ["member #", "paper", "bid"]
    cells = cells.set_axis(header[: cells.shape[1]], axis=1)
    if "bid" in cells and not is_of_bids:
        bids = cells["bid"].fillna("conflict")
        if is_of_profiles:  # -1 is a conflict, 0 is nothing, and 1 forces a pair
            bids = bids.mask(pd.to_numeric(bids, errors="coerce") < 0, "conflict")
        cells = cells.assign(bid=bids)
    return Table(str(path), cells)

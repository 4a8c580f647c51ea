"""What the cells of a table hold: ids and names to compare, numbers to parse, and blanks."""

import re
import unicodedata
from collections.abc import Callable, Hashable, Iterable
from functools import reduce
from typing import Literal

import numpy as np
import pandas as pd
import pyarrow.compute
from pandas.api.types import is_list_like

Decimal = Literal[".", ","]

# Patterns for a cell that stands for a blank. They differ in what else the cell could be.
# What R, pandas and databases write for missing text.
MISSING_TEXT = "NA|N/A|None|nan|NaN|null"
# What Scopus and Web of Science write, such as "[No abstract available]".
NOT_AVAILABLE = r"(?i:\[no .{1,30} (?:available|found)\])"
# What programs and people write where they have no number.
MISSING_NUMBER = r"(?i:-?nan|n/?a|n\.a\.|<na>|null|none|\\n|[-–—?]|#[\w/]+[!?]|#n/?[av]|#error)"
# A blank where "None" and "NA" may be the names of classes.
MISSING_CLASS = r"[-–—?.…_/\s]+|(?i:#?n/a|n\.a\.|nan|null)"

TOTAL = r"(?i:(?:grand |sub)?totals?|sum):?"
_FENCE = r"(?:```|~~~)\w*"

_SPACES = " \u00a0\u202f"
# Web pages have their own minus sign, and East Asian keyboards their own digits.
_TYPESET = str.maketrans("−０１２３４５６７８９．，％－＋", "-0123456789.,%-+")


def column_key(name: Hashable) -> str:
    """The form in which column names are compared: without case or surrounding space."""
    return str(name).strip().casefold()


def holds_lists(cells: pd.Series) -> bool:
    """Whether any cell is a list, as those of a Parquet file or a data frame may be."""
    if isinstance(cells.dtype, pd.ArrowDtype):
        return pyarrow.types.is_nested(cells.dtype.pyarrow_dtype)
    return cells.dtype == object and any(map(is_list_like, cells))


def is_not_data(ids: pd.Series) -> pd.Series:
    """Which ids are those of a row of totals, or the fence of a Markdown code block."""
    return ids.str.fullmatch(f"{TOTAL}|{_FENCE}")


def join_texts(columns: Iterable[pd.Series]) -> pd.Series:
    """Each row's texts, joined by spaces. A row of blanks gives empty text."""
    filled = (column.fillna("") for column in columns)
    return reduce(lambda left, right: left + " " + right, filled).str.strip()


def indices_in(ids: pd.Series | pd.Index, known: pd.Series | pd.Index) -> np.ndarray:
    """Each id's first index in `known`, or -1. Unlike pandas, it makes no Python strings."""
    wanted = pyarrow.array(ids, pyarrow.large_string())
    among = pyarrow.array(known, pyarrow.large_string())
    return pyarrow.compute.index_in(wanted, among).fill_null(-1).to_numpy()


def is_among(ids: pd.Series, known: pd.Series) -> pd.Series:
    """Which ids are in `known`."""
    return pd.Series(indices_in(ids, known) >= 0, ids.index)


def commonest_first(values: pd.Series) -> pd.Index:
    """The distinct values by falling count. Ties are sorted, so the rows' order changes nothing."""
    return values.value_counts().sort_index().sort_values(ascending=False, kind="stable").index


def normalise_spelling(name: str) -> str:
    """The same text for names that differ only in letter case, spacing or Unicode form."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def spelling_key(names: pd.Index) -> pd.Index:
    """`normalise_spelling` of each name."""
    return pd.Index(list(map(normalise_spelling, names)), dtype=str)


def loose_key(ids: pd.Series | pd.Index) -> pd.Series:
    """Like `spelling_key`, and also the same for `1` and `1.0`, and with a final stop or none."""
    text = pd.Series(ids, dtype=str).str.normalize("NFKC").str.casefold()
    text = text.str.replace(r"^(-?\d+)[.,]0+$", r"\1", regex=True)
    return text.str.replace(r"\s+", " ", regex=True).str.strip(" .,;:。\"'")


def unify_spellings(names: pd.Series) -> pd.Series:
    """Gives the names that have one `spelling_key` their commonest spelling."""
    spellings = commonest_first(names)
    commonest = spellings.to_series().groupby(spelling_key(spellings)).transform("first")
    return names.map(commonest).astype(str)


def match_spellings(ids: pd.Series, known: pd.Series | pd.Index) -> pd.Series:
    """Respells each id that is not in `known`, if exactly one there has its `loose_key`."""
    is_unknown = (indices_in(ids, known) < 0) & ids.notna().to_numpy()
    if not is_unknown.any():
        return ids
    spellings = pd.Series(known, dtype=str).drop_duplicates()
    keys = loose_key(spellings)
    is_unique = ~keys.duplicated(keep=False)
    matches = indices_in(loose_key(ids[is_unknown]), keys[is_unique])
    is_matched = matches >= 0
    rows = np.flatnonzero(is_unknown)[is_matched]
    result = ids.copy()
    result.iloc[rows] = spellings[is_unique].array[matches[is_matched]]
    return result


def _number_pattern(mark: str, thousands: str) -> str:
    """For a number with that decimal mark, and perhaps thousands, an exponent or a percent sign."""
    whole = f"(?:[0-9]+|[1-9][0-9]{{0,2}}(?:[{thousands}{_SPACES}][0-9]{{3}})+)"
    digits = f"(?:{whole}(?:[{mark}][0-9]*)?|[{mark}][0-9]+)"
    return f"[+-]?{digits}(?:[eE][+-]?[0-9]+)?(?:[{_SPACES}]?%)?"


_OTHER_MARK = {".": ",", ",": "."}
_NUMBER = {mark: _number_pattern(mark, other) for mark, other in _OTHER_MARK.items()}
ANY_NUMBER = f"(?:{'|'.join(_NUMBER.values())})"


def is_number(text: str) -> bool:
    """Whether the text is a number with either decimal mark."""
    return bool(re.fullmatch(ANY_NUMBER, text))


def ascii_digits(cells: pd.Series) -> pd.Series:
    """The cells with typeset signs and full-width digits as their ASCII forms."""
    is_typeset = cells.str.contains("[−０-９]")
    if not is_typeset.any():
        return cells
    return cells.mask(is_typeset, cells[is_typeset].str.translate(_TYPESET))


def parse_numbers(
    text: pd.Series,
    stated: Decimal | None,
    usual: Decimal,
    refuse: Callable[[pd.Series, str], None],
) -> np.ndarray:
    """Reads numbers as people write them. All must have the same decimal mark.

    Args:
        stated: The decimal mark, if the user gave it.
        usual: The mark to assume where no cell shows which is meant.
        refuse: Gets a mask of the cells that have a problem, and raises if there are any.
    """
    text = ascii_digits(text)
    fits = {mark: text.str.fullmatch(pattern) for mark, pattern in _NUMBER.items()}
    refuse(~fits["."] & ~fits[","], "is not a number; leave it blank if it is unknown")
    # The cells that can be read in only one way settle the decimal mark.
    certain = [mark for mark, other in _OTHER_MARK.items() if (fits[mark] & ~fits[other]).any()]
    decimal = stated or (certain[0] if certain else usual)
    thousands = _OTHER_MARK[decimal]
    refuse(~fits[decimal], f"does not use the decimal mark {decimal!r}")
    if not (stated or certain):
        refuse(
            text.str.contains(thousands, regex=False),
            "may hold a decimal mark or a thousands separator; set the `decimal` option",
        )
    plain = text.str.replace(f"[{thousands}{_SPACES}%]", "", regex=True).str.replace(",", ".")
    return plain.astype(float).to_numpy() / np.where(text.str.endswith("%"), 100, 1)

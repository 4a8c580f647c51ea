"""TODO."""

import re
import unicodedata
from collections.abc import Callable, Hashable
from typing import Literal

import numpy as np
import pandas as pd
import pyarrow.compute
from pandas.api.types import is_list_like


def column_key(name: Hashable) -> str:
    """Column names match whatever their letter case and surrounding space."""
    return str(name).strip().casefold()


def spelling_key(names: pd.Index) -> pd.Index:
    """Equal for names that differ only in letter case, spacing or Unicode form."""
    keys = [" ".join(unicodedata.normalize("NFKC", name).casefold().split()) for name in names]
    return pd.Index(keys, dtype=str)


def indices_in(ids: pd.Series | pd.Index, known: pd.Series | pd.Index) -> np.ndarray:
    """Each id's first place in `known`, or -1. pandas would make a Python string of every one."""
    wanted, among = (pyarrow.array(each, pyarrow.large_string()) for each in (ids, known))
    return pyarrow.compute.index_in(wanted, among).fill_null(-1).to_numpy()


def holds_lists(cells: pd.Series) -> bool:
    if isinstance(cells.dtype, pd.ArrowDtype):
        return pyarrow.types.is_nested(cells.dtype.pyarrow_dtype)
    return cells.dtype == object and any(map(is_list_like, cells))


def is_among(ids: pd.Series, known: pd.Series) -> pd.Series:
    return pd.Series(indices_in(ids, known) >= 0, ids.index)


def unify_spellings(topics: pd.Series) -> pd.Series:
    """Topics that differ only in letter case, spacing or form get their commonest spelling."""
    spellings = commonest_first(topics)
    firsts = spellings.to_series().groupby(spelling_key(spellings)).transform("first")
    return topics.map(firsts).astype(str)


def commonest_first(values: pd.Series) -> pd.Index:
    """Ties are in sorted order, so the order of the rows changes nothing."""
    return values.value_counts().sort_index().sort_values(ascending=False, kind="stable").index


TOTAL = r"(?i:(?:grand |sub)?totals?|sum):?"
_FENCE = r"(?:```|~~~)\w*"


def loose_key(ids: pd.Series | pd.Index) -> pd.Series:
    """Equal for `1` and `1.0`, and whatever the case, spacing, Unicode form or final stop."""
    text = pd.Series(ids, dtype=str).str.normalize("NFKC").str.casefold()
    text = text.str.replace(r"^(-?\d+)[.,]0+$", r"\1", regex=True)
    return text.str.replace(r"\s+", " ", regex=True).str.strip(" .,;:。\"'")


def match_spellings(ids: pd.Series, known: pd.Series | pd.Index) -> pd.Series:
    """`ids`, each in its spelling among `known`, if it is not there and only one is like it."""
    unknown = (indices_in(ids, known) < 0) & ids.notna().to_numpy()
    if not unknown.any():
        return ids
    spellings = pd.Series(known, dtype=str).drop_duplicates()
    keys = loose_key(spellings)
    alone = ~keys.duplicated(keep=False)
    places = indices_in(loose_key(ids[unknown]), keys[alone])
    result = ids.copy()
    result.iloc[np.flatnonzero(unknown)[places >= 0]] = spellings[alone].array[places[places >= 0]]
    return result


def is_not_data(ids: pd.Series) -> pd.Series:
    """Which ids are those of a row of totals, or the fence of a Markdown code block."""
    return ids.str.fullmatch(f"{TOTAL}|{_FENCE}")


Decimal = Literal[".", ","]

_SPACES = " \u00a0\u202f"
_WHOLE = "(?:[0-9]+|[1-9][0-9]{0,2}(?:[THOUSANDS][0-9]{3})+)"
_SPELLED = f"[+-]?(?:{_WHOLE}(?:[MARK][0-9]*)?|[MARK][0-9]+)(?:[eE][+-]?[0-9]+)?(?:[{_SPACES}]?%)?"
_NUMBER = {  # by its decimal mark
    mark: _SPELLED.replace("MARK", mark).replace("THOUSANDS", other + _SPACES)
    for mark, other in (".,", ",.")
}
ANY_NUMBER = "(?:{})".format("|".join(_NUMBER.values()))
_TYPESET = str.maketrans("−０１２３４５６７８９．，％－＋", "-0123456789.,%-+")
# What programs and people write where they have no number.
MARKER = r"(?i:-?nan|n/?a|n\.a\.|<na>|null|none|\\n|[-–—?]|#[\w/]+[!?]|#n/?[av]|#error)"


def is_number(text: str) -> bool:
    return bool(re.fullmatch(ANY_NUMBER, text))


def ascii_digits(cells: pd.Series) -> pd.Series:
    """Web pages have their own minus sign, and East Asian keyboards their own digits."""
    typeset = cells.str.contains("[−０-９]")
    return cells.mask(typeset, cells[typeset].str.translate(_TYPESET)) if typeset.any() else cells


def parse_numbers(
    text: pd.Series,
    stated: Decimal | None,
    usual: Decimal,
    refuse: Callable[[pd.Series, str], None],
) -> np.ndarray:
    """`refuse` gets the cells that have a problem, and raises if there are any."""
    text = ascii_digits(text)
    reads = {mark: text.str.fullmatch(pattern) for mark, pattern in _NUMBER.items()}
    refuse(~reads["."] & ~reads[","], "is not a number; leave it blank if it is unknown")
    # The cells that can be read in only one way settle the decimal mark.
    certain = [mark for mark, other in (".,", ",.") if (reads[mark] & ~reads[other]).any()]
    decimal = stated or (certain[0] if certain else usual)
    thousands = "." if decimal == "," else ","
    refuse(~reads[decimal], f"does not use the decimal mark {decimal!r}")
    if not (stated or certain):
        refuse(
            text.str.contains(thousands, regex=False),
            "may hold a decimal mark or a thousands separator; set the `decimal` option",
        )
    plain = text.str.replace(f"[{thousands}{_SPACES}%]", "", regex=True).str.replace(",", ".")
    return plain.astype(float).to_numpy() / np.where(text.str.endswith("%"), 100, 1)

"""Numbers as people write them: either decimal mark, thousands separators or a percent sign."""

import re
from collections.abc import Callable
from typing import Literal

import numpy as np
import pandas as pd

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


def in_ascii(cells: pd.Series) -> pd.Series:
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
    text = in_ascii(text)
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

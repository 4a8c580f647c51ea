"""Telling accidents of spreadsheets and exports from data.

An importer mends them. In a dataset folder they are only reported, as its content must not change.
"""

import numpy as np
import pandas as pd

from softdhn.data.tables.table import places_of

_TOTAL = r"(?i:(?:grand |sub)?totals?|sum):?"
_FENCE = r"(?:```|~~~)\w*"
_NOT_A_BIN = rf"(?i:weights?)|{_TOTAL}"
FEWEST_ROWS = 4  # in fewer, one column may be the sum of the others by chance


def loose_key(ids: pd.Series | pd.Index) -> pd.Series:
    """Equal for `1` and `1.0`, and whatever the case, spacing, Unicode form or final stop."""
    text = pd.Series(ids, dtype=str).str.normalize("NFKC").str.casefold()
    text = text.str.replace(r"^(-?\d+)[.,]0+$", r"\1", regex=True)
    return text.str.replace(r"\s+", " ", regex=True).str.strip(" .,;:。\"'")


def respelled(ids: pd.Series, known: pd.Series | pd.Index) -> pd.Series:
    """`ids`, each in its spelling among `known`, if it is not there and only one is like it."""
    unknown = (places_of(ids, known) < 0) & ids.notna().to_numpy()
    if not unknown.any():
        return ids
    spellings = pd.Series(known, dtype=str).drop_duplicates()
    keys = loose_key(spellings)
    alone = ~keys.duplicated(keep=False)
    places = places_of(loose_key(ids[unknown]), keys[alone])
    result = ids.copy()
    result.iloc[np.flatnonzero(unknown)[places >= 0]] = spellings[alone].array[places[places >= 0]]
    return result


def is_not_data(ids: pd.Series) -> pd.Series:
    """Which ids are those of a row of totals, or the fence of a Markdown code block."""
    return ids.str.fullmatch(f"{_TOTAL}|{_FENCE}")


def not_bins(counts: pd.DataFrame) -> dict[str, str]:
    """The columns of a labels table that look like no bin, each with the reason."""
    named = counts.columns[counts.columns.str.fullmatch(_NOT_A_BIN)]
    found = dict.fromkeys(named, "has the name of a weight or a total")
    others = counts.drop(columns=named)
    rows = others.to_numpy()[others.any(axis=1)]
    if len(rows) >= FEWEST_ROWS and rows.shape[1] > 2:
        halves = (rows / 2).sum(1, keepdims=True)
        is_sum = np.isclose(rows, halves, rtol=0.011, atol=0).all(0)  # shares may be rounded
        if is_sum.sum() == 1 and len(np.unique(rows, axis=0)) >= FEWEST_ROWS:
            found[others.columns[is_sum][0]] = "is the sum of the others"
    return found

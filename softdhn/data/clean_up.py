"""Telling the ids that spreadsheets and exports respell or add from those of the data."""

import numpy as np
import pandas as pd

from softdhn.data.tables.table import places_of

TOTAL = r"(?i:(?:grand |sub)?totals?|sum):?"
_FENCE = r"(?:```|~~~)\w*"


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
    return ids.str.fullmatch(f"{TOTAL}|{_FENCE}")

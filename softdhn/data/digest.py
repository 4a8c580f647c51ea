"""A short checksum of a dataset's content. Stored files hold these, so it cannot change."""

import hashlib
from collections.abc import Iterable

import numpy as np
import pandas as pd


def digest(values: Iterable[object]) -> str:
    sha = hashlib.sha256()
    for value in values:
        if isinstance(value, pd.Index | pd.Series):  # as `ascii` writes a list, without holding it
            sha.update(b"[")
            for start in range(0, len(value), 10_000):
                cells = pd.Series(value.array[start : start + 10_000]).fillna("").tolist()
                sha.update((", " * bool(start) + ascii(cells)[1:-1]).encode())
            sha.update(b"]")
        else:
            sha.update(value.tobytes() if isinstance(value, np.ndarray) else ascii(value).encode())
        sha.update(b"\0")
    return sha.hexdigest()[:16]

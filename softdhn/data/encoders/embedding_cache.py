"""Embeddings on disk, by their model and the digest of their text. No text is kept."""

import hashlib
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress

import numpy as np

from softdhn.utils.cache import cache_folder


class EmbeddingCache:
    """A damaged, full or read-only cache only costs time."""

    def __init__(self, model_version: str) -> None:
        self._path = cache_folder() / "embeddings" / f"{model_version}.sqlite"

    def read(self, texts: Sequence[str]) -> dict[str, np.ndarray]:
        """Of the texts that it has."""
        found = {}
        with suppress(sqlite3.Error, OSError), self._opened() as database:
            for text in texts:
                query = "SELECT vector FROM embeddings WHERE digest = ?"
                if row := database.execute(query, [_digest(text)]).fetchone():
                    found[text] = np.frombuffer(row[0], "<f4")
        return found

    def write(self, texts: Sequence[str], vectors: np.ndarray) -> None:
        rows = zip(map(_digest, texts), map(bytes, vectors.astype("<f4")), strict=True)
        with suppress(sqlite3.Error, OSError), self._opened() as database:
            database.executemany("INSERT OR IGNORE INTO embeddings VALUES (?, ?)", rows)

    @contextmanager
    def _opened(self) -> Iterator[sqlite3.Connection]:
        self._path.parent.mkdir(parents=True, exist_ok=True)
        with closing(sqlite3.connect(self._path)) as database, database:
            database.execute("CREATE TABLE IF NOT EXISTS embeddings (digest PRIMARY KEY, vector)")
            yield database


def _digest(text: str) -> bytes:
    return hashlib.sha256(text.encode(errors="replace")).digest()

"""Text as embeddings, by a sentence-transformers model, with a cache on disk."""

import hashlib
import math
import os
import sqlite3
import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import pairwise
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pandas as pd

from softdhn.data.attributes import Attributes
from softdhn.data.encoders.base import ColumnEncoder, standardise
from softdhn.data.encoders.hub import ENGLISH_ENCODER, model_folder, version_of
from softdhn.data.encoders.numbers import VectorEncoder
from softdhn.utils.cache import cache_folder
from softdhn.utils.errors import InputError
from softdhn.utils.progress import progress_bar

NO_ENCODER = "none"
# docs/performance.md compares batch sizes.
CPU_BATCH = 4
GPU_BATCH = 128
SAVED_TOGETHER = 128  # texts; an interruption loses no more
LEAST_VOCABULARY = 0.9  # of a model's embeddings; it may have a few to spare
# E5's models declare no prompt, but their cards show these two. They ask for the first before
# every text that is compared by likeness or used as a feature.
CARD_PROMPTS = "query: ", "passage: "

# How a text is read. A paper is a document and a topic's name is a query: each is read whole, after
# the model's prompt for it. Checkpoints of format 3 were trained on the opening, with no prompt.
Reading = Literal["document", "query", "opening"]


class SentenceEncoder:
    """Embeds texts. Thread-safe.

    Nothing is downloaded until a text is encoded, nor loaded until one is not in the cache.

    Args:
        name: A model on Hugging Face's hub, or a folder.
        copy: A folder with that model's files, which are then sought nowhere else.
    """

    def __init__(
        self, name: str | os.PathLike[str] = ENGLISH_ENCODER, copy: Path | None = None
    ) -> None:
        folder = Path(name).expanduser()
        self.name = str(folder.absolute()) if folder.is_dir() else os.fspath(name)
        self._copy = copy
        self._lock = threading.Lock()  # a tokeniser cannot be shared by threads

    @classmethod
    def named(cls, name: str | os.PathLike[str] | None) -> "SentenceEncoder | None":
        """The encoder that an `encoder` option names, or None for "none"."""
        return None if name is None or str(name).lower() == NO_ENCODER else cls(name)

    def encode(
        self, texts: Iterable[str], cache: bool = True, reading: Reading = "document"
    ) -> np.ndarray:
        """A row of length 1 for each text, and of zeros for one that is blank or missing.

        Without `cache`, nothing of the texts reaches the disk.
        """
        cleaned = [" ".join(text.split()) if isinstance(text, str) else "" for text in texts]
        distinct = list(filter(None, dict.fromkeys(cleaned)))
        store = EmbeddingCache(f"{version_of(self._folder)}-{reading}") if cache else None
        vectors = store.read(distinct) if store else {}
        # A batch is padded to its longest text, so texts of like length go together.
        missing = sorted((text for text in distinct if text not in vectors), key=len, reverse=True)
        with progress_bar(shown=len(missing) > SAVED_TOGETHER) as bar:
            task = bar.add_task("Encoding texts", total=len(missing))
            for start in range(0, len(missing), SAVED_TOGETHER):
                batch = missing[start : start + SAVED_TOGETHER]
                rows = self._computed(batch, reading)
                vectors.update(zip(batch, rows, strict=True))
                if store:
                    store.write(batch, rows)
                bar.advance(task, len(batch))
        example = vectors[distinct[0]] if distinct else self._computed([""], reading)[0]
        blank = np.zeros_like(example)
        return np.array([vectors.get(text, blank) for text in cleaned]).reshape(-1, len(blank))

    def _computed(self, texts: list[str], reading: Reading) -> np.ndarray:
        """Runs the model. A text that is longer than it reads is the mean of its passages."""
        with self._lock:
            if reading == "opening":
                return _unit_rows(self._embedded(texts, None))
            prompt = self._prompt(reading)
            passages = [self._passages(text, prompt) for text in texts]
            rows = self._embedded([passage for of_text in passages for passage in of_text], prompt)
        starts = np.cumsum([0, *map(len, passages[:-1])])
        return _unit_rows(np.add.reduceat(_unit_rows(rows), starts))

    def _prompt(self, reading: Reading) -> str | None:
        """What to put before a text. None leaves it to the model's default, if it has one."""
        declared = self._model.prompts
        if not any(declared.values()):
            return self._card_prompt
        names = ["query"] if reading == "query" else ["document", "passage", "corpus"]
        return next(filter(None, map(declared.get, names)), None)

    @cached_property
    def _card_prompt(self) -> str | None:
        """The prompt that the model's card shows, as those of E5 do."""
        card = self._folder / "README.md"
        text = card.read_text("utf-8", errors="replace") if card.is_file() else ""
        return CARD_PROMPTS[0] if all(f'"{prompt}"' in text for prompt in CARD_PROMPTS) else None

    def _passages(self, text: str, prompt: str | None) -> list[str]:
        """The fewest equal parts that the model can read."""
        tokenizer = self._model.tokenizer
        if not getattr(tokenizer, "is_fast", False):  # a table of words, which has no limit
            return [text]
        room = self._model.max_seq_length - len(tokenizer(prompt or "")["input_ids"])
        pieces = tokenizer(
            text, add_special_tokens=False, return_offsets_mapping=True, verbose=False
        )["offset_mapping"]
        count = math.ceil(len(pieces) / room)
        cuts = [pieces[part * len(pieces) // count][0] for part in range(1, count)]
        return [text[start:end] for start, end in pairwise([0, *cuts, len(text)])]

    def _embedded(self, texts: list[str], prompt: str | None) -> np.ndarray:
        """The model's output, from a GPU if there is one with room, and else from the CPU."""
        options = {"prompt": prompt, "show_progress_bar": False}
        if self._device != "cpu":
            try:
                return self._model.encode(
                    texts, batch_size=GPU_BATCH, device=self._device, **options
                )
            except RuntimeError as error:
                if "out of memory" not in str(error):  # as CUDA, MPS and XPU all word it
                    raise
                self._device = "cpu"
        self._model.to("cpu")
        if has_bfloat16():
            self._model.bfloat16()
        return self._model.encode(texts, batch_size=CPU_BATCH, device="cpu", **options)

    @cached_property
    def _device(self) -> str:
        from sentence_transformers.util import get_device_name

        return get_device_name()

    @cached_property
    def _folder(self) -> Path:
        return self._copy or model_folder(self.name)

    @cached_property
    def _model(self) -> Any:
        import torch
        import transformers
        from sentence_transformers import SentenceTransformer

        transformers.logging.disable_progress_bar()
        folder = str(self._folder)
        try:
            with torch.random.fork_rng(devices=[]):  # a fit must not depend on what was cached
                model = SentenceTransformer(folder, device="cpu", local_files_only=True)
            _require_its_vocabulary(model)
        except Exception as error:  # a folder can be wrong in many ways
            raise InputError(
                f"{folder} is not a whole sentence-transformers model "
                f"({str(error).splitlines()[0]}). Give --encoder another, or use --encoder none"
            ) from error
        return model


def has_bfloat16() -> bool:
    """Whether the processor multiplies in bfloat16. Where it is emulated, float32 is faster."""
    import torch

    abilities = torch.cpu.get_capabilities()
    return bool(abilities.get("amx_bf16") or abilities.get("avx512_bf16"))


def _require_its_vocabulary(model: Any) -> None:
    """Refuses a tokeniser whose files are missing or cut short, as it still loads."""
    transformer = model.transformers_model
    if transformer is None:
        return
    known = len(model.tokenizer)
    expected = transformer.get_input_embeddings().num_embeddings
    if known < LEAST_VOCABULARY * expected:
        raise ValueError(f"its tokeniser knows {known:,} of its {expected:,} word pieces")


def _unit_rows(rows: np.ndarray) -> np.ndarray:
    rows = rows.astype(np.float32)
    return rows / np.linalg.norm(rows, axis=1, keepdims=True).clip(min=1e-12)


class EmbeddingCache:
    """One model's embeddings on disk, by the digest of their text. No text is kept.

    A damaged, full or read-only cache only costs time.
    """

    def __init__(self, model_version: str) -> None:
        self._path = cache_folder() / "embeddings" / f"{model_version}.sqlite"

    def read(self, texts: Sequence[str]) -> dict[str, np.ndarray]:
        """The embeddings of those of the texts that it has."""
        found = {}
        with suppress(sqlite3.Error, OSError), self._connect() as database:
            for text in texts:
                query = "SELECT vector FROM embeddings WHERE digest = ?"
                if row := database.execute(query, [_digest(text)]).fetchone():
                    found[text] = np.frombuffer(row[0], "<f4")
        return found

    def write(self, texts: Sequence[str], vectors: np.ndarray) -> None:
        rows = zip(map(_digest, texts), map(bytes, vectors.astype("<f4")), strict=True)
        with suppress(sqlite3.Error, OSError), self._connect() as database:
            database.executemany("INSERT OR IGNORE INTO embeddings VALUES (?, ?)", rows)

    @contextmanager
    def _connect(self) -> Iterator[sqlite3.Connection]:
        self._path.parent.mkdir(parents=True, exist_ok=True)
        with closing(sqlite3.connect(self._path)) as database, database:
            database.execute("CREATE TABLE IF NOT EXISTS embeddings (digest PRIMARY KEY, vector)")
            yield database


def _digest(text: str) -> bytes:
    return hashlib.sha256(text.encode(errors="replace")).digest()


shared_encoder = cache(SentenceEncoder)  # a served model loads it once


@dataclass
class EmbeddingEncoder(ColumnEncoder):
    """A text column's embeddings as features, scaled as `VectorEncoder` does a user's own."""

    kind = "embeddings"

    model: str
    mean: list[float]
    scale: float
    reading: Reading = "opening"  # checkpoints of format 3 do not say

    @classmethod
    def fit(cls, text: pd.Series, model: str) -> "EmbeddingEncoder":
        spread = VectorEncoder.fit("text", _embedded(text, model, "document"))
        return cls(model, spread.mean, spread.scale, "document")

    def missing_columns(self, attributes: Attributes) -> list[str]:
        return ["text"] if attributes.text is None else []

    def transform(self, attributes: Attributes, warnings: list[str]) -> np.ndarray:
        assert attributes.text is not None
        vectors = _embedded(attributes.text, self.model, self.reading)
        return standardise(vectors, np.array(self.mean), self.scale)[0]


def _embedded(text: pd.Series, model: str, reading: Reading) -> np.ndarray:
    vectors = shared_encoder(model).encode(text, reading=reading)
    vectors[~vectors.any(1)] = np.nan  # a blank counts as the mean
    return vectors

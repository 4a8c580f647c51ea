"""Text as embeddings, by a sentence-transformers model."""

import os
import threading
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from softdhn.data.encoders.embedding_cache import EmbeddingCache
from softdhn.data.encoders.hub import model_folder, version_of
from softdhn.errors import InputError
from softdhn.progress import progress_bar

# docs/encoder.md compares the candidates, and the batch sizes.
DEFAULT_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
NO_ENCODER = "none"
CPU_BATCH, GPU_BATCH = 4, 128
SAVED_TOGETHER = 128  # texts; an interruption loses no more


class SentenceEncoder:
    """Nothing is downloaded until a text is encoded, nor loaded until one is not in the cache.

    Args:
        name: A model on Hugging Face's hub, or a folder.
    """

    def __init__(self, name: str | os.PathLike[str] = DEFAULT_ENCODER) -> None:
        own = Path(name).expanduser()
        self.name = str(own.absolute()) if own.is_dir() else os.fspath(name)
        self._one_at_a_time = threading.Lock()  # a tokeniser cannot be shared by threads

    @classmethod
    def named(cls, name: str | os.PathLike[str] | None) -> "SentenceEncoder | None":
        """From the value of an `encoder` option."""
        return None if name is None or str(name).lower() == NO_ENCODER else cls(name)

    def encode(self, texts: Iterable[str], cache: bool = True) -> np.ndarray:
        """A row of length 1 for each text, and of zeros for one that is blank or missing.

        Without `cache`, nothing of the texts reaches the disk.
        """
        cleaned = [" ".join(text.split()) if isinstance(text, str) else "" for text in texts]
        distinct = list(filter(None, dict.fromkeys(cleaned)))
        store = EmbeddingCache(version_of(self._folder)) if cache else None
        vectors = store.read(distinct) if store else {}
        # A batch is padded to its longest text, so texts of like length go together.
        missing = sorted((text for text in distinct if text not in vectors), key=len, reverse=True)
        with progress_bar(shown=len(missing) > SAVED_TOGETHER) as bar:
            task = bar.add_task("Encoding texts", total=len(missing))
            for start in range(0, len(missing), SAVED_TOGETHER):
                rows = self._computed(some := missing[start : start + SAVED_TOGETHER])
                vectors.update(zip(some, rows, strict=True))
                if store:
                    store.write(some, rows)
                bar.advance(task, len(some))
        blank = np.zeros_like(vectors[distinct[0]] if distinct else self._computed([""])[0])
        return np.array([vectors.get(text, blank) for text in cleaned]).reshape(-1, len(blank))

    def _computed(self, texts: list[str]) -> np.ndarray:
        with self._one_at_a_time:
            batch = CPU_BATCH if self._model.device.type == "cpu" else GPU_BATCH
            rows = self._model.encode(texts, batch_size=batch, show_progress_bar=False)
        rows = rows.astype(np.float32)
        return rows / np.linalg.norm(rows, axis=1, keepdims=True).clip(min=1e-12)

    @cached_property
    def _folder(self) -> Path:
        return model_folder(self.name)

    @cached_property
    def _model(self) -> Any:
        """On a GPU if there is one, which sentence-transformers sees to."""
        import torch
        import transformers
        from sentence_transformers import SentenceTransformer

        transformers.logging.disable_progress_bar()
        folder = str(self._folder)
        try:
            with torch.random.fork_rng(devices=[]):  # a fit must not depend on what was cached
                model = SentenceTransformer(folder, local_files_only=True)
        except Exception as error:  # a folder can be wrong in many ways
            raise InputError(
                f"{folder} is not a whole sentence-transformers model "
                f"({str(error).splitlines()[0]}). Give --encoder another, or use --encoder none"
            ) from error
        return model.bfloat16() if model.device.type == "cpu" and has_bfloat16() else model


def has_bfloat16() -> bool:
    """Whether the processor multiplies in bfloat16. Where it is emulated, float32 is faster."""
    import torch

    abilities = torch.cpu.get_capabilities()
    return bool(abilities.get("amx_bf16") or abilities.get("avx512_bf16"))

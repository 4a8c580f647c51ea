"""Importing the heavy libraries quickly, in a process that is softdhn's own."""

import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from types import SimpleNamespace
from typing import Any


@contextmanager
def importing(lightning: bool = False) -> Iterator[None]:
    """The garbage collector would spend seconds on the objects of libraries that stay loaded."""
    gc.disable()
    try:
        if lightning and "transformers" not in sys.modules:
            _import_torchmetrics_alone()
        yield
    finally:
        gc.freeze()
        gc.enable()


def _import_torchmetrics_alone() -> None:
    """For its BERTScore, which we never use, it would import transformers and take seconds."""
    stand_in: Any = SimpleNamespace(AutoModel=None, AutoTokenizer=None)
    sys.modules["transformers"] = stand_in
    try:
        import torchmetrics  # noqa: F401
    finally:
        del sys.modules["transformers"]

"""Reading text, and writing a file so that an interruption never leaves half of it."""

import codecs
import gzip
import json
import os
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import TextIO

from softdhn.errors import InputError

LONGEST_LINE = 10_000_000  # characters


def text_encoding(name: str) -> str:
    """The standard spelling of an encoding's name."""
    try:
        "a".encode(name)
    except LookupError as error:
        raise InputError(f"{name!r} is not a text encoding") from error
    return codecs.lookup(name).name


@contextmanager
def open_text(path: Path, encoding: str = "utf-8") -> Iterator[TextIO]:
    """The text of a plain or gzipped file. A failure to read it becomes an error that names it."""
    opener = gzip.open if path.suffix.lower() == ".gz" else open
    try:
        with opener(path, "rt", encoding="utf-8-sig" if encoding == "utf-8" else encoding) as text:
            yield text
    except UnicodeError as error:
        raise InputError(
            f"{path} is not {encoding} text. Save it as UTF-8, or set the `encoding` option "
            "(cp1252 or utf-16, for example)"
        ) from error
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(
            f"cannot read {path}: {getattr(error, 'strerror', '') or error}"
        ) from error


def numbered_lines(path: Path, encoding: str, strip: bool = True) -> Iterator[tuple[int, str]]:
    with open_text(path, encoding) as text:
        for number, line in enumerate(iter(partial(text.readline, LONGEST_LINE + 1), ""), 1):
            if len(line) > LONGEST_LINE:
                raise InputError(f"{path}, line {number} is over {LONGEST_LINE:,} characters long")
            yield number, line.strip() if strip else line.rstrip("\n")


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A scratch path that takes the place of `path` once the block ends without an error."""
    scratch = path.with_name(f".{os.getpid()}.{path.name}")
    try:
        yield scratch
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    with replacing(path) as scratch:
        scratch.write_text(text, encoding="utf-8")


def write_json(path: Path, content: object) -> None:
    write_text(path, json.dumps(content, indent=2) + "\n")

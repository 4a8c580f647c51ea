"""Reading text within limits, and writing a file so that no interruption leaves half of it."""

import codecs
import gzip
import json
import os
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache, partial
from pathlib import Path
from typing import TextIO

from softdhn.utils.errors import InputError, system_reason

LONGEST_LINE = 10_000_000  # characters
# Packed data may unpack to this many bytes, and this many for each of its own. Text gives 3 to 50.
PACKED_ALLOWANCE, PACKED_RATIO = 4 * 2**20, 200


def text_encoding(name: str) -> str:
    """The standard spelling of an encoding's name."""
    try:
        "a".encode(name)
    except (LookupError, ValueError) as error:
        raise InputError(f"{name!r} is not a text encoding") from error
    return codecs.lookup(name).name


@contextmanager
def open_text(path: Path, encoding: str = "utf-8") -> Iterator[TextIO]:
    """The text of a plain or gzipped file. A failure to read it becomes an error that names it."""
    opener = gzip.open if _is_gzip(path) else open
    try:
        unpacked_size(path)
        with opener(path, "rt", encoding="utf-8-sig" if encoding == "utf-8" else encoding) as text:
            yield text
    except UnicodeError as error:
        raise InputError(
            f"{path} is not {encoding} text. Save it as UTF-8, or set the `encoding` option "
            "(cp1252 or utf-16, for example)"
        ) from error
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"cannot read {path}: {system_reason(error)}") from error


def unpacked_size(path: Path) -> int:
    """In bytes. A gzip that expands past the limit is refused, before any of it is kept."""
    status = path.stat()
    if not _is_gzip(path):
        return status.st_size
    return _gunzipped_size(path.absolute(), status.st_size, status.st_mtime_ns)


def require_modest_zip(path: Path) -> None:
    """`zipfile` never unpacks more of a member than the size that it declares."""
    with zipfile.ZipFile(path) as archive:
        unpacked = sum(member.file_size for member in archive.infolist())
    _require_modest(path, path.stat().st_size, unpacked)


def _is_gzip(path: Path) -> bool:
    return path.suffix.lower() == ".gz"


@lru_cache(maxsize=64)  # a reader opens its file several times
def _gunzipped_size(path: Path, *_state: int) -> int:
    with path.open("rb") as packed, gzip.open(packed) as content:
        while content.read(2**20):
            _require_modest(path, packed.tell(), content.tell())
        return content.tell()


def _require_modest(path: Path, packed: int, unpacked: int) -> None:
    if unpacked > PACKED_ALLOWANCE + PACKED_RATIO * packed:
        raise InputError(
            f"{path} unpacks to over {PACKED_RATIO} times its size. If that is right, "
            + ("unpack it yourself" if path.suffix.lower() != ".xlsx" else "save it as .csv")
        )


def numbered_lines(path: Path, encoding: str, strip: bool = True) -> Iterator[tuple[int, str]]:
    with open_text(path, encoding) as text:
        for number, line in enumerate(iter(partial(text.readline, LONGEST_LINE + 1), ""), 1):
            if len(line) > LONGEST_LINE:
                raise InputError(f"{path}, line {number} is over {LONGEST_LINE:,} characters long")
            yield number, line.strip() if strip else line.rstrip("\n")


@contextmanager
def atomic_write(path: Path) -> Iterator[Path]:
    """A scratch path that takes the place of `path` once the block ends without an error."""
    scratch = path.with_name(f".{os.getpid()}.{path.name}")
    try:
        yield scratch
        scratch.replace(path)
    except (OSError, RuntimeError) as error:
        # A full disk's error names no file, and PyTorch wraps it in one of its own.
        cause = error if isinstance(error, OSError) else error.__context__
        if not isinstance(cause, OSError) or cause.filename not in (None, str(scratch)):
            raise
        reason = os.strerror(cause.errno) if cause.errno else str(cause)
        raise OSError(cause.errno, reason, str(path)) from error
    finally:
        scratch.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    with atomic_write(path) as scratch:
        scratch.write_text(text, encoding="utf-8")


def write_json(path: Path, content: object) -> None:
    write_text(path, json.dumps(content, indent=2) + "\n")


def is_uri(source: str | os.PathLike[str]) -> bool:
    """As models:/authors/1 is, and neither C:/models nor a file with such a name."""
    return ":/" in (text := os.fspath(source))[2:] and not Path(text).expanduser().exists()

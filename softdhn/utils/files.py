"""Reading text within limits, and writing a file so that no interruption leaves half of it."""

import codecs
import gzip
import hashlib
import io
import json
import os
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import lru_cache, partial
from itertools import count
from pathlib import Path
from typing import Any, Literal, TextIO

from softdhn.utils.errors import InputError, system_reason

LONGEST_LINE = 10_000_000  # characters
# A compressed file may unpack to this many bytes, and this many more for each of its own. Real
# text unpacks to between 3 and 50 times its size.
PACKED_ALLOWANCE = 4 * 2**20
PACKED_RATIO = 200

# What to do at bytes that are not text in the encoding: stop, or read them as U+FFFD.
DecodingErrors = Literal["strict", "replace"]


def text_encoding(name: str) -> str:
    """The standard spelling of an encoding's name."""
    try:
        "a".encode(name)
    except (LookupError, ValueError) as error:
        raise InputError(f"{name!r} is not a text encoding") from error
    return codecs.lookup(name).name


@contextmanager
def open_text(
    path: Path, encoding: str = "utf-8", errors: DecodingErrors = "strict"
) -> Iterator[TextIO]:
    """Opens a plain or gzipped text file. A failure to read it becomes an error that names it.

    A file that is marked as Unicode, as Excel and Windows mark theirs, is read as that, whatever
    `encoding` says.
    """
    opener: Any = gzip.open if _is_gzip(path) else open
    try:
        unpacked_size(path)
        with opener(path, "rb") as binary:
            marked = json.detect_encoding(binary.peek(4)[:4])  # plain "utf-8" if it has no mark
            if marked != "utf-8":
                encoding = marked
            yield io.TextIOWrapper(binary, encoding, errors)
    except UnicodeError as error:
        raise InputError(
            f"{path} is not {encoding.removesuffix('-sig')} text. Save it as UTF-8, or set the "
            "`encoding` option (cp1252 or gbk, for example)"
        ) from error
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"cannot read {path}: {system_reason(error)}") from error


def read_start(path: Path, encoding: str, characters: int) -> str:
    """The start of a text file, to tell its kind by. Bytes that are not text read as U+FFFD."""
    with open_text(path, encoding, "replace") as text:
        return text.read(characters)


def numbered_lines(
    path: Path, encoding: str, strip: bool = True, errors: DecodingErrors = "strict"
) -> Iterator[tuple[int, str]]:
    """Each line with its number. Without `strip`, a line loses only its line break."""
    with open_text(path, encoding, errors) as text:
        read_line = partial(text.readline, LONGEST_LINE + 1)
        for number, line in enumerate(iter(read_line, ""), 1):
            if len(line) > LONGEST_LINE:
                raise InputError(f"{path}, line {number} is over {LONGEST_LINE:,} characters long")
            yield number, line.strip() if strip else line.rstrip("\n")


def unpacked_size(path: Path) -> int:
    """The bytes of a file's content. A gzip that expands past the limit is refused."""
    status = path.stat()
    if not _is_gzip(path):
        return status.st_size
    return _gunzipped_size(path.absolute(), status.st_size, status.st_mtime_ns)


def check_zip_size(path: Path) -> None:
    """Refuses a zip archive that expands past the limit."""
    with zipfile.ZipFile(path) as archive:
        # `zipfile` never unpacks more of a member than the size that it declares.
        unpacked = sum(member.file_size for member in archive.infolist())
    _check_expansion(path, path.stat().st_size, unpacked)


def _is_gzip(path: Path) -> bool:
    return path.suffix.lower() == ".gz"


@lru_cache(maxsize=64)  # a reader opens its file several times
def _gunzipped_size(path: Path, *_state: int) -> int:
    with path.open("rb") as packed, gzip.open(packed) as content:
        while content.read(2**20):
            _check_expansion(path, packed.tell(), content.tell())
        return content.tell()


def _check_expansion(path: Path, packed: int, unpacked: int) -> None:
    if unpacked > PACKED_ALLOWANCE + PACKED_RATIO * packed:
        advice = "save it as .csv" if path.suffix.lower() == ".xlsx" else "unpack it yourself"
        raise InputError(
            f"{path} unpacks to over {PACKED_RATIO} times its size. If that is right, {advice}"
        )


@contextmanager
def atomic_write(path: Path) -> Iterator[Path]:
    """Gives a scratch path, which replaces `path` once the block ends without an error."""
    scratch = path.with_name(f".{os.getpid()}.{path.name}")
    try:
        yield scratch
        scratch.replace(path)
    except (OSError, RuntimeError) as error:
        cause = os_error_behind(error)
        # The error of a full disk names no file.
        if cause is None or cause.filename not in (None, str(scratch)):
            raise
        reason = os.strerror(cause.errno) if cause.errno else str(cause)
        raise OSError(cause.errno, reason, str(path)) from error
    finally:
        scratch.unlink(missing_ok=True)


def os_error_behind(error: Exception) -> OSError | None:
    """The error itself if it is the system's, or the one that PyTorch has wrapped in it."""
    cause = error if isinstance(error, OSError) else error.__context__
    return cause if isinstance(cause, OSError) else None


def write_text(path: Path, text: str) -> None:
    """Writes UTF-8 text atomically."""
    with atomic_write(path) as scratch:
        scratch.write_text(text, encoding="utf-8")


def write_json(path: Path, content: object) -> None:
    """Writes indented JSON atomically."""
    write_text(path, json.dumps(content, indent=2) + "\n")


def file_checksum(file: Path) -> str:
    """The SHA-256 of a file's content."""
    with file.open("rb") as content:
        return hashlib.file_digest(content, "sha256").hexdigest()


def free_path(
    folder: Path,
    prefix: str,
    suffix: str = "",
    first: int = 1,
    is_taken: Callable[[Path], bool] = os.path.lexists,
) -> Path:
    """The first path in `folder` that is not taken, with a number between `prefix` and `suffix`."""
    paths = (folder / f"{prefix}{number}{suffix}" for number in count(first))
    return next(path for path in paths if not is_taken(path))


def is_uri(source: str | os.PathLike[str]) -> bool:
    """Whether it is a URI such as models:/authors/1, and neither C:/models nor an existing file."""
    text = os.fspath(source)
    return ":/" in text[2:] and not Path(text).expanduser().exists()

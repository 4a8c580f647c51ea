"""The files of an import, out of their folders and archives."""

import shutil
import zipfile
from collections.abc import Generator, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path, PurePath
from tempfile import TemporaryDirectory

from softdhn.data.tables.workbooks import Worksheet, is_workbook, read_worksheets
from softdhn.utils.errors import InputError
from softdhn.utils.files import DecodingErrors, check_zip_size, numbered_lines, read_start


@dataclass(frozen=True)
class Export:
    """A file on disk, under the name that the user knows it by.

    `start` and `first_lines` serve to tell its kind, and so they read any file, even a PDF.
    `lines` stops at bytes that are not text in its encoding.
    """

    name: str
    path: Path
    encoding: str = "utf-8"
    is_optional: bool = False  # a folder may also hold a PDF or a note

    def start(self, characters: int) -> str:
        return read_start(self.path, self.encoding, characters)

    def first_lines(self, count: int) -> Iterator[tuple[int, str]]:
        return islice(self.lines("replace"), count)

    def lines(self, errors: DecodingErrors = "strict") -> Iterator[tuple[int, str]]:
        """Each line with its number."""
        for number, line in numbered_lines(self.path, self.encoding, strip=False, errors=errors):
            yield number, line.lstrip("\ufeff")  # in files that were joined, each began with one

    @cached_property
    def worksheets(self) -> list[Worksheet]:
        """The sheets of a workbook, read once. Any other file has none."""
        return read_worksheets(self.path) if is_workbook(self.path) else []

    @contextmanager
    def named_in_errors(self) -> Iterator[None]:
        """Makes errors give its name, and not the path of its copy out of an archive."""
        try:
            yield
        except InputError as error:
            raise InputError(str(error).replace(str(self.path), self.name)) from error


def exports_in(paths: Iterable[Path], encoding: str | None) -> Generator[Export, None, None]:
    """The files at, under or packed in `paths`.

    A member of an archive is on disk only until the next is asked for.
    """
    encoding = encoding or "utf-8"
    for path in paths:
        files = sorted(path.rglob("*")) if path.is_dir() else [path]
        for file in files:
            is_within = file != path
            if is_within and (file.is_dir() or _is_hidden(file.relative_to(path))):
                continue
            if file.suffix.lower() == ".zip":
                yield from _archive_members(file, encoding)
            else:
                yield Export(str(file), file, encoding, is_optional=is_within)


def _archive_members(path: Path, encoding: str) -> Iterator[Export]:
    try:
        check_zip_size(path)
        with zipfile.ZipFile(path) as archive, TemporaryDirectory() as scratch:
            for member in sorted(archive.infolist(), key=lambda member: member.filename):
                name = PurePath(member.filename)
                if member.is_dir() or _is_hidden(name):
                    continue
                copy = Path(scratch, "member" + name.suffix[:10])
                with archive.open(member) as packed, copy.open("wb") as unpacked:
                    shutil.copyfileobj(packed, unpacked)
                yield Export(f"{path}/{member.filename}", copy, encoding, is_optional=True)
    except InputError:
        raise
    except Exception as error:  # a damaged or locked archive fails in many ways
        raise InputError(f"cannot read {path} as a zip archive: {error}") from error


def _is_hidden(path: PurePath) -> bool:
    return any(part.startswith((".", "~$", "__MACOSX")) for part in path.parts)

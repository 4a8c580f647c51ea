"""A table of topics as the user gives it: a file, or a data frame."""

import codecs
import hashlib
import tempfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple, TypeVar

import pandas as pd

from softdhn.bibliography.topics import read_topic_table
from softdhn.data.tables.table import Table
from softdhn.utils.errors import InputError

Content = TypeVar("Content")


class GivenTable(NamedTuple):
    """`source` is what the log calls it, and `table.origin` what messages do."""

    source: str
    table: Table
    checksum: str

    @classmethod
    def read(cls, given: Path | pd.DataFrame, folder: Path | None, encoding: str) -> "GivenTable":
        """A file in the project's `folder` goes by its name there, so the folder can be moved."""
        if isinstance(given, pd.DataFrame):
            with tempfile.TemporaryDirectory() as scratch:
                given.to_csv(
                    path := Path(scratch, "topics.csv"), index=given.index.name is not None
                )
                _, table, checksum = cls.read(path, None, "utf-8")
            table.origin = "the data frame of topics"
            return cls(f"data frame {checksum[:8]}", table, checksum)
        table = read_own(read_topic_table, given, encoding)
        return cls(source_of(given, folder), table, checksum_of(given))

    def cells(self, column: str) -> dict[int, str]:
        """By row, those that are filled in. The column may be absent."""
        return self.table.text(column).dropna().to_dict() if self.table.has_one(column) else {}


def read_own(reader: Callable[[Path, str], Content], file: Path, encoding: str) -> Content:
    """A file of the user's own, whose encoding need not be the export's."""
    try:
        return reader(file, "utf-8" if _is_marked_as_utf8(file) else encoding)
    except InputError as error:
        if not isinstance(error.__cause__, UnicodeError):
            raise
        raise InputError(
            f'{file} is not {encoding} text. Save it as "CSV UTF-8" or as .xlsx, or add '
            "--topics-encoding cp1252 (Excel's plain CSV in Western Europe and the Americas)"
        ) from error


def source_of(file: Path, folder: Path | None) -> str:
    is_inside = folder and file.resolve().parent == folder.resolve()
    return file.name if is_inside else str(file.resolve())


def checksum_of(file: Path) -> str:
    with file.open("rb") as content:
        return hashlib.file_digest(content, "sha256").hexdigest()


def _is_marked_as_utf8(path: Path) -> bool:
    """As our forms are, whatever the encoding of the export."""
    with suppress(OSError), path.open("rb") as content:
        return content.read(3) == codecs.BOM_UTF8
    return False

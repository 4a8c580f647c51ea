"""The tables that a user gives to a project: of topics, of people and of institutions."""

import codecs
import tempfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import pandas as pd

from softdhn.bibliography.institutions.corrections import read_institutions
from softdhn.bibliography.thesaurus import read_people
from softdhn.bibliography.topics import read_topic_table
from softdhn.data.tables.table import Table
from softdhn.utils.errors import InputError
from softdhn.utils.files import file_checksum

Content = TypeVar("Content")


class TopicTable(NamedTuple):
    """A table of papers and their topics.

    Attributes:
        source: What the log calls it. Messages call it `table.origin`.
        checksum: By which a later run sees whether it has changed.
    """

    source: str
    table: Table
    checksum: str

    @classmethod
    def from_file(cls, file: Path, folder: Path | None, encoding: str) -> "TopicTable":
        """`folder` is the project's."""
        table = read_user_file(read_topic_table, file, encoding)
        return cls(source_name(file, folder), table, file_checksum(file))

    @classmethod
    def from_frame(cls, frame: pd.DataFrame) -> "TopicTable":
        """It is read as the file that it would make, so that both give the same result."""
        with tempfile.TemporaryDirectory() as scratch:
            file = Path(scratch, "topics.csv")
            frame.to_csv(file, index=frame.index.name is not None)
            _, table, checksum = cls.from_file(file, None, "utf-8")
        table.origin = "the data frame of topics"
        return cls(f"data frame {checksum[:8]}", table, checksum)

    def cells(self, column: str) -> dict[int, str]:
        """The filled cells of a column, by row. An absent column has none."""
        return self.table.text(column).dropna().to_dict() if self.table.has_one(column) else {}


class CorrectionTable(NamedTuple):
    """A file of `--people` or of `--institutions`.

    Attributes:
        kind: "people" or "institutions".
        rows: As the log keeps them: whether those named are the same, and then the cells.
    """

    kind: str
    origin: Path
    source: str
    checksum: str
    rows: list[list[Any]]

    @classmethod
    def from_file(
        cls, kind: str, file: Path, folder: Path | None, encoding: str
    ) -> "CorrectionTable":
        rows: list[tuple[Any, ...]]
        if kind == "people":
            rows = [row[:-1] for row in read_user_file(read_people, file, encoding)]
        else:
            read = read_user_file(read_institutions, file, encoding)
            rows = [(is_same, *names) for is_same, names in read]
        distinct = list(map(list, dict.fromkeys(rows)))
        return cls(kind, file, source_name(file, folder), file_checksum(file), distinct)


UserTable = TopicTable | CorrectionTable


def read_user_file(reader: Callable[[Path, str], Content], file: Path, encoding: str) -> Content:
    """Reads a file of the user's own, whose encoding need not be the export's."""
    try:
        return reader(file, "utf-8" if _is_marked_as_utf8(file) else encoding)
    except InputError as error:
        if not isinstance(error.__cause__, UnicodeError):
            raise
        raise InputError(
            f'{file} is not {encoding} text. Save it as "CSV UTF-8" or as .xlsx, or add '
            "--topics-encoding cp1252 (Excel's plain CSV in Western Europe and the Americas)"
        ) from error


def source_name(file: Path, folder: Path | None) -> str:
    """What the log calls a file. One in the project's folder has no path, so that can move."""
    is_inside = folder and file.resolve().parent == folder.resolve()
    return file.name if is_inside else str(file.resolve())


def _is_marked_as_utf8(path: Path) -> bool:
    """As our forms are, whatever the encoding of the export."""
    with suppress(OSError), path.open("rb") as content:
        return content.read(3) == codecs.BOM_UTF8
    return False

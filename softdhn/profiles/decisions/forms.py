"""The tables that the user has filled in or corrected, which count without being named."""

import re
import zipfile
import zlib
from collections.abc import Callable, Collection, Iterator
from functools import partial
from pathlib import Path

from softdhn.bibliography.topics import topic_columns
from softdhn.profiles.decisions.correcting import GivenCorrections
from softdhn.profiles.decisions.given import GivenTable, checksum_of, source_of
from softdhn.profiles.decisions.log import Log
from softdhn.profiles.project.folder import ResultFolder
from softdhn.utils.errors import InputError

FORMS = ("to_label.csv", "to_check.csv")
SAVED_AS = (".csv", ".tsv", ".txt", ".xlsx")  # what a spreadsheet may make of the page's file
START = 2**16  # bytes that are read to tell what a file is

Given = GivenTable | GivenCorrections


def unread_tables(
    folder: ResultFolder, log: Log, encoding: str, but: Collection[str] = ()
) -> Iterator[Given]:
    """Those that have changed since they were last read, `but` for some sources."""
    read = dict(log.records("read").values())

    def is_unread(file: Path) -> bool:
        source = source_of(file, folder.path)
        return source not in but and file.is_file() and read.get(source) != checksum_of(file)

    def read_unasked(reader: Callable[[Path, Path, str], Given], file: Path) -> Given:
        try:
            return reader(file, folder.path, encoding)
        except InputError as error:
            raise InputError(
                f"your answers in {file} cannot be read: {error}. If they are not to count, move "
                f"the file out of {file.parent}"
            ) from error

    readers: dict[tuple[str, ...], Callable[[Path, Path, str], Given]] = {
        ("known_topics.csv",): _read,
        FORMS: _read,
        ("people_to_check.csv",): partial(GivenCorrections.read, "people"),
    }
    for names, reader in readers.items():
        for file in filter(is_unread, folder.edited(*names)):
            yield read_unasked(reader, file)
    for file, is_for_this_project in _saved_by_a_page(folder.path, log.id):
        if not is_unread(file):
            continue
        if not is_for_this_project:
            raise InputError(
                f"{file} has answers from the explorer of another project. Give it with --topics "
                f"if they are to count here, or move it out of {file.parent}"
            )
        yield read_unasked(_read, file)


def _saved_by_a_page(folder: Path, project: str) -> Iterator[tuple[Path, bool]]:
    """Each file, and whether it has the project's id. Its header tells it, whatever its name.

    Outside the folder, where a browser may have put it, only this project's are listed.
    """
    inside = folder.resolve()
    for place in sorted({inside, Path().resolve(), Path("~/Downloads").expanduser().resolve()}):
        for file in sorted(place.glob("*")):
            is_lock_file = file.name.startswith(("~$", "."))  # of a spreadsheet that has it open
            if file.suffix.lower() not in SAVED_AS or is_lock_file or not file.is_file():
                continue
            header, start = _start_of(file)
            is_from_a_page = {b"hyperedge", b"answered"} <= header
            if is_from_a_page and (project.encode() in start or place == inside):
                yield file, project.encode() in start


def _start_of(file: Path) -> tuple[set[bytes], bytes]:
    """The words that may be its header's, and its first bytes. It may be any file at all, so it
    is not parsed."""
    try:
        if file.suffix.lower() != ".xlsx":
            with file.open("rb") as content:
                start = content.read(START).replace(b"\0", b"").lower()  # UTF-16 has zeros
            header = next((line for line in start.splitlines() if b"hyperedge" in line), b"")
            return set(re.findall(rb"[a-z]+", header)), start
        with zipfile.ZipFile(file) as workbook:
            parts = {"xl/sharedStrings.xml", "xl/worksheets/sheet1.xml"} & {*workbook.namelist()}
            start = b"".join(workbook.open(part).read(START) for part in parts).lower()
        return set(re.findall(rb">([a-z]+)<", start)), start
    except (OSError, RuntimeError, zipfile.BadZipFile, zlib.error):  # it is some other file
        return set(), b""


def _read(file: Path, folder: Path, encoding: str) -> GivenTable:
    given = GivenTable.read(file, folder, encoding)
    topic_columns(given.table)  # its header may be spoiled
    return given

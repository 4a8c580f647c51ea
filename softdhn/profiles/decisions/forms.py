"""The tables that the user has filled in or corrected, which count without being named."""

from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path

from softdhn.errors import InputError, warn
from softdhn.profiles.decisions.correcting import GivenCorrections
from softdhn.profiles.decisions.given import GivenTable, checksum_of, source_of
from softdhn.profiles.decisions.log import Log
from softdhn.profiles.folder import ResultFolder

FORMS = ("to_label.csv", "to_check.csv")
SAVED_BY_THE_PAGE = "topics*.csv"

Given = GivenTable | GivenCorrections


def unread_tables(
    folder: ResultFolder, log: Log, encoding: str, but: Collection[str] = ()
) -> Iterator[Given]:
    """Those that have changed since they were last read, `but` for some sources."""
    read = dict(log.records("read").values())

    def is_unread(file: Path) -> bool:
        source = source_of(file, folder.path)
        return source not in but and file.is_file() and read.get(source) != checksum_of(file)

    readers: dict[tuple[str, ...], Callable[[Path, Path, str], Given]] = {
        ("known_topics.csv",): _read,
        FORMS: _read,
        ("people_to_check.csv",): partial(GivenCorrections.read, "people"),
    }
    for names, reader in readers.items():
        for file in filter(is_unread, folder.edited(*names)):
            try:
                yield reader(file, folder.path, encoding)
            except InputError as error:  # it was not asked for, so it must not stop the run
                warn(f"your changes to {file} are not used: {error}")
    # Where a browser is likely to have put the page's file. Only one with this project's id counts.
    places = {each.resolve() for each in (folder.path, Path(), Path("~/Downloads").expanduser())}
    for file in sorted(file for place in places for file in place.glob(SAVED_BY_THE_PAGE)):
        with suppress(InputError, OSError):  # it is some other file
            if is_unread(file) and log.id.encode() in file.read_bytes():
                yield _read(file, folder.path, encoding)


def _read(file: Path, folder: Path, encoding: str) -> GivenTable:
    given = GivenTable.read(file, folder, encoding)
    given.table.cells("topic")  # there may be two
    return given

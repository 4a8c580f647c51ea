"""The files of a project that its user reads and edits.

A table that the user has edited is theirs, and stays as it is. Ours then takes the next number:
to_label.csv, to_label-2.csv and so on. Each run reads their tables without being told to.
"""

import re
import zipfile
import zlib
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path

import pandas as pd

from softdhn.bibliography.topics import topic_columns
from softdhn.data.tables.reading import SUFFIXES
from softdhn.data.tables.writing import write_csv
from softdhn.profiles.decisions.log import DecisionLog
from softdhn.profiles.decisions.user_files import (
    CorrectionTable,
    TopicTable,
    UserTable,
    source_name,
)
from softdhn.profiles.pages.explorer import write_explorer
from softdhn.profiles.reports.figures import report_charts
from softdhn.profiles.reports.report import REPORT_TABLES
from softdhn.profiles.reports.result import Profiles
from softdhn.profiles.reports.tables import write_workbook
from softdhn.utils.errors import InputError
from softdhn.utils.files import file_checksum, free_path, write_json
from softdhn.utils.manifest import Manifest
from softdhn.utils.outputs import Outputs, recover

FIXED_FILES = (
    "profiles.csv",
    "profiles.xlsx",
    "hyperedge_topics.csv",
    "metrics.json",
    "explorer.html",
)
EDITABLE_FILES = ("to_label.csv", "to_check.csv", "known_topics.csv", "people_to_check.csv")
# The user may well have a years.csv or a figures/ of their own, so these take the first free name.
REPORT_FILES = (*(f"{name}.csv" for name in REPORT_TABLES), "figures")
PROPOSED_FILE = "proposed_topics.csv"  # likewise, and it stays when a run has no new one

SAVED_AS = (".csv", ".tsv", ".txt", ".xlsx")  # what a spreadsheet may make of the page's file
PEEKED_BYTES = 2**16  # that are read to tell what a file is

Writer = Callable[[Path], object]


class ResultFiles:
    """The names of a project's results. Use it only while the folder is locked.

    It refuses at once a folder in which a write would replace a file of the user's.

    Args:
        inputs: The files that the run reads, which must not be replaced either.

    Attributes:
        names: By its usual name, where each file that is not fixed goes next.
    """

    def __init__(self, path: Path, inputs: Sequence[Path] = ()) -> None:
        self.path = path
        recover(path)
        self._manifest = Manifest(path)
        # With the checksums lost, `Outputs` sets these aside, and their names are free again.
        self._unlisted = self._manifest.unlisted_results([*FIXED_FILES, *REPORT_FILES])
        self.names = {usual: self._next_name(usual) for usual in EDITABLE_FILES}
        self.names |= {usual: self._free_name(usual) for usual in (*REPORT_FILES, PROPOSED_FILE)}
        # An unedited table of ours may be both read and replaced: it holds nothing new.
        ours = {(path / name).resolve() for name in self.names.values()}
        inputs = [file for file in inputs if file.resolve() not in ours]
        replaced = [name for usual, name in self.names.items() if usual != PROPOSED_FILE]
        self._outputs = Outputs(path, [*FIXED_FILES, *replaced], inputs)

    def numbered(self, usual: str) -> dict[int, Path]:
        """The files of a usual name, by their numbers and in that order."""
        stem = usual.removesuffix(".csv")
        files = []
        for file in self.path.glob(f"{stem}*.csv"):
            if match := re.fullmatch(rf"{stem}(?:-([1-9]\d*))?\.csv", file.name):
                files.append((int(match[1] or 1), file))
        return dict(sorted(files))

    def edited(self, *usual: str) -> list[Path]:
        """The user's versions of some tables, also as workbooks or copies, by their numbers."""
        files = [file for name in usual for file in self.path.glob(name.replace(".csv", "*"))]
        tables = [file for file in files if file.name.lower().endswith(SUFFIXES) and file.is_file()]
        edited = [file for file in tables if self._manifest.foreign(file.name)]
        return sorted(edited, key=lambda file: (_numbers_in(file.name), file.name))

    def write(self, writers: Mapping[str, Writer]) -> dict[str, Path]:
        """Replaces the last result. The writers and the paths returned are by usual name."""
        names = {}
        for usual in writers:
            top, *rest = Path(usual).parts
            names[usual] = Path(self.names.get(top, top), *rest)
        with self._outputs.stage() as scratch:
            for usual, writer in writers.items():
                (scratch / names[usual]).parent.mkdir(exist_ok=True)
                writer(scratch / names[usual])
        return {usual: self.path / name for usual, name in names.items()}

    def _free_name(self, usual: str) -> str:
        """The first of years.csv, years-2.csv and so on that is not a file of the user's."""

        def is_users(path: Path) -> bool:
            return path.name not in self._unlisted and bool(self._manifest.foreign(path.name))

        path = self.path / usual
        if not is_users(path):
            return usual
        return free_path(self.path, f"{path.stem}-", path.suffix, 2, is_users).name

    def _next_name(self, usual: str) -> str:
        """The name with the highest number, or the one after it if the user has edited that."""
        files = self.numbered(usual)
        number = max(files, default=1)
        if files and self._manifest.foreign(files[number].name):
            number += 1
        return usual.replace(".csv", f"-{number}.csv") if number > 1 else usual


def _numbers_in(name: str) -> list[int]:
    return list(map(int, re.findall(r"\d+", name)))


def result_writers(profiles: Profiles, labels: pd.DataFrame, project_id: str) -> dict[str, Writer]:
    """By usual name, a function that writes each file. `labels` is for known_topics.csv."""
    snapshot = profiles.snapshot
    writers: dict[str, Writer] = {
        "explorer.html": lambda path: write_explorer(path, snapshot, project_id),
        "metrics.json": partial(write_json, content=profiles.metrics),
    }
    tables = {
        "to_label.csv": profiles.to_label,
        "to_check.csv": profiles.to_check,
        "known_topics.csv": labels,
        "people_to_check.csv": profiles.people_to_check,
        PROPOSED_FILE: profiles.proposed_topics,
        **{f"{name}.csv": table for name, table in snapshot.report.tables().items()},
    }
    if snapshot.estimate.bin_names:
        tables["profiles.csv"] = profiles.vertices
        tables["hyperedge_topics.csv"] = profiles.hyperedges
        writers["profiles.xlsx"] = partial(write_workbook, sheets=_sheets(profiles))
    for chart in report_charts(snapshot.report):
        writers[f"figures/{chart.name}.svg"] = chart.save
        writers[f"figures/{chart.name}.csv"] = partial(_write_table, chart.table)
    for name, table in tables.items():
        if table is not None and len(table):
            writers[name] = partial(_write_table, table)
    return writers


def _write_table(table: pd.DataFrame, path: Path) -> None:
    write_csv(table, path, encoding="utf-8-sig")  # without the mark, Excel garbles accents


def _sheets(profiles: Profiles) -> dict[str, pd.DataFrame]:
    nouns = profiles.snapshot.estimate.nouns
    report = profiles.snapshot.report.tables()
    sheets = {
        nouns.vertex.many.capitalize(): profiles.vertices,
        f"Topics of {nouns.hyperedge.many}": profiles.hyperedges,
        "Topics": profiles.topics,
        **{name.replace("_", " ").capitalize(): table for name, table in report.items()},
        "About": pd.DataFrame({"summary": profiles.summary.splitlines()}),
    }
    return {name: table for name, table in sheets.items() if table is not None}


def unread_tables(
    files: ResultFiles, log: DecisionLog, encoding: str, excluded: Collection[str] = ()
) -> Iterator[UserTable]:
    """The user's tables that are new or changed since they were last read.

    Args:
        excluded: The sources that the run was given by name.
    """
    checksums = dict(log.records("read").values())

    def is_unread(file: Path) -> bool:
        source = source_name(file, files.path)
        if source in excluded or not file.is_file():
            return False
        return checksums.get(source) != file_checksum(file)

    def read(file: Path, is_of_people: bool = False) -> UserTable:
        try:
            if is_of_people:
                return CorrectionTable.from_file("people", file, files.path, encoding)
            table = TopicTable.from_file(file, files.path, encoding)
            topic_columns(table.table)  # its header may be spoiled
            return table
        except InputError as error:
            raise InputError(
                f"your answers in {file} cannot be read: {error}. If they are not to count, move "
                f"the file out of {file.parent}"
            ) from error

    edited = [*files.edited("known_topics.csv"), *files.edited("to_label.csv", "to_check.csv")]
    yield from map(read, filter(is_unread, edited))
    for file in filter(is_unread, files.edited("people_to_check.csv")):
        yield read(file, is_of_people=True)
    for file, is_for_this_project in _saved_by_a_page(files.path, log.id):
        if not is_unread(file):
            continue
        if not is_for_this_project:
            raise InputError(
                f"{file} has answers from the explorer of another project. Give it with --topics "
                f"if they are to count here, or move it out of {file.parent}"
            )
        yield read(file)


def _saved_by_a_page(folder: Path, project_id: str) -> Iterator[tuple[Path, bool]]:
    """Each file that an explorer saved, and whether it has this project's id.

    Such a file is known by its header, whatever its name. Outside the project's folder, where a
    browser may have put it, only this project's are listed.
    """
    own_folder = folder.resolve()
    for place in sorted({own_folder, Path().resolve(), Path("~/Downloads").expanduser().resolve()}):
        for file in sorted(place.glob("*")):
            is_lock_file = file.name.startswith(("~$", "."))  # of a spreadsheet that has it open
            if file.suffix.lower() not in SAVED_AS or is_lock_file or not file.is_file():
                continue
            header, start = _peek(file)
            is_ours = project_id.encode() in start
            if {b"hyperedge", b"answered"} <= header and (is_ours or place == own_folder):
                yield file, is_ours


def _peek(file: Path) -> tuple[set[bytes], bytes]:
    """The words that may be a file's header, and its first bytes. It may be any file at all."""
    try:
        if file.suffix.lower() != ".xlsx":
            with file.open("rb") as content:
                start = content.read(PEEKED_BYTES).replace(b"\0", b"").lower()  # UTF-16 has zeros
            header = next((line for line in start.splitlines() if b"hyperedge" in line), b"")
            return set(re.findall(rb"[a-z]+", header)), start
        with zipfile.ZipFile(file) as workbook:
            parts = {"xl/sharedStrings.xml", "xl/worksheets/sheet1.xml"} & {*workbook.namelist()}
            start = b"".join(workbook.open(part).read(PEEKED_BYTES) for part in parts).lower()
        return set(re.findall(rb">([a-z]+)<", start)), start
    except (OSError, RuntimeError, zipfile.BadZipFile, zlib.error):  # it is some other file
        return set(), b""

"""The records of all the files of an import, with an account of what was left out."""

import pickle
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, islice
from typing import IO, Any

import pandas as pd

from softdhn.bibliography.checks import (
    SAMPLE,
    filled_columns,
    missed_separator,
    named_columns,
    unread_columns,
    with_only_prose,
)
from softdhn.bibliography.dialects import Dialect
from softdhn.bibliography.exports import Export
from softdhn.bibliography.fields import Fields
from softdhn.bibliography.recognition import (
    WHAT_IS_READ,
    RecognisedExport,
    missing_authors,
    recognise,
)
from softdhn.bibliography.record import Damage, Record, Row
from softdhn.data.clean_up import is_not_data
from softdhn.data.notes import note, some_names
from softdhn.utils.errors import InputError, warn

DAMAGE_SHOWN = 5  # records of a file


class Records:
    """Gathers records. Their references wait in `scratch`, as they outweigh all the rest."""

    def __init__(
        self, scratch: IO[bytes], format: str | None, topic: str | None, skip_damaged: bool
    ) -> None:
        self.all: list[Record] = []
        self.columns: dict[str, None] = {}
        self.notes: list[str] = []
        self._scratch, self._format, self._topic = scratch, format, topic
        self._skip_damaged = skip_damaged
        self._citing = self._found = 0
        self._dropped: Counter[str] = Counter()
        self._unread: list[str] = []

    def read(self, export: Export) -> None:
        with export.named_in_errors():
            if reading := recognise(export, self._format, self._topic):
                self._add(export, reading)
            elif export.is_optional:
                self._unread.append(export.name)
            elif problem := missing_authors(export):
                raise InputError(f"{export.name} {problem}")
            else:
                raise self.unknown(export.name)

    def unknown(self, name: str) -> InputError:
        kind = f"of the format {self._format}" if self._format else "of a known kind"
        return InputError(
            f"{name} is not an export {kind}. These are read: {WHAT_IS_READ}. "
            "For any other table, name its columns with `softdhn data import table`"
        )

    def finish(self) -> None:
        for what, count in sorted(self._dropped.items()):
            note(self.notes, count, what)
        if self._found > len(self.all):
            self.notes.append(
                f"the search found {self._found:,} works, and these pages of it hold "
                f"{len(self.all):,}; give the other pages too"
            )
        if self._unread:
            self.notes.append(f"files that are not exports, ignored: {some_names(self._unread)}")

    def references(self) -> Iterator[tuple[str, int, str]]:
        """For each record that has any: its file, its place in `all`, and the references."""
        self._scratch.seek(0)
        for _ in range(self._citing):
            yield pickle.load(self._scratch)

    def _add(self, export: Export, reading: RecognisedExport) -> None:
        first_rows = list(islice(reading.rows, SAMPLE))
        sample = [row.cells for row in first_rows if isinstance(row, Row)]
        fields, column_notes = self._fields(export, reading.dialect, sample)
        start, citing, damaged = len(self.all), self._citing, []
        self._found = max(self._found, reading.found)
        for row in chain(first_rows, reading.rows):
            if isinstance(row, Damage):
                damaged.append(row)
                continue
            record = fields.record(row)
            if not (record.authors or record.title or record.doi):
                self._dropped["records with no author, title or DOI, dropped"] += 1
                continue
            if _is_a_total(record):
                self._dropped["rows of totals, dropped"] += 1
                continue
            if references := fields.references(row.cells):
                pickle.dump((export.name, len(self.all), references), self._scratch)
                self._citing += 1
            if self._topic:
                self.columns |= dict.fromkeys(filter(None, row.cells))
            self.all.append(record)

        added = self.all[start:]
        counted = f"{len(added):,} record{'s' * (len(added) != 1)}"
        lacking = ", with no references" if self._citing == citing else ""
        self.notes += [f"{export.name} is {reading.kind}: {counted}{lacking}", *column_notes]
        if damaged:
            self._leave_out(export, damaged, is_all=not added)
        if example := missed_separator(added[:SAMPLE]):
            raise InputError(
                f"{export.name}: the authors' names seem to be whole lists, such as "
                f"{example[:120]!r}. Separate the names with semicolons. If that is one person, "
                "write such names as 'Surname, Given names'"
            )

    def _fields(
        self, export: Export, dialect: Dialect, sample: list[dict[str, str]]
    ) -> tuple[Fields, list[str]]:
        """With the columns that the dialect knows by another name, and notes on the columns."""
        fields = Fields(dialect, self._topic, self._dropped)
        named = named_columns(list(map(fields.unread, sample)), fields.lacking(sample))
        notes = [f"{export.name}: the column {name!r} is read as {k}" for k, name in named.items()]
        columns: dict[str, Any] = {k: (*dialect.fields[k], name) for k, name in named.items()}
        fields = Fields(replace(dialect, **columns), self._topic, self._dropped)
        if not dialect.is_guessed:
            return fields, notes

        unread, lacking = list(map(fields.unread, sample)), set(fields.lacking(sample))
        if "addresses" in lacking:
            lacking.add("affiliation")
        # Every profile rests on the text. The other fields only add reports.
        for advice in unread_columns(with_only_prose(unread), lacking & {"title", "abstract"}):
            raise InputError(f"{export.name}: {advice}. If not, remove it")
        for advice in unread_columns(unread, lacking):
            warn(f"{export.name}: {advice}")
        if names := filled_columns(unread):
            notes.append(f"{export.name}: columns that were not read: {', '.join(names)[:400]}")
        return fields, notes

    def _leave_out(self, export: Export, damaged: list[Damage], is_all: bool) -> None:
        shown = "; ".join(f"{where}: {problem}" for where, problem in damaged[:DAMAGE_SHOWN])
        shown += f"; and {len(damaged) - DAMAGE_SHOWN:,} more" * (len(damaged) > DAMAGE_SHOWN)
        if is_all:
            raise InputError(f"{export.name} has only damaged records: {shown}")
        if not self._skip_damaged:
            raise InputError(
                f"{export.name}, {shown}. Export it again, or mend or remove what is damaged. "
                "`softdhn data import bibliography --skip-damaged` reads only the rest"
            )
        note(self.notes, len(damaged), f"damaged records of {export.name}, dropped")
        warn(f"damaged records are dropped: {export.name}, {shown}")


def _is_a_total(record: Record) -> bool:
    """The word stands in the first column, which may be that of the authors or of the titles."""
    words = [*filter(None, [record.title]), *(author.name for author in record.authors)]
    return (
        len(words) == 1 and not (record.doi or record.ids) and is_not_data(pd.Series(words)).all()
    )

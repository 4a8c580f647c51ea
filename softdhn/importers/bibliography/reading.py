"""The records of all the files of an import, with an account of what was left out."""

import pickle
from collections import Counter
from collections.abc import Iterator
from typing import IO

import pandas as pd

from softdhn.data.clean_up import is_not_data
from softdhn.data.notes import note, some_names
from softdhn.errors import InputError, warn
from softdhn.importers.bibliography.checks import SAMPLE, missed_separator, unread_columns
from softdhn.importers.bibliography.exports import Export
from softdhn.importers.bibliography.fields import Fields
from softdhn.importers.bibliography.recognition import WHAT_IS_READ, RecognisedExport, recognise
from softdhn.importers.bibliography.record import Damage, Record

DAMAGE_SHOWN = 5  # records of a file


class Records:
    """Gathers records. Their references wait in `scratch`, as they outweigh all the rest."""

    def __init__(self, scratch: IO[bytes], format: str | None, topic: str | None) -> None:
        self.all: list[Record] = []
        self.columns: dict[str, None] = {}
        self.notes: list[str] = []
        self._scratch, self._format, self._topic = scratch, format, topic
        self._citing = self._found = 0
        self._dropped: Counter[str] = Counter()
        self._unread: list[str] = []

    def read(self, export: Export) -> None:
        with export.named_in_errors():
            if reading := recognise(export, self._format, self._topic):
                self._add(export, reading)
            elif export.is_optional:
                self._unread.append(export.name)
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
        fields = Fields(reading.dialect, self._topic, self._dropped)
        start, citing, damaged = len(self.all), self._citing, []
        sample: list[dict[str, str]] = []
        self._found = max(self._found, reading.found)
        for row in reading.rows:
            if isinstance(row, Damage):
                damaged.append(row)
                continue
            record = fields.record(row)
            if not (record.authors or record.title or record.doi):
                damaged.append(Damage(row.where, "it has no author, title or DOI"))
                continue
            if not (record.title or record.doi or record.ids) and _is_a_total(record):
                damaged.append(Damage(row.where, "it is a row of totals"))
                continue
            if references := fields.references(row.cells):
                pickle.dump((export.name, len(self.all), references), self._scratch)
                self._citing += 1
            if self._topic:
                self.columns |= dict.fromkeys(filter(None, row.cells))
            self.all.append(record)
            if reading.dialect.is_guessed and len(sample) < SAMPLE:
                sample.append(row.cells)

        added = self.all[start:]
        counted = f"{len(added):,} record{'s' * (len(added) != 1)}"
        lacking = ", with no references" if self._citing == citing else ""
        self.notes.append(f"{export.name} is {reading.kind}: {counted}{lacking}")
        note(self.notes, len(damaged), f"damaged records of {export.name}, dropped")
        shown = "; ".join(f"{where}: {problem}" for where, problem in damaged[:DAMAGE_SHOWN])
        if damaged and not added:
            raise InputError(f"{export.name} has only damaged records: {shown}")
        if example := missed_separator(added[:SAMPLE]):
            warn(
                f"{export.name}: the authors' names seem to be whole lists, such as "
                f"{example[:120]!r}. Separate the names with semicolons"
            )
        for advice in unread_columns(list(map(fields.unread, sample)), fields.lacking(sample)):
            warn(f"{export.name}: {advice}")
        if damaged:
            more = f"; and {len(damaged) - DAMAGE_SHOWN:,} more" * (len(damaged) > DAMAGE_SHOWN)
            warn(f"damaged records are dropped: {export.name}, {shown}{more}")


def _is_a_total(record: Record) -> bool:
    return len(record.authors) == 1 and is_not_data(pd.Series([record.authors[0].name])).all()

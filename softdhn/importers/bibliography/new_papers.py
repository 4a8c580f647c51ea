"""Papers to classify or to find reviewers for: an export, or a plain table of submissions."""

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any

import pandas as pd

from softdhn.data.notes import note
from softdhn.data.tables.table import Table, column_key, holds_lists
from softdhn.data.tables.table_files import is_parquet, read_grid, read_table
from softdhn.errors import InputError
from softdhn.importers.bibliography.dialects import PLAIN, SUBMISSIONS
from softdhn.importers.bibliography.exports import exports_in
from softdhn.importers.bibliography.fields import Fields
from softdhn.importers.bibliography.merging import MergedPaper, merge
from softdhn.importers.bibliography.people.mentions import authors_of
from softdhn.importers.bibliography.reading import Records
from softdhn.importers.bibliography.recognition import recognise
from softdhn.importers.bibliography.record import Row
from softdhn.importers.references import split_references

COLUMNS = (
    *("id", "title", "text", "year", "ids", "authors", "author_ids", "affiliations"),
    *("addresses", "references"),
)


def read_papers(files: Sequence[Path] | pd.DataFrame, encoding: str | None = None) -> pd.DataFrame:
    """A row for each paper, with `COLUMNS`. `attrs["notes"]` says what was read.

    `text` is the title, abstract and keywords. The columns from `ids` on hold lists, and
    `author_ids` and `affiliations` a list for each author. `addresses` are those of no one author.
    A table's papers keep the ids that it gives them.
    """
    notes: list[str] = []
    if isinstance(files, pd.DataFrame):
        rows = list(_submissions(Table.from_frame("the table of papers", files), notes))
    else:
        rows = _from_files(files, encoding, notes)
    papers = pd.DataFrame(rows, columns=COLUMNS)
    papers = papers[~papers.duplicated(["id", "text"])].reset_index(drop=True)
    note(notes, len(rows) - len(papers), "repeated papers, counted once")
    if papers.empty:
        raise InputError("there is no paper with a title or an abstract")
    if (repeated := papers["id"][papers["id"].duplicated()]).any():
        raise InputError(f"two different papers have the id {repeated.iloc[0]!r}")
    papers.attrs["notes"] = notes
    return papers


def _from_files(files: Sequence[Path], encoding: str | None, notes: list[str]) -> list[Any]:
    rows: list[Any] = []
    with TemporaryFile() as scratch:
        records = Records(scratch, None, None)
        for export in exports_in(map(Path, files), encoding):
            with export.named_in_errors():
                reading = None if is_parquet(export.path) else recognise(export)
                is_table = not reading or reading.dialect == PLAIN
                if is_table and (reading or not export.is_optional):
                    rows += _submissions(_table(export.path, export.encoding), notes)
                    continue
            records.read(export)
        records.finish()
        notes += records.notes
        papers, owners = merge(records.all)
        references = {owners[place]: cell for _, place, cell in records.references()}
    by_id = {paper.id: paper for paper in papers}
    return rows + [_row(by_id[id], references.get(id, "")) for id in dict.fromkeys(owners)]


def _table(path: Path, encoding: str) -> Table:
    titles = set(map(column_key, SUBMISSIONS.title))
    grid = not is_parquet(path) and read_grid(
        path, lambda row: not titles.isdisjoint(map(column_key, row)), encoding
    )
    return grid.with_header(str(path), None) if grid else read_table(path, ["title"], encoding)


def _submissions(table: Table, notes: list[str]) -> Iterator[tuple[Any, ...]]:
    if not any(name in table for name in (*SUBMISSIONS.title, *SUBMISSIONS.abstract)):
        table.cells("title")  # says what is missing
    fields = Fields(SUBMISSIONS, None, Counter())
    columns = {column_key(name): _cells(table, name) for name in table.frame if table.has_one(name)}
    count = 0
    for number, cells in pd.DataFrame(columns).to_dict("index").items():
        record = fields.record(Row(str(number), cells))
        if record.title or record.text:
            count += 1
            paper = merge([record])[0][0]
            yield _row(paper._replace(id=(*record.keys, paper.id)[0]), fields.references(cells))
        elif record.keys:
            raise table.error(number, f"the paper {record.keys[0]!r} has no title and no abstract")
    notes.append(f"{table.origin} is a table of papers: {count:,} record{'s' * (count != 1)}")


def _cells(table: Table, name: str) -> pd.Series:
    if holds_lists(cells := table.cells(name)):
        joined = cells.map(lambda x: x if isinstance(x, str) else "\n".join(map(str, x)), "ignore")
        return joined.astype(str).fillna("")
    return table.text(name).fillna("")


def _row(paper: MergedPaper, references: str) -> tuple[Any, ...]:
    authors = authors_of(paper)
    return (
        *(paper.id, paper.first("title"), paper.text(), paper.first("year")),
        sorted(set(paper.ids()) - {paper.id}),
        [each.name for each in authors],
        [each.ids for each in authors],
        [list(each.affiliations or each.institutions) for each in authors],
        list(paper.best_placed().addresses),
        split_references(references),
    )

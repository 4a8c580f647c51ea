"""The links of an imported table, matched as those of a bibliography are."""

from collections import Counter
from collections.abc import Iterator, Sequence

import pandas as pd

from softdhn.bibliography.dialects import PLAIN, dialect_of
from softdhn.bibliography.fields import Fields
from softdhn.bibliography.record import Row
from softdhn.data.clean_up import respelled
from softdhn.data.importers.groups import is_among
from softdhn.data.importers.identifiers import database_ids_in, dois_in
from softdhn.data.importers.references import Citable, ReferenceIndex
from softdhn.data.tables.table import Table, column_key, holds_lists
from softdhn.utils.errors import InputError


def matched_targets(
    targets: pd.Series, tables: Sequence[Table], ids: Sequence[pd.Series], notes: list[str]
) -> pd.Series:
    """Each as the id of the row that it means. One that means none stays as it is."""
    known = pd.concat(ids)
    targets = respelled(targets, known)
    if not (others := targets[~is_among(targets, known)]).empty:
        papers = {p.hyperedge: p for pair in zip(tables, ids, strict=True) for p in _papers(*pair)}
        index = ReferenceIndex(papers.values())
        found = pd.Series(map(index.find, others), others.index, dtype=str).dropna()
        targets = found.reindex(targets.index).fillna(targets)
        notes += [f"links matched by {way}: {count:,}" for way, count in index.matched.items()]
        if len(others) == len(targets) and found.empty:
            raise InputError(
                f"no link leads to a row of the table; the first is {others.iloc[0][:80]!r}. "
                "--hyperedge must name the ids that links use. If all lead outside the table, "
                "leave out --links"
            )
    return targets


def _papers(table: Table, ids: pd.Series) -> Iterator[Citable]:
    """From the columns that have a usual name, such as DOI, Title and Year."""
    header = {column_key(name) for name in table.frame if table.has_one(name)}
    fields = Fields(dialect_of(header) or PLAIN, None, Counter())
    wanted = header & fields.citing_columns()
    columns = {
        name: table.text(name).fillna("") for name in wanted if not holds_lists(table.cells(name))
    }
    for hyperedge, *cells in zip(ids, *columns.values(), strict=True):
        r = fields.record(Row("", dict(zip(columns, cells, strict=True))))
        names = [r.doi, *r.ids.values(), *dois_in(hyperedge), *database_ids_in(hyperedge).values()]
        yield Citable(
            hyperedge, list(filter(None, names)), r.title, r.surname, r.year, r.volume, r.page
        )

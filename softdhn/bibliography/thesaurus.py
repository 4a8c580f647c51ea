"""TODO."""

from pathlib import Path
from typing import NamedTuple

from softdhn.data.tables.cells import column_key
from softdhn.data.tables.reading import is_parquet, read_grid, read_table
from softdhn.data.tables.table import Table
from softdhn.data.tables.writing import unescape_formula

# Other columns that may name the two. The last are those of VOSviewer's thesaurus files.
_PAIRS = (("name", "same as"), ("label", "replace by"))

_ANSWERS = dict.fromkeys(("yes", "y", "true", "1", "1.0", "x", "same"), True)


class PeopleRow(NamedTuple):
    """With `papers`, it is about `person` on those alone; with no `other`, about their rest."""

    is_same: bool
    person: str
    other: str = ""
    papers: str = ""
    where: str = ""  # "people.csv, row 3"


def read_people(path: Path, encoding: str = "utf-8", first: str = "person") -> list[PeopleRow]:
    """A row whose `same` is blank is not yet decided. With no such column, each row is a join."""
    pairs = [(first, "other"), *_PAIRS]
    table = _table(path, encoding, pairs)
    person, other = next((pair for pair in pairs if all(c in table for c in pair)), pairs[0])
    papers = "papers" if "papers" in table else "paper"
    columns = [
        table.text(name).fillna("").map(unescape_formula)
        if name in table
        else [absent] * len(table)
        for name, absent in (("same", "yes"), (person, ""), (other, ""), (papers, ""))
    ]
    rows = []
    for number, answer, one, second, listed in zip(table.frame.index, *columns, strict=True):
        if not answer:
            continue
        if (is_same := _ANSWERS.get(answer.casefold().rstrip("."))) is None:
            raise table.error(number, f"`same` is yes, no or blank; got {answer[:80]!r}")
        if not (one and (second or listed)):
            raise table.error(number, f"give `{person}`, and `{other}` or `papers`")
        rows.append(PeopleRow(is_same, one, second, listed, f"{path}, row {number}"))
    return rows


def _table(path: Path, encoding: str, pairs: list[tuple[str, str]]) -> Table:
    def is_header(row: list[str]) -> bool:
        names = set(map(column_key, row))
        return any(map(names.issuperset, (*pairs, (pairs[0][0], "same"))))

    grid = None if is_parquet(path) else read_grid(path, is_header, encoding)
    return grid.with_header(str(path), None) if grid else read_table(path, pairs[0], encoding)

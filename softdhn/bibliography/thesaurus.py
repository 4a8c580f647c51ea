"""The files in which a user says which names are the same: of people, or of institutions."""

from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from softdhn.data.tables.cells import column_key
from softdhn.data.tables.reading import (
    find_table,
    missing_header_error,
)
from softdhn.data.tables.table import Table
from softdhn.data.tables.writing import unescape_formula

# Other columns that may name the two. The last are those of VOSviewer's thesaurus files.
_PAIRS = (("name", "same as"), ("label", "replace by"))
_ANSWERS = {
    **dict.fromkeys(("yes", "y", "true", "1", "1.0", "x", "same"), True),
    **dict.fromkeys(("no", "n", "false", "0", "0.0", "different"), False),
}


class PeopleRow(NamedTuple):
    """A user's word on whether `person` and `other` are the same.

    With `papers`, it is about `person` on those papers alone. Then a blank `other` stands for that
    person on the rest of their papers.
    """

    is_same: bool
    person: str
    other: str = ""
    papers: str = ""
    where: str = ""  # "people.csv, row 3"


def read_people(path: Path, encoding: str = "utf-8", first: str = "person") -> list[PeopleRow]:
    """The decided rows of a file: `same` is yes or no. With no such column, each row is a join.

    Args:
        first: The header of the first of the two names.
    """
    pairs = [(first, "other"), *_PAIRS]
    table = _read_table(path, encoding, pairs)
    present = (pair for pair in pairs if all(name in table for name in pair))
    one_column, other_column = next(present, pairs[0])

    def cells(column: str, default: str = "") -> Iterable[str]:
        if column not in table:
            return [default] * len(table)
        return table.text(column).fillna("").map(unescape_formula)

    columns = (
        cells("same", "yes"),
        cells(one_column),
        cells(other_column),
        cells("papers" if "papers" in table else "paper"),
    )
    rows = []
    for number, answer, one, other, papers in zip(table.frame.index, *columns, strict=True):
        if not answer:
            continue
        is_same = _ANSWERS.get(answer.casefold().rstrip("."))
        if is_same is None:
            raise table.error(number, f"`same` is yes, no or blank; got {answer[:80]!r}")
        if not (one and (other or papers)):
            raise table.error(number, f"give `{one_column}`, and `{other_column}` or `papers`")
        rows.append(PeopleRow(is_same, one, other, papers, f"{path}, row {number}"))
    return rows


def _read_table(path: Path, encoding: str, pairs: list[tuple[str, str]]) -> Table:
    def is_header(row: list[str]) -> bool:
        names = set(map(column_key, row))
        return any(map(names.issuperset, (*pairs, (pairs[0][0], "same"))))

    table = find_table(path, is_header, encoding)
    if table is None:
        raise missing_header_error(path, pairs[0], encoding)
    return table

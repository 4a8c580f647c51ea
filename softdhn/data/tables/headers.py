"""Guessing which row was meant as the header, for the error when none names the right columns."""

from collections import Counter
from collections.abc import Iterable, Sequence

from softdhn.data.tables.number_text import is_number
from softdhn.data.tables.table import column_key


def likeliest_header(rows: Iterable[tuple[str, list[str]]], required: Sequence[str]) -> list[str]:
    """`rows` has each leading line as each separator splits it. Of equals, the first wins."""
    rows = [(separator, row) for separator, row in rows if any(row)]
    shapes = Counter((separator, len(row)) for separator, row in rows if len(row) > 1)
    wanted = set(map(column_key, required))

    def merit(split: tuple[str, list[str]]) -> tuple[int, int, bool, int]:
        separator, row = split
        filled = [cell for cell in row if cell]
        only_words = len(filled) > 1 and not any(map(is_number, filled))
        named = len(wanted & set(map(column_key, filled)))
        return named, shapes[separator, len(row)], only_words, len(filled)

    return [cell for cell in max(rows, key=merit, default=("", []))[1] if cell]

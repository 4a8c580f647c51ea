"""Signs that a file of an unknown kind was misread."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from statistics import median

from softdhn.importers.bibliography.record import Record
from softdhn.importers.identifiers import YEAR

SAMPLE = 500  # records of a file
# Few real names have more words, and in a real export far more than this share of names recur.
MOST_WORDS, FEWEST_REPEATED, ENOUGH_TO_REPEAT = 5, 0.02, 30
ODD_NAMES = 0.2  # the share of the names at which they are no accident
MOSTLY = 0.8  # of a column's cells

_LIST_MARKS = re.compile(r"[\[\]{}|/&+]| and |,.*,.*,")
_NOT_WORDS = re.compile(r"(?i)://|\d{4}.*\d{4}")


def missed_separator(records: Sequence[Record]) -> str | None:
    """An example, if the names seem to be whole lists of names."""
    names = [author.name for record in records for author in record.authors]
    odd = [name for name in names if len(name.split()) > MOST_WORDS or _LIST_MARKS.search(name)]
    if odd and len(odd) >= ODD_NAMES * len(names):
        return odd[0]
    are_alone = len(names) >= ENOUGH_TO_REPEAT and all(len(each.authors) < 2 for each in records)
    if are_alone and median(len(name.split()) for name in names) > 3:
        repeated = sum(count for count in Counter(names).values() if count > 1)
        return max(names, key=len) if repeated < FEWEST_REPEATED * len(names) else None
    return None


def unread_columns(rows: Sequence[dict[str, str]], lacking: Collection[str]) -> Iterator[str]:
    """Advice on each field in `lacking` that one of the unread columns of `rows` seems to hold."""
    columns = {name: None for row in rows for name in row}
    filled = {
        name: [cell for row in rows if (cell := row.get(name, "").strip())] for name in columns
    }
    for field, (header, looks_so) in _FIELDS.items():
        fitting = [
            name
            for name, cells in filled.items()
            if 2 * len(cells) > len(rows)
            and (re.search(header, name) or sum(map(looks_so, cells)) >= MOSTLY * len(cells))
        ]
        if field in lacking and fitting:
            name = max(fitting, key=lambda name: bool(re.search(header, name)))
            del filled[name]
            yield f"the column {name!r} was not read. If it holds the {field}s, name it {field!r}"


def _is_title(cell: str) -> bool:
    return 3 < len(cell.split()) <= 40 and not _NOT_WORDS.search(cell)


# For each field, what its column may be called, and what its cells look like.
_FIELDS: dict[str, tuple[str, Callable[[str], bool]]] = {
    "abstract": ("abstract|summary", lambda cell: len(cell.split()) > 40),
    "venue": ("journal|periodical|venue", lambda cell: False),
    "title": ("title", _is_title),
    "year": ("year", lambda cell: len(cell) <= 25 and bool(YEAR.search(cell))),
}

"""The names of the user's topics: checking them, reading a list of them, and applying it once."""

import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TypeAlias

import pandas as pd

from softdhn.bibliography.topics import TOPIC_WORD, header_words, topic_key
from softdhn.data.tables.cells import is_not_data
from softdhn.data.tables.reading import Grid, is_parquet, leading_rows, read_grid, read_table
from softdhn.data.tables.table import Table
from softdhn.data.tables.writing import unescape_formula
from softdhn.profiles.decisions.log import Decision, Draft
from softdhn.profiles.decisions.state import State
from softdhn.utils.errors import InputError, some_names, warn
from softdhn.utils.files import numbered_lines

LONGEST_TOPIC, LONGEST_DESCRIPTION = 500, 5000  # characters
_TOPIC_HEADER = (
    rf"(?:(?:my|our|the|list of|research|subject) )*(?:{TOPIC_WORD})(?: names?| list)?|names?"
)
_DESCRIPTION_HEADER = (
    rf"(?:(?:{TOPIC_WORD}) )?(?:description|definition|scope|explanation|keyword)s?"
)
_HEADING = re.compile(r"#+ .*|.*:|[-=_*]{3,}")
_BULLET = re.compile(r"(?:[-*•]|\d{1,3}[.)])\s+")

Names: TypeAlias = Mapping[str, str] | Iterable[str] | pd.DataFrame


def topic_name(given: object) -> str:
    name = " ".join(_text(given).split())
    if not name or ";" in name or len(name) > LONGEST_TOPIC:
        raise InputError(
            f"a topic's name has from 1 to {LONGEST_TOPIC} characters and no semicolon; "
            f"got {name[:80]!r}"
        )
    return name


def topic_names(given: str | Iterable[str]) -> list[str]:
    """As in a table's cell, semicolons separate them."""
    listed = given if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    parts = [part for each in listed for part in _text(each).split(";") if part.strip()]
    return list(map(topic_name, parts or [""]))


def described_names(given: Names) -> dict[str, str]:
    """Each topic's description, which may be blank."""
    if isinstance(given, pd.DataFrame):
        return _in_table(Table.from_frame("the data frame of names", given))
    if isinstance(given, Mapping):
        return _distinct(given.items())
    return _distinct((name, "") for name in (topic_names(given) if given else ()))


def read_names(path: Path, encoding: str) -> dict[str, str]:
    """One name a line, or a table with `topic` and perhaps `description`."""
    if is_parquet(path):
        names = _in_table(read_table(path, ["topic"]))
    elif grid := _table_in(path, encoding):
        names = _in_table(grid.with_header(str(path), None))
    else:
        rows = _without_headings(_rows(path, encoding))
        _require_a_list(path, [name for name, _ in rows.values()])
        cells = pd.DataFrame(rows.values(), list(rows), ["topic", "description"], dtype=str)
        names = _in_table(Table(str(path), cells))
    if not names:
        raise InputError(f"{path} names no topic. Write one name a line")
    return names


def naming(listed: dict[str, str], decisions: Sequence[Decision], state: State) -> list[Draft]:
    """The same list again is no decision, also if it was undone, so an old command does nothing."""
    lists = (each.details["listed"] for each in reversed(decisions) if "listed" in each.details)
    if listed == next(lists, None):
        return []
    ids = list(map(state.meant_id, listed))
    return [Draft("names", {"names": listed, "ids": ids, "listed": listed})]


def _table_in(path: Path, encoding: str) -> Grid | None:
    """Below the first row, only a plain header counts: "Fields, waves and rays" may be a topic."""

    def is_header(row: list[str]) -> bool:
        return sum(map(bool, row)) > 1 and _header_among(row, _TOPIC_HEADER) is not None

    def is_plain_header(row: list[str]) -> bool:
        is_plain = _header_among(row, "topics?") or _header_among(row, _DESCRIPTION_HEADER)
        return is_header(row) and bool(is_plain)

    if grid := read_grid(path, is_plain_header, encoding):
        return grid
    rows = [row for row in leading_rows(path, encoding) if any(row)]
    widest = [row for row in rows if sum(map(bool, row)) > 1]
    is_a_table = len(widest) > max(len(rows) / 2, 1) and is_header(widest[0])
    return read_grid(path, is_header, encoding) if is_a_table else None


def _header_among(headers: Iterable[str], pattern: str) -> str | None:
    return next((each for each in headers if re.fullmatch(pattern, header_words(each))), None)


def _without_headings(rows: dict[int, tuple[str, str]]) -> dict[int, tuple[str, str]]:
    """A list may have a header, with a title above it, and headings as Markdown or prose has."""
    filled = {number: row for number, row in rows.items() if row[0]}
    first = min(filled, default=0)
    headers = [
        number
        for number, (name, _) in filled.items()
        if _header_among([name], _TOPIC_HEADER if number == first else "topics?|names?")
    ]
    listed = {number: row for number, row in filled.items() if number > min(headers, default=0)}
    plain = {
        number: (name, text)
        for number, (name, text) in listed.items()
        if text or not _HEADING.fullmatch(name)
    }
    return plain or listed


def _require_a_list(path: Path, names: list[str]) -> None:
    """A name may hold a comma, but a space follows that, and not every name has one."""
    if len(names) > 1 and all(re.search(r"[,|]\S", name) for name in names):
        raise InputError(
            f"{path} is a table, and its first row, {names[0][:80]!r}, names no column of topics. "
            "Begin it with the header topic, description"
        )


def _rows(path: Path, encoding: str) -> dict[int, tuple[str, str]]:
    """Of a list with no header, or one of a single word: each name and description."""
    if path.suffix.lower() != ".xlsx":
        return {number: _cells(line) for number, line in numbered_lines(path, encoding)}
    cells = grid.cells if (grid := read_grid(path, any, encoding)) else pd.DataFrame()
    filled = cells.dropna(axis=1, how="all").fillna("")
    return {number: (name, "".join(rest[:1])) for number, name, *rest in filled.itertuples()}


def _cells(line: str) -> tuple[str, str]:
    """A name may hold commas, so only a tab sets a description apart."""
    name, _, description = line.partition("\t")
    name = name.rstrip(",;| ")  # a spreadsheet's empty columns
    if len(name) > 1 and name[0] == name[-1] == '"':
        name = name[1:-1].replace('""', '"')
    return name[bullet.end() :] if (bullet := _BULLET.match(name)) else name, description


def _in_table(table: Table) -> dict[str, str]:
    headers = table.frame.columns
    # In "Topic, Name", the topics may be mere numbers.
    worded = [each for each in headers if not (table.has_one(each) and table.is_numeric(each))]
    named = (
        _header_among(worded, "topics?")
        or _header_among(worded, _TOPIC_HEADER)
        or _header_among(headers, _TOPIC_HEADER)
        or "topic"
    )
    described = _header_among(headers, "description") or _header_among(headers, _DESCRIPTION_HEADER)
    names = table.text(named).dropna()
    texts = table.text(described).dropna() if described else pd.Series()
    others = filter(table.has_one, table.columns_besides(named))
    if not described and (unread := [repr(each) for each in others if not table.is_numeric(each)]):
        warn(
            f"{table.origin}: the topics are read from {named!r}, and {some_names(unread)} is not "
            "read. If a column describes them, give it the header description"
        )
    pairs = []
    for row, name in names[~is_not_data(names)].items():
        try:
            pairs.append((topic_name(unescape_formula(name)), unescape_formula(texts.get(row, ""))))
        except InputError as error:
            advice = "For descriptions, begin with the header topic, description"
            raise table.error(row, f"{error}. {advice}") from error
    return _distinct(pairs)


def _distinct(pairs: Iterable[tuple[str, str]]) -> dict[str, str]:
    spellings: dict[str, str] = {}
    found: dict[str, str] = {}
    for topic, text in pairs:
        name = spellings.setdefault(topic_key(name := topic_name(topic)), name)
        found[name] = found.get(name) or _text(text or "").strip()
        if len(found[name]) > LONGEST_DESCRIPTION:
            raise InputError(f"{name!r} has a description of over {LONGEST_DESCRIPTION:,} letters")
    return found


def _text(given: object) -> str:
    if not isinstance(given, str):
        raise InputError(f"a topic and its description are text; got {given!r:.80}")
    return given.encode(errors="replace").decode()  # half a character could never be written out

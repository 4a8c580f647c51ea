"""The names of the user's topics: checking them, reading a list of them, and applying it once."""

import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TypeAlias

import pandas as pd

from softdhn.data.clean_up import is_not_data
from softdhn.data.tables.table import Table, column_key
from softdhn.data.tables.table_files import is_parquet, read_grid, read_table
from softdhn.errors import InputError
from softdhn.files import numbered_lines
from softdhn.importers.paper_finder import unguarded
from softdhn.importers.topics import topic_key
from softdhn.profiles.decisions.log import Decision, Draft
from softdhn.profiles.decisions.state import State

LONGEST_TOPIC, LONGEST_DESCRIPTION = 500, 5000  # characters
_HEADERS = ("topic", "topics", "name", "names")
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
    elif grid := read_grid(path, _is_header, encoding):
        names = _in_table(grid.with_header(str(path), None))
    else:
        rows = _rows(path, encoding)
        headers = [number for number, (name, _) in rows.items() if column_key(name) in _HEADERS]
        cells = pd.DataFrame(rows.values(), list(rows), ["topic", "description"], dtype=str)
        names = _in_table(Table(str(path), cells[cells.index > min(headers, default=0)]))
    if not names:
        raise InputError(f"{path} names no topic. Write one name a line")
    return names


def naming(listed: dict[str, str], decisions: Sequence[Decision], state: State) -> list[Draft]:
    """Only what differs from the last list counts, so an old command undoes no renaming, and
    drops no name that was added since."""
    lists = (each.details["listed"] for each in reversed(decisions) if "listed" in each.details)
    if listed == (before := next(lists, None)):
        return []
    before = before or {}
    dropped = {state.meant(topic) for topic in before if topic not in listed}
    names = {topic: text for topic, text in state.names.items() if listed and topic not in dropped}
    for topic, text in listed.items():
        if before.get(topic) != text or state.meant(topic) in dropped:
            names[state.meant(topic)] = text
    return [Draft("names", {"names": names, "listed": listed})]


def _is_header(row: list[str]) -> bool:
    keys = {column_key(cell) for cell in row if cell.strip()}
    return bool(keys & {*_HEADERS}) and len(keys) > 1 and bool(keys & {"topic", "description"})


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
    names = table.text(next((each for each in _HEADERS if each in table), "topic")).dropna()
    texts = table.text("description").dropna() if "description" in table else pd.Series()
    pairs = []
    for row, name in names[~is_not_data(names)].items():
        try:
            pairs.append((topic_name(unguarded(name)), unguarded(texts.get(row, ""))))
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

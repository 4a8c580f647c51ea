"""The names of the user's topics: checking them, and reading a list or table of them."""

import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TypeAlias

import pandas as pd

from softdhn.bibliography.topics import TOPIC_WORD, header_words, topic_key
from softdhn.data.tables.cells import is_not_data
from softdhn.data.tables.reading import Grid, is_parquet, leading_rows, read_grid, read_table
from softdhn.data.tables.table import Table
from softdhn.data.tables.writing import unescape_formula
from softdhn.utils.errors import InputError, some_names, warn
from softdhn.utils.files import numbered_lines

LONGEST_TOPIC = 500  # characters
LONGEST_DESCRIPTION = 5000
_TOPIC_HEADER = (
    rf"(?:(?:my|our|the|list of|research|subject) )*(?:{TOPIC_WORD})(?: names?| list)?|names?"
)
_DESCRIPTION_HEADER = (
    rf"(?:(?:{TOPIC_WORD}) )?(?:description|definition|scope|explanation|keyword)s?"
)
_HEADING = re.compile(r"#+ .*|.*:|[-=_*]{3,}")
# "E. coli" and "+ve results" are names. Word puts a tab after any mark, and has bullets of its own.
_LIST_MARKS = re.compile(
    r"""^\s*(?:
        (?: [-–—*+] | \[[ xX]\] | \d{1,3}(?:\.\d{1,2})*[.)] ) \s+
        | \(? (?: \d{1,3} | [a-zA-Z] | [ivx]{2,4} ) \) \s+
        | (?: (?:[a-zA-Z]|[ivxIVX]{2,4}|\d{1,3})\.\d* | o ) \t
        | [•◦▪▫‣⁃●○■□·\uf0b7\uf0a7] \s*
    )+""",
    re.VERBOSE,
)
_BOLD = re.compile(r"\*\*(.+?)\*\*")

TopicNames: TypeAlias = Mapping[str, str] | Iterable[str] | pd.DataFrame
_Lines: TypeAlias = dict[int, tuple[str, str]]  # by a line's number, its name and description


def topic_name(given: object) -> str:
    """A topic's name, checked and with its spacing tidied."""
    name = " ".join(_checked_text(given).split())
    if not name or ";" in name or len(name) > LONGEST_TOPIC:
        raise InputError(
            f"a topic's name has from 1 to {LONGEST_TOPIC} characters and no semicolon; "
            f"got {name[:80]!r}"
        )
    return name


def topic_names(given: str | Iterable[str]) -> list[str]:
    """One or more checked names. Semicolons separate them, as in a table's cell."""
    cells = given if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    parts = [part for cell in cells for part in _checked_text(cell).split(";") if part.strip()]
    return list(map(topic_name, parts or [""]))


def checked_names(given: TopicNames) -> dict[str, str]:
    """Names that were given from Python, each with its description, which may be blank."""
    if isinstance(given, pd.DataFrame):
        return _names_in_table(Table.from_frame("the data frame of names", given))
    if isinstance(given, Mapping):
        return _distinct(given.items())
    names = topic_names(given) if given else []
    return _distinct((name, "") for name in names)


def read_names(path: Path, encoding: str) -> dict[str, str]:
    """Reads one name a line, or a table with `topic` and perhaps `description`."""
    if is_parquet(path):
        table = read_table(path, ["topic"])
    elif grid := _grid_with_header(path, encoding):
        table = grid.with_header(str(path), None)
    else:
        table = _list_as_table(path, encoding)
    names = _names_in_table(table)
    if not names:
        raise InputError(f"{path} names no topic. Write one name a line")
    return names


def pasted_names(text: str) -> dict[str, str]:
    """A list from the page, in which a colon too may come before a description."""
    lines = {}
    for number, line in enumerate(text.splitlines(), 1):
        name, description = _split_line(line)
        if not description:
            name, _, description = name.partition(": ")
        lines[number] = name, description
    # A line alone is a name, even if it reads like a header.
    topics = _without_headings(lines) or lines
    names = _distinct((name.rstrip(":"), text) for name, text in topics.values() if name)
    if not names:
        raise InputError("that names no topic. Write one name a line")
    return names


def _grid_with_header(path: Path, encoding: str) -> Grid | None:
    """The file's cells, if it is a table and no plain list.

    An unusual header counts only if most rows have several cells, because a line such as "Fields,
    waves and rays" may be a topic.
    """

    def is_header(row: list[str]) -> bool:
        return _is_wide(row) and _find_header(row, _TOPIC_HEADER) is not None

    def is_usual_header(row: list[str]) -> bool:
        usual = _find_header(row, "topics?") or _find_header(row, _DESCRIPTION_HEADER)
        return is_header(row) and bool(usual)

    if grid := read_grid(path, is_usual_header, encoding):
        return grid
    rows = [row for row in leading_rows(path, encoding) if any(row)]
    wide_rows = list(filter(_is_wide, rows))
    if len(wide_rows) > max(len(rows) / 2, 1) and is_header(wide_rows[0]):
        return read_grid(path, is_header, encoding)
    return None


def _is_wide(row: list[str]) -> bool:
    return sum(map(bool, row)) > 1


def _find_header(headers: Iterable[str], pattern: str) -> str | None:
    return next((each for each in headers if re.fullmatch(pattern, header_words(each))), None)


def _list_as_table(path: Path, encoding: str) -> Table:
    lines = _without_headings(_read_lines(path, encoding))
    names = [name for name, _ in lines.values()]
    # A name may hold a comma, but a space follows that, and not every name has one.
    if len(names) > 1 and all(re.search(r"[,|]\S", name) for name in names):
        raise InputError(
            f"{path} is a table, and its first row, {names[0][:80]!r}, names no column of topics. "
            "Begin it with the header topic, description"
        )
    cells = pd.DataFrame(lines.values(), list(lines), ["topic", "description"], dtype=str)
    return Table(str(path), cells)


def _read_lines(path: Path, encoding: str) -> _Lines:
    if path.suffix.lower() != ".xlsx":
        return {number: _split_line(line) for number, line in numbered_lines(path, encoding)}
    grid = read_grid(path, any, encoding)
    cells = grid.cells if grid else pd.DataFrame()
    cells = cells.dropna(axis=1, how="all").fillna("")
    return {number: (name, "".join(rest[:1])) for number, name, *rest in cells.itertuples()}


def _split_line(line: str) -> tuple[str, str]:
    """A name and its description. A name may hold commas, so only a tab separates the two."""
    name, _, description = _without_marks(line).partition("\t")
    name = name.rstrip(",;| ")  # a spreadsheet's empty columns
    if len(name) > 1 and name[0] == name[-1] == '"':
        name = name[1:-1].replace('""', '"')
    return _without_marks(name), description


def _without_marks(line: str) -> str:
    """Less its bullet or number, and Markdown's bold."""
    return _BOLD.sub(r"\1", _LIST_MARKS.sub("", line))


def _without_headings(lines: _Lines) -> _Lines:
    """A list may have a header with a title above it, and headings as in Markdown or prose."""
    filled = {number: line for number, line in lines.items() if line[0]}
    first = min(filled, default=0)
    headers = [
        number
        for number, (name, _) in filled.items()
        if _find_header([name], _TOPIC_HEADER if number == first else "topics?|names?")
    ]
    header = min(headers, default=0)
    below = {number: line for number, line in filled.items() if number > header}
    topics = {
        number: (name, description)
        for number, (name, description) in below.items()
        if description or not _HEADING.fullmatch(name)
    }
    return topics or below


def _names_in_table(table: Table) -> dict[str, str]:
    name_column, description_column = _columns(table)
    names = table.text(name_column).dropna()
    descriptions = table.text(description_column).dropna() if description_column else pd.Series()
    if not description_column:
        _warn_of_unread_columns(table, name_column)
    pairs = []
    for row, name in names[~is_not_data(names)].items():
        try:
            pairs.append(
                (topic_name(unescape_formula(name)), unescape_formula(descriptions.get(row, "")))
            )
        except InputError as error:
            advice = "For descriptions, begin with the header topic, description"
            raise table.error(row, f"{error}. {advice}") from error
    return _distinct(pairs)


def _columns(table: Table) -> tuple[str, str | None]:
    """The headers of the names, and of the descriptions if there are any."""
    headers = table.frame.columns
    # In "Topic, Name", the topics may be mere numbers.
    of_text = [each for each in headers if not (table.has_one(each) and table.is_numeric(each))]
    names = (
        _find_header(of_text, "topics?")
        or _find_header(of_text, _TOPIC_HEADER)
        or _find_header(headers, _TOPIC_HEADER)
        or "topic"
    )
    return names, _find_header(headers, "description") or _find_header(headers, _DESCRIPTION_HEADER)


def _warn_of_unread_columns(table: Table, name_column: str) -> None:
    others = filter(table.has_one, table.columns_besides(name_column))
    if unread := [repr(column) for column in others if not table.is_numeric(column)]:
        warn(
            f"{table.origin}: the topics are read from {name_column!r}, and {some_names(unread)} "
            "is not read. If a column describes them, give it the header description"
        )


def _distinct(pairs: Iterable[tuple[str, str]]) -> dict[str, str]:
    """Each topic once, with its first spelling and its first description."""
    spellings: dict[str, str] = {}
    descriptions: dict[str, str] = {}
    for given, text in pairs:
        name = topic_name(given)
        name = spellings.setdefault(topic_key(name), name)
        descriptions[name] = descriptions.get(name) or _checked_text(text or "").strip()
        if len(descriptions[name]) > LONGEST_DESCRIPTION:
            raise InputError(f"{name!r} has a description of over {LONGEST_DESCRIPTION:,} letters")
    return descriptions


def _checked_text(given: object) -> str:
    if not isinstance(given, str):
        raise InputError(f"a topic and its description are text; got {given!r:.80}")
    return given.encode(errors="replace").decode()  # half a character could never be written out

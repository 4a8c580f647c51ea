"""Reading JSON within stated limits, with errors that name the place."""

import json
import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import ijson

from softdhn.utils.errors import InputError
from softdhn.utils.files import LONGEST_LINE, numbered_lines, open_text, read_start
from softdhn.utils.text import valid_unicode

DEEPEST = 100  # levels of nesting
_START = 4096  # characters that show a file's layout
# Not JSON, but AMiner's version 13 has NumberInt(1), and Python writes NaN. Neither is needed.
_NOT_JSON = re.compile(r'(?<!\\)" ?: ?(?:NumberInt\(-?\d+\)|NaN|-?Infinity)')


def parse_json(text: str, where: str, nan_is_null: bool = False) -> Any:
    """The value of JSON text. `where` names it in errors."""

    def constant(name: str) -> None:
        if not (nan_is_null and name == "NaN"):
            raise ValueError(f"{name} is not a JSON number")

    try:
        value = json.loads(text, parse_constant=constant)
    except RecursionError:
        raise _too_deep(where) from None
    except ValueError as error:
        raise InputError(f"{where} is not valid JSON: {error}") from error
    may_be_deep = text.count("[") + text.count("{") > DEEPEST
    if may_be_deep and _depth(value) > DEEPEST:
        raise _too_deep(where)
    return value


def json_lines(path: Path, encoding: str) -> Iterator[tuple[int, dict[str, Any]]]:
    """Each line's number and object, of a file with one object on each line."""
    for number, line in numbered_lines(path, encoding):
        if line:
            record = parse_json(line, f"{path}, line {number}")
            if not isinstance(record, dict):
                raise InputError(f"{path}, line {number}: expected one JSON object per line")
            yield number, record


def json_entries(path: Path, encoding: str) -> Iterator[tuple[str, Any]]:
    """The keys and values of a file that is one large object, without holding it all."""
    with open_text(path, encoding) as text:
        as_bytes = SimpleNamespace(read=lambda size: text.read(size).encode())
        try:
            yield from ijson.kvitems(_limit_depth(ijson.parse(as_bytes), path), "")
        except ijson.JSONError as error:
            raise _not_json(path, error) from error


def starts_as_json(path: Path, encoding: str) -> bool:
    """Whether the file starts with an object, or with a list of objects."""
    return _start_without_space(path, encoding).startswith(('{"', '[{"'))


def json_records(path: Path, encoding: str, list_key: str = "") -> Iterator[tuple[str, Any]]:
    """The records of a file: one on each line, one long list, or the pages of an API's answer.

    Args:
        list_key: An object with a list at this dotted path is a page of records.

    Yields:
        Each record's place and value. The value of a faulty one is an `InputError`.
    """
    if _has_a_record_per_line(path, encoding):
        values = _values_by_line(path, encoding)
    else:
        values = _streamed_values(path, encoding, list_key)
    for where, value in values:
        page = value
        for key in list_key.split("."):
            page = page.get(key) if isinstance(page, dict) else None
        if isinstance(page, list):
            yield from ((f"{where}, item {k}", record) for k, record in enumerate(page, 1))
        else:
            yield where, value


def abstract_from_index(inverted: Any) -> str:
    """The text of an abstract that is given as the positions of each word."""
    if not isinstance(inverted, dict):
        return ""
    words = (
        (float(position), word)
        for word, positions in inverted.items()
        if isinstance(positions, list)
        for position in positions
        if isinstance(position, int | float) or str(position).isdecimal()
    )
    return valid_unicode(" ".join(word for _, word in sorted(words)))


def _start_without_space(path: Path, encoding: str) -> str:
    return "".join(read_start(path, encoding, _START).split())


def _has_a_record_per_line(path: Path, encoding: str) -> bool:
    with open_text(path, encoding) as text:
        lines = (text.readline(LONGEST_LINE).strip() for _ in range(20))
        filled = list(islice(filter(None, lines), 2))
    if len(filled) < 2:
        return False
    first, second = filled
    return not first.startswith("[") and not first.endswith(("[", ",")) and second.startswith("{")


def _values_by_line(path: Path, encoding: str) -> Iterator[tuple[str, Any]]:
    for number, line in numbered_lines(path, encoding):
        if not line:
            continue
        where = f"line {number}"
        try:
            yield where, parse_json(_NOT_JSON.sub('":null', line), f"{path}, {where}")
        except InputError as error:
            yield where, error


def _streamed_values(path: Path, encoding: str, list_key: str) -> Iterator[tuple[str, Any]]:
    start = _start_without_space(path, encoding)
    if start.startswith("["):
        prefix = "item"
    elif list_key and f'"{list_key.rpartition(".")[2]}":[' in start:
        prefix = f"{list_key}.item"
    else:
        prefix = ""
    count = 0
    with open_text(path, encoding) as text:

        def read(size: int) -> bytes:
            lines = text.read(size) + text.readline(size)
            return _NOT_JSON.sub('":null', lines).encode()

        events = ijson.parse(SimpleNamespace(read=read), multiple_values=True, use_float=True)
        try:
            for count, value in enumerate(ijson.items(_limit_depth(events, path), prefix), 1):
                yield f"record {count}", value
        except ijson.JSONError as error:
            yield f"record {count + 1} and on", _not_json(path, error)


def _limit_depth(events: Iterator[tuple[str, str, Any]], path: Path) -> Iterator[Any]:
    """Passes on ijson's events, and stops where they are nested too deeply."""
    depth = 0
    for event in events:
        depth += event[1].startswith("start_") - event[1].startswith("end_")
        if depth > DEEPEST:
            raise _too_deep(str(path))
        yield event


def _depth(value: Any) -> int:
    depth = 0
    level = [value]
    while containers := [item for item in level if isinstance(item, dict | list)]:
        depth += 1
        level = []
        for container in containers:
            level += container.values() if isinstance(container, dict) else container
    return depth


def _too_deep(where: str) -> InputError:
    return InputError(f"{where}: the JSON is nested more than {DEEPEST} levels deep")


def _not_json(path: Path, error: Exception) -> InputError:
    return InputError(f"{path} is not valid JSON: {str(error).splitlines()[0]}")

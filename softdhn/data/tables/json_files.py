"""Reading JSON within stated limits, with errors that name the place."""

import json
import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from types import SimpleNamespace
from typing import Any, NoReturn

import ijson

from softdhn.utils.errors import InputError
from softdhn.utils.files import LONGEST_LINE, numbered_lines, open_text

DEEPEST = 100  # levels of nesting


def parse_json(text: str, where: str) -> Any:
    too_deep = InputError(f"{where}: the JSON is nested more than {DEEPEST} levels deep")
    try:
        value = json.loads(text, parse_constant=_refuse_constant)
    except RecursionError:
        raise too_deep from None
    except ValueError as error:
        raise InputError(f"{where} is not valid JSON: {error}") from error
    if text.count("[") + text.count("{") > DEEPEST and _depth(value) > DEEPEST:
        raise too_deep
    return value


def json_lines(path: Path, encoding: str) -> Iterator[tuple[int, dict[str, Any]]]:
    """Each line's number and object."""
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
            yield from ijson.kvitems(within_depth(ijson.parse(as_bytes), path), "")
        except ijson.JSONError as error:
            raise InputError(f"{path} is not valid JSON: {str(error).splitlines()[0]}") from error


def within_depth(events: Iterator[tuple[str, str, Any]], path: Path) -> Iterator[Any]:
    depth = 0
    for event in events:
        depth += event[1].startswith("start_") - event[1].startswith("end_")
        if depth > DEEPEST:
            raise InputError(f"{path}: the JSON is nested more than {DEEPEST} levels deep")
        yield event


def _depth(value: Any) -> int:
    level, depth = [value], 0
    while level := [item for item in level if isinstance(item, dict | list)]:
        depth += 1
        level = [
            inner for item in level for inner in (item.values() if isinstance(item, dict) else item)
        ]
    return depth


def _refuse_constant(name: str) -> NoReturn:
    raise ValueError(f"{name} is not a JSON number")


_START = 4096  # characters that show the layout
# Not JSON, but AMiner's version 13 has NumberInt(1), and Python writes NaN. Neither is needed.
_NOT_JSON = re.compile(r'(?<!\\)" ?: ?(?:NumberInt\(-?\d+\)|NaN|-?Infinity)')


def starts_as_json(path: Path, encoding: str) -> bool:
    with open_text(path, encoding) as text:
        return "".join(text.read(_START).split()).startswith(('{"', '[{"'))


def json_records(path: Path, encoding: str, list_key: str = "") -> Iterator[tuple[str, Any]]:
    """Each record's place and value, which for a faulty line is an `InputError`.

    Args:
        list_key: An object with a list at this dotted path is a page of records.
    """
    by_line = _has_a_record_per_line(path, encoding)
    for where, value in (_lines if by_line else _streamed)(path, encoding, list_key):
        page = value
        for key in list_key.split("."):
            page = page.get(key) if isinstance(page, dict) else None
        if isinstance(page, list):
            yield from ((f"{where}, item {k}", record) for k, record in enumerate(page, 1))
        else:
            yield where, value


def words_in_order(inverted: Any) -> str:
    """An abstract that is given as the places of each word."""
    if not isinstance(inverted, dict):
        return ""
    lists = ((word, places) for word, places in inverted.items() if isinstance(places, list))
    placed = (
        (float(place), word)
        for word, places in lists
        for place in places
        if isinstance(place, int | float) or str(place).isdecimal()
    )
    return " ".join(word for _, word in sorted(placed)).encode(errors="replace").decode()


def _has_a_record_per_line(path: Path, encoding: str) -> bool:
    with open_text(path, encoding) as text:
        lines = (text.readline(LONGEST_LINE).strip() for _ in range(20))
        first = list(islice(filter(None, lines), 2))
    is_list = not first or first[0].startswith("[")
    return len(first) == 2 and not is_list and first[1].startswith("{") and first[0][-1] not in "[,"


def _lines(path: Path, encoding: str, _: str) -> Iterator[tuple[str, Any]]:
    for number, line in numbered_lines(path, encoding):
        try:
            if line:
                yield (
                    f"line {number}",
                    parse_json(_NOT_JSON.sub('":null', line), f"{path}, line {number}"),
                )
        except InputError as error:
            yield f"line {number}", error


def _streamed(path: Path, encoding: str, list_key: str) -> Iterator[tuple[str, Any]]:
    with open_text(path, encoding) as text:
        start = "".join(text.read(_START).split())
    is_page = list_key and f'"{list_key.rpartition(".")[2]}":[' in start
    prefix = "item" if start.startswith("[") else f"{list_key}.item" if is_page else ""
    count = 0
    with open_text(path, encoding) as text:

        def read(size: int) -> bytes:
            lines = text.read(size) + text.readline(size)
            return _NOT_JSON.sub('":null', lines).encode()

        events = ijson.parse(SimpleNamespace(read=read), multiple_values=True, use_float=True)
        try:
            for count, value in enumerate(ijson.items(within_depth(events, path), prefix), 1):
                yield f"record {count}", value
        except ijson.JSONError as error:
            problem = str(error).splitlines()[0]
            yield f"record {count + 1} and on", InputError(f"{path} is not valid JSON: {problem}")

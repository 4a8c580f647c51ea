"""Reading JSON within stated limits, with errors that name the place."""

import json
from collections.abc import Iterator
from pathlib import Path
from types import SimpleNamespace
from typing import Any, NoReturn

import ijson

from softdhn.utils.errors import InputError
from softdhn.utils.files import numbered_lines, open_text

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

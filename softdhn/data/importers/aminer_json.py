"""AMiner's records as JSON, from version 10 on."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from softdhn.data.importers.groups import Paper
from softdhn.data.importers.identifiers import unescaped
from softdhn.data.importers.json_records import json_records, words_in_order
from softdhn.utils.errors import InputError


def json_papers(path: Path, encoding: str, names: dict[str, str]) -> Iterator[Paper]:
    """A paper's topic is its venue. `names` gains the name that goes with each author's id."""
    for place, record in json_records(path, encoding):
        yield _paper(record, f"{path}, {place}", names)


def _paper(record: Any, where: str, names: dict[str, str]) -> Paper:
    if isinstance(record, InputError):
        raise record
    if not isinstance(record, dict) or not (index := _text(record, "id", "_id")):
        raise InputError(f"{where}: expected an object with an id; got {str(record)[:60]}")
    people, cited = (record.get(field) or [] for field in ("authors", "references"))
    if not (isinstance(people, list) and isinstance(cited, list)):
        raise InputError(f"{where}: its authors and its references must be lists")
    authors = []
    for person in people:
        name = _text(person, "name")
        if number := isinstance(person, dict) and _text(person, "id", "_id"):
            names.setdefault(number, name or number)
        authors.append(number or name)
    title, abstract = _text(record, "title"), _text(record, "abstract")
    if not abstract and isinstance(indexed := record.get("indexed_abstract"), dict):
        abstract = words_in_order(indexed.get("InvertedIndex"))
    return Paper(
        index,
        _text(record.get("venue"), "raw", "name", "name_d") or None,
        title,
        f"{title} {abstract}".strip(),
        list(filter(None, authors)),
        list(filter(None, map(_text, cited))),
    )


def _text(value: Any, *keys: str) -> str:
    """A text or a whole number, or of an object the first of `keys` that holds one."""
    if isinstance(value, dict):
        return next(filter(None, (_text(value.get(key)) for key in keys)), "")
    return unescaped(str(value)).strip() if isinstance(value, str | int) else ""

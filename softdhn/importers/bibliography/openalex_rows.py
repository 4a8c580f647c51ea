"""OpenAlex's works as JSON, laid out as the rows of its CSV export."""

from collections.abc import Iterator
from typing import Any

from softdhn.errors import InputError
from softdhn.importers.bibliography.dialects import OPENALEX
from softdhn.importers.bibliography.exports import Export
from softdhn.importers.bibliography.record import Damage, Row
from softdhn.importers.json_records import json_records, words_in_order

_COLUMNS = sorted(
    {name.lower() for names in vars(OPENALEX).values() if type(names) is tuple for name in names}
)


def openalex_rows(export: Export, also: str | None) -> Iterator[Row | Damage]:
    """`also` is a further dotted name to read, such as primary_topic.field.display_name."""
    paths = {name: name.split(".") for name in [*_COLUMNS, *filter(None, [also])]}
    for where, work in json_records(export.path, export.encoding, "results"):
        if isinstance(work, InputError):
            yield Damage(where, "it is not valid JSON")
        elif not isinstance(work, dict):
            yield Damage(where, "it is not a JSON object")
        else:
            cells = {name: _cell(work, path) for name, path in paths.items() if path[0] in work}
            if abstract := words_in_order(work.get("abstract_inverted_index")):
                cells["abstract"] = abstract
            yield Row(where, cells)


def _cell(value: Any, path: list[str]) -> str:
    if isinstance(value, list):
        return "|".join(_cell(item, path).replace("|", " ") for item in value)
    if isinstance(value, dict):
        return _cell(value.get(path[0]), path[1:]) if path else ""
    return "" if value is None or path else str(value).encode(errors="replace").decode()

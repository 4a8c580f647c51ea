"""Our YAML files: reading one, and checking its format version and its fields."""

from pathlib import Path
from typing import Any, TypeVar

import pydantic
import yaml

from softdhn.errors import InputError
from softdhn.files import open_text

Document = TypeVar("Document", bound=pydantic.BaseModel)


def parse_yaml(text: str, origin: str) -> Any:
    try:
        return yaml.safe_load(text)
    except (yaml.YAMLError, RecursionError) as error:
        raise InputError(f"{origin} is not valid YAML: {' '.join(str(error).split())}") from error


def read_yaml(path: Path) -> dict[str, Any]:
    """The mapping in a YAML file; an empty file is an empty one."""
    with open_text(path) as text:
        content = parse_yaml(text.read(), str(path))
    if not isinstance(content, dict | None):
        raise InputError(f"{path} must hold `name: value` lines")
    return content or {}


def require_format(origin: str, found: object, newest: int) -> None:
    if str(found) not in map(str, range(1, newest + 1)):
        raise InputError(
            f"{origin} has format {found!r}, and this softdhn reads formats up to {newest}. "
            "Upgrade softdhn if a later release wrote it"
        )


def validated(kind: type[Document], origin: str, fields: dict[str, Any], newest: int) -> Document:
    require_format(origin, fields.get("format", newest), newest)
    try:
        return kind.model_validate(fields)
    except pydantic.ValidationError as error:
        # Of a union's failures, the one that got furthest is about what the user meant.
        worst = max(
            error.errors(), key=lambda each: (len(each["loc"]), each["type"] != "list_type")
        )
        name = worst["loc"][0]
        if name not in fields:
            raise InputError(f"{origin}: {name} is missing") from error
        if name not in kind.model_fields:
            raise InputError(
                f"{origin}: {name} is not one of {', '.join(kind.model_fields)}"
            ) from error
        place = ", ".join(str(part) for part in worst["loc"] if "[" not in str(part))
        raise InputError(f"{origin}: {place}: {worst['msg']}; got {worst['input']!r}") from error

"""Our YAML files: reading one, and checking its format version and its fields."""

import math
import reprlib
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any, TypeVar

import pydantic
import yaml

from softdhn.utils.errors import InputError

Document = TypeVar("Document", bound=pydantic.BaseModel)

LARGEST_FILE = 2**25  # bytes; a cost matrix for the most bins fits
MOST_REPEATED = 100_000  # characters that aliases may add


def read_yaml(path: Path) -> dict[str, Any]:
    """The mapping in a YAML file; an empty file is an empty one."""
    try:
        with path.open("rb") as file:
            data = file.read(LARGEST_FILE + 1)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error
    if len(data) > LARGEST_FILE:
        raise InputError(f"{path} is over {LARGEST_FILE // 2**20} MiB, the limit for a YAML file")
    content = parse_yaml(data, str(path))
    if not isinstance(content, dict | None):
        raise InputError(f"{path} must hold `name: value` lines")
    return content or {}


def parse_yaml(text: str | bytes, origin: str) -> Any:
    """The plain values in `text`. Its aliases are measured before anything follows them."""
    try:
        loader = yaml.SafeLoader(text)
        root = loader.get_single_node()
        if root is None:
            return None
        if _expanded_size(root, {}, origin) <= 2 * len(text) + MOST_REPEATED:
            content = loader.construct_document(root)
            _refuse_dotted_repeats(content, origin)
            return content
    except InputError:
        raise
    except RecursionError as error:
        raise InputError(f"{origin} is nested too deeply") from error
    except (yaml.YAMLError, ValueError, LookupError, AttributeError, TypeError) as error:
        # PyYAML lets the others through for a value such as the date 2020-13-01.
        if isinstance(error.__context__, UnicodeError):
            raise InputError(f"{origin} is not UTF-8 text. Save it as UTF-8") from error
        problem = " ".join(str(error).replace('in "<byte string>", ', "at ").split())
        raise InputError(f"{origin} is not valid YAML: {problem[:400]}") from error
    raise InputError(f"{origin}: its aliases repeat more than {MOST_REPEATED:,} characters")


def _expanded_size(node: yaml.Node, sizes: dict[int, float], origin: str) -> float:
    """In characters, with each alias written out. It also refuses a repeated key."""
    if isinstance(node, yaml.ScalarNode):
        return 1 + len(node.value)
    if id(node) not in sizes:
        sizes[id(node)] = math.inf  # for an alias of the node inside itself
        inner = node.value
        if isinstance(node, yaml.MappingNode):
            inner = [each for pair in node.value for each in pair]
            _refuse_repeats(node, origin)
        sizes[id(node)] = 1.0 + sum(_expanded_size(each, sizes, origin) for each in inner)
    return sizes[id(node)]


def _refuse_repeats(node: yaml.MappingNode, origin: str) -> None:
    """YAML's readers keep the last value of a key and drop the others in silence."""
    keys = [key.value for key, _ in node.value if isinstance(key, yaml.ScalarNode)]
    for name, count in Counter(keys).items():
        if count > 1 and name != "<<":
            raise InputError(f"{origin} sets {name!r:.80} more than once. Join them, or delete one")


def _refuse_dotted_repeats(content: Any, origin: str) -> None:
    """`model.lr: 1` and `model: {lr: 2}` set one option."""
    for name, count in Counter(_dotted_names(content)).items():
        if count > 1:
            raise InputError(f"{origin} sets {name!r:.80} more than once. Delete one")


def _dotted_names(content: Any, prefix: str = "") -> Iterator[str]:
    for key, value in content.items() if isinstance(content, dict) else ():
        if isinstance(value, dict):
            yield from _dotted_names(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}"


def require_format(origin: str, found: object, newest: int) -> None:
    if str(found) not in map(str, range(1, newest + 1)):
        raise InputError(
            f"{origin} has format {found!r:.40}, and this softdhn reads formats up to {newest}. "
            "Upgrade softdhn if a later release wrote it"
        )


def validated(kind: type[Document], origin: str, fields: dict[str, Any], newest: int) -> Document:
    require_format(origin, fields.get("format", newest), newest)
    try:
        return kind.model_validate(fields)
    except pydantic.ValidationError as error:
        # Of a union's failures, the one that got furthest is about what the user meant.
        worst = max(error.errors(), key=lambda e: (len(e["loc"]), e["type"] != "list_type"))
        if worst["type"] == "invalid_key" or not worst["loc"]:
            raise InputError(f"{origin}: {worst['msg']}; got {worst['input']!r:.80}") from error
        name = worst["loc"][0]
        if name not in fields:
            raise InputError(f"{origin}: {name} is missing") from error
        if name not in (known := kind.model_fields):
            raise InputError(f"{origin}: {name} is not one of {', '.join(known)}") from error
        place = ", ".join(str(part) for part in worst["loc"] if "[" not in str(part))
        got = reprlib.repr(worst["input"])
        raise InputError(f"{origin}: {place}: {worst['msg']}; got {got}") from error

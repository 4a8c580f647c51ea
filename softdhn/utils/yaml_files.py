"""YAML files: reading and writing them, checking their fields, and finding the shipped ones."""

import math
import re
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


# A number such as 1e-3, which PyYAML alone takes for text. A checksum has more digits.
_EXPONENT_FORM = re.compile(r"[-+]?(?:[0-9]{1,9}(?:\.[0-9]*)?|\.[0-9]+)[eE][-+]?[0-9]{1,2}$")

_PACKAGE = Path(__file__).parents[1]
# A wheel holds configs/ and sweeps/ inside the package; a checkout holds them beside it.
ROOT = _PACKAGE if (_PACKAGE / "configs").is_dir() else _PACKAGE.parent


class _Loader(yaml.SafeLoader):
    """A safe loader that reads `1e-3` as a number, unless it is a key."""

    def compose_node(self, parent: yaml.Node | None, index: Any) -> Any:
        node: Any = super().compose_node(parent, index)
        is_key = isinstance(parent, yaml.MappingNode) and index is None
        if is_key and isinstance(node, yaml.ScalarNode) and _EXPONENT_FORM.match(node.value):
            node.tag = self.DEFAULT_SCALAR_TAG  # the name of a bin, for example
        return node


class _Dumper(yaml.SafeDumper):
    """A safe dumper that quotes the text which `_Loader` would read as a number."""


for _each in (_Loader, _Dumper):
    _each.add_implicit_resolver("tag:yaml.org,2002:float", _EXPONENT_FORM, list("-+.0123456789"))


def dump_yaml(content: Any, allow_unicode: bool = True) -> str:
    """YAML text that `parse_yaml` reads as `content`, with the keys in their order."""
    return yaml.dump(content, Dumper=_Dumper, sort_keys=False, allow_unicode=allow_unicode)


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
    """The plain values in YAML text. `origin` names it in errors."""
    try:
        loader = _Loader(text)
        root = loader.get_single_node()
        if root is None:
            return None
        # Aliases are measured before anything follows them.
        if _expanded_size(root, {}, origin) > 2 * len(text) + MOST_REPEATED:
            raise InputError(f"{origin}: its aliases repeat more than {MOST_REPEATED:,} characters")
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


def _expanded_size(node: yaml.Node, sizes: dict[int, float], origin: str) -> float:
    """A node's characters, with each alias written out. It also refuses a repeated key."""
    if isinstance(node, yaml.ScalarNode):
        return 1 + len(node.value)
    if id(node) not in sizes:
        sizes[id(node)] = math.inf  # for an alias of the node inside itself
        children = node.value
        if isinstance(node, yaml.MappingNode):
            children = [child for pair in node.value for child in pair]
            _refuse_repeats(node, origin)
        sizes[id(node)] = 1.0 + sum(_expanded_size(child, sizes, origin) for child in children)
    return sizes[id(node)]


def _refuse_repeats(node: yaml.MappingNode, origin: str) -> None:
    """Refuses a repeated key, of which PyYAML would keep the last value in silence."""
    keys = [key.value for key, _ in node.value if isinstance(key, yaml.ScalarNode)]
    for name, count in Counter(keys).items():
        if count > 1 and name != "<<":
            raise InputError(f"{origin} sets {name!r:.80} more than once. Join them, or delete one")


def _refuse_dotted_repeats(content: Any, origin: str) -> None:
    """Refuses `model.lr: 1` beside `model: {lr: 2}`, as they set one option."""
    for name, count in Counter(_dotted_names(content)).items():
        if count > 1:
            raise InputError(f"{origin} sets {name!r:.80} more than once. Delete one")


def _dotted_names(content: Any, prefix: str = "") -> Iterator[str]:
    if not isinstance(content, dict):
        return
    for key, value in content.items():
        if isinstance(value, dict):
            yield from _dotted_names(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}"


def require_format(origin: str, found: object, newest: int) -> None:
    """Refuses a stored file whose format number is not from 1 to `newest`."""
    if str(found) not in map(str, range(1, newest + 1)):
        raise InputError(
            f"{origin} has format {found!r:.40}, and this softdhn reads formats up to {newest}. "
            "Upgrade softdhn if a later release wrote it"
        )


def validate_document(
    kind: type[Document], origin: str, fields: dict[str, Any], newest: int
) -> Document:
    """The fields of a file as a pydantic model. A mistake in them becomes a one-line error."""
    require_format(origin, fields.get("format", newest), newest)
    try:
        return kind.model_validate(fields)
    except pydantic.ValidationError as error:
        raise InputError(f"{origin}: {_describe_mistake(error, kind, fields)}") from error


def _describe_mistake(
    error: pydantic.ValidationError, kind: type[pydantic.BaseModel], fields: dict[str, Any]
) -> str:
    # Of a union's failures, the one that got furthest is about what the user meant.
    worst = max(error.errors(), key=lambda each: (len(each["loc"]), each["type"] != "list_type"))
    if worst["type"] == "invalid_key" or not worst["loc"]:
        return f"{worst['msg']}; got {worst['input']!r:.80}"
    name = worst["loc"][0]
    if name not in fields:
        return f"{name} is missing"
    if name not in kind.model_fields:
        return f"{name} is not one of {', '.join(kind.model_fields)}"
    location = ", ".join(str(part) for part in worst["loc"] if "[" not in str(part))
    return f"{location}: {worst['msg']}; got {reprlib.repr(worst['input'])}"


def shipped(folder: str) -> dict[str, Path]:
    """The YAML files in a shipped folder such as configs/methods, and one level down, by name."""
    paths = (path for depth in ("", "*/") for path in sorted(ROOT.glob(f"{folder}/{depth}*.yaml")))
    return {path.stem: path for path in paths}


def hypergraph_methods() -> list[str]:
    """The names of the presets outside graphs/ and classes/."""
    return [path.stem for path in sorted(ROOT.glob("configs/methods/*.yaml"))]


def own_or_shipped(name: str, folder: str) -> Path:
    """The user's file `name`, or the shipped one that `NAME` or `folder/NAME.yaml` stands for."""
    path = Path(name).expanduser()
    if path.is_file():
        return path
    files = shipped(folder)
    if path.stem in files and path.parent in (Path(), files[path.stem].parent.relative_to(ROOT)):
        return files[path.stem]
    raise InputError(f"there is no file {name}; those in {folder}/ are {', '.join(files)}")

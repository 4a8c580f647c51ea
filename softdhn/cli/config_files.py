"""Reading what `--config` names, in all the forms that Lightning's parser takes."""

import os
import re
import sys
from pathlib import Path
from typing import Any

from softdhn.models.config import Config, nested
from softdhn.utils.errors import InputError
from softdhn.utils.yaml_files import parse_yaml, read_yaml

_EXPONENT = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)[eE][-+]?\d+")


def read_config(source: str, files: list[Path]) -> Config:
    """`source` is a file, YAML text, or - for standard input. The files read go in `files`."""
    path, folder = Path(source).expanduser(), Path()
    is_text = source.lstrip().startswith("{") or ": " in source
    if source == "-" or (is_text and not os.path.lexists(path)):
        content = parse_yaml(sys.stdin.read() if source == "-" else source, "--config") or {}
        if not isinstance(content, dict):
            raise InputError("--config must hold `name: value` lines")
    else:
        files.append(path)
        content, folder = read_yaml(path), path.parent
    for group in ("model", "data", "trainer"):
        if isinstance(name := content.get(group), str):  # a file of that group's options
            files.append(folder / name)
            content[group] = read_yaml(folder / name)
    config = nested(content)
    return config | {"model": with_exponents_read(config.get("model"))}


def with_exponents_read(value: Any) -> Any:
    """PyYAML takes 1e-3 for text, and a network's own options may have no type to say otherwise."""
    if isinstance(value, dict):
        return {key: with_exponents_read(inner) for key, inner in value.items()}
    if isinstance(value, list):
        return [with_exponents_read(inner) for inner in value]
    return float(value) if isinstance(value, str) and _EXPONENT.fullmatch(value) else value

"""explorer.html: one file that holds its data, style and script, and needs no network."""

import base64
import gzip
import json
import re
from pathlib import Path
from typing import Any

import jinja2

# Each comes after those that it imports. Joined, they share one scope.
SCRIPTS = (
    "data",
    "dom",
    "parts",
    "overview",
    "person",
    "ranking",
    "answers",
    "label_parts",
    "label",
    "main",
)
STYLES = ("page", "views")
_IMPORT = re.compile(r"^import [^;]+;\n", re.MULTILINE)


def write_explorer(path: Path, contents: dict[str, Any]) -> None:
    text = json.dumps(contents, ensure_ascii=False, separators=(",", ":"), allow_nan=False)
    page = jinja2.Template(_source("page.html"), autoescape=True).render(
        title=contents["title"],
        contents=base64.b64encode(gzip.compress(text.encode(), 6, mtime=0)).decode(),
        style="\n".join(_source(f"{name}.css") for name in STYLES),
        script="\n".join(_IMPORT.sub("", _source(f"{name}.js")) for name in SCRIPTS),
    )
    path.write_text(page, encoding="utf-8")


def _source(name: str) -> str:
    return Path(__file__).with_name(name).read_text(encoding="utf-8")

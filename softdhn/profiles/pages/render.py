"""A page as one file that holds its data, style and script, and needs no network."""

import base64
import gzip
import hashlib
import json
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import jinja2

FOLDER = Path(__file__).with_name("scripts")
EXPLORER_SCRIPTS = ("explorer/main",)
EXPLORER_STYLES = ("shared/page", "explorer/views", "explorer/label")
_IMPORT = re.compile(r'^import [^;]*"([^"]+)";\n', re.MULTILINE)


def write_page(
    path: Path, title: str, contents: Any, scripts: Sequence[str], styles: Sequence[str]
) -> None:
    path.write_text(render_page(title, contents, scripts, styles), encoding="utf-8")


def render_page(title: str, contents: Any, scripts: Sequence[str], styles: Sequence[str]) -> str:
    """Scripts and styles are named from this folder, as "shared/dom". What a script imports
    comes with it. Joined, the scripts share one scope, so their top-level names must differ."""
    sources: dict[Path, str] = {}
    for name in scripts:
        _gather(FOLDER / f"{name}.js", sources)
    script = "\n".join(sources.values())
    return jinja2.Template(_read(FOLDER / "page.html"), autoescape=True).render(
        title=title,
        contents="" if contents is None else base64.b64encode(packed(contents)).decode(),
        style="\n".join(_read(FOLDER / f"{name}.css") for name in styles),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


def packed(contents: Any, level: int = 6) -> bytes:
    """As gzipped JSON."""
    text = json.dumps(contents, ensure_ascii=False, separators=(",", ":"), allow_nan=False)
    return gzip.compress(text.encode(), level, mtime=0)


def _gather(file: Path, sources: dict[Path, str]) -> None:
    """Adds each script after those that it imports."""
    if (file := file.resolve()) not in sources:
        text = _read(file)
        for imported in _IMPORT.findall(text):
            _gather(file.parent / imported, sources)
        sources[file] = _IMPORT.sub("", text)


def _read(file: Path) -> str:
    return file.read_text(encoding="utf-8")

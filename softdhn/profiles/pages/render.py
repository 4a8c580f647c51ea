"""A page as one file that holds its data, style and script, and needs no network."""

import base64
import gzip
import hashlib
import json
import re
from pathlib import Path
from typing import Any, NamedTuple

import jinja2

SCRIPTS = Path(__file__).with_name("scripts")
_IMPORT = re.compile(r'^import [^;]*"([^"]+)";\n', re.MULTILINE)


class Page(NamedTuple):
    """The script and the style sheets of a page, named from `scripts/` as in "explorer/main".

    What the script imports is joined to it. They then share one scope, so their top-level names
    must differ.
    """

    script: str
    styles: tuple[str, ...]

    def write(self, path: Path, title: str, contents: Any) -> None:
        path.write_text(self.render(title, contents), encoding="utf-8")

    def render(self, title: str, contents: Any) -> str:
        """The HTML. With None for `contents`, the page asks its server for them."""
        sources: dict[Path, str] = {}
        _gather_scripts(SCRIPTS / f"{self.script}.js", sources)
        script = "\n".join(sources.values())
        template = jinja2.Template(_read(SCRIPTS / "page.html"), autoescape=True)
        return template.render(
            title=title,
            contents="" if contents is None else base64.b64encode(gzip_json(contents)).decode(),
            style="\n".join(_read(SCRIPTS / f"{name}.css") for name in self.styles),
            script=script,
            script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        )


EXPLORER_PAGE = Page("explorer/main", ("shared/page", "explorer/views", "explorer/label"))
MATCH_PAGE = Page("match/main", ("shared/page", "match/views"))


def gzip_json(contents: Any, level: int = 6) -> bytes:
    text = json.dumps(contents, ensure_ascii=False, separators=(",", ":"), allow_nan=False)
    return gzip.compress(text.encode(), level, mtime=0)


def _gather_scripts(file: Path, sources: dict[Path, str]) -> None:
    """Adds a script to `sources` after those that it imports, and without its import lines."""
    file = file.resolve()
    if file not in sources:
        text = _read(file)
        for imported in _IMPORT.findall(text):
            _gather_scripts(file.parent / imported, sources)
        sources[file] = _IMPORT.sub("", text)


def _read(file: Path) -> str:
    return file.read_text(encoding="utf-8")

"""Printing on any console. Users' text is never read as markup or as escape codes."""

import codecs
import io
import re
import sys
import unicodedata
import warnings
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from softdhn.utils.errors import SoftdhnWarning

LONGEST_MESSAGE = 4000  # characters

# Control characters other than tab and newline, and those that turn the direction of a line.
_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_OUR_SYMBOLS = {
    "ε": "epsilon",
    "η": "eta",
    "λ": "lambda",
    "δ": "delta",
    "α": "alpha",
    "Θ": "Theta",
    "±": "+/-",
    "×": "x",
    "−": "-",
    "≤": "<=",
    "≥": ">=",
    "→": "->",
    "·": "*",
}


def print_line(text: str) -> None:
    _console().print(visible(text), soft_wrap=True)


def print_table(
    header: Sequence[str], rows: Iterable[Sequence[str]], text_columns: int = 1
) -> None:
    """Prints a table. The columns after the first `text_columns` are set flush right."""
    from rich import box  # slow to import, and --help needs none of it
    from rich.table import Table
    from rich.text import Text

    table = Table(box=box.SIMPLE_HEAD, show_header=any(header))
    for place, name in enumerate(header):
        is_text = place < text_columns
        table.add_column(
            Text(visible(name)), justify="left" if is_text else "right", overflow="fold"
        )
    for row in rows:
        table.add_row(*(Text(visible(cell)) for cell in row))
    _console().print(table)


def say(message: str) -> None:
    """Prints one line on standard error."""
    line = visible(" ".join(message.splitlines()))
    if len(line) > LONGEST_MESSAGE:
        line = f"{line[:LONGEST_MESSAGE]} ..."
    print(f"softdhn: {line}", file=sys.stderr)


def say_notes(notes: Iterable[str]) -> None:
    for note in notes:
        say(f"note: {note}")


def show_only_our_warnings() -> None:
    """Each of softdhn's warnings is then said once, and the libraries' own are hidden."""
    shown = set()

    def show(message: Warning | str, category: type[Warning], *_: object, **__: object) -> None:
        if issubclass(category, SoftdhnWarning) and str(message) not in shown:
            shown.add(str(message))
            say(f"warning: {message}")

    warnings.showwarning = show


def short_path(path: Path) -> Path:
    """The path from the current folder, if it lies in it."""
    return path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path


def visible(text: str) -> str:
    """`text` with escape codes spelled out, so that a terminal shows them and obeys none."""
    return _CONTROL.sub(lambda found: ascii(found[0])[1:-1], text)


def tolerate_any_encoding() -> None:
    """Windows writes redirected output in a code page such as cp1252, which lacks ε and ₁."""
    codecs.register_error("softdhn-ascii", _in_ascii)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="softdhn-ascii")


def _in_ascii(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeEncodeError)
    lacking = error.object[error.start : error.end]
    plain = (_OUR_SYMBOLS.get(each) or unicodedata.normalize("NFKC", each) for each in lacking)
    return "".join(plain).encode("ascii", "backslashreplace").decode(), error.end


def _console() -> Any:
    from rich.console import Console

    console = Console(markup=False, highlight=False, emoji=False)
    if not console.is_terminal:
        console.width = 200  # a file has no edge to fold at
    return console

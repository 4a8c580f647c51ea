"""Tables and lines for the terminal. Users' text is never read as markup or as escape codes."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from rich import box
from rich.console import Console, JustifyMethod
from rich.table import Table
from rich.text import Text

from softdhn.cli.terminal import visible


def print_line(text: str) -> None:
    _console().print(visible(text), soft_wrap=True)


def print_table(
    header: Sequence[str], rows: Iterable[Sequence[str]], text_columns: int = 1
) -> None:
    """The columns after the first `text_columns` are set flush right."""
    table = Table(box=box.SIMPLE_HEAD, show_header=any(header))
    for place, name in enumerate(header):
        side: JustifyMethod = "left" if place < text_columns else "right"
        table.add_column(Text(visible(name)), justify=side, overflow="fold")
    for row in rows:
        table.add_row(*(Text(visible(cell)) for cell in row))
    _console().print(table)


def short_path(path: Path) -> Path:
    return path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path


def _console() -> Console:
    console = Console(markup=False, highlight=False, emoji=False)
    if not console.is_terminal:
        console.width = 200  # a file has no edge to fold at
    return console

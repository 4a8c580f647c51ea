"""Tables and lines for the terminal. Users' text is never read as markup."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

if TYPE_CHECKING:
    from softdhn.training.run import Run

HEADLINE_METRICS = {
    "mse_x100": "100 × MSE",
    "w1": "W₁",
    "kl": "KL",
    "top_bin_accuracy": "Top-bin accuracy",
}


def print_line(text: str) -> None:
    _console().print(text, soft_wrap=True)


def print_table(
    header: Sequence[str], rows: Iterable[Sequence[str]], text_columns: int = 1
) -> None:
    """The columns after the first `text_columns` are set flush right."""
    table = Table(box=box.SIMPLE_HEAD, show_header=any(header))
    for place, name in enumerate(header):
        justify = "left" if place < text_columns else "right"
        table.add_column(Text(name), justify=justify, overflow="fold")  # type: ignore[arg-type]
    for row in rows:
        table.add_row(*map(Text, row))
    _console().print(table)


def print_scores(run: "Run", metrics: Mapping[str, float]) -> None:
    sizes = ", ".join(
        f"{len(vertices):,} {part}"
        for part, vertices in run.split._asdict().items()
        if len(vertices)
    )
    dataset = run.dataset
    generated = " (generated)" if dataset.card.generated else ""
    kept = f"; kept epoch {metrics['best_epoch']}" if metrics.get("best_epoch") else ""
    print_line(
        f"{dataset.name}{generated}, split {run.settings.data.split}: {sizes} vertices{kept}"
    )
    part = next((part for part in ("test", "val") if f"{part}/w1" in metrics), None)
    if part:
        rows = (
            [label, f"{metrics[f'{part}/{name}']:.4f}", f"{metrics[f'{part}/prior/{name}']:.4f}"]
            for name, label in HEADLINE_METRICS.items()
        )
        title = "Test" if part == "test" else "Validation"
        print_table([title, run.settings.method, "class prior"], rows)


def short_path(path: Path) -> Path:
    return path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path


def _console() -> Console:
    console = Console(markup=False, highlight=False, emoji=False)
    if not console.is_terminal:
        console.width = 200  # a file has no edge to fold at
    return console

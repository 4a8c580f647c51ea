"""The progress bar: on standard error, only in a terminal, and gone when the work is done."""

from collections.abc import Iterator
from contextlib import contextmanager

from rich import progress
from rich.console import Console
from rich.progress import Progress, ProgressColumn


def progress_bar(amount: ProgressColumn | None = None, shown: bool = True) -> Progress:
    """A Rich progress display. `amount` is the column that says how much is done."""
    console = Console(stderr=True)
    return Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        amount or progress.MofNCompleteColumn(),
        progress.TimeRemainingColumn(),
        console=console,
        transient=True,
        disable=not (shown and (console.is_terminal or console.is_jupyter)),
        refresh_per_second=4,
        speed_estimate_period=300,
    )


@contextmanager
def working(description: str) -> Iterator[None]:
    """Shows a bar with no end while the block runs, for work of unknown length."""
    with progress_bar(progress.TimeElapsedColumn()) as bar:
        bar.add_task(description, total=None)
        yield

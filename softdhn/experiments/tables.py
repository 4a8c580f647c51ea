"""A comparison as plain text, Markdown and LaTeX. Users' text is escaped for each."""

import math
import re
from collections.abc import Callable

from pylatexenc.latexencode import unicode_to_latex

from softdhn.experiments.comparison import SIGNIFICANCE, Column, ResultsTable, Standing

_MARKS = {"tied": " †", "undecided": " ?"}
# After the \\ that ends a row, LaTeX would take [ and * for its arguments.
_LATEX = {"[": "{[}", "*": "{*}", "|": r"\textbar{}", "\n": " ", "₁": "$_1$", "†": r"$\dagger$"}


def grid(
    comparison: ResultsTable, escape: Callable[[str], str], emphasise: Callable[[str], str]
) -> list[list[str]]:
    """The header, the rows, and a last row of test sizes."""

    def cell(row: str, column: Column) -> str:
        entry = column.entries.get(row)
        if entry is None:
            return "failed" if row in column.expected else ""
        text = escape(_entry_text(entry, column.metric, comparison.splits))
        if entry.verdict == "best":
            text = emphasise(text)
        if row in column.published:
            text += escape(f" [{column.published[row]:.{_digits(column.metric)}f}]")
        return text

    columns = comparison.columns.values()
    header = [escape(name) for name in (comparison.corner, *comparison.columns)]
    rows = [[escape(row), *(cell(row, column) for column in columns)] for row in comparison.rows]
    return [header, *rows, ["(test size)", *(escape(column.test_size) for column in columns)]]


def _digits(metric: str) -> int:
    return 2 if metric.endswith("mse_x100") else 3


def _entry_text(entry: Standing, metric: str, splits: int) -> str:
    digits = _digits(metric)
    text = f"{entry.mean:.{digits}f}"
    if not math.isnan(entry.deviation):
        text += f" ± {entry.deviation:.{digits}f}"
    notes = [f"{entry.splits} of {splits}"] if entry.splits < splits else []
    if not math.isnan(entry.p_value):
        text += _MARKS.get(entry.verdict, "")
        notes.append(_p_text(entry.p_value))
    return f"{text} ({', '.join(notes)})" if notes else text


def _p_text(p_value: float) -> str:
    if p_value <= 0.001:
        return "p ≤ 0.001"
    digits = 4 if round(p_value, 3) == SIGNIFICANCE else 2  # enough to show which side it is on
    return f"p = {p_value:.{digits}g}"


def markdown(comparison: ResultsTable) -> str:
    header, *rows = grid(comparison, _markdown_text, "**{}**".format)
    lines = [f"| {' | '.join(cells)} |" for cells in (header, ["---"] * len(header), *rows)]
    return "\n".join([*lines, "", f"{comparison.caption} The best is in bold.", ""])


def latex(comparison: ResultsTable) -> str:
    cells = grid(comparison, _latex_text, r"\textbf{{{}}}".format)
    header, *rows, sizes = (" & ".join(row) + r" \\" for row in cells)
    return "\n".join(
        [
            r"% Needs \usepackage{booktabs}.",
            r"\begin{table}",
            r"\centering",
            rf"\caption{{{_latex_text(comparison.caption)} The best is in bold.}}",
            rf"\begin{{tabular}}{{l{'c' * len(comparison.columns)}}}",
            *(r"\toprule", header, r"\midrule", *rows, r"\midrule", sizes, r"\bottomrule"),
            r"\end{tabular}",
            "\\end{table}\n",
        ]
    )


def _markdown_text(text: str) -> str:
    # An underscore inside a word is no emphasis.
    return re.sub(r"[\\`*\[\]<>|&$~]|\b_|_\b", r"\\\g<0>", text.replace("\n", " "))


def _latex_text(text: str) -> str:
    return "".join(_LATEX.get(c) or unicode_to_latex(c, unknown_char_warning=False) for c in text)

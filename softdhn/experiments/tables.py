"""A comparison as plain text, Markdown and LaTeX. Users' text is escaped for each."""

import math
import re
from collections.abc import Callable

from softdhn.experiments.comparison import Comparison

_LATEX = {character: "\\" + character for character in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",
    "*": "{*}",
    "\n": " ",
    "±": r"$\pm$",
    "×": r"$\times$",
    "≥": r"$\geq$",
    "†": r"$\dagger$",
    "₁": "$_1$",
}


def grid(
    comparison: Comparison, escape: Callable[[str], str], emphasise: Callable[[str], str]
) -> list[list[str]]:
    """The header, then the rows."""

    def cell(row: str, column: str) -> str:
        if (entry := comparison.columns[column].get(row)) is None:
            return "failed"
        digits = 2 if comparison.column_metrics[column] == "mse_x100" else 3
        text = f"{entry.mean:.{digits}f}"
        text += "" if math.isnan(entry.deviation) else f" ± {entry.deviation:.{digits}f}"
        text += " †" if entry.tied else ""
        text += (
            f" ({entry.splits} of {comparison.splits})" if entry.splits < comparison.splits else ""
        )
        return emphasise(escape(text)) if entry.best else escape(text)

    header = [escape(name) for name in (comparison.corner, *comparison.columns)]
    rows = [[escape(row), *(cell(row, c) for c in comparison.columns)] for row in comparison.rows]
    return [header, *rows]


def markdown(comparison: Comparison) -> str:
    header, *rows = grid(comparison, _markdown_text, "**{}**".format)
    lines = [f"| {' | '.join(cells)} |" for cells in (header, ["---"] * len(header), *rows)]
    return "\n".join([*lines, "", f"{comparison.caption} The best is in bold.", ""])


def latex(comparison: Comparison) -> str:
    cells = grid(comparison, _latex_text, r"\textbf{{{}}}".format)
    header, *rows = (" & ".join(row) + r" \\" for row in cells)
    return "\n".join(
        [
            r"% Needs \usepackage{booktabs}.",
            r"\begin{table}",
            r"\centering",
            rf"\caption{{{_latex_text(comparison.caption)} The best is in bold.}}",
            rf"\begin{{tabular}}{{l{'c' * len(comparison.columns)}}}",
            *(r"\toprule", header, r"\midrule", *rows, r"\bottomrule"),
            r"\end{tabular}",
            "\\end{table}\n",
        ]
    )


def _markdown_text(text: str) -> str:
    # An underscore inside a word is no emphasis.
    return re.sub(r"[\\`*\[\]<>|&$~]|\b_|_\b", r"\\\g<0>", text.replace("\n", " "))


def _latex_text(text: str) -> str:
    return "".join(_LATEX.get(character, character) for character in text)

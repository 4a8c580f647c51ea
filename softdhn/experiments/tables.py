"""A comparison as plain text, Markdown and LaTeX. Users' text is escaped for each."""

import math
import re
from collections.abc import Callable

from pylatexenc.latexencode import unicode_to_latex

from softdhn.experiments.comparison import (
    SIGNIFICANCE,
    Column,
    MeanRanks,
    ResultsTable,
    Standing,
    described,
    higher_is_better,
)

_MARKS = {"tied": " †", "undecided": " ?"}
# After the \\ that ends a row, LaTeX would take [ and * for its arguments.
_LATEX = {"[": "{[}", "*": "{*}", "|": r"\textbar{}", "\n": " ", "₁": "$_1$", "†": r"$\dagger$"}
_LATEX["×"] = r"$\times$"  # the one for text comes from a bitmap font
_AT_MOST_A_LINE_WIDE = r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}"


def grid(
    comparison: ResultsTable, escape: Callable[[str], str], emphasise: Callable[[str], str]
) -> list[list[str]]:
    """The header, the rows, and a last row of test sizes."""

    def cell(row: str, column: Column) -> str:
        entry = column.entries.get(row)
        if entry is None:
            return "failed" if row in column.expected else ""
        text = escape(_entry_text(entry, column.metric, comparison))
        if row == column.best:
            text = emphasise(text)
        if row in column.published:
            text += escape(f" [{column.published[row]:.{_digits(column.metric)}f}]")
        return text

    def rank(row: str, ranks: MeanRanks) -> str:
        if row not in ranks.means:
            return ""
        text = f"{ranks.means[row]:.2f}"
        return emphasise(text) if ranks.means[row] == min(ranks.means.values()) else text

    def line(row: str) -> list[str]:
        scores = [cell(row, column) for column in columns]
        return [escape(row), *scores, *(rank(row, ranks) for ranks in comparison.ranks)]

    columns = comparison.columns.values()
    titles = [comparison.corner, *comparison.columns, *(each.title for each in comparison.ranks)]
    sizes = [column.test_size for column in columns] + [""] * len(comparison.ranks)
    rows = map(line, comparison.rows)
    return [list(map(escape, titles)), *rows, ["(test size)", *map(escape, sizes)]]


def _digits(metric: str) -> int:
    return 2 if metric.endswith("mse_x100") else 3


def _entry_text(entry: Standing, metric: str, comparison: ResultsTable) -> str:
    splits = comparison.splits
    digits = _digits(metric)
    text = f"{entry.mean:.{digits}f}"
    if not math.isnan(entry.deviation):
        text += f" ± {entry.deviation:.{digits}f}"
    notes = [f"{entry.splits} of {splits}"] if entry.splits < splits else []
    if not math.isnan(entry.p_value):
        text += _MARKS.get(entry.verdict, "")
        notes.append(_p_text(entry.p_holm if comparison.correction == "holm" else entry.p_value))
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
    if len(comparison.metrics) > 1:
        packages = "booktabs,graphicx"
        tabular = f"{_AT_MOST_A_LINE_WIDE}{{%\n{_tabular_by_metric(comparison, cells)}}}"
    else:
        packages = "booktabs"
        header, *rows, sizes = map(_latex_row, cells)
        tabular = _tabular(len(cells[0]), [[header], rows, [sizes]])
    return "\n".join(
        [
            rf"% Needs \usepackage{{{packages}}}.",
            r"\begin{table}",
            r"\centering",
            rf"\caption{{{_latex_text(comparison.caption)} The best is in bold.}}",
            tabular,
            "\\end{table}\n",
        ]
    )


def _tabular_by_metric(comparison: ResultsTable, cells: list[list[str]]) -> str:
    """A column for each metric, and a block of rows for each dataset, as a page is narrow."""
    columns: list[Column | MeanRanks] = [*comparison.columns.values(), *comparison.ranks]
    metrics = list(dict.fromkeys(column.metric for column in columns))
    header, *rows, sizes = cells
    blocks = [[_latex_row([header[0], *map(_metric_heading, metrics)])]]
    for group in dict.fromkeys(column.group for column in columns):
        places = {each.metric: at for at, each in enumerate(columns, 1) if each.group == group}
        size = max(sizes[place] for place in places.values())
        title = _latex_text(group) + (f", tested on {size}" if size else "")
        block = [_latex_row([rf"\multicolumn{{{len(metrics) + 1}}}{{l}}{{\textit{{{title}}}}}"])]
        for row in rows:
            scores = [row[places[metric]] if metric in places else "" for metric in metrics]
            block.append(_latex_row([row[0], *scores]))
        blocks.append(block)
    return _tabular(len(metrics) + 1, blocks)


def _metric_heading(metric: str) -> str:
    arrow = r"$\uparrow$" if higher_is_better(metric) else r"$\downarrow$"
    return f"{_latex_text(described(metric).removeprefix('test '))} {arrow}"


def _tabular(width: int, blocks: list[list[str]]) -> str:
    body = "\n\\midrule\n".join(map("\n".join, blocks))
    begin = rf"\begin{{tabular}}{{l{'c' * (width - 1)}}}"
    return "\n".join([begin, r"\toprule", body, r"\bottomrule", r"\end{tabular}"])


def _latex_row(cells: list[str]) -> str:
    return " & ".join(cells) + r" \\"


def _markdown_text(text: str) -> str:
    # An underscore inside a word is no emphasis.
    return re.sub(r"[\\`*\[\]<>|&$~]|\b_|_\b", r"\\\g<0>", text.replace("\n", " "))


def _latex_text(text: str) -> str:
    return "".join(_LATEX.get(c) or unicode_to_latex(c, unknown_char_warning=False) for c in text)

"""Matplotlib figures in one style, made without pyplot's global state or a screen."""

import re
import warnings
from pathlib import Path
from typing import Any

from matplotlib import rc_context
from matplotlib.figure import Figure

from softdhn.utils.files import atomic_write

# What XML 1.0 cannot hold, even as a character reference.
_NOT_IN_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_UNDATED = {".svg": {"Date": None}, ".pdf": {"CreationDate": None}}


def new_figure(
    panels: int = 1, width: float = 6.0, height: float = 3.8, rows: int = 1
) -> tuple[Figure, list[Any]]:
    """A figure with rows of so many panels, and their axes. Sizes are a panel's, in inches."""
    figure = Figure(figsize=(width * panels, height * rows), layout="constrained")
    axes = list(figure.subplots(rows, panels, squeeze=False).flat)
    for each in axes:
        each.spines[["top", "right"]].set_visible(False)
        each.set_axisbelow(True)
    return figure, axes


def xml_text(text: object) -> str:
    """The text with a space for each character that would make an SVG or a workbook invalid."""
    return _NOT_IN_XML.sub(" ", str(text))


def escape_math(text: object) -> str:
    """A user's text as a label. Matplotlib would read it as mathematics between dollar signs."""
    return xml_text(text).replace("$", r"\$")


def save_figure(figure: Figure, path: Path) -> Path:
    """Writes a PNG, an SVG or a PDF, and returns its path.

    An SVG keeps its text as text, in any script, and has the same bytes for the same figure. A
    PDF has TrueType fonts, as publishers refuse Matplotlib's usual Type 3.
    """
    is_svg = path.suffix == ".svg"
    settings: Any = {"svg.fonttype": "none", "svg.hashsalt": "softdhn", "pdf.fonttype": 42}
    with atomic_write(path) as scratch, rc_context(settings), warnings.catch_warnings():
        if is_svg:  # the reader's own fonts will draw it
            warnings.filterwarnings("ignore", "Glyph .* missing")
        figure.savefig(scratch, dpi=130, metadata=_UNDATED.get(path.suffix))
    return path


def save_for_paper(figure: Figure, stem: Path) -> None:
    """Writes the figure as a PNG to look at, and as a PDF to publish."""
    save_figure(figure, stem.with_suffix(".png"))
    figure.set_layout_engine("none")  # it is laid out now
    save_figure(figure, stem.with_suffix(".pdf"))

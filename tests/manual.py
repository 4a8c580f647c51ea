"""The examples of the manual, for the tests that follow it to the letter."""

import re
from pathlib import Path

DOCS = Path(__file__).parents[1] / "docs"


def examples(page, heading, language="python"):
    """The blocks of code in one section of a page."""
    section = (DOCS / page).read_text().split(f"\n## {heading}\n")[1].split("\n## ")[0]
    return re.findall(f"```{language}\n(.*?)```", section, re.S)

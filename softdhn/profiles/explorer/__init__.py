"""What the explorer shows of a result. The page itself is in `softdhn.web`."""

from collections.abc import Sequence
from pathlib import Path

from softdhn.profiles.decisions.log import Decision
from softdhn.profiles.explorer.contents import page_contents
from softdhn.profiles.explorer.labelling import Labelling
from softdhn.profiles.result import Fitted
from softdhn.web.page import EXPLORER_SCRIPTS, EXPLORER_STYLES, write_page


def write_explorer(
    path: Path, fitted: Fitted, key: str = "", decisions: Sequence[Decision] = ()
) -> None:
    """`key` is the project's id."""
    page = page_contents(fitted, key)
    page["labelling"] = Labelling(fitted, key).contents(fitted.state, decisions)
    write_page(path, page["title"], page, EXPLORER_SCRIPTS, EXPLORER_STYLES)

"""What the explorer shows of a result. The page itself is in `softdhn.web`."""

from pathlib import Path
from typing import Any

from softdhn.web.page import EXPLORER_SCRIPTS, EXPLORER_STYLES, write_page


def write_explorer(path: Path, contents: dict[str, Any]) -> None:
    write_page(path, contents["title"], contents, EXPLORER_SCRIPTS, EXPLORER_STYLES)

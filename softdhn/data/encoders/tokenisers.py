"""Cutting text into words. A checkpoint names its tokeniser by number, so none may change."""

import re
from collections.abc import Callable

_LETTERS = re.compile(r"\w+")


def runs_of_letters(text: str) -> list[str]:
    return _LETTERS.findall(text.lower())


TOKENISERS: dict[int, Callable[[str], list[str]]] = {1: runs_of_letters}
NEWEST = max(TOKENISERS)

"""Making any text safe to print, on any console."""

import codecs
import io
import re
import sys
import unicodedata

# Control characters other than tab and newline, and those that turn the direction of a line.
_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_OUR_SYMBOLS = {
    "ε": "epsilon",
    "η": "eta",
    "λ": "lambda",
    "δ": "delta",
    "α": "alpha",
    "Θ": "Theta",
    "±": "+/-",
    "×": "x",
    "−": "-",
    "≤": "<=",
    "≥": ">=",
    "→": "->",
    "·": "*",
}


def visible(text: str) -> str:
    """`text` with escape codes spelled out, so that a terminal shows them and obeys none."""
    return _CONTROL.sub(lambda found: ascii(found[0])[1:-1], text)


def tolerate_any_encoding() -> None:
    """Windows writes redirected output in a code page such as cp1252, which lacks ε and ₁."""
    codecs.register_error("softdhn-ascii", _in_ascii)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="softdhn-ascii")


def _in_ascii(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeEncodeError)
    lacking = error.object[error.start : error.end]
    plain = (_OUR_SYMBOLS.get(each) or unicodedata.normalize("NFKC", each) for each in lacking)
    return "".join(plain).encode("ascii", "backslashreplace").decode(), error.end

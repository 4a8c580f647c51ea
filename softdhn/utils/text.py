"""TODO."""

import html
import re
import string
from functools import lru_cache
from html.entities import html5
from unicodedata import normalize

from anyascii import anyascii

YEAR = re.compile(r"\b(?:1[5-9]|20)\d\d\b")

_NOT_ASCII = re.compile(r"[^\x00-\x7f]+")

_MARKUP = re.compile(
    r"</?(?:i|b|u|em|strong|sub|sup|inf|scp|italic|bold|p|br|h\d|\w+:\w+)\b[^<>]*>"
)

_BLOCK_MARKUP = re.compile(r"</?(?:\w+:)?(?:p|br|h\d|title|sec|list-item)(?:\s[^<>]*)?/?>")

_ENTITY = re.compile(r"&#?\w+;")

_NOT_LETTERS = (string.punctuation + string.whitespace).encode()


def to_ascii(text: str) -> bytes:
    """Without accents, and with other scripts spelled in Latin letters."""
    return (
        text if text.isascii() else _NOT_ASCII.sub(lambda m: _transliterate(m[0]), text)
    ).encode()


_transliterate = lru_cache(maxsize=4096)(anyascii)


def letters(text: str) -> bytes:
    """Only the letters and digits, in lower case."""
    return to_ascii(text).translate(None, _NOT_LETTERS).lower()


def clean_text(text: str) -> str:
    """On one line, without the HTML tags and entities that publishers leave in."""
    return " ".join(normalize("NFC", strip_markup(unescape_html(text))).split())


def strip_markup(text: str) -> str:
    """A paragraph's or a heading's tag parts two words, and that of italics does not."""
    return _MARKUP.sub("", _BLOCK_MARKUP.sub(" ", text)) if "<" in text else text


def unescape_html(text: str) -> str:
    """Only whole entities: `html.unescape` alone would also find "&not" in "R&notes;"."""
    if "&" not in text:
        return text
    return _ENTITY.sub(
        lambda m: html.unescape(m[0]) if m[0][1] == "#" else html5.get(m[0][1:], m[0]), text
    )

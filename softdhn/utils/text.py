"""Text in plain forms: without HTML, in ASCII, or as its letters alone."""

import html
import re
import string
from functools import lru_cache
from html.entities import html5
from unicodedata import normalize

from anyascii import anyascii

YEAR = re.compile(r"\b(?:1[5-9]|20)\d\d\b")

_NOT_ASCII = re.compile(r"[^\x00-\x7f]+")
_NOT_LETTERS = (string.punctuation + string.whitespace).encode()
_ENTITY = re.compile(r"&#?\w+;")
_INLINE_TAG = re.compile(
    r"</?(?:i|b|u|em|strong|sub|sup|inf|scp|italic|bold|p|br|h\d|\w+:\w+)\b[^<>]*>"
)
_BLOCK_TAG = re.compile(r"</?(?:\w+:)?(?:p|br|h\d|title|sec|list-item)(?:\s[^<>]*)?/?>")

_transliterate = lru_cache(maxsize=4096)(anyascii)


def clean_text(text: str) -> str:
    """The text on one line, without the HTML tags and entities that publishers leave in it."""
    text = strip_markup(unescape_html(text))
    return " ".join(normalize("NFC", text).split())


def strip_markup(text: str) -> str:
    """Removes HTML tags. The tag of a paragraph or a heading leaves a space."""
    if "<" not in text:
        return text
    return _INLINE_TAG.sub("", _BLOCK_TAG.sub(" ", text))


def unescape_html(text: str) -> str:
    """Replaces whole HTML entities. `html.unescape` would also find "&not" in "R&notes;"."""
    return _ENTITY.sub(_character_of_entity, text) if "&" in text else text


def _character_of_entity(match: re.Match[str]) -> str:
    entity = match[0]
    return html.unescape(entity) if entity[1] == "#" else html5.get(entity[1:], entity)


def to_ascii(text: str) -> bytes:
    """The text without accents, and with other scripts spelled in Latin letters."""
    if not text.isascii():
        text = _NOT_ASCII.sub(lambda match: _transliterate(match[0]), text)
    return text.encode()


def letters(text: str) -> bytes:
    """The letters and digits of a text, in lower-case ASCII. Titles are compared in this form."""
    return to_ascii(text).translate(None, _NOT_LETTERS).lower()


def valid_unicode(text: str) -> str:
    """The text with a question mark for each half of a surrogate pair, which JSON can spell."""
    return text.encode(errors="replace").decode()

"""Bylines as people type them, with titles, footnote marks, addresses and affiliations."""

import re
import unicodedata
from bisect import bisect_right
from typing import NamedTuple
from urllib.parse import unquote

from softdhn.bibliography.identifiers import orcid_in
from softdhn.bibliography.institutions.addresses import SegmentKind, classify_segment
from softdhn.bibliography.names import expand_list_literal, is_group, parse_author, split_mixed
from softdhn.bibliography.records import AuthorEntry
from softdhn.utils.text import strip_markup, unescape_html

DEEPEST_BRACKETS = 4

_EMAIL = re.compile(r"(?:\{([^{}@]{1,500})\}|([\w.+'-]{1,64}))@([\w-]+(?:\.[\w-]+)+)")
_LINK = re.compile(r"(?i:orcid(?: id)?:? ?)?(?:https?://[^\s;,|)]+|\b(?:\d{4}-){3}\d{3}[\dXx])")
_RAISED = re.compile(r"<sup>[^<]{0,20}</sup>|\^\{[^{}]{0,20}\}|\^\w|[ªºʰ-ʸˡ-ˣᴬ-ᵪᶜ-ᶿⁱⁿ]")
_LATEX_ACCENT = re.compile(
    r"""\{?\\(?:['"`^~=.]\{?\\?(\w)\}?|[a-zH]\{(\w)\}|(ss|aa|ae|[oOlLi])(?:\}|\{\}))\}?"""
)
_LATEX_NOTE = re.compile(r"\\[a-zA-Z]+\{([^{}]*)\}")  # \inst{1} and \thanks{…}
_BRACKETED = re.compile(r"[(\[<【]([^()\[\]<>【】]*)[)\]>】]")
_NICKNAME = re.compile(r"(?<=\w )[\"“]\w+[\"”] (?=\w)")
_CUT_SHORT = re.compile(
    r"(?i)\bet\.? al(?:ii|ia)?\b\.?|\betc\b\.?|\.\.\.|等人?\s*$"
    r"|(?:\band |[&+] ?)(?:(?:\d+|one|two|three|four|five|several|many) )?"
    r"(?:others?|more|colleagues|co-?authors|co-?workers)\b(?!:| \w)"
    r"|[\s(\[]\+ ?\d{1,3}[)\]]?\s*$"  # "Ada Ash (+3)"
)
# Text that is copied from a PDF has its accents beside their letters, and its words broken.
_LOOSE_ACCENT = re.compile("[¨´¸¯ˆˇ˘˙˚˛˜˝]")
_BROKEN_WORD = re.compile(r"(?<=[^\W\d])-\r?\n(?=[a-z])")
_SEPARATOR = re.compile(r"[\r\n\t|/、•+]|_x000D_| · |·(?=[A-Z])| {3,}| (?:AND|und|et|with) ")
_DASH = re.compile(r" [-–—]+ |[–—:]| at (?=[A-Z])| from (?=[A-Z])")
_LABEL = re.compile(
    r"(?i)^[\w -]{0,30}(?:author|presenter|speaker|contact|name)s?(?:\(s\))? ?:|^by "
)
_MARKS = re.compile(r"\d+[.)]?|[*∗⋆†‡§¶‖#✉~^{}$_]|^[-.\s]+")
_TITLES = re.compile(
    r"^(?:(?i:prof(?:essor)?|dr(?:\.-ing)?|mrs?|miss|sir|dame|assoc(?:iate)?|asst|assistant"
    r"|dipl\.-\w+|univ\.-prof|habil)\b\.?\s*|(?:Ms|Mx)\b\.?\s+|(?:rer|nat|med|phil|Ing|Ir)\.\s*)+"
)
# "MD" and "MA" are left, as they may be initials; `_DEGREE_ALONE` knows them by their place.
_DEGREES = re.compile(r"(?:^|\s)(?:Ph\.? ?D|PHD|[BMD]\.?Sc|D\.?Phil|MPH|MBA|MBBS|FRS)\b\.?")
_DEGREE_ALONE = re.compile(r"M\.?[ADS]\.?|RN|(?:(?:Senior|Student|Life) )?(?:Member|Fellow)|IEEE")
_NOBODY = re.compile(
    r"(?i)(?:anonym\w+|(?:double.)?blind\w*|redacted|hidden|withheld|tb[ad]|authors?"
    r"|see (?:the|pdf|paper|attach)\w*)\b.*"
)
# A vertex's own id, such as "007" or "u_17". "Ash2" is a name with a footnote.
_ID = re.compile(r"(?![A-Z][a-z]+\d\d?$)[\w:.-]*[\d_][\w:.-]*", re.ASCII)
_GLUED_INITIALS = re.compile(r"^(?:[A-Z]\.)+(?=[A-Z][a-z])")
_IN_CAPITALS = re.compile(r"\b(?=[A-Z]*[AEIOUY])[A-Z]{4}\b")  # "Ada WREN" has no initials
_ORGANISATION_KINDS = (
    SegmentKind.DEPARTMENT,
    SegmentKind.INSTITUTE,
    SegmentKind.AGENCY,
    SegmentKind.ORGANISATION,
)


class TypedByline(NamedTuple):
    """The best reading of a byline. Where a miss does harm, search it with `NameSearch` too.

    Attributes:
        orcids: One for each name, or blank.
        asides: What stood beside the names, such as their affiliations.
        is_cut: Whether it says that there are more authors, as "et al." does.
    """

    names: list[str]
    orcids: list[str]
    asides: list[str]
    is_cut: bool


def read_byline(cell: str) -> TypedByline:
    """The names in a byline, and what stands beside them.

    >>> read_byline("Prof. Ada Ash¹ (Tarn University) / Elm, Bo, PhD <bo@example.org>").names
    ['Ada Ash', 'Elm, Bo']
    """
    text = without_emails(plain_text(expand_list_literal(cell)))
    ids = [each.strip() for each in re.split(r"[;,|\n]", text) if each.strip()]
    if all(map(_ID.fullmatch, ids)):
        return TypedByline(ids, [""] * len(ids), [], False)
    text, cuts = _CUT_SHORT.subn("", text)
    with_orcids = _LINK.sub(lambda link: f"({orcid_in(link[0])})", text)
    text, asides = _without_brackets(_NICKNAME.sub("", with_orcids))

    entries = []
    for entry in _SEPARATOR.sub(";", text).split(";"):
        is_id = len(entry.strip()) > 2 and _ID.fullmatch(entry.strip())
        people, address = (entry, "") if is_id else _split_off_addresses(entry)
        if people:
            entries.append(people)
        if address:
            asides.append(address)
    # Where semicolons part the people, a single comma is within a name: "van Loon, Bo Erik".
    has_semicolons = ";" in text and all(entry.count(",") == 1 for entry in entries)
    names = []
    for entry in entries:
        is_one_name = has_semicolons and " and " not in entry
        for name in [entry] if is_one_name else split_mixed(entry):
            if parse_author(name) and not _NOBODY.fullmatch(name.strip()):
                names.append(name.strip())
    return TypedByline(names, _orcids_by_name(names, with_orcids), asides, cuts > 0)


def typed_authors(cell: str) -> list[AuthorEntry]:
    """The authors of a byline, with their ORCIDs and affiliations."""
    byline = read_byline(cell)
    affiliations = _affiliations_by_name(byline, plain_text(cell))
    return [
        AuthorEntry(name, orcid=orcid, affiliations=own)
        for name, orcid, own in zip(byline.names, byline.orcids, affiliations, strict=True)
    ]


def _affiliations_by_name(byline: TypedByline, text: str) -> list[list[str]]:
    """Gives each affiliation to the name that stands last before it."""
    starts = []
    end = 0
    for name in byline.names:
        starts.append(text.find(name, end))
        end = max(end, starts[-1] + len(name))
    affiliations: list[list[str]] = [[] for _ in starts]
    if min(starts, default=-1) < 0:  # a name is not in the text as it was read
        return affiliations
    for aside in dict.fromkeys(byline.asides):
        kinds = (classify_segment(piece.strip()).kind for piece in aside.split(","))
        if not any(kind >= SegmentKind.INSTITUTE for kind in kinds):
            continue
        for found in re.finditer(re.escape(aside), text):
            owner = bisect_right(starts, found.start()) - 1
            # After a semicolon it stands alone, as a group of authors or a footnote does.
            if owner >= 0 and not re.search(r"[;\n]", text[starts[owner] : found.start()]):
                affiliations[owner].append(aside)
    return affiliations


def plain_text(text: str) -> str:
    """The text without markup and raised letters, and with wide signs as the usual ones."""
    if "\\" in text:
        text = _LATEX_NOTE.sub(r"(\1)", _LATEX_ACCENT.sub(r"\1\2\3", text))
        text = re.sub(r"\\(?:and\b|AND\b|And\b)?", ";", text)
    text = strip_markup(_RAISED.sub("*", unescape_html(text)))
    text = _BROKEN_WORD.sub("", _LOOSE_ACCENT.sub("", unquote(text)))
    visible = re.sub("[\u00ad\u200b-\u200f\u2060\ufeff]", "", text)
    return unicodedata.normalize("NFKC", visible)


def emails_in(text: str) -> list[str]:
    """The e-mail addresses in a text, in lower case. "{ada, bo}@example.org" is two."""
    if "@" not in text:
        return []
    return [
        f"{name.strip(' .')}@{domain}".strip("'")
        for several, one, domain in _EMAIL.findall(text.casefold())
        for name in re.split("[,;|]", several or one)
    ]


def without_emails(text: str) -> str:
    """The text with empty brackets in place of each e-mail address."""
    return _EMAIL.sub("()", text) if "@" in text else text


def without_titles(name: str) -> str:
    """A name without "Prof.", "PhD" and the like."""
    return _TITLES.sub("", _DEGREES.sub("", name).strip())


def _without_brackets(text: str) -> tuple[str, list[str]]:
    """The text, and what its brackets held. They may be nested."""
    held: list[str] = []
    for _ in range(DEEPEST_BRACKETS):
        found = _BRACKETED.findall(text)
        held += [each.strip() for each in found if each.strip() and not orcid_in(each)]
        text = _BRACKETED.sub("*", text)
    return text, held


def _split_off_addresses(entry: str) -> tuple[str, str]:
    """The names of "Ada Ash, Tarn University, Norway, Bo Elm", and all the rest."""
    people: list[str] = []
    address: list[str] = []
    is_in_address = False
    for written in _DASH.sub(",", _LABEL.sub("", entry.strip())).split(","):
        piece = without_titles(" ".join(_MARKS.sub(" ", written).split()))
        piece = _GLUED_INITIALS.sub(r"\g<0> ", piece)
        is_degree = people and " " in people[-1] and _DEGREE_ALONE.fullmatch(piece)
        is_footnote = len(piece) == 1 and piece.islower()
        if not piece or is_degree or is_footnote:
            continue
        kind = classify_segment(piece).kind
        if is_group(piece) or (kind in _ORGANISATION_KINDS and (" " in piece or people)):
            is_in_address = True
        elif " " in piece and kind != SegmentKind.REGION:
            is_in_address = False
        elif piece.isupper() and len(piece) > 2 and people and " " in people[-1]:
            is_in_address = (
                kind == SegmentKind.ACRONYM and not people[-1].isupper()
            )  # "Ada Ash, MIT"
        if is_in_address:
            address.append(piece)
        else:
            people.append(_IN_CAPITALS.sub(lambda word: word[0].title(), piece))
    return ", ".join(people), ", ".join(address)


def _orcids_by_name(names: list[str], text: str) -> list[str]:
    """Gives each ORCID to the name that stands last before it."""
    orcids = [""] * len(names)
    if "orcid:" in text:
        starts = [text.find(name) for name in names]
        for found in re.finditer(r"orcid:[\dX-]{19}", text):
            before = [index for index, start in enumerate(starts) if start < found.start()]
            if before and min(starts) >= 0:
                orcids[max(before, key=starts.__getitem__)] = found[0]
    return orcids

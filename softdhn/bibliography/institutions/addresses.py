"""The organisations, towns and country in an affiliation's text.

An address is cut at its commas into *segments*. Each is classified by its words, and those with
the best claim are taken for the organisations.
"""

import html
import re
from enum import IntEnum
from functools import cache, lru_cache
from typing import NamedTuple

from softdhn.bibliography.institutions.keys import (
    ACRONYM,
    REMEMBERED,
    country_at_end,
    country_of_state,
    fold_text,
    is_common,
    name_key,
    named_country,
    regions,
    vocabulary,
    word_set,
)

LONGEST = 2000  # characters that are read of an affiliation
LONGEST_NAME = 200  # characters; anything longer is a biography or a note
_NOISE = re.compile(r"(?:Electronic address|E-?mail)\s*:.*|(?<!\S)\S+@\S+|https?://\S+|^\[[^]]*\]")
_FOOTNOTE_MARK = re.compile(r"^(?:\d{1,2}|[a-z] |[*†‡§]+ ?|From the )(?=[A-Z][a-z])")
_COMMA = re.compile(
    r"[,，\n](?![^(),]*\)|\s*(?:Inc|Ltd|LLC|LTD|INC|Limited)\b|\s*(?:\w+ )?Republic of\s*$)"
)
# Web of Science puts the organisation first, and abbreviates with no full stops or "of".
_ABBREVIATED = re.compile(
    r"\b(?:Univ|Dept|Inst|Natl|Ctr|Sch|Technol|Sci|Engn|Acad|Hosp|Coll|Fac|Res|Peoples R)\b(?!\.)"
    r"|\b[A-Z]{2}(?: \d{5})? USA$",
    re.IGNORECASE,
)
_LIST_START = re.compile(r" (?:of|for) \w+$")
_LIST_END = re.compile(r"\w+ and \w+ ?(?:\(\S+)?\)?")
_WRITTEN_OUT = re.compile(r" of |[a-z]{3}\. |University|Institute|Department")


class SegmentKind(IntEnum):
    """What a segment is, in rising order of its claim to be the address's institution."""

    STREET = 0
    REGION = 1  # a country or a state
    TOWN = 2  # with a postal code
    DEPARTMENT = 3
    UNKNOWN = 4  # a town, or a firm with no legal form
    INSTITUTE = 5  # a centre or a laboratory, which is often part of something else
    ACRONYM = 6
    AGENCY = 7  # a national institute or a college, which seldom is
    ORGANISATION = 8  # a university, an academy, a firm or a hospital


class Segment(NamedTuple):
    """The text between two commas of an address.

    Attributes:
        names: The organisations that it spells.
        town: Its key, if it may be a town.
        country: Its code, if it is a country.
    """

    text: str
    kind: SegmentKind
    names: tuple[str, ...] = ()
    town: str = ""
    country: str = ""


def _any_of(words: str) -> re.Pattern[str]:
    return re.compile(rf"\b(?:{words})\b")


# These are matched against keys, and so are written in stems.
DEPARTMENT = re.compile(
    r"^(?:grad )?(?:sch|coll)\b|\b(?:dept|div|fac|unit|unite|section|programm?e?|chair|lehrstuhl"
    r"|key lab|team|equipe|service|office|branch|grad sch)\b"
)
_STREET = _any_of(
    r"street|str|road|rd|avenue|ave|av|avda|avenida|blvd|boulevard|drive|dr|lane|way|rue|via|viale"
    r"|ul|nab|prospekt|calle|rua|strada|paseo|piazza|\w*strasse|\w*platz|box|pob|bldg|building|suite|room|floor"
    r"|campus|(?:univ|sci|tech|ind|res) (?:park|town|city)|(?:ciudad|cidade|cite|domaine) univ|st$"
)
_UNIVERSITY = _any_of(
    r"univ|polytech|inst tech|\w*hochschule|eth|epfl|caltech|acad (?:\w+ )?sci|natl lab$"
    r"|max planck|fraunhofer"
)
_HOSPITAL = _any_of(r"hosp|\w+klinikum|med ctr|clin$|infirmary")
_AGENCY = _any_of(
    r"natl (?:\w+ )?(?:inst|ctr)|(?:inst|ctr) natl|agency|council|commission|acad|coll|ecole|fdn"
    r"|museum|survey|administration|authority|med sch|org|assoc|society|clin$"
)
_INSTITUTE = _any_of(r"\w*inst|\w*institut|ctr|\w+zentrum|lab|observator\w+|sch|minist|res|hosp")
_TOWNS_LIKE_COLLEGES = _any_of(r"^coll (?:park|stn|station)|^state coll$")
_DEPARTMENT_AFTER = re.compile(
    r"(?<=\w)[\s-]+(?:(?:Graduate |Medical )?School|Sch|Faculty|Fac|College of|Department|Dept)\b.*"
)

# Chinese and Japanese write the larger unit first, with no comma before its department. The first
# that fits counts: a university may be an academy's, and a college or a hospital a university's.
_IN_HAN = [
    re.compile(rf"(?:\d+[.．]|\w{{2,6}}法人)?\s*(\w+?(?:{endings})(?:[(（]\w{{2,4}}[)）])?)")
    for endings in ("大学|大學", "学院|學院|研究院|医院|醫院|病院|公司|研究所")
]


@lru_cache(REMEMBERED)
def classify_segment(text: str) -> Segment:
    """What one segment is, by its words alone."""
    plain = fold_text(text)
    key = name_key(text)
    if not key or _placeholders().fullmatch(plain):
        return Segment(text, SegmentKind.STREET)
    town = " ".join(word for word in key.split() if word.isalpha() and len(word) > 2)
    country = named_country(text)
    if country or (len(plain) < 30 and country_of_state(text)):
        return Segment(text, SegmentKind.REGION, (), town, country)
    if not text.isascii():
        for pattern in _IN_HAN:
            if organisation := pattern.match(text):
                return Segment(text, SegmentKind.ORGANISATION, (organisation[1],))
    if _TOWNS_LIKE_COLLEGES.search(key):
        return Segment(text, SegmentKind.TOWN, (), town)
    is_street = bool(_STREET.search(key))
    if _UNIVERSITY.search(key) and not (is_street and _is_only_an_address(key)):
        university = _without_department(_partner_pattern().sub("", text))
        partners = _known_names_within(" ".join(_partner_pattern().findall(text)))
        return Segment(text, SegmentKind.ORGANISATION, (university, *partners))
    if known := _known_names_within(text):
        return Segment(text, SegmentKind.ORGANISATION, known if " " in key else (text,))
    kind = _kind_by_words(text, plain, key, is_street)
    may_be_town = kind in (SegmentKind.UNKNOWN, SegmentKind.TOWN, SegmentKind.REGION)
    return Segment(text, kind, (text,), town if may_be_town else "")


def _kind_by_words(text: str, plain: str, key: str, is_street: bool) -> SegmentKind:
    if " " in plain and plain.rpartition(" ")[2] in word_set("legal_forms"):
        return SegmentKind.ORGANISATION
    if DEPARTMENT.search(key):
        return SegmentKind.DEPARTMENT
    if _HOSPITAL.search(key) and not is_street:
        return SegmentKind.INSTITUTE if is_common(key) else SegmentKind.ORGANISATION
    has_number = bool(re.search(r"\d\d|^\d+\b|\d[A-Z]{2}\b", text))
    if is_street and (has_number or not _INSTITUTE.search(key)):
        return SegmentKind.STREET
    if _AGENCY.search(key):
        return (
            SegmentKind.DEPARTMENT
            if is_common(key) and key.endswith(" sch")
            else SegmentKind.AGENCY
        )
    if _INSTITUTE.search(key):
        return SegmentKind.INSTITUTE
    if has_number:
        return SegmentKind.TOWN
    if plain in regions():
        return SegmentKind.REGION
    first = text.split()[0]
    is_acronym = len(first) > 2 and ACRONYM.fullmatch(first)
    return SegmentKind.ACRONYM if is_acronym else SegmentKind.UNKNOWN


def _is_only_an_address(key: str) -> bool:
    """Whether it is like "12 University Road", and not like "Tarn University Main Campus"."""
    street = _STREET.search(key)
    assert street
    return "univ" in street[0] or key[: street.start()].split()[-1:] == ["univ"] or key[0].isdigit()


def _without_department(text: str) -> str:
    """Cuts "Tarn University School of Medicine" to "Tarn University"."""
    start = _DEPARTMENT_AFTER.sub("", text)
    key = name_key(start)
    return start if _UNIVERSITY.search(key) and not is_common(key) else text


def _known_names_within(text: str) -> tuple[str, ...]:
    return tuple(filter(None, map(_known_names().get, name_key(text).split())))


@cache
def _partner_pattern() -> re.Pattern[str]:
    """Matches the partner in "CNRS and Tarn University" or "Tarn University-CNRS"."""
    names = "|".join(map(re.escape, vocabulary()["within_names"]))
    joint = r"(?: ?[-–/&] ?| and | et )"
    return re.compile(rf"^(?:{names}){joint}|{joint}(?:{names})$", re.IGNORECASE)


@cache
def _known_names() -> dict[str, str]:
    return {name_key(name): name for name in vocabulary()["within_names"]}


@cache
def _placeholders() -> re.Pattern[str]:
    return re.compile(vocabulary()["placeholders"].replace(" |", "|"))


class Address(NamedTuple):
    """What one address names.

    Attributes:
        names: Its organisations.
        is_guess: Whether nothing marks the name as an organisation's, so that it may be a town's.
    """

    names: tuple[str, ...]
    towns: tuple[str, ...]
    country: str
    is_guess: bool = False


def addresses_in(affiliation: str, among_abbreviated: bool = False) -> list[Address]:
    """The addresses in an affiliation: mostly one, but Scopus joins several by commas.

    Args:
        among_abbreviated: Whether most addresses of its export are abbreviated, so that it need
            show no sign of that.
    """
    found = []
    for text in _NOISE.sub("", html.unescape(affiliation[:LONGEST])).split(";"):
        text = _FOOTNOTE_MARK.sub("", text.strip(" .\t\n"))
        is_organisation_first = is_abbreviated(text) or (
            among_abbreviated and not _WRITTEN_OUT.search(text)
        )
        for segments in _cut_at_countries(_segments(text)):
            found.append(_address(segments, is_organisation_first))
    return found


def is_abbreviated(address: str) -> bool:
    """Whether an address is in the style of Web of Science, with the organisation first."""
    return bool(_ABBREVIATED.search(address)) and not _WRITTEN_OUT.search(address)


def _segments(text: str) -> list[Segment]:
    found: list[Segment] = []
    for written in _COMMA.split(text):
        part = " ".join(written.split())
        if not 0 < len(part) <= LONGEST_NAME:
            continue
        segment = classify_segment(part)
        # The comma in "Agency for Science, Technology and Research" parts nothing.
        goes_on = found and _LIST_START.search(found[-1].text) and _LIST_END.fullmatch(part)
        if goes_on and SegmentKind.DEPARTMENT <= segment.kind < SegmentKind.ORGANISATION:
            segment = classify_segment(f"{found.pop().text}, {part}")
        found.append(segment)
    return found


def _cut_at_countries(segments: list[Segment]) -> list[list[Segment]]:
    """Parts several addresses, where an organisation follows a country."""
    addresses: list[list[Segment]] = [[]]
    for index, segment in enumerate(segments):
        if index and segments[index - 1].country and segment.kind >= SegmentKind.DEPARTMENT:
            starts_another = segment.kind != SegmentKind.UNKNOWN or any(
                later.kind > SegmentKind.UNKNOWN for later in segments[index:]
            )
            is_complete = any(earlier.kind >= SegmentKind.DEPARTMENT for earlier in addresses[-1])
            if starts_another and is_complete:
                addresses.append([])
        addresses[-1].append(segment)
    return [address for address in addresses if address]


def _address(segments: list[Segment], is_organisation_first: bool) -> Address:
    first = segments[0]
    if is_organisation_first and first.names and not name_key(first.text).startswith("dept"):
        chosen = [0]
    else:
        chosen = _organisation_indices(segments)
    towns = [each for index, each in enumerate(segments) if each.town and index not in chosen]
    names = [
        _with_campus(name, segments[index + 1 :])
        for index in chosen
        for name in segments[index].names
    ]
    return Address(
        names=tuple(dict.fromkeys(names)),
        towns=tuple(each.town for each in towns if not each.country or len(towns) == 1),
        country=_country(segments),
        is_guess=bool(chosen) and segments[chosen[0]].kind == SegmentKind.UNKNOWN,
    )


def _organisation_indices(segments: list[Segment]) -> list[int]:
    """The segments with the best claim to be the address's organisations."""
    kinds = [each.kind for each in segments]
    # An acronym or an unknown word may just be part of the postal address.
    claims = [
        SegmentKind.TOWN
        if kind in (SegmentKind.UNKNOWN, SegmentKind.ACRONYM) and _is_postal(kinds, index)
        else kind
        for index, kind in enumerate(kinds)
    ]
    best = max(claims)
    indices = [index for index, claim in enumerate(claims) if claim == best]
    if best == SegmentKind.ORGANISATION:
        return indices
    if best < SegmentKind.UNKNOWN:
        return []
    return (
        indices[:1] if best == SegmentKind.UNKNOWN else indices[-1:]
    )  # the larger unit is written later


def _is_postal(kinds: list[SegmentKind], index: int) -> bool:
    """Whether a segment stands among the street and the town."""
    if any(kind < SegmentKind.DEPARTMENT for kind in kinds[:index]):
        return True
    has_later_town = any(
        kind in (SegmentKind.TOWN, SegmentKind.UNKNOWN) for kind in kinds[index + 1 :]
    )
    is_last = index == len(kinds) - 1
    return index > 0 and kinds[index] == SegmentKind.UNKNOWN and not (has_later_town or is_last)


def _with_campus(name: str, after: list[Segment]) -> str:
    """Adds the town to a name that needs one, such as "University of California"."""
    if name_key(name) not in _with_campuses():
        return name
    towns = [each for each in after if each.town and not each.country]
    named = [each for each in towns if not country_of_state(each.text)]
    if not named:
        return name
    words = [word for word in named[0].text.split() if word.isalpha() and len(word) > 1]
    return f"{name}, {' '.join(words)}"


def _country(segments: list[Segment]) -> str:
    last = segments[-1]
    code = last.country or country_at_end(last.text)
    code = code or next((each.country for each in reversed(segments) if each.country), "")
    if code == "GE":
        in_the_state = vocabulary()["towns_of_the_state_georgia"]
        has_zip = any(re.search(r"\b3\d{4}\b", each.text) for each in segments)
        return "US" if has_zip or any(each.town in in_the_state for each in segments) else code
    states = (country_of_state(each.text) for each in reversed(segments[1:][-2:]))
    return code or next(filter(None, states), "")


@cache
def _with_campuses() -> frozenset[str]:
    return frozenset(map(name_key, vocabulary()["with_campuses"]))

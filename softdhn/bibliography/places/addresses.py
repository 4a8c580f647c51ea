"""The organisations, towns and country of an affiliation's text."""

import html
import re
from functools import cache
from typing import NamedTuple

from softdhn.bibliography.places.countries import country_at_end, country_of_state
from softdhn.bibliography.places.keys import name_key, vocabulary
from softdhn.bibliography.places.segments import Kind, Segment, segment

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
_LIST_START, _LIST_END = re.compile(r" (?:of|for) \w+$"), re.compile(r"\w+ and \w+ ?(?:\(\S+)?\)?")
_WRITTEN_OUT = re.compile(r" of |[a-z]{3}\. |University|Institute|Department")


class Address(NamedTuple):
    """`is_guess` says that nothing marks the name as an organisation's; it may be a town's."""

    names: tuple[str, ...]
    towns: tuple[str, ...]
    country: str
    is_guess: bool = False


def addresses_in(affiliation: str, among_abbreviated: bool = False) -> list[Address]:
    """Mostly one. Scopus joins an author's several addresses by commas.

    Args:
        among_abbreviated: Most addresses of its export are, so it need show no sign of that.
    """
    found = []
    for text in _NOISE.sub("", html.unescape(affiliation[:LONGEST])).split(";"):
        text = _FOOTNOTE_MARK.sub("", text.strip(" .\t\n"))
        is_organisation_first = is_abbreviated(text) or (
            among_abbreviated and not _WRITTEN_OUT.search(text)
        )
        found += [_address(e, is_organisation_first) for e in _cut_at_countries(_segments(text))]
    return found


def is_abbreviated(address: str) -> bool:
    return bool(_ABBREVIATED.search(address)) and not _WRITTEN_OUT.search(address)


def institution_keys(affiliation: str) -> frozenset[str]:
    """Equal for most spellings of an institution, with no other address to compare it with."""
    return frozenset(name_key(name) for each in addresses_in(affiliation) for name in each.names)


def _segments(text: str) -> list[Segment]:
    """The comma in "Agency for Science, Technology and Research" parts nothing."""
    found: list[Segment] = []
    for part in (" ".join(part.split()) for part in _COMMA.split(text)):
        if 0 < len(part) <= LONGEST_NAME:
            each = segment(part)
            goes_on = found and _LIST_START.search(found[-1].text) and _LIST_END.fullmatch(part)
            if goes_on and Kind.DEPARTMENT <= each.kind < Kind.ORGANISATION:
                each = segment(f"{found.pop().text}, {part}")
            found.append(each)
    return found


def _cut_at_countries(segments: list[Segment]) -> list[list[Segment]]:
    pieces: list[list[Segment]] = [[]]
    for place, each in enumerate(segments):
        if place and segments[place - 1].country and each.kind >= Kind.DEPARTMENT:
            starts_another = each.kind != Kind.UNKNOWN or any(
                later.kind > Kind.UNKNOWN for later in segments[place:]
            )
            if starts_another and any(earlier.kind >= Kind.DEPARTMENT for earlier in pieces[-1]):
                pieces.append([])
        pieces[-1].append(each)
    return [piece for piece in pieces if piece]


def _address(segments: list[Segment], is_organisation_first: bool) -> Address:
    first = segments[0]
    if is_organisation_first and first.names and not name_key(first.text).startswith("dept"):
        chosen = [0]
    else:
        chosen = _organisations(segments)
    towns = [each for place, each in enumerate(segments) if each.town and place not in chosen]
    names = [
        _with_campus(name, segments[place + 1 :])
        for place in chosen
        for name in segments[place].names
    ]
    is_guess = bool(chosen) and segments[chosen[0]].kind == Kind.UNKNOWN
    return Address(
        tuple(dict.fromkeys(names)),
        tuple(each.town for each in towns if not each.country or len(towns) == 1),
        _country(segments),
        is_guess,
    )


def _organisations(segments: list[Segment]) -> list[int]:
    kinds = [each.kind for each in segments]
    # An acronym or an unknown word may just be part of the postal address.
    claims = [
        Kind.TOWN if kind in (Kind.UNKNOWN, Kind.ACRONYM) and _is_postal(kinds, place) else kind
        for place, kind in enumerate(kinds)
    ]
    best = max(claims)
    places = [place for place, claim in enumerate(claims) if claim == best]
    if best == Kind.ORGANISATION:
        return places
    if best < Kind.UNKNOWN:
        return []
    return places[:1] if best == Kind.UNKNOWN else places[-1:]  # the larger unit is written later


def _is_postal(kinds: list[Kind], place: int) -> bool:
    if any(kind < Kind.DEPARTMENT for kind in kinds[:place]):
        return True
    has_later_town = any(kind in (Kind.TOWN, Kind.UNKNOWN) for kind in kinds[place + 1 :])
    is_last = place == len(kinds) - 1
    return place > 0 and kinds[place] == Kind.UNKNOWN and not (has_later_town or is_last)


def _with_campus(name: str, after: list[Segment]) -> str:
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

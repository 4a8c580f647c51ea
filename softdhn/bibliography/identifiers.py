"""The ids of papers and people: DOIs, ORCIDs, and the databases' own."""

import re
from collections.abc import Iterable
from urllib.parse import unquote

# A comma, a bar or a quotation mark ends a DOI, as exports set their lists apart with those.
DOI = re.compile(r"10\.\d{4,9}/[^\s,|\"]{1,300}")
AUTHOR_ID = r"[a-z0-9]+:.+|A\d+"  # as we write one; OpenAlex's have no prefix

_ORCID = re.compile(r"\b(000\d)[- ]?(\d{4})[- ]?(\d{4})[- ]?(\d{3}[\dXx])\b")
_OPENALEX_AUTHOR = re.compile(r"\bA(?!9999999999|5317838346)\d+$")  # those two stand for nobody
_OPENING = {")": "(", "]": "[", "}": "{", ">": "<"}

# Each database's ids, wherever they stand, and how we write them. A spreadsheet takes none of
# these for a number or a date.
_ID_FORMS = {
    "scopus": (r"\b2-s2\.0-(?P<scopus>\d+)", "2-s2.0-{}"),
    "wos": (r"\b(?:WOS|ISI):(?P<wos>\w+)", "WOS:{}"),
    "openalex": (r"(?:openalex\.org/(?:works/)?|^)W(?P<openalex>\d+)\b", "W{}"),
    "dimensions": (r"\bpub\.(?P<dimensions>\d+)", "pub.{}"),
    "lens": (r"\b(?P<lens>\d{3}(?:-\d{3}){3}-\d\d[\dX])\b", "{}"),
    "pubmed": (r"(?:\bPMID:? ?|\bMEDLINE:|/pubmed/|nlm\.nih\.gov/)(?P<pubmed>\d+)", "PMID:{}"),
    "ieee": (r"(?:\barnumber=|\bIEEE:|ieee\.org/document/)(?P<ieee>\d+)", "IEEE:{}"),
}
_ANY_ID = re.compile("|".join(pattern for pattern, _ in _ID_FORMS.values()), re.IGNORECASE)


def dois_in(text: str) -> list[str]:
    """The DOIs in a text, in lower case, without the link, label or sentence around them."""
    if "10." not in text:
        return []
    if "%2" in text:
        text = unquote(text)
    return [_without_tail(doi) for doi in DOI.findall(text.lower())]


def _without_tail(doi: str) -> str:
    """Removes a final stop, and closing brackets that the DOI did not open."""
    doi = doi.rstrip(".;")
    while doi[-1] in _OPENING and doi.count(doi[-1]) > doi.count(_OPENING[doi[-1]]):
        doi = doi[:-1].rstrip(".;")
    return doi


def database_ids_in(text: str) -> dict[str, str]:
    """By database, the first of its ids in the text."""
    found: dict[str, str] = {}
    for match in _ANY_ID.finditer(text):
        database = str(match.lastgroup)
        if (database, match[database]) != ("pubmed", "0"):  # some programs write that for none
            found.setdefault(database, _ID_FORMS[database][1].format(match[database].upper()))
    return found


def orcid_in(text: str) -> str:
    """The first ORCID in a text, as "orcid:0000-0002-1825-0097", or a blank."""
    found = _ORCID.search(text)
    return f"orcid:{'-'.join(found.groups()).upper()}" if found else ""


def openalex_author(text: str) -> str:
    """The OpenAlex author's id at the end of a text, or a blank."""
    found = _OPENALEX_AUTHOR.search(text)
    return found[0] if found else ""


def registry_of(author_id: str) -> str:
    """Who issued an author's id, or "" for ResearcherID, of which people often have several."""
    registry = author_id.partition(":")[0] if ":" in author_id else "openalex"
    return "" if registry == "researcherid" else registry


def are_two_people(ids: Iterable[str], other_ids: Iterable[str]) -> bool:
    """Whether both have an id of one registry, and they have no id in common."""
    ones = set(ids)
    others = set(other_ids)
    shared_registries = set(map(registry_of, ones)) & set(map(registry_of, others))
    return ones.isdisjoint(others) and any(shared_registries)

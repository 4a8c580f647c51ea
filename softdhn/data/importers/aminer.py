"""AMiner's citation text, with the paper's recipes for DBLP and ACM."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Literal

import pandas as pd

from softdhn.data.assembly import Source, note
from softdhn.data.importers.groups import Paper, gather, most_common
from softdhn.data.tables.table_files import read_table
from softdhn.documents import read_yaml
from softdhn.errors import InputError
from softdhn.files import numbered_lines

Recipe = Literal["all", "dblp", "acm"]

TOP_VENUES = 10
DBLP_WORD_COUNT = 100  # a word must be seen more often than this
ACM_VENUES = (
    "Journal of Computational Physics",
    "IEEE Transactions on Pattern Analysis and Machine Intelligence",
    "Automatica (Journal of IFAC)",
    "IEEE Transactions on Information Theory",
    "Expert Systems with Applications: An International Journal",
    "IEEE Transactions on Computers",
)

# `#c` is the start of two other tags, so it is tried after them.
_TAGGED = re.compile(r"#(index|year|conf|citation(?=[\s\d-]*$)|arnetid|[*@tc%!o])\s*(.*)")
_SAME_AS = {"conf": "c", "year": "t"}
_COMMA_BEFORE_A_NAME = re.compile(r",(?!\s*(?:Jr|Sr|II|III|IV)\.?\s*(?:,|$))")


def import_aminer(
    sources: Sequence[Path],
    recipe: Recipe = "all",
    venues: Path | None = None,
    top_venues: int = TOP_VENUES,
    min_hyperedges: int | None = None,
    encoding: str = "utf-8",
) -> Source:
    """With a map of venues, only their papers are kept. Otherwise the commonest are the topics."""
    categories, elsewhere = _categories(recipe, venues, encoding), 0
    notes: list[str] = []

    def chosen() -> Iterator[Paper]:
        nonlocal elsewhere
        for paper in (paper for path in sources for paper in read_papers(path, encoding)):
            if categories is None:
                yield paper
            elif category := categories.get(_venue_key(paper.topic or "")):
                yield paper._replace(topic=category)
            else:
                elsewhere += 1

    groups = gather(chosen(), notes)
    note(notes, elsewhere, "papers of other venues, dropped")
    if groups.hyperedges.empty:
        raise InputError(
            f"none of the {elsewhere:,} papers is from a venue of the map; see --venues"
        )
    if categories is None:
        groups.hyperedges["topic"] = most_common(groups.hyperedges["topic"], top_venues)
    groups = groups.counted().with_regular_members(min_hyperedges or (2 if recipe == "dblp" else 1))
    if recipe == "dblp":
        groups = groups.without_empty()
        groups.hyperedges["text"] = _frequent_words(groups.hyperedges["text"])
    return groups.source(f"AMiner's {', '.join(path.name for path in sources)}, recipe {recipe}")


def read_papers(path: Path, encoding: str = "utf-8") -> Iterator[Paper]:
    """Each record as a paper whose topic is its venue."""
    fields: dict[str, list[str]] = {}
    start, tag = 0, ""
    for number, line in numbered_lines(path, encoding):
        tagged = _TAGGED.fullmatch(line)
        new_tag = _SAME_AS.get(tagged[1], tagged[1]) if tagged else None
        # A record ends at a blank line, or where that is missing, when its first tag comes again.
        if fields and (not line or new_tag == next(iter(fields))):
            yield _paper(fields, f"{path}, line {start}")
            fields = {}
        if tagged and new_tag:
            start, tag = start if fields else number, new_tag
            if tag in fields and tag != "%":
                raise InputError(f"{path}, line {number}: the record has #{tagged[1]} twice")
            fields.setdefault(tag, []).append(tagged[2])
        elif fields and tag in "*!" and not line.startswith("#"):
            fields[tag].append(line)  # a wrapped title or abstract
        elif start and line and not line.startswith("#") and not line.isdigit():
            raise InputError(f"{path}, line {number}: expected a tag such as #*, got {line[:60]!r}")
    if fields:
        yield _paper(fields, f"{path}, line {start}")
    elif not start:
        raise InputError(f"{path} has no AMiner record: no line starts with a tag such as #*")


def _paper(fields: dict[str, list[str]], where: str) -> Paper:
    index, names, venue = (fields.get(tag, [""])[0] for tag in ("index", "@", "c"))
    if not index:
        raise InputError(f"{where}: the record has no #index")
    by_semicolon = ";" in names or next(iter(fields)) == "index"
    authors = names.split(";") if by_semicolon else _COMMA_BEFORE_A_NAME.split(names)
    return Paper(
        id=index,
        topic=venue or None,
        text=" ".join(fields.get("*", []) + fields.get("!", [])).strip(),
        authors=list(filter(None, map(str.strip, authors))),
        references=list(filter(None, fields.get("%", []))),
    )


def _categories(recipe: Recipe, venues: Path | None, encoding: str) -> dict[str, str] | None:
    if venues:
        table = read_table(venues, ["venue", "category"], encoding)
        categories: dict[str, str] = {}
        for row, venue, category in zip(
            table.frame.index, table.ids("venue"), table.ids("category"), strict=True
        ):
            if categories.setdefault(_venue_key(venue), category).casefold() != category.casefold():
                raise table.error(row, f"{venue!r} has another category above")
        return categories
    if recipe == "dblp":
        listed = read_yaml(Path(__file__).with_name("aminer_venues.yaml"))
        return {_venue_key(name): category for category, names in listed.items() for name in names}
    return {_venue_key(name): name for name in ACM_VENUES} if recipe == "acm" else None


def _venue_key(venue: str) -> str:
    """DBLP numbers the volumes of proceedings, as in "ICALP (2)"."""
    return re.sub(r" \(\d+\)$", "", " ".join(venue.split())).casefold()


def _frequent_words(texts: pd.Series) -> pd.Series:
    words = re.compile(r"\w+").findall
    counts = Counter(word for text in texts for word in words(text.lower()))
    kept = (
        " ".join(w for w in words(text.lower()) if counts[w] > DBLP_WORD_COUNT) for text in texts
    )
    return pd.Series(kept, texts.index, dtype=str)

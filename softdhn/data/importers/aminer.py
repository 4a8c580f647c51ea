"""AMiner's citation networks, with the paper's recipes for DBLP and ACM."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, Literal

import pandas as pd
import pyarrow

from softdhn.data.assembly import DatasetFrames
from softdhn.data.importers.aminer_text import text_papers
from softdhn.data.importers.groups import (
    PAPER_NOUNS,
    PaperRow,
    gather,
    most_common,
    paper_tables,
    text_frame,
)
from softdhn.data.tables.cells import is_among
from softdhn.data.tables.json_files import json_records, starts_as_json, words_in_order
from softdhn.data.tables.reading import read_table
from softdhn.utils.errors import InputError, note_count
from softdhn.utils.text import unescape_html
from softdhn.utils.yaml_files import read_yaml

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


def import_aminer(
    sources: Sequence[Path],
    recipe: Recipe = "all",
    venues: Path | None = None,
    top_venues: int = TOP_VENUES,
    min_hyperedges: int | None = None,
    encoding: str = "utf-8",
) -> DatasetFrames:
    """With a map of venues, only their papers are kept. Otherwise the commonest are the topics."""
    categories, elsewhere = _categories(recipe, venues, encoding), 0
    notes: list[str] = []
    names: dict[str, str] = {}

    def chosen() -> Iterator[pyarrow.Table]:
        nonlocal elsewhere
        for papers in (each for path in sources for each in read_papers(path, encoding, names)):
            if categories is not None:
                written = papers["topic"].to_pandas()
                found = {
                    name: categories.get(_venue_key(name)) for name in written.dropna().unique()
                }
                topics = pyarrow.array(written.map(found).astype(str), pyarrow.large_string())
                elsewhere += topics.null_count
                papers = papers.set_column(1, "topic", topics).filter(topics.is_valid())
            yield papers

    groups = gather(chosen(), notes)
    note_count(notes, elsewhere, "papers of other venues, dropped")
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
    description = f"AMiner's {', '.join(path.name for path in sources)}, recipe {recipe}"
    source = groups.source(description, PAPER_NOUNS, ["name"])
    if names:
        vertices = text_frame(list(names.items()), "vertex", "name")
        source.frames["vertices"] = vertices[is_among(vertices["vertex"], groups.members["vertex"])]
        note_count(notes, len(source.frames["vertices"]), "authors told apart by AMiner's id")
    return source


def read_papers(path: Path, encoding: str, names: dict[str, str]) -> Iterator[pyarrow.Table]:
    if starts_as_json(path, encoding):
        return paper_tables(json_papers(path, encoding, names))
    return text_papers(path, encoding)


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


def json_papers(path: Path, encoding: str, names: dict[str, str]) -> Iterator[PaperRow]:
    """A paper's topic is its venue. `names` gains the name that goes with each author's id."""
    for place, record in json_records(path, encoding):
        yield _paper(record, f"{path}, {place}", names)


def _paper(record: Any, where: str, names: dict[str, str]) -> PaperRow:
    if isinstance(record, InputError):
        raise record
    if not isinstance(record, dict) or not (index := _text(record, "id", "_id")):
        raise InputError(f"{where}: expected an object with an id; got {str(record)[:60]}")
    people, cited = (record.get(field) or [] for field in ("authors", "references"))
    if not (isinstance(people, list) and isinstance(cited, list)):
        raise InputError(f"{where}: its authors and its references must be lists")
    authors = []
    for person in people:
        name = _text(person, "name")
        if number := isinstance(person, dict) and _text(person, "id", "_id"):
            names.setdefault(number, name or number)
        authors.append(number or name)
    title, abstract = _text(record, "title"), _text(record, "abstract")
    if not abstract and isinstance(indexed := record.get("indexed_abstract"), dict):
        abstract = words_in_order(indexed.get("InvertedIndex"))
    return PaperRow(
        index,
        _text(record.get("venue"), "raw", "name", "name_d") or None,
        title,
        f"{title} {abstract}".strip(),
        list(filter(None, authors)),
        list(filter(None, map(_text, cited))),
    )


def _text(value: Any, *keys: str) -> str:
    """A text or a whole number, or of an object the first of `keys` that holds one."""
    if isinstance(value, dict):
        return next(filter(None, (_text(value.get(key)) for key in keys)), "")
    return unescape_html(str(value)).strip() if isinstance(value, str | int) else ""

"""AMiner's citation networks, with the paper's recipes for DBLP and ACM.

Versions 10 and later are JSON, and are read here. `aminer_text` reads the earlier ones.
"""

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
    gather_papers,
    most_common,
    paper_tables,
    text_frame,
)
from softdhn.data.tables.cells import is_among
from softdhn.data.tables.json_files import abstract_from_index, json_records, starts_as_json
from softdhn.data.tables.reading import read_table
from softdhn.utils.errors import InputError, note_count
from softdhn.utils.text import unescape_html
from softdhn.utils.yaml_files import read_yaml

Recipe = Literal["all", "dblp", "acm"]

TOP_VENUES = 10
# The paper's recipes.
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
    """Reads AMiner's files. A paper's topic comes from its venue.

    A recipe or a `venues` table maps venues to topics, and only their papers are kept. With
    neither, the commonest venues are the topics.
    """
    categories = _venue_categories(recipe, venues, encoding)
    notes: list[str] = []
    author_names: dict[str, str] = {}
    dropped = 0

    def chosen_papers() -> Iterator[pyarrow.Table]:
        nonlocal dropped
        for path in sources:
            for papers in _read_papers(path, encoding, author_names):
                kept = papers if categories is None else _categorise(papers, categories)
                dropped += len(papers) - len(kept)
                yield kept

    groups = gather_papers(chosen_papers(), notes)
    note_count(notes, dropped, "papers of other venues, dropped")
    if groups.hyperedges.empty:
        raise InputError(f"none of the {dropped:,} papers is from a venue of the map; see --venues")
    if categories is None:
        groups.hyperedges["topic"] = most_common(groups.hyperedges["topic"], top_venues)
    groups.note_sizes()
    groups = groups.with_regular_members(min_hyperedges or (2 if recipe == "dblp" else 1))
    if recipe == "dblp":
        groups = groups.without_empty()
        groups.hyperedges["text"] = _keep_frequent_words(groups.hyperedges["text"])

    description = f"AMiner's {', '.join(path.name for path in sources)}, recipe {recipe}"
    source = groups.to_frames(description, PAPER_NOUNS, ["name"])
    if author_names:
        vertices = text_frame(list(author_names.items()), "vertex", "name")
        source.frames["vertices"] = vertices[is_among(vertices["vertex"], groups.members["vertex"])]
        note_count(notes, len(source.frames["vertices"]), "authors told apart by AMiner's id")
    return source


def _venue_categories(recipe: Recipe, venues: Path | None, encoding: str) -> dict[str, str] | None:
    """The topic of each venue that is kept, by `_venue_key`; or None to keep all."""
    if venues:
        table = read_table(venues, ["venue", "category"], encoding)
        categories: dict[str, str] = {}
        rows = zip(table.frame.index, table.ids("venue"), table.ids("category"), strict=True)
        for row, venue, category in rows:
            first = categories.setdefault(_venue_key(venue), category)
            if first.casefold() != category.casefold():
                raise table.error(row, f"{venue!r} has another category above")
        return categories
    if recipe == "dblp":
        listed = read_yaml(Path(__file__).with_name("aminer_venues.yaml"))
        return {_venue_key(name): category for category, names in listed.items() for name in names}
    return {_venue_key(name): name for name in ACM_VENUES} if recipe == "acm" else None


def _categorise(papers: pyarrow.Table, categories: dict[str, str]) -> pyarrow.Table:
    """The papers whose venue has a category, with that as their topic."""
    venues = papers["topic"].to_pandas()
    category_of = {name: categories.get(_venue_key(name)) for name in venues.dropna().unique()}
    topics = pyarrow.array(venues.map(category_of).astype(str), pyarrow.large_string())
    return papers.set_column(1, "topic", topics).filter(topics.is_valid())


def _venue_key(venue: str) -> str:
    """A venue without case, and without the number of a volume as in "ICALP (2)"."""
    return re.sub(r" \(\d+\)$", "", " ".join(venue.split())).casefold()


def _keep_frequent_words(texts: pd.Series) -> pd.Series:
    words_of = re.compile(r"\w+").findall
    counts = Counter(word for text in texts for word in words_of(text.lower()))
    kept = (
        " ".join(word for word in words_of(text.lower()) if counts[word] > DBLP_WORD_COUNT)
        for text in texts
    )
    return pd.Series(kept, texts.index, dtype=str)


def _read_papers(
    path: Path, encoding: str, author_names: dict[str, str]
) -> Iterator[pyarrow.Table]:
    """Tables whose topics are venues. `author_names` gains the name of each author's id."""
    if not starts_as_json(path, encoding):
        return text_papers(path, encoding)
    return paper_tables(
        _json_paper(record, f"{path}, {where}", author_names)
        for where, record in json_records(path, encoding)
    )


def _json_paper(record: Any, where: str, author_names: dict[str, str]) -> PaperRow:
    if isinstance(record, InputError):
        raise record
    paper_id = _text(record, "id", "_id") if isinstance(record, dict) else ""
    if not paper_id:
        raise InputError(f"{where}: expected an object with an id; got {str(record)[:60]}")
    people = record.get("authors") or []
    cited = record.get("references") or []
    if not (isinstance(people, list) and isinstance(cited, list)):
        raise InputError(f"{where}: its authors and its references must be lists")

    authors = []
    for person in people:
        name = _text(person, "name")
        author_id = _text(person, "id", "_id") if isinstance(person, dict) else ""
        if author_id:
            author_names.setdefault(author_id, name or author_id)
        authors.append(author_id or name)
    title = _text(record, "title")
    abstract = _text(record, "abstract")
    indexed = record.get("indexed_abstract")
    if not abstract and isinstance(indexed, dict):
        abstract = abstract_from_index(indexed.get("InvertedIndex"))
    return PaperRow(
        id=paper_id,
        topic=_text(record.get("venue"), "raw", "name", "name_d") or None,
        title=title,
        text=f"{title} {abstract}".strip(),
        authors=list(filter(None, authors)),
        references=list(filter(None, map(_text, cited))),
    )


def _text(value: Any, *keys: str) -> str:
    """A text or a whole number as text. Of an object, the first of `keys` that holds one."""
    if isinstance(value, dict):
        return next(filter(None, (_text(value.get(key)) for key in keys)), "")
    return unescape_html(str(value)).strip() if isinstance(value, str | int) else ""

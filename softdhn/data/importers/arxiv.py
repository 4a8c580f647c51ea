"""arXiv: the Kaggle snapshot, and release v0.2.0 of the arXiv public datasets."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from softdhn.data.assembly import DatasetFrames
from softdhn.data.importers.groups import (
    PAPER_NOUNS,
    GroupTables,
    PaperRow,
    chunks,
    gather_papers,
    most_common,
    paper_tables,
    text_frame,
)
from softdhn.data.tables.cells import is_among
from softdhn.data.tables.json_files import json_entries, json_lines
from softdhn.utils.errors import InputError, note_count
from softdhn.utils.files import read_start

# The references and the authors are each one object whose keys are arXiv ids.
_KEYED_BY_ID = re.compile(r'\s*\{\s*(?:\}\s*$|"(?:\d{4}\.\d{4,5}|[\w.-]+\\?/\d{7})(?:v\d+)?"\s*:)')


def import_arxiv(
    sources: Sequence[Path],
    categories: int | None = None,
    min_hyperedges: int = 1,
    encoding: str = "utf-8",
) -> DatasetFrames:
    """Reads the metadata, and any files of references and parsed authors.

    Args:
        categories: A paper's topic is its first category, if that is among so many commonest. By
            default it is that category's archive, such as "cs".
    """
    keyed = [path for path in sources if _is_keyed_by_id(path, encoding)]
    metadata = [path for path in sources if path not in keyed]
    if not metadata:
        raise InputError("give the metadata file too, which has one JSON record per line")
    papers = (paper for path in metadata for paper in _papers(path, encoding))
    groups = gather_papers(paper_tables(papers), [])
    if groups.hyperedges.empty:
        raise InputError(f"{metadata[0]} is empty")
    topics = groups.hyperedges["topic"]
    if categories:
        groups.hyperedges["topic"] = most_common(topics, categories)
    else:
        groups.hyperedges["topic"] = topics.str.replace(r"\..*", "", regex=True)
    if keyed:
        groups = _with_keyed_files(groups, keyed, metadata[0], encoding)
    groups.note_sizes()
    groups = groups.without_empty().with_regular_members(min_hyperedges)
    description = f"arXiv papers from {', '.join(path.name for path in sources)}"
    return groups.to_frames(description, PAPER_NOUNS, ["name"])


def _with_keyed_files(
    groups: GroupTables, keyed: list[Path], metadata: Path, encoding: str
) -> GroupTables:
    """Adds the references, and puts the parsed authors in place of those of the metadata."""
    ids = groups.hyperedges["hyperedge"]
    rows = (row for path in keyed for row in _keyed_entries(path, encoding))
    entries = pd.concat(text_frame(chunk, "id", "kind", "entry") for chunk in chunks(rows))
    known = entries[is_among(entries["id"], ids).array]
    if len(entries) and known.empty:
        raise InputError(
            f"{keyed[0]} is about no paper of {metadata}: its ids are like "
            f"{entries['id'].iloc[0]!r}, and those are like {ids.iloc[0]!r}. Give the files of "
            "one release, or the metadata alone"
        )
    what = "authors and references of unknown papers, dropped"
    note_count(groups.notes, len(entries) - len(known), what)
    authors = known.loc[known["kind"] == "a", ["id", "entry"]]
    links = known.loc[known["kind"] == "r", ["id", "entry"]]
    unparsed = groups.members[~is_among(groups.members["hyperedge"], authors["id"])]
    members = pd.concat([unparsed, authors.set_axis(["hyperedge", "vertex"], axis=1)])
    return groups._replace(
        members=members.reset_index(drop=True),
        links=links.set_axis(["source", "target"], axis=1).reset_index(drop=True),
    )


def _is_keyed_by_id(path: Path, encoding: str) -> bool:
    return bool(_KEYED_BY_ID.match(read_start(path, encoding, 1000)))


def _papers(path: Path, encoding: str) -> Iterator[PaperRow]:
    for number, record in json_lines(path, encoding):
        where = f"{path}, line {number}"
        if not isinstance(record.get("id"), str) or not record["id"]:
            raise InputError(
                f"{where}: the id must be text, to keep its zeros; got {record.get('id')!r}"
            )
        categories, title, abstract, authors = (
            _text(record, field, where) for field in ("categories", "title", "abstract", "authors")
        )
        parsed = record.get("authors_parsed")
        yield PaperRow(
            id=record["id"],
            topic=next(iter(categories.split()), None),
            title=title,
            text=f"{title} {abstract}".strip(),
            authors=_parsed_names(parsed, where) if parsed else _names_in_text(authors),
            references=[],
        )


def _text(record: dict[str, Any], field: str, where: str) -> str:
    value = record.get(field) or ""
    parts = value if isinstance(value, list) else [value]  # v0.2.0 wraps its categories in a list
    if not all(isinstance(part, str) for part in parts):
        raise InputError(f"{where}: {field} must be text; got {str(value)[:60]}")
    return " ".join(" ".join(parts).split())


def _keyed_entries(path: Path, encoding: str) -> Iterator[tuple[str, str, str]]:
    """Each paper's id with "r" and a reference, or with "a" and an author."""
    for paper, entries in json_entries(path, encoding):
        if isinstance(entries, list) and all(isinstance(entry, str) for entry in entries):
            yield from ((paper, "r", re.sub(r"v\d+$", "", cited)) for cited in entries if cited)
        elif entries:  # it is "" where the authors could not be parsed
            yield from (
                (paper, "a", name) for name in _parsed_names(entries, f"{path}, paper {paper}")
            )


def _parsed_names(parsed: Any, where: str) -> list[str]:
    """Names as "Last, First Suffix", from lists of [last, first, suffix, affiliations...]."""
    if not isinstance(parsed, list) or not all(
        isinstance(parts, list) and all(isinstance(part, str) for part in parts) for parts in parsed
    ):
        raise InputError(
            f"{where}: expected authors as [[last, first], ...]; got {str(parsed)[:60]}"
        )
    names = (f"{parts[0].strip()}, {' '.join(parts[1:3])}" for parts in parsed if parts)
    return list(filter(None, (" ".join(name.split()).strip(", ") for name in names)))


def _names_in_text(authors: str) -> list[str]:
    """A rough reading of "A. Smith (MIT), B. Jones and C. Lee", for papers with nothing better."""
    for _ in range(3):  # affiliations nest
        authors = re.sub(r"\([^()]*\)", "", authors)
    names = (name.split() for name in re.split(r"[,;&]|\band\b|\bet al\b\.?", authors))
    return _parsed_names([[words[-1], " ".join(words[:-1])] for words in names if words], "")

"""The mentions of an import, and who they are by ids and spellings alone.

That rule is `--people-by name`. It also gives the *former ids*, which stored links and files hold.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from softdhn.bibliography.authors.spellings import agreement, namesakes_of, split_name
from softdhn.bibliography.names import Author
from softdhn.bibliography.records import MergedPaper
from softdhn.data.attributes import LIST_MARK
from softdhn.data.importers.groups import chunks, text_frame

_NO_ADDRESSES: dict[str, Any] = {"affiliations": (), "institutions": (), "countries": ()}
_MENTION_COLUMNS = (
    *("hyperedge", "spelling", "author_ids"),
    *("affiliations", "export_institutions", "export_countries"),
)


def authors_of(paper: MergedPaper) -> list[Author]:
    """The authors of the fullest record, with the ids, fuller names and addresses of the others."""
    fullest, *others = paper.records
    if not others:
        return fullest.authors
    addressed = paper.with_best_addresses()
    authors = list(fullest.authors)
    if addressed is not fullest:
        authors = [author._replace(**_NO_ADDRESSES) for author in authors]
    for record in others:
        for index, other in _pair_authors(record.authors, fullest.authors):
            author = authors[index]
            ids = {*author.other_ids, other.id, *other.other_ids} - {"", author.id}
            author = author._replace(other_ids=tuple(sorted(ids)))
            if split_name(other.parts).fullness > split_name(author.parts).fullness:
                author = author._replace(name=other.name, key=other.key, parts=other.parts)
            if record is addressed:
                author = author._replace(**{name: getattr(other, name) for name in _NO_ADDRESSES})
            authors[index] = author
    return authors


def _pair_authors(others: list[Author], authors: list[Author]) -> Iterator[tuple[int, Author]]:
    """Each author of another record with their index among `authors`, where that is clear."""
    for index, other in enumerate(others):
        opposite = authors[index] if len(others) == len(authors) else None
        if opposite and agreement(split_name(opposite.parts), split_name(other.parts)):
            yield index, other
            continue
        found = namesakes_of(other, authors)
        if len(found) == 1 and len(namesakes_of(authors[found[0]], others)) == 1:
            yield found[0], other


def members_table(
    papers: Sequence[MergedPaper], authors: Sequence[list[Author]], former_ids: list[str]
) -> pd.DataFrame:
    """A row for each mention, in the order of the papers' lists. Its vertex is its former id."""
    join = LIST_MARK.join
    rows = (
        (
            paper.id,
            author.name.replace(";", ""),
            join(author.ids),
            join(author.affiliations),
            join(author.institutions),
            join(author.countries),
        )
        for paper, byline in zip(papers, authors, strict=True)
        for author in byline
    )
    frames = (text_frame(chunk, *_MENTION_COLUMNS).replace("", None) for chunk in chunks(rows))
    members = pd.concat(frames, ignore_index=True)
    members["former_id"] = pd.array(former_ids, dtype=str)
    members.insert(1, "vertex", members["former_id"])
    sizes = np.array([len(byline) for byline in authors])
    starts = (sizes.cumsum() - sizes).repeat(sizes)
    members.insert(2, "position", np.arange(len(members)) - starts + 1)
    return members


def ids_by_name(papers: Sequence[MergedPaper]) -> list[str]:
    """The vertex of each author of each paper: their id, or else their name's key."""
    aliases = _aliases(papers)
    vertices = []
    for paper in papers:
        for author in paper.records[0].authors:
            vertex = _label(author)
            for _ in range(4):  # initials, to a full name, to another split, to one id, to another
                vertex = aliases.get(vertex, vertex)
            vertices.append(vertex)
    return vertices


def _label(author: Author) -> str:
    return author.id or author.key


def _aliases(papers: Sequence[MergedPaper]) -> dict[str, str]:
    """Maps a name or an id to a better one, if it is seen with that one and no other."""
    better = defaultdict(set)
    for paper in papers:
        fullest, *others = paper.records
        for author in fullest.authors:
            if author.id and author.key:
                better[author.key].add(author.id)
        for record in others:
            for author, match in _pair_by_short_name(record.authors, fullest.authors):
                if _rank(author) < _rank(match):
                    better[_label(author)].add(_label(match))
    aliases = {label: min(found) for label, found in better.items() if len(found) == 1}
    for keys in _split_differently(papers):
        best = min(keys, key=lambda key: (key not in better, key))
        aliases |= {key: best for key in keys if key not in better and key != best}
    return aliases


def _split_differently(papers: Sequence[MergedPaper]) -> Iterator[set[str]]:
    """Sets of keys with the same words, as "Xiao Bin Li" does not say where its surname starts."""
    found = defaultdict(set)
    for key in {author.key for paper in papers for author in paper.records[0].authors}:
        surname, _, given = key.partition(", ")
        found[f"{given} {surname}"].add(key)
    return (keys for keys in found.values() if len(keys) > 1)


def _rank(author: Author) -> tuple[str, int]:
    """How good a label is. Two ids of one database rank alike, as they are two people's."""
    return (author.id[:1], 0) if author.id else ("", len(author.key))


def _pair_by_short_name(
    authors: list[Author], others: list[Author]
) -> Iterator[tuple[Author, Author]]:
    """The authors of two records of a paper, paired by surname and first initial."""
    ours = _by_short_name(authors)
    theirs = _by_short_name(others)
    for short in ours.keys() & theirs.keys():
        if short and len(ours[short]) == len(theirs[short]) == 1:
            yield ours[short][0], theirs[short][0]


def _by_short_name(authors: list[Author]) -> dict[str, list[Author]]:
    found = defaultdict(list)
    for author in authors:
        surname, _, given = author.key.partition(", ")
        found[surname.rpartition(" ")[2] + given[:1]].append(author)
    return found

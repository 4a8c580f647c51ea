"""People by their ids, and otherwise by the spelling of their names alone.

It is the rule of `--people-by name`, and gives the former ids that stored links and files hold.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from softdhn.bibliography.merging import MergedPaper
from softdhn.bibliography.names import Author


def ids_by_name(papers: Sequence[MergedPaper]) -> list[str]:
    """The vertex of each author of each paper."""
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
    """A name or an id stands for a better one if it is seen with that one and no other."""
    better = defaultdict(set)
    for paper in papers:
        fullest, *others = paper.records
        for author in fullest.authors:
            if author.id and author.key:
                better[author.key].add(author.id)
        for record in others:
            for author, match in paired(record.authors, fullest.authors):
                if _rank(author) < _rank(match):
                    better[_label(author)].add(_label(match))
    aliases = {label: min(found) for label, found in better.items() if len(found) == 1}
    for keys in _split_differently(papers):
        best = min(keys, key=lambda key: (key not in better, key))
        aliases |= {key: best for key in keys if key not in better and key != best}
    return aliases


def _split_differently(papers: Sequence[MergedPaper]) -> Iterator[set[str]]:
    """Keys of the same words: "Xiao Bin Li" does not say where its surname starts."""
    found = defaultdict(set)
    for key in {author.key for paper in papers for author in paper.records[0].authors}:
        surname, _, given = key.partition(", ")
        found[f"{given} {surname}"].add(key)
    return (keys for keys in found.values() if len(keys) > 1)


def _rank(author: Author) -> tuple[str, int]:
    """Two ids of one database rank alike: the database holds them to be two people."""
    return (author.id[:1], 0) if author.id else ("", len(author.key))


def paired(authors: list[Author], others: list[Author]) -> Iterator[tuple[Author, Author]]:
    """The authors of two records of a paper, paired by surname and first initial."""
    ours, theirs = _by_short_name(authors), _by_short_name(others)
    for short in ours.keys() & theirs.keys():
        if short and len(ours[short]) == len(theirs[short]) == 1:
            yield ours[short][0], theirs[short][0]


def _by_short_name(authors: list[Author]) -> dict[str, list[Author]]:
    found = defaultdict(list)
    for author in authors:
        surname, _, given = author.key.partition(", ")
        found[surname.rpartition(" ")[2] + given[:1]].append(author)
    return found

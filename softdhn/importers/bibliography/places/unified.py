"""Tying a paper's list of unified names to its addresses, which Web of Science leaves undone."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

import numpy as np
from scipy.sparse import csr_array

from softdhn.importers.bibliography.places.keys import name_key, stated_acronym

USUAL = 0.5  # of a spelling's papers, for a unified name to be its own
ALIKE = 0.8  # Dice's coefficient of two names' words

Paper = tuple[Sequence[str], Sequence[str]]  # its addresses' keys, and its unified names


class UnifiedNames:
    """A name belongs to the address that is most like it and that most often comes with it.

    Attributes:
        usual: For a key, the unified name that it mostly stands for.
    """

    def __init__(self, papers: Sequence[Paper]) -> None:
        keys, has_key = _indicators(each for each, _ in papers)
        names, has_name = _indicators(each for _, each in papers)
        together = (has_key.T @ has_name).tocoo()
        rows, columns, counts = together.row, together.col, together.data
        key_counts, name_counts = has_key.sum(0)[rows], has_name.sum(0)[columns]
        likeness = _likeness(keys, names, rows, columns)
        fits = likeness + counts / key_counts + counts / (key_counts + name_counts - counts)

        self._fits: defaultdict[str, dict[str, float]] = defaultdict(dict)
        for row, column, fit in zip(rows.tolist(), columns.tolist(), fits.tolist(), strict=True):
            self._fits[names[column]][keys[row]] = fit
        wins = Counter(pair for paper in papers for pair in self._best(paper))

        # Several addresses of a paper may share a name, as two campuses share their system's.
        self._names: defaultdict[str, set[str]] = defaultdict(set)
        self.usual: dict[str, str] = {}
        is_usual = counts >= USUAL * key_counts
        for pair in np.flatnonzero(is_usual)[np.argsort(fits[is_usual], kind="stable")].tolist():
            key, name = keys[rows[pair]], names[columns[pair]]
            if likeness[pair] >= ALIKE or wins[key, name]:
                self._names[key].add(name)
            if wins[key, name] >= USUAL * key_counts[pair]:
                self.usual[key] = name

    def of_addresses(self, paper: Paper) -> dict[str, set[str]]:
        """Each key's names. Every name of the paper goes to at least one."""
        keys, names = paper
        found = {key: self._names[key].intersection(names) for key in keys}
        for key, name in self._best(paper):
            found[key].add(name)
        return found

    def _best(self, paper: Paper) -> list[tuple[str, str]]:
        keys, names = paper
        return [(max(keys, key=self._fits[name].__getitem__), name) for name in names]


def _likeness(
    keys: list[str], names: list[str], rows: np.ndarray, columns: np.ndarray
) -> np.ndarray:
    """Of the keys and names at these places. An acronym that a name states counts fully."""
    own, acronyms = [name_key(name) for name in names], np.array(list(map(stated_acronym, names)))
    _, words = _indicators(set(key.split()) for key in (*keys, *own))
    sizes, others = words.sum(1), columns + len(keys)
    shared = words[rows].multiply(words[others]).sum(1)
    dice = 2 * shared / (sizes[rows] + sizes[others]).clip(min=1)
    is_acronym = (np.array(keys, object)[rows] == acronyms[columns]) & (sizes[rows] > 0)
    return np.maximum(dice, is_acronym)


def _indicators(rows: Iterable[Iterable[str]]) -> tuple[list[str], csr_array]:
    """The distinct entries in order, and which of them each row has."""
    listed = [list(row) for row in rows]
    entries = sorted({entry for row in listed for entry in row})
    places = {entry: place for place, entry in enumerate(entries)}
    columns = [places[entry] for row in listed for entry in row]
    starts = np.cumsum([0, *map(len, listed)])
    matrix = csr_array((np.ones(len(columns)), columns, starts), (len(listed), len(entries)))
    return entries, matrix

"""What two groups of mentions have in common, and the weight of each kind of evidence.

The measures are of names, co-authors, addresses, words, venues and citations. Their weighted sum
is the log odds that the groups are one person: a logistic regression.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow
from pyarrow import compute
from scipy import sparse
from sklearn.preprocessing import normalize

from softdhn.bibliography.authors.name_pairs import NAME_MEASURES, NameTable
from softdhn.bibliography.identifiers import registry_of
from softdhn.data.attributes import split_cells
from softdhn.data.tables.cells import indices_in

# Fitted by `benchmarks/people.py --fit`, whose docstring names the data. The weight of another
# middle initial is a guess, as those data hold almost no such pair. Those of typos were set by
# reading the pairs, as those data mostly count a mistyped name as another person.
WEIGHTS = {
    "constant": 0.13,
    "surname's bearers": -1.03,
    "given name's share": -0.76,
    "further given names": 2.37,
    "recurrence": 1.67,
    "one lacks a middle name": -1.34,
    "another transliteration": -1.0,
    "a short form of the given name": -2.22,
    "one lacks part of the surname": -1.37,
    "one lacks the first given name": -2.37,
    "another middle initial": -9.0,
    "a typo in the surname": -8.0,
    "a typo in the given name": -8.0,
    "fewer papers": -0.28,
    "more papers": 0.3,
    "co-authors beyond chance": 0.92,
    "rare co-authors": 1.47,
    "both have addresses": -4.47,
    "addresses alike": 7.07,
    "words alike": 3.42,
    "same venues": 0.6,
    "cites the other": 2.16,
}


NEAREST_COAUTHORS = 8  # on either side in a list of authors, which may hold thousands
MOST_SURNAMES = 4  # first letters of those that one author id may have
UNSEEN_PAPERS = 1000  # a small export is drawn from a large field

MEASURES = (
    *NAME_MEASURES,
    *("fewer papers", "more papers", "co-authors beyond chance", "rare co-authors"),
    *("both have addresses", "addresses alike", "words alike", "same venues", "cites the other"),
)


class Traits(NamedTuple):
    """Something that mentions have, such as words. Each has the row `rows[mention]` of `matrix`."""

    rows: np.ndarray
    matrix: sparse.csr_array

    def summed(self, groups: sparse.csr_array) -> sparse.csr_array:
        """The sum over each group's mentions, from a matrix of groups × mentions."""
        shape = (groups.shape[0], self.matrix.shape[0])
        picked = sparse.csr_array((groups.data, self.rows[groups.indices], groups.indptr), shape)
        sums = picked @ self.matrix
        sums.sort_indices()
        return sums


class MentionEvidence:
    """The traits of each mention, from a dataset's tables. A mention is a row of `members`.

    Args:
        members: Each paper's authors together and in order.
        parts: As for `NameTable`.

    Attributes:
        papers: The row of `hyperedges` that each mention is on.
        own: That paper as a trait, and `cited` the papers that it cites.
        ids: The authors' ids that can be trusted, indexed by mention.
        registries: Who issued those ids. One person has one id of each.
    """

    def __init__(
        self,
        members: pd.DataFrame,
        hyperedges: pd.DataFrame,
        links: pd.DataFrame,
        parts: Mapping[str, tuple[str, str, str]] = {},
    ) -> None:
        self.names = NameTable(members["spelling"], parts)
        self.papers = indices_in(members["hyperedge"], hyperedges["hyperedge"])
        count = len(hyperedges)
        mentions = np.arange(len(members))
        details = hyperedges.reindex(columns=["name", "keywords", "venue", "year", "addresses"])
        details = details.astype(str).fillna("")

        self.coauthors = Traits(mentions, self._coauthors())
        self._coauthor_weights = self._weights_of_coauthors()
        self.addresses = self._addresses(members, details["addresses"])
        self.words = Traits(self.papers, _tf_idf(details["name"] + " " + details["keywords"]))

        venues, names = pd.factorize(details["venue"].str.lower().replace("", None))
        known = np.flatnonzero(venues >= 0)
        venue_matrix = _indicator_matrix(known, venues[known], (count, len(names)))
        self.venues = Traits(self.papers, venue_matrix)
        self._venue_weights = len(known) / np.bincount(venues[known], minlength=len(names))

        citing = indices_in(links["source"], hyperedges["hyperedge"])
        cited = indices_in(links["target"], hyperedges["hyperedge"])
        self.cited = Traits(self.papers, _indicator_matrix(citing, cited, (count, count)))
        self.own = Traits(self.papers, sparse.eye_array(count, dtype=np.float32, format="csr"))
        self.years = pd.to_numeric(details["year"], errors="coerce").to_numpy(float)[self.papers]

        self.ids = self._trusted(split_cells(members["author_ids"].reset_index(drop=True)))
        self.registries = Traits(mentions, self._registries())

    def _addresses(self, members: pd.DataFrame, of_papers: pd.Series) -> Traits:
        # An address that is tied to no author may be any author's.
        untied = of_papers.array.take(self.papers)
        own = members.reindex(columns=["affiliations"])["affiliations"].astype(str)
        rows, addresses = pd.factorize(own.fillna(pd.Series(untied, own.index)))
        # A Chinese address has no spaces, so each of its signs counts as a word.
        spaced = compute.replace_substring_regex(pyarrow.array(addresses), r"\p{Han}", r" \0 ")
        return Traits(rows, _tf_idf(pd.Series(spaced, dtype=str), np.bincount(rows)))

    def _trusted(self, ids: pd.Series) -> pd.Series:
        """Drops ids that many unlike names bear, or that an earlier author of the paper has."""
        first_letters = np.array(["".join(name.surname)[:1] for name in self.names.all])
        names = self.names.of_mention[ids.index]
        codes, _ = pd.factorize(ids)
        table = pd.DataFrame({"id": codes, "paper": self.papers[ids.index], "name": names})
        surnames = pd.Series(first_letters[names]).groupby(codes).transform("nunique")
        is_first = table["name"] == table.groupby(["id", "paper"])["name"].transform("first")
        return ids[(is_first & (surnames <= MOST_SURNAMES)).to_numpy()]

    def _registries(self) -> sparse.csr_array:
        codes, ids = pd.factorize(self.ids)
        registries, _ = pd.factorize(np.array([registry_of(id) or None for id in ids], object))
        has_one = registries[codes] >= 0
        shape = (len(self.papers), registries.max(initial=0) + 1)
        return _indicator_matrix(self.ids.index[has_one], registries[codes][has_one], shape)

    def _coauthors(self) -> sparse.csr_array:
        """Mentions × co-authors: first by surname and initial, then by whole spelled-out name."""
        names = self.names
        blocks = names.block[names.of_mention]
        is_spelled = np.array([name.is_spelled for name in names.all])[names.of_mention]
        first_whole_name = len(names.all) + 1
        rows = []
        columns = []
        for step in range(1, NEAREST_COAUTHORS + 1):
            first = np.flatnonzero(self.papers[step:] == self.papers[:-step]).astype(np.int32)
            for own, other in ((first, first + step), (first + step, first)):
                is_kept = (blocks[own] != blocks[other]) & (blocks[other] > 0)
                own = own[is_kept]
                other = other[is_kept]
                spelled = is_spelled[other]
                rows += [own, own[spelled]]
                columns += [blocks[other], first_whole_name + names.of_mention[other[spelled]]]
        shape = (len(self.papers), first_whole_name + len(names.all))
        return _indicator_matrix(np.concatenate(rows), np.concatenate(columns), shape)

    def _weights_of_coauthors(self) -> np.ndarray:
        """For each co-author, how telling a recurrence is, and how surely they are one person."""
        names = self.names
        matrix = self.coauthors.matrix
        uses = np.bincount(matrix.indices, minlength=matrix.shape[1])
        bearers = np.array([names.rarity.other_bearers(name) for name in names.all])
        weights = np.zeros((len(uses), 2), np.float32)
        weights[:, 0] = (len(self.papers) / UNSEEN_PAPERS + 5) / np.maximum(uses, 1)
        weights[names.block, 1] = 1 / (1 + bearers / 10)
        weights[len(names.all) + 1 :, 1] = 1 - weights[names.block, 1]
        return weights

    def conflict(
        self, groups: sparse.csr_array, ones: np.ndarray, others: np.ndarray
    ) -> np.ndarray:
        """Whether two groups are on one paper, or have different ids of one registry."""
        papers, registries = (
            _products(traits.summed(groups), ones, others).sum(1)
            for traits in (self.own, self.registries)
        )
        return papers + registries > 0

    def between(self, groups: sparse.csr_array, ones: np.ndarray, others: np.ndarray) -> np.ndarray:
        """For pairs of rows of `groups`, the `MEASURES` that follow those of the names."""
        sizes = np.diff(groups.indptr)
        pairs = sizes[ones] * sizes[others].astype(float)

        coauthors = _products(self.coauthors.summed(groups), ones, others)
        beyond_chance = coauthors @ self._coauthor_weights[:, 0] * UNSEEN_PAPERS / pairs
        coauthors.data[:] = 1
        rare = coauthors @ self._coauthor_weights[:, 1]

        addresses, words = (normalize(each.summed(groups)) for each in (self.addresses, self.words))
        has_address = np.diff(addresses.indptr) > 0

        venues = self.venues.summed(groups)
        with_venue = venues.sum(1)
        with_venue = with_venue[ones] * with_venue[others]
        same_venue = _products(venues, ones, others) @ self._venue_weights

        cited = self.cited.summed(groups)
        own = self.own.summed(groups)
        citing = (cited[ones].multiply(own[others]) + own[ones].multiply(cited[others])).sum(1)

        return np.column_stack(
            [
                np.log(np.minimum(sizes[ones], sizes[others])),
                np.log(np.maximum(sizes[ones], sizes[others])),
                np.log1p(beyond_chance / 10),
                np.log1p(rare),
                has_address[ones] & has_address[others],
                np.sqrt(_products(addresses, ones, others).sum(1)),
                np.sqrt(_products(words, ones, others).sum(1)),
                np.log((same_venue + with_venue + 1e-9) / (2 * with_venue + 1e-9)),
                citing > 0,
            ]
        )


def _products(matrix: sparse.csr_array, ones: np.ndarray, others: np.ndarray) -> sparse.csr_array:
    return matrix[ones].multiply(matrix[others])


def _indicator_matrix(
    rows: np.ndarray, columns: np.ndarray, shape: tuple[int, int]
) -> sparse.csr_array:
    cells = np.asarray(rows, np.int32), np.asarray(columns, np.int32)
    matrix = sparse.csr_array((np.ones(len(rows), np.float32), cells), shape)
    matrix.data[:] = 1
    return matrix


def _tf_idf(texts: pd.Series, uses: np.ndarray | None = None) -> sparse.csr_array:
    """Texts × words, in rows of length 1. `uses` counts each text's occurrences."""
    text = compute.utf8_lower(pyarrow.array(texts, pyarrow.large_string()))
    lists = compute.utf8_split_whitespace(compute.replace_substring_regex(text, r"[^\pL\pN ]", " "))
    words, vocabulary = pd.factorize(pd.Series(compute.list_flatten(lists), dtype=str))
    rows = compute.list_parent_indices(lists).to_numpy()
    is_word = vocabulary.str.contains(r"..|\p{Han}")[words]
    matrix = _indicator_matrix(rows[is_word], words[is_word], (len(texts), max(len(vocabulary), 1)))
    uses = np.ones(len(texts)) if uses is None else uses
    matrix.data *= np.log((uses.sum() + 1) / (uses @ matrix)[matrix.indices])
    return normalize(matrix)

"""What two groups of mentions have in common: co-authors, addresses, words, venues, citations."""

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
    """Each mention has the row `rows[mention]` of `matrix`."""

    rows: np.ndarray
    matrix: sparse.csr_array

    def summed(self, groups: sparse.csr_array) -> sparse.csr_array:
        """For each row of a matrix of groups × mentions."""
        shape = groups.shape[0], self.matrix.shape[0]
        picked = sparse.csr_array((groups.data, self.rows[groups.indices], groups.indptr), shape)
        (sums := picked @ self.matrix).sort_indices()
        return sums


class MentionEvidence:
    """From the tables of a dataset. A mention is a row of `members`, an author of one paper.

    Args:
        members: Each paper's authors together and in order.
        parts: As for `NameTable`.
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
        count, mentions = len(hyperedges), np.arange(len(members))
        details = hyperedges.reindex(columns=["name", "keywords", "venue", "year", "addresses"])
        details = details.astype(str).fillna("")

        self.coauthors = Traits(mentions, self._coauthors())
        uses = np.bincount(self.coauthors.matrix.indices, minlength=self.coauthors.matrix.shape[1])
        self._coauthor_weights = self._weights_of_coauthors(uses)

        # An address that is tied to no author may be any author's.
        untied = details["addresses"].array.take(self.papers)
        own = members.reindex(columns=["affiliations"])["affiliations"].astype(str)
        rows, addresses = pd.factorize(own.fillna(pd.Series(untied, own.index)))
        # A Chinese address has no spaces, so each of its signs counts as a word.
        spaced = compute.replace_substring_regex(pyarrow.array(addresses), r"\p{Han}", r" \0 ")
        self.addresses = Traits(rows, _tf_idf(pd.Series(spaced, dtype=str), np.bincount(rows)))
        self.words = Traits(self.papers, _tf_idf(details["name"] + " " + details["keywords"]))

        venues, names = pd.factorize(details["venue"].str.lower().replace("", None))
        known = np.flatnonzero(venues >= 0)
        self.venues = Traits(self.papers, _ones(known, venues[known], (count, len(names))))
        self._venue_weights = len(known) / np.bincount(venues[known], minlength=len(names))

        citing, cited = (
            indices_in(links[e], hyperedges["hyperedge"]) for e in ("source", "target")
        )
        self.cited = Traits(self.papers, _ones(citing, cited, (count, count)))
        self.own = Traits(self.papers, sparse.eye_array(count, dtype=np.float32, format="csr"))
        self.years = pd.to_numeric(details["year"], errors="coerce").to_numpy(float)[self.papers]

        self.ids = self._trusted(split_cells(members["author_ids"].reset_index(drop=True)))
        codes, ids = pd.factorize(self.ids)
        kinds, _ = pd.factorize(np.array([registry_of(id) or None for id in ids], object))
        has = kinds[codes] >= 0
        shape = len(members), kinds.max(initial=0) + 1
        self.registries = Traits(mentions, _ones(self.ids.index[has], kinds[codes][has], shape))

    def _trusted(self, ids: pd.Series) -> pd.Series:
        """Not one that many unlike names bear, nor one that an earlier author of the paper has."""
        letters = np.array(["".join(name.surname)[:1] for name in self.names.all])
        names, codes = self.names.of[ids.index], pd.factorize(ids)[0]
        table = pd.DataFrame({"id": codes, "paper": self.papers[ids.index], "name": names})
        surnames = pd.Series(letters[names]).groupby(codes).transform("nunique")
        is_first = table["name"] == table.groupby(["id", "paper"])["name"].transform("first")
        return ids[(is_first & (surnames <= MOST_SURNAMES)).to_numpy()]

    def _coauthors(self) -> sparse.csr_array:
        """By surname and initial, and again by the whole name where it is spelled out."""
        names, papers = self.names, self.papers
        blocks = names.block[names.of]
        is_spelled = np.array([name.is_spelled for name in names.all])[names.of]
        rows, columns = [], []
        for step in range(1, NEAREST_COAUTHORS + 1):
            first = np.flatnonzero(papers[step:] == papers[:-step]).astype(np.int32)
            for own, other in ((first, first + step), (first + step, first)):
                is_kept = (blocks[own] != blocks[other]) & (blocks[other] > 0)
                own, other = own[is_kept], other[is_kept]
                rows += [own, own[is_spelled[other]]]
                columns += [blocks[other], len(names.all) + 1 + names.of[other[is_spelled[other]]]]
        shape = len(papers), 2 * len(names.all) + 1
        return _ones(np.concatenate(rows), np.concatenate(columns), shape)

    def _weights_of_coauthors(self, uses: np.ndarray) -> np.ndarray:
        """How much likelier than chance each is to recur, and the chance that it is one person."""
        names = self.names
        rarity = names.rarity
        bearers = np.array([rarity.other_bearers(name) for name in names.all])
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

        cited, own = self.cited.summed(groups), self.own.summed(groups)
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


def _ones(rows: np.ndarray, columns: np.ndarray, shape: tuple[int, int]) -> sparse.csr_array:
    places = np.asarray(rows, np.int32), np.asarray(columns, np.int32)
    matrix = sparse.csr_array((np.ones(len(rows), np.float32), places), shape)
    matrix.data[:] = 1
    return matrix


def _tf_idf(texts: pd.Series, uses: np.ndarray | None = None) -> sparse.csr_array:
    """Rows of length 1. `uses` counts each text's occurrences."""
    text = compute.utf8_lower(pyarrow.array(texts, pyarrow.large_string()))
    lists = compute.utf8_split_whitespace(compute.replace_substring_regex(text, r"[^\pL\pN ]", " "))
    words, vocabulary = pd.factorize(pd.Series(compute.list_flatten(lists), dtype=str))
    rows = compute.list_parent_indices(lists).to_numpy()
    is_word = vocabulary.str.contains(r"..|\p{Han}")[words]
    matrix = _ones(rows[is_word], words[is_word], (len(texts), max(len(vocabulary), 1)))
    uses = np.ones(len(texts)) if uses is None else uses
    matrix.data *= np.log((uses.sum() + 1) / (uses @ matrix)[matrix.indices])
    return normalize(matrix)

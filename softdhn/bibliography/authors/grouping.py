"""Joining mentions into people: by their ids, and then in rounds, the surest joins first."""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from softdhn.bibliography.authors.evidence import MEASURES, WEIGHTS, MentionEvidence

# The log odds that each round asks for. The last ones join what is likelier than not.
ROUNDS = (4, 4, 3, 2, 1, 0.5, 0, 0)
SEARCHING_ROUNDS = (0, 1, 3)  # those that look for new pairs; the others judge the open ones again
SURE = 2  # joins below it are offered for checking
HOPELESS = -5  # such a pair is not looked at again
# Of the groups that share a name, a co-author or a word of an address, each is compared with the
# one before it and with so many of the largest. So the work grows only with the mentions.
LARGEST_COMPARED = {"name": 6, "block": 6, "trait": 2}
ADDRESS_WORDS = 3  # the rarest of an address
PAIRS_AT_ONCE = 50_000


class GroupPairs(NamedTuple):
    """Pairs of groups, each group known by one of its mentions."""

    ones: np.ndarray
    others: np.ndarray

    def only(self, kept: np.ndarray | slice) -> "GroupPairs":
        return GroupPairs(self.ones[kept], self.others[kept])


class MentionGroups:
    """A partition of the mentions into groups that are each taken for one person.

    Attributes:
        labels: Each mention's group, as a number below the count of mentions.
        matrix: Groups × mentions.
        names: The number of each group's fullest name.
    """

    def __init__(self, evidence: MentionEvidence, labels: np.ndarray) -> None:
        self.evidence = evidence
        self.labels = labels
        count = len(labels)
        entries = (np.ones(count, np.float32), (labels, np.arange(count)))
        self.matrix = sparse.csr_array(entries, (count, count))
        self.sizes = np.diff(self.matrix.indptr)
        self.names = np.zeros(count, np.int32)
        np.maximum.at(self.names, labels, evidence.names.of_mention)
        self.has_id = self.matrix @ np.diff(evidence.registries.matrix.indptr) > 0

    def pairs(self, ones: np.ndarray, others: np.ndarray) -> GroupPairs:
        """The distinct pairs of these mentions' groups, with the better known group second."""
        count = len(self.labels)
        ones = self.labels[ones]
        others = self.labels[others]
        codes = np.minimum(ones, others).astype(int) * count + np.maximum(ones, others)
        ones, others = np.divmod(np.unique(codes[ones != others]), count)
        # An id counts most, then a fuller name, then more papers.
        rank = (self.has_id * count + self.names.astype(int)) * count + self.sizes
        is_reversed = rank[ones] >= rank[others]
        return GroupPairs(np.where(is_reversed, others, ones), np.where(is_reversed, ones, others))

    def may_be_one(self, pairs: GroupPairs) -> np.ndarray:
        """Which pairs have names that fit, no paper in common, and no ids that conflict."""
        is_possible = self.evidence.names.compare(*self._names(pairs)) >= 0
        chunks = self._chunks(pairs.only(is_possible))
        conflicts = [self.evidence.conflict(*chunk) for chunk in chunks]
        is_possible[is_possible] = ~np.concatenate([np.empty(0, bool), *conflicts])
        return is_possible

    def measures(self, pairs: GroupPairs) -> np.ndarray:
        """Pairs × `MEASURES`. All must be pairs that may be one."""
        names = self.evidence.names
        of_names = names.measures(names.compare(*self._names(pairs)))
        no_rows = np.empty((0, len(MEASURES) - of_names.shape[1]))
        chunks = (self.evidence.between(*chunk) for chunk in self._chunks(pairs))
        return np.hstack([of_names, np.vstack([no_rows, *chunks], dtype=np.float32)])

    def against_rivals(self, pairs: GroupPairs, odds: np.ndarray) -> tuple[GroupPairs, np.ndarray]:
        """Each group's best partner, and the log odds that remain if others fit it too.

        "Wang, Y." may be Yao or Yongyue, but not both. So each counts against the other.
        """
        order = np.lexsort((pairs.others, -odds, pairs.ones))
        pairs = pairs.only(order)
        odds = odds[order]
        is_best = np.diff(pairs.ones, prepend=-1) > 0
        best_of_pair = is_best.cumsum() - 1
        # A rival is another partner of a group whose best is likely, and cannot be that person.
        rivals = np.flatnonzero(~is_best & (odds[is_best] > 0)[best_of_pair])
        best = pairs.others[is_best][best_of_pair[rivals]]
        rivals = rivals[~self.may_be_one(GroupPairs(best, pairs.others[rivals]))]
        rival_odds = np.exp(odds[rivals].astype(float))
        against = np.bincount(best_of_pair[rivals], rival_odds, is_best.sum())
        return pairs.only(is_best), odds[is_best] - np.log1p(against)

    def _names(self, pairs: GroupPairs) -> tuple[np.ndarray, np.ndarray]:
        return self.names[pairs.ones], self.names[pairs.others]

    def _chunks(
        self, pairs: GroupPairs
    ) -> Iterator[tuple[sparse.csr_array, np.ndarray, np.ndarray]]:
        """Some pairs at a time: the rows of `matrix` that they need, and their indices in those."""
        for start in range(0, len(pairs.ones), PAIRS_AT_ONCE):
            chunk = pairs.only(slice(start, start + PAIRS_AT_ONCE))
            indices, used = pd.factorize(np.append(*chunk))
            ones, others = np.split(indices, 2)
            yield self.matrix[used], ones, others

    def are_left_to_check(self, pairs: GroupPairs) -> np.ndarray:
        """Which pairs are a typo apart, and are not to be joined without the user's word.

        They are joined only if both have addresses, and one recurs. Otherwise they may well be
        colleagues, and nothing shows which spelling is the right one.
        """
        addresses = self.evidence.addresses
        has_address = self.matrix @ np.diff(addresses.matrix.indptr)[addresses.rows] > 0
        recurs = np.maximum(self.sizes[pairs.ones], self.sizes[pairs.others]) > 1
        has_typo = self.evidence.names.has_typo(*self._names(pairs))
        return has_typo & ~(recurs & has_address[pairs.ones] & has_address[pairs.others])

    def log_odds(self, pairs: GroupPairs) -> np.ndarray:
        """The log odds that each pair is one person."""
        weights = np.array([WEIGHTS[measure] for measure in MEASURES], np.float32)
        return (self.measures(pairs) @ weights + WEIGHTS["constant"]).round(3)


class Grouping(NamedTuple):
    """Who is who.

    Attributes:
        people: A label for each mention.
        sure: The finer labels from before the doubtful joins.
        open: Pairs of mentions whose people may yet be one.
    """

    people: np.ndarray
    sure: np.ndarray
    open: GroupPairs


def group_mentions(evidence: MentionEvidence) -> Grouping:
    """Decides which mentions are one person."""
    joiner = _Joiner(evidence, _group_by_ids(evidence))
    sure = joiner.labels
    pairs = GroupPairs(np.empty(0, int), np.empty(0, int))
    if (evidence.registries.matrix.sum(0) == len(sure)).any():  # one database knows everybody
        return Grouping(sure, sure, pairs)
    for number, least_odds in enumerate(ROUNDS):
        groups = MentionGroups(evidence, joiner.labels)
        # The first round is cheap, and leaves fewer groups for the others to compare.
        found = _candidates(groups, is_first=number == 0) if number in SEARCHING_ROUNDS else []
        candidates = [pairs, *found]
        ones = np.concatenate([each.ones for each in candidates])
        others = np.concatenate([each.others for each in candidates])
        pairs = groups.pairs(ones, others)
        pairs = pairs.only(groups.may_be_one(pairs) & ~joiner.has_refused(groups, pairs))
        odds = groups.log_odds(pairs)
        has_hope = odds > HOPELESS
        pairs = pairs.only(has_hope)
        odds = odds[has_hope]

        may_join = ~groups.are_left_to_check(pairs)
        best, odds = groups.against_rivals(pairs.only(may_join), odds[may_join])
        order = np.argsort(-odds, kind="stable")
        joiner.join(groups, best.only(order[odds[order] > least_odds]))
        if least_odds >= SURE:
            sure = joiner.labels
    return Grouping(joiner.labels, sure, pairs)


def _group_by_ids(evidence: MentionEvidence) -> np.ndarray:
    """Labels each mention by the first one that a chain of shared ids leads to."""
    count = len(evidence.papers)
    codes, ids = pd.factorize(evidence.ids)
    edges = (np.ones(len(codes), bool), (evidence.ids.index, count + codes))
    graph = sparse.csr_array(edges, (count + len(ids),) * 2)
    components = connected_components(graph, directed=False)[1][:count]
    _, firsts, inverse = np.unique(components, return_index=True, return_inverse=True)
    return firsts[inverse]


def _candidates(groups: MentionGroups, is_first: bool) -> Iterator[GroupPairs]:
    """Pairs with a name in common and, as a common name has too many, also a trait."""
    evidence = groups.evidence
    names = evidence.names
    mention_count = len(names.of_mention)
    labels = np.flatnonzero(groups.sizes)
    largest = 0 if is_first else LARGEST_COMPARED["name"]
    yield _sharing(groups, labels, groups.names[labels], largest)

    # A key is a whole name in the first round, and later each of a name's blocks.
    if is_first:
        mentions = np.arange(mention_count)
        keys = names.of_mention
    else:
        owners, blocks = names.blocks
        by_name = sparse.csr_array((np.ones(len(owners), np.float32), (owners, blocks)))
        by_name.resize(len(names.all), by_name.shape[1])
        mentions, keys = by_name[names.of_mention].nonzero()
        yield _sharing(groups, groups.labels[mentions], keys, LARGEST_COMPARED["block"])

    distinct = np.unique(keys.astype(int) * mention_count + groups.labels[mentions])
    groups_with_key = np.bincount(distinct // mention_count)
    is_crowded = groups_with_key[keys] > LARGEST_COMPARED["block"] + 1
    mentions = mentions[is_crowded]
    keys = keys[is_crowded].astype(int)
    largest = 0 if is_first else LARGEST_COMPARED["trait"]
    for rows, matrix in (
        evidence.coauthors,
        (evidence.addresses.rows, _heaviest(evidence.addresses.matrix, ADDRESS_WORDS)),
        (evidence.papers, evidence.cited.matrix + evidence.own.matrix),
    ):
        indices, traits = matrix[rows[mentions]].nonzero()
        key_and_trait = keys[indices] * matrix.shape[1] + traits
        yield _sharing(groups, groups.labels[mentions[indices]], key_and_trait, largest)


def _sharing(
    groups: MentionGroups, labels: np.ndarray, keys: np.ndarray, largest: int
) -> GroupPairs:
    """Pairs each group with the one before it that has the same key, and the largest that do."""
    by_size = np.argsort(-groups.sizes, kind="stable")
    count = len(by_size)
    rank_of_group = np.empty_like(by_size)
    rank_of_group[by_size] = np.arange(count)
    # Sorted by key, and within a key from the largest group to the smallest.
    codes = np.unique(pd.factorize(keys)[0] * count + rank_of_group[labels])
    keys, ranks = np.divmod(codes, count)
    labels = by_size[ranks]
    indices = np.arange(len(keys))
    starts = np.maximum.accumulate(np.where(np.diff(keys, prepend=-1) > 0, indices, 0))
    later = indices[indices > starts]
    ones = [labels[later]]
    others = [labels[later - 1]]
    for step in range(largest):
        later = later[later - 1 > starts[later] + step]
        ones.append(labels[later])
        others.append(labels[starts[later] + step])
    return GroupPairs(np.concatenate(ones), np.concatenate(others))


def _heaviest(matrix: sparse.csr_array, count: int) -> sparse.csr_array:
    """Keeps the largest entries of each row, among the columns that another row has too."""
    entries = matrix.tocoo()
    rows, columns = entries.coords
    is_shared = np.bincount(columns)[columns] > 1
    order = np.lexsort((columns, -entries.data * is_shared, rows))
    kept = order[np.arange(len(order)) - matrix.indptr[rows] < count]
    return sparse.csr_array((entries.data[kept], (rows[kept], columns[kept])), matrix.shape)


class _Joiner:
    """Joins groups one pair at a time, so that no chain of joins gets round a conflict."""

    def __init__(self, evidence: MentionEvidence, labels: np.ndarray) -> None:
        self.labels = labels
        self._evidence = evidence
        self._refused: list[tuple[int, int]] = []
        # What two groups of one person cannot share: papers and, after them, registries.
        papers = evidence.own.matrix[evidence.own.rows]
        self._exclusive = sparse.hstack([papers, evidence.registries.matrix], format="csr")
        count = len(labels)
        entries = (np.ones(count, np.float32), evidence.names.of_mention, np.arange(count + 1))
        self._names = sparse.csr_array(entries, (count, len(evidence.names.all)))

    def has_refused(self, groups: MentionGroups, pairs: GroupPairs) -> np.ndarray:
        """Which pairs an earlier round could not join."""
        refused = groups.pairs(*np.array(self._refused, int).reshape(-1, 2).T)
        codes = [each.ones * len(self.labels) + each.others for each in (pairs, refused)]
        return np.isin(*codes)

    def join(self, groups: MentionGroups, pairs: GroupPairs) -> None:
        """Joins the pairs in their order, by union-find, but for those that then conflict."""
        indices, used = pd.factorize(np.append(*pairs))
        exclusive = _rows_as_sets(groups.matrix[used] @ self._exclusive)
        names = _rows_as_sets(groups.matrix[used] @ self._names)
        parents = list(range(len(used)))
        may_be_one = self._evidence.names.may_be_one

        def root(index: int) -> int:
            while parents[index] != index:
                index = parents[index]
            return index

        for first, second in indices.reshape(2, -1).T.tolist():
            small = root(first)
            large = root(second)
            if len(exclusive[small]) > len(exclusive[large]):
                small, large = large, small
            new_names = names[small] - names[large]
            if exclusive[small].isdisjoint(exclusive[large]) and all(
                may_be_one(one, other) for one in new_names for other in names[large] - names[small]
            ):
                parents[small] = large
                exclusive[large] |= exclusive[small]
                names[large] |= new_names
            elif small != large:
                self._refused.append((used[first], used[second]))
        relabelled = np.arange(len(self.labels))
        relabelled[used] = used[list(map(root, range(len(used))))]
        self.labels = relabelled[self.labels]


def _rows_as_sets(matrix: sparse.csr_array) -> list[set[int]]:
    columns = matrix.indices.tolist()
    return [set(columns[start:end]) for start, end in pairwise(matrix.indptr.tolist())]

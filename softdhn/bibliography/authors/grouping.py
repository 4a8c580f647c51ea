"""Mentions are gathered into people: by their ids, then in rounds, the surest joins first."""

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
SURE = 2  # joins below it are offered for checking
HOPELESS = -5  # such a pair is not looked at again
# Of the groups that share a name, a co-author or a word of an address, each is compared with the
# one before it and with so many of the largest. So the work grows only with the mentions.
LARGEST_COMPARED = {"name": 6, "block": 6, "trait": 2}
ADDRESS_WORDS = 3  # the rarest of an address
PAIRS_AT_ONCE = 50_000


class GroupPairs(NamedTuple):
    """Of groups, each known by one of its mentions."""

    ones: np.ndarray
    others: np.ndarray

    def only(self, kept: np.ndarray | slice) -> "GroupPairs":
        return GroupPairs(self.ones[kept], self.others[kept])


class MentionGroups:
    """Some partition of the mentions. `labels` gives each a number below their count."""

    def __init__(self, evidence: MentionEvidence, labels: np.ndarray) -> None:
        self.evidence, self.labels, count = evidence, labels, len(labels)
        entries = np.ones(count, np.float32), (labels, np.arange(count))
        self.matrix = sparse.csr_array(entries, (count, count))
        self.sizes = np.diff(self.matrix.indptr)
        self.names = np.zeros(count, np.int32)  # the fullest
        np.maximum.at(self.names, labels, evidence.names.of)
        self.has_id = self.matrix @ np.diff(evidence.registries.matrix.indptr) > 0

    def pairs(self, ones: np.ndarray, others: np.ndarray) -> GroupPairs:
        """Those of these mentions' groups, each once. Of `others`, more is known."""
        ones, others = self.labels[ones], self.labels[others]
        codes = np.minimum(ones, others).astype(int) * len(self.labels) + np.maximum(ones, others)
        ones, others = np.divmod(np.unique(codes[ones != others]), len(self.labels))
        rank = (self.has_id * len(self.labels) + self.names.astype(int)) * len(self.labels)
        rank += self.sizes
        is_turned = rank[ones] >= rank[others]
        return GroupPairs(np.where(is_turned, others, ones), np.where(is_turned, ones, others))

    def may_be_one(self, pairs: GroupPairs) -> np.ndarray:
        is_open = self.evidence.names.compared(*(self.names[side] for side in pairs)) >= 0
        conflicts = [self.evidence.conflict(*each) for each in self._chunks(pairs.only(is_open))]
        is_open[is_open] = ~np.concatenate([np.empty(0, bool), *conflicts])
        return is_open

    def measures(self, pairs: GroupPairs) -> np.ndarray:
        """Pairs × `MEASURES`, of pairs that may be one."""
        names = self.evidence.names
        own = names.measures(names.compared(*(self.names[side] for side in pairs)))
        rest = np.empty((0, len(MEASURES) - own.shape[1]))
        chunks = (self.evidence.between(*each) for each in self._chunks(pairs))
        return np.hstack([own, np.vstack([rest, *chunks], dtype=np.float32)])

    def are_left_to_check(self, pairs: GroupPairs) -> np.ndarray:
        """Names a letter apart are joined only if both have addresses, and one recurs.

        Otherwise they may well be colleagues, and nothing shows which spelling is the right one.
        """
        addresses = self.evidence.addresses
        has_address = self.matrix @ np.diff(addresses.matrix.indptr)[addresses.rows] > 0
        recurs = np.maximum(self.sizes[pairs.ones], self.sizes[pairs.others]) > 1
        has_typo = self.evidence.names.has_typo(*(self.names[side] for side in pairs))
        return has_typo & ~(recurs & has_address[pairs.ones] & has_address[pairs.others])

    def log_odds(self, pairs: GroupPairs) -> np.ndarray:
        weights = np.array([WEIGHTS[measure] for measure in MEASURES], np.float32)
        return (self.measures(pairs) @ weights + WEIGHTS["constant"]).round(3)

    def _chunks(
        self, pairs: GroupPairs
    ) -> Iterator[tuple[sparse.csr_array, np.ndarray, np.ndarray]]:
        for start in range(0, len(pairs.ones), PAIRS_AT_ONCE):
            places, used = pd.factorize(np.append(*pairs.only(slice(start, start + PAIRS_AT_ONCE))))
            ones, others = np.split(places, 2)
            yield self.matrix[used], ones, others

    def against_rivals(self, pairs: GroupPairs, odds: np.ndarray) -> tuple[GroupPairs, np.ndarray]:
        """Each group's best partner, and the odds that remain if others fit it too.

        "Wang, Y." may be Yao or Yongyue, but not both. So each counts against the other.
        """
        order = np.lexsort((pairs.others, -odds, pairs.ones))
        pairs, odds = pairs.only(order), odds[order]
        is_best = np.diff(pairs.ones, prepend=-1) > 0
        places = is_best.cumsum() - 1
        rivals = np.flatnonzero(~is_best & (odds[is_best] > 0)[places])
        best = pairs.others[is_best][places[rivals]]
        rivals = rivals[~self.may_be_one(GroupPairs(best, pairs.others[rivals]))]
        against = np.bincount(places[rivals], np.exp(odds[rivals].astype(float)), is_best.sum())
        return pairs.only(is_best), odds[is_best] - np.log1p(against)


class Grouping(NamedTuple):
    """A label for each mention, and pairs of mentions whose people may yet be one."""

    people: np.ndarray
    sure: np.ndarray  # finer than `people`: before the doubtful joins
    open: GroupPairs


def group_mentions(evidence: MentionEvidence) -> Grouping:
    joiner = _Joiner(evidence, _by_ids(evidence))
    sure, pairs = joiner.labels, GroupPairs(np.empty(0, int), np.empty(0, int))
    if (evidence.registries.matrix.sum(0) == len(sure)).any():  # one database knows everybody
        return Grouping(sure, sure, pairs)
    for number, least in enumerate(ROUNDS):
        groups = MentionGroups(evidence, joiner.labels)
        # The first round is cheap, and leaves fewer groups for the others to compare.
        found = _candidates(groups, is_first=not number) if number in (0, 1, 3) else []
        pairs = groups.pairs(*map(np.concatenate, zip(pairs, *found, strict=True)))
        pairs = pairs.only(groups.may_be_one(pairs) & ~joiner.has_refused(groups, pairs))
        odds = groups.log_odds(pairs)
        pairs, odds = pairs.only(odds > HOPELESS), odds[odds > HOPELESS]
        may_join = ~groups.are_left_to_check(pairs)
        best, odds = groups.against_rivals(pairs.only(may_join), odds[may_join])
        order = np.argsort(-odds, kind="stable")
        joiner.join(groups, best.only(order[odds[order] > least]))
        sure = joiner.labels if least >= SURE else sure
    return Grouping(joiner.labels, sure, pairs)


def _by_ids(evidence: MentionEvidence) -> np.ndarray:
    """Mentions with an id in common are one person's."""
    count = len(evidence.papers)
    codes, ids = pd.factorize(evidence.ids)
    edges = np.ones(len(codes), bool), (evidence.ids.index, count + codes)
    graph = sparse.csr_array(edges, (count + len(ids),) * 2)
    components = connected_components(graph, directed=False)[1][:count]
    _, firsts, places = np.unique(components, return_index=True, return_inverse=True)
    return firsts[places]


def _candidates(groups: MentionGroups, is_first: bool) -> Iterator[GroupPairs]:
    """Pairs with a name in common and, as a common name has too many, also a trait."""
    evidence, names = groups.evidence, groups.evidence.names
    owners, blocks = names.blocks
    by_name = sparse.csr_array((np.ones(len(owners), np.float32), (owners, blocks)))
    by_name.resize(len(names.all), by_name.shape[1])
    labels = np.flatnonzero(groups.sizes)
    yield _sharing(
        groups, labels, groups.names[labels], 0 if is_first else LARGEST_COMPARED["name"]
    )
    if is_first:
        holders, keys = np.arange(len(names.of)), names.of
    else:
        holders, keys = by_name[names.of].nonzero()
        yield _sharing(groups, groups.labels[holders], keys, LARGEST_COMPARED["block"])
    distinct = np.unique(keys.astype(int) * len(names.of) + groups.labels[holders])
    is_crowded = np.bincount(distinct // len(names.of))[keys] > LARGEST_COMPARED["block"] + 1
    holders, keys = holders[is_crowded], keys[is_crowded].astype(int)
    for rows, matrix in (
        evidence.coauthors,
        (evidence.addresses.rows, _heaviest(evidence.addresses.matrix, ADDRESS_WORDS)),
        (evidence.papers, evidence.cited.matrix + evidence.own.matrix),
    ):
        places, traits = matrix[rows[holders]].nonzero()
        shared = keys[places] * matrix.shape[1] + traits
        largest = 0 if is_first else LARGEST_COMPARED["trait"]
        yield _sharing(groups, groups.labels[holders[places]], shared, largest)


def _sharing(
    groups: MentionGroups, labels: np.ndarray, keys: np.ndarray, largest: int
) -> GroupPairs:
    """Each group with the one before it that has the same key, and with the largest that do."""
    by_size = np.argsort(-groups.sizes, kind="stable")
    ranks = np.empty_like(by_size)
    ranks[by_size] = np.arange(len(by_size))
    keys, ranks = np.divmod(
        np.unique(pd.factorize(keys)[0] * len(ranks) + ranks[labels]), len(ranks)
    )
    labels, places = by_size[ranks], np.arange(len(keys))
    starts = np.maximum.accumulate(np.where(np.diff(keys, prepend=-1) > 0, places, 0))
    later = places[places > starts]
    ones, others = [labels[later]], [labels[later - 1]]
    for step in range(largest):
        later = later[later - 1 > starts[later] + step]
        ones.append(labels[later])
        others.append(labels[starts[later] + step])
    return GroupPairs(np.concatenate(ones), np.concatenate(others))


def _heaviest(matrix: sparse.csr_array, count: int) -> sparse.csr_array:
    """Of each row, the largest entries among the columns that another row has too."""
    rows, columns = (entries := matrix.tocoo()).coords
    order = np.lexsort((columns, -entries.data * (np.bincount(columns)[columns] > 1), rows))
    kept = order[np.arange(len(order)) - matrix.indptr[rows] < count]
    return sparse.csr_array((entries.data[kept], (rows[kept], columns[kept])), matrix.shape)


class _Joiner:
    """Joins groups one pair at a time, so that no chain of joins gets round a conflict."""

    def __init__(self, evidence: MentionEvidence, labels: np.ndarray) -> None:
        self.labels, self._evidence = labels, evidence
        self._refused: list[tuple[int, int]] = []
        # What two groups of one person cannot share: papers and, after them, registries.
        own, registries = evidence.own, evidence.registries.matrix
        self._exclusive = sparse.hstack([own.matrix[own.rows], registries], format="csr")
        count = len(labels)
        entries = np.ones(count, np.float32), evidence.names.of, np.arange(count + 1)
        self._names = sparse.csr_array(entries, (count, len(evidence.names.all)))

    def has_refused(self, groups: MentionGroups, pairs: GroupPairs) -> np.ndarray:
        refused = groups.pairs(*np.array(self._refused, int).reshape(-1, 2).T)
        codes = [each.ones * len(self.labels) + each.others for each in (pairs, refused)]
        return np.isin(*codes)

    def join(self, groups: MentionGroups, pairs: GroupPairs) -> None:
        places, used = pd.factorize(np.append(*pairs))
        exclusive, names = (
            _sets(groups.matrix[used] @ each) for each in (self._exclusive, self._names)
        )
        parents, fit = list(range(len(used))), self._evidence.names.fit

        def root(place: int) -> int:
            while parents[place] != place:
                place = parents[place]
            return place

        for pair in places.reshape(2, -1).T.tolist():
            small, large = root(pair[0]), root(pair[1])
            if len(exclusive[small]) > len(exclusive[large]):
                small, large = large, small
            new = names[small] - names[large]
            if exclusive[small].isdisjoint(exclusive[large]) and all(
                fit(one, other) for one in new for other in names[large] - names[small]
            ):
                parents[small] = large
                exclusive[large] |= exclusive[small]
                names[large] |= new
            elif small != large:
                self._refused.append((used[pair[0]], used[pair[1]]))
        renamed = np.arange(len(self.labels))
        renamed[used] = used[list(map(root, range(len(used))))]
        self.labels = renamed[self.labels]


def _sets(matrix: sparse.csr_array) -> list[set[int]]:
    columns, ends = matrix.indices.tolist(), matrix.indptr.tolist()
    return [set(columns[start:end]) for start, end in pairwise(ends)]

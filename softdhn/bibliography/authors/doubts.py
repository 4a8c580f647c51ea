"""The joins and partings that may be wrong, the most consequential first, with the evidence."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import expit

from softdhn.bibliography.authors.corrections import Correction, MentionOwners
from softdhn.bibliography.authors.evidence import MEASURES, MentionEvidence
from softdhn.bibliography.authors.grouping import (
    Grouping,
    GroupPairs,
    MentionGroups,
    group_mentions,
)
from softdhn.data.assembly import dataset_to_frames
from softdhn.data.attributes import split_cells
from softdhn.data.dataset import Dataset

MOST_CASES = 40
MOST_CANDIDATES = 50 * MOST_CASES  # of each kind; the user may have settled the first ones
LEAST_DOUBT = 0.1  # the probability that the present state is wrong
# Filled in, the table is a file for --people. `chance` is the probability of being one person.
COLUMNS = (
    *("same", "name", "other_name", "now", "chance", "evidence", "example", "other_example"),
    *("person", "other", "papers"),
)


class Doubts(NamedTuple):
    """What is doubtful about who is who.

    Attributes:
        cases: The most consequential, with `COLUMNS`.
        pairs: The ids of every `person` and `other` who are taken for two and may be one.
    """

    cases: pd.DataFrame
    pairs: pd.DataFrame


class _Case(NamedTuple):
    """Two of `groups`, the probability that they are one, and the expected harm of a mistake."""

    harm: float
    probability: float
    groups: MentionGroups
    pair: GroupPairs

    def mentions(self) -> list[np.ndarray]:
        """The mentions in each of the two groups."""
        return [np.sort(self.groups.matrix[side].indices) for side in self.pair]


def find_doubts(dataset: Dataset, corrections: Sequence[Correction] = ()) -> Doubts:
    """The doubts of an imported dataset once it is corrected, less what the corrections settle."""
    if "spelling" not in dataset.member_details:
        return Doubts(pd.DataFrame(columns=COLUMNS), pd.DataFrame(columns=["person", "other"]))
    frames = dataset_to_frames(dataset).frames
    owners = MentionOwners(dataset, corrections)
    members = frames["members"]
    members["vertex"] = pd.Index(owners.ids, dtype=str)[owners.numbers[members.index]]
    # A correction lists rows of `Dataset.memberships`, and `members` has them in another order.
    mention_of_row = np.argsort(members.index)
    settled = [
        Correction(is_same, mention_of_row[[*ones]].tolist(), mention_of_row[[*others]].tolist())
        for is_same, ones, others in corrections
        if ones and others
    ]
    evidence = MentionEvidence(members, frames["hyperedges"], frames["links"])
    grouping = group_mentions(evidence)
    return Doubts(
        doubtful_cases(members, frames["hyperedges"], evidence, grouping, settled),
        _doubtful_pairs(members["vertex"], evidence, grouping.open, settled),
    )


def doubtful_cases(
    members: pd.DataFrame,
    hyperedges: pd.DataFrame,
    evidence: MentionEvidence,
    grouping: Grouping,
    settled: Sequence[Correction] = (),
) -> pd.DataFrame:
    """The table of cases to check. A case ranks by its doubt and by its papers."""
    people = MentionGroups(evidence, _labels(members["vertex"]))
    cases = [*_cases_kept_apart(people, grouping.open), *_cases_joined(people, grouping.sure)]
    cases.sort(key=lambda case: -case.harm)
    rows = []
    for case in cases:
        ones, others = case.mentions()
        if not any(_is_settled(ones, others, correction) for correction in settled):
            rows.append(_row(members, hyperedges, case))
        if len(rows) == MOST_CASES:
            break
    return pd.DataFrame(rows, columns=COLUMNS).astype(dict.fromkeys(COLUMNS[:4], str))


def _doubtful_pairs(
    vertices: pd.Series, evidence: MentionEvidence, open: GroupPairs, settled: Sequence[Correction]
) -> pd.DataFrame:
    """Every pair that may be one. Each counts alone: "Wang, Y." may be any of those it fits."""
    labels, ids = pd.factorize(vertices)
    people = MentionGroups(evidence, labels)
    pairs = people.pairs(*open)
    pairs = pairs.only(people.may_be_one(pairs))
    is_doubtful = expit(people.log_odds(pairs)) >= LEAST_DOUBT
    for _, ones, others in settled:
        for one, other in (pairs, pairs[::-1]):
            is_doubtful &= ~(np.isin(one, labels[ones]) & np.isin(other, labels[others]))
    pairs = pairs.only(is_doubtful)
    return pd.DataFrame({"person": ids[pairs.ones], "other": ids[pairs.others]})


def _labels(keys: pd.Series | np.ndarray) -> np.ndarray:
    return pd.factorize(keys)[0]


def _cases_kept_apart(people: MentionGroups, open: GroupPairs) -> Iterator[_Case]:
    pairs = people.pairs(*open)
    pairs = pairs.only(people.may_be_one(pairs))
    odds = np.exp(people.log_odds(pairs).astype(float))
    probabilities = odds / (1 + np.bincount(pairs.ones, odds)[pairs.ones])
    return _ranked_cases(people, pairs, probabilities, doubt=probabilities)


def _cases_joined(people: MentionGroups, sure: np.ndarray) -> Iterator[_Case]:
    """For each person, the largest piece that was joined to them in doubt, against the rest."""
    pieces = _labels(people.labels.astype(int) * len(sure) + sure)
    by_size = pd.DataFrame({"person": people.labels, "piece": pieces}).value_counts().reset_index()
    second_largest = by_size[by_size.groupby("person").cumcount() == 1]
    is_parted = np.isin(pieces, second_largest["piece"])
    labels = _labels(2 * people.labels + is_parted)
    groups = MentionGroups(people.evidence, labels)
    sides = pd.DataFrame({"person": people.labels, "is_parted": is_parted, "label": labels})
    sides = sides.drop_duplicates().pivot(index="person", columns="is_parted", values="label")
    pairs = GroupPairs(*sides.reindex(columns=[True, False]).dropna().to_numpy(int).T)
    pairs = pairs.only(groups.may_be_one(pairs))
    probabilities = expit(groups.log_odds(pairs))
    return _ranked_cases(groups, pairs, probabilities, doubt=1 - probabilities)


def _ranked_cases(
    groups: MentionGroups, pairs: GroupPairs, probabilities: np.ndarray, doubt: np.ndarray
) -> Iterator[_Case]:
    size = groups.sizes[pairs.ones]
    other_size = groups.sizes[pairs.others]
    # As the B³ score counts a mistake.
    harm = doubt * size * other_size / (size + other_size) * (doubt >= LEAST_DOUBT)
    count = min(np.count_nonzero(harm), MOST_CANDIDATES)
    for index in np.argsort(-harm, kind="stable")[:count]:
        yield _Case(harm[index], probabilities[index], groups, pairs.only(slice(index, index + 1)))


def _is_settled(ones: np.ndarray, others: np.ndarray, correction: Correction) -> bool:
    return any(
        np.isin(first, correction.ones).any() and np.isin(second, correction.others).any()
        for first, second in ((ones, others), (others, ones))
    )


def _row(members: pd.DataFrame, hyperedges: pd.DataFrame, case: _Case) -> dict[str, object]:
    mentions = case.mentions()
    one, other = (members.iloc[side] for side in mentions)
    first_papers = case.groups.evidence.papers[[side[0] for side in mentions]]
    example, other_example = hyperedges["name"].iloc[first_papers]
    person = one["vertex"].iloc[0]
    other_person = other["vertex"].iloc[0]
    is_joined = person == other_person
    return {
        "same": "",
        "name": max(one["spelling"].dropna(), key=len, default=""),
        "other_name": max(other["spelling"].dropna(), key=len, default=""),
        "now": "one person" if is_joined else "two people",
        "chance": round(float(case.probability), 2),
        "evidence": ". ".join(fact[0].upper() + fact[1:] for fact in _facts(members, case)),
        "example": example,
        "other_example": other_example,
        "person": person,
        "other": "" if is_joined else other_person,
        "papers": " | ".join(one["hyperedge"]) if is_joined else "",
    }


def _facts(members: pd.DataFrame, case: _Case) -> Iterator[str]:
    """What speaks for and against, in words."""
    ones, others = case.mentions()
    yield f"{len(ones)} and {len(others)} papers"

    shared = _shared_coauthors(members, case.groups.evidence, ones, others)
    yield f"both write with {'; '.join(shared[:3])}" if shared else "no co-author in common"

    address, other_address = (
        _commonest(split_cells(members.iloc[side].get("affiliations"))) for side in (ones, others)
    )
    if address != other_address:
        yield f"at {address or 'no address'} and at {other_address or 'no address'}"
    elif address:
        yield f"both at {address}"

    measures = dict(zip(MEASURES, case.groups.measures(case.pair)[0], strict=True))
    if measures["cites the other"]:
        yield "one cites the other"
    if measures["surname's bearers"] > 2:  # a logarithm: more than about seven
        yield "a common surname"


def _shared_coauthors(
    members: pd.DataFrame, evidence: MentionEvidence, ones: np.ndarray, others: np.ndarray
) -> list[str]:
    """The co-authors of `ones` whose surname and initial a co-author of `others` has too."""

    def coauthors(mentions: np.ndarray) -> np.ndarray:
        on_their_papers = np.flatnonzero(np.isin(evidence.papers, evidence.papers[mentions]))
        return np.setdiff1d(on_their_papers, np.append(ones, others))

    def blocks(mentions: np.ndarray) -> np.ndarray:
        return evidence.names.block[evidence.names.of_mention[mentions]]

    candidates = coauthors(ones)
    shared = candidates[np.isin(blocks(candidates), blocks(coauthors(others)))]
    return list(members["spelling"].iloc[shared].dropna().unique())


def _commonest(entries: Iterable[str]) -> str:
    return next(iter(pd.Series(entries, dtype=str).mode()), "")[:120]

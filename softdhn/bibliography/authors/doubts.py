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
LEAST_DOUBT = 0.1  # the chance that the present state is wrong
# Filled in, the table is a file for --people.
COLUMNS = (
    *("same", "name", "other_name", "now", "chance", "evidence", "example", "other_example"),
    *("person", "other", "papers"),
)


class Doubts(NamedTuple):
    """
    Attributes:
        cases: The most consequential, with `COLUMNS`.
        pairs: The ids of every `person` and `other` who are taken for two and may be one.
    """

    cases: pd.DataFrame
    pairs: pd.DataFrame


def find_doubts(dataset: Dataset, corrections: Sequence[Correction] = ()) -> Doubts:
    """Of an imported dataset once it is corrected. What the corrections settle is left out."""
    if "spelling" not in dataset.member_details:
        return Doubts(pd.DataFrame(columns=COLUMNS), pd.DataFrame(columns=["person", "other"]))
    frames, holders = dataset_to_frames(dataset).frames, MentionOwners(dataset, corrections)
    members = frames["members"]
    members["vertex"] = pd.Index(holders.ids, dtype=str)[holders.numbers[members.index]]
    places = np.argsort(members.index)
    settled = [
        Correction(same, places[[*a]].tolist(), places[[*b]].tolist())
        for same, a, b in corrections
        if a and b
    ]
    evidence = MentionEvidence(members, frames["hyperedges"], frames["links"])
    grouping = group_mentions(evidence)
    return Doubts(
        doubtful_cases(members, frames["hyperedges"], evidence, grouping, settled),
        _doubtful_pairs(members["vertex"], evidence, grouping.open, settled),
    )


def _doubtful_pairs(
    vertices: pd.Series, evidence: MentionEvidence, open: GroupPairs, settled: Sequence[Correction]
) -> pd.DataFrame:
    """Each pair counts alone: "Wang, Y." may be any of the many that it fits."""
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


def doubtful_cases(
    members: pd.DataFrame,
    hyperedges: pd.DataFrame,
    evidence: MentionEvidence,
    grouping: Grouping,
    settled: Sequence[Correction] = (),
) -> pd.DataFrame:
    """`chance` is that of being one person. A case counts by its doubt and by its papers."""
    people = MentionGroups(evidence, _labels(members["vertex"]))
    cases = [*_apart(people, grouping.open), *_joined(people, grouping.sure)]
    cases.sort(key=lambda case: -case[0])
    rows = []
    for _, chance, groups, pair in cases:
        ones, others = (groups.matrix[side].indices for side in pair)
        if not any(_is_settled(ones, others, each) for each in settled):
            rows.append(_row(members, hyperedges, groups, pair, chance))
        if len(rows) == MOST_CASES:
            break
    return pd.DataFrame(rows, columns=COLUMNS).astype(dict.fromkeys(COLUMNS[:4], str))


_Case = tuple[float, float, MentionGroups, GroupPairs]


def _labels(keys: pd.Series | np.ndarray) -> np.ndarray:
    return pd.factorize(keys)[0]


def _apart(people: MentionGroups, open: GroupPairs) -> Iterator[_Case]:
    pairs = people.pairs(*open)
    pairs = pairs.only(people.may_be_one(pairs))
    odds = np.exp(people.log_odds(pairs).astype(float))
    chances = odds / (1 + np.bincount(pairs.ones, odds)[pairs.ones])
    return _cases(people, pairs, chances, chances)


def _joined(people: MentionGroups, sure: np.ndarray) -> Iterator[_Case]:
    """Of each person, the largest part that was joined to them in doubt, against the rest."""
    parts = _labels(people.labels.astype(int) * len(sure) + sure)
    table = pd.DataFrame({"person": people.labels, "part": parts}).value_counts().reset_index()
    second = table[table.groupby("person").cumcount() == 1]
    is_parted = np.isin(parts, second["part"])
    labels = _labels(2 * people.labels + is_parted)
    groups = MentionGroups(people.evidence, labels)
    sides = pd.DataFrame({"person": people.labels, "is_parted": is_parted, "label": labels})
    sides = sides.drop_duplicates().pivot(index="person", columns="is_parted", values="label")
    pairs = GroupPairs(*sides.reindex(columns=[True, False]).dropna().to_numpy(int).T)
    pairs = pairs.only(groups.may_be_one(pairs))
    chances = expit(groups.log_odds(pairs))
    return _cases(groups, pairs, chances, 1 - chances)


def _cases(
    groups: MentionGroups, pairs: GroupPairs, chances: np.ndarray, doubt: np.ndarray
) -> Iterator[_Case]:
    one, other = (groups.sizes[side] for side in pairs)
    harm = doubt * one * other / (one + other) * (doubt >= LEAST_DOUBT)  # as B³ counts it
    for place in np.argsort(-harm, kind="stable")[: np.count_nonzero(harm)][: 50 * MOST_CASES]:
        yield harm[place], chances[place], groups, pairs.only(slice(place, place + 1))


def _is_settled(ones: np.ndarray, others: np.ndarray, correction: Correction) -> bool:
    return any(
        np.isin(a, correction.ones).any() and np.isin(b, correction.others).any()
        for a, b in ((ones, others), (others, ones))
    )


def _row(
    members: pd.DataFrame,
    hyperedges: pd.DataFrame,
    groups: MentionGroups,
    pair: GroupPairs,
    chance: float,
) -> tuple[object, ...]:
    evidence = groups.evidence
    mentions = [np.sort(groups.matrix[side].indices) for side in pair]
    one, other = sides = [members.iloc[each] for each in mentions]
    names = [max(side["spelling"].dropna(), key=len, default="") for side in sides]
    titles = hyperedges["name"].iloc[evidence.papers[[each[0] for each in mentions]]]
    measures = dict(zip(MEASURES, groups.measures(pair)[0], strict=True))

    coauthors = [np.flatnonzero(np.isin(evidence.papers, evidence.papers[m])) for m in mentions]
    coauthors = [np.setdiff1d(each, np.append(*mentions)) for each in coauthors]
    blocks = [evidence.names.block[evidence.names.of[each]] for each in coauthors]
    shared = members["spelling"].iloc[coauthors[0][np.isin(*blocks)]].dropna().unique()
    addresses = [_commonest(split_cells(side.get("affiliations"))) for side in sides]
    facts = [
        f"{len(one)} and {len(other)} papers",
        f"both write with {'; '.join(shared[:3])}" if len(shared) else "no co-author in common",
        *[f"both at {addresses[0]}"] * (addresses[0] == addresses[1] != ""),
        *[" and ".join(f"at {a or 'no address'}" for a in addresses)] * (len(set(addresses)) > 1),
        *["one cites the other"] * bool(measures["cites the other"]),
        *["a common surname"] * bool(measures["surname's bearers"] > 2),
    ]
    person, second = (side["vertex"].iloc[0] for side in sides)
    is_one = person == second
    return (
        *("", *names, "one person" if is_one else "two people", round(float(chance), 2)),
        *(". ".join(fact[0].upper() + fact[1:] for fact in facts), *titles, person),
        *(("", " | ".join(one["hyperedge"])) if is_one else (second, "")),
    )


def _commonest(entries: Iterable[str]) -> str:
    return next(iter(pd.Series(entries, dtype=str).mode()), "")[:120]

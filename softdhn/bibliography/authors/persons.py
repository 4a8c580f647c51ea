"""The id and the row of each person, gathered from their mentions."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable
from itertools import permutations

import numpy as np
import pandas as pd

from softdhn.bibliography.authors.evidence import MentionEvidence
from softdhn.bibliography.authors.spellings import agreement, agreement_but_for_a_typo, split_name
from softdhn.bibliography.identifiers import AUTHOR_ID
from softdhn.bibliography.names import parse_author
from softdhn.data.attributes import join_cells, split_cells


def namesake_id(id: str, paper: str) -> str:
    """An id for one of several namesakes. It comes from a paper of theirs, and so it lasts."""
    return f"{id.partition(' #')[0]} #{hashlib.sha256(paper.encode()).hexdigest()[:4]}"


def vertices_table(members: pd.DataFrame) -> pd.DataFrame:
    """A row for each vertex of `members`: its fullest name, other spellings, ids and address."""
    numbers, ids = pd.factorize(members["vertex"], sort=True)
    members = members.set_axis(numbers)
    count = len(ids)

    spellings = _best_spellings_first(members["spelling"])
    is_other = spellings.index.duplicated()
    author_ids = split_cells(members.get("author_ids"))
    orcids = author_ids[author_ids.str.startswith("orcid:")].str.removeprefix("orcid:")
    former = members["former_id"][(members["former_id"] != members["vertex"]).to_numpy()]
    table = {
        "vertex": pd.Series(ids),
        "name": spellings[~is_other].reindex(range(count)).fillna(pd.Series(ids)),
        "spellings": join_cells(spellings[is_other], count),
        "orcid": _commonest(orcids, count),
        "affiliation": _commonest(split_cells(members.get("affiliations")), count),
        "former_ids": join_cells(_by_frequency(former.dropna()), count),
    }
    return pd.DataFrame(table)


def joined_vertices_table(members: pd.DataFrame, records: np.ndarray) -> pd.DataFrame:
    """As `vertices_table`, for people whom the user has put together from imported `records`.

    A person has the name and the ORCID of their largest record. A smaller one only fills gaps: it
    may write out initials, or bring the first ORCID.
    """
    table = vertices_table(members)
    sizes = members.groupby(["vertex", records])["vertex"].transform("size")
    largest = vertices_table(members[sizes == sizes.groupby(members["vertex"]).transform("max")])
    spellings = _best_spellings_first(
        members["spelling"].set_axis(pd.Index(table["vertex"]).get_indexer(members["vertex"]))
    )
    names = largest["name"].copy()
    for person, own in spellings.groupby(level=0):
        names[person] = _written_out(names[person], own)
    others = spellings[spellings != names[spellings.index]]
    return table.assign(
        name=names,
        spellings=join_cells(others, len(table)),
        orcid=largest["orcid"].fillna(table["orcid"]),
    )


def _written_out(name: str, spellings: Iterable[str]) -> str:
    """The name or, if it has only initials, the first of the spellings that writes them out."""
    author = parse_author(name)
    if not author or split_name(author.parts).is_spelled:
        return name
    for spelling in spellings:
        other = parse_author(spelling)
        fuller = other and split_name(other.parts)
        if fuller and fuller.is_spelled and agreement(split_name(author.parts), fuller):
            return spelling
    return name


def _best_spellings_first(written: pd.Series) -> pd.Series:
    """Each person's spellings, the fullest first and typos last. The index is the person."""
    spellings = _by_frequency(written.dropna())
    merit = spellings.str.count(r"\pL") if len(spellings) else np.zeros(0)
    # "Küster" goes before "Kuster" and "Kuester", and "Orlo, Tamsin" before "ORLO, TAMSIN".
    has_accents = ~spellings.str.fullmatch(r"[ -~]*")
    is_in_capitals = spellings == spellings.str.upper()
    merit = merit + has_accents * 1.5 - is_in_capitals * 0.25
    merit = merit * ~_with_person(spellings).isin(_typos(written))
    return spellings.iloc[np.argsort(-merit.to_numpy(float), kind="stable")]


def _with_person(spellings: pd.Series) -> pd.MultiIndex:
    return pd.MultiIndex.from_arrays([spellings.index, spellings])


def _typos(spellings: pd.Series) -> list[tuple[int, str]]:
    """Pairs of a person and a spelling that is a letter off a commoner one of theirs."""
    counts = spellings.groupby([spellings.index, spellings.array]).size()
    counts = counts[counts.index.get_level_values(0).duplicated(keep=False)]
    by_person = defaultdict(list)
    for (person, spelling), count in counts.items():
        if author := parse_author(spelling):
            by_person[person].append((spelling, split_name(author.parts), count))
    return [
        (person, spelling)
        for person, own in by_person.items()
        for (spelling, name, count), (_, other, other_count) in permutations(own, 2)
        if count < other_count
        and not agreement(name, other)
        and agreement_but_for_a_typo(name, other)
    ]


def _by_frequency(entries: pd.Series) -> pd.Series:
    """Each entry of each person once, the commonest first, and equals in alphabetical order."""
    codes, values = pd.factorize(entries, sort=True)
    size = max(len(values), 1)
    pairs, counts = np.unique(entries.index.to_numpy(int) * size + codes, return_counts=True)
    people, codes = np.divmod(pairs[np.argsort(-counts, kind="stable")], size)
    return pd.Series(values.array.take(codes), people, dtype=str)


def _commonest(entries: pd.Series, count: int) -> pd.Series:
    ordered = _by_frequency(entries)
    return ordered[~ordered.index.duplicated()].reindex(range(count))


def person_ids(members: pd.DataFrame, people: np.ndarray, evidence: MentionEvidence) -> pd.Series:
    """The vertex of each mention: the best of its person's former ids.

    That is a database's id, or else the fullest name. If others now hold some of its papers, it
    becomes a `namesake_id`, so that the bare id names nobody and leads to a choice.
    """
    codes, former = pd.factorize(_own_former_ids(members, people, evidence), sort=True)
    spellings = members["spelling"].set_axis(people)
    mentions = pd.DataFrame({"person": people, "code": codes, "year": evidence.years})
    mentions["is_right"] = ~_with_person(spellings).isin(_typos(spellings))
    by_id = mentions.groupby(["person", "code"])["is_right"]
    choices = by_id.agg(count="size", is_right="max").reset_index()
    choices["is_shared"] = choices["code"].duplicated(keep=False)
    choices["is_id"] = former.str.fullmatch(AUTHOR_ID)[choices["code"]]
    choices["length"] = np.where(choices["is_id"], 0, former.str.len()[choices["code"]])
    merits = ["is_id", "is_right", "length", "count"]
    best = choices.sort_values(merits, ascending=False, kind="stable")
    best = best.drop_duplicates("person").set_index("person").sort_index()
    ids = pd.Series(former[best["code"]], best.index)

    # A shared id is marked by the person's earliest paper.
    sharing = mentions[best["is_shared"].reindex(people).to_numpy()]
    earliest = sharing.sort_values("year", kind="stable").drop_duplicates("person")
    papers = members["hyperedge"].iloc[earliest.index]
    taken: dict[str, int] = {}
    for person, id, paper in zip(earliest["person"], ids[earliest["person"]], papers, strict=True):
        id = namesake_id(id, paper)
        while taken.setdefault(id, person) != person:
            id = namesake_id(id, f"{id} {len(taken)}")
    ids.loc[list(taken.values())] = list(taken)
    return ids.reindex(people).set_axis(members.index)


def _own_former_ids(
    members: pd.DataFrame, people: np.ndarray, evidence: MentionEvidence
) -> pd.Series:
    """Each mention's former id, or its name's key where the rule by name lent it a namesake's."""
    former = members["former_id"].reset_index(drop=True)
    has_id = former.str.fullmatch(AUTHOR_ID)
    held = pd.MultiIndex.from_arrays([people[evidence.ids.index], evidence.ids])
    is_lent = ~pd.MultiIndex.from_arrays([people[has_id], former[has_id]]).isin(held)
    spellings = members["spelling"].set_axis(former.index)[has_id][is_lent].dropna()
    former.update(spellings.map(_name_key))
    return former


def _name_key(spelling: str) -> str | None:
    author = parse_author(spelling)
    return author.key if author else None

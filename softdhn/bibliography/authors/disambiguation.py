"""From the mentions of an import to its people: by a rule, and then by the user's word."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import pandas as pd

from softdhn.bibliography.authors.corrections import correct_people, resolve_rows
from softdhn.bibliography.authors.doubts import doubtful_cases, find_doubts
from softdhn.bibliography.authors.evidence import MentionEvidence
from softdhn.bibliography.authors.grouping import group_mentions
from softdhn.bibliography.authors.persons import person_ids, vertices_table
from softdhn.bibliography.identifiers import AUTHOR_ID
from softdhn.bibliography.thesaurus import PeopleRow
from softdhn.data.assembly import assemble, dataset_to_frames
from softdhn.data.card import Card
from softdhn.data.importers.groups import GroupTables
from softdhn.data.tables.table import Table
from softdhn.utils.errors import note_count

RULES = ("evidence", "name")


class PeopleTables(NamedTuple):
    """The tables of members and vertices, and the cases to check."""

    members: pd.DataFrame
    vertices: pd.DataFrame
    doubts: pd.DataFrame | None


def disambiguate(
    groups: GroupTables,
    parts: Mapping[str, tuple[str, str, str]],
    rule: str,
    rows: Sequence[PeopleRow],
) -> PeopleTables:
    """Tells who is who among the members, whose vertices are still their former ids.

    Args:
        parts: As for `NameTable`.
        rule: One of `RULES`.
        rows: Those of the user's file of people.
    """
    hyperedges, members, links, notes = groups
    cases = None
    if rule == "evidence":
        evidence = MentionEvidence(members, hyperedges, links, parts)
        grouping = group_mentions(evidence)
        members = members.assign(vertex=person_ids(members, grouping.people, evidence))
        if not rows:
            cases = doubtful_cases(members, hyperedges, evidence, grouping)
    people = PeopleTables(members, vertices_table(members), cases)
    if rows:
        people = _apply_rows(people, groups, rows)
    _note_counts(people.members, rule, notes)
    return people


def _apply_rows(
    people: PeopleTables, groups: GroupTables, rows: Sequence[PeopleRow]
) -> PeopleTables:
    """The people as the user's rows correct them, by way of a dataset with only details."""
    frames = {"members": people.members, "vertices": people.vertices, "links": groups.links}
    papers = groups.hyperedges.drop(columns=["text", "topic"], errors="ignore")
    frames["hyperedges"] = papers.drop_duplicates("hyperedge")
    card = Card(not_features=[name for frame in frames.values() for name in frame])
    tables = {kind: Table.from_frame(kind, frame) for kind, frame in frames.items()}
    dataset = assemble("", None, tables, card, [])
    corrections = resolve_rows(rows, dataset)
    groups.notes.append(f"rows of --people that were followed: {len(corrections):,}")
    source = dataset_to_frames(correct_people(dataset, corrections))
    members, vertices = (
        source.frames[kind][frames[kind].columns].reset_index(drop=True)
        for kind in ("members", "vertices")
    )
    return PeopleTables(members, vertices, find_doubts(dataset, corrections).cases)


def _note_counts(members: pd.DataFrame, rule: str, notes: list[str]) -> None:
    if rule == "name":
        has_id = members["former_id"].str.fullmatch(AUTHOR_ID)
        by_id = "the database's id"
        otherwise = "name alone, so that namesakes are merged"
    else:
        has_id = members["author_ids"].notna()
        by_id = "an ORCID or a database's id"
        otherwise = "their names, co-authors, addresses and the like"
    identified = members["vertex"][has_id].nunique()
    others = members["vertex"].nunique() - identified
    note_count(notes, identified, f"authors told apart by {by_id}")
    note_count(notes, others, f"authors told apart by {otherwise}")

    pairs = members[["vertex", "former_id"]].drop_duplicates()
    joined = (pairs["vertex"].value_counts() > 1).sum()
    parted = (pairs["former_id"].value_counts() > 1).sum()
    note_count(notes, joined, "authors whose different spellings were joined")
    note_count(notes, parted, "spellings that were parted among several authors")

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
    """Each member's vertex is still its former id. `parts` are as for `Names`."""
    hyperedges, members, links, notes = groups
    cases = None
    if rule == "evidence":
        evidence = MentionEvidence(members, hyperedges, links, parts)
        grouping = group_mentions(evidence)
        members = members.assign(vertex=person_ids(members, grouping.people, evidence))
        cases = None if rows else doubtful_cases(members, hyperedges, evidence, grouping)
    people = PeopleTables(members, vertices_table(members), cases)
    if rows:
        people = _corrected(people, groups, rows)
    _tell(people.members, rule, notes)
    return people


def _corrected(
    people: PeopleTables, groups: GroupTables, rows: Sequence[PeopleRow]
) -> PeopleTables:
    frames = {"members": people.members, "vertices": people.vertices, "links": groups.links}
    frames["hyperedges"] = groups.hyperedges.drop(columns=["text", "topic"], errors="ignore")
    frames["hyperedges"] = frames["hyperedges"].drop_duplicates("hyperedge")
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


def _tell(members: pd.DataFrame, rule: str, notes: list[str]) -> None:
    has_id = members["former_id"].str.fullmatch(AUTHOR_ID)
    if rule == "evidence":
        has_id = members["author_ids"].notna()
    identified = members["vertex"][has_id].nunique()
    by = "the database's id" if rule == "name" else "an ORCID or a database's id"
    note_count(notes, identified, f"authors told apart by {by}")
    by = "name alone, so that namesakes are merged"
    by = by if rule == "name" else "their names, co-authors, addresses and the like"
    note_count(notes, members["vertex"].nunique() - identified, f"authors told apart by {by}")
    pairs = members[["vertex", "former_id"]].drop_duplicates()
    for column, what in (
        ("vertex", "authors whose different spellings were joined"),
        ("former_id", "spellings that were parted among several authors"),
    ):
        note_count(notes, (pairs[column].value_counts() > 1).sum(), what)

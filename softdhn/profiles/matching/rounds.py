"""What a match keeps for its next round, and which of its pairs still stand then.

A pair moves only for a cause, and each cause is recorded. Papers and people are stored by their
ids, with enough beside those to find them again if the ids change.
"""

import json
import secrets
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from statistics import mode
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from softdhn.data.tables.reading import read_table
from softdhn.data.tables.writing import unescape_formula
from softdhn.profiles.matching.committee import first_of_each
from softdhn.profiles.matching.conflicts import DECLINED, LISTED, LISTED_EARLIER
from softdhn.profiles.matching.pairs import Mention
from softdhn.profiles.project.submissions import Submissions
from softdhn.profiles.reports.roster import Roster, own_name
from softdhn.utils.errors import InputError, some_names
from softdhn.utils.text import letters

ROUNDS_FILE = "rounds.json"
FORMAT = 1
CHANGE_COLUMNS = ["hyperedge", "vertex", "change", "cause", "name", "email", "title"]

Pair = tuple[int, int]  # a paper and a vertex


class StoredPair(NamedTuple):
    """`overruled` is the cause of a conflict that `--fix` forced it against, or blank."""

    paper: str
    vertex: str
    score: float
    overruled: str = ""


@dataclass
class MatchRecord:
    """The contents of rounds.json. A new one is that of a match that has had no round.

    Attributes:
        match: Tells the decisions of this match's page from another's.
        settings: The options that hold until they are given again.
        given: Which of "roster" and "bids" the last round had, and "conflicts" if any had those.
        papers: By id, the title of each paper of any round.
        authors: By id, the names of each paper's authors.
        people: By id, the `name` and `email` of each who is mentioned.
        barred: Rows of a paper, a vertex and a cause: all that was ever listed or declined.
        waiting: Rows of a paper and the cells that list someone who was no reviewer then.
        former: Rows of a paper's id and an address, of each pair that is no longer written so.
        decisions: The keys of those of the page that were taken in.
        history: The rows of every round's changes.csv, with their `round`.
    """

    match: str = field(default_factory=lambda: secrets.token_hex(8))
    round: int = 0
    settings: dict[str, int] = field(default_factory=dict)
    given: list[str] = field(default_factory=list)
    papers: dict[str, str] = field(default_factory=dict)
    authors: dict[str, list[str]] = field(default_factory=dict)
    people: dict[str, dict[str, str]] = field(default_factory=dict)
    pairs: list[StoredPair] = field(default_factory=list)
    barred: list[list[str]] = field(default_factory=list)
    waiting: list[tuple[str, Mention]] = field(default_factory=list)
    former: list[tuple[str, str]] = field(default_factory=list)
    decisions: list[str] = field(default_factory=list)
    history: list[dict[str, Any]] = field(default_factory=list)

    @classmethod
    def from_folder(cls, folder: Path | None, own_limits: Collection[str] = ()) -> "MatchRecord":
        """The last round in a folder. `own_limits` are the ids of those who have one."""
        if folder and (folder / ROUNDS_FILE).exists():
            return cls._from_json(folder / ROUNDS_FILE)
        if folder and (folder / "assignments.csv").exists():
            return cls._from_tables(folder, own_limits)
        return cls()

    @classmethod
    def _from_json(cls, path: Path) -> "MatchRecord":
        try:
            content = json.loads(path.read_bytes())
            if content.pop("format") > FORMAT:
                raise InputError(f"a later softdhn wrote {path}. Upgrade, or choose another --out")
            return cls(**content | {"pairs": [StoredPair(*row) for row in content["pairs"]]})
        except (json.JSONDecodeError, UnicodeError, KeyError, TypeError, AttributeError) as error:
            raise InputError(
                f"{path} is damaged. Delete it to go on from assignments.csv"
            ) from error

    @classmethod
    def _from_tables(cls, folder: Path, own_limits: Collection[str]) -> "MatchRecord":
        """From a folder with no rounds.json, as release 0.1 wrote them."""

        def rows(name: str, *columns: str) -> list[tuple[str, ...]]:
            if not (folder / name).exists():
                return []
            table = read_table(folder / name, columns)
            cells = (table.text(column).fillna("").map(unescape_formula) for column in columns)
            return list(zip(*cells, strict=True))

        record = cls(round=1)
        described = ("hyperedge", "vertex", "name", "title")
        for paper, vertex, name, title, score in rows("assignments.csv", *described, "score"):
            record.papers[paper] = title
            record.people[vertex] = {"name": name, "email": ""}
            record.pairs.append(StoredPair(paper, vertex, float(score)))
        for paper, vertex, name, _, cause in rows("conflicts.csv", *described, "cause"):
            if cause in (LISTED, LISTED_EARLIER, DECLINED):
                record.people[vertex] = {"name": name, "email": ""}
                record.barred.append([paper, vertex, DECLINED if cause == DECLINED else LISTED])
        if counts := Counter(pair.paper for pair in record.pairs).values():
            record.settings["per_paper"] = mode(counts)
        limits = rows("reviewers.csv", "vertex", "limit")
        if common := [int(limit) for vertex, limit in limits if vertex not in own_limits]:
            record.settings["load"] = mode(common)
        return record

    @property
    def invitations(self) -> list[tuple[str, str]]:
        """Each pair as a paper's id and an address, which may be blank."""
        return [(pair.paper, self.people[pair.vertex]["email"]) for pair in self.pairs]

    def write(self, path: Path) -> None:
        content = {"format": FORMAT, **vars(self)}
        path.write_text(json.dumps(content, ensure_ascii=False) + "\n", encoding="utf-8")

    def find_papers(self, new: Submissions) -> dict[str, int]:
        """By stored id, the number of each paper that is still there.

        A title counts for more than an id, which may be only the number of a row. So an id with
        another title and other authors is another paper's.
        """
        numbers = {id: number for number, id in enumerate(new.ids)}
        by_title = defaultdict(list)
        for number, title in enumerate(new.titles):
            by_title[letters(title)].append(number)
        found = {
            id: numbers[id]
            for id, title in self.papers.items()
            if numbers.get(id) in by_title.get(letters(title), ())
        }
        taken = set(found.values())
        all_authors = new.papers["authors"].tolist()

        def with_id(id: str) -> list[int]:
            if id not in numbers:
                return []
            before = set(map(letters, self.authors.get(id, [])))
            now = set(map(letters, all_authors[numbers[id]]))
            return [] if before and now and before.isdisjoint(now) else [numbers[id]]

        withdrawn = {id: letters(title) for id, title in new.withdrawn.items()}
        for is_by_title in (True, False):
            for id, title in self.papers.items():
                if id in found or withdrawn.get(id) == letters(title):
                    continue
                fitting = by_title.get(letters(title), []) if is_by_title else with_id(id)
                if len(fitting) == 1 and fitting[0] not in taken:
                    found[id] = fitting[0]
                    taken.add(fitting[0])
        return found


class Continuation:
    """An earlier round beside today's papers and people.

    Attributes:
        papers: By stored id, the number of each paper that is still there.
        people: By stored id, the vertex of each person who is.
        cautions: What was found again only by a guess.
    """

    def __init__(
        self, earlier: MatchRecord, papers: dict[str, int], new: Submissions, roster: Roster | None
    ) -> None:
        self.earlier = earlier
        self.papers = papers
        self._new = new
        self._emails = first_of_each(roster.emails) if roster else {}
        self._names = first_of_each([(v, own_name(e)) for v, e in roster.found]) if roster else {}
        self.people = self._find_people(roster)
        self.cautions = list(self._doubts())

    @property
    def barred(self) -> list[tuple[int, int, str]]:
        """What was listed or declined in any round.

        Someone who is not found again may be a newcomer of that name, with another address.
        """
        known = set(self.people.values())
        newcomers = _vertices_by((v, _bare(n)) for v, n in self._names.items() if v not in known)
        meant = {
            id: [self.people[id]] if id in self.people else newcomers.get(_bare(person["name"]), [])
            for id, person in self.earlier.people.items()
        }
        return [
            (self.papers[paper], vertex, LISTED_EARLIER if cause == LISTED else cause)
            for paper, id, cause in self.earlier.barred
            if paper in self.papers
            for vertex in meant[id]
        ]

    @property
    def waiting(self) -> list[tuple[int, Mention]]:
        """What was listed in any round of someone who was no reviewer then."""
        return [(self.papers[id], cells) for id, cells in self.earlier.waiting if id in self.papers]

    def pair(self, paper: str, vertex: str) -> Pair | None:
        """Today's numbers for two stored ids, if both are still there."""
        if paper in self.papers and vertex in self.people:
            return self.papers[paper], self.people[vertex]
        return None

    def person(self, vertex: int) -> dict[str, str]:
        """What is stored of someone."""
        name = self._names.get(vertex) or self._new.dataset.vertex_names[vertex]
        return {"name": name, "email": self._emails.get(vertex, "")}

    def _find_people(self, roster: Roster | None) -> dict[str, int]:
        """By the address that was invited, or else by id, or else by the roster's name."""
        by_email = _vertices_by(roster.emails if roster else ())
        by_name = _vertices_by(self._names.items())
        reviewers = set(self._names)
        ids = self._new.dataset.vertices

        def with_id(id: str, person: dict[str, str]) -> list[int]:
            if id in ids:
                return [ids.get_indexer([id])[0]]
            return self._new.people.find(id).possible if ":" in id else []  # it may be a former id

        ways = [
            lambda _, person: by_email.get(person["email"], []),
            lambda id, person: [v for v in with_id(id, person) if v in reviewers or not roster],
            lambda _, person: [
                vertex
                for vertex in by_name.get(person["name"], [])
                if not (person["email"] and vertex in self._emails)
            ],
            with_id,
        ]
        found: dict[str, int] = {}
        taken = set()
        for way in ways:
            for id, person in self.earlier.people.items():
                fitting = [] if id in found else way(id, person)
                if len(fitting) == 1 and fitting[0] not in taken:
                    found[id] = int(fitting[0])
                    taken.add(fitting[0])
        return found

    def _doubts(self) -> Iterable[str]:
        new = self._new
        stored = self.earlier.papers
        retitled = [
            id for id, k in self.papers.items() if letters(new.titles[k]) != letters(stored[id])
        ]
        if retitled:
            yield f"These have a new title, and keep their reviewers: {some_names(retitled)}."
        renumbered = [f"{id} as {new.ids[k]}" for id, k in self.papers.items() if new.ids[k] != id]
        if renumbered:
            yield f"These papers have a new id, and keep their reviewers: {some_names(renumbered)}."
        addresses = (
            (self.earlier.people[id]["email"], self._emails.get(vertex))
            for id, vertex in self.people.items()
        )
        if moved := [f"{old} as {now}" for old, now in addresses if old and now and old != now]:
            yield f"These have a new address, and keep their papers: {some_names(moved)}."


def _bare(name: str) -> str:
    """The same for "Ash, Ada" and "Ada Ash"."""
    return b" ".join(sorted(map(letters, name.split()))).decode()


def _vertices_by(pairs: Iterable[tuple[int, str]]) -> dict[str, list[int]]:
    found = defaultdict(list)
    for vertex, key in dict.fromkeys(pairs):
        if key:
            found[key].append(vertex)
    return found


class StandingPairs:
    """The pairs that a round starts from: the earlier ones, less those dropped for a cause.

    Attributes:
        kept: The earlier pairs that stand.
        put: The new pairs that the user asked for, each with its cause.
    """

    def __init__(self, past: Continuation, reviewers: np.ndarray) -> None:
        self.kept: dict[Pair, StoredPair] = {}
        self.put: dict[Pair, str] = {}
        self._past = past
        self._dropped: dict[StoredPair, str] = {}
        pool = set(reviewers.tolist())
        for stored in past.earlier.pairs:
            pair = past.pair(stored.paper, stored.vertex)
            if stored.paper not in past.papers:
                self._dropped[stored] = "the paper is withdrawn or no longer given"
            elif not pair or pair[1] not in pool:
                self._dropped[stored] = "no longer a reviewer"
            else:
                self.kept[pair] = stored

    @property
    def pairs(self) -> np.ndarray:
        """Rows of a paper and a vertex."""
        return np.array([*self.kept, *self.put], int).reshape(-1, 2)

    def drop(self, pair: Pair, cause: str) -> None:
        if pair in self.kept:
            self._dropped[self.kept.pop(pair)] = cause

    def add(self, pair: Pair, cause: str) -> None:
        if pair not in self.kept:
            self.put.setdefault(pair, cause)

    def drop_conflicts(self, rows: pd.DataFrame, fixed: Collection[Pair]) -> None:
        """All but those that are fixed now, or were once fixed against a conflict of that cause."""
        standing = pd.DataFrame(self.pairs, columns=["paper", "vertex"])
        for paper, vertex, cause, reason in standing.merge(rows).itertuples(index=False):
            stored = self.kept.get((paper, vertex))
            if stored and (paper, vertex) not in fixed and stored.overruled != cause:
                self.drop((paper, vertex), cause if cause == DECLINED else f"conflict: {reason}")

    def trim(self, wanted: np.ndarray, limits: dict[int, int], fixed: Collection[Pair]) -> None:
        """Drops the lowest scores where a reviewer's limit is lower now, or a paper needs fewer.

        A new pair of the user's takes the place of one of its paper's, but of no other paper's.
        """
        weakest_first = sorted(self.kept.keys() - fixed, key=lambda p: (self.kept[p].score, p))
        loads = Counter(vertex for _, vertex in self.kept)
        for paper, vertex in weakest_first:
            if loads[vertex] > limits[vertex]:
                self.drop((paper, vertex), "over the reviewer's limit")
                loads[vertex] -= 1
        counts = Counter(self.pairs[:, 0].tolist())
        with_new_pairs = {paper for paper, _ in self.put}
        for paper, vertex in weakest_first:
            if (paper, vertex) in self.kept and counts[paper] > wanted[paper]:
                is_replaced = paper in with_new_pairs
                cause = "a fixed pair took its place" if is_replaced else "the paper needs fewer"
                self.drop((paper, vertex), cause)
                counts[paper] -= 1

    def changes(self, final: list[Pair], new: Submissions, anew: bool) -> pd.DataFrame:
        """The table of changes.csv: how the final pairs differ from the earlier round's."""
        past = self._past
        earlier = past.earlier
        before = {past.pair(stored.paper, stored.vertex) for stored in earlier.pairs}
        after = set(final)
        lost = set()
        rows = []
        for stored, cause in self._dropped.items():
            if past.pair(stored.paper, stored.vertex) not in after:
                person = earlier.people[stored.vertex]
                if not person["email"] and stored.vertex in past.people:
                    person = past.person(past.people[stored.vertex])
                about = person["name"], person["email"], earlier.papers[stored.paper]
                rows.append((stored.paper, stored.vertex, "dropped", cause, *about))
                lost.add(past.papers.get(stored.paper))
        known = {past.papers.get(stored.paper) for stored in earlier.pairs}
        for paper, vertex in final if earlier.round else ():
            if (paper, vertex) in before:
                continue
            cause = "a new paper" if paper not in known else "the paper needs more"
            if paper in lost:
                cause = "started anew" if anew else "replaces a dropped reviewer"
            person = past.person(vertex)
            about = person["name"], person["email"], new.titles[paper]
            ids = new.ids[paper], new.dataset.vertices[vertex]
            rows.append((*ids, "added", self.put.get((paper, vertex), cause), *about))
        return pd.DataFrame(rows, columns=CHANGE_COLUMNS, dtype=str)


def next_record(
    past: Continuation,
    new: Submissions,
    pairs: pd.DataFrame,
    barred: Iterable[tuple[int, int, str]],
    waiting: Iterable[tuple[int, Mention]],
    changes: pd.DataFrame,
    anew: bool,
) -> MatchRecord:
    """The record after a round, but for its settings and decisions.

    Args:
        pairs: `paper`, `vertex`, `score` and `overruled`.
        barred: This round's rows of a paper, a vertex and a cause.
        waiting: This round's rows of a paper and the cells that list someone who is no reviewer.
    """
    earlier = past.earlier
    paper_ids = new.ids.tolist()
    vertex_ids = new.dataset.vertices.tolist()
    record = MatchRecord(round=earlier.round + 1, decisions=list(earlier.decisions))
    record.history = earlier.history + changes.assign(round=record.round).to_dict("records")
    barred = list(barred)
    causes = {}
    mentioned = set(pairs["vertex"])
    rows = [(paper_ids[number], mention) for number, mention in waiting]
    if not anew:
        record.match = earlier.match
        # A paper or a person that is absent today may come back.
        ids = _ids_from_now_on(past, paper_ids)
        record.papers = {ids[id]: title for id, title in earlier.papers.items() if id in ids}
        record.authors = {ids[id]: names for id, names in earlier.authors.items() if id in ids}
        rows += [(ids[id], mention) for id, mention in earlier.waiting]
        for paper, vertex, cause in earlier.barred:
            paper = ids[paper]
            if vertex in past.people:
                mentioned.add(past.people[vertex])
                vertex = vertex_ids[past.people[vertex]]
            else:
                record.people[vertex] = earlier.people[vertex]
            causes[paper, vertex] = cause
        for number, person, cause in past.barred:  # with those that passed to a newcomer
            barred.append((number, person, LISTED if cause == LISTED_EARLIER else cause))
    for number, person, cause in barred:
        causes.setdefault((paper_ids[number], vertex_ids[person]), cause)
        mentioned.add(person)
    record.barred = [[*pair, cause] for pair, cause in causes.items()]
    record.waiting = list({json.dumps(row): row for row in rows}.values())
    record.papers |= dict(zip(paper_ids, new.titles, strict=True))
    record.authors |= dict(zip(paper_ids, map(list, new.papers["authors"]), strict=True))
    record.people |= {vertex_ids[vertex]: past.person(vertex) for vertex in sorted(mentioned)}
    record.pairs = [
        StoredPair(paper_ids[paper], vertex_ids[vertex], round(score, 5), overruled)
        for paper, vertex, score, overruled in pairs.itertuples(index=False)
    ]
    ever = [(paper, email) for paper, email in earlier.former] + earlier.invitations
    record.former = sorted(set(ever) - set(record.invitations))
    return record


def _ids_from_now_on(past: Continuation, todays: list[str]) -> dict[str, str]:
    """By stored id. An absent paper whose id another has taken is kept if it has conflicts."""
    earlier = past.earlier
    taken = set(todays)
    with_conflicts = {id for id, *_ in earlier.barred} | {id for id, _ in earlier.waiting}
    ids = {id: todays[number] for id, number in past.papers.items()}
    for id in sorted((earlier.papers.keys() | with_conflicts) - ids.keys()):
        if id not in taken:
            ids[id] = id
        elif id in with_conflicts:
            ids[id] = f"{id} of round {earlier.round}"
    return ids

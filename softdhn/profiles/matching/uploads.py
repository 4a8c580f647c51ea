"""The assignment as the files that conference systems take in, with each system's own ids.

The roster says which system it is: EasyChair has numbers for its members, and OpenReview profiles.
HotCRP and CMT both go by e-mail address, so a roster of those gets the files of both.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pandas as pd

from softdhn.bibliography.submission_tables import bare_header
from softdhn.profiles.matching.assignment import DECIMALS, Assignment
from softdhn.profiles.matching.committee import first_of_each
from softdhn.profiles.matching.rounds import MatchRecord
from softdhn.utils.errors import some_names

_OPENREVIEW_FILES = tuple(f"openreview-{name}.csv" for name in ("scores", "constraints", "loads"))
UPLOAD_FILES = ("easychair.csv", "hotcrp.csv", "hotcrp-dropped.csv", "cmt.xml", *_OPENREVIEW_FILES)

# No cell is escaped, as the system would keep the escape. So an id must be one that needs none:
# HotCRP would take any other text for a search, and a spreadsheet for a formula.
_NUMBER = re.compile("[0-9]+")
_NOTE_ID = re.compile(r"[\w-]+")
_USER = re.compile(r"[\w~][^\s,\"()=]*")


class Uploads:
    """Finds which files the ids allow.

    Attributes:
        writers: By a file's name, what writes it to a path.
        cautions: Why a file that the roster calls for cannot be written.
    """

    def __init__(self, assignment: Assignment, record: MatchRecord) -> None:
        self.writers: dict[str, Callable[[Path], None]] = {}
        self.cautions: list[str] = []
        self._assignment = assignment
        self._papers = assignment.matcher.new.ids
        roster = assignment.roster
        if not roster:
            return
        if members := roster.listed("members"):
            self._add_easychair(members)
        elif roster.profiles or (roster.emails and self._has_notes()):
            self._add_openreview(assignment.emails | first_of_each(roster.profiles))
        elif roster.emails and all(map(_NUMBER.fullmatch, self._papers)):
            self._add_hotcrp_and_cmt(record)

    def _has_notes(self) -> bool:
        rows = self._assignment.matcher.new.papers["cells"]
        columns = {bare_header(cell.column) for cells in rows for cell in cells}
        return not columns.isdisjoint({"authorids", "forum"})

    def _users(
        self, system: str, known: dict[int, str], paper_id: re.Pattern, needed: np.ndarray
    ) -> np.ndarray | None:
        """Each reviewer's id in a system. None if a paper, or a `needed` reviewer, has no id."""
        matcher = self._assignment.matcher
        users = pd.Series([known.get(vertex, "") for vertex in matcher.reviewers], dtype=object)
        is_wrong = ~users.map(_USER.fullmatch).astype(bool) | users.duplicated(keep=False)
        lacking = matcher.new.dataset.vertex_names[matcher.reviewers[is_wrong & needed]].tolist()
        lacking += [f"the paper {id}" for id in self._papers if not paper_id.fullmatch(id)]
        if lacking:
            self.cautions.append(
                f"No file was written for {system}, as these lack one id or address of their "
                f"own there: {some_names(lacking)}."
            )
            return None
        return users.to_numpy()

    def _add_easychair(self, members: list[tuple[int, str]]) -> None:
        # Someone on the committees of two tracks has two numbers, and either may be the wrong one.
        counts = Counter(vertex for vertex, _ in set(members))
        numbers = {vertex: number for vertex, number in members if counts[vertex] == 1}
        users = self._users("EasyChair", numbers, _NUMBER, self._assignment.loads > 0)
        if users is not None:
            papers, reviewers = self._assignment.pairs.T
            rows = zip(users[reviewers], self._papers[papers], strict=True)
            self.writers["easychair.csv"] = partial(_write_rows, list(rows))

    def _add_hotcrp_and_cmt(self, record: MatchRecord) -> None:
        assignment = self._assignment
        users = self._users("HotCRP or CMT", assignment.emails, _NUMBER, assignment.loads > 0)
        if users is None:
            return
        papers, reviewers = assignment.pairs.T
        pairs = list(zip(self._papers[papers], users[reviewers], strict=True))
        self.writers["hotcrp.csv"] = partial(_write_hotcrp, pairs, "primary")
        self.writers["cmt.xml"] = partial(_write_cmt, pairs)
        # Those of every round, as the user may not have uploaded each round's.
        ever = [(row["hyperedge"], row["email"]) for row in record.history] + record.former
        assigned = set(pairs)
        dropped = [
            (paper, email)
            for paper, email in dict.fromkeys(ever)
            if (paper, email) not in assigned
            and _NUMBER.fullmatch(paper)
            and _USER.fullmatch(email)
        ]
        if dropped:
            self.writers["hotcrp-dropped.csv"] = partial(_write_hotcrp, dropped, "clearreview")

    def _add_openreview(self, profiles: dict[int, str]) -> None:
        assignment = self._assignment
        matcher = assignment.matcher
        users = self._users("OpenReview", profiles, _NOTE_ID, np.ones(len(assignment.loads), bool))
        if users is None:
            return
        values = np.where(matcher.allowed, np.int8(0), np.int8(-1))
        values[*assignment.pairs.T] = 1
        papers, reviewers = values.nonzero()
        constraints = self._papers[papers], users[reviewers], values[papers, reviewers]
        limits = assignment.demand.limits(assignment.load)
        writers = [
            partial(_write_scores, self._papers, users, matcher.merits),
            partial(_write_rows, list(zip(*constraints, strict=True))),
            partial(_write_rows, list(zip(users, limits, strict=True))),
        ]
        self.writers |= dict(zip(_OPENREVIEW_FILES, writers, strict=True))


def _write_rows(rows: Iterable[Iterable[object]], path: Path) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        file.writelines(",".join(map(str, row)) + "\n" for row in rows)


def _write_scores(papers: pd.Index, users: np.ndarray, merits: np.ndarray, path: Path) -> None:
    rows = (
        (paper, user, f"{merit:.{DECIMALS}f}")
        for paper, own in zip(papers, merits, strict=True)
        for user, merit in zip(users, own.tolist(), strict=True)
    )
    _write_rows(rows, path)


def _write_hotcrp(pairs: list[tuple[str, str]], action: str, path: Path) -> None:
    rows = [(paper, action, email) for paper, email in pairs]
    _write_rows([("paper", "action", "email"), *rows], path)


def _write_cmt(pairs: list[tuple[str, str]], path: Path) -> None:
    root = ElementTree.Element("assignments")
    submissions: dict[str, ElementTree.Element] = {}
    for paper, email in pairs:
        if paper not in submissions:
            submissions[paper] = ElementTree.SubElement(root, "submission", submissionId=paper)
        ElementTree.SubElement(submissions[paper], "user", email=email)
    ElementTree.indent(root)
    ElementTree.ElementTree(root).write(path, "utf-8", xml_declaration=True)

"""The explorer's Label tab, and explorer.html, which is the whole explorer as one file."""

import re
from collections.abc import Collection
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from softdhn.profiles.decisions.answers import given_at
from softdhn.profiles.decisions.log import Decision
from softdhn.profiles.decisions.state import State
from softdhn.profiles.pages.contents import explorer_contents, largest_shares, trust_contents
from softdhn.profiles.pages.render import EXPLORER_PAGE
from softdhn.profiles.reports.result import Snapshot
from softdhn.profiles.wording import abstracts, detail_texts, known_topics, member_names, titles

LONGEST_ABSTRACT = 3000  # characters shown of a paper that is to be labelled
GUESSES_SHOWN = 18  # the page shows no more topics than this at once

# Also a group's, as papers write it: {ann, bo}@example.org. "P@10" and "Au@SiO2" are none.
_E_MAIL = re.compile(r"(?:[\w.+%'-]{1,64}|\{[^{}]{1,200}\})@[\w-]+(?:\.[\w-]+)*\.[A-Za-z]{2,}")


class Labelling:
    """What the page needs to take labels: the papers that one fit asks about, and the labels."""

    def __init__(self, snapshot: Snapshot, project_id: str) -> None:
        self.snapshot = snapshot
        self._project_id = project_id
        self._estimate = snapshot.estimate
        self._dataset = snapshot.estimate.dataset
        self._titles = titles(self._dataset)
        suggested, doubted, probabilities = snapshot.questions
        self._questions = self._describe(np.concatenate([suggested, doubted]), probabilities)
        for question in self._questions[len(suggested) :]:
            question["isDoubted"] = True

    def contents(self, state: State) -> dict[str, Any]:
        """The page's `Labelling`. The state may be newer than the fit."""
        unanswered = self._dataset.hyperedges[self._estimate.audit.unanswered]
        return {
            "key": self._project_id,
            "revision": state.revision,
            "trust": trust_contents(self._estimate),
            "topics": self._topics(state),
            "labels": self._labels(state),
            "waiting": [
                {"title": label.paper.title or label.paper.id, "topic": "; ".join(label.topics)}
                for label in state.waiting
            ],
            "skipped": sorted(state.skipped),
            "unanswered": [paper for paper in unanswered if paper in state.skipped],
            "questions": self._questions,
            "settled": None,
            "file": f"topics-after-{len(state.labels)}.csv",
            "live": None,
        }

    def question(self, paper: str) -> dict[str, Any] | None:
        """The question on any paper, suggested or not. None if there is no such paper."""
        if paper not in self._dataset.hyperedges:
            return None
        row = self._dataset.hyperedges.get_loc(paper)
        probabilities = np.empty(0)
        if not self._estimate.is_known[row] and self._estimate.hyperedge_shares is not None:
            probabilities = self._estimate.hyperedge_shares[row]
        return self._describe(np.array([row]), probabilities[None])[0]

    def _labels(self, state: State) -> list[dict[str, str]]:
        """The newest first."""
        papers = sorted(state.labels, key=lambda paper: -state.labels[paper].decision)
        rows = self._dataset.hyperedges.get_indexer(pd.Index(papers))
        return [
            {
                "id": paper,
                "title": title if row >= 0 else paper,
                "topic": "; ".join(state.labels[paper].topics),
            }
            for paper, row, title in zip(
                papers, rows, self._titles.iloc[rows].tolist(), strict=True
            )
        ]

    def _topics(self, state: State) -> list[dict[str, Any]]:
        """The columns of a table of known histograms are topics too."""
        columns = self._estimate.bin_names if self._dataset.counts is not None else []
        return [
            {
                "name": name,
                "description": state.names.get(name, ""),
                "former": [old for old, new in state.renamed.items() if new == name],
            }
            for name in dict.fromkeys([*map(state.current_name, columns), *state.topics])
        ]

    def _describe(self, hyperedges: np.ndarray, probabilities: np.ndarray) -> list[dict[str, Any]]:
        dataset = self._dataset
        names = self._estimate.bin_names
        facts = zip(
            member_names(dataset, hyperedges),
            detail_texts(dataset.hyperedge_details, "venue", hyperedges),
            detail_texts(dataset.hyperedge_details, "year", hyperedges),
            strict=True,
        )
        columns = {
            "id": dataset.hyperedges[hyperedges].tolist(),
            "title": self._titles.iloc[hyperedges].tolist(),
            "about": [" · ".join(filter(None, each)) for each in facts],
            "text": abstracts(dataset, hyperedges, LONGEST_ABSTRACT),
            "guesses": [
                [[names[topic], share] for topic, share in guesses]
                for guesses in largest_shares(probabilities, GUESSES_SHOWN)
            ],
            "given": self._known_topics.iloc[hyperedges].tolist(),
            "isDoubted": False,
        }
        return pd.DataFrame(columns, dtype=object).to_dict("records")

    @cached_property
    def _known_topics(self) -> pd.Series:
        return known_topics(self._dataset).fillna("")


def write_explorer(path: Path, snapshot: Snapshot, project_id: str = "") -> None:
    """The file is made to be passed on, so it has no abstracts and no e-mail addresses."""
    labelling = Labelling(snapshot, project_id).contents(snapshot.state)
    labelling["questions"] = [question | {"text": ""} for question in labelling["questions"]]
    labelling["waiting"] = [label | {"title": ""} for label in labelling["waiting"]]
    labelling["settled"] = _settled_answers(snapshot.state)
    contents = explorer_contents(snapshot, project_id) | {"labelling": labelling}
    people = filter(_E_MAIL.fullmatch, contents["people"]["ids"])
    contents = _without_addresses(contents, {*people, *snapshot.estimate.dataset.hyperedges})
    EXPLORER_PAGE.write(path, contents["title"], contents)


def _settled_answers(state: State) -> dict[str, list[tuple[str, int]]]:
    """Papers and times, by which the page tells the answers that it need not keep any longer."""
    from_a_page = [
        (paper, decision)
        for paper, decisions in state.decisions_on.items()
        if isinstance(paper, str)
        for decision in decisions
        if "written" in decision.details and decision.details["written"][-1]
    ]
    undoing = [(paper, decision) for paper, decision in from_a_page if decision.kind == "undo"]
    standing = [
        (paper, decision)
        for paper, label in state.last.items()
        if isinstance(paper, str)
        for decision in state.decisions_on[paper]
        if decision.number == label.decision
    ]
    groups = {"stored": from_a_page, "undone": undoing, "standing": standing}
    return {
        name: [(paper, _milliseconds(decision)) for paper, decision in pairs]
        for name, pairs in groups.items()
    }


def _milliseconds(decision: Decision) -> int:
    return round(1000 * datetime.fromisoformat(given_at(decision)).timestamp())


def _without_addresses(value: Any, ids: Collection[str]) -> Any:
    """An address that is one of the `ids` stays, as links and answers go by those."""
    if isinstance(value, str) and "@" in value and value not in ids:
        return _E_MAIL.sub("[e-mail address]", value)
    if isinstance(value, dict):
        return {key: _without_addresses(each, ids) for key, each in value.items()}
    if isinstance(value, list | tuple) and not set(map(type, value)) <= {int, float, bool}:
        return [_without_addresses(each, ids) for each in value]
    return value

"""What the page needs to take labels: the project's own, and the papers to ask about."""

from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from softdhn.profiles.decisions.state import State
from softdhn.profiles.explorer.encoding import largest_shares, trust_of
from softdhn.profiles.reports.result import Fitted
from softdhn.profiles.reports.tables import abstracts, known_topics, member_names, titles

LONGEST_TEXT = 3000  # characters shown of a hyperedge that is to be labelled
GUESSES = 18  # the page shows no more topics than this at once


class Labelling:
    """For one fit. The decisions may have moved on since, so they are given apart."""

    def __init__(self, fitted: Fitted, key: str) -> None:
        self.fitted, self._key = fitted, key
        self._dataset = fitted.estimate.dataset
        self._titles = titles(self._dataset)
        suggested, doubted, chances = fitted.questions
        self._questions = self._about(np.concatenate([suggested, doubted]), chances)
        for question in self._questions[len(suggested) :]:
            question["isDoubted"] = True

    def contents(self, state: State) -> dict[str, Any]:
        labels = sorted(state.labels.items(), key=lambda each: -each[1].decision)
        places = self._dataset.hyperedges.get_indexer(pd.Index([paper for paper, _ in labels]))
        unanswered = self._dataset.hyperedges[self.fitted.estimate.audit.unanswered]
        return {
            "key": self._key,
            "revision": state.revision,
            "trust": trust_of(self.fitted.estimate),
            "topics": self._topics(state),
            "labels": [
                {"id": paper, "title": title if place >= 0 else paper, "topic": _joined(label)}
                for (paper, label), place, title in zip(
                    labels, places, self._titles.iloc[places].tolist(), strict=True
                )
            ],
            "waiting": [
                {"title": each.paper.title or each.paper.id, "topic": _joined(each)}
                for each in state.waiting
            ],
            "skipped": sorted(state.skipped),
            "unanswered": [paper for paper in unanswered if paper in state.skipped],
            "questions": self._questions,
            "settled": None,
            "file": f"topics-after-{len(labels)}.csv",
            "live": None,
        }

    def question(self, paper: str) -> dict[str, Any] | None:
        """On any paper, suggested or not."""
        if paper not in self._dataset.hyperedges:
            return None
        estimate, place = self.fitted.estimate, self._dataset.hyperedges.get_loc(paper)
        chances = np.empty(0)
        if not estimate.is_known[place] and estimate.hyperedge_shares is not None:
            chances = estimate.hyperedge_shares[place]
        return self._about(np.array([place]), chances[None])[0]

    @cached_property
    def _known_topics(self) -> pd.Series:
        return known_topics(self._dataset).fillna("")

    def _about(self, hyperedges: np.ndarray, chances: np.ndarray) -> list[dict[str, Any]]:
        dataset, names = self._dataset, self.fitted.estimate.bin_names
        details = dataset.hyperedge_details.filter(["venue", "year"])
        facts = [member_names(dataset, hyperedges)]
        facts += [
            own.iloc[hyperedges].astype(str).fillna("").tolist() for _, own in details.items()
        ]
        columns = {
            "id": dataset.hyperedges[hyperedges].tolist(),
            "title": self._titles.iloc[hyperedges].tolist(),
            "about": [" · ".join(filter(None, own)) for own in zip(*facts, strict=True)],
            "text": abstracts(dataset, hyperedges, LONGEST_TEXT),
            "guesses": [
                [[names[topic], share] for topic, share in guesses]
                for guesses in largest_shares(chances, GUESSES)
            ],
            "given": self._known_topics.iloc[hyperedges].tolist(),
            "isDoubted": False,
        }
        return pd.DataFrame(columns, dtype=object).to_dict("records")

    def _topics(self, state: State) -> list[dict[str, Any]]:
        """The columns of a table of known histograms are topics too."""
        estimate = self.fitted.estimate
        columns = estimate.bin_names if self._dataset.counts is not None else []
        return [
            {
                "name": name,
                "description": state.names.get(name, ""),
                "former": [old for old, now in state.renamed.items() if now == name],
            }
            for name in dict.fromkeys([*map(state.current, columns), *state.topics])
        ]


def _joined(label: Any) -> str:
    return "; ".join(label.topics)

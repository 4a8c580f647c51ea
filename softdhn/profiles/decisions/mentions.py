"""An author of a paper, as the log keeps one: so that the next export can find them again."""

from collections.abc import Iterable
from typing import Any

import pandas as pd

from softdhn.profiles.decisions.following import PaperIndex
from softdhn.profiles.decisions.papers import Paper, name_words
from softdhn.utils.text import letters

Mention = dict[str, Any]  # `paper`, and the author's `vertex`, `name` and `position` then


class Mentions:
    """Between those and the rows of the export's `memberships`."""

    def __init__(self, index: PaperIndex) -> None:
        self._index, dataset = index, index.dataset
        members = dataset.memberships
        names = pd.Series(dataset.vertex_names[members["vertex"]])
        self._papers = dataset.hyperedges[members["hyperedge"]]
        self._authors = pd.DataFrame(
            {
                "vertex": dataset.vertices[members["vertex"]],
                "name": members.get("spelling", names).fillna(names),
                "position": members["position"].fillna(0) if "position" in members else 0,
            }
        )

    def of(self, rows: Iterable[int]) -> list[Mention]:
        return [
            {"paper": self._index.paper(self._papers[row]).dumped(), **author}
            for row, author in self._at(list(rows)).items()
        ]

    def rows(self, mentions: Iterable[Mention]) -> list[int]:
        """One whose paper is absent, or who cannot be told from a co-author, is left out."""
        return [row for each in mentions if (row := self._row(each)) is not None]

    def _row(self, mention: Mention) -> int | None:
        paper = Paper.loaded(mention["paper"])
        if (hyperedge := self._index.find(paper).hyperedge) is None:
            return None
        authors = self._at(self._papers.get_indexer_for([hyperedge]).tolist())

        def likeness(author: Mention) -> tuple[bool, bool, int, bool]:
            return (
                paper.export == self._index.export and author["vertex"] == mention["vertex"],
                letters(author["name"]) == letters(mention["name"]),
                len(name_words(author["name"]) & name_words(mention["name"])),
                author["position"] == mention["position"],
            )

        alike = {row: own for row, each in authors.items() if any((own := likeness(each))[:3])}
        best = [row for row, own in alike.items() if own == max(alike.values())]
        return best[0] if len(best) == 1 else None

    def _at(self, rows: list[int]) -> dict[int, Any]:
        return dict(zip(rows, self._authors.iloc[rows].to_dict("records"), strict=True))

"""Papers that a project does not hold: who wrote them, what they cite, and their topics."""

from collections.abc import Sequence
from functools import cache, cached_property, lru_cache
from typing import TypeAlias

import numpy as np
import pandas as pd

from softdhn.bibliography.authors.index import PeopleIndex, PersonMatch
from softdhn.bibliography.importer import PathLike, paths_of
from softdhn.bibliography.new_papers import read_papers
from softdhn.bibliography.paper_finder import Citable, ReferenceIndex
from softdhn.bibliography.topics import OTHER
from softdhn.data.dataset import Dataset
from softdhn.models.problems.projects.corpus import AddedPapers
from softdhn.profiles.reports.tables import beside_shares
from softdhn.profiles.wording import confidences, likeliest
from softdhn.utils.files import text_encoding

PaperSource: TypeAlias = PathLike | Sequence[PathLike] | pd.DataFrame

_people_index = lru_cache(maxsize=1)(PeopleIndex)  # the live page asks again and again


class Submissions:
    """New papers beside the people and the papers of a dataset. They are kept in memory only.

    Attributes:
        papers: As `read_papers` gives them.
        people: Finds the dataset's people by name or id.
    """

    def __init__(self, given: PaperSource, dataset: Dataset, encoding: str | None = None) -> None:
        source = given if isinstance(given, pd.DataFrame) else paths_of(given)
        self.papers = read_papers(source, encoding and text_encoding(encoding))
        self.dataset = dataset
        self.people = _people_index(dataset)

    def __len__(self) -> int:
        return len(self.papers)

    @cached_property
    def ids(self) -> pd.Index:
        return pd.Index(self.papers["id"], dtype=str)

    @cached_property
    def titles(self) -> pd.Index:
        """A paper with no title has its id."""
        given = self.papers["title"]
        return pd.Index(given.mask(given == "", self.papers["id"]), dtype=str)

    @property
    def texts(self) -> list[str]:
        return self.papers["text"].tolist()

    @property
    def withdrawn(self) -> dict[str, str]:
        """By id, the titles of the papers that were left out as deleted, withdrawn or rejected."""
        return self.papers.attrs["left_out"]

    @cached_property
    def authors(self) -> list[list[tuple[str, PersonMatch]]]:
        """For each paper, the name of each author and who that may be in the dataset."""
        find = cache(self.people.find)
        bylines = zip(self.papers["authors"], self.papers["author_ids"], strict=True)
        return [
            [(name, find(name, tuple(ids))) for name, ids in zip(names, all_ids, strict=True)]
            for names, all_ids in bylines
        ]

    def for_model(self) -> AddedPapers:
        """The papers as the topic model takes them, with only the authors who are surely known."""
        authors = [
            [-1 if match.sure is None else match.sure for _, match in byline]
            for byline in self.authors
        ]
        return AddedPapers(self.texts, authors, self._cited())

    def topic_table(self, probabilities: np.ndarray, names: list[str]) -> pd.DataFrame:
        """The table of topics.csv."""
        names = [*names, OTHER][: probabilities.shape[1]]  # a new paper may be like no topic
        columns = {
            "hyperedge": self.ids,
            "title": self.titles,
            "main_topic": likeliest(probabilities, names),
            "confidence": confidences(probabilities),
        }
        return beside_shares(columns, probabilities, names)

    def _cited(self) -> list[list[int]]:
        """For each paper, the numbers of the hyperedges that it cites, with -1 for other papers."""
        references = self.papers["references"]
        if not any(map(len, references)):
            return [[] for _ in references]
        hyperedges = self.dataset.hyperedges
        details = self.dataset.hyperedge_details.reindex(columns=["ids", "name", "year"])
        details = details.reindex(range(len(hyperedges))).astype(str).fillna("")
        index = ReferenceIndex(
            Citable(id, [id, *ids.split()], title, year=year)
            for id, (ids, title, year) in zip(hyperedges, details.to_numpy(), strict=True)
        )
        cited_ids = ([index.find(text) or text for text in texts] for texts in references)
        return [hyperedges.get_indexer(ids).tolist() for ids in cited_ids]

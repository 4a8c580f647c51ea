"""Papers that a project does not hold: who wrote them, what they cite, and their topics."""

import os
from collections.abc import Sequence
from functools import cache, cached_property, lru_cache
from typing import TypeAlias

import numpy as np
import pandas as pd

from softdhn.bibliography.authors.index import PeopleIndex, PersonMatch
from softdhn.bibliography.importer import paths_of
from softdhn.bibliography.new_papers import read_papers
from softdhn.bibliography.paper_finder import Citable, ReferenceIndex
from softdhn.bibliography.topics import OTHER
from softdhn.data.dataset import Dataset
from softdhn.profiles.estimators import Learner
from softdhn.profiles.reports.tables import beside_shares, confidences, likeliest
from softdhn.profiles.topics.estimate import Estimate
from softdhn.utils.files import text_encoding

Papers: TypeAlias = str | os.PathLike[str] | Sequence[str | os.PathLike[str]] | pd.DataFrame


class Submissions:
    """New papers beside the people and the papers of a dataset. They are kept in memory only.

    Attributes:
        papers: As `read_papers` gives them.
    """

    def __init__(self, given: Papers, dataset: Dataset, encoding: str | None = None) -> None:
        source = given if isinstance(given, pd.DataFrame) else paths_of(given)
        self.papers = read_papers(source, encoding and text_encoding(encoding))
        self.dataset, self.people = dataset, _people_of(dataset)

    def __len__(self) -> int:
        return len(self.papers)

    @cached_property
    def ids(self) -> pd.Index:
        return pd.Index(self.papers["id"], dtype=str)

    @cached_property
    def titles(self) -> pd.Index:
        titles = self.papers["title"]
        return pd.Index(titles.mask(titles == "", self.papers["id"]), dtype=str)

    @cached_property
    def authors(self) -> list[list[tuple[str, PersonMatch]]]:
        """For each paper, the name of each author and who that may be in the dataset."""
        find = cache(self.people.find)
        return [
            [(name, find(name, tuple(own))) for name, own in zip(names, ids, strict=True)]
            for names, ids in zip(self.papers["authors"], self.papers["author_ids"], strict=True)
        ]

    def chances(self, learner: Learner, estimate: Estimate) -> np.ndarray:
        """Papers × topics. There are no columns if the project has no topics."""
        if estimate.hyperedge_shares is None:
            return np.zeros((len(self), 0), np.float32)
        authors = [
            [-1 if found.sure is None else found.sure for _, found in own] for own in self.authors
        ]
        return learner.classify(estimate, self.papers["text"].tolist(), authors, self._cited())

    def topic_table(self, chances: np.ndarray, names: list[str]) -> pd.DataFrame:
        names = [*names, OTHER][: chances.shape[1]]  # a new paper may be like none of the topics
        about = {
            "hyperedge": self.ids,
            "title": self.titles,
            "main_topic": likeliest(chances, names),
            "confidence": confidences(chances),
        }
        return beside_shares(about, chances, names)

    def _cited(self) -> list[list[int]] | None:
        if not any(map(len, self.papers["references"])):
            return None
        hyperedges = self.dataset.hyperedges
        details = self.dataset.hyperedge_details.reindex(columns=["ids", "name", "year"])
        details = details.reindex(range(len(hyperedges))).astype(str).fillna("")
        index = ReferenceIndex(
            Citable(own, [own, *ids.split()], title, year=year)
            for own, (ids, title, year) in zip(hyperedges, details.to_numpy(), strict=True)
        )
        found = ([index.find(each) or each for each in own] for own in self.papers["references"])
        return [hyperedges.get_indexer(own).tolist() for own in found]


_people_of = lru_cache(maxsize=1)(PeopleIndex)  # the live page asks again and again

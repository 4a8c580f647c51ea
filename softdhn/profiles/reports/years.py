"""The papers of each year, and whether the last years are over."""

from dataclasses import dataclass
from datetime import date
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from softdhn.data.dataset import Dataset, hyperedge_years
from softdhn.profiles.reports.places import indicators

# An export does not say when it was made. A year with less than this share of the papers of the
# year before it was probably not over then.
CUT_SHORT = 0.75


@dataclass(frozen=True, eq=False)
class Years:
    """`of_papers` is 0 where a paper has no year."""

    of_papers: np.ndarray

    @classmethod
    def of(cls, dataset: Dataset) -> "Years":
        return cls(hyperedge_years(dataset))

    @cached_property
    def steps(self) -> np.ndarray:
        """The years that have papers, in order."""
        return np.unique(self.of_papers[self.of_papers > 0])

    @cached_property
    def papers(self) -> csr_array:
        """Years × papers."""
        dated = np.flatnonzero(self.of_papers)
        rows = np.searchsorted(self.steps, self.of_papers[dated])
        return indicators(rows, dated, len(self.steps), len(self.of_papers))

    @property
    def undated(self) -> int:
        return int((self.of_papers == 0).sum())

    @cached_property
    def are_unfinished(self) -> np.ndarray:
        """This year and later ones, and a last year that is cut short."""
        found, counts = self.steps >= date.today().year, np.diff(self.papers.indptr)
        if len(counts) > 1:
            found[-1] |= counts[-1] < CUT_SHORT * counts[-2]
        return found

    @property
    def marks(self) -> np.ndarray:
        """For the tables' column `unfinished`."""
        return np.where(self.are_unfinished, "yes", "no")

"""Which papers and people each institution and each country has."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from softdhn.bibliography.institutions.index import home_countries
from softdhn.bibliography.institutions.keys import country_code, country_names
from softdhn.bibliography.institutions.locating import SPELLINGS, spelling_pairs
from softdhn.data.attributes import join_cells, split_cells
from softdhn.data.dataset import Dataset
from softdhn.data.tables.cells import indices_in
from softdhn.profiles.reports.counting import indicators

PLACE_KINDS = ("institutions", "countries")


@dataclass(frozen=True, eq=False)
class Places:
    """A dataset's institutions, or its countries. The one with the most papers is first.

    Attributes:
        kind: "institutions" or "countries".
        ids: Institutions' names, or countries' codes.
        papers: Places × papers.
        memberships: Places × the rows of the dataset's `memberships`.
    """

    dataset: Dataset
    kind: str
    ids: pd.Index
    papers: csr_array
    memberships: csr_array

    @classmethod
    def from_dataset(cls, dataset: Dataset, kind: str) -> "Places":
        """A paper has the places of its authors, and any that are tied to no one author."""
        members = dataset.memberships
        of_members = split_cells(members.get(kind))
        of_papers = split_cells(dataset.hyperedge_details.get(kind))
        if kind == "countries":  # a folder that the user made may have names
            of_members = _country_codes(of_members)
            of_papers = _country_codes(of_papers)
        through_members = of_members.set_axis(members["hyperedge"].to_numpy()[of_members.index])
        of_papers = pd.concat([of_papers, through_members])

        ids = pd.Index(of_papers.unique(), dtype=str).sort_values()
        papers = _incidence(of_papers, ids, len(dataset.hyperedges))
        order = np.argsort(-np.diff(papers.indptr), kind="stable")
        ids = ids[order]
        return cls(dataset, kind, ids, papers[order], _incidence(of_members, ids, len(members)))

    def __len__(self) -> int:
        return len(self.ids)

    @cached_property
    def unplaced(self) -> int:
        """The number of papers that have no place."""
        return int((self.papers.sum(0) == 0).sum())

    @cached_property
    def paper_fractions(self) -> np.ndarray:
        """What each paper counts for each of its places, if it is shared equally among them."""
        return 1 / self.papers.sum(0, dtype=float).clip(min=1)

    @cached_property
    def people(self) -> csr_array:
        """Places × vertices: how many papers each person wrote from there."""
        places, rows = self.memberships.nonzero()
        vertices = self.dataset.memberships["vertex"].to_numpy()[rows]
        shape = len(self), len(self.dataset.vertices)
        return csr_array((np.ones(len(rows), np.float32), (places, vertices)), shape)

    @cached_property
    def homes(self) -> pd.Series:
        """For each vertex, the place that it wrote most from. Of equals, the smaller place wins."""
        places, vertices = self.people.nonzero()
        order = np.lexsort((places, self.people.data))[::-1]
        homes = pd.Series(self.ids.array[places[order]], vertices[order], dtype=str)
        return homes[~homes.index.duplicated()].reindex(range(len(self.dataset.vertices)))

    @cached_property
    def names(self) -> pd.DataFrame:
        """`code` and `country`; or `institution`, its `country` and its other `spellings`."""
        if self.kind == "countries":
            codes = pd.Series(self.ids)
            return pd.DataFrame({"code": codes, "country": _country_names(codes)})
        pairs = spelling_pairs(self.dataset.hyperedge_details.get(SPELLINGS))
        pairs = pairs.value_counts().reset_index()
        pairs = pairs[pairs["spelling"] != pairs["institution"]]
        spellings = pairs["spelling"].set_axis(indices_in(pairs["institution"], self.ids))
        codes = _country_codes(home_countries(self.dataset)).reindex(self.ids)
        columns = {
            "institution": self.ids,
            "country": _country_names(codes).array,
            "spellings": join_cells(spellings[spellings.index >= 0], len(self)).array,
        }
        return pd.DataFrame(columns)


def _incidence(places: pd.Series, ids: pd.Index, columns: int) -> csr_array:
    """Places × columns, from places that are indexed by their column."""
    return indicators(indices_in(places, ids), places.index, len(ids), columns)


def _country_names(codes: pd.Series) -> pd.Series:
    return codes.map(country_names()).astype(str).fillna(codes)


def _country_codes(countries: pd.Series) -> pd.Series:
    codes = {country: country_code(country) or country for country in countries.unique()}
    return countries.map(codes).astype(str)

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


@dataclass(frozen=True, eq=False)
class Places:
    """The one with the most papers is first.

    Attributes:
        ids: Institutions' names, or countries' codes.
        papers: Places × papers.
        memberships: Places × the rows of the dataset's `memberships`.
    """

    dataset: Dataset
    ids: pd.Index
    papers: csr_array
    memberships: csr_array

    @classmethod
    def of(cls, dataset: Dataset, column: str) -> "Places":
        """`column` is "institutions" or "countries"."""
        members = dataset.memberships
        of_members, of_papers = (
            split_cells(t.get(column)) for t in (members, dataset.hyperedge_details)
        )
        if column == "countries":  # a folder that the user made may have names
            of_members, of_papers = _as_codes(of_members), _as_codes(of_papers)
        through_members = of_members.set_axis(members["hyperedge"].to_numpy()[of_members.index])
        of_papers = pd.concat([of_papers, through_members])
        ids = pd.Index(of_papers.unique(), dtype=str).sort_values()
        papers = indicators(
            indices_in(of_papers, ids), of_papers.index, len(ids), len(dataset.hyperedges)
        )
        ids = ids[order := np.argsort(-np.diff(papers.indptr), kind="stable")]
        memberships = indicators(
            indices_in(of_members, ids), of_members.index, len(ids), len(members)
        )
        return cls(dataset, ids, papers[order], memberships)

    def __len__(self) -> int:
        return len(self.ids)

    @cached_property
    def unplaced(self) -> int:
        """The number of papers that have none."""
        return int((self.papers.sum(0) == 0).sum())

    @cached_property
    def fractional(self) -> np.ndarray:
        """Each paper is shared equally among its places."""
        return self.papers @ (1 / self.papers.sum(0, dtype=float).clip(min=1))

    @cached_property
    def people(self) -> csr_array:
        """Places × vertices: how many papers each wrote from there."""
        places, rows = self.memberships.nonzero()
        vertices = self.dataset.memberships["vertex"].to_numpy()[rows]
        shape = len(self), len(self.dataset.vertices)
        return csr_array((np.ones(len(rows), np.float32), (places, vertices)), shape)

    @cached_property
    def homes(self) -> pd.Series:
        """For each vertex, where it wrote most from; of equals, the smaller place is the nearer."""
        places, vertices = self.people.nonzero()
        order = np.lexsort((places, self.people.data))[::-1]
        homes = pd.Series(self.ids.array[places[order]], vertices[order], dtype=str)
        return homes[~homes.index.duplicated()].reindex(range(len(self.dataset.vertices)))


def about_institutions(places: Places) -> pd.DataFrame:
    """The `institution`, its `country`'s name and its other `spellings`."""
    pairs = (
        spelling_pairs(places.dataset.hyperedge_details.get(SPELLINGS)).value_counts().reset_index()
    )
    pairs = pairs[pairs["spelling"] != pairs["institution"]]
    spellings = pairs["spelling"].set_axis(indices_in(pairs["institution"], places.ids))
    codes = _as_codes(home_countries(places.dataset)).reindex(places.ids)
    columns = {
        "institution": places.ids,
        "country": names_of_countries(codes).array,
        "spellings": join_cells(spellings[spellings.index >= 0], len(places)).array,
    }
    return pd.DataFrame(columns)


def about_countries(places: Places) -> pd.DataFrame:
    codes = pd.Series(places.ids)
    return pd.DataFrame({"code": codes, "country": names_of_countries(codes)})


def names_of_countries(codes: pd.Series) -> pd.Series:
    return codes.map(country_names()).astype(str).fillna(codes)


def indicators(rows: np.ndarray, columns: np.ndarray | pd.Index, *shape: int) -> csr_array:
    """Ones at these places, however often each is given."""
    return csr_array((np.ones(len(rows), bool), (rows, columns)), shape).astype(np.float32)


def _as_codes(countries: pd.Series) -> pd.Series:
    return countries.map({each: country_code(each) or each for each in countries.unique()}).astype(
        str
    )

"""Who must not review a new paper, and why."""

from dataclasses import dataclass, replace
from functools import cache
from itertools import chain

import numpy as np
import pandas as pd

from softdhn.data.dataset import Dataset
from softdhn.data.details import listed
from softdhn.data.tables.table import likeness
from softdhn.importers.bibliography.people import PeopleIndex
from softdhn.importers.bibliography.places import InstitutionIndex
from softdhn.profiles.submissions import Submissions

COAUTHOR_YEARS = 4  # as the US National Science Foundation's 48 months
TELLING_TITLE = 4  # words; shorter titles, such as "Editorial", recur by chance

# The gravest first. A pair with several causes is listed under its first.
LISTED, AUTHOR, PERHAPS_AUTHOR = "your list", "author", "perhaps an author"
COAUTHOR, PERHAPS_COAUTHOR, INSTITUTION = "co-author", "perhaps a co-author", "institution"
CAUSES = [AUTHOR, LISTED, PERHAPS_AUTHOR, COAUTHOR, PERHAPS_COAUTHOR, INSTITUTION]
_COLUMNS = ["paper", "vertex", "cause", "name", "evidence"]
_REASONS = {
    LISTED: "On your list",
    AUTHOR: "An author, as {name}",
    PERHAPS_AUTHOR: "May be the author {name}; the names cannot be told apart",
    COAUTHOR: "Wrote {evidence} with {name}",
    PERHAPS_COAUTHOR: "May have written {evidence} with {name}; the names cannot be told apart",
    INSTITUTION: "At {name}, as one of the authors is",
}


@dataclass(frozen=True)
class Conflicts:
    """Rows of `paper`, `vertex`, `cause`, and the `name` and `evidence` for its reason.

    Attributes:
        unchecked: The papers that name no author.
    """

    rows: pd.DataFrame
    unchecked: np.ndarray
    has_institutions: bool

    def allowed(self, papers: int, people: np.ndarray) -> np.ndarray:
        """Papers × `people`."""
        places = pd.Index(people).get_indexer(self.rows["vertex"])
        result = np.ones((papers, len(people)), bool)
        result[self.rows["paper"].to_numpy()[places >= 0], places[places >= 0]] = False
        return result

    def of(self, papers: np.ndarray) -> "Conflicts":
        """With those papers numbered from 0."""
        places = pd.Index(papers).get_indexer(self.rows["paper"])
        return replace(self, rows=self.rows.assign(paper=places)[places >= 0])


def reasons(rows: pd.DataFrame) -> list[str]:
    cells = zip(rows["cause"], rows["name"], rows["evidence"], strict=True)
    return [_REASONS[cause].format(name=name, evidence=work) for cause, name, work in cells]


def find_conflicts(
    new: Submissions, years: int = COAUTHOR_YEARS, forbidden: np.ndarray | None = None
) -> Conflicts:
    """With everyone in the project. A doubt about who is who counts as a conflict.

    Work is recent if it has no year, or is at most `years` older than the new paper. If that
    has no year, the project's last stands in.
    """
    dataset = new.dataset
    work = dataset.memberships[["vertex", "hyperedge"]]
    work = work.assign(
        year=_years(dataset.hyperedge_details, len(dataset.hyperedges))[work["hyperedge"]]
    )
    since = np.nan_to_num(_years(new.papers, len(new)), nan=work["year"].max()) - years
    authors = _authors(new)

    own = authors[authors["vertex"] >= 0]
    partners = pd.concat([_coauthors(dataset, own, work, since), _fellow_authors(authors)])
    found = [
        own.assign(cause=np.where(own["is_sure"], AUTHOR, PERHAPS_AUTHOR)),
        _namesakes(new.people, own[own["is_sure"]]).assign(cause=PERHAPS_AUTHOR),
        partners.assign(cause=np.where(partners["is_sure"], COAUTHOR, PERHAPS_COAUTHOR)),
        _namesakes(new.people, partners).assign(cause=PERHAPS_COAUTHOR),
        pd.DataFrame(forbidden, columns=["paper", "vertex"], dtype=int).assign(cause=LISTED),
    ]
    if len(homes := _homes(dataset, work)):
        found.append(_colleagues(new, own, homes, since).assign(cause=INSTITUTION))
    rows = pd.concat(each.reindex(columns=_COLUMNS) for each in found)
    rows = rows.astype({"paper": int, "vertex": int, "cause": pd.CategoricalDtype(CAUSES)})
    rows = rows.sort_values(["paper", "cause"], kind="stable").drop_duplicates(["paper", "vertex"])
    unchecked = np.flatnonzero([not each for each in new.authors])
    return Conflicts(rows.reset_index(drop=True), unchecked, len(homes) > 0)


def _years(details: pd.DataFrame, count: int) -> np.ndarray:
    years = details["year"] if "year" in details else pd.Series(np.nan, range(count))
    return pd.to_numeric(years, errors="coerce").to_numpy(float, na_value=np.nan)


def _authors(new: Submissions) -> pd.DataFrame:
    """A row for each person whom an author may be, or one with the vertex -1 for a stranger."""
    dataset = new.dataset
    rows = [
        (paper, name, vertex, vertex == found.sure)
        for paper, authors in enumerate(new.authors)
        for name, found in authors
        for vertex in found.possible or [-1]
    ]
    columns = {"paper": int, "name": str, "vertex": int, "is_sure": bool}
    named = pd.DataFrame(rows, columns=list(columns)).astype(columns)

    # A preprint in the project gives away the authors of an anonymous submission.
    titles = pd.DataFrame({"title": likeness(new.titles), "paper": range(len(new))})
    titles = titles[titles["title"].str.count(" ") >= TELLING_TITLE - 1]
    kept = pd.DataFrame({"title": likeness(dataset.hyperedge_names)}).reset_index(names="hyperedge")
    twins = titles.merge(kept).merge(dataset.memberships[["hyperedge", "vertex"]])
    twins = twins.assign(name=dataset.vertex_names[twins["vertex"]], is_sure=True)
    return pd.concat([named, twins[list(columns)]], ignore_index=True)


def _coauthors(
    dataset: Dataset, authors: pd.DataFrame, work: pd.DataFrame, since: np.ndarray
) -> pd.DataFrame:
    written = authors.merge(work).drop(columns="vertex")
    written = written[~(written["year"] < since[written["paper"]])]
    titles = "“" + dataset.hyperedge_names[written["hyperedge"]] + "”"
    dates = written["year"].map(" ({:.0f})".format, na_action="ignore").astype(str).fillna("")
    written = written.assign(evidence=titles.array + dates.array)
    written = written.sort_values(["is_sure", "year"], ascending=False, kind="stable")
    return written.merge(work[["hyperedge", "vertex"]]).drop_duplicates(["paper", "vertex"])


def _fellow_authors(authors: pd.DataFrame) -> pd.DataFrame:
    """Those who wrote another of the new papers with one of the authors."""
    spelled = authors.assign(person=likeness(pd.Index(authors["name"])))
    known = authors[authors["is_sure"]].pipe(lambda x: x.assign(person=x["vertex"].astype(str)))
    signed = pd.concat([known, spelled])[["paper", "name", "person"]].drop_duplicates()
    linked = signed.merge(signed[["paper", "person"]].rename(columns={"paper": "other"}))
    linked = linked[linked["paper"] != linked["other"]].drop_duplicates(["paper", "other"])
    others = authors[authors["vertex"] >= 0].drop(columns="name").rename(columns={"paper": "other"})
    return linked.merge(others).drop(columns="other").assign(evidence="another of the new papers")


def _namesakes(index: PeopleIndex, rows: pd.DataFrame) -> pd.DataFrame:
    """The project may hold one person as two, of whom only one is known to have a conflict."""
    pairs = [(one, other) for one in rows["vertex"].unique() for other in index.namesakes(one)]
    found = rows.merge(pd.DataFrame(pairs, columns=["vertex", "other"], dtype=int))
    return found.assign(vertex=found["other"])


def _homes(dataset: Dataset, work: pd.DataFrame) -> pd.DataFrame:
    """The `name` of each `vertex`'s institutions, and the last `year` there; inf if still so."""
    places = listed(dataset.memberships.get("institutions"))
    homes = work.loc[places.index, ["vertex", "year"]].assign(name=places.array)
    is_last = homes["year"] == homes.groupby("vertex")["year"].transform("max")
    homes["year"] = homes["year"].mask(is_last).fillna(np.inf)
    return homes.groupby(["vertex", "name"], as_index=False)["year"].max()


def _colleagues(
    new: Submissions, authors: pd.DataFrame, homes: pd.DataFrame, since: np.ndarray
) -> pd.DataFrame:
    """An author is at the institutions that the new paper states, and at those of recent work."""

    def recent(rows: pd.DataFrame) -> pd.DataFrame:
        return rows[~(rows["year"] < since[rows["paper"]])].drop(columns="year")

    find = cache(InstitutionIndex(new.dataset).find)
    stated = [
        (paper, name)
        for paper, row in enumerate(new.papers.itertuples())
        for address in chain(row.addresses, *row.affiliations)
        for name in sorted(find(address))
    ]
    known = recent(authors.loc[authors["is_sure"], ["paper", "vertex"]].merge(homes))
    both = [*stated, *zip(known["paper"], known["name"], strict=True)]
    places = pd.DataFrame(both, columns=["paper", "name"]).astype({"paper": int, "name": str})
    return recent(places.drop_duplicates().merge(homes))

"""The data of match.html. web/match/contents.d.ts gives its types."""

from collections import defaultdict
from typing import Any

import numpy as np
import pandas as pd

from softdhn.profiles.matching.assignment import Assignment
from softdhn.profiles.reports.places import Places
from softdhn.profiles.reports.tables import titles

NEAREST_SHOWN, CONFLICTS_SHOWN, TOPICS_SHOWN = 3, 20, 3
LONGEST_ABSTRACT = 2000  # characters


def page_contents(
    assignment: Assignment, topics: pd.DataFrame | None, summary: str, cautions: list[str]
) -> dict[str, Any]:
    matcher = assignment.matcher
    new, dataset = matcher.new, matcher.new.dataset
    people, works = _Numbering(), _Numbering()
    papers: list[dict[str, Any]] = [
        {
            "id": row.id,
            "title": title,
            "authors": list(row.authors),
            "abstract": row.text.removeprefix(row.title).strip()[:LONGEST_ABSTRACT],
            "topics": own_topics,
            **{name: [] for name in ("assigned", "runnersUp", "outsiders", "conflicts")},
        }
        for row, title, own_topics in zip(
            new.papers.itertuples(), new.titles, likeliest_topics(topics, len(new)), strict=True
        )
    ]
    for vertex in matcher.reviewers[assignment.has_roster | (assignment.loads > 0)]:
        people[vertex]
    reviewers = len(people)

    fixed = {(paper, matcher.reviewers[place]) for paper, place in assignment.demand.fixed}
    groups = {
        "assigned": assignment.candidates(assignment.pairs),
        "runnersUp": assignment.candidates(assignment.runners_up),
        "outsiders": assignment.outsiders,
    }
    rows = pd.concat(groups)
    pairs = rows[["paper", "vertex"]].to_numpy()
    nearest = matcher.expertise.nearest_papers(matcher.vectors, pairs, NEAREST_SHOWN)
    for ((group, _), paper, vertex, score), own in zip(rows.itertuples(), nearest, strict=True):
        shown = [works[each] for each in own]
        papers[paper][group].append(
            [people[vertex], round(score, 3), shown, (paper, vertex) in fixed]
        )

    closest = assignment.conflicts.sort_values("score", ascending=False, kind="stable")
    closest = closest.groupby("paper").head(CONFLICTS_SHOWN)
    for row in closest.itertuples():
        papers[row.paper]["conflicts"].append([people[row.vertex], round(row.score, 3), row.reason])
    counts = np.bincount(assignment.conflicts["paper"], minlength=len(new)).tolist()
    for paper, count in zip(papers, counts, strict=True):
        paper["conflictCount"] = count

    vertices, hyperedges = np.array(list(people), int), np.array(list(works), int)
    limits = pd.Series(assignment.demand.limits(assignment.load), matcher.reviewers)
    return {
        "summary": summary.splitlines(),
        "cautions": cautions,
        "weakBelow": round(assignment.weak_below, 3),
        "weak": assignment.weak.tolist(),
        "unchecked": matcher.conflicts.unchecked.tolist(),
        "papers": papers,
        "reviewerCount": reviewers,
        "people": _records(
            id=dataset.vertices[vertices],
            name=dataset.vertex_names[vertices],
            home=Places.of(dataset, "institutions").homes.fillna("").array[vertices],
            papers=dataset.hypergraph.vertex_degrees[vertices].astype(int),
            limit=limits.reindex(vertices, fill_value=0).array,
        ),
        "works": _records(
            title=titles(dataset).array[hyperedges],
            year=_detail(dataset.hyperedge_details, "year", hyperedges),
        ),
    }


class _Numbering(defaultdict):
    """Gives each new key the next number."""

    def __init__(self) -> None:
        super().__init__(self.__len__)


def likeliest_topics(topics: pd.DataFrame | None, count: int) -> list[list]:
    if topics is None:
        return [[]] * count
    chances = topics.loc[:, "confidence":].iloc[:, 1:].astype(float).round(3)
    best = (row[row > 0].nlargest(TOPICS_SHOWN) for _, row in chances.iterrows())
    return [list(row[row >= min(0.1, row.max())].items()) for row in best]


def _detail(details: pd.DataFrame, name: str, rows: np.ndarray) -> Any:
    return details[name].astype(str).fillna("").array[rows] if name in details else ""


def _records(**columns: Any) -> list[dict]:
    return pd.DataFrame(columns).to_dict("records")

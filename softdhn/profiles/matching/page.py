"""What the pages show of a match: the data of match.html, and the live page's pasted paper."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from softdhn.data.dataset import Dataset
from softdhn.profiles.matching.affinity import embed_submissions
from softdhn.profiles.matching.assignment import Assignment, Matcher
from softdhn.profiles.matching.authors import SubmissionAuthor
from softdhn.profiles.matching.committee import first_of_each, line_label
from softdhn.profiles.matching.conflicts import find_conflicts
from softdhn.profiles.matching.pairs import reviewer_pool
from softdhn.profiles.matching.rounds import MatchRecord
from softdhn.profiles.project.project import Project
from softdhn.profiles.project.submissions import Submissions
from softdhn.profiles.reports.places import Places
from softdhn.profiles.reports.roster import Roster
from softdhn.profiles.wording import detail_texts, titles
from softdhn.utils.errors import some_names

NEAREST_SHOWN = 3  # of each candidate's own papers
CONFLICTS_SHOWN = 20  # of each paper
TOPICS_SHOWN = 3
LEAST_SHOWN_PROBABILITY = 0.1  # of a topic that is not the likeliest
ABSTRACT_SHOWN = 2000  # characters
REVIEWERS_SHOWN = 24  # for a pasted paper


def match_contents(
    assignment: Assignment,
    record: MatchRecord,
    topics: pd.DataFrame | None,
    summary: list[str],
    cautions: list[str],
) -> dict[str, Any]:
    """The data of match.html. scripts/match/contents.d.ts describes each field."""
    matcher = assignment.matcher
    dataset = matcher.new.dataset
    # The page holds only the people and the papers of the project that it shows, reviewers first.
    reviewers = matcher.reviewers[assignment.has_roster | (assignment.loads > 0)]
    people = _Numbering(reviewers)
    works = _Numbering()
    papers = _papers(matcher.new, topics)
    _add_candidates(papers, assignment, people, works)
    _add_conflicts(papers, assignment.conflicts, people)
    lines = _roster_lines(assignment.roster, people, dataset) if assignment.roster else []
    homes = Places.from_dataset(dataset, "institutions").homes.fillna("")
    if assignment.roster:
        homes.update(pd.Series(first_of_each(assignment.roster.affiliations), dtype=str))

    vertices = np.array(list(people), int)
    hyperedges = np.array(list(works), int)
    limits = pd.Series(assignment.demand.limits(assignment.load), matcher.reviewers)
    return {
        "match": record.match,
        "round": record.round,
        "takenIn": record.decisions,
        "changes": record.history,
        "roster": lines,
        "summary": summary,
        "cautions": cautions,
        "weakBelow": round(assignment.weak_below, 3),
        "weak": assignment.weak.tolist(),
        "crowded": assignment.crowded.tolist(),
        "unchecked": matcher.conflicts.unchecked.tolist(),
        "papers": papers,
        "reviewerCount": len(reviewers),
        "people": _records(
            id=dataset.vertices[vertices],
            name=dataset.vertex_names[vertices],
            home=homes.array[vertices],
            papers=dataset.hypergraph.vertex_degrees[vertices].astype(int),
            limit=limits.reindex(vertices, fill_value=0).array,
        ),
        "works": _records(
            title=titles(dataset).array[hyperedges],
            year=detail_texts(dataset.hyperedge_details, "year", hyperedges),
        ),
    }


def _roster_lines(roster: Roster, people: "_Numbering", dataset: Dataset) -> list[dict[str, Any]]:
    """What became of each line of the roster."""
    lines = []
    seen = set()
    for entry, (vertex, candidates, ground) in zip(
        roster.entries, roster.identifications, strict=True
    ):
        note = f"Found by {ground}" if ground else "No paper in the project"
        if vertex in seen:
            note = "The same person as on an earlier line"
        elif others := [dataset.vertices[each] for each in candidates if each != vertex]:
            note += f"; the conflicts of {some_names(others)} count too"
        seen.add(vertex)
        lines.append({"written": line_label(entry), "person": people[vertex], "note": note})
    return lines


class _Numbering(defaultdict):
    """Gives each new key the next number."""

    def __init__(self, first: Iterable[int] = ()) -> None:
        super().__init__(self.__len__, {key: number for number, key in enumerate(first)})


def _papers(new: Submissions, topics: pd.DataFrame | None) -> list[dict[str, Any]]:
    rows = zip(new.papers.itertuples(), new.titles, _top_topics(topics, len(new)), strict=True)
    return [
        {
            "id": row.id,
            "title": title,
            "authors": list(row.authors),
            "abstract": row.text.removeprefix(row.title).strip()[:ABSTRACT_SHOWN],
            "topics": top_topics,
            **{name: [] for name in ("assigned", "runnersUp", "outsiders", "conflicts")},
        }
        for row, title, top_topics in rows
    ]


def _add_candidates(
    papers: list[dict[str, Any]], assignment: Assignment, people: _Numbering, works: _Numbering
) -> None:
    matcher = assignment.matcher
    fixed = {(paper, matcher.reviewers[column]) for paper, column in assignment.fixed}
    overruled = assignment.overruled.set_index(["paper", "vertex"])["reason"].to_dict()
    groups = {
        "assigned": assignment.assigned,
        "runnersUp": assignment.runners_up,
        "outsiders": assignment.outsiders,
    }
    candidates = pd.concat(groups)
    all_nearest = matcher.nearest_papers(candidates, NEAREST_SHOWN)
    rows = zip(
        candidates.itertuples(), all_nearest, matcher.bids_of(candidates)["bid"], strict=True
    )
    for ((group, _), paper, vertex, score), nearest, bid in rows:
        shown = [works[work] for work in nearest]
        marks = (paper, vertex) in fixed, bid, overruled.get((paper, vertex), "")
        papers[paper][group].append([people[vertex], round(score, 3), shown, *marks])


def _add_conflicts(
    papers: list[dict[str, Any]], conflicts: pd.DataFrame, people: _Numbering
) -> None:
    closest_first = conflicts.sort_values("score", ascending=False, kind="stable")
    for row in closest_first.groupby("paper").head(CONFLICTS_SHOWN).itertuples():
        papers[row.paper]["conflicts"].append([people[row.vertex], round(row.score, 3), row.reason])
    counts = np.bincount(conflicts["paper"], minlength=len(papers)).tolist()
    for paper, count in zip(papers, counts, strict=True):
        paper["conflictCount"] = count


def _top_topics(topics: pd.DataFrame | None, count: int) -> list[list]:
    """For each of `count` papers, its likeliest topics with their probabilities."""
    if topics is None:
        return [[]] * count
    probabilities = topics.loc[:, "confidence":].iloc[:, 1:].astype(float).round(3)
    best = (row[row > 0].nlargest(TOPICS_SHOWN) for _, row in probabilities.iterrows())
    return [list(row[row >= min(LEAST_SHOWN_PROBABILITY, row.max())].items()) for row in best]


def _records(**columns: Any) -> list[dict]:
    return pd.DataFrame(columns).to_dict("records")


def match_pasted(
    project: Project, title: str, abstract: str, authors: str = "", everyone: bool = False
) -> dict[str, Any]:
    """The topics and the best reviewers of one paper, for the live page.

    It uses the project's own encoder, if that has one, so that nothing is downloaded unasked.

    Args:
        everyone: Whether to look beyond the project's roster.
    """
    row = {"title": title, "abstract": abstract, "authors": authors}
    new = Submissions(pd.DataFrame([row]), project.dataset)
    roster = project.roster
    expertise, vectors, topics = embed_submissions(project, new, project.model.encoder)
    conflicts = find_conflicts(new, roster)
    pool = None if everyone else roster
    matcher = Matcher(new, expertise, vectors, reviewer_pool(pool, new.dataset), conflicts)
    closest = matcher.scores[matcher.allowed].max(initial=0)
    return {
        "topics": _top_topics(topics, 1)[0],
        "reviewers": _best_reviewers(matcher),
        "authors": [_recognised(new.dataset, author) for author in conflicts.authors[0]],
        "leftOut": _left_out(matcher),
        "isChecked": not len(conflicts.unchecked),
        "isClose": bool(closest > expertise.low_affinity()),
        "notes": [f"Among {'the roster' if pool else 'everyone'}, by {expertise.basis}."],
    }


def _best_reviewers(matcher: Matcher) -> list[dict[str, Any]]:
    dataset = matcher.new.dataset
    all_titles = titles(dataset)
    best = matcher.candidates(matcher.best(REVIEWERS_SHOWN, matcher.allowed & (matcher.scores > 0)))
    return [
        {
            **_person(dataset, row.vertex),
            "score": float(row.score),
            "paper": dataset.hyperedges[nearest],
            "title": all_titles[nearest],
        }
        for row, (nearest,) in zip(best.itertuples(), matcher.nearest_papers(best, 1), strict=True)
    ]


def _recognised(dataset: Dataset, author: SubmissionAuthor) -> dict[str, Any]:
    """An author with the person whom they are, or with all whom they may be."""
    vertices = author.possible if author.sure is None else [author.sure]
    return {
        "written": author.name,
        "isSure": author.sure is not None,
        "people": [_person(dataset, vertex) for vertex in vertices],
    }


def _left_out(matcher: Matcher) -> list[dict[str, Any]]:
    """The reviewers with a conflict: the gravest causes first, and then the closest people."""
    rows = matcher.scored_conflicts()
    rows = rows.sort_values(["cause", "score"], ascending=[True, False], kind="stable")
    dataset = matcher.new.dataset
    return [{**_person(dataset, row.vertex), "reason": row.reason} for row in rows.itertuples()]


def _person(dataset: Dataset, vertex: int) -> dict[str, str]:
    return {"id": dataset.vertices[vertex], "name": dataset.vertex_names[vertex]}

"""The topics and the best reviewers of one paper, for the live page."""

from typing import Any

import numpy as np
import pandas as pd

from softdhn.data.dataset import Dataset
from softdhn.profiles.matching.conflicts import find_conflicts
from softdhn.profiles.matching.expertise import expertise_of
from softdhn.profiles.matching.matcher import Matcher
from softdhn.profiles.matching.page import likeliest_topics
from softdhn.profiles.project.project import Project
from softdhn.profiles.project.submissions import Submissions
from softdhn.profiles.reports.tables import titles

REVIEWERS_SHOWN = 24


def match_pasted(project: Project, title: str, abstract: str, authors: str = "") -> dict[str, Any]:
    """It uses the project's own encoder, if it has one, so that nothing is downloaded unasked."""
    row = {"title": title, "abstract": abstract, "authors": authors}
    new, roster = Submissions(pd.DataFrame([row]), project.dataset), project.roster
    dataset = new.dataset
    people = roster.vertices if roster else np.flatnonzero(dataset.hypergraph.vertex_degrees)
    expertise, vectors, topics = expertise_of(project, new, project.encoder)
    matcher = Matcher(new, expertise, vectors, people, find_conflicts(new, roster))
    pairs = matcher.best(REVIEWERS_SHOWN, matcher.allowed & (matcher.scores > 0))
    vertices, named = people[pairs[:, 1]], titles(dataset)
    nearest = expertise.nearest_papers(vectors, np.column_stack([pairs[:, 0], vertices]), 1)
    reviewers = [
        {
            **_person(dataset, vertex),
            "score": float(score),
            "paper": dataset.hyperedges[own[0]],
            "title": named[own[0]],
        }
        for vertex, score, own in zip(vertices, matcher.scores[*pairs.T], nearest, strict=True)
    ]
    pool = "the roster" if roster else "everyone"
    return {
        "topics": likeliest_topics(topics, 1)[0],
        "reviewers": reviewers,
        "authors": _recognised(matcher),
        "leftOut": _left_out(matcher),
        "isChecked": not len(matcher.conflicts.unchecked),
        "notes": [f"Among {pool}, by {expertise.basis}."],
    }


def _recognised(matcher: Matcher) -> list[dict[str, Any]]:
    """Each author, with the person whom they are, or all whom they may be."""
    dataset = matcher.new.dataset
    return [
        {
            "written": name,
            "isSure": sure is not None,
            "people": [_person(dataset, each) for each in (possible if sure is None else [sure])],
        }
        for name, sure, possible in matcher.conflicts.signers[0]
    ]


def _left_out(matcher: Matcher) -> list[dict[str, Any]]:
    """The reviewers with a conflict: the gravest causes first, and then the closest people."""
    rows = matcher.scored_conflicts()
    rows = rows.sort_values(["cause", "score"], ascending=[True, False], kind="stable")
    return [
        {**_person(matcher.new.dataset, row.vertex), "reason": row.reason}
        for row in rows.itertuples()
    ]


def _person(dataset: Dataset, vertex: int) -> dict[str, str]:
    return {"id": dataset.vertices[vertex], "name": dataset.vertex_names[vertex]}

"""The topics and the best reviewers of one paper, for the live page."""

from typing import Any

import numpy as np
import pandas as pd

from softdhn.profiles.matching.conflicts import find_conflicts
from softdhn.profiles.matching.expertise import expertise_of
from softdhn.profiles.matching.matcher import Matcher
from softdhn.profiles.matching.page import likeliest_topics
from softdhn.profiles.project import Project
from softdhn.profiles.submissions import Submissions
from softdhn.profiles.tables import titles

REVIEWERS_SHOWN = 24


def match_pasted(project: Project, title: str, abstract: str, authors: str = "") -> dict[str, Any]:
    """It uses the project's own encoder, if it has one, so that nothing is downloaded unasked."""
    row = {"title": title, "abstract": abstract, "authors": authors}
    new, roster = Submissions(pd.DataFrame([row]), project.dataset), project.roster
    dataset = new.dataset
    people = roster.vertices if roster else np.flatnonzero(dataset.hypergraph.vertex_degrees)
    expertise, vectors, topics = expertise_of(project, new, project.encoder)
    matcher = Matcher(new, expertise, vectors, people, find_conflicts(new))
    pairs = matcher.best(REVIEWERS_SHOWN, matcher.allowed & (matcher.scores > 0))
    vertices, named = people[pairs[:, 1]], titles(dataset)
    nearest = expertise.nearest_papers(vectors, np.column_stack([pairs[:, 0], vertices]), 1)
    reviewers = [
        {
            "id": dataset.vertices[vertex],
            "name": dataset.vertex_names[vertex],
            "score": float(score),
            "paper": dataset.hyperedges[own[0]],
            "title": named[own[0]],
        }
        for vertex, score, own in zip(vertices, matcher.scores[*pairs.T], nearest, strict=True)
    ]
    checked = (
        "Conflicts were not checked, as no authors were given."
        if len(matcher.conflicts.unchecked)
        else f"Left out for a conflict: {np.count_nonzero(~matcher.allowed):,}."
    )
    pool = "the roster" if roster else "everyone"
    notes = [f"Among {pool}, by {expertise.basis}. {checked}"]
    return {"topics": likeliest_topics(topics, 1)[0], "reviewers": reviewers, "notes": notes}

"""What a match says of itself: its summary, and its cautions."""

from collections import Counter

import numpy as np
import pandas as pd

from softdhn.profiles.matching.assignment import Assignment
from softdhn.profiles.matching.bids import BID_WEIGHT
from softdhn.profiles.matching.conflicts import Conflicts
from softdhn.profiles.matching.rounds import MatchRecord
from softdhn.profiles.project.submissions import Submissions
from softdhn.profiles.reports.roster import Roster, own_name, written_name
from softdhn.profiles.wording import Noun
from softdhn.utils.errors import some_names

_PAPER, _REVIEWER, _PAIR, _YEAR = map(Noun.from_singular, ("paper", "reviewer", "pair", "year"))


def match_summary(
    assignment: Assignment, coauthor_years: int, is_projects_roster: bool
) -> list[str]:
    """A few lines on what was done."""
    matcher = assignment.matcher
    new = matcher.new
    count = len(matcher.reviewers)
    pool = f"all {count:,} people in the project"
    if assignment.has_roster:
        pool = f"the {count:,} on {'the project’s' if is_projects_roster else 'the'} roster"
    per_paper = _span(assignment.demand.wanted, _REVIEWER)
    lines = [
        f"{_PAPER.counted(len(new))}, with {per_paper} each, from {pool}.",
        _on_loads(assignment),
        f"Affinity is by {matcher.expertise.basis}. It averages "
        f"{matcher.scores[*assignment.pairs.T].mean():.2f}, "
        f"against {matcher.scores.mean():.2f} for a random choice.",
        _on_conflicts(assignment, coauthor_years),
    ]
    if matcher.bids is not None:
        lines.append(_on_bids(assignment))
    if withdrawn := list(new.withdrawn):
        lines.append(
            f"Left out as deleted, withdrawn or desk-rejected: {_PAPER.counted(len(withdrawn))} "
            f"({some_names(withdrawn)})."
        )
    if weak := new.ids[assignment.weak].tolist():
        lines.append(f"No reviewer is close to {_PAPER.counted(len(weak))}: {some_names(weak)}.")
    if crowded := new.ids[assignment.crowded].tolist():
        lines.append(
            f"The reviewers who are close to {_PAPER.counted(len(crowded))} are full: "
            f"{some_names(crowded)}."
        )
    return lines


def fairness_line(best: Assignment, fair: Assignment) -> str:
    """What `--fair` gained and cost, against the assignment with the highest total."""
    before, after = (each.matcher.merits[*each.pairs.T].mean() for each in (best, fair))
    raised = int((fair.services > best.services + 1e-6).sum())
    return (
        f"--fair raised {_PAPER.counted(raised)}. The worst-served paper's mean score went from "
        f"{best.services.min():.3f} to {fair.services.min():.3f}, and that of all pairs from "
        f"{before:.3f} to {after:.3f}."
    )


def round_line(record: MatchRecord, changes: pd.DataFrame) -> str:
    added = int((changes["change"] == "added").sum())
    return (
        f"Round {record.round}: {_PAIR.counted(len(record.pairs) - added)} kept, {added:,} added "
        f"and {len(changes) - added:,} dropped."
    )


def _span(counts: np.ndarray, noun: Noun) -> str:
    most = noun.counted(counts.max())
    return f"{counts.min():,} to {most}" if counts.min() < counts.max() else most


def _on_bids(assignment: Assignment) -> str:
    worths = assignment.matcher.bids_of(assignment.assigned)["worth"]
    return (
        f"A yes counts as {BID_WEIGHT:g} more affinity, a maybe as half that, and a no as "
        f"{BID_WEIGHT:g} less. Of {_PAIR.counted(len(worths))}, {(worths > 0).sum():,} have a bid "
        f"for, and {(worths < 0).sum():,} a bid against."
    )


def _on_loads(assignment: Assignment) -> str:
    loads = assignment.loads[assignment.loads > 0]
    span = _span(loads, _PAPER)
    own = "" if np.isnan(assignment.demand.own_limits).all() else ", or their own"
    return f"{_REVIEWER.counted(len(loads))} got {span}; the limit is {assignment.load:,}{own}."


def _on_conflicts(assignment: Assignment, coauthor_years: int) -> str:
    counts = assignment.conflicts["cause"].value_counts(sort=False)
    pairs = _PAIR.counted(counts.sum())
    if by_cause := [f"{cause} {count:,}" for cause, count in counts.items() if count]:
        pairs += f" ({', '.join(by_cause)})"
    years = _YEAR.counted(coauthor_years)
    return f"Conflicts rule out {pairs}. Co-authors and institutions count for {years}."


def match_cautions(
    new: Submissions,
    conflicts: Conflicts,
    roster: Roster | None,
    strangers: list[str],
) -> list[str]:
    """What was left out, or could not be checked.

    Args:
        strangers: The names on the user's list of conflicts that are like no reviewer's.
    """
    dataset = new.dataset
    texts = dataset.hyperedge_attributes.text
    unchecked = new.ids[conflicts.unchecked].tolist()
    cautions = []
    if roster and texts is not None:
        reviewers = roster.vertices[dataset.hypergraph.vertex_degrees[roster.vertices] > 0]
        with_text = dataset.hypergraph.incidence[reviewers] @ texts.notna().to_numpy(np.float32)
        if names := dataset.vertex_names[reviewers[with_text == 0]].tolist():
            cautions.append(
                f"No paper of theirs has text, so their affinity is a guess: {some_names(names)}."
            )
    if unchecked:
        which = "" if len(unchecked) == len(new) else f" ({some_names(unchecked)})"
        cautions.append(
            f"Authors are missing for {_PAPER.counted(len(unchecked))}{which}, so any conflict "
            "with them is known only from --conflicts."
        )
    if strangers:
        cautions.append(
            f"On your list of conflicts, and like no reviewer: {some_names(strangers)}."
        )
    if len(unchecked) < len(new) and not conflicts.has_institutions:
        cautions.append(
            "Shared institutions were not checked, as no reviewer's affiliation is known."
        )
    return cautions


def roster_cautions(roster: Roster, new: Submissions, bids: pd.DataFrame | None) -> list[str]:
    """Those of the roster's people who can be matched only in part, or who are listed twice."""
    degrees = new.dataset.hypergraph.vertex_degrees
    bidders = set() if bids is None else set(bids["vertex"][bids["worth"] > 0])
    paperless = [(vertex, entry) for vertex, entry in roster.found if not degrees[vertex]]
    lines = Counter(vertex for vertex, _ in roster.found)
    groups = {
        "Each of these lines of the roster is taken for the same person as another": [
            entry for vertex, entry in roster.found if lines[vertex] > 1
        ],
        "These have no paper in the project, so they are matched by their bids, and their "
        "co-authors are unknown": [entry for vertex, entry in paperless if vertex in bidders],
        "These have no paper in the project and bid for none, so they get only what others have no "
        "room for": [entry for vertex, entry in paperless if vertex not in bidders],
        "The roster gives no name for these, so they are known as authors only by their address "
        "or id": [entry for _, entry in paperless if not own_name(entry)],
    }
    cautions = [
        f"{text}: {some_names(list(map(written_name, entries)))}."
        for text, entries in groups.items()
        if entries
    ]
    roles = pd.Series([role for _, role in roster.listed("roles")], dtype=str).value_counts()
    if len(roles) > 1 and np.isnan(roster.loads).all():
        listed = some_names([f"{role} {count:,}" for role, count in roles.items()])
        cautions.append(
            f"Every role on the roster gets papers ({listed}). To spare someone, give them 0 in a "
            "column `limit`."
        )
    return cautions

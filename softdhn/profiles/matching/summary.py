"""A match in plain words."""

from collections.abc import Iterator

import numpy as np

from softdhn.profiles.matching.assignment import Assignment
from softdhn.profiles.matching.conflicts import Conflicts
from softdhn.profiles.project.submissions import Submissions
from softdhn.profiles.reports.roster import Roster
from softdhn.profiles.wording import Noun
from softdhn.utils.errors import some_names

PAPER, REVIEWER, PAIR = map(Noun.of, ("paper", "reviewer", "pair"))


def cautions(
    new: Submissions,
    conflicts: Conflicts,
    roster: Roster | None,
    reviewers: np.ndarray,
    strangers: list[str],
) -> list[str]:
    """What was left out, or could not be checked."""
    found, dataset = [], new.dataset
    if roster and roster.notes:
        found.append(" ".join([*roster.notes, *_advice(roster)]))
    if roster and (texts := dataset.hyperedge_attributes.text) is not None:
        readable = dataset.hypergraph.incidence[reviewers] @ texts.notna().to_numpy(np.float32)
        if blank := dataset.vertex_names[reviewers[readable == 0]].tolist():
            found.append(
                f"No paper of theirs has text, so their affinity is a guess: {some_names(blank)}."
            )
    if len(unchecked := conflicts.unchecked):
        which = (
            "" if len(unchecked) == len(new) else f" ({some_names(new.ids[unchecked].tolist())})"
        )
        found.append(
            f"Authors are missing for {PAPER.counted(len(unchecked))}{which}, so any conflict with "
            "them is known only from --conflicts."
        )
    if strangers:
        found.append(f"On your list of conflicts, and like no reviewer: {some_names(strangers)}.")
    if len(unchecked) < len(new) and not conflicts.has_institutions:
        found.append("Shared institutions were not checked, as no reviewer's affiliation is known.")
    return found


def _advice(roster: Roster) -> Iterator[str]:
    """On the entries that were left out."""
    candidates = roster.problems["candidates"]
    if candidates.isna().any():
        yield "A reviewer needs papers in the project."
    if candidates.notna().any():
        entry, _, people = roster.problems[candidates.notna()].iloc[0]
        yield f"The project's explorer.html shows each one's papers. For {entry!r}: {people}."


def summary(assignment: Assignment, years: int, is_remembered: bool) -> str:
    matcher, loads = assignment.matcher, assignment.loads
    count, used = len(matcher.reviewers), loads[loads > 0]
    pool = (
        f"the {count:,} on {'the project’s' if is_remembered else 'the'} roster"
        if assignment.has_roster
        else f"all {count:,} people in the project"
    )
    span = f"{used.min():,} to " * bool(used.min() < used.max()) + PAPER.counted(used.max())
    has_own = not np.isnan(assignment.demand.own_limits).all()
    causes = assignment.conflicts["cause"].value_counts(sort=False)
    counted = ", ".join(f"{cause} {number:,}" for cause, number in causes[causes > 0].items())
    lines = [
        f"{PAPER.counted(len(matcher.new))}, with {REVIEWER.counted(assignment.demand.per_paper)} "
        f"each, from {pool}.",
        f"{REVIEWER.counted(len(used))} got {span}; the limit is {assignment.load:,}"
        + (", or their own." if has_own else "."),
        f"Affinity is by {matcher.expertise.basis}. It averages "
        f"{matcher.scores[*assignment.pairs.T].mean():.2f}, "
        f"against {matcher.scores.mean():.2f} for a random choice.",
        f"Conflicts rule out {PAIR.counted(causes.sum())}"
        + f" ({counted})" * bool(counted)
        + f". Co-authors and institutions count for {Noun.of('year').counted(years)}.",
    ]
    if left_out := list(matcher.new.papers.attrs["left_out"]):
        lines.append(
            f"Left out as deleted, withdrawn or desk-rejected: {PAPER.counted(len(left_out))} "
            f"({some_names(left_out)})."
        )
    if len(weak := assignment.weak):
        lines.append(
            f"No reviewer is close to {PAPER.counted(len(weak))}: "
            f"{some_names(matcher.new.ids[weak].tolist())}."
        )
    return "\n".join(lines)

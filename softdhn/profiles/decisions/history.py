"""The log in plain words, and the decision that undoes another."""

from collections.abc import Sequence

import pandas as pd

from softdhn.data.notes import some_names
from softdhn.errors import InputError
from softdhn.profiles.decisions.following import PaperIndex
from softdhn.profiles.decisions.log import Decision, Draft
from softdhn.profiles.decisions.state import State

COLUMNS = ["number", "time", "source", "kind", "hyperedge", "title", "what", "undone"]
_BY_A_RUN = ("export", "option")  # changed by running `profile` again


def history_table(decisions: Sequence[Decision], state: State, index: PaperIndex) -> pd.DataFrame:
    rows = []
    for decision in decisions:
        paper = state.papers.get(decision.number)
        about = (index.find(paper).hyperedge or paper.id, paper.title) if paper else (None, None)
        rows.append((*decision[:4], *about, in_words(decision), decision.number in state.undone))
    return pd.DataFrame(rows, columns=COLUMNS).astype({"hyperedge": str, "title": str})


def in_words(decision: Decision) -> str:
    details = decision.details
    topics, before = ("; ".join(details.get(key, ())) for key in ("topics", "replaced"))
    match decision.kind:
        case "label":
            return topics + f", in place of {before}" * (before not in ("", topics))
        case "take back":
            return f"took back {before}".strip()
        case "skip":
            return "skipped"
        case "rename" | "merge":
            verb = "renamed {} to {}" if decision.kind == "rename" else "merged {} into {}"
            return verb.format(topics, details["into"])
        case "names" | "describe":
            return f"named {some_names(list(details['names'])) or 'no topic'}"
        case "undo":
            first, *_, last = details["undoes"] * 2
            return f"undid {first}" + f" to {last}" * (first != last)
        case "export":
            return f"read {details['name']}"
    return details["sentence"]


def can_undo(decision: Decision, state: State) -> bool:
    return decision.number not in state.undone and decision.kind not in _BY_A_RUN


def undoing(decisions: Sequence[Decision], state: State, number: int | None) -> Draft:
    standing = [each for each in decisions if each.number not in state.undone]
    if number is None:
        own = [
            each for each in standing if each.kind not in _BY_A_RUN and "undoes" not in each.details
        ]
        if not own:
            raise InputError("there is nothing to undo")
        undone = [each for each in own if each.batch == own[-1].batch]
    elif not (undone := [each for each in standing if each.number == number]):
        why = "is undone already" if number in state.undone else "is not in the history"
        raise InputError(f"decision {number} {why}")
    numbers, (*_, kind, _, details, _, _) = [each.number for each in undone], undone[0]
    if kind in _BY_A_RUN:
        raise InputError(f"decision {number} is an input of a run; run `profile` with another")
    if kind != "rename":
        return Draft("undo", {"undoes": numbers})
    old, new = details["topics"][0], details["into"]
    if not state.has(new) or (state.has(old) and state.spelled(old) != state.spelled(new)):
        raise InputError(f"{old!r} or {new!r} has changed since; undo that first")
    return Draft("rename", {"topics": [new], "into": old, "undoes": numbers})

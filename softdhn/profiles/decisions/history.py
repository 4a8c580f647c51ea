"""The log in plain words, and the decision that undoes another."""

from collections.abc import Sequence

import pandas as pd

from softdhn.profiles.decisions.following import PaperIndex
from softdhn.profiles.decisions.log import Decision, Draft
from softdhn.profiles.decisions.state import State
from softdhn.utils.errors import InputError, some_names

COLUMNS = ["number", "time", "source", "kind", "hyperedge", "title", "what", "undone"]
_BY_A_RUN = ("export", "option")  # changed by running `profile` again


def history_table(decisions: Sequence[Decision], state: State, index: PaperIndex) -> pd.DataFrame:
    rows = []
    for decision in decisions:
        paper = state.papers.get(decision.number)
        about = (index.find(paper).hyperedge or paper.id, paper.title) if paper else (None, None)
        what = in_words(decision, state)
        rows.append((*decision[:4], *about, what, decision.number in state.undone))
    return pd.DataFrame(rows, columns=COLUMNS).astype({"hyperedge": str, "title": str})


def in_words(decision: Decision, state: State) -> str:
    if decision.number not in state.idle:
        return _sentence(decision)
    if later := decision.details.get("yields_to"):
        standing = max(set(later) - state.undone)
        return f"{_sentence(decision)} (no effect: it was given before decision {standing})"
    return f"{_sentence(decision)} (no effect: the name is taken, or the topic merged)"


def _sentence(decision: Decision) -> str:
    details = decision.details
    topics, before = ("; ".join(details.get(key, ())) for key in ("topics", "replaced"))
    match decision.kind:
        case "label" if "yields_to" in details:
            return topics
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
        case "undo" if not details["undoes"]:
            return "withdrew an answer"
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
        last = next(filter(_is_an_action, reversed(standing)), None)
        if not last:
            raise InputError("there is nothing to undo")
        undone = [each for each in standing if each.batch == last.batch]
    elif not (undone := [each for each in standing if each.number == number]):
        why = "is undone already" if number in state.undone else "is not in the history"
        raise InputError(f"decision {number} {why}")
    if undone[0].kind in _BY_A_RUN:
        raise InputError(f"decision {number} is an input of a run; run `profile` with another")
    return Draft("undo", {"undoes": [each.number for each in undone]})


def _is_an_action(decision: Decision) -> bool:
    """Not an undo, so that undoing again goes further back. Deleting a file's row is one."""
    is_an_undo = "undoes" in decision.details and "rows_left" not in decision.details
    return decision.kind not in _BY_A_RUN and not is_an_undo

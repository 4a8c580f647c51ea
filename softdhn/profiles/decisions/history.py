"""The log in plain words."""

from pathlib import Path

import pandas as pd

from softdhn.profiles.decisions.corrections import people_sentence
from softdhn.profiles.decisions.ledger import Ledger
from softdhn.profiles.decisions.log import Decision
from softdhn.profiles.decisions.papers import LoggedPaper
from softdhn.profiles.decisions.state import State
from softdhn.utils.errors import some_names

COLUMNS = ["number", "time", "source", "kind", "hyperedge", "title", "what", "undone"]
MADE_BY_A_RUN = ("export", "option")  # these are changed by running `profile` again, not undone


def history_table(ledger: Ledger) -> pd.DataFrame:
    """A row for each decision, oldest first."""
    state = ledger.state()
    rows = []
    for decision in state.decisions:
        row = decision._asdict()
        row["what"] = in_words(decision, state)
        row["undone"] = decision.number in state.undone
        if paper := paper_of(decision, state):
            row["hyperedge"] = ledger.index.find(paper).hyperedge or paper.id
            row["title"] = paper.title
        rows.append([row.get(column) for column in COLUMNS])
    return pd.DataFrame(rows, columns=COLUMNS).astype({"hyperedge": str, "title": str})


def can_undo(decision: Decision, state: State) -> bool:
    return decision.number not in state.undone and decision.kind not in MADE_BY_A_RUN


def paper_of(decision: Decision, state: State) -> LoggedPaper | None:
    """The paper that a decision is about, also if it undoes one on that paper."""
    undone, _ = _undone_by(decision, state)
    return state.papers.get((undone[0] if len(undone) == 1 else decision).number)


def in_words(decision: Decision, state: State) -> str:
    """What a decision did, or why it has no effect."""
    sentence = _sentence(decision, state)
    if decision.number not in state.idle:
        return sentence
    if later := decision.details.get("yields_to"):
        standing = state.decisions[max(set(later) - state.undone) - 1]
        return f"{sentence} (no effect: “{_sentence(standing, state)}” was decided later)"
    return f"{sentence} (no effect: the name is taken, or the topic merged)"


def _sentence(decision: Decision, state: State) -> str:
    details = decision.details
    topics = "; ".join(details.get("topics", ()))
    before = "; ".join(details.get("replaced", ()))
    match decision.kind:
        case "label" if "yields_to" in details or before in ("", topics):
            return topics
        case "label":
            return f"{topics}, in place of {before}"
        case "take back":
            return f"took back {before}".strip()
        case "skip":
            return "skipped"
        case "rename":
            return f"renamed {topics} to {details['into']}"
        case "merge":
            return f"merged {topics} into {details['into']}"
        case "names" | "describe":
            return f"named {some_names(list(details['names'])) or 'no topic'}"
        case "undo":
            return _undo_sentence(decision, state)
        case "people":  # a stored sentence may have ids for names
            return people_sentence(details["is_same"], details["sides"])
        case "export":
            return f"read {details['name']}"
    return details["sentence"]


def _undo_sentence(undo: Decision, state: State) -> str:
    undone, is_redone = _undone_by(undo, state)
    verb = "redid" if is_redone else "undid"
    match undone:
        case []:
            return "withdrew an answer"
        case [only] if only.kind == "label":
            return f"{verb} the label {'; '.join(only.details['topics'])}"
        case [only] if only.kind == "skip":
            return f"{verb} the skip"
        case [only]:
            return f"{verb} “{_sentence(only, state)}”"
    return f"{verb} {len(undone):,} decisions from {Path(undone[0].source).name}"


def _undone_by(undo: Decision, state: State) -> tuple[list[Decision], bool]:
    """The decisions that an undo is about, and whether it brings them back by undoing an undo."""
    undone = [state.decisions[number - 1] for number in undo.details.get("undoes", ())]
    if len(undone) == 1 and undone[0].details.get("undoes"):
        earlier, is_redone = _undone_by(undone[0], state)
        return earlier, not is_redone
    return undone, False

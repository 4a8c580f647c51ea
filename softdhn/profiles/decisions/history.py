"""The log in plain words."""

import pandas as pd

from softdhn.profiles.decisions.ledger import Ledger
from softdhn.profiles.decisions.log import Decision
from softdhn.profiles.decisions.state import State
from softdhn.utils.errors import some_names

COLUMNS = ["number", "time", "source", "kind", "hyperedge", "title", "what", "undone"]
MADE_BY_A_RUN = ("export", "option")  # these are changed by running `profile` again, not undone


def history_table(ledger: Ledger) -> pd.DataFrame:
    """A row for each decision, oldest first."""
    state = ledger.state()
    rows = []
    for decision in ledger.log.decisions()[: state.revision]:
        row = decision._asdict()
        row["what"] = in_words(decision, state)
        row["undone"] = decision.number in state.undone
        if paper := state.papers.get(decision.number):
            row["hyperedge"] = ledger.index.find(paper).hyperedge or paper.id
            row["title"] = paper.title
        rows.append([row.get(column) for column in COLUMNS])
    return pd.DataFrame(rows, columns=COLUMNS).astype({"hyperedge": str, "title": str})


def can_undo(decision: Decision, state: State) -> bool:
    return decision.number not in state.undone and decision.kind not in MADE_BY_A_RUN


def in_words(decision: Decision, state: State) -> str:
    """What a decision did, or why it has no effect."""
    sentence = _sentence(decision)
    if decision.number not in state.idle:
        return sentence
    if later := decision.details.get("yields_to"):
        standing = max(set(later) - state.undone)
        return f"{sentence} (no effect: it was given before decision {standing})"
    return f"{sentence} (no effect: the name is taken, or the topic merged)"


def _sentence(decision: Decision) -> str:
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
            return _undo_sentence(details["undoes"])
        case "export":
            return f"read {details['name']}"
    return details["sentence"]


def _undo_sentence(numbers: list[int]) -> str:
    if not numbers:
        return "withdrew an answer"
    if len(numbers) == 1:
        return f"undid {numbers[0]}"
    return f"undid {numbers[0]} to {numbers[-1]}"

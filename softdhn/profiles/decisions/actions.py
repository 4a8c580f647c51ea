"""The things that a user can decide, one at a time.

Each function checks its decision against the ledger and returns a draft, for `Ledger.decide`.
"""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

from softdhn.bibliography.topics import OTHER, topic_key
from softdhn.profiles.decisions.answers import Answer
from softdhn.profiles.decisions.history import MADE_BY_A_RUN
from softdhn.profiles.decisions.ledger import Ledger
from softdhn.profiles.decisions.log import Decision, Draft
from softdhn.profiles.decisions.names import checked_names, topic_name, topic_names
from softdhn.profiles.decisions.state import PaperRef
from softdhn.utils.errors import InputError, unknown_name

IsSuggested = Callable[[PaperRef], bool]


def answer(
    ledger: Ledger,
    kind: str,
    name: str,
    title: str | None,
    topics: list[str],
    is_suggested: IsSuggested,
) -> Draft:
    """A "label", "take back" or "skip" for the paper with that id, DOI or title."""
    state = ledger.state()
    paper = _find_paper(ledger, name, title, kind)
    details: dict[str, Any] = {
        "topics": list(map(state.spelling, topics)),
        "ids": list(map(state.id_of, topics)),
        "replaced": state.topics_of(paper),
    }
    if is_suggested(paper):
        details["suggested"] = True
    return Draft(kind, details, state.paper_to_log(paper, ledger.index))


def answer_from_page(ledger: Ledger, given: Answer, is_suggested: IsSuggested) -> Draft | Decision:
    """An answer from the live page. If it has come in a file already, that decision is returned."""
    state = ledger.state()
    name, _, title = given.name.partition("\n")
    paper = _find_paper(ledger, name, title, given.kind)
    given = given._replace(paper=paper)
    if stored := given.stored_as(state):
        return stored
    draft = given.draft(state, ledger.index, ledger.state_as_seen(given.seen))
    if given.kind != "undo" and is_suggested(paper):
        draft.details["suggested"] = True
    return draft


def rename(ledger: Ledger, old: str, new: str, description: str | None) -> Draft:
    state = ledger.state()
    name = topic_name(new)
    topic = _movable_topic(ledger, old)
    if state.has_topic(name) and topic_key(name) != topic_key(topic):
        raise InputError(f"there is a topic {state.spelling(name)!r}; merge the two instead")
    details: dict[str, Any] = {"topics": [topic], "ids": [state.id_of(topic)], "into": name}
    if description is not None:
        details["description"] = checked_names({name: description})[name]
    return Draft("rename", details)


def merge(ledger: Ledger, topics: str | Iterable[str], into: str) -> Draft:
    state = ledger.state()
    name = state.spelling(topic_name(into))
    named = [_movable_topic(ledger, topic) for topic in topic_names(topics)]
    merged = [topic for topic in named if topic != name]
    if not merged:
        raise InputError(f"{name!r} cannot be merged into itself")
    ids = list(map(state.id_of, [*merged, name]))
    return Draft("merge", {"topics": merged, "into": name, "ids": ids})


def describe(ledger: Ledger, descriptions: dict[str, str], with_encoder: bool) -> Draft:
    """More named topics, or new descriptions of some."""
    details = _naming(ledger, descriptions)
    if with_encoder:
        details["with_encoder"] = True
    return Draft("describe", details)


def set_names(ledger: Ledger, descriptions: dict[str, str]) -> Draft:
    """Named topics in place of all the earlier ones."""
    return Draft("names", _naming(ledger, descriptions))


def correct(ledger: Ledger, kind: str, row: Sequence[Any]) -> Draft:
    """A decision on "people" or "institutions". The row says if they are one, and names them."""
    return ledger.corrected(ledger.state()).draft(kind, row)


def undo(ledger: Ledger, number: int | None) -> Draft:
    """The undoing of one decision or, with no number, of the last action that stands."""
    state = ledger.state()
    standing = [each for each in ledger.log.decisions() if each.number not in state.undone]
    if number is None:
        last = next(filter(_is_an_action, reversed(standing)), None)
        if not last:
            raise InputError("there is nothing to undo")
        undone = [each for each in standing if each.batch == last.batch]
    else:
        undone = [each for each in standing if each.number == number]
    if not undone:
        why = "is undone already" if number in state.undone else "is not in the history"
        raise InputError(f"decision {number} {why}")
    if undone[0].kind in MADE_BY_A_RUN:
        raise InputError(f"decision {number} is an input of a run; run `profile` with another")
    return Draft("undo", {"undoes": [each.number for each in undone]})


def _is_an_action(decision: Decision) -> bool:
    """An undo is no action, so that undoing again goes further back. Deleting a file's row is."""
    is_an_undo = "undoes" in decision.details and "rows_left" not in decision.details
    return decision.kind not in MADE_BY_A_RUN and not is_an_undo


def _naming(ledger: Ledger, descriptions: dict[str, str]) -> dict[str, Any]:
    return {"names": descriptions, "ids": list(map(ledger.state().id_of, descriptions))}


def _find_paper(ledger: Ledger, name: str, title: str | None, kind: str) -> PaperRef:
    """A label can also be taken back while its paper is out of the export."""
    found = ledger.index.finder.find_titled([str(name)], title or "")
    if len(found) > 1:
        raise InputError(f"{len(found)} papers have that title; give an id: {found[0]}")
    if found:
        return found[0]
    waiting = [label.paper for label in ledger.state().waiting if label.paper.id == name]
    if waiting and kind in ("take back", "undo"):
        return waiting[0]
    raise InputError(f"no one paper has the id, DOI or title {str(name)[:200]!r}")


def _movable_topic(ledger: Ledger, name: str) -> str:
    """The project's spelling of a topic, if that may be renamed or merged."""
    state = ledger.state()
    dataset = ledger.index.dataset
    topic = state.spelling(str(name))
    if topic == OTHER:
        raise InputError(f"{OTHER!r} means none of your topics, so it keeps its name")
    if dataset.counts is not None and dataset.bins and topic in dataset.bins.names:
        raise InputError(f"{topic!r} is a column of the dataset's labels; rename it there")
    if topic not in state.topics:
        raise unknown_name("topic", topic, state.topics)
    return topic

"""explorer.html. It is made to be passed on, so it holds less than the live page does."""

import re
from collections.abc import Collection
from datetime import datetime
from pathlib import Path
from typing import Any

from softdhn.profiles.decisions.answers import given_at
from softdhn.profiles.decisions.log import Decision
from softdhn.profiles.decisions.state import State
from softdhn.profiles.explorer.labelling import Labelling
from softdhn.profiles.pages.contents import page_contents
from softdhn.profiles.pages.render import EXPLORER_SCRIPTS, EXPLORER_STYLES, write_page
from softdhn.profiles.reports.result import Fitted

# Also a group's, as papers write it: {ann, bo}@example.org. "P@10" and "Au@SiO2" are none.
_E_MAIL = re.compile(r"(?:[\w.+%'-]{1,64}|\{[^{}]{1,200}\})@[\w-]+(?:\.[\w-]+)*\.[A-Za-z]{2,}")


def write_explorer(path: Path, fitted: Fitted, key: str = "") -> None:
    """`key` is the project's id."""
    labelling = Labelling(fitted, key).contents(fitted.state)
    labelling["questions"] = [question | {"text": ""} for question in labelling["questions"]]
    labelling["waiting"] = [label | {"title": ""} for label in labelling["waiting"]]
    labelling["settled"] = _settled(fitted.state)
    page = page_contents(fitted, key) | {"labelling": labelling}
    ids = {*filter(_E_MAIL.fullmatch, page["people"]["ids"]), *fitted.estimate.dataset.hyperedges}
    page = _without_addresses(page, ids)
    write_page(path, page["title"], page, EXPLORER_SCRIPTS, EXPLORER_STYLES)


def _settled(state: State) -> dict[str, list[tuple[str, int]]]:
    """By which the page tells the answers that it need not keep any longer."""
    from_a_page = [
        (paper, decision)
        for paper, decisions in state.about.items()
        if isinstance(paper, str)
        for decision in decisions
        if "written" in decision.details and decision.details["written"][-1]
    ]
    standing = [
        (paper, decision)
        for paper, label in state.last.items()
        if isinstance(paper, str)
        for decision in state.about[paper]
        if decision.number == label.decision
    ]
    return {
        "stored": [(paper, _milliseconds(each)) for paper, each in from_a_page],
        "undone": [
            (paper, _milliseconds(each)) for paper, each in from_a_page if each.kind == "undo"
        ],
        "standing": [(paper, _milliseconds(each)) for paper, each in standing],
    }


def _milliseconds(decision: Decision) -> int:
    return round(1000 * datetime.fromisoformat(given_at(decision)).timestamp())


def _without_addresses(value: Any, ids: Collection[str]) -> Any:
    """A person's or a paper's id stays, as links and answers go by those."""
    if isinstance(value, str):
        return (
            _E_MAIL.sub("[e-mail address]", value) if "@" in value and value not in ids else value
        )
    if isinstance(value, dict):
        return {key: _without_addresses(each, ids) for key, each in value.items()}
    if isinstance(value, list | tuple) and not set(map(type, value)) <= {int, float, bool}:
        return [_without_addresses(each, ids) for each in value]
    return value

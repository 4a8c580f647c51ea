"""The decision that a project has a new export, which leads each paper over to it."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from softdhn.profiles.decisions.following import PaperIndex
from softdhn.profiles.decisions.log import Decision, Draft
from softdhn.profiles.decisions.state import State

SAMPLE = 200  # papers, enough to see that two exports overlap


def export_of(decisions: Sequence[Decision]) -> dict[str, Any] | None:
    """The `version`, `name` and `notes` of the one in use."""
    last = next((each for each in reversed(decisions) if each.kind == "export"), None)
    return last and {key: last.details[key] for key in ("version", "name", "notes")}


def described(index: PaperIndex) -> dict[str, Any]:
    return {"version": index.export, "name": index.dataset.name, "notes": index.dataset.notes}


def adopting(index: PaperIndex, state: State) -> Draft:
    """What this export adds is kept, so that a DOI which a paper gains protects it from then on."""
    numbers = defaultdict(list)
    for number, place in state.places.items():
        if isinstance(place, str) and state.papers[number].export != index.export:
            numbers[place].append(number)
    followed = [
        {
            "decisions": own,
            "paper": state.papers[own[-1]].seen_again_as(index.paper(place)).dumped(),
        }
        for place, own in numbers.items()
    ]
    return Draft("export", described(index) | {"followed": followed})


def overlap(earlier: PaperIndex, later: PaperIndex) -> bool:
    for one, other in ((earlier, later), (later, earlier)):
        hyperedges = one.dataset.hyperedges
        some = hyperedges[:: max(len(hyperedges) // SAMPLE, 1)]
        if any(other.find(one.paper(each)).hyperedge for each in some):
            return True
    return False

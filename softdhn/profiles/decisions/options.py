"""The options of `profile` that a project remembers until they are given again."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from softdhn.data.encoders.hub import ENGLISH_ENCODER
from softdhn.data.encoders.sentences import NO_ENCODER
from softdhn.profiles.decisions.log import Decision, Draft
from softdhn.profiles.decisions.state import State


class Options(NamedTuple):
    """Each is None if this run was not given it. An empty one ends what was remembered."""

    names: dict[str, str] | None = None
    encoder: str | None = None
    discover: int | None = None
    roster: list[dict[str, Any]] | None = None

    def drafts(self, state: State) -> list[Draft]:
        """For those that have changed. The names are a decision of their own."""
        sentences = {
            "encoder": f"chose the encoder {self.encoder}",
            "discover": f"asked for {self.discover} proposed topics",
            "roster": f"gave a roster of {len(self.roster or ()):,}",
        }
        return [
            Draft("option", {"name": name, "value": value, "sentence": sentence})
            for name, sentence in sentences.items()
            if (value := getattr(self, name)) not in (None, state.options.get(name))
        ]


def encoder_name(decisions: Sequence[Decision], state: State) -> str:
    """Only a list of names, or a wish for proposals, asks for the default and so for a download."""
    lists = {
        each.number for each in decisions if each.kind == "names" or "with_encoder" in each.details
    }
    is_listed = state.names and lists - state.undone
    default = ENGLISH_ENCODER if is_listed or state.options.get("discover") else NO_ENCODER
    return state.options.get("encoder", default)

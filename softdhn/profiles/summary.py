"""What a run says of its result, and of the labels that went into it."""

import re
from collections.abc import Mapping, Sequence
from difflib import SequenceMatcher

from softdhn.bibliography.topics import OTHER, topic_key
from softdhn.data.dataset import Dataset
from softdhn.profiles.decisions.intake import BLANK_ADVICE, BLANK_SHARE, MANY_BLANK
from softdhn.profiles.decisions.state import State
from softdhn.profiles.labelled import topic_rows
from softdhn.profiles.topics.estimate import Estimate
from softdhn.utils.errors import warn

ALIKE = 0.8  # difflib's ratio


def summary(estimate: Estimate, state: State, remarks: Sequence[str] = ()) -> str:
    dataset, nouns, trust = estimate.dataset, estimate.nouns, estimate.trust
    sizes = (
        nouns.vertex.counted(len(dataset.vertices)),
        nouns.hyperedge.counted(len(dataset.hyperedges)),
    )
    generated = " (generated)" * dataset.card.generated
    lines = [f"{dataset.name}{generated} has {' and '.join(sizes)}.", *remarks]
    if absent := [each for each in state.waiting if not each.is_unclear]:
        lines.append(
            f"Labels that wait for their {nouns.hyperedge.one} to return to the export: "
            f"{len(absent):,}."
        )
    if unclear := [each.paper for each in state.waiting if each.is_unclear]:
        lines.append(
            f"Labels that wait because it is unclear which {nouns.hyperedge.one} is theirs: "
            f"{len(unclear):,}, such as that of {(unclear[0].title or unclear[0].id)[:80]!r}. "
            "Label those again."
        )
    lines += [trust.basis, trust.headline, *trust.details]
    skipped, is_said = len(state.skipped), any(BLANK_ADVICE in each for each in remarks)
    if skipped >= max(MANY_BLANK, BLANK_SHARE * (skipped + len(state.labels))) and not is_said:
        lines.append(f"You left {nouns.hyperedge.counted(skipped)} blank. {BLANK_ADVICE}")
    return "\n".join(lines)


def warn_of_typos(dataset: Dataset, origins: Mapping[str, str]) -> None:
    """Of each topic in `origins` that is spelled nearly as one at least twice as common."""
    counts = topic_rows(dataset)["topic"].value_counts()
    for topic, count in counts.items():
        if (origin := origins.get(topic_key(topic))) and topic != OTHER:
            commoner = counts.index[counts >= 2 * count]
            if meant := next((name for name in commoner if _are_alike(str(topic), name)), None):
                warn(
                    f"{origin}: is {topic!r} a typo of {meant!r}? If so, correct it and give that "
                    "file again with --topics. Until then, it is a topic of its own",
                )


def _are_alike(one: str, other: str) -> bool:
    one, other = one.casefold(), other.casefold()
    numbering = r"\d+|\b(?:[a-z]|[ivx]+)$"  # "Phase II" and "Phase III" are meant to differ
    if re.sub(numbering, "", one) == re.sub(numbering, "", other):
        return False
    return sorted(one) == sorted(other) or SequenceMatcher(None, one, other).ratio() >= ALIKE

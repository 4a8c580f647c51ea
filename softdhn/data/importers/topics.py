"""The topics of imported hyperedges, as a table with a row for each hyperedge and topic."""

import re
import unicodedata
from functools import lru_cache

import pandas as pd

from softdhn.data.bins import MOST_BINS
from softdhn.data.importers.groups import is_among
from softdhn.data.labels import commonest_first, one_spelling
from softdhn.data.notes import note
from softdhn.data.tables.number_text import MARKER
from softdhn.utils.errors import InputError

OTHER = "Other"  # the topic that means "none of mine"

# What a hand or a chat adds around a topic: "Vision.", "**Vision**".
_ENCLOSED = r"^(?:\*\*|[\"`])(.+?)(?:\*\*|[\"`])$"
_FINAL_STOP = r"[\s.,:;。]+$"
# What stands for a blank in any column. "None" and "NA" may be classes of an export's own.
_BLANK = r"[-–—?.…_/\s]+|(?i:#?n/a|n\.a\.|nan|null)"
# What people also write where they do not know the topic.
_PLACEHOLDER = re.compile(
    rf"{_BLANK}|{MARKER}|(?i:unknown|unsure|unclear|not sure|don'?t know|tb[dc]|todo|skip)"
)
# What a header may call a topic.
TOPIC_WORD = r"(?:topic|theme|subject|label|area|field)s?|categor(?:y|ies)|class(?:es)?"


def is_placeholder(topic: str) -> bool:
    return bool(_PLACEHOLDER.fullmatch(topic) or _PLACEHOLDER.fullmatch(topic_key(topic)))


def header_words(header: str) -> str:
    """In lower case and with single spaces: "Topic_2:" is "topic 2"."""
    return " ".join(re.findall(r"[^\W\d_]+|\d+(?:st|nd|rd)?", header.casefold()))


@lru_cache(maxsize=4096)
def topic_key(topic: str) -> str:
    """Equal for the topics that `tidied` makes one."""
    bare = re.sub(_FINAL_STOP, "", re.sub(_ENCLOSED, r"\1", topic)) or topic
    return " ".join(unicodedata.normalize("NFKC", bare).casefold().split())


def tidied(topics: pd.DataFrame, notes: list[str]) -> pd.DataFrame:
    """Topics that differ only in case, spacing or the punctuation at their ends become one."""
    written = topics["topic"]
    bare = written.str.replace(_ENCLOSED, r"\1", regex=True).str.replace(
        _FINAL_STOP, "", regex=True
    )
    kinds = one_spelling(bare.where(bare != "", written))
    # A topic with one spelling keeps it, with the stop of an abbreviation.
    spelled = written.where(written.groupby(kinds).transform("nunique") == 1, kinds)
    if (changed := written != spelled).any():
        example = f"{written[changed].iloc[0]!r} as {spelled[changed].iloc[0]!r}"
        merged = written.nunique() - spelled.nunique()
        note(notes, merged, f"topics with another spelling ({example}), merged")
    return topics.assign(topic=spelled).drop_duplicates(ignore_index=True)


def commonest(
    topics: pd.DataFrame, count: int | None, notes: list[str], other: bool = False
) -> pd.DataFrame:
    """The rows of the `count` commonest topics.

    A hyperedge with none of them becomes unknown, or with `other` gets the topic `Other`.
    """
    is_blank = topics["topic"].astype(str).str.fullmatch(_BLANK)
    note(notes, int(is_blank.sum()), "topics that stand for a blank, such as n/a, dropped")
    topics = topics[~is_blank]
    names = commonest_first(topics["topic"])
    if len(names[:count]) > MOST_BINS:
        raise InputError(
            f"there are {len(names):,} topics, and at most {MOST_BINS:,} bins are supported; "
            "keep the commonest with --top-topics N"
        )
    note(notes, len(names) - len(names[:count]), f"topics beyond the {count} commonest, dropped")
    kept = topics[topics["topic"].isin(names[:count])]
    if not other:
        return kept
    rest = topics[~is_among(topics["hyperedge"], kept["hyperedge"])].drop_duplicates("hyperedge")
    note(notes, len(rest), f"hyperedges with none of the kept topics, given {OTHER!r}")
    return pd.concat([kept, rest.assign(topic=OTHER)], ignore_index=True)


def replaced(topics: pd.DataFrame, given: pd.DataFrame) -> pd.DataFrame:
    """The hyperedges of `given` have its topics, in place of those that they had."""
    kept = topics[~is_among(topics["hyperedge"], given["hyperedge"])]
    return pd.concat([kept, given[["hyperedge", "topic"]]], ignore_index=True)


def with_topics(hyperedges: pd.DataFrame, topics: pd.DataFrame, notes: list[str]) -> pd.DataFrame:
    """The table with a `topic` column, which holds lists if any hyperedge has several."""
    several = topics["hyperedge"][topics["hyperedge"].duplicated()].nunique()
    note(notes, several, "hyperedges with several topics, shared equally between them")
    by_hyperedge = topics.sort_values("topic").set_index("hyperedge")["topic"]
    if several:
        by_hyperedge = by_hyperedge.astype(object).groupby(level=0).agg(list)
    return hyperedges.assign(topic=by_hyperedge.reindex(hyperedges["hyperedge"]).array)

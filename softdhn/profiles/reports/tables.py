"""The tables of vertices, of hyperedges and of topics."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from softdhn.data.dataset import Dataset
from softdhn.profiles.telling_words import telling_words
from softdhn.profiles.topics.estimate import Estimate

LONGEST_TITLE = 200  # characters, where a title has to be made from the text
MEMBERS_NAMED = 6


def vertex_table(estimate: Estimate) -> pd.DataFrame:
    """The most active vertex is first."""
    dataset = estimate.dataset
    about: dict[str, Any] = {
        "vertex": dataset.vertices,
        "name": dataset.vertex_names,
        "hyperedges": estimate.activity,
        "known": estimate.known_counts,
        "radius": estimate.radii,
    }
    if estimate.positions:
        about["mean"] = estimate.shares @ np.array(estimate.positions)
    else:
        about["main_topic"] = _named(estimate.main_topics, estimate.bin_names)
    shares = np.where(estimate.shares.any(1, keepdims=True), estimate.shares, np.nan)
    table = beside_shares(about, shares, estimate.bin_names)
    return table.iloc[estimate.most_active_first].reset_index(drop=True)


def hyperedge_table(estimate: Estimate) -> pd.DataFrame | None:
    if (shares := estimate.hyperedge_shares) is None:
        return None
    dataset, is_known = estimate.dataset, estimate.is_known
    basis = np.select([is_known, shares.any(1)], ["known", "inferred"], "unknown")
    return pd.DataFrame(
        {
            "hyperedge": dataset.hyperedges,
            "title": titles(dataset),
            # Not `topic`: given back as known topics, the guesses would pass for the truth.
            "main_topic": likeliest(shares, estimate.bin_names).mask(
                is_known, known_topics(dataset)
            ),
            "basis": pd.array(basis, dtype=str),
            "confidence": np.where(is_known, 1, confidences(shares)),
        }
    )


def topic_table(estimate: Estimate, descriptions: Mapping[str, str]) -> pd.DataFrame | None:
    """A hyperedge with several topics, or chances, is shared between them."""
    if (shares := estimate.hyperedge_shares) is None:
        return None
    names, words = estimate.bin_names, telling_words(estimate)
    columns = {
        "topic": names,
        "description": [descriptions.get(name, "") for name in names],
        "hyperedges": shares.sum(0),
        "known": shares[estimate.is_known].sum(0),
        "precision": np.nan if estimate.precision is None else estimate.precision,
        "recall": np.nan if estimate.recall is None else estimate.recall,
        "telling_words": [", ".join(words.get(name, ())) for name in names],
    }
    return pd.DataFrame(columns)


def likeliest(shares: np.ndarray, names: list[str]) -> pd.Series:
    """The name of each row's largest share; blank for a row of zeros."""
    places = (
        np.where(shares.any(1), shares.argmax(1), -1) if shares.size else np.full(len(shares), -1)
    )
    return _named(places, names)


def confidences(shares: np.ndarray) -> np.ndarray:
    """Each row's largest share; blank for a row of zeros."""
    return np.where(shares.any(1), shares.max(1, initial=0), np.nan)


def _named(places: np.ndarray, names: list[str]) -> pd.Series:
    return pd.Series(pd.array(names, dtype=str).take(places, allow_fill=True))


def known_topics(dataset: Dataset) -> pd.Series:
    if dataset.topic_shares is None:
        return pd.Series(index=range(len(dataset.hyperedges)), dtype=str)
    return dataset.topic_shares.as_text()


def titles(dataset: Dataset) -> pd.Series:
    """Each hyperedge's name, or else the start of its text, or else its id."""
    names, text = pd.Series(dataset.hyperedge_names), dataset.hyperedge_attributes.text
    if text is None:
        return names
    start = text.str[:LONGEST_TITLE].mask(
        text.str.len() > LONGEST_TITLE,
        lambda cut: cut.str.replace(r"\s+\S*$", "", regex=True) + "…",
    )
    return names.mask((names == pd.Series(dataset.hyperedges)) & text.notna(), start)


def abstracts(dataset: Dataset, hyperedges: np.ndarray, longest: int) -> list[str]:
    """The start of each one's text, on one line and without its name."""
    if (text := dataset.hyperedge_attributes.text) is None:
        return [""] * len(hyperedges)
    pairs = zip(text.iloc[hyperedges].fillna(""), dataset.hyperedge_names[hyperedges], strict=True)
    return [
        " ".join(own.removeprefix(f"{name} ").split())[:longest] if own != name else ""
        for own, name in pairs
    ]


def member_names(dataset: Dataset, hyperedges: np.ndarray) -> list[str]:
    members = dataset.hypergraph.members
    listed = []
    for hyperedge in hyperedges:
        own = members.indices[members.indptr[hyperedge] : members.indptr[hyperedge + 1]]
        more = f" and {len(own) - MEMBERS_NAMED:,} more" if len(own) > MEMBERS_NAMED else ""
        listed.append("; ".join(dataset.vertex_names[own[:MEMBERS_NAMED]]) + more)
    return listed


def beside_shares(about: Mapping[str, Any], shares: np.ndarray, names: list[str]) -> pd.DataFrame:
    columns = [f"{name} (bin)" if name in about else name for name in names]
    return pd.concat([pd.DataFrame(dict(about)), pd.DataFrame(shares, columns=columns)], axis=1)

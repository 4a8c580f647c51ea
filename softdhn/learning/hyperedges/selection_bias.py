"""Noticing that the known topics are no random sample, such as those of the oldest papers only.

In a random sample, a known hyperedge has no more known neighbours than an unknown one has: being
known is not assortative (Newman 2003).
"""

import numpy as np

from softdhn.hypergraph.structure import Hypergraph

# Set so that the oldest papers of vispubdata are noticed, and random samples are not.
MARKED = 0.15  # how much larger the share of known neighbours must be
CONVINCING = 5  # standard errors; neighbours count each other, so these are too small


def are_clustered(hypergraph: Hypergraph, known: np.ndarray) -> bool:
    """Whether the `known` hyperedges keep together, by links and shared members."""
    is_known = np.bincount(known, minlength=hypergraph.hyperedge_count) > 0
    weights = 1 / (hypergraph.vertex_degrees - 1).clip(min=1)  # each member counts once

    def around(values: np.ndarray) -> np.ndarray:
        members = hypergraph.members
        others = members @ (weights * (hypergraph.incidence @ values)) - members @ weights * values
        return others + hypergraph.undirected_links @ values

    neighbours = around(np.ones(len(is_known)))
    has_some = neighbours > 0.5
    shares = around(is_known.astype(float))[has_some] / neighbours[has_some]
    own, others = shares[is_known[has_some]], shares[~is_known[has_some]]
    if min(len(own), len(others)) < 2:
        return False
    error = np.sqrt(own.var(ddof=1) / len(own) + others.var(ddof=1) / len(others))
    return bool(own.mean() - others.mean() > max(MARKED, CONVINCING * error))

"""Saying when the labelled papers are unlike the others, so that the stated accuracy flatters."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from softdhn.learning.hyperedges.selection_bias import are_clustered
from softdhn.profiles.estimate import Estimate

ENOUGH_SUGGESTED = 0.25  # of the known topics, to have reached what the others missed


def with_caution(estimate: Estimate, suggested: Collection[str]) -> Estimate:
    """Suggested papers may keep together too, but they are the hard ones, which does no harm."""
    trust, papers = estimate.trust, estimate.nouns.hyperedge.many
    if trust.is_poor or not trust.accuracies:
        return estimate
    known = np.flatnonzero(estimate.is_known)
    follows_suggestions = (
        estimate.dataset.hyperedges[known].isin(suggested).mean() >= ENOUGH_SUGGESTED
    )
    if follows_suggestions or not are_clustered(estimate.dataset.hypergraph, known):
        return estimate
    caution = (
        f"It may be far fewer: the labelled {papers} keep together, as when only the older "
        "ones are labelled. Label the suggested ones to be surer."
    )
    return replace(estimate, trust=trust._replace(details=(caution, *trust.details)))

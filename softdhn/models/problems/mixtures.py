"""For a network whose prediction mixes a histogram per hyperedge: those, and each one's weight."""

import numpy as np
import pandas as pd
import torch

from softdhn.data.dataset import Dataset
from softdhn.models.outcome import beside_bins
from softdhn.models.predictor import Predictor, evaluating
from softdhn.utils.errors import InputError

SELF_LOOP = "(its own features)"  # what an explanation calls a vertex's own hyperedge, its last


@torch.no_grad()
def hyperedge_table(predictor: Predictor, dataset: Dataset) -> pd.DataFrame | None:
    """One row per hyperedge: its id, and its inferred share of each bin."""
    assert dataset.bins is not None
    whole = predictor.batcher.moved(predictor.batcher.whole)
    with evaluating(predictor.network):
        shares = predictor.network.hyperedge_histograms(whole, len(dataset.hyperedges))
    if shares is None:
        return None
    return beside_bins({"hyperedge": dataset.hyperedges}, shares.cpu().numpy(), dataset.bins.names)


def topic_accuracy(
    dataset: Dataset, hyperedges: pd.DataFrame | None, train: np.ndarray
) -> dict[str, float]:
    """How often the largest inferred bin is the hyperedge's topic, where topics are known."""
    if hyperedges is None or dataset.topics is None or dataset.bins is None:
        return {}
    true = pd.Index(dataset.bins.names).get_indexer(dataset.topics)
    right = hyperedges.iloc[:, 1:].to_numpy().argmax(1) == true
    known = true >= 0
    unseen = known.copy()
    unseen[dataset.hypergraph.incidence[train].indices] = False
    judged = {"hyperedges/topic_accuracy": known, "hyperedges/topic_accuracy_unseen": unseen}
    return {name: float(right[rows].mean()) for name, rows in judged.items() if rows.any()}


@torch.no_grad()
def explanation(predictor: Predictor, dataset: Dataset, vertex: str) -> pd.DataFrame | None:
    """The `explanation_table` of a vertex, if the network has one."""
    place = place_of(dataset, vertex)
    batch = predictor.batcher.around(np.array([place]))
    with evaluating(predictor.network):
        contributions = predictor.network.contributions(predictor.batcher.moved(batch))
    if contributions is None:
        return None
    hyperedges = predictor.batcher.inputs.hypergraph.incidence[[place]].indices
    return explanation_table(dataset, hyperedges, contributions.cpu().numpy())


def explanation_table(
    dataset: Dataset, hyperedges: np.ndarray, contributions: np.ndarray
) -> pd.DataFrame:
    """Each hyperedge's id, weight and histogram, heaviest first."""
    assert dataset.bins is not None
    weights = contributions.sum(1)
    is_self_loop = hyperedges >= len(dataset.hyperedges)
    ids = [*dataset.hyperedges[hyperedges[~is_self_loop]], *[SELF_LOOP] * is_self_loop.sum()]
    leading = {"hyperedge": pd.Index(ids, dtype=str), "weight": weights / weights.sum()}
    table = beside_bins(leading, contributions / weights[:, None], dataset.bins.names)
    return table.iloc[np.argsort(-weights, kind="stable")].reset_index(drop=True)


def place_of(dataset: Dataset, vertex: str) -> int:
    """The number of the vertex with that id, or else of the only one with that name."""
    if vertex in dataset.vertices:
        return dataset.vertices.get_loc(vertex)
    named = np.flatnonzero(dataset.vertex_names == vertex)
    if len(named) > 1:
        ids = ", ".join(dataset.vertices[named[:5]])
        raise InputError(f"{len(named)} vertices are named {vertex!r}; give an id, such as {ids}")
    if not len(named):
        raise InputError(
            f"{dataset.name} has no vertex {vertex!r}; ids and names are matched exactly"
        )
    return int(named[0])

"""What a Mixture DHN believes of each hyperedge, and how that makes up a vertex's prediction."""

import numpy as np
import pandas as pd
import torch

from softdhn.errors import InputError
from softdhn.networks.hypergraph.mix_dhn import ROWS_AT_ONCE, MixDHN
from softdhn.training.base_run import BaseRun
from softdhn.training.run import Run


@torch.no_grad()
def hyperedge_predictions(run: BaseRun) -> pd.DataFrame | None:
    """One row per hyperedge: its id, and its inferred share of each bin. Only mix-dhn has them."""
    if not (isinstance(run, Run) and isinstance(network := run.module.network, MixDHN)):
        return None
    inputs = run.datamodule.whole.hyperedge_features.dense()[: len(run.dataset.hyperedges)]
    shares = torch.cat([*map(network.cpu().eval().histograms, inputs.split(ROWS_AT_ONCE))])
    return _table({"hyperedge": run.dataset.hyperedges}, shares, run)


def topic_accuracy(run: BaseRun, hyperedges: pd.DataFrame | None) -> dict[str, float]:
    """How often the largest inferred bin is the hyperedge's topic, where topics are known."""
    if hyperedges is None or run.dataset.topics is None:
        return {}
    assert isinstance(run, Run)
    true = pd.Index(run.bins.names).get_indexer(run.dataset.topics)
    right, known = hyperedges.iloc[:, 1:].to_numpy().argmax(1) == true, true >= 0
    unseen = known.copy()
    unseen[run.dataset.hypergraph.incidence[run.split.train].indices] = False
    judged = {"hyperedges/topic_accuracy": known, "hyperedges/topic_accuracy_unseen": unseen}
    return {name: float(right[rows].mean()) for name, rows in judged.items() if rows.any()}


@torch.no_grad()
def explanation(run: BaseRun, vertex: str) -> pd.DataFrame:
    """One row per hyperedge of `vertex`, heaviest first. Σ weight × histogram is its prediction."""
    if not (isinstance(run, Run) and isinstance(network := run.module.network, MixDHN)):
        raise InputError(
            f"{run.settings.method} has no histogram per hyperedge; fit with --method mix-dhn"
        )
    network, dataset = network.cpu().eval(), run.dataset
    if vertex not in dataset.vertices:
        raise InputError(f"{dataset.name} has no vertex {vertex!r}; ids are matched exactly")
    place = np.array([dataset.vertices.get_loc(vertex)])
    batch = run.datamodule.whole.around(place, network.reach)
    histograms = network.histograms(batch.hyperedge_features.dense()).double()
    tilted = histograms * network.vertex_logits(batch).double().softmax(1)
    weights = tilted.sum(1)
    ids = dataset.hyperedges[dataset.hypergraph.incidence[place].indices]
    leading = {"hyperedge": ids, "weight": (weights / weights.sum()).numpy()}
    table = _table(leading, tilted / weights[:, None], run)
    return table.iloc[np.argsort(-leading["weight"], kind="stable")].reset_index(drop=True)


def _table(leading: dict[str, object], shares: torch.Tensor, run: Run) -> pd.DataFrame:
    """Joined side by side, because a bin may have the name of a leading column."""
    bins = pd.DataFrame(shares.numpy(), columns=run.bins.names)
    return pd.concat([pd.DataFrame(leading), bins], axis=1)

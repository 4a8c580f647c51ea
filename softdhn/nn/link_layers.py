"""PyTorch Geometric's layers, stacked over the links. PyG is imported when one is built."""

from typing import Any, Literal

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import elu

from softdhn.nn.hypergraph import operators
from softdhn.nn.hypergraph.batch import Batch
from softdhn.nn.hypergraph.matrix import Matrix, as_tensor
from softdhn.nn.layers import BatchNorm, Dropout
from softdhn.nn.networks.base import require_positive

Layer = Literal["gcn", "gat", "sgc", "graphsage", "chebnet", "gin"]

HEADS = 8  # of GAT's hidden layers, which are that many times `hidden` wide
# These move values before they apply weights, which is slow on thousands of words.
_NARROWED_FIRST = ("graphsage", "chebnet", "gin")


class LinkLayers(nn.Module):
    """From a row of features per hyperedge to a row of `outputs`, following links both ways.

    Args:
        layers: How many links away it looks. For "sgc" there is no activation between them.
        input_dropout: The share of the features that is dropped in training.
        batch_norm: Normalise before each activation.
    """

    def __init__(
        self,
        layer: Layer,
        inputs: int,
        hidden: int,
        outputs: int,
        layers: int,
        dropout: float,
        input_dropout: float = 0,
        batch_norm: bool = False,
    ) -> None:
        super().__init__()
        require_positive(layers=layers)
        self.layer, self.dropout = layer, Dropout(dropout)
        self.input_dropout = Dropout(input_dropout)
        self.activation = elu if layer == "gat" else torch.relu

        width = hidden * HEADS if layer == "gat" else hidden
        widths = [outputs] if layer == "sgc" else [*[width] * (layers - 1), outputs]
        first = hidden if layer in _NARROWED_FIRST else widths[0]
        self.first = nn.Parameter(nn.init.xavier_uniform_(torch.empty(inputs, first)))
        self.convolutions = nn.ModuleList(
            _convolution(layer, *pair, layers, dropout, is_last=depth == len(widths))
            for depth, pair in enumerate(zip([first, *widths], widths, strict=False), 1)
        )
        if layer in ("gcn", "gat"):  # `first` does that job, on sparse features too
            self.convolutions[0].lin = _Skipped()
        norm = BatchNorm if batch_norm else nn.Identity
        self.norms = nn.ModuleList(map(norm, widths[:-1]))

    def forward(self, batch: Batch, x: Tensor | Matrix) -> Tensor:
        links = batch.memo(_links, self.layer)
        if isinstance(x, Matrix) and self.training and self.input_dropout.p:
            h = x.thinned_times(self.first, self.input_dropout)
        else:
            h = x @ self.first
        first, *later = self.convolutions
        h = first(h, links)
        for norm, convolution in zip(self.norms, later, strict=True):
            h = convolution(self.dropout(self.activation(norm(h))), links)
        return h


class _Skipped(nn.Identity):
    """Stands in for a PyG layer's own weights, which have been applied already."""

    def reset_parameters(self) -> None:
        """PyG calls this on a layer's parts."""


def ignored_by(layer: Layer, layers: int) -> list[str]:
    """Which of `hidden` and `dropout` have no effect, for lack of a hidden layer."""
    if layer != "sgc" and layers > 1:
        return []
    if layer in _NARROWED_FIRST:
        return ["dropout"]
    return ["hidden"] if layer == "gat" else ["hidden", "dropout"]  # GAT drops attention too


def links_reached(layer: Layer, layers: int) -> list[str]:
    """ChebConv counts degrees itself, so there the farthest neighbours need all their links."""
    return ["links"] * (layers + (layer == "chebnet"))


def _convolution(
    layer: Layer, inputs: int, outputs: int, hops: int, dropout: float, is_last: bool
) -> Any:
    from torch_geometric import nn as pyg

    if layer == "gcn":
        return pyg.GCNConv(inputs, outputs, normalize=False)
    if layer == "gat":
        heads = 1 if is_last else HEADS
        return pyg.GATConv(inputs, outputs // heads, heads, dropout=dropout)
    if layer == "sgc":  # Â^hops (X Θ), where SGConv would move the wide X
        return pyg.APPNP(hops, alpha=0, normalize=False)
    if layer == "graphsage":
        return pyg.SAGEConv(inputs, outputs)
    if layer == "chebnet":
        return pyg.ChebConv(inputs, outputs, K=2)
    return pyg.GINConv(pyg.MLP([inputs, inputs, outputs], norm=None))


def _links(batch: Batch, layer: Layer) -> Tensor:
    """In the form that is fastest for the layer: a sparse matrix, or a list of pairs."""
    links = batch.hypergraph.undirected_links
    if layer in ("gat", "chebnet"):
        return torch.from_numpy(np.stack(links.nonzero())).long().to(batch.device)
    if layer in ("gcn", "sgc"):
        links = operators.along_links(batch.hypergraph)
    return as_tensor(links).to(batch.device)

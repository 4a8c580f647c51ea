"""A stack of ordinary graph layers, over the links between hyperedges."""

from itertools import pairwise
from typing import Literal

import numpy as np
import torch
from scipy.sparse import csr_array
from torch import Tensor, nn
from torch.nn.functional import elu

from softdhn.nn.hypergraph import operators
from softdhn.nn.hypergraph.batch import Batch
from softdhn.nn.hypergraph.matrix import Matrix
from softdhn.nn.hypergraph.structure import Hypergraph
from softdhn.nn.layers import BatchNorm, Dropout, InputDropout, require_positive

Layer = Literal["gcn", "gat", "sgc", "graphsage", "chebnet", "gin"]

# These move values before they apply weights, which is slow on thousands of words. So the
# features are first narrowed to `hidden` columns.
_NARROWED_FIRST = ("graphsage", "chebnet", "gin")


class LinkLayers(nn.Module):
    """From a row of features per hyperedge to a row of `outputs`, following links both ways.

    Args:
        layer: Which of PyTorch Geometric's layers.
        hidden: The width between layers. For "gat", that of each head.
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
        from softdhn.nn.pyg_layers import GAT_HEADS, convolution, remove_projection

        super().__init__()
        require_positive(layers=layers)
        self.layer = layer
        self.dropout = Dropout(dropout)
        self.input_dropout = InputDropout(input_dropout)
        self.activation = elu if layer == "gat" else torch.relu

        width = hidden * GAT_HEADS if layer == "gat" else hidden
        widths = [outputs] if layer == "sgc" else [*[width] * (layers - 1), outputs]
        first_width = hidden if layer in _NARROWED_FIRST else widths[0]
        self.first = nn.Parameter(nn.init.xavier_uniform_(torch.empty(inputs, first_width)))
        self.convolutions = nn.ModuleList(
            convolution(layer, *pair, layers, dropout, is_last=depth == len(widths))
            for depth, pair in enumerate(pairwise([first_width, *widths]), 1)
        )
        if layer in ("gcn", "gat"):  # `first` is that layer's Θ, and takes sparse features too
            remove_projection(self.convolutions[0])
        norm = BatchNorm if batch_norm else nn.Identity
        self.norms = nn.ModuleList(map(norm, widths[:-1]))

    def forward(self, batch: Batch, x: Tensor | Matrix) -> Tensor:
        links = _links(batch, self.layer)
        h = self.input_dropout.times(x, self.first)
        first, *later = self.convolutions
        h = first(h, *links)
        for norm, convolution in zip(self.norms, later, strict=True):
            h = self.dropout(self.activation(norm(h)))
            h = convolution(h, *links)
        return h


def ignored_by(layer: Layer, layers: int) -> list[str]:
    """Which of `hidden` and `dropout` have no effect, for lack of a hidden layer."""
    if layer != "sgc" and layers > 1:
        return []
    if layer in _NARROWED_FIRST:
        return ["dropout"]
    return ["hidden"] if layer == "gat" else ["hidden", "dropout"]  # GAT drops attention too


def links_reached(layer: Layer, layers: int) -> list[str]:
    """The steps that such a stack adds to a network's `reach`."""
    # ChebConv counts degrees itself, so the farthest neighbours need all their links too.
    return ["links"] * (layers + 1 if layer == "chebnet" else layers)


def _links(batch: Batch, layer: Layer) -> tuple[Tensor, Tensor] | tuple[Matrix]:
    """The links as the layer takes them: a list of pairs with weights, or a constant matrix."""
    if layer in ("gat", "chebnet"):
        return batch.memo(_weighted_pairs)
    if layer == "graphsage":
        return (batch.operator(operators.mean_over_links),)
    if layer == "gin":
        return (batch.operator(_sum_over_links),)
    return (batch.operator(operators.along_links, "both"),)


def _weighted_pairs(batch: Batch) -> tuple[Tensor, Tensor]:
    links = batch.hypergraph.weighted.undirected_links.tocoo()
    edge_index = torch.from_numpy(np.stack(links.coords)).long().to(batch.device)
    return edge_index, batch.tensor(links.data)


def _sum_over_links(hypergraph: Hypergraph) -> csr_array:
    return hypergraph.weighted.undirected_links

"""PyTorch Geometric's convolutions, as `LinkLayers` uses them. PyG takes seconds to import.

Those that only multiply by a constant take it as a `Matrix`, in place of `edge_index`. That keeps
its transpose for the backward pass, works under autocast, and can repeat exactly on a GPU.
"""

from typing import Optional

from torch import Tensor, nn
from torch.nn import functional
from torch_geometric import nn as pyg
from torch_geometric.typing import OptTensor
from torch_geometric.utils import softmax

from softdhn.nn.hypergraph.matrix import Matrix

GAT_HEADS = 8  # in each hidden layer, as in the GAT paper


def _multiply(_: nn.Module, links: Matrix, x: Tensor | tuple[Tensor, Tensor], **__: None) -> Tensor:
    sources = x[0] if isinstance(x, tuple) else x
    return links @ sources


class MatrixGCNConv(pyg.GCNConv):
    propagate = _multiply


class MatrixAPPNP(pyg.APPNP):
    propagate = _multiply


class MatrixSAGEConv(pyg.SAGEConv):
    propagate = _multiply


class MatrixGINConv(pyg.GINConv):
    propagate = _multiply


class WeightedGATConv(pyg.GATConv):
    """Takes the links' weights as `edge_attr`. A neighbour's attention is in proportion to its."""

    def edge_update(
        self,
        alpha_j: Tensor,
        alpha_i: Tensor,
        edge_attr: Tensor,
        index: Tensor,
        ptr: OptTensor,
        dim_size: Optional[int],  # noqa: UP045 (PyG reads this signature, and cannot read `|`)
    ) -> Tensor:
        scores = functional.leaky_relu(alpha_j + alpha_i, self.negative_slope)
        attention = softmax(scores + edge_attr.log()[:, None], index, ptr, dim_size)
        return functional.dropout(attention, self.dropout, self.training)


def convolution(
    layer: str, inputs: int, outputs: int, hops: int, dropout: float, is_last: bool
) -> nn.Module:
    """One layer of that kind. Only "sgc" reads `hops`, and only "gat" the last two arguments."""
    if layer == "gcn":
        return MatrixGCNConv(inputs, outputs, normalize=False)
    if layer == "gat":
        heads = 1 if is_last else GAT_HEADS
        return WeightedGATConv(inputs, outputs // heads, heads, dropout=dropout, fill_value=1.0)
    if layer == "sgc":  # Â^hops (X Θ), where SGConv would move the wide X
        return MatrixAPPNP(hops, alpha=0, normalize=False)
    if layer == "graphsage":
        return MatrixSAGEConv(inputs, outputs)
    if layer == "chebnet":
        return pyg.ChebConv(inputs, outputs, K=2)
    return MatrixGINConv(pyg.MLP([inputs, inputs, outputs], norm=None))


def remove_projection(layer: nn.Module) -> None:
    """Makes a GCN or GAT layer take X Θ in place of X.

    PyG has no option for it, and its own Θ cannot multiply a `Matrix`. A test fails if PyG stops
    calling that weight `lin`.
    """
    layer.set_submodule("lin", _NoProjection())


class _NoProjection(nn.Identity):
    def reset_parameters(self) -> None:
        """PyG calls this on a layer's parts."""

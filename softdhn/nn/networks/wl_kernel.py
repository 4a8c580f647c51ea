"""The Weisfeiler–Lehman subtree kernel of Shervashidze et al. (JMLR 2011)."""

import numpy as np
import pandas as pd
import torch
from pandas.util import hash_array, hash_pandas_object
from scipy.sparse import csr_array
from torch import Tensor, nn

from softdhn.nn.hypergraph.batch import Batch
from softdhn.nn.hypergraph.matrix import Matrix
from softdhn.nn.hypergraph.operators import relative_weights, scaled
from softdhn.nn.networks.base import Network, Sizes
from softdhn.utils.errors import InputError

BUCKETS = 2**18  # that the colours are hashed into
MOST_FEATURES = 5000  # they are hashed as a dense table


class WLKernel(Network):
    """A linear model on the kernel's own features: a graph's counts of colours, of length 1.

    A node's first colour is its row of features. Each round then colours it by its colour and the
    multiset of its neighbours', each with its link's weight. Colours are hashes, so a new graph
    needs no stored table.
    """

    name = "wl-kernel"
    reach = ()

    def __init__(self, sizes: Sizes, rounds: int = 3) -> None:
        super().__init__()
        if rounds < 0 or sizes.hyperedge_features > MOST_FEATURES:
            raise InputError(
                f"the WL kernel takes 0 or more rounds and at most {MOST_FEATURES:,} features; "
                f"got {rounds} and {sizes.hyperedge_features:,}"
            )
        self.rounds = rounds
        self.weight = nn.Parameter(torch.zeros(BUCKETS, sizes.bins))
        self.bias = nn.Parameter(torch.zeros(sizes.bins))

    def precompute(self, whole: Batch) -> Batch:
        links = _labelled(whole.hypergraph.weighted.undirected_links)
        rows = pd.DataFrame(whole.hyperedge_features.dense().numpy())
        colours = [hash_pandas_object(rows, index=False).to_numpy()]
        for _ in range(self.rounds):
            # A sum of hashes, which wraps around, stands for the multiset.
            colours.append(hash_array(colours[-1] + links @ hash_array(~colours[-1])))
        buckets = (np.column_stack(colours) % BUCKETS).astype(np.int32).ravel()
        nodes = np.arange(len(rows), dtype=np.int32).repeat(len(colours))
        coloured = csr_array((np.ones(len(nodes)), (nodes, buckets)), (len(rows), BUCKETS))
        counts = relative_weights(whole.hypergraph) @ coloured
        lengths = np.sqrt(counts.power(2).sum(1)).clip(min=1)
        return whole.replace(vertex_features=Matrix(scaled(counts, rows=1 / lengths)))

    def forward(self, batch: Batch) -> Tensor:
        return batch.vertex_features @ self.weight + self.bias


def _labelled(links: csr_array) -> csr_array:
    """The links with a hash of each one's weight, which is 1 for a weight of 1."""
    labels = np.where(links.data == 1, np.uint64(1), hash_array(links.data))
    return csr_array((labels, links.indices, links.indptr), links.shape)

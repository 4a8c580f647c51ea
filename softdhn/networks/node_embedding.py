"""Baselines from before graph networks: embed the links, then fit a linear model."""

import warnings
import zlib
from dataclasses import replace
from functools import lru_cache
from typing import Literal

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import normalize

from softdhn.errors import InputError
from softdhn.hypergraph.batch import Batch
from softdhn.hypergraph.matrix import Matrix
from softdhn.hypergraph.structure import Hypergraph
from softdhn.networks.base import Linear, Network, Sizes, require_positive

WALK_LENGTH, WINDOW = 40, 5


class NodeEmbedding(Network):
    """A linear model on the mean embedding of a vertex's hyperedges. Features are not used.

    Args:
        kind: The Laplacian's eigenvectors, or skip-gram on random walks.
        walks: How many walks start at each node.
        p: How unlikely a walk is to step back. With p = q = 1, node2vec is DeepWalk.
        q: How unlikely it is to step away from where it was.
    """

    name = "embedding"
    reach = ()

    def __init__(
        self,
        sizes: Sizes,
        hidden: int = 128,
        kind: Literal["laplacian", "walks"] = "laplacian",
        walks: int = 10,
        p: float = 1.0,
        q: float = 1.0,
    ) -> None:
        super().__init__()
        require_positive(walks=walks, p=p, q=q)
        self.recipe = (hidden,) if kind == "laplacian" else (hidden, walks, p, q)
        self.embed = _laplacian if kind == "laplacian" else _walked
        self.output = Linear(hidden, sizes.bins)

    def precompute(self, whole: Batch) -> Batch:
        links, constants = whole.hypergraph.undirected_links, self.saved_constants
        if not links.nnz:
            raise InputError("an embedding of the links needs links, and this dataset has none")
        pattern = np.concatenate([links.indptr, links.indices]).astype("<i8")
        checksum = torch.tensor(zlib.crc32(pattern.data))
        if constants.once("links", lambda: checksum) != checksum:
            raise InputError("this checkpoint embeds the links that it was trained on; fit again")
        rows = constants.once("embedding", lambda: self.embed(whole.hypergraph, *self.recipe))
        means = whole.mean_over_hyperedges(normalize(rows))
        return replace(whole, vertex_features=Matrix(means.numpy()))

    def forward(self, batch: Batch) -> Tensor:
        return self.output(batch.vertex_features)


@lru_cache(maxsize=1)  # no label or seed enters, so the splits of a benchmark share it
def _laplacian(hypergraph: Hypergraph, width: int) -> Tensor:
    from sklearn.manifold import spectral_embedding

    count = min(width, hypergraph.hyperedge_count - 1)
    with warnings.catch_warnings(action="ignore"):  # that the graph is not connected
        rows = spectral_embedding(
            hypergraph.undirected_links.astype(float), n_components=count, random_state=0
        )
    return torch.from_numpy(np.pad(rows, [(0, 0), (0, width - count)])).float()


@lru_cache(maxsize=2)
def _walked(hypergraph: Hypergraph, width: int, walks: int, p: float, q: float) -> Tensor:
    try:
        from fastnode2vec import Graph, Node2Vec
    except ImportError as error:
        raise InputError("random walks need an extra: pip install 'softdhn[walks]'") from error

    pairs = np.transpose(hypergraph.undirected_links.nonzero()).tolist()
    graph = Graph(pairs, directed=True, weighted=False, verbose=False)
    model = Node2Vec(graph, width, WALK_LENGTH, WINDOW, p, q, seed=0)
    model.train(walks, verbose=False)
    rows = torch.zeros(hypergraph.hyperedge_count, width)  # a node with no link stays at zero
    rows[[int(node) for node in model.wv.index_to_key]] = torch.from_numpy(model.wv.vectors)
    return rows

"""Baselines from before graph networks: embed the links, then fit a linear model."""

import warnings
import zlib
from collections.abc import Collection, Mapping
from functools import lru_cache
from importlib import import_module
from typing import Any, Literal

import numpy as np
import pandas as pd
import torch
from scipy.sparse import csr_array
from torch import Tensor
from torch.nn.functional import normalize

from softdhn.nn.hypergraph.batch import Batch
from softdhn.nn.hypergraph.matrix import Matrix
from softdhn.nn.hypergraph.structure import Hypergraph
from softdhn.nn.layers import Linear, require_positive
from softdhn.nn.networks.base import Network, Sizes
from softdhn.nn.precision import in_float32
from softdhn.utils.errors import InputError

WALK_LENGTH = 40
WINDOW = 5  # of skip-gram, in steps to either side
LINE_EPOCHS = 300


class NodeEmbedding(Network):
    """A linear model on the mean embedding of a vertex's hyperedges. Features are not used.

    Args:
        kind: The Laplacian's eigenvectors, skip-gram on random walks, or LINE's two orders.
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
        kind: Literal["laplacian", "walks", "line"] = "laplacian",
        walks: int = 10,
        p: float = 1.0,
        q: float = 1.0,
    ) -> None:
        super().__init__()
        require_positive(walks=walks, p=p, q=q)
        self.embedding_options = (hidden, walks, p, q) if kind == "walks" else (hidden,)
        self.embed = {"laplacian": _laplacian, "walks": _random_walks, "line": _line}[kind]
        self.output = Linear(hidden, sizes.bins)

    @classmethod
    def ignores(cls, options: Mapping[str, Any]) -> Collection[str]:
        return () if options["kind"] == "walks" else ("walks", "p", "q")

    @in_float32()
    def precompute(self, whole: Batch) -> Batch:
        links = whole.hypergraph.weighted.undirected_links
        constants = self.saved_constants
        if not links.nnz or links.shape[0] < 3:
            raise InputError("an embedding of the links needs some, and three or more hyperedges")
        pattern = np.concatenate([links.indptr, links.indices]).astype("<i8")
        weights = links.data.astype("<f8").tobytes() if _has_weights(links) else b""
        checksum = torch.tensor(zlib.crc32(pattern.tobytes() + weights))
        if constants.once("links", lambda: checksum) != checksum:
            raise InputError(
                "this model embeds only the hyperedges and links that it was trained on; fit again"
            )
        rows = constants.once(
            "embedding", lambda: self.embed(whole.hypergraph, *self.embedding_options)
        )
        means = whole.mean_over_hyperedges(normalize(rows))
        return whole.replace(vertex_features=Matrix(means.numpy()))

    def forward(self, batch: Batch) -> Tensor:
        return self.output(batch.vertex_features)


@lru_cache(maxsize=1)  # no label or seed enters, so the splits of a benchmark share it
def _laplacian(hypergraph: Hypergraph, width: int) -> Tensor:
    from sklearn.manifold import spectral_embedding

    count = min(width, hypergraph.hyperedge_count - 2)  # the solver cannot find them all
    links = hypergraph.weighted.undirected_links.astype(float)
    with warnings.catch_warnings(action="ignore"):  # that the graph is not connected
        rows = spectral_embedding(links, n_components=count, random_state=0)
    return torch.from_numpy(np.pad(rows, [(0, 0), (0, width - count)])).float()


@lru_cache(maxsize=2)
def _random_walks(hypergraph: Hypergraph, width: int, walks: int, p: float, q: float) -> Tensor:
    library = _from_extra("walks", "fastnode2vec")
    links = hypergraph.weighted.undirected_links
    is_weighted = _has_weights(links)
    columns = [*links.nonzero(), links.data] if is_weighted else links.nonzero()
    edges = list(zip(*(column.tolist() for column in columns), strict=True))
    graph = library.Graph(edges, directed=True, weighted=is_weighted, verbose=False)
    model = library.Node2Vec(graph, width, WALK_LENGTH, WINDOW, p, q, seed=0)
    model.train(walks, verbose=False)
    rows = torch.zeros(hypergraph.hyperedge_count, width)  # a node with no link stays at zero
    rows[[int(node) for node in model.wv.index_to_key]] = torch.from_numpy(model.wv.vectors)
    return rows


@lru_cache(maxsize=1)
def _line(hypergraph: Hypergraph, width: int) -> Tensor:
    if _has_weights(hypergraph.weighted.links):
        raise InputError("line cannot use the links' weights; try node2vec, or remove them")
    library = _from_extra("line", "ensmallen")
    ends = dict(zip(("subject", "object"), hypergraph.links.nonzero(), strict=True))
    graph = library.Graph.from_pd(directed=False, edges_df=pd.DataFrame(ends).astype(str))
    orders = library.models.FirstOrderLINE, library.models.SecondOrderLINE
    halves = []
    for order, half in zip(orders, (width - width // 2, width // 2), strict=True):
        model = order(
            embedding_size=half,
            epochs=LINE_EPOCHS,
            learning_rate=0.05,
            learning_rate_decay=0.99,
            random_state=1,
            verbose=False,
        )
        # The second order also gives each node a vector as a neighbour, which is not used.
        vectors = np.reshape(model.fit_transform(graph), (-1, graph.get_number_of_nodes(), half))[0]
        halves.append(normalize(torch.from_numpy(vectors)))
    rows = torch.zeros(hypergraph.hyperedge_count, width)
    rows[[int(node) for node in graph.get_node_names()]] = torch.cat(halves, 1)
    return rows


def _has_weights(links: csr_array) -> bool:
    return bool((links.data != 1).any())


def _from_extra(extra: str, module: str) -> Any:
    """Imports a library that only one of softdhn's extras installs."""
    try:
        return import_module(module)
    except ImportError as error:
        raise InputError(f"this method needs {module}: install softdhn[{extra}]") from error

"""The filter K of the one-layer model softmax(K X Θ), kept as sparse factors."""

from functools import reduce
from operator import matmul
from typing import Literal, NamedTuple

import numpy as np
import torch
from scipy.sparse import csr_array
from scipy.sparse.linalg import aslinearoperator, svds

from softdhn.data.dataset import Dataset
from softdhn.data.encoders.features import learn_features
from softdhn.nn.hypergraph import operators
from softdhn.nn.hypergraph.matrix import Matrix
from softdhn.nn.networks.hgnn import smoothing

FilterName = Literal["gcn", "hgnn", "dhn"]

COLUMNS_AT_ONCE = 64


class Filter(NamedTuple):
    """K as the product of `factors`, and the features that it has filtered."""

    factors: list[csr_array]
    filtered: Matrix  # K X

    @classmethod
    def of(cls, name: FilterName, dataset: Dataset) -> "Filter":
        """For GCN, R Â, which on an ordinary graph is Â. For DHN, the appendix's I Â²."""
        hypergraph = dataset.hypergraph
        _, features = learn_features(dataset, dataset.card.text_weighting)
        if name == "hgnn":
            factors, x = smoothing(hypergraph), features.vertices
        elif name == "gcn":
            means = operators.mean_over_hyperedges(hypergraph)
            factors, x = [means, operators.along_links(hypergraph)], features.hyperedges
        else:
            factors = [hypergraph.incidence, *[operators.along_links(hypergraph)] * 2]
            x = features.hyperedges
        return cls(factors, x.premultiplied(*factors))

    def norm(self) -> float:
        """The largest singular value of K."""
        product = reduce(matmul, (aslinearoperator(each.astype(float)) for each in self.factors))
        if min(product.shape) == 1:  # too small for ARPACK
            thin = product if product.shape[1] == 1 else product.T
            return float(np.linalg.norm(thin @ np.ones(1)))
        return float(svds(product, 1, tol=1e-6, return_singular_vectors=False, rng=0)[0])

    def rows(self, vertices: np.ndarray) -> tuple[np.ndarray, float]:
        """Those rows of K X, and g_λ: the largest length of any row."""
        count, width = self.filtered.shape
        kept, squares = [], torch.zeros(count, dtype=torch.float64)
        for columns in torch.arange(width).split(COLUMNS_AT_ONCE):
            block = self.filtered @ (torch.arange(width)[:, None] == columns).float()
            kept.append(block[vertices])
            squares += block.square().sum(1)
        return torch.cat(kept, 1).numpy(), float(squares.max().sqrt())

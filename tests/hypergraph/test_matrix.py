import numpy as np
import pytest
import torch
from scipy.sparse import csr_array, random_array

from softdhn.hypergraph import matrix
from softdhn.hypergraph.matrix import Matrix


@pytest.mark.parametrize("factored", [False, True])
@pytest.mark.parametrize("density", [0.0, 0.1, 1.0])
def test_products_rows_and_gradients_match_dense(factored, density, monkeypatch):
    if factored:
        monkeypatch.setattr(matrix, "_affordable", lambda *_: False)
    first, second = (random_array(s, density=0.2, format="csr", rng=0) for s in [(9, 12), (12, 15)])
    features = random_array((15, 6), density=density, format="csr", rng=1)
    rows = np.array([1, 4, 8])
    product = Matrix(features).premultiplied(first, second).rows(rows)
    expected = torch.tensor((first @ second @ features).toarray()[rows], dtype=torch.float32)

    weight = torch.arange(12.0).view(6, 2).requires_grad_()
    torch.testing.assert_close(product.dense(), expected)
    gradients = (
        torch.autograd.grad((x @ weight).square().sum(), weight) for x in (product, expected)
    )
    torch.testing.assert_close(*gradients)


def test_a_product_that_would_fill_in_stays_factored():
    size = 20_000
    column = csr_array(np.ones((size, 1)))
    words = csr_array((np.ones(size), (np.arange(size), np.arange(size))))
    product = Matrix(words).premultiplied(column, column.T.tocsr())
    assert sum(factor.size for factor in product._factors) <= 2 * size
    assert (product @ torch.ones(size, 1)).unique().tolist() == [size]


def test_first_use_in_inference_mode_does_not_break_training():
    constant, weight = Matrix(np.eye(3)), torch.ones(3, 1, requires_grad=True)
    with torch.inference_mode():
        constant.dense()
    (constant.dense() @ weight).sum().backward()
    assert weight.grad.tolist() == [[1], [1], [1]]

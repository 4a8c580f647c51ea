import numpy as np
import pytest
import torch
from scipy.sparse import csr_array, random_array

from softdhn.nn.hypergraph import matrix
from softdhn.nn.hypergraph.matrix import LazyMatrix, Matrix, blank
from softdhn.utils import cache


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
    assert sum(factor.size for factor in product.factors) <= 2 * size
    assert (product @ torch.ones(size, 1)).unique().tolist() == [size]


def test_first_use_in_inference_mode_does_not_break_training():
    constant, weight = Matrix(np.eye(3)), torch.ones(3, 1, requires_grad=True)
    with torch.inference_mode():
        constant.dense()
    (constant.dense() @ weight).sum().backward()
    assert weight.grad.tolist() == [[1], [1], [1]]


@pytest.mark.parametrize("density", [0, 0.05, 0.9])
def test_a_product_in_blocks_is_the_dense_one(density, monkeypatch):
    monkeypatch.setattr("softdhn.nn.hypergraph.matrix.ENTRIES_AT_ONCE", 40)
    random = np.random.RandomState(0)
    left, right = random.randn(31, 20) * (random.rand(31, 20) < density), random.randn(20, 2, 3)
    product = Matrix(csr_array(left)).times_into(torch.tensor(right).float(), blank(31, 2, 3))
    assert product.numpy() == pytest.approx(np.tensordot(left, right, 1), abs=1e-5)


def test_a_lazy_matrix_computes_only_the_rows_asked_for_and_keeps_them():
    values, asked = torch.arange(20.0).view(10, 2), []

    def compute(index):
        asked.extend(index.tolist())
        return values[index]

    some = LazyMatrix(compute, torch.arange(10), 2).rows(np.array([7, 2, 5])).rows(np.array([0, 2]))
    assert (some.shape, asked) == ((2, 2), [])
    assert torch.equal(torch.cat([*some.blocks(1)]), values[[7, 5]])
    assert (some @ torch.ones(2, 1)).tolist() == [[29], [21]]
    assert asked == [7, 5]


def test_a_matrix_on_disk_gives_the_same_in_blocks_and_after_its_pages_are_released(
    monkeypatch, tmp_path
):
    monkeypatch.setattr(cache, "LARGE_ARRAY", 0)
    monkeypatch.setattr(matrix, "STREAMED_ENTRIES", 5 * 40)
    values = np.random.RandomState(0).randn(900, 5).astype(np.float32)
    on_disk = Matrix(cache.DiskCache(tmp_path / "a/b").get(lambda: values))
    assert cache.is_mapped(on_disk.factors[0])
    right = torch.randn(5, 3)
    for index in (np.arange(0, 900, 7), np.array([850, 3, 3, 400, 899]), np.arange(0)):
        assert np.array_equal(on_disk.rows(index).factors[0], values[index])
        torch.testing.assert_close(on_disk @ right, torch.from_numpy(values) @ right)
    on_disk.take(slice(30, 90)).zero_()  # a copy
    assert np.array_equal(on_disk.take(slice(None)), values)


def test_a_sparse_product_may_be_changed_in_place():
    weight = torch.ones(9, 2, requires_grad=True)
    (Matrix(csr_array(np.eye(9))) @ weight).mul_(3).sum().backward()
    assert weight.grad.unique().tolist() == [3]

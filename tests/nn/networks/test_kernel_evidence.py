"""mix-dhn's kernel regression, against scikit-learn's."""

import numpy as np
import pytest
import torch
from sklearn.kernel_ridge import KernelRidge as Reference
from torch.nn.functional import normalize

from softdhn.nn.networks.mix_dhn import kernel_evidence
from softdhn.nn.networks.mix_dhn.kernel_evidence import RIDGE_PENALTY, SHARPNESS, KernelRidge


def points_and_targets(seed, count=25):
    random = torch.Generator().manual_seed(seed)
    points = normalize(torch.randn(count, 6, generator=random))
    return points, torch.randn(count, 3, generator=random)


def kernel(points, others):
    return (SHARPNESS * (points @ others.T - 1)).exp()


@pytest.mark.parametrize("seed", range(3))
def test_with_few_points_it_is_exact_and_leaves_each_one_out(seed, monkeypatch):
    monkeypatch.setattr(kernel_evidence, "JITTER", 1e-6)
    monkeypatch.setattr(kernel_evidence, "ROWS_AT_ONCE", 7)
    points, targets = points_and_targets(seed)
    new, _ = points_and_targets(seed + 100)
    # For points of length 1, exp(s (cosine − 1)) is exp(−s/2 distance²).
    reference = Reference(alpha=RIDGE_PENALTY, kernel="rbf", gamma=SHARPNESS / 2)
    regression = KernelRidge(points, targets)

    predicted = kernel(new, regression.landmarks) @ regression.weights
    np.testing.assert_allclose(predicted, reference.fit(points, targets).predict(new), atol=1e-3)
    for row, left_out in enumerate(regression.left_out_predictions()):
        others = np.arange(len(points)) != row
        (expected,) = reference.fit(points[others], targets[others]).predict(points[[row]])
        np.testing.assert_allclose(left_out, expected, atol=1e-3)


def test_with_more_points_than_landmarks_none_sees_its_own_target(monkeypatch):
    monkeypatch.setattr(kernel_evidence, "LANDMARKS", 8)
    points, targets = points_and_targets(0)
    before = KernelRidge(points, targets)
    assert before.landmarks.shape == (8, 6)
    changed = targets.clone()
    changed[3] += 5
    moved = KernelRidge(points, changed).left_out_predictions() - before.left_out_predictions()
    assert moved[3].abs().max() < 1e-5 < moved.abs().max()


def test_points_that_are_all_alike_get_the_mean():
    points = normalize(torch.ones(kernel_evidence.LANDMARKS, 4))
    predicted = KernelRidge(points, torch.ones(len(points), 1)).left_out_predictions()
    np.testing.assert_allclose(predicted, 1, atol=0.01)

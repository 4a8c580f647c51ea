import pytest
import torch
from scipy.stats import entropy

from softdhn import SinkhornLoss, uniform_cost
from softdhn.nn.losses.kl import KLLoss
from softdhn.nn.losses.smoothness import smoothness_penalty
from tests.samples import dense_parts, random_batch


def test_kl_matches_scipy_and_is_finite_at_empty_bins():
    logits = torch.tensor([[0.1, 2, -1], [200, -200, 0]], dtype=torch.float64, requires_grad=True)
    target = torch.tensor([[0.5, 0.5, 0], [0, 1, 0]], dtype=torch.float64, requires_grad=True)
    values = KLLoss("none")(logits, target)
    assert values.tolist() == pytest.approx(entropy(target.data, logits.data.softmax(1), axis=1))
    assert all(
        grad.isfinite().all() for grad in torch.autograd.grad(values.sum(), [logits, target])
    )


@pytest.mark.parametrize("loss", [KLLoss(), SinkhornLoss(uniform_cost(3, 5), 0.5)])
def test_smoothness_is_the_mean_over_memberships(loss):
    batch = random_batch()
    incidence = dense_parts(batch)[0]
    torch.manual_seed(0)
    logits = torch.randn(len(incidence), 3, dtype=torch.float64, requires_grad=True)
    terms = [
        loss(logits[vertex], logits[incidence[:, hyperedge] > 0].softmax(1).mean(0))
        for vertex, hyperedge in incidence.nonzero()
    ]

    def penalty(logits):
        return smoothness_penalty(loss, logits, batch)

    torch.testing.assert_close(penalty(logits), torch.stack(terms).mean())
    assert torch.autograd.gradcheck(penalty, logits, atol=1e-4)

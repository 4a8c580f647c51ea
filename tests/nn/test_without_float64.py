"""The losses and the metrics on a device that has no float64, simulated on the CPU."""

import pytest
import torch

from softdhn import SinkhornLoss, histogram_metrics, ordinal_cost, uniform_cost
from softdhn.nn.losses.kl import KLLoss
from tests.nn.devices import META, MacMode, OnAMac
from tests.nn.losses.reference import histograms

COSTS = {"uniform": uniform_cost(5, 3), "ordinal": ordinal_cost(range(5))}
COSTS["general"] = COSTS["ordinal"].sqrt()


@pytest.fixture(autouse=True)
def mac(monkeypatch):
    for module in ("losses.sinkhorn", "losses.costs", "metrics"):
        monkeypatch.setattr(f"softdhn.nn.{module}.float64_device", lambda _: torch.device("cpu"))
    with MacMode():
        yield


def test_the_simulation_refuses_float64():
    with pytest.raises(AssertionError, match="no float64"):
        torch.ones(2).to(META).double()


@pytest.mark.parametrize(
    "loss",
    [
        *(SinkhornLoss(cost) for cost in COSTS.values()),
        lambda z, y, weight: SinkhornLoss(debiased=True)(
            z, y, ordinal_cost(y[0].cumsum(0)), weight
        ),
        lambda z, y, weight: SinkhornLoss(power=2)(z, y, y[:, None] * y[:, :, None], weight),
        KLLoss(),
    ],
    ids=[*COSTS, "learned positions", "per row", "kl"],
)
def test_a_loss_and_its_gradients_stay_on_the_device(loss):
    results = []
    for device in ("cpu", META):
        inputs = [histograms(4, seed).float().requires_grad_() for seed in (0, 1)]
        logits, target = (each.to(device) for each in inputs)
        value = loss(logits, target, weight=torch.arange(4.0).to(device))
        results.append([value.cpu(), *torch.autograd.grad(value.cpu(), inputs)])
    assert isinstance(value, OnAMac)
    torch.testing.assert_close(*results)


@pytest.mark.parametrize("cost", COSTS.values(), ids=COSTS)
def test_the_metrics_take_histograms_from_the_device(cost):
    inputs = histograms(4).float(), histograms(4, seed=1).float(), torch.arange(4.0)
    expected = histogram_metrics(cost.float())(*inputs)
    metrics = histogram_metrics(cost.float().to(META))
    torch.testing.assert_close(metrics(*(each.to(META) for each in inputs)), expected)

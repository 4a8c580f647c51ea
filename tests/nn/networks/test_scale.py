import tracemalloc

import numpy as np
import pandas as pd
import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode

from softdhn import dataset_from_frames
from softdhn.nn.layers import Dropout
from softdhn.training.fit import Fit
from tests.samples import EACH_NETWORK_AND_LOSS

MEMBERS = 20_000


class LargestTensor(TorchDispatchMode):
    entries = 0

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        result = operation(*args, **(kwargs or {}))
        if isinstance(result, torch.Tensor):
            stored = result.numel() if result.layout == torch.strided else result._nnz()
            self.entries = max(self.entries, stored)
        return result


@pytest.fixture(scope="module")
def crowd():
    ids = np.arange(MEMBERS)
    return dataset_from_frames(
        pd.DataFrame({"hyperedge": "all", "vertex": ids}),
        vertices=pd.DataFrame({"vertex": ids, "size": ids % 7}),
        labels=pd.DataFrame({"vertex": ids, "x": ids % 2, "y": 1}),
    )


@pytest.mark.parametrize("method", EACH_NETWORK_AND_LOSS)
def test_memory_is_linear_in_the_size_of_a_hyperedge(crowd, method):
    tracemalloc.start()  # sees NumPy's and SciPy's arrays
    try:
        with LargestTensor() as largest:
            run = Fit.from_options({"method": method}, crowd)
            example = next(iter(run.data.train_dataloader()))
            step = run.module.training_step(example, 0)
            assert step["loss"].isfinite() if step else method in ("prior", "propagation")
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert largest.entries <= 16 * 16 * MEMBERS  # hidden width × the members that one attends to
    assert peak < MEMBERS**2 / 4


@pytest.mark.parametrize("share", [0.1, 0.5, 0.9])
def test_dropout_drops_its_share_and_keeps_the_mean(share):
    torch.manual_seed(0)
    dropped = Dropout(share)(torch.ones(33_333, 7))
    assert (dropped == 0).float().mean(0).tolist() == pytest.approx([share] * 7, abs=0.01)
    assert dropped.mean().item() == pytest.approx(1, abs=0.02)

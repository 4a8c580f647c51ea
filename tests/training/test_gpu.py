"""Whole fits on a GPU, beside the same on the CPU."""

import numpy as np
import pandas as pd
import pytest
import torch
from lightning.pytorch.callbacks import LambdaCallback

import softdhn
from softdhn.models.config import resolve
from softdhn.training.fit import Fit
from softdhn.training.trainer import WORKER_NUMBER, new_trainer
from tests.models.problems.counts.samples import generated_ratings, rated
from tests.nn.devices import needs_gpu
from tests.samples import METHODS, small_frames

DATASET = softdhn.dataset_from_frames(**small_frames())
ON_GPU = {"trainer.accelerator": "gpu"}


def trained(method, options, dataset=DATASET, callbacks=(), ckpt_path=None):
    given = {"method": method, "trainer.max_epochs": 10} | options
    fit = Fit.from_options(given, dataset, ckpt_path)
    fit.train(callbacks)
    return fit


def shares(fit):
    fit.save("fit.ckpt")
    return softdhn.load_model("fit.ckpt").predict(fit.problem.dataset).select_dtypes("number")


@pytest.fixture
def deterministic():
    """Lightning's option is a setting of the whole process, which it never takes back."""
    yield ON_GPU | {"trainer.deterministic": True}
    torch.use_deterministic_algorithms(False)


@pytest.mark.parametrize(
    ("worker", "devices", "expected"), [(None, 1, 0), ("1", 1, 1), ("5", 1, 2), ("1", [2], 2)]
)
def test_workers_take_simulated_gpus_in_turn(monkeypatch, worker, devices, expected):
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 3)
    if worker:
        monkeypatch.setenv(WORKER_NUMBER, worker)
    trainer = new_trainer(
        resolve({"trainer": {"accelerator": "gpu", "devices": devices}}), {}, logged=False
    )
    assert trainer.strategy.root_device == torch.device("cuda", expected)


@needs_gpu
@pytest.mark.parametrize(
    ("method", "learn_from"),
    [(method, "vertices") for method in METHODS]
    + [(method, kind) for method in ("kl-dhn", "mix-dhn") for kind in ("hyperedges", "counts")],
)
def test_a_gpu_gives_the_cpus_scores(method, learn_from):
    dataset = rated(generated_ratings()[0]) if learn_from == "counts" else DATASET
    options = {"data.learn_from": learn_from}
    if method not in ("prior", "propagation"):
        options["model.dropout"] = 0  # each device draws other random numbers
    on_cpu, _ = trained(method, options, dataset).results()
    on_gpu, _ = trained(method, options | ON_GPU, dataset).results()
    assert on_gpu["test/mse_x100"] == pytest.approx(on_cpu["test/mse_x100"], rel=0.02)


@needs_gpu
@pytest.mark.parametrize("method", ["soft-dhn", "mix-dhn"])
@pytest.mark.parametrize("precision", ["64-true", "bf16-mixed", "16-mixed"])
def test_each_precision_learns_the_same_on_a_gpu(method, precision):
    options = ON_GPU | {"model.dropout": 0, "trainer.max_epochs": 30}
    expected = shares(trained(method, options))
    found = shares(trained(method, options | {"trainer.precision": precision}))
    assert np.abs(found - expected).to_numpy().mean() < 0.03


@needs_gpu
@pytest.mark.parametrize("method", METHODS)
def test_a_deterministic_fit_repeats(method, deterministic):
    demo = softdhn.load_dataset("demo")  # large enough for the order of a sum to show
    first, second = (trained(method, deterministic, demo) for _ in range(2))
    assert first.results()[0] == second.results()[0]
    pd.testing.assert_frame_equal(shares(first), shares(second), check_exact=True)


@needs_gpu
def test_a_resumed_fit_ends_as_an_unbroken_one(deterministic, tmp_path):
    last = tmp_path / "last.ckpt"
    saving = LambdaCallback(on_train_end=lambda trainer, _: trainer.save_checkpoint(last))
    trained("soft-dhn", deterministic | {"trainer.max_epochs": 4}, callbacks=[saving])
    resumed = trained("soft-dhn", deterministic, ckpt_path=last)
    assert resumed.history.curves == trained("soft-dhn", deterministic).history.curves

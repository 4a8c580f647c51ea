"""Mini-batches, sampling, chunks, shares of processes, and the memory check."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import torch

from softdhn import InputError, dataset_from_frames
from softdhn.models import batching, outcome
from softdhn.models.batching import Footprint
from softdhn.models.outcome import write_tables
from softdhn.nn.losses.smoothness import smoothness_penalty
from softdhn.training import datamodule
from softdhn.training.fit import Fit
from tests.samples import METHODS, small_frames

DATASET = dataset_from_frames(**small_frames())
TRAINABLE = [method for method in METHODS if method not in ("prior", "propagation")]


def built(**options):
    return Fit.from_options({"trainer.max_epochs": 3, **options}, DATASET)


def gradient(run, examples):
    run.module.eval()
    loss = sum(run.module.training_step(example, 0)["loss"] for example in examples) / len(examples)
    return torch.autograd.grad(loss, list(run.module.parameters()))


def test_the_mini_batches_of_an_epoch_add_up_to_the_full_batch():
    full, small = built(), built(**{"data.batch_size": 10})
    examples = list(small.data.train_dataloader())
    assert [len(example) for example in examples] == [9] * 7
    expected = gradient(full, list(full.data.train_dataloader()))
    torch.testing.assert_close(gradient(small, examples), expected, atol=1e-4, rtol=1e-3)


@pytest.mark.parametrize(("labels", "processes"), [(63, 2), (2, 3)])
@pytest.mark.parametrize("method", ["soft-dhn", "otr-mlp", "mix-dhn"])
def test_the_mean_gradient_of_uneven_shares_is_the_whole_one(method, labels, processes):
    run = built(method=method, **{"data.train_size": labels})
    expected, shares = gradient(run, list(run.data.train_dataloader())), []
    for rank in range(processes):
        run.data.trainer = SimpleNamespace(
            global_rank=rank, world_size=processes, current_epoch=0, lightning_module=None
        )
        shares += run.data.train_dataloader()
    assert sum(len(example) for example in shares) == labels
    torch.testing.assert_close(gradient(run, shares), expected, atol=1e-4, rtol=1e-3)


@pytest.mark.parametrize("method", TRAINABLE)
def test_every_method_trains_every_weight_on_sampled_mini_batches(method):
    run = built(method=method, data={"batch_size": 32, "neighbours": 1}, model={"smoothness": 0})
    # DDP stops on a weight that gets no gradient, and so does this.
    gradients = gradient(run, list(run.data.train_dataloader()))
    named = zip(dict(run.module.network.named_parameters()), gradients, strict=True)
    idle = [name for name, each in named if not (each.isfinite().all() and each.any())]
    assert idle == (["vertex.shift"] if method == "mix-dhn" else [])  # it needs ordered bins


@pytest.mark.parametrize("method", ["soft-edhnn", "soft-hyper-sagnn", "mix-dhn"])
def test_the_penalty_covers_every_real_membership(method):
    run = built(method=method, **{"model.smoothness": 2})
    module, whole, train = (
        run.module.eval(),
        run.module.predictor.batcher.whole,
        run.problem.split.train,
    )
    logits = module(whole)
    expected = module.loss(logits[train], torch.from_numpy(DATASET.labels[train]))
    real = whole.replace(hypergraph=DATASET.hypergraph)
    expected += 2 * smoothness_penalty(module.loss, logits, real)
    (example,) = run.data.train_dataloader()
    torch.testing.assert_close(module.training_step(example, 0)["loss"], expected)


def test_predictions_in_pieces_are_the_same_files(monkeypatch, tmp_path):
    run, files = built(), []
    for cells in (10**6, 40):
        for module in (batching, outcome):
            monkeypatch.setattr(module, "SHARES_AT_ONCE", cells)
        assert write_tables(run.outcome(), tmp_path) == 90
        files.append((pd.read_csv("predictions.csv"), pd.read_parquet("predictions.parquet")))
    assert len(list(run.outcome().predictions)) == 7
    for whole, in_pieces in zip(*files, strict=True):
        pd.testing.assert_frame_equal(whole, in_pieces, atol=1e-6)


def test_each_epoch_has_other_batches_and_the_seed_repeats_them():
    def curves():
        options = {"data.batch_size": 20, "data.neighbours": 2, "model.dropout": 0}
        run = built(**options, **{"model.lr": 1e-12})
        run.train()
        return pd.DataFrame(run.history.curves)

    first = curves()
    assert first["train/loss"].round(5).nunique() == 3
    assert first["val/mse_x100"].round(5).nunique() == 1  # scoring never samples
    pd.testing.assert_frame_equal(curves(), first, check_exact=True)


def test_the_footprint_is_what_the_backward_pass_keeps():
    run = built(method="kl-mlp", **{"model.hidden": 100, "model.dropout": 0})
    batcher = run.module.predictor.batcher
    footprint = Footprint.from_probe(batcher.network, batcher.probe())
    assert footprint.on(batcher.whole) == 90 * 100 * 4


@pytest.fixture
def memory(monkeypatch):
    def leave(free):
        for module in (batching, datamodule):
            monkeypatch.setattr(module, "available_on", lambda _: free)

    monkeypatch.setattr(batching, "SMALL_HYPERGRAPH", 0)
    return leave


@pytest.mark.parametrize("method", ["soft-dhn", "soft-edhnn", "mix-dhn"])
def test_short_of_memory_scoring_runs_in_chunks_with_the_same_results(method, memory):
    roomy = built(method=method)
    expected = roomy.outcome().frame(), roomy.evaluate("test")
    memory(roomy.module.predictor.batcher.footprint.on(roomy.module.predictor.batcher.whole) / 2)
    tight = built(method=method)
    assert 2 < len(tight.module.predictor.batcher.chunks(np.arange(90))) < 90
    pd.testing.assert_frame_equal(tight.outcome().frame(), expected[0], atol=1e-5)
    assert tight.evaluate("test") == pytest.approx(expected[1], abs=1e-4)


def test_a_step_that_cannot_fit_is_refused_and_the_option_that_it_names_helps(memory):
    memory(10_000)
    with pytest.raises(InputError, match=r"needs at least .* --data.batch_size"):
        built().train()
    with pytest.raises(InputError, match=r"--model.smoothness 0"):
        built(**{"model.smoothness": 1, "data.batch_size": 4}).train()
    run = built(**{"data.batch_size": 4, "data.neighbours": 3, "trainer.max_epochs": 1})
    run.train()
    assert run.history.best_epoch == 1

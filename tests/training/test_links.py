"""Predicting links."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch

import softdhn
from softdhn.data.splits import draw_link_split
from softdhn.training.fit import Fit
from tests.samples import links_of, small_frames

DATASET = softdhn.dataset_from_frames(**small_frames())


def pair_set(pairs):
    return {frozenset(pair) for pair in np.transpose(pairs).tolist()}


@pytest.mark.parametrize("redraw", [0, 1])
def test_the_parts_divide_the_links_and_the_absent_pairs_are_absent(redraw):
    train, val, test = draw_link_split(DATASET, 0, redraw, None, None)
    linked = pair_set(DATASET.hypergraph.links.nonzero())
    present = [pair_set(pairs) for pairs in (train, val.present, test.present)]
    assert (set.union(*present), sum(map(len, present))) == (linked, len(linked))
    assert [round(len(part) / len(linked), 2) for part in present] == pytest.approx(
        [0.85, 0.05, 0.1], abs=0.011
    )
    absent = pair_set(val.absent) | pair_set(test.absent)
    assert len(absent - linked) == len(linked) - train.shape[1]
    assert {len(pair) for pair in absent} == {2}
    np.testing.assert_array_equal(test, draw_link_split(DATASET, 0, 0, None, None).test)


@pytest.mark.parametrize("columns", [["hyperedge", "text"], ["hyperedge"]], ids=["words", "bare"])
def test_held_out_links_reach_neither_the_training_graph_nor_the_features(columns):
    frames = small_frames()
    frames["hyperedges"] = frames["hyperedges"][columns]
    run = Fit.from_options({"method": "gae"}, softdhn.dataset_from_frames(**frames))
    (training,) = run.data.train_dataloader()
    batch, present = training.inputs, training.present
    assert pair_set(batch.hypergraph.undirected_links.nonzero()) == pair_set(present)
    assert not pair_set(present) & (
        pair_set(run.problem.split.test.present) | pair_set(run.problem.split.val.present)
    )

    ids = run.problem.dataset.hyperedges
    frames["links"] = pd.DataFrame(
        {"source": ids[present[0].numpy()], "target": ids[present[1].numpy()]}
    )
    without = Fit.from_options(
        {"method": "gae", "data.all_labels": True}, softdhn.dataset_from_frames(**frames)
    )
    expected = without.module.predictor.batcher.whole
    torch.testing.assert_close(
        batch.hyperedge_features.dense(), expected.hyperedge_features.dense()
    )


@pytest.mark.parametrize("method", ["gae", "vgae"])
def test_the_scores_are_those_of_the_codes_at_the_best_epoch(method):
    run = Fit.from_options({"method": method, "trainer.max_epochs": 15}, DATASET)
    run.train()
    assert run.evaluate("val")["val/auc"] == max(epoch["val/auc"] for epoch in run.history.curves)
    (batch,) = run.data.test_dataloader()
    codes = run.module.eval()(batch.inputs).detach()
    hits, misses = ((codes[a] * codes[b]).sum(1) for a, b in (batch.present, batch.absent))
    precisions = [(hits >= hit).sum() / (torch.cat([hits, misses]) >= hit).sum() for hit in hits]
    expected = [(hits[:, None] > misses).float().mean().item(), np.mean(precisions)]
    assert list(run.evaluate("test").values()) == pytest.approx(expected, abs=1e-6)


def test_fit_suggests_missing_links_and_a_checkpoint_repeats_it(
    softdhn_cli, refused, folder, store
):
    fit = ["fit", "--method", "vgae", "--data.dataset", folder, "--trainer.max_epochs", 30]
    printed = softdhn_cli(*fit, "--out", "out")
    suggested = pd.read_parquet("out/predictions.parquet")
    pairs = set(zip(suggested["source"], suggested["target"], strict=True))
    assert len(pairs) == 5 * 150
    assert not {frozenset(pair) for pair in pairs} & set(map(frozenset, links_of(DATASET)))
    assert (suggested["source"] != suggested["target"]).all()
    topics = (suggested[end].str[1:].astype(int) % 3 for end in ("source", "target"))
    assert np.equal(*topics).mean() > 0.5

    saved = ["--ckpt_path", "out/best.ckpt"]
    (auc,) = (line for line in printed.splitlines() if "AUC" in line)
    assert auc in softdhn_cli("test", *saved)
    softdhn_cli("predict", *saved)
    assert Path("predictions.csv").read_text() == Path("out/predictions.csv").read_text()
    assert "may have seen" in refused("test", *saved, "--data.split", 1)
    assert "not made by" in refused("test", *saved, "--model.network", "mlp")


def test_benchmark_and_tune_prefer_the_higher_auc(softdhn_cli, refused, folder, store):
    quick = ["--trainer.max_epochs", 5, "--out", "out"]
    benchmark = ["benchmark", "--datasets", folder, "--splits", 1, *quick, "--methods", "gae"]
    printed = softdhn_cli(*benchmark, "vgae")
    assert f"{pd.read_csv('out/results.csv')['auc'].max():.3f} *" in printed
    assert "higher is better" in printed
    assert "cannot be compared" in refused(*benchmark, "prior")

    printed = softdhn_cli("tune", "gae", "--data.dataset", folder, "--trials", 3, *quick)
    scores = [run.data.metrics.get("objective", 0) for run in store.search_runs(["1"])]
    assert f"{max(scores):.4f}" in printed


@pytest.mark.parametrize(
    ("options", "links", "message"),
    [
        ({}, 0, "needs some"),
        ({"data.train_size": 500}, None, "500 training"),
        ({"data.calibration_size": 10}, None, "calibration_size would have no effect"),
    ],
)
def test_what_cannot_be_split_is_refused(options, links, message):
    frames = small_frames()
    frames["links"] = frames["links"][:links]
    with pytest.raises(softdhn.InputError, match=message):
        Fit.from_options({"method": "gae", **options}, softdhn.dataset_from_frames(**frames))

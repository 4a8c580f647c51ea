from typing import get_args

import numpy as np
import pandas as pd
import pytest
import torch
from scipy.sparse import csr_array
from torch.nn.functional import normalize

from softdhn import dataset_from_frames, load_dataset
from softdhn.nn.hypergraph.matrix import Matrix
from softdhn.nn.losses.kl import KLLoss
from softdhn.nn.losses.sinkhorn import SinkhornLoss
from softdhn.nn.networks.base import Constants
from softdhn.nn.networks.mix_dhn.features import reduce_features
from softdhn.nn.networks.mix_dhn.folds import FOLDS, Folds
from softdhn.nn.networks.mix_dhn.inputs import HyperedgeInputs
from softdhn.nn.networks.mix_dhn.network import Ingredient, MixDHN
from softdhn.training.fit import Fit
from tests.samples import (
    SIZES,
    assert_pruning_is_exact,
    dense_parts,
    random_batch,
    randomised,
    root_normalised,
    small_frames,
    with_label_table,
)
from tests.samples import row_normalised as mean


def dense_evidence(batch, labels):
    """The nine pieces of evidence from `labels`, with dense matrices and one view."""
    incidence, links, _, x = dense_parts(batch)
    known, bins = labels.any(1), labels.shape[1]
    linked = root_normalised((links + links.T).clamp(max=1) + torch.eye(len(links)))
    shared = mean(incidence.T) @ mean(incidence)
    prior = mean(labels.sum(0, keepdim=True) + 1 / bins)
    witnesses = incidence[known].sum(0)[:, None]
    seen = witnesses[:, 0] > 0

    def pagerank(steps, restart, link_share):
        walk = (1 - restart) * (link_share * linked + (1 - link_share) * shared)
        return walk.matrix_power(steps) + restart * sum(map(walk.matrix_power, range(steps)))

    def fitted(guess):
        guess = mean(guess)
        for _ in range(5):
            ratios = (labels[known] + 1e-3) / (mean(incidence[known]) @ guess + 1e-3)
            guess = mean(guess * (mean(incidence[known].T) @ ratios.log()).exp())
        return guess

    members = fitted(prior.expand(len(x), -1)) * seen[:, None]
    arrived = pagerank(30, 0.02, 0.5) @ members
    own = x - x.mean(0)
    smooth = normalize(pagerank(10, 0.1, 0.9) @ own)
    gram = smooth[seen].T @ smooth[seen] + 15 * torch.eye(x.shape[1])
    regressed = prior + smooth @ gram.inverse() @ smooth[seen].T @ (members[seen] - prior)
    regressed = mean(regressed.clamp(min=0.05 / bins))
    inferred = fitted((arrived + 1e-4 * prior) * regressed / prior)
    near = pagerank(3, 0.3, 0.5) @ (inferred * (0.1 + 0.9 * seen[:, None]))
    likeness = own @ (mean(inferred.T) @ own).T
    likeness = likeness - likeness.mean(1, keepdim=True)
    resembled = (likeness / likeness.square().mean().sqrt()).softmax(1)
    pieces = [members, arrived, regressed, inferred, near, linked @ inferred, shared @ inferred]
    return torch.stack([*pieces, resembled, linked @ resembled]), prior


def batch_with(bins, seed=0, **counts):
    batch = random_batch(seed, **counts)
    shares = np.random.RandomState(seed).dirichlet([3 / bins] * bins, len(batch.known_labels))
    labels = torch.from_numpy(shares).float() * batch.known_labels.any(1, keepdim=True)
    return batch.replace(known_labels=labels)


# The views are computed all together, four at a time, and one at a time in two blocks of columns.
@pytest.mark.parametrize(("bins", "ordered"), [(3, False), (3, True), (15, True), (70, False)])
def test_each_vertex_gets_the_dense_formula_on_the_labels_outside_its_fold(bins, ordered):
    batch = batch_with(bins, seed=bins + ordered, vertices=24, memberships=60)
    network = randomised(MixDHN(SIZES._replace(bins=bins, ordered=ordered)))
    folds = Folds.from_batch(batch)
    prepared, (incidence, *_) = network.precompute(batch), dense_parts(batch)
    view_of = torch.full([24], FOLDS)
    view_of[folds.vertices] = torch.from_numpy(folds.folds)
    views = [
        dense_evidence(batch, batch.known_labels * ((view_of != view) | (view == FOLDS))[:, None])
        for view in range(FOLDS + 1)
    ]
    faint = 0.02 * torch.stack([pieces for pieces, _ in views]).sum(3).mean((0, 2))[:, None, None]

    logits = network(prepared)
    for vertex in incidence.any(1).nonzero()[:, 0].tolist():
        pieces, prior = views[view_of[vertex]]
        pieces = pieces[:, incidence[vertex] > 0]
        shares = mean((pieces + faint * prior).flatten(0, 1)).view_as(pieces).permute(1, 2, 0)
        inputs = prepared.around(np.array([vertex]), network.reach).hyperedge_features.dense()
        _, gaps, context, *others = inputs.split(network.widths, 1)
        torch.testing.assert_close(gaps, (shares - prior.T).mT.flatten(1), atol=1e-4, rtol=0)

        ratios = ((shares + 0.05 / bins) / (prior.T + 0.05 / bins)).log()
        each, shared = torch.cat([ratios, shares - prior.T], 2), network.shared
        hidden = (shared.evidence(each) + shared.context(context)[:, None]).relu()
        scores = each @ shared.direct + hidden @ shared.score.weight[0]
        scores += views[FOLDS][1].log() + network.mlp(torch.cat([gaps, context, *others], 1))
        x = batch.vertex_features.dense()
        x, degree = normalize(x - x.mean(0))[vertex], incidence[vertex].sum(0, keepdim=True)
        x = torch.cat([x, (degree.log1p() - 2) / 4])
        tilt = 0.3 * x @ network.vertex.each
        if ordered:  # one number moves mass from the low bins to the high ones, evenly in the log
            tilt += 1.5 * (x @ network.vertex.shift) * (2 * torch.arange(bins) / (bins - 1) - 1)
        expected = mean(scores.softmax(1).mean(0, keepdim=True) * tilt.exp())[0]
        torch.testing.assert_close(logits[vertex].softmax(0), expected, atol=2e-3, rtol=0)


@pytest.mark.parametrize("bins", [3, 40])
def test_saved_constants_and_small_blocks_give_the_same_logits(bins, monkeypatch):
    batch = batch_with(bins, vertices=24, memberships=60)
    network = randomised(MixDHN(SIZES._replace(bins=bins)))
    expected = network(network.precompute(batch))
    monkeypatch.setattr("softdhn.nn.hypergraph.matrix.KEPT_ENTRIES", 0)
    monkeypatch.setattr("softdhn.nn.hypergraph.matrix.ENTRIES_AT_ONCE", 100)
    monkeypatch.setattr(f"{MixDHN.__module__}.ROWS_AT_ONCE", 5)
    monkeypatch.setattr(f"{HyperedgeInputs.__module__}.COLUMNS_TOGETHER", 4 * bins)
    with torch.no_grad():
        torch.testing.assert_close(network(network.precompute(batch)), expected, atol=1e-3, rtol=0)


@pytest.mark.parametrize("bins", [3, 33])
def test_a_training_vertex_is_never_predicted_from_its_own_label(bins):
    batch, sizes = batch_with(bins, vertices=24, memberships=70), SIZES._replace(bins=bins)

    def inputs_of_each(labels):
        prepared = MixDHN(sizes).precompute(batch.replace(known_labels=labels))
        parts = (prepared.around(np.array([v]), MixDHN.reach) for v in range(24))
        features = ((part.vertex_features, part.hyperedge_features) for part in parts)
        return [torch.cat([each.dense().flatten() for each in pair]) for pair in features]

    before = inputs_of_each(batch.known_labels)
    for vertex in range(0, 24, 2 if bins == 3 else 8):
        labels = batch.known_labels.clone()
        labels[vertex] = torch.eye(bins)[2]
        after = inputs_of_each(labels)
        torch.testing.assert_close(after[vertex], before[vertex], atol=1e-5, rtol=0)
        if batch.hypergraph.vertex_degrees[vertex]:
            assert max((a - b).abs().sum() for a, b in zip(after, before, strict=True)) > 0.1


def test_no_topic_and_no_label_outside_training_reaches_the_inputs():
    def built(frames):
        run = Fit.from_options(
            {"method": "mix-dhn", "data.calibration_size": 9}, dataset_from_frames(**frames)
        )
        whole = run.module.predictor.batcher.whole
        return run, [
            whole.hyperedge_features.dense(),
            whole.vertex_features.dense(),
            whole.known_labels,
        ]

    run, from_topics = built(frames := small_frames())
    changed = with_label_table(frames)
    is_training = changed["labels"]["vertex"].isin(
        run.problem.dataset.vertices[run.problem.split.train]
    )
    changed["labels"].loc[~is_training, ["x", "y", "z"]] = [0, 0, 1]
    changed["hyperedges"] = changed["hyperedges"].assign(topic="x")
    torch.testing.assert_close(built(changed)[1], from_topics, atol=0, rtol=0)


@pytest.mark.parametrize(
    "omit", [[], *([part] for part in get_args(Ingredient)), get_args(Ingredient)]
)
def test_a_pruned_batch_gives_the_same_logits_and_gradients(omit):
    network = randomised(MixDHN(SIZES, omit=omit))
    whole = network.precompute(random_batch(vertices=60, hyperedges=70, memberships=120))
    assert_pruning_is_exact(network, whole, np.array([0, 5, 6, 59]))


def test_reduced_features_keep_the_leading_singular_values():
    random = np.random.RandomState(0)
    dense = random.randn(60, 4) @ random.randn(4, 30) + random.randn(60, 30) / 100
    factored = Matrix(csr_array(np.eye(60)[::-1]), dense[::-1].copy())
    values = np.linalg.svd(
        reduce_features(factored, 4, Constants(), "x").rows(slice(None)), compute_uv=False
    )
    assert values == pytest.approx(np.linalg.svd(dense - dense.mean(0))[1][:4], rel=1e-3)


def trained(frames, **options):
    run = Fit.from_options({"method": "mix-dhn", **options}, dataset_from_frames(**frames))
    run.train()
    return run


def test_the_loss_follows_the_bins_and_weight_decay_the_number_of_labels():
    topics, ratings = (
        Fit.from_options(
            {"method": "mix-dhn", "data.train_size": size}, dataset_from_frames(**frames)
        )
        for size, frames in [
            (10, small_frames()),
            (40, small_frames() | {"bin_positions": [1, 2, 3]}),
        ]
    )
    assert (type(topics.module.loss), type(ratings.module.loss)) == (KLLoss, SinkhornLoss)
    decays = [
        run.module.configure_optimizers().defaults["weight_decay"] for run in (topics, ratings)
    ]
    assert decays == [2 / 10, 2 / 40]


def test_a_vertex_in_no_hyperedge_is_predicted_from_its_own_features():
    ids = np.arange(300)
    frames = {
        "members": pd.DataFrame({"hyperedge": ["only"], "vertex": [0]}),
        "vertices": pd.DataFrame({"vertex": ids, "sign": ids % 2}),
        "labels": pd.DataFrame({"vertex": ids, "even": 1 - ids % 2, "odd": ids % 2}),
        "as_written": ["sign"],
    }
    assert trained(frames).evaluate("test")["test/top_bin_accuracy"] == 1


@pytest.mark.parametrize("labels", [1, 3])
def test_it_trains_on_fewer_labels_than_folds(labels):
    run = trained(small_frames(), **{"data.train_size": labels, "trainer.max_epochs": 3})
    assert run.outcome().frame()[["x", "y", "z"]].sum(axis=1).tolist() == pytest.approx([1] * 90)


def test_on_cora(real_data):
    dataset, errors = load_dataset("cora"), []
    for split in range(3):
        run = Fit.from_options({"method": "mix-dhn", "data.split": split}, dataset)
        run.train()
        errors.append(run.evaluate("test")["test/mse_x100"])
    assert np.mean(errors) < 1.7


def test_the_hyperedges_histograms_are_kept_only_while_the_weights_stay(monkeypatch):
    monkeypatch.setattr("softdhn.nn.networks.mix_dhn.network.MANY_HYPEREDGES", 0)
    network = randomised(MixDHN(SIZES))
    whole = network.precompute(random_batch())
    for seed in (0, 0, 1):
        expected = randomised(network, seed)(whole)
        with torch.no_grad():
            torch.testing.assert_close(network(whole), expected)

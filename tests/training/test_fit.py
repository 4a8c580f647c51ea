from itertools import cycle

import numpy as np
import pandas as pd
import pytest
import torch

from softdhn import InputError, dataset_from_frames, load_dataset
from softdhn.training.fit import Fit
from tests.samples import METHODS, small_frames, with_label_table


def trained(frames, method="soft-dhn", epochs=4, **options):
    given = {"method": method, "trainer.max_epochs": epochs, **options}
    run = Fit.from_options(given, dataset_from_frames(**frames))
    run.train()
    return run


def shares(run):
    return run.outcome().frame()[run.problem.bins.names].to_numpy()


@pytest.mark.parametrize("method", METHODS)
def test_test_labels_and_row_order_change_nothing(method):
    frames = with_label_table(small_frames())
    predictions = trained(frames, method).outcome().frame()
    labels = frames["labels"].copy()
    in_test = labels["vertex"].isin(predictions.query("split == 'test'")["vertex"])
    labels.loc[in_test, ["x", "y", "z"]] = [0, 0, 1]
    changed = frames | {"labels": labels}
    shuffled = {name: frame.sample(frac=1, random_state=0) for name, frame in changed.items()}
    pd.testing.assert_frame_equal(
        trained(shuffled, method).outcome().frame(), predictions, check_exact=True
    )


def test_another_seed_gives_other_weights():
    assert not np.allclose(*(shares(trained(small_frames(), seed_everything=k)) for k in (0, 1)))


# Each method is tried with and without links, and with and without text.
OPPOSITES = [[], ["links", "text"]], [["links"], ["text"]]


@pytest.mark.parametrize(
    ("method", "lacking"),
    [(method, lacking) for method, pair in zip(METHODS, cycle(OPPOSITES)) for lacking in pair],
    ids=str,
)
def test_awkward_structures_give_finite_histograms(method, lacking):
    frames = with_label_table(small_frames())
    assert frames["members"]["hyperedge"].nunique() < 150  # some have no members
    assert (frames["members"]["hyperedge"].value_counts() == 1).any()
    frames["vertices"] = pd.DataFrame({"vertex": ["in no hyperedge", "zzz"]})
    frames["labels"].loc[len(frames["labels"])] = ["zzz", 1, 1, 0]
    if "links" in lacking:
        del frames["links"]
    if "text" in lacking:
        del frames["hyperedges"]["text"]
    predicted = shares(trained(frames, method, epochs=2, **{"data.train_size": 0.85}))
    assert predicted.sum(1) == pytest.approx(np.ones(92))


@pytest.mark.parametrize(
    ("card", "monitor"),
    [
        ({}, "val/mse_x100"),
        ({"bin_positions": [1, 2, 4]}, "val/w1"),
        ({"cost": [[0, 1, 1], [1, 0, 3], [2, 1, 0]]}, "val/w1"),
    ],
)
def test_the_weights_kept_are_the_best_on_validation(card, monitor):
    run = trained(small_frames() | card, epochs=25, **{"model.lr": 0.5})
    curve = [epoch[monitor] for epoch in run.history.curves]
    assert run.history.best_epoch == np.argmin(curve) + 1 < 25
    assert run.evaluate("val")[monitor] == pytest.approx(min(curve))


def test_scores_are_those_of_the_predictions():
    run = trained(small_frames())
    labels, test = run.problem.dataset.labels, run.problem.split.test
    scores = run.evaluate("test")
    assert scores["test/mse_x100"] == pytest.approx(
        100 * ((shares(run) - labels)[test] ** 2).mean()
    )
    prior_error = 100 * ((labels[run.problem.split.train].mean(0) - labels[test]) ** 2).mean()
    assert scores["test/prior/mse_x100"] == pytest.approx(prior_error)


def test_with_no_validation_the_last_epoch_is_kept():
    run = trained(small_frames(), **{"data.train_size": 1.0, "data.val_size": 0})
    assert (run.history.best_epoch, run.evaluate("test")) == (4, {})


def test_smoothness_draws_the_members_of_a_hyperedge_together():
    def spread(smoothness):
        run = trained(small_frames(), "kl-mlp", 40, **{"model.smoothness": smoothness})
        pairs = (
            run.problem.dataset.hypergraph.incidence @ run.problem.dataset.hypergraph.members
        ).tocoo()
        predicted = shares(run)
        return np.abs(predicted[pairs.row] - predicted[pairs.col]).mean()

    assert spread(50) < spread(0) / 2


def test_a_users_callback_can_watch_the_validation_score():
    options = {"monitor": "val/mse_x100", "min_delta": 100, "patience": 2}
    callbacks = [{"class_path": "EarlyStopping", "init_args": options}]
    run = trained(small_frames(), epochs=50, trainer={"callbacks": callbacks})
    assert len(run.history.curves) == 3


def test_a_loss_that_is_not_a_number_stops_the_run():
    run = Fit.from_options({}, dataset_from_frames(**small_frames()))
    torch.nn.init.constant_(run.module.network.bias, np.nan)
    with pytest.raises(InputError, match=r"diverged.*epoch 1"):
        run.train()


def test_a_dataset_with_no_labels_is_refused():
    with pytest.raises(InputError, match="no labelled vertex"):
        Fit.from_options({}, dataset_from_frames(small_frames()["members"]))


def test_a_dataset_with_one_bin_is_refused():
    frames = small_frames()
    frames["hyperedges"]["topic"] = "x"
    with pytest.raises(InputError, match="two or more bins"):
        trained(frames)


def test_soft_dhn_on_cora(real_data):
    dataset, errors = load_dataset("cora"), []
    for split in range(3):
        run = Fit.from_options({"data.split": split}, dataset)
        run.train()
        errors.append(run.evaluate("test")["test/mse_x100"])
    assert np.mean(errors) < 2.6

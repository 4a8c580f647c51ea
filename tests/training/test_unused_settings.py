"""A setting that was given is obeyed or refused."""

from contextlib import suppress
from functools import partial
from pathlib import Path

import pytest
import torch
import yaml

import softdhn
from softdhn import HistogramModule, HypergraphDataModule, InputError
from softdhn.models.config import resolve
from softdhn.training.fit import Fit
from tests.samples import plain_trainer, small_frames, with_label_table

TOPICS = softdhn.dataset_from_frames(**small_frames())
COUNTS = softdhn.dataset_from_frames(**with_label_table(small_frames()))
STARS = softdhn.dataset_from_frames(**with_label_table(small_frames()), bin_positions=[1, 2, 4])
CHANGES = {
    "model.hidden": 6,
    "model.dropout": 0.2,
    "model.cost": [[0, 5, 1], [5, 0, 2], [1, 2, 0]],
    "model.eta": 1.1,
    "model.epsilon": 4.0,
    "model.power": 2.0,
    "model.smoothness": 3.0,
    "model.lr": 0.1,
    "model.shrinkage": 50.0,
    "data.batch_size": 30,
    "data.train_size": 40,
}
SGD = {"class_path": "torch.optim.SGD", "init_args": {"lr": 0.5}}


def predicted(options, dataset):
    fit = Fit.from_options({"trainer.max_epochs": 2, "data.val_size": 0} | options, dataset)
    fit.train()
    return fit.outcome().frame()


@pytest.mark.parametrize(
    ("options", "dataset", "obeyed"),
    [
        ({}, TOPICS, 11),
        ({}, STARS, 10),
        ({"data.learn_from": "counts"}, COUNTS, 7),
        ({"method": "propagation"}, TOPICS, 1),
        ({"method": "sgc"}, TOPICS, 5),
        ({"method": "kl-hgnn", "model.options.layers": 1, "model.optimizer": SGD}, TOPICS, 4),
        ({"model.loss": "torch.nn.CrossEntropyLoss"}, TOPICS, 7),
        ({"method": "gae"}, TOPICS, 5),
    ],
)
def test_each_setting_changes_the_predictions_or_is_refused(options, dataset, obeyed):
    unchanged, accepted = predicted(options, dataset), []
    for name, value in CHANGES.items():
        with suppress(InputError):
            assert not predicted(options | {name: value}, dataset).equals(unchanged), name
            accepted.append(name)
    assert len(accepted) == obeyed, accepted


@pytest.mark.parametrize(
    ("options", "name"),
    [
        ({"method": "otr-mlp", "data.neighbours": 2}, "data.neighbours"),
        ({"data.learn_from": "counts", "data.calibration_size": 20}, "data.calibration_size"),
        ({"data.all_labels": True, "data.val_size": 9}, "data.val_size"),
        ({"model.options": {"hops": 0, "direction": "forward"}}, "model.options.direction"),
        ({"method": "laplacian", "model.options.q": 2}, "model.options.q"),
    ],
)
def test_the_refusal_names_the_setting(options, name):
    with pytest.raises(InputError, match=f"^{name} would have no effect"):
        Fit.from_options(options, STARS)


def test_a_size_that_the_split_column_fixes_is_refused():
    frames = small_frames()
    marks = frames["members"][["vertex"]].drop_duplicates().assign(split=["train", "val"] * 45)
    with pytest.raises(InputError, match="marks the val vertices"):
        Fit.from_options(
            {"data.val_size": 5}, softdhn.dataset_from_frames(**frames, vertices=marks)
        )


class Reachless(softdhn.Network):
    def __init__(self, sizes):
        super().__init__()
        self.weight = torch.nn.Parameter(torch.zeros(sizes.vertex_features, sizes.bins))

    def forward(self, batch):
        return batch.vertex_features @ self.weight


@pytest.mark.parametrize(
    ("model", "data"),
    [
        ({"loss": softdhn.SinkhornLoss(softdhn.uniform_cost(3, 5)), "epsilon": 1}, {}),
        ({"optimizer": partial(torch.optim.SGD, lr=1), "lr": 0.5}, {}),
        ({"network": Reachless, "hidden": 5}, {}),
        ({"network": Reachless}, {"neighbours": 2}),
    ],
)
def test_a_setting_that_ones_own_part_ignores_is_refused_under_any_trainer(model, data):
    with pytest.raises(InputError, match="would have no effect"):
        plain_trainer().fit(HistogramModule(**model), HypergraphDataModule(TOPICS, **data))


def test_a_stored_config_runs_whatever_it_spells_out(softdhn_cli, refused, folder, store):
    options = {"method": "kl-dhn", "model.epsilon": 0.7, "trainer.max_epochs": 1}
    stored = resolve(options | {"data.dataset": "small"}).as_config()
    Path("stored.yaml").write_text(yaml.safe_dump(stored))
    fit = ["fit", "--config", "stored.yaml", "--out", "out"]
    assert "the config's model.epsilon has no effect" in softdhn_cli(*fit)
    assert "model.eta would have no effect" in refused(*fit, "--model.eta", 3)
    for command in ("fit", "test", "predict"):
        later = [command, "--ckpt_path", "out/best.ckpt", "--out", command]
        assert "epsilon" not in softdhn_cli(*later)
    assert "model.lr would have no effect" in refused(*later, "--model.lr", 1)


@pytest.mark.parametrize("change", [{"model.lr": 0.5}, {"model.optimizer": "torch.optim.SGD"}])
def test_a_change_that_a_resumed_optimiser_would_drop_is_refused(change):
    scheduler = {"class_path": "torch.optim.lr_scheduler.StepLR", "init_args": {"step_size": 1}}
    trainer = plain_trainer(1)
    trainer.fit(HistogramModule(scheduler=scheduler), HypergraphDataModule(TOPICS))
    trainer.save_checkpoint("last.ckpt")
    with pytest.raises(InputError, match="the resumed optimiser keeps its own"):
        Fit.from_options(change | {"trainer.max_epochs": 2}, TOPICS, Path("last.ckpt")).train()


def test_a_node_that_has_no_class_does_not_change_the_task():
    nodes = small_frames()["hyperedges"]
    nodes.loc[50:, "topic"] = None
    members = nodes[["hyperedge"]].assign(vertex=nodes["hyperedge"])
    graph = softdhn.dataset_from_frames(members, hyperedges=nodes)
    assert Fit.from_options({"method": "gcn"}, graph).problem.unit == "vertices"


def test_a_reach_that_is_too_short_is_refused():
    class Linked(softdhn.Network):
        def __init__(self, sizes, reach):
            super().__init__()
            self.weight = torch.nn.Parameter(torch.zeros(sizes.hyperedge_features, sizes.bins))
            self.reach = reach

        def forward(self, batch):
            linked = batch.along_links(batch.hyperedge_features @ self.weight)
            return batch.mean_over_hyperedges(linked)

    def fit(reach):
        module = HistogramModule(network=partial(Linked, reach=reach))
        plain_trainer().fit(module, HypergraphDataModule(TOPICS))

    fit(["hyperedges", "links"])
    with pytest.raises(InputError, match="Linked looks further than its reach"):
        fit(["hyperedges"])

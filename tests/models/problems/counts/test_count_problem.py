from pathlib import Path

import lightning
import numpy as np
import pandas as pd
import pytest
import torch
from lightning.pytorch.callbacks import ModelCheckpoint
from scipy.stats import wasserstein_distance
from sklearn.metrics import log_loss

import softdhn
from softdhn.data.extending import extend_dataset
from softdhn.training.fit import Fit
from softdhn.utils.errors import InputError
from tests.files import metrics_in
from tests.models.problems.counts.samples import (
    STARS,
    fitted,
    generated_ratings,
    labels_table,
    rated,
    shares_of,
)
from tests.samples import EACH_NETWORK_AND_LOSS, small_frames, write_folder

MEMBERS, _ = generated_ratings()


@pytest.mark.parametrize("method", EACH_NETWORK_AND_LOSS)
def test_held_out_ratings_change_no_prediction(method):
    genres = pd.DataFrame({"vertex": MEMBERS["vertex"].unique()})
    genres["text"] = [f"genre{number % 7}" for number in range(len(genres))]
    first = fitted(dataset := rated(MEMBERS, vertices=genres), method, epochs=1)
    train = first.problem.parts["train"]
    pairs = zip(dataset.hyperedges[train.raters], dataset.vertices[train.vertices], strict=True)
    is_train = pd.MultiIndex.from_frame(MEMBERS.iloc[:, :2].astype(str)).isin(list(pairs))
    changed = MEMBERS.assign(rating=MEMBERS["rating"].where(is_train, MEMBERS["rating"] % 5 + 1))
    second = fitted(rated(changed, vertices=genres), method, epochs=1)
    assert 0.6 < is_train.mean() < 0.8
    np.testing.assert_array_equal(shares_of(first.outcome()), shares_of(second.outcome()))
    pd.testing.assert_frame_equal(*(pd.DataFrame(f.outcome().radii) for f in (first, second)))
    assert first.problem.feature_source.hypergraph.incidence.nnz == is_train.sum()


def test_the_scores_are_those_of_single_ratings():
    metrics, outcome = (fit := fitted(rated(MEMBERS))).results()
    test = fit.problem.parts["test"]
    shares = shares_of(outcome)[test.vertices]
    assert metrics["test/log_loss"] == pytest.approx(log_loss(test.bins, shares, labels=range(5)))
    ranked = ((shares.cumsum(1) - (test.bins[:, None] <= range(5))) ** 2).sum(1) / 4
    assert metrics["test/rps"] == pytest.approx(ranked.mean())
    assert metrics["test/accuracy"] == pytest.approx(np.mean(shares.argmax(1) == test.bins))


def test_the_prior_method_is_the_printed_baseline():
    metrics, outcome = (fit := fitted(rated(MEMBERS), "prior")).results()
    assert metrics["test/log_loss"] == pytest.approx(metrics["test/prior/log_loss"])
    own, priors = fit.problem.parts["train"].table.toarray(), outcome.record.priors
    smoothed = own + priors["strength"][0] * np.array(priors["mean"])
    np.testing.assert_allclose(shares_of(outcome), smoothed / smoothed.sum(1, keepdims=True))


@pytest.mark.parametrize("form", ["raters", "counts beside the raters", "counts alone"])
def test_it_nears_the_truth_and_knows_its_error(form):
    members, truth = generated_ratings(items=1500, raters=200, most=30)
    tables = {"labels": labels_table(members), "bin_positions": STARS.tolist()}
    if form != "raters":
        members = members.drop(columns="rating")
    if form == "counts alone":
        members = members.drop_duplicates("vertex").assign(hyperedge="all")
    dataset = softdhn.dataset_from_frames(members, **tables)
    metrics, outcome = fitted(dataset, epochs=30, all_labels=True).results()

    def distances(outcome):
        pairs = zip(shares_of(outcome), truth, strict=True)
        return np.array([wasserstein_distance(STARS, STARS, *pair) for pair in pairs])

    errors, baseline = (
        distances(outcome),
        distances(fitted(dataset, "prior", all_labels=True).outcome()),
    )
    assert errors.mean() < (0.75 if form == "raters" else 0.9) * baseline.mean()
    true_error = 100 * np.mean((shares_of(outcome) - truth) ** 2)
    assert metrics["expected/mse_x100"] == pytest.approx(true_error, rel=0.3)
    least = 0.83 if form == "counts beside the raters" else 0.87  # as docs/results.md says
    assert least < np.mean(errors <= outcome.radii["radius"]) < 0.97


def test_unordered_bins_gain_from_the_network():
    """Only the hyperedges' words tell the vertices apart, and only a network reads them."""
    frames, random = small_frames(vertices=600, hyperedges=900), np.random.RandomState(0)
    truth = 0.05 + 0.85 * np.eye(3)[np.arange(600) % 3]
    labels = pd.DataFrame([random.multinomial(2, row) for row in truth], columns=list("xyz"))
    labels["vertex"] = [f"a{number}" for number in range(600)]
    frames["hyperedges"] = frames["hyperedges"].drop(columns="topic")
    metrics = fitted(softdhn.dataset_from_frames(**frames, labels=labels), epochs=60).evaluate(
        "test"
    )
    assert metrics["test/log_loss"] < 0.85 * metrics["test/prior/log_loss"]
    assert "test/rps" not in metrics


def test_huge_counts_are_believed():
    random = np.random.RandomState(0)
    truth = random.dirichlet([1] * 4, 50)
    labels = pd.DataFrame((truth * 1e10).round(), columns=list("abcd")).assign(vertex=range(50))
    members = pd.DataFrame({"hyperedge": "all", "vertex": range(50)})
    outcome = fitted(dataset := softdhn.dataset_from_frames(members, labels=labels)).outcome()
    np.testing.assert_allclose(shares_of(outcome), dataset.labels, atol=1e-4)
    assert outcome.radii["radius"].max() < 1e-4


@pytest.mark.draws
def test_the_command_reports_and_predicts_from_new_ratings(softdhn_cli, refused, store):
    card = "bin_positions: [1, 2, 3, 4, 5]\n"
    write_folder(Path("old"), {"members": MEMBERS, "labels": labels_table(MEMBERS)})
    Path("old/dataset.yaml").write_text(card)
    printed = softdhn_cli(
        *["fit", "--data.dataset", "old", "--data.learn_from", "counts", "--out", "fit"],
        *["--trainer.max_epochs", 3, "--data.batch_size", 50],
    )
    for said in ("Log loss (main metric)", "smoothed counts", "few held-out", "expect a W₁"):
        assert said in printed
    assert "few held-out" in Path("fit/report.html").read_text()
    assert metrics_in("fit")["expected/mse_x100"] > 0
    written = pd.read_parquet("fit/predictions.parquet")
    pd.testing.assert_frame_equal(softdhn.predict("fit/best.ckpt"), written)

    # This batch has new items, a new rater, and only two of the five stars.
    rows = [(rater, *pair) for rater in ("0", "1", "x") for pair in (("bad", 1), ("good", 5))]
    pd.DataFrame(rows, columns=["user", "item", "rating"]).to_csv("new.csv", index=False)
    softdhn_cli("data", "import", "ratings", "new.csv", "--out", "new")
    softdhn_cli("predict", "--ckpt_path", "fit/best.ckpt", "--data.dataset", "new", "--out", "p")
    bad, good = pd.read_csv("p/predictions.csv").iloc[:, 2:].to_numpy() @ STARS
    assert bad < 3 < 3.6 < good
    assert len(pd.read_csv("p/radii.csv")) == 2
    assert "run `fit` on it" in refused(
        "test", "--ckpt_path", "fit/best.ckpt", "--data.dataset", "new"
    )


@pytest.mark.parametrize("has_ratings", [True, False])
def test_a_model_predicts_for_a_vertex_with_no_rating(has_ratings):
    members = MEMBERS if has_ratings else MEMBERS.drop(columns="rating")
    tables = {"labels": labels_table(MEMBERS), "bin_positions": STARS.tolist()}
    fit = fitted(dataset := softdhn.dataset_from_frames(members, **tables), all_labels=True)
    assert bool(fit.module.predictor.batcher.inputs.hypergraph.incidence.nnz) == has_ratings
    new = pd.DataFrame({"hyperedge": ["0", "1"], "vertex": "new"})
    overall = MEMBERS["rating"].value_counts(normalize=True).sort_index()
    for later in (extend_dataset(dataset, new), softdhn.dataset_from_frames(new)):
        last = fit.module.model.predict(later).iloc[-1]
        assert last[:2].tolist() == ["new", "unlabelled"]
        np.testing.assert_allclose(last[2:].astype(float), overall, atol=0.1)


def test_a_plain_trainer_and_its_checkpoint():
    data = softdhn.HypergraphDataModule(dataset := rated(MEMBERS), learn_from="counts")
    keep = ModelCheckpoint("kept", monitor="val/log_loss")
    quiet = {"logger": False, "enable_progress_bar": False, "enable_model_summary": False}
    trainer = lightning.Trainer(max_epochs=3, callbacks=[keep], **quiet)
    trainer.fit(softdhn.HistogramModule("kl-dhn"), data)
    (scores,) = trainer.test(datamodule=data, ckpt_path="best", verbose=False)
    shares = softdhn.load_model(keep.best_model_path).predict(dataset).iloc[:, 2:].to_numpy()
    test = data.problem.parts["test"]
    own = log_loss(test.bins, shares[test.vertices], labels=range(5))
    assert scores["test/log_loss"] == pytest.approx(own, rel=1e-5)


def test_a_split_column_holds_out_whole_vertices():
    ids = MEMBERS["vertex"].unique()
    marks = pd.DataFrame({"vertex": ids, "split": np.resize(["train", "train", "test"], len(ids))})
    fit = fitted(rated(MEMBERS, vertices=marks))
    assert fit.problem.sizes["test"] == MEMBERS["vertex"].isin(ids[2::3]).sum()
    assert set(fit.outcome().frame()["split"][2::3]) == {"test"}


@pytest.mark.parametrize("counts", [[[1, 0], [0, 0]], [[1, 0], [0, 1]], [[3, 0], [2, 0]]])
@pytest.mark.parametrize("data", [{}, {"all_labels": True}])
def test_a_handful_of_observations_give_a_result(counts, data):
    labels = pd.DataFrame(counts, columns=["no", "yes"]).assign(vertex=["a", "b"])
    members = pd.DataFrame({"hyperedge": ["p", "p", "q"], "vertex": ["a", "b", "b"]})
    dataset = softdhn.dataset_from_frames(members, labels=labels[np.any(counts, 1)])
    outcome = fitted(dataset, epochs=2, **data).results()[1]
    assert (shares_of(outcome) > 0.01).all()
    assert outcome.radii is None


def test_labels_that_are_not_counts_are_explained():
    frames = small_frames()
    with pytest.raises(InputError, match="learn_from hyperedges"):
        fitted(softdhn.dataset_from_frames(**frames))
    with pytest.raises(InputError, match="no labelled vertex"):
        fitted(softdhn.dataset_from_frames(frames["members"]))
    shares = pd.DataFrame({"vertex": ["a1"], "x": [0.25], "y": [0.75]})
    with pytest.raises(InputError, match=r"'a1' holds 0\.25. For shares"):
        fitted(softdhn.dataset_from_frames(frames["members"], labels=shares))


def test_the_loss_that_is_asked_for_is_the_one_that_trains():
    dataset = rated(MEMBERS)
    soft, kl = (fitted(dataset, method) for method in ("soft-dhn", "kl-dhn"))
    assert isinstance(soft.module.loss, softdhn.SinkhornLoss)
    assert not np.allclose(shares_of(soft.outcome()), shares_of(kl.outcome()), atol=1e-4)
    default = fitted(dataset, method=None)
    assert default.problem.settings.method == default.module.hparams["method"] == "kl-dhn"
    np.testing.assert_array_equal(shares_of(default.outcome()), shares_of(kl.outcome()))


def test_a_checkpoint_is_not_scored_on_ratings_that_it_has_seen():
    dataset = rated(MEMBERS)
    fitted(dataset, epochs=1).save(Path("a.ckpt"))
    assert Fit.from_options({}, dataset, Path("a.ckpt")).evaluate("test")
    with pytest.raises(InputError, match="has seen some of these test observations"):
        Fit.from_options({"data.split": 1}, dataset, Path("a.ckpt")).evaluate("test")


@pytest.mark.parametrize("others_rated", [0, 30])
def test_a_rater_unlike_any_in_training_is_no_evidence(others_rated):
    """All that it learns from have rated dozens of items, and are linked. The new one is not."""
    members, _ = generated_ratings(items=300, raters=30)
    links = pd.DataFrame({"source": np.arange(30), "target": (np.arange(30) + 1) % 30})
    fit = fitted(dataset := rated(members, links=links), epochs=40, all_labels=True)
    with torch.no_grad():
        fit.module.model.network.trust_in_counts.fill_(1)  # the network has its full say
    prior = dataset.counts.sum(0) / dataset.counts.sum()

    def predicted(rating):
        items = ["new", *dataset.vertices[:others_rated]]
        ratings = [rating] + [None] * others_rated
        rows = pd.DataFrame({"hyperedge": "newcomer", "vertex": items, "rating": ratings})
        table = fit.module.model.predict(extend_dataset(dataset, rows)).set_index("vertex")
        return table.loc["new"].iloc[1:].to_numpy(float)

    assert np.abs(predicted(None) - prior).sum() / 2 < 0.2
    assert predicted(1) @ STARS < predicted(None) @ STARS < predicted(5) @ STARS


def test_percentages_are_not_taken_for_a_hundred_observations():
    shares = labels_table(MEMBERS).set_index("vertex")
    percentages = (100 * shares.div(shares.sum(axis=1), axis=0)).round()
    percentages["5"] += 100 - percentages.sum(axis=1).clip(upper=100)
    percentages = percentages[percentages.sum(axis=1) == 100].reset_index()
    dataset = softdhn.dataset_from_frames(MEMBERS.drop(columns="rating"), labels=percentages)
    with pytest.raises(InputError, match=r"percentages.*learn_from vertices"):
        fitted(dataset)

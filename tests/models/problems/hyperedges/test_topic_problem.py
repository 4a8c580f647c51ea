from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import accuracy_score, log_loss

import softdhn
from softdhn.nn.layers import Linear
from softdhn.training.fit import Fit
from softdhn.utils.errors import InputError
from tests.files import metrics_in
from tests.samples import EACH_NETWORK_AND_LOSS, small_frames, with_label_table, write_folder

FRAMES = small_frames()
TOPICS = FRAMES["hyperedges"].set_index("hyperedge")["topic"]


def with_topics(topics, frames=FRAMES, **more):
    papers = frames["hyperedges"].drop(columns="topic").join(topics.rename("topic"), on="hyperedge")
    return softdhn.dataset_from_frames(**frames | {"hyperedges": papers} | more)


def fitted(dataset, method="mix-dhn", epochs=5, model=None, **data):
    options = {"method": method, "data": {"learn_from": "hyperedges", **data}, "model": model or {}}
    fit = Fit.from_options(options | {"trainer.max_epochs": epochs}, dataset)
    fit.train()
    return fit


def tables(outcome):
    """The vertices' shares and radii, and the hyperedges' parts and shares, by id."""
    papers = outcome.hyperedges.set_index("hyperedge")
    shares = outcome.frame().set_index("vertex").drop(columns="split")
    return shares, outcome.radii.set_index("vertex")["radius"], papers.pop("split"), papers


def per_author(per_paper, frames=FRAMES):
    joined = frames["members"].join(per_paper, on="hyperedge")
    return joined.drop(columns="hyperedge").groupby("vertex").mean()


@pytest.mark.parametrize("method", EACH_NETWORK_AND_LOSS)
def test_held_out_topics_change_no_prediction(method):
    shares, _, parts, papers = tables(fitted(with_topics(TOPICS), method, epochs=1).outcome())
    assert parts.value_counts().to_dict() == {"train": 105, "test": 23, "val": 22}
    changed = TOPICS.where(parts == "train", TOPICS.map({"x": "y", "y": "z", "z": "z"}))
    again = tables(fitted(with_topics(changed), method, epochs=1).outcome())
    pd.testing.assert_frame_equal(shares, again[0], check_exact=True)
    pd.testing.assert_frame_equal(papers, again[3], check_exact=True)


@pytest.mark.parametrize(
    ("method", "model", "data"),
    [
        ("mix-dhn", {}, {}),
        ("mix-dhn", {"loss": "sinkhorn", "smoothness": 0.1}, {"batch_size": 32}),
        ("soft-dhn", {"lr": 0.1}, {"batch_size": 32, "neighbours": 3}),
        ("kl-hgnn", {"lr": 0.1}, {"calibration_size": 20}),
    ],
)
def test_a_vertex_is_the_mean_of_known_and_inferred_topics(method, model, data):
    fit = fitted(with_topics(TOPICS), method, 6, model, train_size=80, **data)
    metrics, outcome = fit.results()
    shares, radii, parts, papers = tables(outcome)
    true = pd.get_dummies(TOPICS, dtype=np.float32).loc[papers.index]
    np.testing.assert_array_equal(papers[parts == "train"], true[parts == "train"])
    np.testing.assert_allclose(shares, per_author(papers), atol=1e-6)
    all_known = per_author(parts == "train")["split"] == 1
    assert all_known.any() and ((radii == 0) == all_known).all()

    test, gaps = parts.index[parts == "test"], shares - per_author(true)
    baseline = true.copy()
    baseline.loc[parts != "train"] = true[parts == "train"].mean().to_numpy()
    expected = {
        "test/accuracy": accuracy_score(TOPICS[test], papers.loc[test].idxmax(axis=1)),
        "test/log_loss": log_loss(TOPICS[test], papers.loc[test]),
        "true/mse_x100": 100 * np.mean(gaps**2),
        "true/prior/mse_x100": 100 * np.mean(per_author(baseline - true).to_numpy() ** 2),
        "true/coverage": (gaps.abs().sum(axis=1) / 2 <= radii + 1e-6)[~all_known].mean(),
    }
    assert {key: metrics[key] for key in expected} == pytest.approx(expected, rel=2e-3)
    assert metrics["true/mse_x100"] < 0.7 * metrics["true/prior/mse_x100"]


class OnHyperedges(softdhn.Network):
    def __init__(self, sizes):
        super().__init__()
        self.layer = Linear(sizes.hyperedge_features, sizes.bins)

    def forward(self, batch):
        return batch.mean_over_hyperedges(self.layer(batch.hyperedge_features))


class Declaring(OnHyperedges):
    variants = {"hyperedges": OnHyperedges}  # noqa: RUF012


class Inheriting(Declaring):
    pass


def test_a_users_network_says_what_it_becomes():
    for named, learn_from, built in (
        (Declaring, "hyperedges", OnHyperedges),
        (Declaring, "vertices", Declaring),
        (Inheriting, "hyperedges", Inheriting),
    ):
        model = {"network": f"{__name__}.{named.__name__}"}
        fit = fitted(with_topics(TOPICS), epochs=1, model=model, learn_from=learn_from)
        assert type(fit.module.model.network) is built


def test_the_expected_error_is_the_true_one():
    metrics, _ = fitted(softdhn.load_dataset("demo"), epochs=30, train_size=0.1).results()
    for whose in ("", "prior/"):
        true = metrics[f"true/{whose}mse_x100"]
        assert metrics[f"expected/{whose}mse_x100"] == pytest.approx(true, rel=0.3)
    assert 0.87 < metrics["true/coverage"] < 0.98
    assert metrics["cross_validated/accuracy"] == pytest.approx(metrics["test/accuracy"], abs=0.05)


def test_topics_that_are_noise_are_not_claimed_as_learned():
    noise = pd.Series(np.random.RandomState(0).randint(10, size=150), TOPICS.index).astype(str)
    metrics, _ = fitted(with_topics(noise), epochs=80, all_labels=True).results()
    assert metrics["cross_validated/accuracy"] < 0.2
    assert metrics["cross_validated/log_loss"] > 0.95 * np.log(10)


def test_shared_and_lone_topics_and_a_vertex_in_no_hyperedge():
    known = pd.concat([TOPICS[:30], pd.Series({"p0": "y", "p31": "once"})])
    dataset = with_topics(known, vertices=pd.DataFrame({"vertex": ["alone"]}))
    fit = fitted(dataset, all_labels=True)
    metrics, outcome = fit.results()
    shares, radii, _, papers = tables(outcome)
    assert papers.loc["p0"].to_dict() == {"once": 0, "x": 0.5, "y": 0.5, "z": 0}
    assert papers.loc["p31", "once"] == 1 and papers["once"].drop("p31").mean() < 0.1
    np.testing.assert_allclose(shares.loc["alone"], np.array([1, 9.5, 10.5, 10]) / 31, atol=0.01)
    assert radii["alone"] > 0.5 and "true/mse_x100" not in metrics


@pytest.mark.parametrize("method", ["mix-dhn", "kl-dhn"])
def test_rows_of_a_labels_table_are_exact_and_help_the_others(method):
    frames = FRAMES | {"hyperedges": FRAMES["hyperedges"].drop(columns="text")}
    labels, true = with_label_table(FRAMES)["labels"][::2], per_author(pd.get_dummies(TOPICS))
    errors, others = [], true.index.difference(labels["vertex"])
    for more in ({}, {"labels": labels}):
        fit = fitted(with_topics(TOPICS[:9], frames, **more), method, 20, all_labels=True)
        shares, radii, *_ = tables(fit.outcome())
        errors.append(np.mean((shares - true).loc[others] ** 2))
    np.testing.assert_allclose(shares.drop(others), true.drop(others), atol=1e-6)
    assert not radii.drop(others).any() and errors[1] < 0.7 * errors[0]
    explained = fit.module.model.explain(labels["vertex"][0], fit.problem.dataset)
    assert explained["hyperedge"].tolist() == ["(labels table)"]


def test_a_label_that_the_split_column_holds_out_is_not_used():
    labels = with_label_table(FRAMES)["labels"][:1]
    held = {"vertices": labels[["vertex"]].assign(split="test")}
    both = (with_topics(TOPICS[:30], **more) for more in ({}, held | {"labels": labels}))
    pd.testing.assert_frame_equal(*(fitted(each, epochs=1).outcome().frame() for each in both))


@pytest.mark.parametrize("method", ["mix-dhn", "kl-dhn"])
def test_new_data_brings_its_own_topics(method):
    fit = fitted(dataset := with_topics(TOPICS[:60]), method, 20)
    before, _, parts, _ = tables(fit.outcome())
    fit.save(Path("best.ckpt"))
    model, true = softdhn.load_model("best.ckpt"), per_author(pd.get_dummies(TOPICS))
    np.testing.assert_allclose(model.predict(dataset).iloc[:, 2:], before, atol=1e-6)

    after, radii, _, papers = tables(model.outcome(more := with_topics(TOPICS[:120])))
    np.testing.assert_array_equal(papers.loc[TOPICS.index[:120]], pd.get_dummies(TOPICS[:120]))
    assert np.mean((after - true) ** 2) < 0.6 * np.mean((before - true) ** 2)
    assert radii.notna().all() == (method == "mix-dhn")  # the other held out too few topics
    explained = model.explain("a7", more)
    np.testing.assert_allclose(explained["weight"] @ explained.iloc[:, 2:], after.loc["a7"], 1e-5)
    assert (
        Fit.from_options({}, more, Path("best.ckpt")).problem.sizes["test"]
        == 60 + (parts == "test").sum()
    )

    outcome = model.outcome(with_topics(TOPICS[:0], small_frames(seed=1)))
    _, radii, _, papers = tables(outcome)
    assert radii.isna().all() and not outcome.metrics  # the error was measured with topics to go by
    assert (papers.idxmax(axis=1) == TOPICS[papers.index]).mean() > 0.65


@pytest.mark.parametrize(
    ("topics", "message"),
    [
        (TOPICS[:0], "no hyperedge of frames has a topic"),
        (TOPICS[::3], "two or more topics are needed; frames has only 'x'"),
        (TOPICS[:4], "at least 5 hyperedges with a topic, and gets 3 of the 4"),
    ],
)
def test_too_little_is_refused(topics, message):
    with pytest.raises(InputError, match=message):
        fitted(with_topics(topics))


def test_with_nothing_to_check_against_no_error_is_claimed():
    fit = fitted(with_topics(TOPICS[:10]), "soft-dhn", 1, all_labels=True)
    metrics, outcome = fit.results()
    _, radii, parts, _ = tables(outcome)
    assert (radii.isna() == (per_author(parts != "train")["split"] > 0)).all()
    assert not any(key.startswith("expected/") for key in metrics)
    assert "too few topics are held out" in fit.problem.remarks(metrics)[0]


def test_no_error_is_stated_for_topics_that_are_no_random_sample():
    fit = fitted(with_topics(TOPICS[TOPICS != "z"][:70]), all_labels=True)
    metrics, outcome = fit.results()
    _, radii, *_ = tables(outcome)
    assert not any(key.startswith(("expected/", "cross_validated/")) for key in metrics)
    assert radii.isna().any() and not radii.dropna().any()
    assert "differ from the others in their words" in fit.problem.remarks(metrics)[0]


def test_on_another_split_only_what_the_model_has_not_seen_is_scored():
    fit = fitted(dataset := with_topics(TOPICS), "kl-dhn", 1, train_size=60)
    fit.save(Path("best.ckpt"))
    other = Fit.from_options({"data": {"split": 1}}, dataset, Path("best.ckpt")).problem
    drawn = fitted(dataset, "prior", 1, train_size=60, split=1).problem.split
    own = fit.problem.split
    assert set(other.split.test) == set(drawn.test) & set(own.test)
    assert set(other.split.val) == set(drawn.val) - set(own.train)
    assert not set(other.roles.calibrating) & set(own.train)


@pytest.mark.draws
@pytest.mark.usefixtures("store")
def test_the_commands(softdhn_cli):
    write_folder(Path("small"), FRAMES)
    options = "--data.learn_from", "hyperedges", "--trainer.max_epochs", 2
    fit = "fit", "--method", "mix-dhn", "--data.dataset", "small", *options
    printed = softdhn_cli(*fit, "--out", "fit")
    metrics = metrics_in("fit")
    for text in (printed, Path("fit/report.html").read_text(encoding="utf-8")):
        assert f"{metrics['test/log_loss']:.4f}" in text and "topic prior" in text
        assert f"expected 100 × MSE of {metrics['expected/mse_x100']:.3f}" in text
    softdhn_cli("predict", "--ckpt_path", "fit/best.ckpt", "--out", "again")
    for name in ("predictions.csv", "radii.csv", "hyperedge_predictions.csv"):
        assert Path("again", name).read_text() == Path("fit", name).read_text()

    compared = "--datasets", "small", "--methods", "mix-dhn", "prior", "--splits", 1
    softdhn_cli("benchmark", *compared, *options, "--out", "table")
    errors = pd.read_csv("table/results.csv", index_col="method")["true_mse_x100"]
    assert errors["mix-dhn"] == pytest.approx(metrics["true/mse_x100"], rel=1e-4)
    assert errors["mix-dhn"] < errors["prior"]


def test_cora_with_15_percent_known(real_data):
    cora = softdhn.load_dataset("cora")
    metrics, _ = fitted(cora, epochs=80, train_size=0.15, val_size=0).results()
    assert metrics["true/mse_x100"] < 1.35 and metrics["true/coverage"] > 0.87

"""A project's model is the one that `fit` trains, that `export` serves and that `tune` tunes."""

import shutil
from dataclasses import replace
from pathlib import Path

import lightning
import mlflow.pyfunc
import numpy as np
import pandas as pd
import pytest

import softdhn
from softdhn.data.encoders import hub
from softdhn.data.encoders.sentences import SentenceEncoder
from softdhn.models.problems.projects.problem import label_marks
from softdhn.profiles.topics.tuned import Tuned
from softdhn.utils.errors import InputError
from softdhn.utils.yaml_files import dump_yaml, read_yaml
from tests.encoding import WordHasher
from tests.manual import examples
from tests.models.problems.counts.samples import generated_ratings, rated
from tests.profiles.topics.test_names import EXPORT, FOREIGN, NAMES, TRUTH
from tests.samples import small_frames

UNTRACKED = {"logger": False}


@pytest.fixture(autouse=True)
def export_and_encoder(isolated, monkeypatch):
    """The encoder works only while its folder is there, and nothing can be downloaded."""

    def computed(encoder, texts, _):
        assert (encoder._folder / "weights").is_file()
        return WordHasher(256).encode(texts)

    monkeypatch.setattr(SentenceEncoder, "_computed", computed)
    monkeypatch.setattr(hub, "_cached", lambda name: pytest.fail(f"looked for {name}"))
    Path("encoder").mkdir()
    Path("encoder/weights").touch()
    EXPORT.to_csv("export.csv", index=False)


def profile(labels=0, **options):
    topics = TRUTH[:labels].to_frame() if labels else None
    return softdhn.profile("export.csv", topics, out="people", track="none", **options)


def written():
    return pd.read_csv("people/profiles.csv", dtype={"vertex": str}).set_index("vertex")


def assert_gives(predictions, profiles, atol):
    shares = predictions.set_index("vertex").drop(columns="split").loc[profiles.index]
    assert list(profiles.columns[-shares.shape[1] :]) == list(shares.columns)
    np.testing.assert_allclose(shares, profiles[shares.columns], atol=atol)


def files_of(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


WAYS = {
    "labels": {"labels": 40},
    "names": {"names": NAMES, "encoder": "encoder"},
    "names by words": {"names": NAMES, "encoder": "none", "labels": 3},
    "both": {"labels": 40, "names": NAMES, "encoder": "encoder"},
}


@pytest.mark.parametrize("way", WAYS)
def test_a_trainer_and_a_refit_give_the_same_profiles(way):
    profiles = profile(**WAYS[way])
    before = files_of("people")
    fitted = softdhn.fit("people", data={"all_labels": True}, trainer=UNTRACKED)
    assert_gives(fitted.predictions, profiles.vertices.set_index("vertex"), atol=1e-4)
    for name in profiles.metrics.keys() & {"expected/mse_x100", "cross_validated/accuracy"}:
        assert fitted.metrics[name] == pytest.approx(profiles.metrics[name], rel=1e-3)
    assert_gives(softdhn.predict(fitted.checkpoint), written(), atol=1e-3)
    assert files_of("people") == before


@pytest.mark.parametrize("way", ["names", "both", "labels"])
def test_an_exported_project_outlives_its_folder_and_its_encoder(way, softdhn_cli):
    blank = pd.DataFrame({"Authors": ["Orm P."], "EID": "2-s2.0-8000"})
    pd.concat([EXPORT[2:], FOREIGN[1:], blank]).to_csv("export.csv", index=False)
    labels = TRUTH.drop(EXPORT["EID"][:2])[: WAYS[way].get("labels", 0)].to_frame()
    options = {key: value for key, value in WAYS[way].items() if key != "labels"}
    softdhn.profile(
        "export.csv", labels if len(labels) else None, out="people", track="none", **options
    )
    project = softdhn.Project.open("people")
    new = pd.concat([EXPORT[:2], FOREIGN[:1]])[["Title", "Abstract"]].reset_index(drop=True)
    classified = project.classify(new).iloc[:, 4:]
    profiles = written()
    project.label(EXPORT["EID"].iloc[-1], "A later topic")  # which profiles.csv does not have
    softdhn_cli("export", "--ckpt_path", "people", "--out", "exported")
    for folder in ("people", "encoder"):
        shutil.rmtree(folder)

    served = mlflow.pyfunc.load_model("exported")
    assert_gives(served.predict(pd.DataFrame({"vertex": profiles.index})), profiles, atol=1e-3)
    assert_gives(softdhn.predict("exported"), profiles, atol=1e-3)
    pd.testing.assert_frame_equal(
        served.predict(new).iloc[:, 2:], classified, atol=1e-3, check_dtype=False
    )
    # As the papers of new authors. Their ids sort first, so every old paper gets a new number.
    texts = new["Title"] + " " + new["Abstract"]
    request = pd.DataFrame({"vertex": ["x", "y", "z"], "hyperedge": ["0", "1", "2"], "text": texts})
    by_author = served.predict(request).iloc[:, 2:]
    in_parts = request.drop(columns="text").join(new)
    pd.testing.assert_frame_equal(served.predict(in_parts).iloc[:, 2:], by_author)
    assert by_author.idxmax(axis=1).tolist() == classified.idxmax(axis=1).tolist()


def test_new_papers_get_the_same_topics_wherever_they_stand_in_the_dataset(softdhn_cli):
    profile(40, names=NAMES, encoder="encoder")
    texts = ["Melt ponds on thin floes", "Bleaching of coral"]
    table = pd.DataFrame({"title": texts, "authors": ["Zyx, Q.", "Wvu, P."]})
    classified = softdhn.Project.open("people").classify(table).iloc[:, 4:]
    softdhn_cli("export", "--ckpt_path", "people", "--out", "exported")
    request = pd.DataFrame({"vertex": ["x", "y"], "hyperedge": ["0", "1"], "text": texts})
    answer = mlflow.pyfunc.load_model("exported").predict(request)
    np.testing.assert_allclose(answer.iloc[:, 2:], classified, atol=1e-3)


def test_a_lost_or_damaged_model_is_fitted_again_as_it_was():
    profile(40, names=NAMES, encoder="encoder")
    softdhn.Project.open("people").label(TRUTH.index[50], "A later topic")
    Path("people/project-data/model.ckpt").write_bytes(b"damaged")
    assert_gives(softdhn.predict("people"), written(), atol=1e-3)


def test_a_projects_checkpoint_opens_under_a_trainer():
    profile(40, names=NAMES, encoder="encoder")
    path = "people/project-data/model.ckpt"
    trainer = lightning.Trainer(barebones=True, accelerator="cpu")
    data = softdhn.HypergraphDataModule(softdhn.load_dataset("people"))
    (shares,) = trainer.predict(softdhn.HistogramModule(), data, ckpt_path=path)
    expected = written().loc[data.dataset.vertices].iloc[:, -shares.shape[1] :]
    np.testing.assert_allclose(shares, expected, atol=1e-3)


def weighted_papers():
    frames = small_frames()
    members = frames["members"]
    frames["members"] = members.assign(weight=np.random.default_rng(0).uniform(1, 9, len(members)))
    papers = frames["hyperedges"]
    frames["hyperedges"] = papers.assign(topic=papers["topic"].where(papers.index % 4 == 0))
    return softdhn.dataset_from_frames(**frames)


def some_histograms():
    frames = small_frames()
    whole = softdhn.dataset_from_frames(**frames)
    labels = pd.DataFrame(whole.labels, columns=whole.bins.names).assign(vertex=whole.vertices)
    frames["hyperedges"] = frames["hyperedges"].drop(columns="topic")
    return softdhn.dataset_from_frames(**frames, labels=labels[:8])


KINDS = {
    "weights": weighted_papers,
    "every topic": lambda: softdhn.dataset_from_frames(**small_frames()),
    "histograms": some_histograms,
    "ratings": lambda: rated(generated_ratings()[0]),
}


@pytest.mark.parametrize("kind", KINDS)
def test_any_kind_of_project_is_exported(kind, softdhn_cli):
    dataset = KINDS[kind]()
    softdhn.profile(dataset, out="people", track="none")
    profiles = written()
    softdhn_cli("export", "--ckpt_path", "people", "--out", "exported")
    shutil.rmtree("people")
    model = softdhn.load_model("exported")
    assert_gives(model.predict(), profiles, atol=1e-3)
    if kind == "weights":
        hypergraph = dataset.hypergraph.weighted.incidence
        papers = model.outcome().hyperedges.iloc[:, 2:].to_numpy()
        means = hypergraph @ papers / hypergraph.sum(1)[:, None]
        np.testing.assert_allclose(model.predict().iloc[:, 2:], means, atol=1e-5)


COST = [[0, 1, 4], [2, 0, 3], [5, 6, 0]]


def project_with_a_cost(topics):
    frames = small_frames()
    known = np.resize([*topics, None], len(frames["hyperedges"]))
    frames["hyperedges"] = frames["hyperedges"].assign(topic=known)
    dataset = softdhn.dataset_from_frames(**frames, cost=COST)
    softdhn.profile(dataset, out="people", track="none")
    return dataset, softdhn.Project.open("people")


def cost_by_name(bins):
    table = pd.DataFrame(bins.cost().numpy(), bins.names, bins.names)
    return table.sort_index(axis=0).sort_index(axis=1)


@pytest.mark.parametrize("first", ["High", "Other"])
def test_a_topic_keeps_its_costs_in_whatever_order_the_names_sort(first, softdhn_cli):
    dataset, project = project_with_a_cost([first, "Poor", "Quiet"])
    project.rename("Quiet", "Calm")
    project.write()
    renamed = [name.replace("Quiet", "Calm") for name in dataset.bins.names]
    expected = cost_by_name(replace(dataset.bins, names=renamed))
    pd.testing.assert_frame_equal(cost_by_name(project.as_dataset().bins), expected)
    softdhn_cli("export", "--ckpt_path", "people", "--out", "exported")
    assert_gives(softdhn.predict("exported"), written(), atol=1e-3)
    saved = softdhn.load_dataset("exported/artifacts/dataset")
    pd.testing.assert_frame_equal(cost_by_name(saved.bins), expected)


def test_topics_that_would_have_no_cost_are_not_stored():
    dataset, project = project_with_a_cost(["High", "Poor", "Quiet"])
    with pytest.raises(InputError, match="its topics must stay"):
        project.merge("High", "Poor")
    with pytest.raises(InputError, match="its topics must stay"):
        project.label(dataset.hyperedges[3], "New")
    assert project.as_dataset().bins == dataset.bins


def test_a_project_as_a_dataset_has_its_corrections_and_its_newest_labels():
    profile(40)
    project = softdhn.Project.open("people")
    project.join(*project.dataset.vertices[:2])
    project.rename(TRUTH.iloc[0], "Renamed")
    project.label(TRUTH.index[40], "Renamed")
    fitted = softdhn.fit("people", "kl-dhn", trainer=UNTRACKED | {"max_epochs": 2})
    assert len(fitted.predictions) == len(written()) - 1
    assert "Renamed" in fitted.predictions
    assert (fitted.hyperedges["split"] != "unlabelled").sum() == 41


def test_a_held_out_label_shapes_no_prediction():
    profile(60, names=NAMES, encoder="encoder")
    first = softdhn.fit("people", trainer=UNTRACKED)
    project = softdhn.Project.open("people")
    for paper in first.hyperedges.query("split == 'test'")["hyperedge"]:
        project.label(paper, min(set(NAMES) - {TRUTH[paper]}))
    second = softdhn.fit("people", trainer=UNTRACKED)
    pd.testing.assert_frame_equal(first.predictions, second.predictions)
    assert second.metrics["test/accuracy"] < first.metrics["test/accuracy"]


def test_tune_and_benchmark_run_on_a_project_and_leave_it_alone(softdhn_cli):
    profile(60, names=NAMES, encoder="encoder")
    before = files_of("people")
    quick = "--trainer.logger", "false", "--trainer.max_epochs", "5"
    search = "--trials", "2", "--redraws", "1", "--out", "study"
    printed = softdhn_cli("tune", "mix-dhn", "--data.dataset", "people", *search, *quick)
    assert "model.names.weight " in printed
    assert f"fit --config {Path('study/best.yaml')}" in printed
    methods = "--methods", "mix-dhn", "prior", "--splits", "2", "--out", "table"
    softdhn_cli("benchmark", "--datasets", "people", *methods, *quick)
    errors = pd.read_csv("table/results.csv").groupby("method")["mse_x100"].mean()
    assert errors["mix-dhn"] < errors["prior"]
    softdhn_cli("fit", "--config", "study/best.yaml", "--out", "fit")
    softdhn_cli("test", "--ckpt_path", "fit/best.ckpt")
    assert files_of("people") == before

    parts = pd.read_csv("fit/hyperedge_predictions.csv")["split"]
    seen = label_marks(softdhn.load_dataset("people"), np.flatnonzero(parts.isin(["train", "val"])))
    assert Tuned.from_file(Path("study/best.yaml")).seen == seen
    assert f"there are {(parts == 'test').sum()}." in profile(config="study/best.yaml").summary
    assert "there are" in profile(config=read_yaml(Path("study/best.yaml"))).summary
    with pytest.raises(InputError, match="which of a project's labels"):
        profile(config="fit/config.yaml")


def write_config(options, seen=0):
    """As from a study that saw the first so many labels."""
    dataset = softdhn.load_dataset("people")
    marks = label_marks(dataset, dataset.hyperedges.get_indexer(TRUTH.index[:seen]))
    Path("best.yaml").write_text(dump_yaml(options | {"study": {"seen": " ".join(marks)}}))
    return "best.yaml"


# The names mislead, and are so favoured that labels hardly overrule them.
HARMFUL = {"model.names.favour": 900, "model.names.weight": 30, "model.names.weight_spread": 0}
SWAPPED = dict(zip(NAMES, np.roll(list(NAMES.values()), 1).tolist(), strict=True))


def test_harmful_settings_are_not_used():
    preset = profile(60, names=SWAPPED, encoder="encoder")
    tuned = profile(config=write_config(HARMFUL))
    assert "more error than the preset's. That is no clear gain" in tuned.summary
    pd.testing.assert_frame_equal(tuned.vertices, preset.vertices)


@pytest.mark.parametrize("config", [{"model.lr": 1e30}, {"model.options.components": 0}])
def test_settings_that_fail_leave_the_project_working(config):
    preset = profile(40)
    tuned = profile(config=config)
    assert "tuned settings" in tuned.summary
    pd.testing.assert_frame_equal(tuned.vertices, preset.vertices)


def test_a_gain_counts_once_unseen_labels_show_it_and_is_remembered(monkeypatch):
    """The preset is made a bad one here, so that the usual settings are a sure gain."""
    good = profile(90, names=SWAPPED, encoder="encoder").vertices.set_index("vertex")
    shutil.rmtree("people")
    usual = softdhn.profiles.topics.tuned.project_settings().model.names
    bad = Tuned(HARMFUL, []).settings
    for module in ("topics.tuned", "topics.learner", "project.model"):
        monkeypatch.setattr(f"softdhn.profiles.{module}.project_settings", lambda: bad)
    profile(60, names=SWAPPED, encoder="encoder")
    waiting = profile(config=write_config({"model": {"names": usual}}, seen=50))
    assert "and there are 10." in waiting.summary

    Path("best.yaml").unlink()
    assert "On 40 labels that the tuning did not see" in profile(90).summary
    for profiles in (written(), softdhn.Project.open("people").refit().vertices):
        np.testing.assert_allclose(profiles[[*NAMES]], good[[*NAMES]], atol=1e-3)
    assert_gives(softdhn.predict("people"), good, atol=1e-3)
    forgotten = profile(config="none").vertices
    assert np.abs(forgotten[[*NAMES]].to_numpy() - good[[*NAMES]].to_numpy()).max() > 0.1


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ({"method": "soft-dhn"}, "is mix-dhn, and not soft-dhn"),
        ({"model.optimizer": "SGD"}, "cannot take model.optimizer"),
        ({"data.learn_from": "counts"}, "only for the topics"),
        ({"model.names.wieght": 1}, "weight"),
        ({"model.names.restart": 2}, "below 1"),
        ({"trainer.max_epochs": -1}, "max_epochs"),
    ],
)
def test_a_config_that_a_project_cannot_obey_is_refused(config, message):
    Path("best.yaml").write_text(dump_yaml(config))
    with pytest.raises(InputError, match=message):
        profile(config="best.yaml")
    assert not Path("people").exists()


def test_what_a_project_cannot_do_is_refused():
    profile()
    with pytest.raises(InputError, match="too little to learn from"):
        softdhn.fit("people", trainer=UNTRACKED)
    with pytest.raises(InputError, match="has no model"):
        softdhn.load_model("people")
    profile(3, names=NAMES, encoder="none")
    with pytest.raises(InputError, match="needs 10 labels"):
        softdhn.tune("people", trainer=UNTRACKED)
    with pytest.raises(InputError, match="Choose another --out"):
        softdhn.fit("people", trainer=UNTRACKED, out="people")
    with pytest.raises(InputError, match="too few labels to train"):
        softdhn.fit("people", model={"lr": 0.1}, trainer=UNTRACKED)
    with pytest.raises(InputError, match="the project has no encoder"):
        softdhn.fit("people", model={"names": {"weight": 2}}, trainer=UNTRACKED)
    with pytest.raises(InputError, match="only mix-dhn on a project's topics"):
        softdhn.fit("demo", "mix-dhn", model={"names": {"weight": 2}}, trainer=UNTRACKED)


@pytest.mark.parametrize("encoder", ["encoder", "none"])
def test_each_setting_of_the_names_has_an_effect_unless_it_is_refused(encoder):
    pd.concat([EXPORT, FOREIGN]).to_csv("export.csv", index=False)
    profile(20, names=dict(list(NAMES.items())[1:]), encoder=encoder)
    path = "people/project-data/model.ckpt"
    dataset = softdhn.load_dataset("people")
    model = softdhn.load_model(path)
    usual = model.predict(dataset)
    unused = model.applied_to(dataset)[0].unused_settings()
    for name, value in read_yaml(Path(__file__).parents[3] / "configs/methods/mix-dhn.yaml")[
        "model"
    ]["names"].items():
        other = softdhn.load_model(path)
        other.settings = other.settings.with_model(names={name: 0.99 if value < 1 else 5 * value})
        assert other.predict(dataset).equals(usual) == (f"model.names.{name}" in unused), name


def test_the_manual_tunes_and_exports_the_example(softdhn_cli, store):
    shown = examples("profiles.md", "Tuning and serving the model", "sh")
    softdhn_cli("example", "--out", "example")
    first = "example/generated-export.csv", "--topics", "example/topics.csv"
    softdhn_cli("profile", *first, "--out", "example/profiles")
    printed = [softdhn_cli(*line.split()[1:]) for line in "".join(shown).splitlines()]
    assert "mix-dhn" in printed[0]
    assert "tuned" in printed[-1]
    profiles = pd.read_csv("example/profiles/profiles.csv", dtype={"vertex": str})
    assert_gives(softdhn.predict("example/profiles"), profiles.set_index("vertex"), atol=1e-3)

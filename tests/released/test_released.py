"""Files as each format version wrote them, from generated data. They must never be rewritten."""

import shutil
from pathlib import Path

import lightning
import mlflow.pyfunc
import pandas as pd
import pytest

import softdhn
from softdhn.data.encoders.sentences import SentenceEncoder
from softdhn.experiments.identity import identity
from softdhn.experiments.plan import read_plan
from softdhn.experiments.sweep import read_sweep
from softdhn.models.config import resolve
from softdhn.utils.outputs import Outputs
from softdhn.utils.yaml_files import read_yaml
from tests.encoding import WordHasher

HERE = Path(__file__).parent


@pytest.fixture(autouse=True)
def samples(isolated, tmp_path):
    """A later version's folder has only the formats that changed."""
    for folder in HERE.glob("[0-9]*"):
        shutil.copytree(folder, tmp_path, dirs_exist_ok=True)


@pytest.mark.parametrize(
    ("name", "dataset"),
    [
        ("best", "words"),
        ("structure", "bare"),
        *((name, "words") for name in ("mix", "gat", "vgae", "vertices", "hyperedges")),
        ("counts", "stars"),
        ("evidence", "stars"),
        ("ranges", "priced"),
        ("no-loops", "priced"),
        ("loops", "priced"),
        ("unweighted", "weighed"),
        ("unweighted", "weight-as-feature"),
    ],
)
def test_a_checkpoint_predicts_what_it_did(name, dataset):
    predicted = softdhn.predict(f"{name}.ckpt", dataset)
    pd.testing.assert_frame_equal(predicted, pd.read_csv(f"{name}.csv"), atol=1e-3)


@pytest.mark.parametrize(("name", "its_reading"), [("encoded", "opening"), ("whole", "document")])
def test_a_checkpoint_asks_for_the_encoder_that_it_names(name, its_reading, monkeypatch):
    def encode(encoder, texts, reading):
        assert (encoder.name, reading) == ("generated/word-hasher", its_reading)
        return WordHasher(8).encode(texts)

    monkeypatch.setattr(SentenceEncoder, "encode", encode)
    predicted = softdhn.predict(f"{name}.ckpt", "words")
    pd.testing.assert_frame_equal(predicted, pd.read_csv(f"{name}.csv"), atol=1e-3)


def test_a_projects_checkpoint_has_its_names_and_needs_its_encoder_only_for_new_text(monkeypatch):
    monkeypatch.setattr(SentenceEncoder, "encode", None)
    predicted = softdhn.predict("named.ckpt", "named")
    expected = pd.read_csv("named.csv", dtype={"vertex": str})
    pd.testing.assert_frame_equal(predicted, expected, atol=1e-3)


def test_a_project_remembers_its_tuned_settings():
    """The sample has only the log, its copy and the dataset."""
    project = softdhn.Project.open("tuned")
    assert project.state().options["config"]["options"] == {"model.names.weight_of_words": 2}
    assert len(project.state().labels) == 12


def test_a_model_from_before_weights_ignores_those_of_data_that_is_loaded_already():
    kinds = "members", "hyperedges", "links"
    frames = {kind: pd.read_csv(f"weighed/{kind}.csv") for kind in kinds}
    frames["members"]["weight"] += 1
    frames["links"]["weight"] += 2
    dataset = softdhn.dataset_from_frames(**frames)
    assert dataset.hypergraph.weights
    predicted = softdhn.predict("unweighted.ckpt", dataset)
    pd.testing.assert_frame_equal(predicted, pd.read_csv("unweighted.csv"), atol=1e-3)


def test_a_folder_from_before_weights_keeps_its_feature():
    with pytest.warns(UserWarning, match="written before softdhn had weights"):
        dataset = softdhn.load_dataset("weight-as-feature")
    assert dataset.hypergraph.weights is None
    assert dataset.fingerprint == softdhn.load_model("unweighted.ckpt").record.fingerprint


def test_a_project_keeps_every_kind_of_decision():
    """The sample leaves out the page, the workbook, the figures and the fitted model."""
    known, people = (pd.read_csv(f"project/{name}.csv") for name in ("known_topics", "profiles"))
    project = softdhn.Project.open("project")
    assert len(project.history()) == 24
    for profiles in (project.refit(), softdhn.profile("export.csv", out="project", track="none")):
        given = profiles.hyperedges.query("basis == 'known'").set_index("hyperedge")["main_topic"]
        assert given.to_dict() == known.set_index("hyperedge")["topic"][given.index].to_dict()
        assert len(given) == 10 and "Ice" in set(given)
        assert "wait for their paper to return to the export: 1" in profiles.summary
        assert set(profiles.vertices["vertex"]) == set(people["vertex"])
        assert set(profiles.institutions["institution"]) == {
            "University of Ennor",
            "Sella University",
        }
        assert len(profiles.roster_names) == 2


def test_a_project_of_format_1_takes_decisions_that_can_be_undone_by_topic():
    project = softdhn.Project.open("project")
    before = project.state()
    renaming = project.rename("Ice", "Floes")
    paper = next(each for each in project.dataset.hyperedges if each not in before.last)
    project.label(paper, "Floes")
    project.undo(renaming.number)
    labels = softdhn.Project.open("project").state().labels
    assert labels.pop(paper).topics == ("Ice",)
    assert labels == before.labels


def test_a_project_of_format_2_keeps_its_topics_and_its_late_answers():
    """The sample has only the log, its copy, the dataset and a file that a page saved."""
    project = softdhn.Project.open("undone")

    def topics():
        return [label.topics[0] for _, label in sorted(project.state().labels.items())]

    assert topics() == ["Peat", "Fens", "Peat", "Fens", "Fens", "Other"]
    assert project.state().names == {"Peat": "bogs", "Fens": ""}
    project.undo(project.state().labels[max(project.state().labels)].decision)
    assert topics()[-1] == "Fens"


def test_an_exported_model_answers_and_is_known_as_ours():
    """The sample leaves out the copy of softdhn."""
    expected = pd.read_csv("mix.csv")
    answer = mlflow.pyfunc.load_model("exported").predict(expected[["vertex"]])
    for predicted in (answer, softdhn.load_model("exported").predict()):
        pd.testing.assert_frame_equal(predicted, expected, atol=1e-3, check_dtype=False)
    Outputs(Path("exported"), ["MLmodel", "artifacts"])


def test_a_checkpoint_keeps_its_radius(softdhn_cli):
    softdhn_cli("predict", "--ckpt_path", "mix.ckpt", "--data.dataset", "words")
    pd.testing.assert_frame_equal(*map(pd.read_csv, ["radii.csv", "mix-radii.csv"]), atol=1e-3)


def test_an_unfinished_run_continues_and_a_config_runs(softdhn_cli, store):
    printed = softdhn_cli("fit", "--ckpt_path", "last.ckpt", "--data.dataset", "words")
    assert "split 2: 63 train" in printed
    assert "split 2: 63 train" in softdhn_cli("fit", "--config", "config.yaml")


def test_a_checkpoint_of_a_plain_trainer_continues_under_one():
    trainer = lightning.Trainer(max_epochs=5, logger=False, enable_checkpointing=False)
    module = softdhn.HistogramModule.load_from_checkpoint("trainer.ckpt")
    trainer.fit(module, softdhn.HypergraphDataModule("words"), ckpt_path="trainer.ckpt")
    assert trainer.fit_loop.epoch_progress.total.completed == trainer.global_step == 5


def test_a_folder_of_profiles_remembers_its_topics_and_is_known_as_ours(store):
    """The sample leaves out the page and the workbook."""
    profiles = softdhn.profile("words", out="profiles")
    assert (profiles.hyperedges["main_topic"] == "own").sum() == 6


def test_a_plan_and_a_sweep_are_read_and_a_study_keeps_its_key():
    assert [cell.point for cell in read_plan("plan.yaml", {}, {}).cells()][1] == {"model.lr": 0.1}
    sweep, _ = read_sweep("sweep.yaml", {})
    settings = resolve(read_yaml(Path("config.yaml")))
    key = identity(settings, softdhn.load_dataset("words"), sweep.model_dump(exclude={"trials"}))
    assert key == Path("study-key.txt").read_text()


@pytest.mark.filterwarnings("ignore::softdhn.utils.errors.SoftdhnWarning")
@pytest.mark.parametrize(
    ("folder", "load", "decisions"), [("tables", 2, None), ("rounds", 3, "chair/decisions.csv")]
)
def test_a_match_goes_on_from_an_earlier_round(folder, load, decisions):
    """Release 0.1 wrote `tables`, with no rounds.json. The samples leave out the other files."""
    softdhn.profile("chair/own.csv", out="chair/project", track="none")
    before = pd.read_csv(f"chair/{folder}/assignments.csv", dtype=str)
    result = softdhn.match(
        "chair/project",
        "chair/submissions.csv",
        roster="chair/roster.txt",
        decisions=decisions,
        encoder="none",
        out=f"chair/{folder}",
    )
    pair = ["hyperedge", "vertex"]
    assert len(result.assignments) == len(before) == 14
    assert len(result.assignments.merge(before, on=pair)) == 14 - bool(decisions)
    causes = ["declined", "replaces a dropped reviewer"] if decisions else []
    assert result.changes["cause"].tolist() == causes
    assert set(result.reviewers["limit"]) == {load}
    assert "Petra Venn" in result.conflicts.query("cause == 'listed earlier'")["name"].tolist()

"""What a project makes of names, an encoder and its labels, with the real model."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import softdhn
from softdhn.profiles.example import generate
from tests.encoding import write_encoder
from tests.files import metrics_in
from tests.profiles.labelling import read

EXPORT, TOPICS = generate(authors=80, papers=200)
TRUTH = TOPICS.set_axis(EXPORT["EID"].rename("hyperedge")).rename("topic")
TRUTH = TRUTH.sample(frac=1, random_state=0)  # the export is in the order of its years


@pytest.fixture(autouse=True)
def export():
    EXPORT.to_csv("export.csv", index=False)


def test_from_proposed_topics_to_profiles_with_no_label(softdhn_cli):
    encoder = write_encoder(Path("encoder"), EXPORT["Title"] + " " + EXPORT["Abstract"])
    options = ["--out", "out", "--track", "none"]
    printed = softdhn_cli("profile", "export.csv", "--discover", 4, "--encoder", encoder, *options)
    assert "--names out/proposed_topics.csv" in printed
    proposed = read(file := Path("out/proposed_topics.csv"))[:3]
    proposed.to_csv(file, index=False)

    softdhn_cli("profile", "export.csv", "--names", file, *options)
    project = softdhn.Project.open("out")
    assert project.model.encoder.name == str(encoder.absolute())
    assert set(proposed["topic"]) <= set(read("out/profiles.csv").columns)
    assert "expected/accuracy" not in metrics_in("out")
    assert [path.name for path in Path("out").glob("proposed*")] == [file.name]


def test_a_mistyped_encoder_is_not_remembered(refused, monkeypatch):
    monkeypatch.setattr("softdhn.data.encoders.hub._downloaded", lambda _: 1 / 0)
    assert "--encoder none" in refused("profile", "export.csv", "--encoder", "a/b", "--out", "out")
    assert not Path("out").exists()


@pytest.mark.draws
def test_a_refit_is_a_whole_run_and_the_files_follow_it():
    Path("out").mkdir()
    Path("out/years.csv").write_text("my own\n")
    topics = TRUTH.replace(dict(zip(TRUTH.unique(), ["split", "+ve results"], strict=False)))
    softdhn.profile("export.csv", topics[:39].to_frame(), out="out", track="none")
    project = softdhn.Project.open("out")
    project.label(topics.index[39], topics.iloc[39])
    refitted = project.refit()
    whole = softdhn.profile("export.csv", topics[:40].to_frame(), track="none")
    pd.testing.assert_frame_equal(refitted.vertices, whole.vertices, atol=0.02)
    assert {"split", "+ve results"} <= set(refitted.vertices.columns)

    files = project.write().files
    metrics = json.loads(files["metrics.json"].read_text())
    low, stated, high = (metrics[f"expected/accuracy{end}"] for end in ("_low", "", "_high"))
    assert low < stated < high
    assert Path("out/years.csv").read_text() == "my own\n"
    assert read(files["years.csv"])["papers"].astype(int).sum() == len(EXPORT)
    assert files["figures/trends.svg"].stat().st_size
    sheets = pd.read_excel(files["profiles.xlsx"], sheet_name=None)
    assert {"Authors", "Topics", "Years", "About"} <= set(sheets)
    assert sheets["Topics"].set_index("topic").loc["+ve results", "telling_words"]


@pytest.mark.parametrize("noisy", [0, 0.5])
def test_the_stated_accuracy_follows_a_hidden_truth(noisy):
    """Half of the topics are noise in one case, so no one constant passes both."""
    noise = np.random.default_rng(0).random(len(TRUTH)) < noisy
    truth = TRUTH.mask(noise, TRUTH.sample(frac=1, random_state=0).array)
    profiles = softdhn.profile("export.csv", truth[:100].to_frame(), track="none")
    guessed = profiles.hyperedges.query("basis == 'inferred'")
    right = np.mean(guessed["main_topic"].array == truth[guessed["hyperedge"]].array)
    assert profiles.metrics["expected/accuracy"] == pytest.approx(right, abs=0.12)


@pytest.mark.draws
def test_mlflow_gets_no_names_unless_asked_and_cannot_stop_a_run(store, monkeypatch):
    def recorded():
        files = [path for path in Path("mlruns").rglob("*") if path.is_file()]
        return b"".join(path.read_bytes() for path in files)

    private = [EXPORT["Title"][0], EXPORT["Authors"][0].split()[0], TRUTH.iloc[0]]
    EXPORT.drop(columns="Year").to_csv("export.csv", index=False)
    softdhn.profile("export.csv", TRUTH[:40].to_frame(), out="out")
    assert b"expected/accuracy" in recorded()
    assert not any(text.encode() in recorded() for text in private)
    softdhn.profile("export.csv", out="out", track="files")
    assert all(text.encode() in recorded() for text in private)

    Path("spoiled.db").write_text("no database " * 100)
    monkeypatch.setenv("MLFLOW_TRACKING_URI", "sqlite:///spoiled.db")
    with pytest.warns(UserWarning, match="not recorded in MLflow"):
        assert len(softdhn.profile("export.csv", out="out").vertices) == 80

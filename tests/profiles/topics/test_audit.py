"""An accuracy, a radius or a band is stated only where the labels can tell it."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import softdhn
from softdhn.models.problems.selection_bias import SelectionTest
from softdhn.profiles.example import generate
from softdhn.profiles.topics.labels import SAMPLE_SIZE
from softdhn.training.fit import Fit
from tests.samples import small_frames, with_label_table

EXPORT, TOPICS = generate(authors=150, papers=400)  # in the order of their years
TRUTH = TOPICS.set_axis(EXPORT["EID"].rename("hyperedge")).rename("topic")
MINE = sorted(set(TRUTH))[:2]


@pytest.fixture(scope="module")
def dataset(tmp_path_factory):
    EXPORT.to_csv(export := tmp_path_factory.mktemp("export") / "export.csv", index=False)
    return softdhn.import_bibliography(export)


@pytest.fixture
def profile(dataset, monkeypatch):
    monkeypatch.setattr(
        "softdhn.profiles.project.files.write_explorer", lambda path, *_: path.touch()
    )
    monkeypatch.setattr("softdhn.profiles.project.files.report_charts", lambda _: [])

    def run(labels=None, source=dataset, **options):
        topics = None if labels is None else labels.to_frame()
        return softdhn.profile(source, topics, track="none", **options)

    return run


def states_nothing(profiles):
    inferred = profiles.vertices.query("known < hyperedges")
    years = profiles.years.query("known < papers")
    return (
        not profiles.metrics
        and inferred["radius"].isna().all()
        and years["margin"].isna().all()
        and profiles.trends.set_index("year").loc[years["year"], "low"].isna().all()
        and "The accuracy is not yet known" in profiles.summary
    )


def holds(profiles, truth=TRUTH):
    guessed = profiles.hyperedges.query("basis == 'inferred'")
    right = np.mean(guessed["main_topic"].array == truth[guessed["hyperedge"]].array)
    low, high = (profiles.metrics[f"expected/accuracy_{end}"] for end in ("low", "high"))
    return low <= right <= high


def answer(profiles, truth, rows=None):
    form = pd.read_csv(path := profiles.files["to_label.csv"])[:rows]
    form.assign(topic=truth.reindex(form["hyperedge"]).array).to_csv(path, index=False)
    return form["hyperedge"].tolist()


def test_random_samples_are_seldom_doubted(dataset):
    test, random = SelectionTest.for_hyperedges(dataset), np.random.default_rng(0)
    samples = [random.permutation(400)[: random.integers(5, 300)] for _ in range(60)]
    assert sum(test.difference(each) is not None for each in samples) <= 4


def test_what_tells_the_labelled_papers_apart_is_named(dataset):
    test, every = SelectionTest.for_hyperedges(dataset), np.random.default_rng(0).permutation(400)
    assert test.difference(np.arange(15)) == "years"
    assert test.difference(np.arange(185, 215)) == "years"
    titles = pd.Series(dataset.hyperedge_names[every], every)
    word = titles.str.findall(r"\b[a-z]{6,}\b").explode().value_counts().index[5]
    assert test.difference(titles.index[titles.str.contains(word)][:10].to_numpy()) == "words"
    assert test.difference(every[TRUTH.iloc[every].isin(MINE)][:40]) == "words"
    venues = np.where(np.isin(np.arange(400), every[:100]), "Letters", "Reviews")
    with_venues = replace(dataset, hyperedge_details=dataset.hyperedge_details.assign(venue=venues))
    assert SelectionTest.for_hyperedges(with_venues).difference(every[:15]) == "venues"


def test_a_random_sample_gets_its_range(profile):
    assert holds(profile(TRUTH.sample(60, random_state=0)))


@pytest.mark.parametrize("count", [30, 120])
def test_the_newest_papers_tell_nothing_until_a_random_sample_is_answered(profile, count):
    """The field changes: one topic was all there was before."""
    truth = TRUTH.where(np.arange(400) >= 200, "Whaling")
    profiles = profile(truth[-count:], out="out")
    assert states_nothing(profiles) and "in their years" in profiles.summary

    asked = len(profiles.snapshot.estimate.audit.to_ask)
    assert SAMPLE_SIZE - 5 <= asked <= SAMPLE_SIZE
    answer(profiles, truth, asked - 1)
    profiles = profile(out="out")
    assert states_nothing(profiles)
    answer(profiles, truth, 1)
    profiles = profile(out="out")
    assert holds(profiles, truth)
    assert profiles.vertices["radius"].notna().all() and profiles.trends["low"].notna().all()


def test_the_sample_is_recognised_with_no_project_folder(profile):
    asked = profile(TRUTH[-8:]).to_label["hyperedge"][:SAMPLE_SIZE]
    assert holds(profile(pd.concat([TRUTH[-8:], TRUTH[asked]])))


def test_blanks_on_a_form_withhold_the_accuracy_until_they_are_answered(profile):
    answer(profile(out="out"), TRUTH[TRUTH.isin(MINE)])
    profiles = profile(out="out")
    assert states_nothing(profiles)
    answer(profiles, TRUTH[TRUTH.isin(MINE)])
    profiles = profile(out="out")
    assert states_nothing(profiles)

    truth = TRUTH.where(TRUTH.isin(MINE), "Other")
    answer(profiles, truth, SAMPLE_SIZE)
    assert holds(profile(out="out"), truth)


def test_picking_from_the_suggestions_is_no_answer_to_them(profile):
    mine = TRUTH[TRUTH.isin(MINE)]
    profile(out="file", suggest=400)
    assert states_nothing(profile(mine, out="file"))

    profile(out="python", suggest=0)
    project = softdhn.Project.open("python")
    project.ledger.log.record("run", {"suggest": 150})
    for paper in project.refit().to_label["hyperedge"]:
        if paper in mine:
            project.label(paper, mine[paper])
    assert states_nothing(project.refit())


def test_suggestions_from_an_older_export_say_nothing_of_newer_papers(profile):
    EXPORT[:150].to_csv("old.csv", index=False)
    answer(profile(source=Path("old.csv"), out="out"), TRUTH)
    assert profile(source=Path("old.csv"), out="out").metrics["expected/accuracy"]
    assert states_nothing(profile(out="out"))


def test_whole_histograms_of_some_fields_tell_nothing_of_the_others():
    frames = small_frames()
    every = with_label_table(frames)["labels"].set_index("vertex")
    frames["hyperedges"] = frames["hyperedges"].drop(columns="topic")

    def dataset_of(labels):
        return softdhn.dataset_from_frames(**frames, labels=labels.reset_index())

    def radii(labels):
        fit = Fit.from_options(
            {"method": "prior", "data": {"calibration_size": 10, "train_size": 20}},
            dataset_of(labels),
        )
        return fit.outcome().radii

    biased = every[every.idxmax(axis=1) != "z"][:50]
    assert radii(biased) is None and radii(every.sample(50, random_state=0)) is not None
    profiles = softdhn.profile(dataset_of(biased), track="none")
    assert not profiles.metrics and "The error is not known" in profiles.summary
    assert profiles.vertices["radius"].isna().sum() == len(every) - len(biased)

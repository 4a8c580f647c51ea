"""`softdhn profile`, from files to files."""

import codecs
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import softdhn
from softdhn.profiles.example import generate
from softdhn.profiles.topics.estimators import ratings_trust
from tests.files import metrics_in
from tests.profiles.samples import from_ratings

pytestmark = pytest.mark.usefixtures("store")


@pytest.fixture(scope="module")
def example():
    return generate(authors=120, papers=300)


@pytest.fixture
def truth(example):
    """Also writes the export."""
    example.export.to_csv("export.csv", index=False)
    return example.topics.set_axis(example.export["EID"].rename("hyperedge")).rename("topic")


def table(path):
    return pd.read_csv(path, dtype={"vertex": str, "hyperedge": str, "topic": str})


def fill_in(path, truth, was_blank=True):
    form = pd.read_csv(path, sep="," if was_blank else ";")
    assert form["topic"].isna().all() == was_blank
    form.assign(topic=truth[form["hyperedge"]].array).to_csv(path, index=False, sep=";")
    return set(form["hyperedge"])


def next_command(printed):
    return shlex.split(next(line for line in printed.splitlines() if line.startswith("  ")))[1:]


def known_in(folder):
    return set(table(f"{folder}/hyperedge_topics.csv").query("basis == 'known'")["hyperedge"])


def test_two_rounds_in_a_spreadsheet_and_one_in_the_browser(softdhn_cli, truth, store, visit):
    printed = softdhn_cli("profile", "export.csv", "--suggest", 30, "--out", "my results")
    assert "no profiles yet" in printed
    assert not Path("my results/profiles.csv").exists()
    first = fill_in(form := Path("my results/to_label.csv"), truth)
    filled = form.read_bytes()

    printed = softdhn_cli(*next_command(printed))
    assert known_in("my results") == first
    second = fill_in("my results/to_label-2.csv", truth)
    assert (len(first), len(second), first & second) == (30, 30, set())

    printed = softdhn_cli(*next_command(printed))
    assert "30 papers were kept from earlier runs" in printed
    assert known_in("my results") == first | second
    assert form.read_bytes() == filled

    third = table("my results/to_label-3.csv")["hyperedge"][:3]
    page = visit(Path("my results/explorer.html"), "label")
    for topic in [*truth[third[:2]], "Kelp forests"]:
        page.keyboard.type(f"{topic}\n")
    with page.expect_download() as download:
        page.get_by_role("button", name="Save").click()
    download.value.save_as(saved := download.value.suggested_filename)
    printed = softdhn_cli("profile", "export.csv", "--topics", saved, "--out", "my results")
    assert "New topics: Kelp forests." in printed
    assert known_in("my results") == first | second | set(third)
    page = visit(Path("my results/explorer.html"), "ranking?topic=Kelp+forests")
    assert page.get_by_role("checkbox", name="Kelp forests").is_checked()

    metrics = metrics_in("my results")
    guessed = table("my results/hyperedge_topics.csv").query("basis == 'inferred'")
    right = np.mean(guessed["main_topic"].array == truth[guessed["hyperedge"]].array)
    assert right > 0.8
    assert metrics["expected/accuracy"] == pytest.approx(right, abs=0.12)
    run = store.search_runs([store.get_experiment_by_name("softdhn").experiment_id])[0]
    assert run.data.metrics["expected/mse_x100"] == pytest.approx(metrics["expected/mse_x100"])


def test_with_every_topic_known_it_counts(example, truth):
    profiles = softdhn.profile("export.csv", truth.to_frame())
    authors = example.export["Author(s) ID"].str.split("; ").explode()
    counted = pd.crosstab(authors.array, example.topics[authors.index].array, normalize="index")
    own = profiles.vertices.set_index(profiles.vertices["vertex"].str.extract(r"(\d+)")[0])
    np.testing.assert_allclose(own.loc[counted.index, counted.columns], counted, atol=1e-6)
    assert "counted" in profiles.summary
    assert profiles.to_label.empty
    assert not own["radius"].any()


def test_random_topics_are_no_better_than_guessing(truth):
    shuffled = truth[::4].to_frame().assign(topic=truth[::4].sample(frac=1, random_state=0).array)
    assert "no better than guessing" in softdhn.profile("export.csv", shuffled).summary


def test_a_paper_of_a_dropped_topic_is_other(example):
    example.export.assign(Field=example.topics).to_csv("fields.csv", index=False)
    papers = softdhn.profile("fields.csv", topic="Field", top_topics=3).hyperedges
    counts = example.topics.value_counts()
    expected = counts[:3].to_dict() | {"Other": counts[3:].sum()}
    assert papers["main_topic"].value_counts().to_dict() == expected
    assert (papers["basis"] == "known").all()


def test_a_typo_is_named_and_a_wrong_topic_doubted(truth):
    given = truth[:150].copy()
    commonest, *_, rarest = given.value_counts().index
    typo, wrong = given.index[given == commonest][:2]
    given[typo], given[wrong] = commonest[:-2] + commonest[-1], rarest
    with pytest.warns(UserWarning, match=f"is '{given[typo]}' a typo of '{commonest}'"):
        profiles = softdhn.profile("export.csv", given.to_frame())
    doubted = profiles.to_check.set_index("hyperedge")
    assert doubted.loc[wrong, ["known_as", "guess"]].tolist() == [rarest, commonest]


def test_whole_histograms_are_kept_and_the_stated_error_is_near_the_true_one():
    whole = softdhn.load_dataset("demo")
    members = whole.hypergraph.incidence.tocoo()
    labels = pd.DataFrame(whole.labels, whole.vertices.rename("vertex"), whole.bins.names)
    dataset = softdhn.dataset_from_frames(
        pd.DataFrame({"vertex": whole.vertices[members.row], "hyperedge": members.col}),
        hyperedges=whole.hyperedge_attributes.text.rename_axis("hyperedge").to_frame("text"),
        labels=labels[::2],
    )
    profiles = softdhn.profile(dataset)
    own = profiles.vertices.set_index("vertex").loc[labels.index]
    errors = own[labels.columns] - labels
    assert np.abs(errors[::2]).max(axis=None) < 1e-6
    true = 100 * np.square(errors).mean(axis=None)
    assert profiles.metrics["expected/mse_x100"] == pytest.approx(true, rel=0.3)
    assert np.mean(errors.abs().sum(axis=1)[1::2] / 2 <= own["radius"][1::2]) > 0.85
    assert profiles.hyperedges is None


def test_ratings_from_a_file(softdhn_cli, refused):
    random = np.random.default_rng(0)
    users, items = random.integers(60, size=900), random.integers(80, size=900)
    stars = (1 + items / 20 + random.normal(0, 0.7, 900)).round().clip(1, 5)
    pd.DataFrame({"user": users, "item": items, "rating": stars}).to_csv("stars.csv", index=False)
    assert "80 items and 60 raters" in softdhn_cli("profile", "stars.csv", "--out", "out")
    own = pd.read_csv("out/profiles.csv")
    assert np.corrcoef(own["vertex"], own["mean"])[0, 1] > 0.9
    assert not Path("out/to_label.csv").exists()
    Path("own.csv").write_text("hyperedge,topic\n1,moss\n")
    assert "no --topics" in refused("profile", "stars.csv", "--topics", "own.csv", "--out", "out")


def test_a_gain_too_small_to_print_is_no_gain():
    metrics = {"test/rps": 0.09999, "test/prior/rps": 0.1}
    trust = ratings_trust(from_ratings().nouns.vertex, metrics, "")
    assert "no better than" in trust.headline
    assert trust.details == ("Too few items have several ratings to tell how far out this is.",)


def test_a_form_keeps_its_accents_whatever_the_exports_encoding(example):
    example.export.to_csv("export.csv", index=False, encoding="utf-16")
    options = {"out": "out", "suggest": 2, "encoding": "utf-16"}
    form = softdhn.profile("export.csv", **options).files["to_label.csv"]
    assert form.read_bytes().startswith(codecs.BOM_UTF8)  # by which Excel knows UTF-8
    table(form).assign(topic="Écologie").to_csv(form, index=False, encoding="utf-8-sig")
    kept = softdhn.profile("export.csv", form, **options).files["known_topics.csv"]
    assert table(kept)["topic"].tolist() == ["Écologie"] * 2


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("missing.csv", "not a file, a folder or a named dataset"),
        ("notes.csv", "neither ratings nor an export"),
        ("demo export.csv", "must be the only source"),
        ("demo --topic venue", "use --topics"),
        ("export.csv --topics notes.csv", "no row of notes.csv fits"),
        ("export.csv --suggest -1", "from 0 to 10,000"),
        ("export.csv --top-topics 0", "from 1 to"),
        ("export.csv --out mine", "softdhn did not write it"),
    ],
)
def test_mistakes_get_one_line(refused, truth, arguments, message):
    Path("notes.csv").write_text("hyperedge,topic\nnothing,moss\n")
    Path("mine").mkdir()
    Path("mine/profiles.csv").write_text("my own\n")
    assert message in refused("profile", "--out", "out", *arguments.split())
    assert not Path("out").exists()


def test_the_example_names_the_command_that_reads_it(softdhn_cli):
    printed = softdhn_cli("example", "--out", "example")
    assert "generated, not real" in printed
    _, _, _, export, _, topics, *_ = printed.splitlines()[-1].split()
    dataset = softdhn.import_bibliography(export, topics=topics)
    assert (len(dataset.vertices), dataset.topics.count()) == (600, 60)
    assert dataset.hypergraph.links.nnz > 3000

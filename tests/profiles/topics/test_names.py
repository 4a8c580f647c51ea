"""Generated papers, whose words are drawn from their topic's own."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import softdhn
from softdhn.data.encoders.sentences import SentenceEncoder
from softdhn.profiles import example
from softdhn.utils.yaml_files import read_yaml
from tests.encoding import WordHasher

EXPORT, TOPICS = example.generate(authors=120, papers=300)
TRUTH = TOPICS.set_axis(EXPORT["EID"].rename("hyperedge")).rename("topic")
TRUTH = TRUTH.sample(frac=1, random_state=0)  # the export is in the order of its years
WORDS = read_yaml(Path(example.__file__).with_name("words.yaml"))["topics"]
NAMES = {topic: ", ".join(words["subjects"][:8]) for topic, words in WORDS.items()}


@pytest.fixture(params=["none", "model"])
def profile(request, monkeypatch, tmp_path):
    monkeypatch.setattr(SentenceEncoder, "_computed", lambda _, t, __: WordHasher(256).encode(t))
    (tmp_path / "model").mkdir()
    EXPORT.to_csv("export.csv", index=False)

    def run(labels=None, **options):
        topics = None if labels is None else labels.to_frame()
        options = {"encoder": request.param, "track": "none"} | options
        return softdhn.profile("export.csv", topics, **options)

    return run


def accuracy(profiles, truth=TRUTH):
    guessed = profiles.hyperedges.query("basis == 'inferred'")
    return np.mean(guessed["main_topic"].array == truth[guessed["hyperedge"]].array)


def test_names_alone_give_profiles_and_the_first_suggestions_cover_every_topic(profile):
    profiles = profile(names=NAMES, suggest=len(NAMES))
    assert accuracy(profiles) > 2 * TRUTH.value_counts(normalize=True).max()
    assert "The accuracy is not yet known" in profiles.summary
    assert set(TRUTH[profiles.to_label["hyperedge"]]) == set(NAMES)


def test_a_topic_with_a_name_and_no_label_is_still_predicted(profile):
    unmet = TRUTH.iloc[0]
    profiles = profile(TRUTH[unmet != TRUTH][:10], names=NAMES)
    guesses = profiles.hyperedges.set_index("hyperedge")["main_topic"]
    assert np.mean(guesses[TRUTH.index[unmet == TRUTH]] == unmet) > 0.25
    assert TRUTH[profiles.to_label["hyperedge"][0]] == unmet


def test_labels_overrule_names_that_say_nothing_or_mislead(profile):
    letters = dict(zip(sorted(NAMES), "ABCDEFGHIJKL", strict=False))
    truth = TRUTH.map(letters)
    plain = accuracy(profile(truth[:80], encoder="none"), truth)
    swapped = dict(zip(letters.values(), np.roll([*map(NAMES.get, letters)], 1), strict=True))
    assert accuracy(profile(truth[:80], names=[*letters.values()]), truth) > plain - 0.04
    assert accuracy(profile(truth[:80], names=swapped), truth) > plain - 0.08


def test_with_most_papers_other_each_topics_precision_and_recall_are_stated(profile):
    mine = sorted(NAMES)[:2]
    truth = TRUTH.where(TRUTH.isin(mine), "Other")
    profiles = profile(truth[:80], names={topic: NAMES[topic] for topic in mine})
    metrics = profiles.metrics
    assert metrics["expected/accuracy"] == pytest.approx(accuracy(profiles, truth), abs=0.1)
    guesses = profiles.hyperedges.query("basis == 'inferred'").set_index("hyperedge")["main_topic"]
    for topic in mine:
        given, own = guesses == topic, truth[guesses.index] == topic
        assert metrics[f"expected/precision/{topic}"] == pytest.approx(own[given].mean(), abs=0.25)
        assert metrics[f"expected/recall/{topic}"] == pytest.approx(given[own].mean(), abs=0.25)


FOREIGN = pd.DataFrame(
    {
        "Authors": "Vask T.",
        "Title": [f"Perpendicular magnetic recording heads, part {n}" for n in range(12)],
        "Abstract": "Granular media, write poles, areal density.",
        "EID": [f"2-s2.0-9{n:03}" for n in range(12)],
    }
)


@pytest.mark.parametrize("profile", ["model"], indirect=True)
def test_a_paper_like_no_name_is_other_and_one_with_no_text_is_unknown(profile):
    blank = pd.DataFrame({"Authors": ["Orm P."], "EID": "2-s2.0-8000"})
    pd.concat([EXPORT, FOREIGN, blank]).to_csv("export.csv", index=False)
    profiles = profile(names=NAMES)
    papers = profiles.hyperedges.set_index("hyperedge")
    assert set(papers.loc[FOREIGN["EID"], "main_topic"]) == {"Other"}
    assert (papers.loc[TRUTH.index, "main_topic"] == "Other").mean() < 0.1
    unknown = papers.loc["2-s2.0-8000"]
    assert unknown["basis"] == "unknown" and unknown[["main_topic", "confidence"]].isna().all()
    people = profiles.vertices.set_index("name")
    assert people.filter(like="Orm", axis=0)[[*NAMES, "main_topic"]].isna().all(axis=None)
    assert people.filter(like="Vask", axis=0)["main_topic"].tolist() == ["Other"]
    assert "2-s2.0-8000" not in set(profiles.to_label["hyperedge"])

    # Labels that place such papers overrule the rule.
    placed = pd.Series(min(NAMES), FOREIGN["EID"][:8].rename("hyperedge"), name="topic")
    papers = profile(pd.concat([TRUTH[:20], placed]), names=NAMES).hyperedges
    assert set(papers.set_index("hyperedge").loc[FOREIGN["EID"], "main_topic"]) == {min(NAMES)}


@pytest.mark.parametrize("profile", ["model"], indirect=True)
def test_a_new_paper_like_no_name_is_other_in_a_project_that_has_none(profile):
    names = {topic: ", ".join(words["subjects"]) for topic, words in WORDS.items()}
    assert "Other" not in profile(names=names, out="out").vertices
    new = pd.concat([EXPORT[:1], FOREIGN[:1]])[["Title", "Abstract"]]
    topics = softdhn.Project.open("out").classify(new)
    assert (topics["main_topic"] == "Other").tolist() == [False, True]
    np.testing.assert_allclose(topics[[*names, "Other"]].sum(axis=1), 1, atol=1e-5)


def test_a_project_in_another_language_gets_the_encoder_that_reads_it(monkeypatch):
    monkeypatch.setattr(SentenceEncoder, "encode", lambda _, *a, **k: WordHasher().encode(*a, **k))
    titles = [f"Таяние морского льда в Арктике, часть {number}" for number in range(8)]
    EXPORT[:8].assign(Title=titles, Abstract="").to_csv("export.csv", index=False)
    softdhn.profile("export.csv", names=["Лёд", "Рыба"], out="out", track="none")
    assert "multilingual" in softdhn.Project.open("out").model.encoder.name

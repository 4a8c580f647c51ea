import numpy as np
import pandas as pd
import pytest
from scipy.stats import chi2_contingency
from sklearn.feature_extraction.text import CountVectorizer

import softdhn
from softdhn.profiles.topics.keywords import Phrases, g_statistic, topic_keywords
from tests.profiles.samples import averaged, from_histograms, from_nothing


def estimate_of(texts, probabilities=None):
    """Each topic's texts, twelve times over."""
    rows = [(topic, text) for topic, own in texts.items() for text in own * 12]
    papers = pd.DataFrame(rows, columns=["topic", "text"])
    papers["hyperedge"] = [f"p{number:03}" for number in papers.index]
    dataset = softdhn.dataset_from_frames(
        papers[["hyperedge"]].assign(vertex="a"), hyperedges=papers
    )
    known = dataset.hyperedge_topics.toarray()
    return averaged(dataset, probabilities(known) if probabilities else known)


def counted(*texts):
    phrases = Phrases.from_text(pd.Series(texts, dtype=str))
    return dict(zip(phrases.spellings, phrases.counts.sum(0), strict=True))


POLAR = {
    "ice": ["A study of the sea ice in winter", "The sea ice and the floes in winter"],
    "moss": ["A study of the mosses in winter", "The mosses and their spores in winter"],
}


def test_a_phrase_stands_for_its_words_and_shared_words_tell_nothing():
    words = topic_keywords(estimate_of(POLAR))
    assert words == {"ice": ["sea ice", "floes"], "moss": ["mosses", "spores"]}
    assert topic_keywords(estimate_of(POLAR), 1) == {"ice": ["sea ice"], "moss": ["mosses"]}


def test_nearly_even_chances_still_give_words():
    flat = estimate_of(POLAR, lambda known: np.array([0.6, 0.3]) + 0.1 * known)
    assert topic_keywords(flat)["moss"][0] == "mosses"


@pytest.mark.parametrize("estimate", [from_nothing, from_histograms])
def test_no_topic_or_no_text_gives_no_words(estimate):
    assert topic_keywords(estimate()) == {}


def test_text_with_no_words_gives_none():
    assert topic_keywords(estimate_of({"a": ["1 2"], "b": ["the of"]})) == {"a": [], "b": []}


def test_counts_are_scikit_learns():
    random = np.random.default_rng(0)
    texts = [" ".join(random.choice(["ice", "moss", "fern", "roof", "the"], 9)) for _ in range(30)]
    theirs = CountVectorizer(ngram_range=(1, 3), min_df=2)
    totals = theirs.fit_transform(texts).toarray().sum(0)
    expected = dict(zip(theirs.get_feature_names_out(), totals, strict=True))
    assert counted(*texts) == {key: n for key, n in expected.items() if "the" not in key.split()}


def test_case_plurals_and_publishers_notices_make_no_difference():
    notice = " is in the sea. © 2020 Elsevier Ltd. All rights reserved."
    found = counted("The ferry" + notice, "The ferry" + notice, "The Ferries" + notice, None)
    assert found == {"ferry": 3, "sea": 3}


def test_a_phrase_may_hold_of_but_no_stop():
    found = counted(*["The Internet of Things. Sensors are in it"] * 2)
    assert set(found) == {"Internet", "Things", "Internet of Things", "Sensors"}


def test_short_keywords_are_no_function_words():
    assert counted(*["sea ice; moss"] * 2) == {"sea": 2, "ice": 2, "moss": 2, "sea ice": 2}


def test_other_languages():
    german = {"Eis": ["Das Meereis und die Schollen"], "Moos": ["Die Moose auf dem Schiefer"]}
    assert topic_keywords(estimate_of(german))["Eis"] == ["Meereis", "Schollen"]
    chinese = {"冰": ["海冰"], "苔": ["苔藓", "苔藓。孢子"]}
    assert topic_keywords(estimate_of(chinese))["苔"] == ["苔藓", "孢子"]


def test_the_g_statistic_is_scipys():
    expected = chi2_contingency([[9, 11], [5, 75]], correction=False, lambda_="log-likelihood")
    assert g_statistic(np.array([9]), 20, np.array([5]), 80) == pytest.approx(expected.statistic)

import numpy as np
import pandas as pd
import pytest
from sklearn.feature_extraction.text import TfidfVectorizer

from softdhn import InputError, dataset_from_frames
from softdhn.data.encoders.features import apply_recipe, learn_features
from tests.samples import small_frames

MEMBERS = pd.DataFrame({"hyperedge": ["p", "p", "q"], "vertex": ["a", "b", "b"]})


def with_text(*text):
    papers = pd.DataFrame({"hyperedge": ["p", "q"], "text": text, "topic": [1, 2]})
    return dataset_from_frames(MEMBERS, hyperedges=papers)


def test_word_shares_and_their_mean_per_vertex():
    features = learn_features(with_text("Red red, blue x", "blue"), "shares")
    assert features.recipe == {"hyperedge": {"words": ["blue", "red", "x"], "idf": None}}
    assert features.hyperedges.dense().tolist() == [[0.25, 0.5, 0.25], [1, 0, 0]]
    assert features.vertices.dense().tolist() == [[0.25, 0.5, 0.25], [0.625, 0.25, 0.125]]


def test_tfidf_matches_scikit_learn_on_new_text_too():
    old, new = ["red red blue", "blue green"], ["green purple red", "blue"]
    recipe = learn_features(with_text(*old), "tfidf").recipe
    got = apply_recipe(with_text(*new), recipe).hyperedges.dense().numpy()
    assert got == pytest.approx(TfidfVectorizer().fit(old).transform(new).toarray())


def test_numbers_are_standardised_and_averaged_into_hyperedges():
    vertices = pd.DataFrame({"vertex": ["a", "b", "c"], "Year": [2000, 2010, None]})
    features = learn_features(dataset_from_frames(MEMBERS, vertices=vertices), "shares")
    assert features.vertices.dense().tolist() == [[-1], [1], [0]]
    assert features.hyperedges.dense().tolist() == [[0], [1]]
    with pytest.raises(InputError, match="vertex column 'year'"):
        apply_recipe(dataset_from_frames(MEMBERS), features.recipe)


def test_a_constant_column_is_not_magnified_and_a_blank_one_is_the_mean():
    def with_fee(fee):
        return dataset_from_frames(
            MEMBERS, vertices=pd.DataFrame({"vertex": list("abc"), "fee": fee})
        )

    recipe = learn_features(with_fee(0.1), "shares").recipe
    assert apply_recipe(with_fee(0.2), recipe).vertices.dense()[0].item() == pytest.approx(0.1)
    assert not apply_recipe(with_fee(None), recipe).vertices.dense().any()


def test_structure_features_ignore_topics_and_refuse_another_structure():
    frames = small_frames()
    topics = frames["hyperedges"][["hyperedge", "topic"]]
    first, second = (
        learn_features(dataset_from_frames(**frames | {"hyperedges": papers}), "shares")
        for papers in (topics, topics.assign(topic=np.arange(len(topics)) // 75))
    )
    assert first.vertices.dense().equal(second.vertices.dense())
    with pytest.raises(InputError, match="derived from the structure"):
        apply_recipe(dataset_from_frames(frames["members"]), first.recipe)

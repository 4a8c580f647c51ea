import numpy as np
import pandas as pd
import pytest
from sklearn.feature_extraction.text import TfidfVectorizer

from softdhn import InputError, dataset_from_frames
from softdhn.data.encoders.features import Encoders, learn_features
from tests.samples import small_frames

MEMBERS = pd.DataFrame({"hyperedge": ["p", "p", "q"], "vertex": ["a", "b", "b"]})


def with_text(*text):
    papers = pd.DataFrame({"hyperedge": ["p", "q"], "text": text, "topic": [1, 2]})
    return dataset_from_frames(MEMBERS, hyperedges=papers)


def test_word_shares_and_their_mean_per_vertex():
    encoders, features = learn_features(with_text("Red red, blue x", "blue"), "shares")
    assert encoders.hyperedge[0].words == ["blue", "red", "x"]
    assert features.hyperedges.dense().tolist() == [[0.25, 0.5, 0.25], [1, 0, 0]]
    assert features.vertices.dense().tolist() == [[0.25, 0.5, 0.25], [0.625, 0.25, 0.125]]


def test_tfidf_matches_scikit_learn_on_new_text_too():
    old, new = ["red red blue", "blue green"], ["green purple red", "blue"]
    encoders = Encoders.from_state(Encoders.fit(with_text(*old), "tfidf").state())
    got = encoders.transform(with_text(*new)).hyperedges.dense().numpy()
    assert got == pytest.approx(TfidfVectorizer().fit(old).transform(new).toarray())


def test_numbers_are_standardised_and_averaged_into_hyperedges():
    vertices = pd.DataFrame({"vertex": ["a", "b", "c"], "Year": [2000, 2010, None]})
    encoders, features = learn_features(dataset_from_frames(MEMBERS, vertices=vertices), "shares")
    assert features.vertices.dense().tolist() == [[-1], [1], [0]]
    assert features.hyperedges.dense().tolist() == [[0], [1]]
    with pytest.raises(InputError, match="vertex column 'year'"):
        encoders.transform(dataset_from_frames(MEMBERS))


def test_a_constant_column_is_not_magnified_and_a_blank_one_is_the_mean():
    def with_fee(fee):
        return dataset_from_frames(
            MEMBERS, vertices=pd.DataFrame({"vertex": list("abc"), "fee": fee})
        )

    encoders = Encoders.from_state(Encoders.fit(with_fee(0.1), "shares").state())
    assert encoders.transform(with_fee(0.2)).vertices.dense()[0].item() == pytest.approx(0.1)
    assert not encoders.transform(with_fee(None)).vertices.dense().any()


def test_structure_features_ignore_topics_and_refuse_another_structure():
    frames = small_frames()
    topics = frames["hyperedges"][["hyperedge", "topic"]]
    (encoders, first), (_, second) = (
        learn_features(dataset_from_frames(**frames | {"hyperedges": papers}), "shares")
        for papers in (topics, topics.assign(topic=np.arange(len(topics)) // 75))
    )
    assert first.vertices.dense().equal(second.vertices.dense())
    with pytest.raises(InputError, match="derived from the structure"):
        encoders.transform(dataset_from_frames(frames["members"]))

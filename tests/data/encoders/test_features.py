import numpy as np
import pandas as pd
import pytest
from sklearn.feature_extraction.text import TfidfVectorizer

from softdhn import InputError, dataset_from_frames
from softdhn.data.encoders.features import Encoders, learn_features
from softdhn.data.encoders.words import WordEncoder, words_of_any_script
from softdhn.utils.errors import SoftdhnWarning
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


def test_a_constant_column_teaches_nothing_and_a_blank_one_is_the_mean():
    def with_fee(fee, **others):
        return dataset_from_frames(
            MEMBERS, vertices=pd.DataFrame({"vertex": list("abc"), "fee": fee, **others})
        )

    encoders = Encoders.from_state(Encoders.fit(with_fee(0.1), "shares").state())
    assert encoders.transform(with_fee(0.2)).vertices.dense()[0].item() == pytest.approx(
        0, abs=1e-9
    )
    with pytest.raises(InputError, match="every column that the model reads is blank"):
        encoders.transform(with_fee(None))
    encoders = Encoders.fit(with_fee([1, 2, 4], size=[3, 1, 2]), "shares")
    with pytest.warns(SoftdhnWarning, match="all blank, read as their mean: fee"):
        features = encoders.transform(with_fee(None, size=[3, 1, 2])).vertices.dense()
    assert features.any(0).tolist() == [False, True]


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


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("图神经, GNN模型", ["图", "神", "经", "图神", "神经", "gnn", "模", "型", "模型"]),
        ("हिन्दी भाषा।", ["हिन्दी", "भाषा"]),
        ("E\u0301te\u0301 ﬁn de l’an\u00adnée", ["été", "fin", "de", "l", "année"]),
        ("น้ำ", ["น้ํ", "า", "น้ํา"]),
        ("한국어 x_1 ❤\ufe0f", ["한국어", "x_1"]),
    ],
)
def test_words_of_any_script(text, words):
    assert words_of_any_script(text) == words


def test_a_recipe_of_the_first_release_keeps_its_tokeniser():
    text = ["图神经网络 e\u0301te\u0301 te", "हिन्दी Te"]
    old = TfidfVectorizer(token_pattern=r"(?u)\b\w+\b").fit(text)
    words = {"words": old.get_feature_names_out().tolist(), "idf": old.idf_.tolist()}
    encoders = Encoders.from_state({"hyperedge": [{"kind": "words", "tokeniser": 1, **words}]})
    got = encoders.transform(with_text(*text)).hyperedges.dense().numpy()
    assert got == pytest.approx(old.transform(text).toarray())


def test_the_commonest_words_are_those_that_scikit_learn_keeps():
    random = np.random.RandomState(0)
    text = pd.Series([" ".join(f"w{k}" for k in random.zipf(1.3, 20)) for _ in range(50)])
    expected = TfidfVectorizer(max_features=60, dtype=np.float32).fit(text).get_feature_names_out()
    assert WordEncoder.fit(text, "shares", 60).words == expected.tolist()


def test_text_with_no_known_word_stops_unless_it_is_the_training_data():
    encoders = Encoders.fit(with_text("red", "blue"), "shares")
    with pytest.raises(InputError, match="2 of the 2 texts have no word that the model knows"):
        encoders.transform(with_text("rot", "blau"))
    assert encoders.transform(with_text("red", None)).hyperedges.dense().sum() == 1
    text = pd.Series(["red red", "blue", "green"])
    WordEncoder.fit(text, "shares", 1).require_known(text)


@pytest.mark.parametrize("huge", [3.4e39, -1e308, 1e9])
def test_a_huge_number_in_new_data_is_blank_and_reported(huge):
    def with_fees(*fees):
        return dataset_from_frames(
            MEMBERS, vertices=pd.DataFrame({"vertex": ["a", "b"], "fee": fees})
        )

    encoders = Encoders.fit(with_fees(1, 2), "shares")
    with pytest.warns(SoftdhnWarning, match="'fee' that lie far beyond the others, read as b"):
        assert encoders.transform(with_fees(huge, 2)).vertices.dense().tolist() == [[0], [1]]


def with_columns(**columns):
    ids = [f"v{number:03}" for number in range(len(next(iter(columns.values()))))]
    members = pd.DataFrame({"hyperedge": "e", "vertex": ids})
    return dataset_from_frames(members, vertices=pd.DataFrame({"vertex": ids, **columns}))


def features_of(encoders, **columns):
    return encoders.transform(with_columns(**columns)).vertices.dense().numpy()


def kinds_of_column(seed, count=400):
    random = np.random.default_rng(seed)
    return {
        "normal": random.normal(3, 0.5, count),
        "flag": 1.0 * (random.random(count) < 0.1),
        "year": random.integers(1990, 2020, count).astype(float),
        "citations": np.floor(random.pareto(1.1, count) * 3),
    }


@pytest.mark.filterwarnings("ignore:.*read as blank")
@pytest.mark.parametrize(("code", "share"), [(-9999, 0.005), (-9999, 0.3), (1e9, 0.05)])
def test_a_code_for_missing_is_read_as_a_blank_is(code, share):
    columns = kinds_of_column(0)
    del columns["citations"]
    columns["embedding"] = np.random.default_rng(1).normal(size=(400, 3))

    def filled(value):
        is_missing = np.arange(400) < 400 * share
        cells = {name: np.where(is_missing, value, own.T).T for name, own in columns.items()}
        return cells | {"embedding": list(cells["embedding"])}

    blank, coded = (Encoders.fit(with_columns(**filled(each)), "shares") for each in (np.nan, code))
    expected = features_of(blank, **filled(np.nan))
    np.testing.assert_allclose(features_of(coded, **filled(code)), expected, atol=1e-5)
    np.testing.assert_allclose(features_of(blank, **filled(code)), expected, atol=1e-5)


@pytest.mark.filterwarnings("ignore:.*read as blank")
@pytest.mark.parametrize("seed", range(4))
def test_only_columns_in_other_units_stop_a_model(seed):
    fitted = Encoders.fit(with_columns(**kinds_of_column(seed)), "shares")
    encoders = Encoders.from_state(fitted.state())
    for count in (1, 10, 400):
        assert np.isfinite(features_of(encoders, **kinds_of_column(10 + seed, count))).all()
    new = kinds_of_column(20 + seed)
    features_of(encoders, **new | {"year": np.tile([2020.0, 2021.0], 200)})
    for name, factor in [
        ("normal", 100),
        ("normal", 0.1),
        ("normal", 2.54),
        ("citations", 1000),
        ("year", 365),
    ]:
        with pytest.raises(InputError, match=f"trained on: {name}\\. "):
            features_of(encoders, **new | {name: new[name] * factor})


def test_vectors_in_other_units_stop_a_model_as_do_numbers_for_a_stored_one():
    vectors = np.random.default_rng(0).normal(size=(50, 4))
    encoders = Encoders.fit(with_columns(embedding=list(vectors)), "shares")
    for factor in (100, 0.01):
        with pytest.raises(InputError, match="trained on: embedding"):
            features_of(encoders, embedding=list(vectors * factor))
    stored = Encoders.from_state(
        {"vertex": [{"kind": "numbers", "means": {"fee": 3}, "scales": {"fee": 0.5}}]}
    )
    assert features_of(stored, fee=[2.5, 4]).ravel().tolist() == [-1, 2]
    with pytest.raises(InputError, match="trained on: fee"):
        features_of(stored, fee=[250, 400])


def test_what_hardly_varied_in_training_is_not_magnified_later():
    years, flags = np.tile([2023, 2024], 100), np.arange(200) == 0
    encoders = Encoders.fit(with_columns(year=years, flag=1 * flags), "shares")
    later = features_of(encoders, year=[2024, 2027], flag=[1, 1])
    assert later[0].tolist() == later[1].tolist() and np.abs(later).max() < 1

"""Names, counts, topics, ratings, flags and vectors: the optional columns of a dataset."""

import numpy as np
import pandas as pd
import pyarrow
import pytest

from softdhn import InputError, dataset_from_frames
from softdhn.data.bins import Bins
from softdhn.data.encoders.features import Encoders, learn_features

MEMBERS = pd.DataFrame({"hyperedge": list("ppqqr"), "vertex": list("abbcc")})
LABELS = pd.DataFrame({"vertex": ["b", "a"], "x": [6, 1], "y": [2, None]})


def with_papers(ids="pqr", labels=None, **columns):
    papers = pd.DataFrame({"hyperedge": list(ids)} | columns)
    return dataset_from_frames(MEMBERS, hyperedges=papers, labels=labels)


def test_names_are_for_display_only():
    named = with_papers("rqp", Name=["1917", None, "Heat"])
    assert named.hyperedge_names.tolist() == ["Heat", "q", "1917"]
    assert named.vertex_names.tolist() == ["a", "b", "c"]
    assert (named.fingerprint, named.notes) == (with_papers().fingerprint, [])


def test_a_numeric_column_called_name_is_a_feature():
    dataset = with_papers(name=["1", "2", "3"])
    assert dataset.hyperedge_attributes.column_names == ["name"]
    assert dataset.hyperedge_names.tolist() == ["p", "q", "r"]


def test_not_features_are_kept_as_text():
    papers = pd.DataFrame({"hyperedge": list("qp"), "Year": [2001, 1999], "doi": ["10.1/a", None]})
    dataset = dataset_from_frames(MEMBERS, hyperedges=papers, not_features=["year", "DOI"])
    assert (dataset.fingerprint, dataset.notes) == (with_papers().fingerprint, [])
    assert dataset.hyperedge_details.fillna("").to_dict("list") == {
        "year": ["1999", "2001", ""],
        "doi": ["", "10.1/a", ""],
    }


def test_counts_and_ratings_follow_the_bins():
    rated = MEMBERS.assign(rating=["Y", "x", None, "z", "y"]).iloc[::-1]
    dataset = dataset_from_frames(rated, labels=LABELS)
    assert dataset.counts.tolist() == [[1, 0], [6, 2], [0, 0]]
    assert dataset.ratings.tolist() == [1, 0, -1, -1, 1]
    assert dataset.notes == ["ratings that name no bin, left out: 1"]
    turned = dataset.with_bins(Bins(["y", "x"]))
    assert turned.counts.tolist() == [[0, 1], [2, 6], [0, 0]]
    assert turned.ratings.tolist() == [0, 1, -1, -1, 0]
    assert with_papers(topic=list("xyx")).counts is None


def test_a_rating_is_matched_as_a_number_and_two_for_one_membership_are_none():
    members = pd.DataFrame({"hyperedge": list("ppqq"), "vertex": list("abbb")})
    dataset = dataset_from_frames(
        members.assign(rating=["4,5", "1.0", "1", "4.5"]), labels=LABELS, bin_positions=[1, 4.5]
    )
    assert dataset.ratings.tolist() == [1, 0, -1]


def test_several_topics_share_a_hyperedge_as_rows_or_as_a_list():
    rows = with_papers("ppqqr", topic=["x", "y", "Y", "y", None], size=[1, 1, 2, 2, 3])
    lists = with_papers(topic=[["y", "x"], ["y"], []], size=[1, 2, 3])
    assert rows.hyperedge_topics.toarray().tolist() == [[0.5, 0.5], [0, 1], [0, 0]]
    assert rows.labels.tolist() == [[0.5, 0.5], [0.25, 0.75], [0, 1]]
    assert rows.topics.fillna("").tolist() == ["x; y", "y", ""]
    assert rows.fingerprint_for("hyperedges") == lists.fingerprint_for("hyperedges")
    with pytest.raises(InputError, match="row 2: the hyperedge 'p' has other values"):
        with_papers("pp", topic=["x", "y"], size=[1, 2])


def test_a_hyperedge_with_a_topic_that_the_checkpoint_lacks_is_unknown():
    dataset = with_papers(topic=[["x", "new"], ["y"], ["x"]]).with_bins(Bins(["Y", "X"]))
    assert dataset.hyperedge_topics.toarray().tolist() == [[0, 0], [1, 0], [0, 1]]
    assert dataset.labels.tolist() == [[0, 0], [0, 0], [0.5, 0.5]]


def test_topics_beside_a_labels_table_leave_the_papers_task_alone():
    plain, both = with_papers(labels=LABELS), with_papers(labels=LABELS, topic=["Y", "z", None])
    assert (both.fingerprint_for("vertices"), both.topics) == (plain.fingerprint, None)
    assert both.fingerprint_for("hyperedges") != plain.fingerprint_for("hyperedges")
    assert both.notes[0].endswith("learn_from hyperedges; these are not its bins: z")
    wider = both.with_topics_as_bins()
    assert wider.bins.names == ["x", "y", "z"]
    assert wider.hyperedge_topics.toarray().tolist() == [[0, 1, 0], [0, 0, 1], [0, 0, 0]]
    assert wider.labels[1].tolist() == [0.75, 0.25, 0]


def test_doubled_counts_are_other_data_only_for_learning_from_counts():
    once, twice = (with_papers(labels=LABELS.set_index("vertex") * k) for k in (1, 2))
    assert once.fingerprint_for("vertices") == twice.fingerprint_for("vertices")
    assert once.fingerprint_for("counts") != twice.fingerprint_for("counts")


@pytest.mark.parametrize("cells", [["TRUE", "false", "True"], pd.array([1, 0, 1], "boolean")])
def test_true_and_false_are_a_feature_however_they_are_stored(cells):
    encoders, features = learn_features(with_papers(open=[True, False, True]), "shares")
    other = with_papers(open=cells)
    assert encoders.transform(other).hyperedges.dense().equal(features.hyperedges.dense())
    assert Encoders.fit(other, "shares") == encoders


@pytest.mark.parametrize("cells", [["true", "false", None], [[1.0], [2.0], None]])
def test_a_column_that_the_first_release_ignored_keeps_the_stored_fingerprint(cells):
    dataset, plain = with_papers(extra=cells), with_papers()
    assert dataset.fingerprint == plain.fingerprint != dataset.fingerprint_for("vertices")


@pytest.mark.parametrize("marker", ["NaN", "n/a", "NA", "#DIV/0!", "#N/A", "null", "-"])
@pytest.mark.parametrize("blanks", [1, 8])
def test_a_marker_in_a_feature_column_is_blank_and_counted(marker, blanks):
    dataset = with_papers("pqrstuvwxy"[: 2 + blanks], fee=["1,5", "−2", *[marker] * blanks])
    assert dataset.hyperedge_attributes.numbers["fee"].dropna().tolist() == [1.5, -2]
    assert dataset.notes[0].endswith(f"read as blank, in hyperedges: {blanks}")


@pytest.mark.parametrize(
    "cells",
    [
        [[4, 0], None, [-2, 8]],
        [np.array([4, 0.0]), np.empty(0), np.array([-2, 8.0])],
        pd.array([[4, 0], None, [-2, 8]], pd.ArrowDtype(pyarrow.list_(pyarrow.float32()))),
    ],
)
def test_vectors_are_centred_and_scaled_as_a_whole(cells):
    encoders, features = learn_features(with_papers("rqp", embedding=cells), "shares")
    assert features.hyperedges.dense().numpy() == pytest.approx(
        np.array([[-0.6, 0.8], [0, 0], [0.6, -0.8]])
    )
    assert Encoders.from_state(encoders.state()) == encoders
    with pytest.raises(InputError, match=r"vectors of 2 entries .*'embedding', and these have 1"):
        encoders.transform(with_papers(embedding=[[1.0]] * 3))


def test_a_repeated_row_with_a_vector_counts_once_and_other_lists_are_ignored():
    dataset = with_papers("pp", v=[np.ones(2)] * 2, tags=[["a"]] * 2)
    assert dataset.hyperedge_attributes.column_names == ["v"]
    with pytest.raises(InputError, match="from 1 to 2 entries"):
        with_papers("pq", v=[[1.0], [1.0, 2.0]])
    ragged = with_papers("pq", v=[[1], [1, 2]])
    assert not ragged.hyperedge_attributes.vectors

"""A folder that can be read, but hardly means what it says, gets a warning."""

import numpy as np
import pandas as pd
import pytest

from softdhn import InputError, dataset_from_frames, load_dataset
from softdhn.data.clean_up import respelled
from softdhn.data.labels import read_labels
from softdhn.datasets import catalogue
from softdhn.errors import SoftdhnWarning
from tests.samples import write_folder

pytestmark = pytest.mark.filterwarnings("error::softdhn.errors.SoftdhnWarning")

RANDOM = np.random.RandomState(0)
IDS = pd.Series(range(1, 61)).astype(str)
CODES = RANDOM.randint(3, size=60)
MEMBERS = pd.DataFrame({"hyperedge": IDS, "vertex": "v" + IDS})
PAPERS = pd.DataFrame({"hyperedge": IDS, "topic": np.array(["Vision", "C", "C++"])[CODES]})
COUNTS = pd.DataFrame(RANDOM.randint(1, 20, (60, 3)), columns=list("xyz"))
SHARES = COUNTS.div(COUNTS.sum(axis=1), axis=0)
LABELS = COUNTS.assign(vertex="v" + IDS)
PEOPLE = LABELS[["vertex"]]


def with_row(frame, **cells):
    return pd.concat([frame, pd.DataFrame([cells])])


def built(**frames):
    return dataset_from_frames(**{"members": MEMBERS, "hyperedges": PAPERS} | frames)


def test_honest_data_gets_no_warning():
    noisy = PAPERS.assign(year=RANDOM.randint(1990, 2000, 60), paid=CODES + RANDOM.randn(60))
    people = PEOPLE.assign(age=RANDOM.randint(20, 70, 60), constant=1)
    assert built(hyperedges=noisy, labels=LABELS, vertices=people).suspicions == []


@pytest.mark.parametrize(
    ("frames", "message"),
    [
        ({"hyperedges": PAPERS.assign(hyperedge=IDS + ".0")}, r"'1.0' for '1'; 60 in all"),
        ({"hyperedges": PAPERS.assign(hyperedge=IDS.str.zfill(2))}, "'01' for '1'; 9 in all"),
        ({"hyperedges": PAPERS.assign(hyperedge="W" + IDS)}, "no hyperedge in common"),
        ({"vertices": PEOPLE.replace("v7", "V7")}, "'V7' for 'v7'"),
        ({"links": pd.DataFrame({"source": ["1"], "target": ["2.0"]})}, "links are dropped"),
        ({"labels": LABELS.assign(all=COUNTS.sum(axis=1))}, "'all' is the sum of the others"),
        ({"labels": SHARES.round(2).assign(vertex="v" + IDS, n=1)}, "'n' is the sum"),
        ({"labels": LABELS.assign(Weight=2)}, "'Weight' has the name of a weight"),
        ({"hyperedges": with_row(PAPERS, hyperedge="Total")}, "row 61: 'Total' is read as"),
        ({"hyperedges": with_row(PAPERS, hyperedge="```")}, "row 61: '```' is read as"),
        ({"members": with_row(MEMBERS, hyperedge="TOTAL", vertex="60")}, "row 61: 'TOTAL'"),
        ({"members": MEMBERS.assign(weight=2)}, "members: the column 'weight' is ignored"),
        ({"links": pd.DataFrame({"source": ["1"], "target": "2", "weight": 3})}, "links: the col"),
        ({"hyperedges": PAPERS.assign(n=RANDOM.permutation(60) + 500)}, "like ids .*: n"),
        ({"vertices": PEOPLE.assign(scopus_id=RANDOM.randint(1e9, size=60))}, "ids .*scopus_id"),
        ({"hyperedges": PAPERS.assign(code=np.array([7, 2, 5])[CODES])}, "label away .*: code"),
        ({"hyperedges": PAPERS.assign(is_c=CODES == 1)}, "label away .*: is_c"),
        ({"labels": LABELS, "vertices": PEOPLE.assign(pct=100 * SHARES.y)}, "away .*: pct"),
        ({"labels": LABELS, "vertices": PEOPLE.assign(mean=SHARES @ [1, 2, 3])}, "away .*: mean"),
        ({"vertices": PEOPLE.assign(fee=[3.4e39, *RANDOM.rand(59)])}, "'fee' holds 3.4e.39"),
        (
            {"hyperedges": with_row(PAPERS, hyperedge="1", topic="Vision.")},
            "'Vision' and 'Vision.'",
        ),
        ({"hyperedges": with_row(PAPERS, hyperedge="1", topic="n/a")}, "'n/a' is read as a topic"),
        ({"hyperedges": with_row(PAPERS, hyperedge="1", topic="C; vision")}, "read as one topic"),
    ],
)
def test_an_accident_gets_one_warning(frames, message):
    with pytest.warns(SoftdhnWarning, match=message) as caught:
        built(**frames)
    assert len(caught) == 1


def test_not_features_answers_the_warning():
    dataset = built(hyperedges=PAPERS.assign(Code=CODES), not_features=["code"])
    assert dataset.fingerprint == built().fingerprint


def test_other_columns_of_members_get_a_note():
    assert built(members=MEMBERS.assign(role="x")).notes == ["columns, ignored, in members: role"]


def test_a_cached_dataset_warns_again(tmp_path, monkeypatch):
    monkeypatch.setattr(catalogue, "LARGE_FOLDER", 0)
    folder = write_folder(tmp_path / "d", {"members": MEMBERS.assign(weight=2)})
    for _ in range(2):
        with pytest.warns(SoftdhnWarning, match="'weight' is ignored"):
            load_dataset(folder)
        monkeypatch.setattr(catalogue, "read_folder", lambda _: pytest.fail("it was read again"))


def test_an_import_cleans_the_labels(tmp_path):
    untidy = LABELS.assign(n=COUNTS.sum(axis=1), weight=3).replace("v7", "V7")
    with_row(untidy, vertex="Total", x=1).to_csv(path := tmp_path / "known.csv", index=False)
    with pytest.warns(SoftdhnWarning) as caught:
        cleaned = read_labels(path, pd.Index(LABELS["vertex"]), "utf-8", None)
    pd.testing.assert_frame_equal(cleaned, LABELS[["vertex", *"xyz"]], check_dtype=False)
    assert len(caught) == 4


def test_an_id_is_respelled_only_where_one_known_id_is_like_it():
    ids, known = pd.Series(["1.0", "AB", "ab", "07", None]), pd.Index(["1", "ab", "Ab", "7"])
    assert respelled(ids, known).fillna("").tolist() == ["1", "AB", "ab", "07", ""]


def test_the_error_for_a_table_of_another_kind_names_its_header(tmp_path):
    folder = write_folder(tmp_path / "d", {"members": MEMBERS})
    rows = ["My films", "movieId,title,genres", "1,One,A|B|C|D|E", "2,Two,A", '3,"Three, The",A|B']
    (folder / "vertices.csv").write_text("\n".join(rows))
    with pytest.raises(InputError, match=r"likeliest header is: movieId, title, genres$"):
        load_dataset(folder)

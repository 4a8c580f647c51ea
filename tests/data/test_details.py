import pandas as pd

from softdhn import load_dataset
from softdhn.data.assembly import DatasetFrames
from softdhn.data.attributes import join_cells, split_cells
from softdhn.data.card import Card
from softdhn.data.extending import extend_dataset
from softdhn.data.folder import save_dataset

MEMBERS = pd.DataFrame(
    {
        "hyperedge": ["q", "q", "p", "q"],
        "vertex": ["z", "a", "z", "z"],
        "position": [1, 2, 1, 3],
        "spelling": ["Zed", None, "Z.", "again"],
    }
)


def rows(dataset):
    return {
        (dataset.hyperedges[m.hyperedge], dataset.vertices[m.vertex], m.position, m.spelling)
        for m in dataset.memberships.fillna({"position": 0, "spelling": ""}).itertuples()
    }


def test_a_memberships_details_follow_it_and_leave_the_fingerprint_alone(tmp_path):
    card = Card(not_features=["position", "spelling"])
    dataset = DatasetFrames({"members": MEMBERS}, card, []).assemble("a")
    expected = {("q", "z", 1, "Zed"), ("q", "a", 2, ""), ("p", "z", 1, "Z.")}
    assert rows(dataset) == expected
    bare = DatasetFrames({"members": MEMBERS[["hyperedge", "vertex"]]}, Card(), []).assemble("a")
    assert dataset.fingerprint == bare.fingerprint

    save_dataset(dataset, tmp_path / "saved")
    assert rows(load_dataset(tmp_path / "saved")) == expected
    assert pd.read_parquet(tmp_path / "saved/members.parquet")["vertex"].tolist() == ["z", "z", "a"]
    more = extend_dataset(dataset, pd.DataFrame({"hyperedge": ["p"], "vertex": ["b"]}))
    assert rows(more) == expected | {("p", "b", 0, "")}


def test_cells_that_list_things():
    entries = split_cells(pd.Series(["a; b;a", None, "c; "], dtype=str))
    assert list(entries.items()) == [(0, "a"), (0, "b"), (0, "a"), (2, "c")]
    assert join_cells(entries, 4).fillna("").tolist() == ["a; b", "", "c", ""]
    assert split_cells(None).empty and join_cells(split_cells(None), 1).isna().all()

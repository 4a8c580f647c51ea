"""A dataset that is extended, or written back to a folder, against one built from the tables."""

import numpy as np
import pandas as pd
import pytest

from softdhn import InputError, dataset_from_frames, load_dataset
from softdhn.data.extending import extended
from softdhn.data.folder import save_dataset

TASKS = ("vertices", "hyperedges", "counts")


def random_frames(seed):
    """Every kind of column, with gaps."""
    random = np.random.RandomState(seed)
    papers, people = [f"p{k}" for k in range(12)], ["007", "7", "NA", *"abcdefg"]

    def some(values, count):
        return [
            values[k] if k < len(values) else None
            for k in random.randint(len(values) + 1, size=count)
        ]

    pairs = {"hyperedge": random.choice(papers, 40), "vertex": random.choice(people, 40)}
    frames = {
        "members": pd.DataFrame(pairs).drop_duplicates(),
        "links": pd.DataFrame(random.choice(papers, (20, 2)), columns=["source", "target"]),
        "hyperedges": pd.DataFrame(
            {
                "hyperedge": papers,
                "topic": [["x"], ["y"], ["z"], *some([["x"], ["y", "z"]], 9)],
                "text": ["a b", *some(["b c", "d"], 11)],
                "name": ["One", *some(["Two"], 11)],
                "size": [2.5, *some([1, 1234.5], 11)],
                "open": ["true", *some(["FALSE"], 11)],
                "rare": ["0.125", *["n/a"] * 11],
                "v": [[0.0, 1.0], *some([[1.0, 2.0], [0.1, 0.0]], 11)],
            }
        ),
        "vertices": pd.DataFrame({"vertex": people, "split": some(["train", "test"], 10)}),
    }
    if seed % 2:
        counts = pd.DataFrame(random.randint(1, 9, (6, 3)), columns=list("zxy"))
        frames["labels"] = counts.assign(vertex=people[:6])
        frames["members"]["rating"] = some("xyz", len(frames["members"]))
    return frames


@pytest.mark.parametrize("seed", range(4))
def test_a_saved_dataset_reads_the_same(seed, tmp_path):
    card = [{"bin_positions": [3, 1, 2]}, {"cost": [[0, 1, 2], [3, 0, 1], [1, 1, 0]]}][seed // 2]
    dataset = dataset_from_frames(**random_frames(seed), **card, nouns=("a", "b"))
    save_dataset(dataset, tmp_path / "saved")
    again = load_dataset(tmp_path / "saved")
    assert (again.fingerprint, again.card.nouns) == (dataset.fingerprint, ("a", "b"))
    assert [*map(again.fingerprint_for, TASKS)] == [*map(dataset.fingerprint_for, TASKS)]
    assert again.hyperedge_names.equals(dataset.hyperedge_names)


def test_a_named_dataset_is_saved_with_its_fingerprint(tmp_path):
    save_dataset(demo := load_dataset("demo"), tmp_path / "saved")
    assert load_dataset(tmp_path / "saved").fingerprint == demo.fingerprint


@pytest.mark.parametrize("seed", range(4))
def test_extending_equals_reading_the_longer_tables(seed):
    frames = random_frames(seed)
    more = {
        "members": pd.DataFrame({"hyperedge": ["p05", "p05", "q"], "vertex": ["a", "aa", "7"]}),
        "hyperedges": pd.DataFrame(
            {"hyperedge": ["p05"], "text": "new b", "size": 3, "v": [[5, 5]], "topic": "Y"}
        ),
        "links": pd.DataFrame({"source": ["p05", "p1", "q"], "target": ["p2", "q", "unknown"]}),
    }
    dataset = dataset_from_frames(**frames)
    before, got = dataset.fingerprint_for("hyperedges"), extended(dataset, **more)
    more["hyperedges"]["topic"] = "y"
    whole = dataset_from_frames(**frames | {k: pd.concat([frames[k], more[k]]) for k in more})
    if dataset.labels_are_from_topics:  # a new topic changes no label
        np.testing.assert_equal(got.labels[got.vertices != "aa"], dataset.labels)
        got.labels[:] = whole.labels
    assert [*map(got.fingerprint_for, TASKS)] == [*map(whole.fingerprint_for, TASKS)]
    assert got.hyperedge_names.equals(whole.hyperedge_names)
    assert got.notes[-1] == "links to or from an unknown hyperedge, dropped: 1"
    assert dataset.fingerprint_for("hyperedges") == before


def test_a_filled_cell_replaces_what_was_known_and_a_blank_one_does_not():
    frames = random_frames(0)
    change = pd.DataFrame({"hyperedge": ["p0"], "text": "other", "size": None})
    got = extended(dataset_from_frames(**frames), frames["members"][:0], change)
    known = got.hyperedge_attributes
    assert (known.text[0], known.numbers["size"][0]) == ("other", 2.5)


@pytest.mark.parametrize(
    ("column", "message"),
    [({"size": ["big"]}, "'size' must hold numbers"), ({"v": [[1.0]]}, "lists of 2 numbers")],
)
def test_a_column_of_another_kind_is_refused(column, message):
    frames = random_frames(0)
    with pytest.raises(InputError, match=message):
        extended(
            dataset_from_frames(**frames),
            frames["members"],
            pd.DataFrame(column).assign(hyperedge="q"),
        )

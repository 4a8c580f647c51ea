"""A dataset that is extended, or written back to a folder, against one built from the tables."""

import numpy as np
import pandas as pd
import pytest

from softdhn import InputError, dataset_from_frames, load_dataset
from softdhn.data.extending import extend_dataset
from softdhn.data.folder import save_dataset
from tests.samples import frames_of_every_kind

TASKS = ("vertices", "hyperedges", "counts")


@pytest.mark.parametrize("seed", range(4))
def test_a_saved_dataset_reads_the_same(seed, tmp_path):
    card = [{"bin_positions": [3, 1, 2]}, {"cost": [[0, 1, 2], [3, 0, 1], [1, 1, 0]]}][seed // 2]
    dataset = dataset_from_frames(**frames_of_every_kind(seed), **card, nouns=("a", "b"))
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
    frames = frames_of_every_kind(seed)
    more = {
        "members": pd.DataFrame({"hyperedge": ["p05", "p05", "q"], "vertex": ["a", "aa", "7"]}),
        "hyperedges": pd.DataFrame(
            {"hyperedge": ["p05"], "text": "new b", "size": 3, "v": [[5, 5]], "topic": "Y"}
        ),
        "links": pd.DataFrame({"source": ["p05", "p1", "q"], "target": ["p2", "q", "unknown"]}),
    }
    dataset = dataset_from_frames(**frames)
    before, got = dataset.fingerprint_for("hyperedges"), extend_dataset(dataset, **more)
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
    frames = frames_of_every_kind(0)
    change = pd.DataFrame({"hyperedge": ["p0"], "text": "other", "size": None})
    got = extend_dataset(dataset_from_frames(**frames), frames["members"][:0], change)
    known = got.hyperedge_attributes
    assert (known.text[0], known.numbers["size"][0]) == ("other", 2.5)


@pytest.mark.parametrize(
    ("column", "message"),
    [({"size": ["big"]}, "'size' must hold numbers"), ({"v": [[1.0]]}, "lists of 2 numbers")],
)
def test_a_column_of_another_kind_is_refused(column, message):
    frames = frames_of_every_kind(0)
    with pytest.raises(InputError, match=message):
        extend_dataset(
            dataset_from_frames(**frames),
            frames["members"],
            pd.DataFrame(column).assign(hyperedge="q"),
        )

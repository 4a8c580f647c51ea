import numpy as np
import pandas as pd
import pytest

from softdhn import InputError, dataset_from_frames
from softdhn.data.splits import draw_split
from softdhn.utils.errors import SoftdhnWarning
from tests.samples import small_frames, with_label_table


@pytest.fixture
def dataset():
    frames = with_label_table(small_frames())
    return dataset_from_frames(**frames | {"labels": frames["labels"][:80]})


def marked(parts):
    vertices = pd.DataFrame({"vertex": [f"a{k}" for k in range(len(parts))], "split": parts})
    return dataset_from_frames(**small_frames(), vertices=vertices)


@pytest.mark.parametrize(
    ("train", "val", "sizes"),
    [(None, None, [56, 12, 0, 12]), (10, 0.25, [10, 20, 0, 50]), (1.0, 0, [80, 0, 0, 0])],
)
def test_parts_divide_the_labelled_vertices(dataset, train, val, sizes):
    split = draw_split(dataset, 0, train, val)
    assert list(map(len, split)) == sizes
    assert sorted(np.concatenate(split)) == dataset.labelled.tolist()


def test_splits_never_change_and_differ_by_seed(dataset):
    expected = np.sort(np.random.RandomState([3]).permutation(dataset.labelled)[5:9])
    assert draw_split(dataset, 3, 4, 5).train.tolist() == expected.tolist()
    assert len({tuple(draw_split(dataset, seed).train) for seed in range(10)}) == 10


def test_a_redraw_leaves_the_test_vertices_alone(dataset):
    split = draw_split(dataset, 0)
    again = split.redrawn(1)
    assert again.test.tolist() == split.test.tolist()
    assert sorted([*again.train, *again.val]) == sorted([*split.train, *split.val])
    assert again.train.tolist() != split.train.tolist()


@pytest.mark.parametrize(
    ("train", "message"), [(500, "500 training.*has 80"), (1.5, "1.5"), (-1, "-1"), (0, "above 0")]
)
def test_impossible_sizes_are_explained(dataset, train, message):
    with pytest.raises(InputError, match=message):
        draw_split(dataset, 0, train)


def test_a_split_column_is_followed():
    dataset = marked(["Train", "validation", "calibration", "TEST", None])
    names = pd.Series(draw_split(dataset, 0).part_names(dataset), dataset.vertices)
    assert names[[f"a{k}" for k in range(5)]].tolist() == [
        *("train", "val", "calibration", "test", "unused")
    ]
    with pytest.warns(SoftdhnWarning, match="split column"):
        assert len(draw_split(dataset, 0, train_size=30).train) == 30


def test_validation_comes_out_of_training_if_the_column_has_none():
    assert list(map(len, draw_split(marked(["train"] * 40 + ["test"] * 50), 0))) == [34, 6, 0, 50]

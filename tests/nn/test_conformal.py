import numpy as np
import pytest

from softdhn.nn.conformal import Radii


@pytest.mark.parametrize(("count", "rank"), [(9, 9), (10, 10), (19, 18), (49, 45), (99, 90)])
def test_the_radius_is_the_order_statistic_of_split_conformal(count, rank):
    errors = np.random.RandomState(0).permutation(count) + 1.0
    assert Radii.from_errors(errors, np.full(count, 3)).radii == [rank]


def test_small_groups_are_merged_with_their_neighbours():
    degrees = np.repeat([0, 1, 2, 3, 5, 9, 100], [10, 60, 20, 20, 20, 45, 10])
    radii = Radii.from_errors(degrees / 1000, degrees)
    assert (radii.group_names(), radii.counts) == (["0–1", "2–7", "8 or more"], [70, 60, 55])
    assert radii.for_degrees(np.array([0, 7, 8, 5000])).tolist() == [0.001, 0.005, 0.1, 0.1]


def test_coverage_is_ninety_percent_in_every_group():
    random, degrees = np.random.RandomState(0), np.repeat([1, 2, 40], 59)
    covered = []
    for _ in range(400):
        radii = Radii.from_errors(random.exponential(1 / degrees), degrees)
        covered.append(random.exponential(1 / degrees) <= radii.for_degrees(degrees))
    assert np.reshape(covered, (-1, 3, 59)).mean((0, 2)) == pytest.approx([0.9] * 3, abs=0.01)

import os
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import softdhn
from softdhn.data.encoders import features
from softdhn.data.named import catalogue
from softdhn.experiments.workers import each_result
from softdhn.training.fit import Fit
from softdhn.utils import cache
from softdhn.utils.cache import DiskCache

TINY = "demo-arxiv-x0.001"


@pytest.fixture
def every_folder_is_large(monkeypatch):
    monkeypatch.setattr(catalogue, "LARGE_FOLDER", 0)


def predictions(source, method):
    run = Fit.from_options({"method": method, "trainer.max_epochs": 2, "data.dataset": str(source)})
    run.train()
    return run.outcome().frame()


@pytest.mark.parametrize("method", ["soft-dhn", "soft-hgnn", "mix-dhn"])
def test_a_second_run_reads_nothing_again_and_predicts_the_same(method, folder, monkeypatch):
    uncached = predictions(folder, method)
    assert not Path("cache").exists()
    monkeypatch.setattr(catalogue, "LARGE_FOLDER", 0)
    first = predictions(folder, method)
    for module, name in [(catalogue, "read_folder"), (features.Encoders, "_matrices")]:
        monkeypatch.setattr(module, name, lambda *_: pytest.fail("it was built again"))
    for cached in (first, predictions(folder, method)):
        pd.testing.assert_frame_equal(cached, uncached, check_exact=True)


def test_products_with_other_operators_are_kept_apart(folder, monkeypatch):
    def products():
        options = ({"direction": "forward"}, {"direction": "backward"}, {"gnn": "sgc"}, {"hops": 0})
        runs = (
            Fit.from_options({"data.dataset": str(folder), "model.options": o}) for o in options
        )
        return [
            run.module.predictor.batcher.whole.hyperedge_features.dense().tolist() for run in runs
        ]

    uncached = products()
    monkeypatch.setattr(catalogue, "LARGE_FOLDER", 0)
    assert products() == products() == uncached


@pytest.mark.usefixtures("every_folder_is_large")
def test_an_edit_that_keeps_the_size_and_the_time_is_seen_and_the_old_copy_goes(folder):
    assert "a0" in softdhn.load_dataset(folder).vertices
    before = (path := folder / "members.csv").stat()
    path.write_text(path.read_text().replace(",a0\n", ",b0\n"))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert "b0" in softdhn.load_dataset(folder).vertices
    assert len(list(Path("cache").rglob("*.joblib"))) == 1


def test_a_damaged_or_unwritable_cache_only_costs_time(monkeypatch):
    labels = softdhn.load_dataset(TINY).labels.copy()
    (path,) = Path("cache").rglob("*.joblib")
    path.write_bytes(path.read_bytes()[:5000])
    np.testing.assert_array_equal(softdhn.load_dataset(TINY).labels, labels)
    monkeypatch.setenv("SOFTDHN_CACHE", str(path))  # a file, so no folder can be made in it
    np.testing.assert_array_equal(softdhn.load_dataset(TINY).labels, labels)


def test_an_error_in_building_is_not_hidden_or_met_twice():
    attempts = []

    def build():
        attempts.append(1)
        raise PermissionError("members.csv")

    with pytest.raises(PermissionError):
        DiskCache.for_source("a", 0).get(build)
    assert attempts == [1]


def test_past_the_limit_the_dataset_used_longest_ago_goes(monkeypatch):
    monkeypatch.setattr(cache, "LIMIT", 20_000)
    caches = {name: DiskCache.for_source(name, 0) for name in "abc"}
    for age, name in enumerate("abac"):
        caches[name].get(lambda: np.zeros(1000))
        os.utime(caches[name].folder, (age, age))
    assert [each.folder.exists() for each in caches.values()] == [True, False, True]


def test_a_worker_maps_the_arrays_and_gets_no_copy():
    dataset = softdhn.load_dataset(TINY)
    expression = "str(dataset.labels.filename)"
    ((_, mapped),) = each_result(partial(eval, expression), [{"dataset": dataset}], 2)
    assert mapped == str(dataset.labels.filename) != "None"

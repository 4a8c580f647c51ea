import numpy as np
import pytest

from softdhn import InputError, load_dataset
from softdhn.training.fit import Fit
from softdhn.utils import process


def test_it_has_its_share_of_the_papers_size_and_a_heavy_tail():
    dataset = load_dataset("Demo-arXiv-x0.01")
    hypergraph, sizes = dataset.hypergraph, dataset.hypergraph.hyperedge_degrees.members
    assert (*hypergraph.incidence.shape, hypergraph.links.nnz) == (7908, 13_548, 67_287)
    assert (dataset.labels.shape[1], dataset.hyperedge_attributes.numbers.shape[1]) == (7, 128)
    assert (sizes.max(), np.median(sizes), (sizes > 50).sum() > 20) == (2832, 2, True)
    assert dataset.labels.sum(1) == pytest.approx(np.ones(7908))
    assert dataset.card.generated
    assert dataset.vertices.is_monotonic_increasing
    assert dataset.hyperedges.is_monotonic_increasing


def test_it_never_changes():
    dataset = load_dataset("demo-arxiv-x0.001")
    assert (dataset.hypergraph.links.nnz, dataset.fingerprint) == (6729, "4cff1b2bb5a48967")


def test_its_signal_can_be_learned():
    run = Fit.from_options({"data.dataset": "demo-arxiv-x0.005", "trainer.max_epochs": 40})
    run.train()
    scores = run.evaluate("test")
    assert scores["test/mse_x100"] < scores["test/prior/mse_x100"] / 2


@pytest.mark.parametrize(("scale", "message"), [(0, "0.001"), (101, "100"), (50, "37.9 GiB")])
def test_a_scale_that_cannot_be_made_is_refused(scale, message, monkeypatch):
    monkeypatch.setattr(process, "available_bytes", lambda: 2**33)
    with pytest.raises(InputError, match=message):
        load_dataset(f"demo-arxiv-x{scale}")

import hashlib
import pickle
import socket
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import numpy as np
import pytest

from softdhn import InputError, load_dataset
from softdhn.data.named.published import _unpickle, fetch

CHECKSUMS = {"owner/file.txt": hashlib.sha256(b"content").hexdigest()}


@pytest.fixture(params=["folder", "loopback"])
def mirrored(request, tmp_path, monkeypatch):
    path = tmp_path / "mirror/owner/file.txt"
    path.parent.mkdir(parents=True)
    path.write_bytes(b"content")
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path / "mirror")
    with HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        url = f"http://127.0.0.1:{server.server_port}/"
        monkeypatch.setenv("SOFTDHN_MIRROR", url if request.param == "loopback" else "mirror")
        yield path
        server.shutdown()


def test_a_file_is_fetched_once(mirrored):
    fetch("set", CHECKSUMS)
    mirrored.unlink()
    assert fetch("set", CHECKSUMS)["file.txt"].read_bytes() == b"content"


def test_a_damaged_copy_is_fetched_again(mirrored):
    fetch("set", CHECKSUMS)["file.txt"].write_bytes(b"cont")
    assert fetch("set", CHECKSUMS)["file.txt"].read_bytes() == b"content"


def test_a_wrong_file_is_not_kept(mirrored, tmp_path):
    mirrored.write_bytes(b"other")
    with pytest.raises(InputError, match="checksum"):
        fetch("set", CHECKSUMS)
    assert not list((tmp_path / "cache/downloads/set").iterdir())


def test_with_no_network_the_error_says_where_to_put_the_file(tmp_path, monkeypatch):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        monkeypatch.setenv("SOFTDHN_MIRROR", f"http://127.0.0.1:{deaf.getsockname()[1]}")
        with pytest.raises(InputError, match=f"owner/file.txt and put it in {tmp_path}/cache/d"):
            fetch("set", CHECKSUMS)
        (tmp_path / "cache/downloads/set/file.txt").write_bytes(b"content")
        assert list(fetch("set", CHECKSUMS)) == ["file.txt"]


def test_a_pickle_may_name_no_class(tmp_path):
    (path := tmp_path / "labels.pickle").write_bytes(pickle.dumps(print))
    with pytest.raises(pickle.UnpicklingError, match=r"builtins\.print"):
        _unpickle(path)


def test_the_demo_never_changes():
    """Checkpoints trained on it load it again by name."""
    assert load_dataset("demo").fingerprint == "ba33c1cde9a073a3"


@pytest.mark.parametrize("name", ["cora", "dblp-52k", "acm-100k", "arxiv-64k"])
def test_a_named_dataset_agrees_with_an_independent_conversion(real_data, name):
    def summary(dataset):
        prefix = "p" if dataset.source == name else ""
        order = np.argsort(prefix + dataset.hyperedges)
        text = dataset.hyperedge_attributes.text
        return [
            *(degrees[order].tolist() for degrees in dataset.hypergraph.hyperedge_degrees),
            sorted(map(tuple, dataset.labels.tolist())),
            None if text is None else text.iloc[order].fillna("").tolist(),
        ]

    pairs = zip(
        *(summary(load_dataset(s)) for s in (name, real_data / "tables" / name)), strict=True
    )
    assert [ours == theirs for ours, theirs in pairs] == [True] * 6  # a diff of them takes minutes


def test_amazon_office(real_data):
    dataset = load_dataset("amazon-office")
    assert (len(dataset.vertices), dataset.hypergraph.links.nnz) == (6523, 388_406)
    assert dataset.bins.positions == [1, 2, 3, 4, 5]


@pytest.mark.parametrize(
    ("name", "sizes"),
    [
        # Vertices, hyperedges and classes.
        ("cocitation-cora", (2708, 1579, 7)),
        ("cocitation-citeseer", (3312, 1079, 6)),
        ("coauthorship-cora", (2708, 1072, 7)),
        ("senate", (282, 315, 2)),
        ("house", (1290, 341, 2)),
        ("walmart", (88_860, 69_906, 11)),
    ],
)
def test_the_standard_benchmarks_sets_are_read_whole(real_data, name, sizes):
    dataset = load_dataset(name)
    assert (*dataset.hypergraph.incidence.shape, len(dataset.bins.names)) == sizes
    assert (dataset.labels.max(1) == 1).all()

"""The published datasets: fetching their files once, and converting them."""

import io
import os
import pickle
import shutil
import zipfile
from collections.abc import Mapping, Sequence
from contextlib import redirect_stderr
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pooch
import requests
import torch
from filelock import FileLock
from rich.progress import DownloadColumn

from softdhn.data.assembly import DatasetFrames
from softdhn.data.card import Card
from softdhn.data.dataset import Dataset
from softdhn.data.importers.edges import graph_frames
from softdhn.data.importers.hyperedge_lines import import_hyperedge_lines
from softdhn.data.importers.ratings import ratings_source
from softdhn.utils.cache import cache_folder
from softdhn.utils.errors import InputError
from softdhn.utils.files import is_uri
from softdhn.utils.progress import progress_bar

UPSTREAM = "https://raw.githubusercontent.com"
TIMEOUT_SECONDS = 30
# What NumPy 1 named in a pickle of an array or a number.
_OF_ARRAYS = {
    ("numpy", "dtype"),
    ("numpy", "ndarray"),
    ("numpy.core.multiarray", "_reconstruct"),
    ("numpy.core.multiarray", "scalar"),
}

Files = Mapping[str, Path]  # the local copies, by file name


def cached_path(dataset: str, path: str) -> Path:
    """Where the download of an upstream path is kept."""
    return cache_folder() / "downloads" / dataset / Path(path).name


def fetch(dataset: str, checksums: Mapping[str, str]) -> dict[str, Path]:
    """The local copies, by file name, of the upstream paths that `checksums` lists."""
    mirror = (os.environ.get("SOFTDHN_MIRROR") or UPSTREAM).rstrip("/").removeprefix("file://")
    pooch.get_logger().setLevel("ERROR")
    local = {path: cached_path(dataset, path) for path in checksums}
    for path, checksum in checksums.items():
        url = f"{mirror}/{path}"
        kept = local[path]
        try:
            pooch.retrieve(url, f"sha256:{checksum}", kept.name, kept.parent, downloader=_download)
        except OSError as error:
            needed = [other for other in checksums if other == path or not local[other].exists()]
            raise InputError(
                f"cannot fetch {url} ({_reason(error)}). Get "
                f"{' and '.join(f'{UPSTREAM}/{other}' for other in needed)} and put "
                f"{'them' if len(needed) > 1 else 'it'} in {kept.parent}, or set SOFTDHN_MIRROR"
            ) from error
        except ValueError as error:
            raise InputError(f"{url} does not match its checksum, so it was not kept") from error
    return {kept.name: kept for kept in local.values()}


def _download(url: str, destination: str, _: Any) -> None:
    if not is_uri(url):
        shutil.copyfile(Path(url).expanduser(), destination)
        return
    with (
        requests.get(url, stream=True, timeout=TIMEOUT_SECONDS) as response,
        progress_bar(DownloadColumn()) as bar,
        Path(destination).open("wb") as file,
    ):
        response.raise_for_status()
        size = int(response.headers.get("content-length", 0)) or None
        task = bar.add_task(f"Downloading {url.rpartition('/')[2]}", total=size)
        for chunk in response.iter_content(2**16):
            file.write(chunk)
            bar.update(task, completed=response.raw.tell())


def _reason(error: OSError) -> str:
    if isinstance(error, requests.HTTPError) and error.response is not None:
        return f"HTTP {error.response.status_code}"
    return "no connection" if isinstance(error, requests.RequestException) else str(error.strerror)


def cora(files: Files, card: Card) -> DatasetFrames:
    """Cora's papers, words and citations, with their authors."""
    rows = [line.split("\t") for line in files["cora.content"].read_text("ascii").splitlines()]
    papers = np.array([row[0] for row in rows])
    flags = (np.frombuffer("".join(row[1:-1]).encode(), "S1") for row in rows)
    words = [np.flatnonzero(of_paper == b"1") for of_paper in flags]
    members = _pairs(_unpickle(files["depth1.pickle"]), "vertex", "hyperedge")
    frames = {
        "members": members.assign(hyperedge=papers[members["hyperedge"]]),
        # Each line gives the cited paper, then the citing one.
        "links": pd.read_table(files["cora.cites"], names=["target", "source"], dtype=str),
        "hyperedges": pd.DataFrame(
            {"hyperedge": papers, "topic": [row[-1] for row in rows], "text": _as_text(words)}
        ),
    }
    return DatasetFrames(frames, card, [])


def coauthorship(files: Files, card: Card) -> DatasetFrames:
    """The DBLP, ACM and arXiv extracts of Yadati 2020."""
    topics = [f"topic_{number}" for number in _unpickle(files["labels.pickle"])]
    hyperedges = pd.DataFrame({"hyperedge": range(len(topics)), "topic": topics})
    if "features.pickle" in files:
        hyperedges["text"] = _as_text(_unpickle(files["features.pickle"])["I"])
    # Some authors' names are empty, or differ from another only by spaces that ids do not keep.
    authors = {
        name if name and name == name.strip() else f'"{name}"': papers
        for name, papers in _unpickle(files["depth1.pickle"]).items()
    }
    frames = {
        "members": _pairs(authors, "vertex", "hyperedge"),
        "links": _pairs(_unpickle(files["depth0.pickle"]), "source", "target"),
        "hyperedges": hyperedges,
    }
    return DatasetFrames(frames, card, [])


def amazon_office(files: Files, card: Card) -> DatasetFrames:
    """Cornac's subset of Amazon's ratings of office products, with every link between raters."""
    with zipfile.ZipFile(files["rating.zip"]) as archive:
        names = ["user", "item", "rating"]
        ratings = pd.read_csv(archive.open("amazon_office/rating.txt"), sep=" ", names=names)
    no_cap = len(ratings)
    ratings = ratings.astype({"user": str, "item": str})
    source = ratings_source(ratings, min_ratings=1, max_links=no_cap, max_raters=no_cap)
    positions = {"bin_positions": source.card.bin_positions}
    return source._replace(card=card.model_copy(update=positions))


def papers_as_vertices(files: Files, card: Card) -> DatasetFrames:
    """A citation set of Yadati et al. 2019, in which papers with words are the vertices."""
    classes = [f"class_{number}" for number in _unpickle(files["labels.pickle"])]
    flags = _unpickle(files["features.pickle"])
    words = np.split(flags.indices, flags.indptr[1:-1])
    papers = range(len(classes))
    groups = map(sorted, _unpickle(files["hypergraph.pickle"]).values())
    frames = {
        "members": _pairs(dict(enumerate(groups)), "hyperedge", "vertex"),
        "vertices": pd.DataFrame({"vertex": papers, "text": _as_text(words)}),
        "labels": pd.DataFrame({"vertex": papers, "class": classes}),
    }
    return DatasetFrames(frames, card, [])


def hyperedge_lines(files: Files, card: Card) -> DatasetFrames:
    """A set of Chodrow, Veldt and Benson 2021, whose classes lie beside its hyperedges."""
    lines = [path for name, path in files.items() if name.startswith("hyperedges-")]
    return DatasetFrames(import_hyperedge_lines(lines).frames, card, [])


def _pairs(lists: Mapping[Any, Sequence[int]], key: str, value: str) -> pd.DataFrame:
    """A row for each entry of each list, beside its key."""
    keys = pd.Index(list(lists)).repeat([len(values) for values in lists.values()])
    return pd.DataFrame({key: keys, value: [item for items in lists.values() for item in items]})


def _as_text(word_numbers: Sequence[Any]) -> list[str]:
    return [" ".join(f"w{number}" for number in numbers) for numbers in word_numbers]


class _SparseRows:
    """The arrays of a pickled CSR matrix, without the class that an old SciPy had for it."""

    indices: np.ndarray
    indptr: np.ndarray


class _PlainUnpickler(pickle.Unpickler):
    """Loads only containers, text, numbers and arrays, which are all that these files hold."""

    def find_class(self, module: str, name: str) -> Any:
        if (module, name) == ("scipy.sparse.csr", "csr_matrix"):
            return _SparseRows
        if (module, name) in _OF_ARRAYS:
            return super().find_class(module.replace(".core.", "._core."), name)
        raise pickle.UnpicklingError(f"refusing to load {module}.{name}")


def _unpickle(path: Path) -> Any:
    with path.open("rb") as file:
        return _PlainUnpickler(file).load()


def planetoid(name: str, card: Card, folder: str) -> Dataset:
    """One of PyTorch Geometric's citation graphs, or NELL, with its standard split."""
    data = _opened("NELL" if folder == "NELL" else "Planetoid", folder)[0]
    nodes = pd.DataFrame({"vertex": range(data.num_nodes), "topic": _classes(data.y)})
    masks = {part: data[f"{part}_mask"].numpy() for part in ("train", "val", "test")}
    nodes["split"] = pd.Series(np.select([*masks.values()], [*masks], "")).replace("", None)
    frames = graph_frames(pd.concat([nodes, _features(data.x)], axis=1), _edges(data.edge_index))
    card = card.model_copy(update={"max_words": data.num_features})
    return DatasetFrames(frames, card, []).assemble(name, source=name)


def tu_graphs(name: str, card: Card, folder: str) -> Dataset:
    """A TU set of small graphs. Each is a vertex, and its nodes are that vertex's hyperedges."""
    from torch_geometric.data import Batch

    data = Batch.from_data_list(list(_opened("TUDataset", folder)))
    nodes = pd.DataFrame({"hyperedge": range(data.num_nodes)})
    if data.x is None:
        degrees = data.edge_index[0].bincount(minlength=data.num_nodes)
        words = [f"degree_{degree}" for degree in degrees.tolist()]
    else:
        words = [f"label_{label}" for label in data.x.argmax(1).tolist()]
    frames = {
        "members": nodes.assign(vertex=data.batch.numpy()),
        "links": _edges(data.edge_index),
        "hyperedges": nodes.assign(text=words),
        "labels": pd.get_dummies(_classes(data.y), dtype=int).rename_axis("vertex"),
    }
    return DatasetFrames(frames, card.model_copy(update={"folds": 10}), []).assemble(
        name, source=name
    )


def is_downloaded(folder: str) -> bool:
    """Whether PyTorch Geometric has the raw files of a graph."""
    return (cache_folder() / "graphs" / folder / "raw").is_dir()


def _opened(kind: str, folder: str) -> Any:
    """PyTorch Geometric's dataset of that class and name, which it downloads if need be."""
    from torch_geometric import datasets

    root = cache_folder() / "graphs"
    root.mkdir(parents=True, exist_ok=True)
    arguments = [str(root / folder)] if kind == "NELL" else [str(root), folder]
    try:
        with FileLock(root / f"{folder}.lock"), redirect_stderr(io.StringIO()):
            return getattr(datasets, kind)(*arguments)
    except Exception as error:  # a download, or a damaged file, fails in many ways
        raise InputError(
            f"PyTorch Geometric cannot fetch or read {folder} ({error!r:.200}). "
            f"Put the raw files of its {kind} in {root / folder / 'raw'}"
        ) from error


def _classes(numbers: torch.Tensor) -> pd.Series:
    return pd.Series([f"class_{number}" for number in numbers.tolist()], dtype=str)


def _edges(pairs: torch.Tensor) -> pd.DataFrame:
    return pd.DataFrame(pairs.T.numpy(), columns=["source", "target"])


def _features(x: torch.Tensor) -> pd.DataFrame:
    """The nodes' columns. Flags become words, which stay sparse and are scaled to sum to 1."""
    entries = x.to_sparse_coo().coalesce()
    if x.layout == torch.strided and (entries.values() != 1).any():
        return pd.DataFrame(x.numpy()).add_prefix("f")
    rows, columns = entries.indices().numpy()
    words = pd.Series(columns, rows).map("w{}".format).groupby(level=0).agg(" ".join)
    return words.reindex(range(len(x))).to_frame("text")

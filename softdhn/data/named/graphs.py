"""PyTorch Geometric's published graphs, as datasets."""

import io
from contextlib import redirect_stderr
from typing import Any

import numpy as np
import pandas as pd
import torch
from filelock import FileLock

from softdhn.data.assembly import Source
from softdhn.data.card import Card
from softdhn.data.dataset import Dataset
from softdhn.data.importers.edges import graph_frames
from softdhn.utils.cache import cache_folder
from softdhn.utils.errors import InputError


def planetoid(name: str, card: Card, folder: str) -> Dataset:
    """One citation graph or NELL, with its standard split."""
    data = _opened("NELL", folder)[0] if folder == "NELL" else _opened("Planetoid", folder)[0]
    nodes = pd.DataFrame({"vertex": range(data.num_nodes), "topic": _classes(data.y)})
    masks = {part: data[f"{part}_mask"].numpy() for part in ("train", "val", "test")}
    nodes["split"] = pd.Series(np.select([*masks.values()], [*masks], "")).replace("", None)
    frames = graph_frames(pd.concat([nodes, _features(data.x)], axis=1), _edges(data.edge_index))
    card = card.model_copy(update={"max_words": data.num_features})
    return Source(frames, card, []).assembled(name, source=name)


def tu_graphs(name: str, card: Card, folder: str) -> Dataset:
    """Many small graphs. Each is a vertex, and its nodes are that vertex's hyperedges."""
    from torch_geometric.data import Batch

    data = Batch.from_data_list(list(_opened("TUDataset", folder)))
    nodes = pd.DataFrame({"hyperedge": range(data.num_nodes)})
    degrees = data.edge_index[0].bincount(minlength=data.num_nodes)
    kind, values = ("degree", degrees) if data.x is None else ("label", data.x.argmax(1))
    frames = {
        "members": nodes.assign(vertex=data.batch.numpy()),
        "links": _edges(data.edge_index),
        "hyperedges": nodes.assign(text=[f"{kind}_{value}" for value in values.tolist()]),
        "labels": pd.get_dummies(_classes(data.y), dtype=int).rename_axis("vertex"),
    }
    return Source(frames, card.model_copy(update={"folds": 10}), []).assembled(name, source=name)


def is_downloaded(folder: str) -> bool:
    return (cache_folder() / "graphs" / folder / "raw").is_dir()


def _opened(kind: str, folder: str) -> Any:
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
    """Flags become words, which stay sparse and are scaled to sum to 1, as is usual."""
    entries = x.to_sparse_coo().coalesce()
    if x.layout == torch.strided and (entries.values() != 1).any():
        return pd.DataFrame(x.numpy()).add_prefix("f")
    rows, columns = entries.indices().numpy()
    words = pd.Series(columns, rows).map("w{}".format).groupby(level=0).agg(" ".join)
    return words.reindex(range(len(x))).to_frame("text")

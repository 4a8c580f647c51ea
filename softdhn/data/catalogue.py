"""The named datasets, and the one function that loads any dataset."""

import os
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from softdhn.data import published
from softdhn.data.assembly import Source
from softdhn.data.card import Card, make_card
from softdhn.data.dataset import Dataset
from softdhn.data.demo import demo
from softdhn.data.downloads import cached_path, fetch
from softdhn.data.folder import read_folder
from softdhn.documents import read_yaml
from softdhn.errors import InputError


class Entry(NamedTuple):
    convert: Callable[[published.Files, Card], Source]
    description: str
    train_size: float = 0.05
    val_size: float = 1000


CATALOGUE = {
    "demo": Entry(demo, "Generated authors, papers and citations"),
    "demo-25": Entry(
        partial(demo, names=[f"topic_{number}" for number in range(25)]),
        "Generated like demo, with 25 topics",
    ),
    "cora": Entry(published.cora, "Authors of machine-learning papers, with words", 140, 300),
    "dblp-52k": Entry(published.coauthorship, "Authors of 52,040 DBLP papers"),
    "acm-100k": Entry(published.coauthorship, "Authors of 100,376 ACM papers"),
    "arxiv-64k": Entry(published.coauthorship, "Authors of 63,660 arXiv papers, with words"),
    "amazon-office": Entry(published.amazon_office, "Star ratings of office products"),
}


def load_dataset(name_or_path: str | os.PathLike[str]) -> Dataset:
    """A named dataset, downloaded on first use, or a dataset folder.

    A name wins over a folder of that name; write `./cora` or pass a `Path` for the folder.
    """
    if isinstance(name_or_path, str) and (name := name_or_path.lower()) in CATALOGUE:
        convert, description, train_size, val_size = CATALOGUE[name]
        card = Card(description=description, train_size=train_size, val_size=val_size)
        return convert(fetch(name, checksums(name)), card).assembled(name, source=name)
    path = Path(name_or_path).expanduser()
    if path.is_dir():
        return read_folder(path)
    if path.exists():
        raise InputError(f"{path} is a file, and a dataset is a folder that holds members.csv")
    raise InputError(f"{path} is neither a folder nor a named dataset ({', '.join(CATALOGUE)})")


def dataset_from_frames(
    members: pd.DataFrame,
    *,
    links: pd.DataFrame | None = None,
    hyperedges: pd.DataFrame | None = None,
    vertices: pd.DataFrame | None = None,
    labels: pd.DataFrame | None = None,
    name: str = "frames",
    **card: Any,
) -> Dataset:
    """A dataset from the tables of a dataset folder. Other keywords are those of dataset.yaml."""
    given = {"links": links, "hyperedges": hyperedges, "vertices": vertices, "labels": labels}
    frames = {"members": members} | {key: rows for key, rows in given.items() if rows is not None}
    return Source(frames, make_card("dataset_from_frames", card), []).assembled(name)


def checksums(name: str) -> dict[str, str]:
    return read_yaml(Path(__file__).with_name("checksums.yaml")).get(name, {})


def is_on_disk(name: str) -> bool:
    return all(cached_path(name, path).exists() for path in checksums(name))

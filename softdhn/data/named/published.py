"""Converting the named datasets from the files that their authors published."""

import pickle
import zipfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NoReturn

import numpy as np
import pandas as pd

from softdhn.data.assembly import Source
from softdhn.data.card import Card
from softdhn.data.importers.ratings import ratings_source

Files = Mapping[str, Path]


def cora(files: Files, card: Card) -> Source:
    rows = [line.split("\t") for line in files["cora.content"].read_text("ascii").splitlines()]
    papers = np.array([row[0] for row in rows])
    words = [np.flatnonzero(np.frombuffer("".join(r[1:-1]).encode(), "S1") == b"1") for r in rows]
    members = _pairs(_unpickle(files["depth1.pickle"]), "vertex", "hyperedge")
    frames = {
        "members": members.assign(hyperedge=papers[members["hyperedge"]]),
        # Each line gives the cited paper, then the citing one.
        "links": pd.read_table(files["cora.cites"], names=["target", "source"], dtype=str),
        "hyperedges": pd.DataFrame(
            {"hyperedge": papers, "topic": [row[-1] for row in rows], "text": _as_text(words)}
        ),
    }
    return Source(frames, card, [])


def coauthorship(files: Files, card: Card) -> Source:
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
    return Source(frames, card, [])


def amazon_office(files: Files, card: Card) -> Source:
    with zipfile.ZipFile(files["rating.zip"]) as archive:
        names = ["user", "item", "rating"]
        ratings = pd.read_csv(archive.open("amazon_office/rating.txt"), sep=" ", names=names)
    no_cap = len(ratings)
    source = ratings_source(ratings.astype({"user": str, "item": str}), 1, no_cap, no_cap)
    positions = {"bin_positions": source.card.bin_positions}
    return source._replace(card=card.model_copy(update=positions))


def _pairs(lists: Mapping[Any, Sequence[int]], key: str, value: str) -> pd.DataFrame:
    keys = pd.Index(list(lists)).repeat([len(values) for values in lists.values()])
    return pd.DataFrame({key: keys, value: [item for items in lists.values() for item in items]})


def _as_text(word_numbers: Sequence[Any]) -> list[str]:
    return [" ".join(f"w{number}" for number in numbers) for numbers in word_numbers]


class _PlainUnpickler(pickle.Unpickler):
    """These files hold only dicts, lists, text and numbers, so no class at all is allowed."""

    def find_class(self, module: str, name: str) -> NoReturn:
        raise pickle.UnpicklingError(f"refusing to load {module}.{name}")


def _unpickle(path: Path) -> Any:
    with path.open("rb") as file:
        return _PlainUnpickler(file).load()

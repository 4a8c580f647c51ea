"""A small project in memory, to try `Project` on. The examples in the docstrings use it."""

import tempfile
from functools import cache
from pathlib import Path

import pandas as pd

from softdhn.bibliography.importer import read_bibliography
from softdhn.data.dataset import Dataset
from softdhn.profiles.decisions.user_files import TopicTable
from softdhn.profiles.example import generate
from softdhn.profiles.project.project import Project
from softdhn.profiles.project.run import Run

LABELLED = 20  # of its 40 papers
ADDRESSES = (
    "University of Ennor, Bergen, Norway",
    "Varn Institute, Tromso, Norway",
    "Sella University, Lisbon, Portugal",
)


def example_project() -> Project:
    """A new project of 40 generated papers by 24 authors. The first half are labelled."""
    dataset, labels = _inputs()
    return Run(dataset, tables=[labels]).log_inputs()


@cache
def _inputs() -> tuple[Dataset, TopicTable]:
    export, topics = generate(authors=24, papers=40)
    bylines = zip(export["Authors"], export["Author(s) ID"], strict=True)
    export["Authors with affiliations"] = [_with_addresses(names, ids) for names, ids in bylines]
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch, "example.csv")
        export.to_csv(path, index=False)
        dataset = read_bibliography([path]).assemble("example")
    labels = pd.DataFrame({"hyperedge": export["EID"], "topic": topics}).head(LABELLED)
    return dataset, TopicTable.from_frame(labels)


def _with_addresses(names: str, ids: str) -> str:
    authors = zip(names.split("; "), ids.split("; "), strict=True)
    return "; ".join(f"{name}, {ADDRESSES[int(id) % len(ADDRESSES)]}" for name, id in authors)

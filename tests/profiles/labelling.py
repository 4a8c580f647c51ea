"""Small exports, and a quick way to put them through a project's folder."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import softdhn
from softdhn.profiles.decisions import corrections
from softdhn.profiles.example import generate
from softdhn.profiles.project import files, folder, job, model
from softdhn.profiles.reports.report import FieldReport
from softdhn.profiles.topics import questions
from softdhn.profiles.topics.estimate import Estimate, Trust

PAPERS = generate(authors=24, papers=40).export.drop(columns=["References", "Abstract"])
IDS, TITLES = PAPERS["EID"].tolist(), PAPERS["Title"].tolist()
_REMEMBERED = {}


class NoLearner:
    """For tests of what is stored, which need no fit."""

    def __init__(self, dataset, encoder=None, checkpoint=None):
        self.dataset, self.encoder = dataset, encoder

    def estimate(self, dataset, names=None, asked=None, settings=None):
        count = len(dataset.vertices)
        trust = Trust("Basis.", "Not fitted.")
        return Estimate(dataset, "nothing", np.empty((count, 0)), np.full(count, np.nan), trust)

    def checkpoint_content(self, estimate):
        return None


def leave_out_the_fit(patch):
    """The first open papers are then suggested. The page is empty, and there is no report."""
    patch.setattr(model, "Learner", NoLearner)
    patch.setattr(
        questions, "most_varied", lambda _, is_open, count: np.flatnonzero(is_open)[:count]
    )
    patch.setattr(files, "write_explorer", lambda path, *_: path.write_text(""))
    for part, nothing in (("tables", dict), ("summary", list)):
        patch.setattr(FieldReport, part, staticmethod(nothing))
    patch.setattr(files, "report_charts", lambda _: [])
    patch.setattr(job, "record_in_mlflow", lambda *_, **__: None)


def read_each_dataset_once(patch):
    """Assembling one and finding its doubtful names take most of a small run.

    A stored one's folder is named by its checksum.
    """

    def once(read, key):
        def remembering(*arguments):
            if (own := key(*arguments)) is None:
                return read(*arguments)
            if own not in _REMEMBERED:
                _REMEMBERED[own] = read(*arguments)
            return _REMEMBERED[own]

        return remembering

    def content(sources, *options):
        is_export = sources == ["export.csv"]
        return (Path("export.csv").read_bytes(), *options) if is_export else None

    def if_uncorrected(dataset, made):
        return None if made else dataset

    patch.setattr(job, "read_sources", once(job.read_sources, content))
    patch.setattr(folder, "read_folder", once(folder.read_folder, lambda path: path.name))
    patch.setattr(corrections, "find_doubts", once(corrections.find_doubts, if_uncorrected))


@pytest.fixture
def unfitted(monkeypatch):
    leave_out_the_fit(monkeypatch)
    read_each_dataset_once(monkeypatch)
    PAPERS.to_csv("export.csv", index=False)


def run(topics=None, source="export.csv", out="out", **options):
    """`source` may be the rows of a new export."""
    if isinstance(source, pd.DataFrame):
        source.to_csv("export.csv", index=False)
        source = "export.csv"
    return softdhn.profile(source, topics, out=out, **options)


def topics_file(name, topics, column="hyperedge"):
    """`topics` are by a paper's place in `PAPERS`."""
    names = TITLES if column == "title" else IDS
    rows = {column: [names[place] for place in topics], "topic": list(topics.values())}
    pd.DataFrame(rows).to_csv(name, index=False)
    return Path(name)


def labels(out="out"):
    """By a paper's place in `PAPERS`, as a new process would find them."""
    opened = softdhn.Project.open(out)
    titles = dict(zip(opened.dataset.hyperedges, opened.dataset.hyperedge_names, strict=True))
    places = {title.lower(): place for place, title in enumerate(TITLES)}
    return {
        places.get(titles[paper].lower(), paper): "; ".join(label.topics)
        for paper, label in opened.state().labels.items()
    }


def read(path):
    return pd.read_csv(path, dtype=str)

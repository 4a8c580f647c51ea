"""Which kind of problem a run's settings ask for."""

from softdhn.config.settings import Settings
from softdhn.data.dataset import Dataset
from softdhn.datasets.catalogue import load_dataset
from softdhn.errors import InputError
from softdhn.learning.base import Problem
from softdhn.learning.counts.problem import CountProblem
from softdhn.learning.hyperedges.problem import HyperedgeProblem
from softdhn.learning.links import LinkProblem, predicts_links
from softdhn.learning.record import TrainingRecord
from softdhn.learning.vertices import VertexProblem

_BY_WHAT_IS_KNOWN: dict[str, type[Problem]] = {
    "vertices": VertexProblem,
    "hyperedges": HyperedgeProblem,
    "counts": CountProblem,
}


def build_problem(
    settings: Settings, dataset: Dataset | None, record: TrainingRecord | None = None
) -> Problem:
    """`dataset` stands in for `data.dataset`."""
    return kind_of(settings)(dataset or dataset_of(settings), settings, record)


def kind_of(settings: Settings) -> type[Problem]:
    return LinkProblem if predicts_links(settings) else _BY_WHAT_IS_KNOWN[settings.data.learn_from]


def dataset_of(settings: Settings) -> Dataset:
    if settings.data.dataset is None:
        raise InputError("this run was made from data frames, so give it a dataset again")
    return load_dataset(settings.data.dataset)

"""From the options of a run to its dataset and its kind of problem."""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from softdhn.data.dataset import Dataset
from softdhn.data.folder import read_folder
from softdhn.data.named.catalogue import is_named, load_dataset, load_folder
from softdhn.models.config import resolve
from softdhn.models.methods import with_method_settings
from softdhn.models.options import is_stored
from softdhn.models.problems.base import Problem
from softdhn.models.problems.counts.problem import CountProblem
from softdhn.models.problems.hyperedges.problem import HyperedgeProblem
from softdhn.models.problems.links import LinkProblem, predicts_links
from softdhn.models.problems.projects.problem import ProjectProblem
from softdhn.models.problems.vertices import VertexProblem, has_partial_labels
from softdhn.models.record import TrainingRecord
from softdhn.models.settings import Settings
from softdhn.nn.networks.mix_dhn.network import MixDHN
from softdhn.utils.errors import InputError

# By `data.learn_from`.
_PROBLEMS: dict[str, type[Problem]] = {
    "vertices": VertexProblem,
    "hyperedges": HyperedgeProblem,
    "counts": CountProblem,
}


def problem_class(settings: Settings) -> type[Problem]:
    return LinkProblem if predicts_links(settings) else _PROBLEMS[settings.data.learn_from]


def build_problem(
    settings: Settings, dataset: Dataset | None, record: TrainingRecord | None = None
) -> Problem:
    """The problem of those settings. A `dataset` stands in for `data.dataset`."""
    dataset = dataset or dataset_of(settings, record)
    kind = problem_class(settings)
    brief = record.brief if record else dataset.brief
    if brief and kind is HyperedgeProblem and settings.model.network == MixDHN.name:
        kind = ProjectProblem
    return kind(dataset, settings, record)


def new_problem(options: Mapping[str, Any], dataset: Dataset | None) -> Problem:
    """The problem of a model that is yet to be trained, which the data may decide the kind of."""
    dataset = dataset or dataset_of(resolve(options))
    return build_problem(settings_for(options, dataset), dataset)


def settings_for(options: Mapping[str, Any], dataset: Dataset) -> Settings:
    """Like `resolve`, with the default for `data.learn_from` that this dataset calls for."""
    settings = resolve(options)
    given = with_method_settings(options)
    # A stored config with no learn_from was written when all fits learned from vertices.
    is_chosen = (given.get("data") or {}).get("learn_from") or is_stored(given)
    if is_chosen or predicts_links(settings):
        return settings
    if dataset.brief:
        return settings.with_data(learn_from=dataset.brief.learn_from)
    return settings.with_data(learn_from="hyperedges") if has_partial_labels(dataset) else settings


def dataset_of(settings: Settings, record: TrainingRecord | None = None) -> Dataset:
    """Loads the dataset that the settings name."""
    if settings.data.dataset is None:
        raise InputError(
            "this run's dataset was in memory: give it again, or write it with "
            "softdhn.save_dataset and give --data.dataset"
        )
    return dataset_for(settings.data.dataset, record)


def dataset_for(source: str, record: TrainingRecord | None) -> Dataset:
    """Loads a dataset, for the trained model with that record if there is one.

    A folder is now mended or refused for accidents that a stored model may have learned from. That
    model gets the folder as it is written.
    """
    folder = Path(source).expanduser()
    try:
        if record and not record.reads_weights and folder.is_dir() and not is_named(source):
            dataset = load_folder(folder, reads_weights=False)
        else:
            dataset = load_dataset(source)
    except InputError:
        if trained_on := _as_trained_on(source, record):
            return trained_on
        raise
    if dataset.is_mended and record and not _is_trained_on(dataset, record):
        return _as_trained_on(source, record) or dataset
    return dataset


def _as_trained_on(source: str, record: TrainingRecord | None) -> Dataset | None:
    """The folder as it is written, if that is the model's own data."""
    folder = Path(source).expanduser()
    if record is None or not folder.is_dir():
        return None
    with suppress(InputError):
        dataset = read_folder(folder, is_stored=True, reads_weights=record.reads_weights)
        if _is_trained_on(dataset, record):
            return dataset.show_warnings()
    return None


def _is_trained_on(dataset: Dataset, record: TrainingRecord) -> bool:
    for reading in (dataset, dataset.with_topics_as_bins()):
        fingerprints = [reading.fingerprint, *map(reading.fingerprint_for, _PROBLEMS)]
        if record.fingerprint in fingerprints:
            return True
    return False

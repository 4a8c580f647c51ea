"""A project's folder in the place of a dataset or a model, for the commands and the functions.

The layers below know no project. This file imports the rest of `profiles` only when it meets one.
"""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from softdhn.data.dataset import Dataset
from softdhn.data.named.catalogue import is_named
from softdhn.data.projects import is_project
from softdhn.models.model import Model
from softdhn.models.options import Config
from softdhn.models.parts import NetworkSource
from softdhn.models.problems.choosing import dataset_for, dataset_of
from softdhn.models.record import TrainingRecord
from softdhn.models.settings import PROJECT_METHOD, Settings
from softdhn.tracking.loading import open_model
from softdhn.utils.errors import InputError

if TYPE_CHECKING:
    from softdhn.profiles.project.project import Project


def project_at(source: object) -> "Project | None":
    """The project whose folder that is, if it is one's. A dataset's name wins over a folder."""
    if not isinstance(source, str | os.PathLike) or not is_project(source):
        return None
    if isinstance(source, str) and is_named(source):
        return None
    from softdhn.profiles.project.project import Project

    return Project.open(source)


def project_dataset(source: object) -> Dataset | None:
    """All that a project knows now, if `source` is a project's folder."""
    project = project_at(source)
    return project.as_dataset() if project else None


def open_dataset(source: str, record: TrainingRecord | None = None) -> Dataset:
    """A named dataset, a dataset folder or a project; for the model with that record, if any."""
    return project_dataset(source) or dataset_for(source, record)


def dataset_in(settings: Settings, record: TrainingRecord | None = None) -> Dataset:
    """The dataset or the project that the settings name."""
    return project_dataset(settings.data.dataset) or dataset_of(settings, record)


def projects_among(sources: Iterable[str]) -> dict[str, Dataset]:
    """The dataset of each of those that is a project's folder."""
    datasets = {source: project_dataset(source) for source in sources}
    return {source: dataset for source, dataset in datasets.items() if dataset}


def open_any_model(
    source: str | os.PathLike[str], options: Mapping[str, Any], network: NetworkSource | None = None
) -> Model:
    """Like `open_model`, but the model may be a project's, and may predict on one."""
    project = project_at(source)
    model = project.model.written(options) if project else open_model(source, options, network)
    model.load = open_dataset
    return model


def with_project_method(given: Config, dataset: Dataset | None) -> Config:
    """The options of a new fit. On a project, its method is the project's unless one is chosen."""
    is_chosen = given.get("method") or (given.get("model") or {}).get("network")
    is_a_projects = dataset is not None and dataset.brief is not None
    return given | {"method": PROJECT_METHOD} if is_a_projects and not is_chosen else given


def require_no_project(out: Path) -> None:
    """A fit's metrics.json would replace the project's."""
    if is_project(out):
        raise InputError(f"{out} is a project, and its results must stay. Choose another --out")

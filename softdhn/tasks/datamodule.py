"""What the LightningDataModules share: a dataset, its split, and loaders of prepared items."""

from collections.abc import Callable, Iterator
from functools import cache
from typing import Any

from lightning import LightningDataModule

from softdhn.config.layers import plain_values, resolve
from softdhn.data.dataset import Dataset
from softdhn.learning.base import Problem
from softdhn.learning.problems import pose
from softdhn.model.model import DatasetSource, as_dataset, dataset_option


class Loader:
    """Makes each item when it is due. If `constant`, each is made once and kept."""

    def __init__(self, make: Callable[[int], Any], count: int, constant: bool = True) -> None:
        self._make, self._count = cache(make) if constant else make, count

    def __iter__(self) -> Iterator[Any]:
        return map(self._make, range(self._count))

    def __len__(self) -> int:
        return self._count


class SplitDataModule(LightningDataModule):
    """One split of one dataset.

    Args:
        dataset: A name, a folder, or what `load_dataset` or `dataset_from_frames` returned.
            Default: the one that a trained module was trained on, and otherwise `demo`.
        options: The `--data.*` options, such as `split=3`.
    """

    def __init__(self, dataset: DatasetSource | None = None, **options: Any) -> None:
        super().__init__()
        self.options: dict[str, Any] = plain_values(options)
        self.dataset = dataset if isinstance(dataset, Dataset) else None
        if dataset is not None:
            self.options["dataset"] = (
                self.dataset.source if self.dataset else dataset_option(dataset)
            )
        self._own_settings = resolve({"data": self.options})
        self._problem: Problem | None = None
        self.save_hyperparameters(dict(self.options))

    def setup(self, stage: str | None = None) -> None:
        self.dataset = self.dataset or as_dataset(self.options.get("dataset"))

    @property
    def problem(self) -> Problem:
        """A module sets it, because its preset or its checkpoint lies under these options."""
        if self._problem is None:
            self.setup()
            self._problem = pose(self._own_settings, self.dataset)
        return self._problem

    @problem.setter
    def problem(self, problem: Problem) -> None:
        self._problem = problem

    def val_dataloader(self) -> Loader:
        return self.scoring("val")

    def test_dataloader(self) -> Loader:
        return self.scoring("test")

    def scoring(self, part: str) -> Loader:
        """It is empty if that part has nothing to score."""
        raise NotImplementedError

"""What the LightningDataModules share: a dataset, its split, and loaders of prepared items."""

from collections.abc import Callable, Iterator
from functools import cache
from typing import Any

from lightning import LightningDataModule

from softdhn.data.dataset import Dataset
from softdhn.models.config import given_only, plain_values, resolve
from softdhn.models.model import DatasetSource, Model, dataset_option
from softdhn.models.problems.base import Problem
from softdhn.models.problems.choosing import dataset_for, new_problem
from softdhn.models.record import TrainingRecord


class Loader:
    """Makes each item when it is due. If `constant`, each is made once and kept."""

    def __init__(
        self, source: object, make: Callable[[int], Any], count: int, constant: bool = True
    ) -> None:
        self.source, self._make, self._count = source, cache(make) if constant else make, count

    def __iter__(self) -> Iterator[Any]:
        return map(self._make, range(self._count))

    def __len__(self) -> int:
        return self._count


class SplitDataModule(LightningDataModule):
    """One split of one dataset. A subclass has the loaders."""

    def __init__(self, dataset: DatasetSource | None = None, **options: Any) -> None:
        super().__init__()
        self.options: dict[str, Any] = plain_values(given_only(options))
        self.dataset = dataset if isinstance(dataset, Dataset) else None
        if dataset is not None:
            named = self.dataset.source if self.dataset else dataset_option(dataset)
            self.options["dataset"] = named
        resolve({"data": self.options})  # a mistake in them is refused at once
        self._problem: Problem | None = None
        self.save_hyperparameters(dict(self.options))

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"trainer": None, "_problem": None}

    def setup(self, stage: str | None = None) -> None:
        module = self.trainer.lightning_module if self.trainer else None
        model = getattr(module, "model", None)
        self.loaded(model.record if isinstance(model, Model) else None)
        # Callbacks are set up next, before the module, and some of them copy its weights.
        if bind := getattr(module, "bind_trainers_data", None):
            bind(stage)

    def loaded(self, record: TrainingRecord | None = None) -> Dataset | None:
        """None, if it was given no dataset. `record` is that of a model which is to read it."""
        if self.dataset is None and (source := self.options.get("dataset")) is not None:
            self.dataset = dataset_for(source, record)
        return self.dataset

    @property
    def problem(self) -> Problem:
        """A module sets it, because its preset or its checkpoint lies under these options."""
        if self._problem is None:
            self._problem = new_problem({"data": self.options}, self.loaded())
        return self._problem

    @problem.setter
    def problem(self, problem: Problem) -> None:
        self._problem = problem

    def transfer_batch_to_device(self, batch: Any, *_: Any) -> Any:
        return batch  # it only names rows; the step moves what the network needs of them

    def val_dataloader(self) -> Loader:
        return self.scoring("val")

    def test_dataloader(self) -> Loader:
        return self.scoring("test")

    def scoring(self, part: str) -> Loader:
        """It is empty if that part has nothing to score."""
        raise NotImplementedError

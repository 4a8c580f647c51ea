"""`softdhn.HypergraphDataModule`."""

import math
from dataclasses import fields, replace
from functools import lru_cache

import numpy as np

from softdhn.models.batching import Targets
from softdhn.models.model import DatasetSource
from softdhn.models.problems.base import HistogramProblem
from softdhn.models.settings import DataSettings
from softdhn.nn.hypergraph.structure import Sampling
from softdhn.nn.networks.base import Sizes
from softdhn.training.split_datamodule import Loader, SplitDataModule


class HypergraphDataModule(SplitDataModule):
    """One split of one dataset, for a `HistogramModule`.

    Its loaders yield targets with their labels. The module finds what its network can see from
    them. Each process gets its own share, never padded, so no label counts twice. The keywords
    are the `--data.*` options.

    Args:
        dataset: A name, a folder, or what `load_dataset` or `dataset_from_frames` returned.
            Default: the one that a trained module was trained on, and otherwise `demo`.
    """

    problem: HistogramProblem

    def __init__(
        self,
        dataset: DatasetSource | None = None,
        *,
        learn_from: str | None = None,
        split: int | None = None,
        train_size: int | float | None = None,
        val_size: int | float | None = None,
        calibration_size: int | float | None = None,
        all_labels: bool | None = None,
        redraw: int | None = None,
        text_weighting: str | None = None,
        batch_size: int | None = None,
        neighbours: int | None = None,
        encoder: str | None = None,
    ) -> None:
        arguments = locals()
        super().__init__(**{field.name: arguments[field.name] for field in fields(DataSettings)})

    @property
    def sizes(self) -> Sizes:
        """What a network's constructor takes first."""
        return self.problem.network_sizes(self.problem.learned_features()[1])

    def train_dataloader(self) -> Loader:
        settings, train = self.problem.settings, self.problem.targets("train")
        neighbours = settings.data.neighbours
        size = self.hparams.get("batch_size") or settings.data.batch_size  # a Tuner sets the first
        steps = math.ceil(len(train) / (size or len(train)))

        @lru_cache(maxsize=1)
        def dealt(epoch: int) -> tuple[list[np.ndarray], int]:
            """Each step's places among the training targets, and the first step's seed."""
            random = np.random.RandomState([settings.seed, epoch])
            return np.array_split(random.permutation(len(train)), steps), random.randint(2**31)

        def targets(step: int) -> Targets:
            places, seed = dealt(self.trainer.current_epoch if self.trainer else 0)
            own = train.at(self._share(np.sort(places[step])))
            # DDP averages over processes, and the loss is a weighted mean over targets.
            share = own.labels.weights.sum() / train.labels.weights[places[step]].sum()
            sampling = Sampling(neighbours, seed + step) if neighbours else None
            return replace(own, sampling=sampling, weight=float(share) * self._place[1])

        return Loader(self, targets, steps, constant=steps == 1 and not neighbours)

    def scoring(self, part: str) -> Loader:
        targets = self.problem.targets(part)
        places = np.arange(len(targets))
        return Loader(self, lambda _: targets.at(self._share(places)), min(len(targets), 1))

    def predict_dataloader(self) -> Loader:
        """Every vertex, in the order of their sorted ids."""
        return Loader(self, lambda _: self._share(np.arange(len(self.problem.dataset.vertices))), 1)

    @property
    def _place(self) -> tuple[int, int]:
        """This process's rank, and the number of processes."""
        return (self.trainer.global_rank, self.trainer.world_size) if self.trainer else (0, 1)

    def _share(self, places: np.ndarray) -> np.ndarray:
        rank, processes = self._place
        return np.array_split(places, processes)[rank]

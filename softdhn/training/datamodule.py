"""The LightningDataModule: `softdhn.HypergraphDataModule`."""

import math
from collections.abc import Callable, Iterator, Mapping
from functools import lru_cache
from typing import Any, Unpack

import numpy as np
import torch
from lightning import LightningDataModule

from softdhn.data.dataset import Dataset
from softdhn.models.batching import Batcher, LabelledBatch, available_on
from softdhn.models.config import resolve
from softdhn.models.model import DatasetSource, Model, compatible_settings, dataset_option
from softdhn.models.options import Config, given_only, merged, plain_values
from softdhn.models.predictor import Predictor
from softdhn.models.problems.base import HistogramProblem
from softdhn.models.problems.choosing import build_problem, dataset_for, new_problem
from softdhn.models.settings import DataOptions
from softdhn.nn.hypergraph.structure import Sampling
from softdhn.nn.networks.base import Network, Sizes
from softdhn.nn.networks.registry import shipped_networks
from softdhn.utils.process import require_memory


class HypergraphDataModule(LightningDataModule):
    """One split of one dataset, in batches.

    A batch holds some targets with their labels, and the part of the hypergraph that the network
    can see from them. With no `HistogramModule` to say how far that is, it holds all of it. Each
    process gets its own share of the targets, never padded, so no label counts twice.

    Args:
        dataset: A name from `softdhn data list`, or a dataset folder. From Python, also what
            a function such as `dataset_from_arrays` returned. Default: the one that a checkpoint
            was trained on, and otherwise `demo`.
        keywords: The `--data.*` options.

    Example:
        >>> import softdhn
        >>> data = softdhn.HypergraphDataModule("demo", train_size=100, batch_size=50)
        >>> [tuple(batch.labels.shape) for batch in data.train_dataloader()]
        [(50, 5), (50, 5)]
    """

    def __init__(
        self, dataset: DatasetSource | None = None, **keywords: Unpack[DataOptions]
    ) -> None:
        super().__init__()
        self.options: Config = plain_values(given_only(keywords))
        self.dataset: Dataset | None = None
        if isinstance(dataset, Dataset):
            self.dataset = dataset
            self.options["dataset"] = dataset.source
        elif dataset is not None:
            self.options["dataset"] = dataset_option(dataset)
        resolve({"data": self.options})  # a mistake in them is refused at once
        self.save_hyperparameters(dict(self.options))
        self._problem: Any = None
        self._predictor: Predictor | None = None
        self._loaders: list[Loader] = []

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"trainer": None, "_problem": None, "_predictor": None, "_loaders": []}

    # The split

    @property
    def problem(self) -> HistogramProblem:
        """The dataset with its split. It is loaded when it is first needed."""
        return self._problem or self.draw_split({})

    @property
    def sizes(self) -> Sizes:
        """What a network's constructor takes first."""
        return self.problem.network_sizes(self.problem.features)

    def draw_split(self, defaults: Mapping[str, Any], model: Model | None = None) -> Any:
        """Loads the dataset and splits it, and returns the new `problem`.

        Args:
            defaults: A module's options, whose preset may set some of this data module's.
            model: A trained one. Its own settings lie under all these, and it fixes the bins.
        """
        options = merged(defaults, {"data": self.options})
        if self.dataset is None and self.options.get("dataset"):
            self.dataset = dataset_for(self.options["dataset"], model.record if model else None)
        if model is None:
            self._problem = new_problem(options, self.dataset)
        else:
            settings = compatible_settings(options, model.metadata)
            self._problem = build_problem(settings, self.dataset, model.record)
        self._predictor = None
        return self._problem

    # The network's inputs

    def prepare_for(self, model: Model | None) -> Predictor:
        """Computes the features, and all that the model's network precomputes from them."""
        if model:
            self._predictor = model.predictor_for(self.problem)
        else:
            self._predictor = self.problem.predictor(Network(), self.problem.features)
        return self._predictor

    def is_prepared_for(self, predictor: Predictor) -> bool:
        return self._predictor is predictor

    def setup(self, stage: str | None = None) -> None:
        # Callbacks are set up before the module is, and some of them copy its network.
        if stage == "fit":
            self._prepared()

    def teardown(self, stage: str) -> None:
        if stage == "fit":  # again, as weights that start at zero pass the first check trivially
            self._require_enough_reach()
        while self._loaders:  # the Trainer holds on to them
            self._loaders.pop().forget_batches()

    # The loaders

    def train_dataloader(self) -> "Loader":
        batcher = self._prepared().batcher
        self._require_enough_reach()
        settings = self.problem.settings
        train = self.problem.targets("train")
        neighbours = settings.data.neighbours
        # Lightning's Tuner leaves the size that it found among the hyperparameters.
        batch_size = self.hparams.get("batch_size") or settings.data.batch_size
        steps = math.ceil(len(train.rows) / batch_size) if batch_size else 1

        @lru_cache(maxsize=1)
        def shuffled(epoch: int) -> tuple[list[np.ndarray], int]:
            """Each step's indices into the training targets, and the first step's seed."""
            random = np.random.RandomState([settings.seed, epoch])
            indices = np.array_split(random.permutation(len(train.rows)), steps)
            return indices, random.randint(2**31)

        def batch_for(step: int) -> LabelledBatch:
            indices, seed = shuffled(self.trainer.current_epoch if self.trainer else 0)
            targets = train.at(self._shard(np.sort(indices[step])))
            # DDP averages over processes, and the loss is a weighted mean over targets.
            loss_weight = float(targets.weights.sum() / train.weights[indices[step]].sum())
            loss_weight *= self.trainer.world_size if self.trainer else 1
            if settings.model.smoothness:
                batch = batcher.for_penalised_training(targets, loss_weight)
            else:
                sampling = Sampling(neighbours, seed + step) if neighbours else None
                batch = batcher.for_training(targets, sampling, loss_weight)
            if step == 0:
                self._require_room_for(batch)
            return batch

        return self._loader(batch_for, steps, keep=steps == 1 and not neighbours)

    def val_dataloader(self) -> "Loader":
        return self.scoring_loader("val")

    def test_dataloader(self) -> "Loader":
        return self.scoring_loader("test")

    def predict_dataloader(self) -> "Loader":
        """Every vertex, in the order of the dataset's `vertices`."""
        batcher = self._prepared().batcher
        vertices = self._shard(np.arange(len(self.problem.dataset.vertices)))
        return self._loader(lambda _: VertexBatch(batcher, vertices), 1)

    def scoring_loader(self, part: str) -> "Loader":
        """That part of the split, in one batch if memory allows. It is empty if the part is."""
        batcher = self._prepared().batcher
        targets = self.problem.targets(part)
        own = targets.at(self._shard(np.arange(len(targets.rows))))
        chunks = batcher.chunks(own.rows)
        if len(targets.rows) and not chunks:  # a process with no share still joins in the mean
            chunks = [slice(0)]
        return self._loader(
            lambda index: batcher.for_scoring(own.at(chunks[index])),
            len(chunks),
            keep=len(chunks) == 1,
        )

    def transfer_batch_to_device(
        self, batch: Any, device: torch.device, dataloader_idx: int
    ) -> Any:
        assert self.trainer is not None
        return batch.to(device, self.trainer.lightning_module.dtype)

    def _prepared(self) -> Predictor:
        """Prepares the inputs if need be: for the Trainer's module, or else for any network."""
        module = self.trainer.lightning_module if self.trainer else None
        if attach := getattr(module, "attach", None):
            attach(self)
        return self._predictor or self.prepare_for(None)

    def _loader(self, make: Callable[[int], Any], count: int, keep: bool = True) -> "Loader":
        self._loaders.append(Loader(make, count, keep))
        return self._loaders[-1]

    def _shard(self, indices: np.ndarray) -> np.ndarray:
        """The part of `indices` that falls to this process."""
        if self.trainer is None:
            return indices
        return np.array_split(indices, self.trainer.world_size)[self.trainer.global_rank]

    def _require_enough_reach(self) -> None:
        """Checks the `reach` of a user's own network. The test suite checks those of ours."""
        predictor = self._prepared()
        if type(predictor.network) not in shipped_networks().values():
            predictor.require_enough_reach(self.problem.targets("train").rows)

    def _require_room_for(self, batch: LabelledBatch) -> None:
        needed = batch.source.footprint.on(batch.inputs)
        if not needed:
            return
        settings = self.problem.settings
        if settings.model.smoothness:
            advice = "The smoothness penalty needs the whole hypergraph: try --model.smoothness 0"
        elif settings.data.batch_size and settings.data.neighbours:
            advice = "Lower --data.batch_size or --data.neighbours"
        else:
            advice = "Try --data.batch_size 1024 --data.neighbours 10"
        require_memory(needed, "a training step", advice, available_on(batch.source.device))


class Loader:
    """Makes each batch when it is due, or with `keep`, once for all epochs."""

    def __init__(self, make: Callable[[int], Any], count: int, keep: bool) -> None:
        self._make = make
        self._count = count
        self._keep = keep
        self._kept: dict[int, Any] = {}

    def __iter__(self) -> Iterator[Any]:
        for index in range(self._count):
            if self._keep and index not in self._kept:
                self._kept[index] = self._make(index)
            yield self._kept[index] if self._keep else self._make(index)

    def __len__(self) -> int:
        return self._count

    def forget_batches(self) -> None:
        self._kept.clear()


class VertexBatch:
    """The numbers of the vertices to predict.

    It holds no inputs, as a vertex's histogram may need the logits of any rows, to calibrate them.
    """

    def __init__(self, source: Batcher, vertices: np.ndarray) -> None:
        self.source = source
        self.vertices = vertices

    def __len__(self) -> int:
        return len(self.vertices)

    def to(self, *_: Any, **__: Any) -> "VertexBatch":
        return self

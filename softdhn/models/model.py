"""A network with all that it needs to predict: what `softdhn.load_model` returns."""

import inspect
import os
import uuid
from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd
import torch
from torch import Tensor

from softdhn.data.dataset import Dataset
from softdhn.models.checkpoint import Checkpoint, Description
from softdhn.models.config import SHARED_NETWORK_SETTINGS, resolve
from softdhn.models.outcome import Outcome
from softdhn.models.predictor import Predictor
from softdhn.models.problems.base import Problem
from softdhn.models.problems.choosing import build_problem, dataset_for, kind_of
from softdhn.models.problems.links import predicts_links
from softdhn.models.record import TrainingRecord
from softdhn.models.settings import AN_OBJECT, DataSettings, Settings
from softdhn.nn.networks.base import Network, Sizes
from softdhn.nn.networks.registry import network_for
from softdhn.utils.errors import InputError
from softdhn.utils.process import require_memory

DatasetSource = Dataset | str | os.PathLike[str]
# A network itself, or what makes one from `Sizes`.
NetworkSource = Network | Callable[[Sizes], Network]


class Model:
    """A trained model, which needs no Trainer. `predict` and `explain` are its public methods."""

    def __init__(self, settings: Settings, description: Description) -> None:
        self.settings, self.description = settings, description
        self.network: Network | None = None  # formats 1 and 2 need data to know its sizes
        self.dataset: DatasetSource | None = None  # if not the one that its settings name
        self._unbuilt: tuple[NetworkSource | None, dict[str, Tensor]] = None, {}
        self._latest: tuple[Dataset, Problem, Predictor] | None = None

    @classmethod
    def new(cls, problem: Problem, given: NetworkSource | None = None) -> tuple["Model", Predictor]:
        """An untrained one. It seeds PyTorch, for the weights and for the training after."""
        settings = problem.settings
        encoders, features = problem.learned_features()
        torch.manual_seed(settings.seed)
        network = build_network(settings, sizes := problem.network_sizes(features), given)
        network = problem.equipped(network)
        network.saved_constants.clear()  # an object may have been used on other data
        learned = encoders, network.saved_constants, problem.new_record(network)
        model = cls(settings, Description(uuid.uuid4().hex, settings.as_config(), sizes, *learned))
        model.network = network
        return model, problem.predictor(network, features)

    @classmethod
    def restored(
        cls, checkpoint: Checkpoint, options: Mapping[str, Any], given: NetworkSource | None = None
    ) -> "Model":
        """With `options` on top of the checkpoint's own."""
        description = checkpoint.description
        model = cls(resolve(options, description.config), description)
        require_compatible(model.settings, description)
        model._unbuilt = given, checkpoint.weights
        if description.sizes:
            model._build(description.sizes)
        return model

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_latest": None}

    @property
    def record(self) -> TrainingRecord:
        return self.description.record

    def predict(self, dataset: DatasetSource | None = None) -> pd.DataFrame:
        """A histogram for every vertex of `dataset`, by default the one that was trained on."""
        return self.outcome(dataset).frame()

    def explain(self, vertex: str, dataset: DatasetSource | None = None) -> pd.DataFrame:
        """The hyperedges that make up the prediction for `vertex`.

        Each row has a hyperedge, its weight and its histogram. The weighted sum is the prediction.
        """
        problem, predictor = self.applied_to(dataset)
        return problem.explanation(predictor, str(vertex))

    def outcome(self, dataset: DatasetSource | None = None) -> Outcome:
        problem, predictor = self.applied_to(dataset)
        return problem.outcome(predictor, self.record)

    def applied_to(self, dataset: DatasetSource | None = None) -> tuple[Problem, Predictor]:
        """The latest is kept, so that many questions about one dataset prepare it once."""
        loaded = as_dataset(self.dataset if dataset is None else dataset, self.record)
        if self._latest is None or self._latest[0] is not loaded:
            problem = build_problem(self.settings, loaded, self.record)
            self._latest = loaded or problem.dataset, problem, self.predictor_for(problem)
        if dataset is None:
            self.dataset = self._latest[0]
        return self._latest[1:]

    def predictor_for(self, problem: Problem) -> Predictor:
        """The trained network on that problem's data. PyTorch's random state is left alone."""
        features = self.description.encoders.transform(problem.feature_source)
        network = self.network or self._build(problem.network_sizes(features))
        buffers = {name: buffer.clone() for name, buffer in network.named_buffers()}
        with torch.random.fork_rng(devices=[]):
            predictor = problem.predictor(network, features)
        network.load_state_dict(buffers, strict=False)  # `precompute` fills some from its data
        return predictor

    def _build(self, sizes: Sizes) -> Network:
        given, weights = self._unbuilt
        with torch.random.fork_rng(devices=[]):
            network = build_network(self.settings, sizes, given)
        try:
            kind_of(self.settings).equipped(network).load_state_dict(weights)
        except RuntimeError as error:
            cause = str(error).splitlines()[1].strip()
            raise InputError(
                f"the weights in {self.record.origin} do not fit the model options given: {cause}"
            ) from error
        network.saved_constants.clear()
        network.saved_constants.update(self.description.constants)
        self.description = replace(self.description, sizes=sizes, constants=network.saved_constants)
        self.network = network
        return network


def require_compatible(settings: Settings, description: Description) -> None:
    """Refuses the options that cannot change once a model is trained."""
    saved, origin = description.config, description.record.origin
    if predicts_links(settings) != (description.record.bins is None):
        raise InputError(f"{origin} was not made by the network {settings.model.network}")
    for name in ("text_weighting", "encoder", "learn_from"):
        if getattr(settings.data, name) != saved["data"].get(name, getattr(DataSettings, name)):
            raise InputError(f"data.{name} cannot change: the checkpoint fixes it")
    options = saved["model"]["options"].items()
    if description.constants and any(settings.model.options.get(k) != y for k, y in options):
        raise InputError("model.options cannot change: the checkpoint's inputs depend on them")


def as_dataset(source: DatasetSource | None, record: TrainingRecord) -> Dataset | None:
    if source is None or isinstance(source, Dataset):
        return source
    return dataset_for(dataset_option(source), record)


def dataset_option(source: object) -> str:
    """`data.dataset` for a name or a path. A `Path` is never taken for a name."""
    if not isinstance(source, str | os.PathLike):
        raise InputError(
            f"a {type(source).__name__} is not a dataset; see softdhn.dataset_from_frames"
        )
    return source if isinstance(source, str) else str(Path(source).expanduser().absolute())


WIDE = 2048  # a hidden layer whose weights may not fit in memory
BYTES_PER_WEIGHT = 16  # with its gradient and Adam's two moments


def build_network(run: Settings, sizes: Sizes, given: NetworkSource | None) -> Network:
    settings = run.model
    if given is not None:
        network = given if isinstance(given, torch.nn.Module) else given(sizes)
        if not isinstance(network, Network):
            raise InputError(f"a network must be a softdhn.Network; got a {type(network).__name__}")
        return network
    if settings.network == AN_OBJECT:
        raise InputError("this model's network was given as an object; pass network= again")
    kind: Callable[..., Network] = network_for(settings.network, run.data.learn_from)
    takes = inspect.signature(kind).parameters
    options = {name: getattr(settings, name) for name in SHARED_NETWORK_SETTINGS if name in takes}
    options |= settings.options
    if options.get("hidden", 0) > WIDE:
        with torch.device("meta"):
            weights = sum(each.numel() for each in kind(sizes, **options).parameters())
        require_memory(BYTES_PER_WEIGHT * weights, "the network", "Lower --model.hidden")
    return kind(sizes, **options)


def network_option(network: str | NetworkSource) -> tuple[str, NetworkSource | None]:
    """What a config calls it, and the object to use if that name cannot make it again."""
    if isinstance(network, str):
        return network, None
    if not isinstance(network, type):
        return AN_OBJECT, network
    is_ours = network.__module__.startswith("softdhn.") and issubclass(network, Network)
    path = network.name if is_ours else f"{network.__module__}.{network.__qualname__}"  # type: ignore[attr-defined]
    return (AN_OBJECT, network) if "<locals>" in path else (path, None)

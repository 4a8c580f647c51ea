"""A network with all that it needs to predict: what `softdhn.load_model` returns."""

import os
import uuid
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd
import torch

from softdhn.data.dataset import Dataset
from softdhn.models.checkpoint import Checkpoint, Metadata, checkpoint_content
from softdhn.models.config import resolve
from softdhn.models.outcome import Outcome
from softdhn.models.parts import NetworkSource, build_network
from softdhn.models.predictor import Predictor
from softdhn.models.problems.base import Problem
from softdhn.models.problems.choosing import build_problem, dataset_for, problem_class
from softdhn.models.problems.links import predicts_links
from softdhn.models.problems.projects.corpus import AddedPapers
from softdhn.models.problems.projects.problem import ProjectProblem
from softdhn.models.record import TrainingRecord
from softdhn.models.settings import DataSettings, Settings
from softdhn.nn.networks.base import Network
from softdhn.utils.errors import InputError

DatasetSource = Dataset | str | os.PathLike[str]


class Model:
    """A trained model, which needs no Trainer. `predict` and `explain` are its public methods.

    Attributes:
        dataset: What it predicts on by default, if not the dataset that its settings name.
        load: Reads a dataset by its name or folder, for a model with that record.
    """

    def __init__(self, network: Network, settings: Settings, metadata: Metadata) -> None:
        self.network = network
        self.settings = settings
        self.metadata = metadata
        self.dataset: DatasetSource | None = None
        self.load: Callable[[str, TrainingRecord], Dataset] = dataset_for
        self._latest: tuple[Dataset, Problem, Predictor] | None = None

    @classmethod
    def untrained(cls, problem: Problem, given: NetworkSource | None = None) -> "Model":
        """A new model for that problem. It seeds PyTorch, for the weights and for the training."""
        return cls.from_network(new_network(problem, given), problem)

    @classmethod
    def from_network(cls, network: Network, problem: Problem) -> "Model":
        """The model of a `new_network` of that problem, which may have been trained since."""
        settings = problem.settings
        encoders, features = problem.learned_features
        metadata = Metadata(
            id=uuid.uuid4().hex,
            config=settings.as_config(),
            sizes=problem.network_sizes(features),
            encoders=encoders,
            constants=network.saved_constants,
            record=problem.new_record(network),
        )
        return cls(network, settings, metadata)

    @classmethod
    def from_checkpoint(
        cls,
        checkpoint: Checkpoint,
        options: Mapping[str, Any],
        given: NetworkSource | None = None,
        has_own_forward: bool = False,
    ) -> "Model":
        """The model in a checkpoint. PyTorch's random state is left alone.

        Args:
            options: They go on top of the checkpoint's own.
            given: The network, if it is the user's own object.
            has_own_forward: Whether a module with a `forward` of its own is to run it.
        """
        metadata = checkpoint.metadata
        origin = metadata.record.origin
        if metadata.own_forward and not has_own_forward:
            raise InputError(
                f"{origin} was trained by {metadata.own_forward}, whose `forward` changes the "
                "network's logits. Open it with that class's load_from_checkpoint, and predict "
                "with a Trainer"
            )
        settings = compatible_settings(options, metadata)
        with torch.random.fork_rng(devices=[]):
            network = build_network(settings, metadata.sizes, given)
        problem_class(settings).add_own_weights(network)
        try:
            network.load_state_dict(checkpoint.weights)
        except RuntimeError as error:
            cause = str(error).splitlines()[1].strip()
            raise InputError(
                f"the weights in {origin} do not fit the model options given: {cause}"
            ) from error
        network.saved_constants.clear()
        network.saved_constants.update(metadata.constants)
        return cls(network, settings, replace(metadata, constants=network.saved_constants))

    def use_encoder_in(self, folder: Path) -> None:
        """Reads new texts with that copy of its project's encoder, and so downloads none."""
        if brief := self.record.brief:
            record = replace(self.record, brief=replace(brief, encoder_folder=folder))
            self.metadata = replace(self.metadata, record=record)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_latest": None}

    @property
    def record(self) -> TrainingRecord:
        return self.metadata.record

    def predict(self, dataset: DatasetSource | None = None) -> pd.DataFrame:
        """Predicts a histogram for every vertex.

        Args:
            dataset: A name, a folder or a dataset. Default: the one that was trained on.

        Returns:
            The rows of predictions.csv: `vertex`, `split`, and a share for each bin.

        See `softdhn.load_model` for an example.
        """
        problem, predictor = self.applied_to(dataset)
        return problem.dataset.in_callers_order(problem.outcome(predictor, self.record).frame())

    def explain(self, vertex: str, dataset: DatasetSource | None = None) -> pd.DataFrame:
        """Lists the hyperedges that make up the prediction for one vertex.

        Args:
            vertex: Its id, or its name if no other has that.
            dataset: As for `predict`. The latest stays prepared, so further vertices are quick.

        Returns:
            A row for each hyperedge, with its `weight` and its histogram. The weighted sum is the
            prediction.

        See `softdhn.load_model` for an example.
        """
        problem, predictor = self.applied_to(dataset)
        return problem.explanation(predictor, str(vertex))

    @property
    def reads_papers(self) -> bool:
        """Whether it is a project's model of topics, which can `classify`."""
        return bool(self.record.brief) and self.settings.data.learn_from == "hyperedges"

    def classify(self, texts: Sequence[str], dataset: DatasetSource | None = None) -> pd.DataFrame:
        """The topics of new papers with no known author, beside those of the dataset."""
        problem, _ = self.applied_to(dataset)
        assert isinstance(problem, ProjectProblem)
        nobody: list[list[int]] = [[]] * len(texts)
        return problem.classify(self.network, AddedPapers(texts, nobody, nobody))

    def checkpoint_content(self) -> dict[str, Any]:
        """What `torch.save` writes as its checkpoint."""
        return checkpoint_content(self.metadata, self.network.state_dict())

    def outcome(self, dataset: DatasetSource | None = None) -> Outcome:
        problem, predictor = self.applied_to(dataset)
        return problem.outcome(predictor, self.record)

    def applied_to(self, dataset: DatasetSource | None = None) -> tuple[Problem, Predictor]:
        """The model's problem and predictor on that dataset. The latest are kept."""
        loaded = self._load(self.dataset if dataset is None else dataset)
        if self._latest is None or self._latest[0] is not loaded:
            problem = build_problem(self.settings, loaded, self.record)
            self._latest = loaded or problem.dataset, problem, self.predictor_for(problem)
        if dataset is None:
            self.dataset = self._latest[0]
        return self._latest[1:]

    def predictor_for(self, problem: Problem) -> Predictor:
        """The network on that problem's data."""
        if problem.record is None:  # it is the one that the model was made for
            return problem.predictor(self.network, problem.features)
        problem.read_with(self.metadata.encoders)
        # `precompute` may draw random numbers and fill buffers. Neither may show afterwards.
        buffers = {name: buffer.clone() for name, buffer in self.network.named_buffers()}
        with torch.random.fork_rng(devices=[]):
            predictor = problem.predictor(self.network, problem.features)
        self.network.load_state_dict(buffers, strict=False)
        return predictor

    def _load(self, source: DatasetSource | None) -> Dataset | None:
        if source is None:
            source = self.settings.data.dataset
        if source is None or isinstance(source, Dataset):
            return source
        return self.load(dataset_option(source), self.record)


def new_network(problem: Problem, given: NetworkSource | None = None) -> Network:
    """An untrained network. It seeds PyTorch, for the weights and for the training."""
    settings = problem.settings
    sizes = problem.network_sizes(problem.features)
    torch.manual_seed(settings.seed)
    network = build_network(settings, sizes, given)
    problem.add_own_weights(network)
    network.saved_constants.clear()  # an object may have been used on other data
    if problem.reseeds:
        torch.manual_seed(settings.seed)
    return network


def compatible_settings(options: Mapping[str, Any], metadata: Metadata) -> Settings:
    """A trained model's settings, with `options` on top. Some cannot change, and are refused."""
    saved = metadata.config
    settings = resolve(options, saved)
    if predicts_links(settings) != (metadata.record.bins is None):
        origin = metadata.record.origin
        raise InputError(f"{origin} was not made by the network {settings.model.network}")
    for name in ("text_weighting", "encoder", "learn_from", "self_loops"):
        if getattr(settings.data, name) != saved["data"].get(name, getattr(DataSettings, name)):
            raise InputError(f"data.{name} cannot change: the checkpoint fixes it")
    keeps_options = saved["model"]["options"].items() <= settings.model.options.items()
    if metadata.constants and not keeps_options:
        raise InputError("model.options cannot change: the checkpoint's inputs depend on them")
    return settings


def dataset_option(source: object) -> str:
    """`data.dataset` for a name or a path. A `Path` is never taken for a name."""
    if not isinstance(source, str | os.PathLike):
        raise InputError(
            f"a {type(source).__name__} is not a dataset; "
            "see softdhn.dataset_from_frames and dataset_from_arrays"
        )
    return source if isinstance(source, str) else str(Path(source).expanduser().absolute())

"""Every setting of a run, with its default and its range.

`ModelOptions` and `DataOptions` are the keywords of the Lightning pair, and their docstrings are
the help of the command line. `ModelSettings` and `DataSettings` have a value for each of them.
"""

import math
from dataclasses import asdict, dataclass, field, fields, replace
from typing import Any, Literal, TypedDict

from softdhn.data.card import TextWeighting
from softdhn.nn.losses.registry import LOSSES
from softdhn.utils.errors import InputError, unknown_name

FORMAT = 1  # of config.yaml
DEFAULT_METHOD = "soft-dhn"
# A transport loss would pull a histogram towards the median of single observations.
DEFAULT_FOR_COUNTS = "kl-dhn"
LOSS_NAMES = (*LOSSES, "dataset")
LOSS = "loss"  # as a `monitor`: the training loss, on the validation part
WIDEST_LAYER = 2**16
LARGEST_WEIGHT = 1000  # of `model.names`, whose scores would overflow
PROJECT_METHOD = "mix-dhn"  # the most accurate preset in docs/results.md
# Stands in a config for a network, loss, optimiser or scheduler that was given as an object.
AN_OBJECT = "object"
TRAINER_DEFAULTS: dict[str, Any] = {
    "max_epochs": 200,
    "accelerator": "cpu",
    "devices": 1,
    "num_sanity_val_steps": 0,
    "log_every_n_steps": 1,
    # softdhn's own logger and callbacks do these jobs, with fewer writes to disk.
    "logger": False,
    "enable_checkpointing": False,
    "enable_progress_bar": False,
    "enable_model_summary": False,
}

# A class path, or {"class_path": ..., "init_args": {...}}.
ClassSpec = str | dict[str, Any]


class ModelOptions(TypedDict, total=False):
    """The `--model.*` options: the network, its loss and its optimiser.

    Args:
        network: A short name such as dhn, or the class path of your own network.
        options: The network's own options, as in `--model.options.hops 1`.
        hidden: The width of hidden layers.
        dropout: The share of hidden activations dropped in training.
        loss: `sinkhorn`, `kl`, or `dataset`: KL for topics and for counts, and otherwise
            Sinkhorn. Or the class path of your own.
        cost: The Sinkhorn loss's cost: `uniform`, `ordinal` or an F × F matrix. `dataset` is
            uniform for topics, and otherwise the dataset's own.
        eta: η, the uniform cost of moving between bins; staying costs 1.
        epsilon: ε, the weight of the Sinkhorn loss's entropy term.
        power: p, the power that the cost is raised to.
        debiased: Use the Sinkhorn divergence, which is 0 where the prediction is right.
        max_iterations: The solver's limit per stage, for costs that have no direct solver.
        smoothness: λ, the weight of the penalty on members of a hyperedge that differ.
        lr: The optimiser's learning rate.
        weight_decay: The optimiser's weight decay.
        shrinkage: More weight decay: this, divided by the number of training labels.
        names: How mix-dhn uses a project's names and text encoder, as in `--model.names.weight 1`.
            Its preset lists them.
        monitor: The metric that picks the epoch and the trial, such as w1, kl or accuracy.
            `dataset` is the task's main metric. `loss` picks the epoch alone.
        optimizer: The name of one of PyTorch's, such as AdamW, or a class path, or `class_path`
            and `init_args`. Default: Adam.
        scheduler: Likewise, a scheduler of the learning rate.
        scheduler_interval: Whether it steps after each `epoch` or each `step`. With `auto`, only
            OneCycleLR and CyclicLR do the latter.
    """

    network: Any
    options: dict[str, Any] | None
    hidden: int | None
    dropout: float | None
    loss: Any
    cost: Any
    eta: float | None
    epsilon: float | None
    power: float | None
    debiased: bool | None
    max_iterations: int | None
    smoothness: float | None
    lr: float | None
    weight_decay: float | None
    shrinkage: float | None
    names: dict[str, float] | None
    monitor: str | None
    optimizer: Any
    scheduler: Any
    scheduler_interval: str | None


class DataOptions(TypedDict, total=False):
    """The `--data.*` options: what is learned from, how it is split, and how it is batched.

    Args:
        learn_from: What is known, and so what is split: whole histograms of `vertices`, the
            topics of `hyperedges`, or `counts` of single observations such as ratings. It is
            hyperedges by default if there is no labels table and over a tenth of the topics are
            blank.
        split: Which seeded split, 0 to 9 by convention.
        train_size: A count, or a fraction of the labelled vertices. Default: the dataset's own.
        val_size: Likewise; the rest is test. With 0, the last epoch is kept.
        calibration_size: Likewise: vertices set aside to give each prediction an error radius.
        all_labels: Train on the validation and test vertices too, for a final fit with no score.
        redraw: Above 0, deals the training and validation vertices anew between the two.
        text_weighting: How text becomes features: `shares` or `tfidf`. Default: the dataset's own.
        self_loops: Give a vertex that has features of its own a hyperedge of its own, through
            which every network reads them. Default: true.
        batch_size: Training vertices per step, over all processes. Default: all of them.
        neighbours: In training, follow only about this many memberships or links from each place.
        encoder: A sentence-transformers model, from the hub or a folder. Each text's embedding
            joins its words as features. Default: none.
    """

    learn_from: str | None
    split: int | None
    train_size: int | float | None
    val_size: int | float | None
    calibration_size: int | float | None
    all_labels: bool | None
    redraw: int | None
    text_weighting: str | None
    self_loops: bool | None
    batch_size: int | None
    neighbours: int | None
    encoder: str | None


@dataclass(frozen=True)
class NameSettings:
    """Those of the step that follows mix-dhn in a project. Its preset has and explains each."""

    weight: float
    weight_of_words: float
    word_match: float
    word_feedback: float
    embedding_feedback: float
    feedback_sharpness: float
    neighbours: float
    neighbours_sharpness: float
    informative: float
    restart: float
    link_share: float
    related: float
    outlier_prior: float
    weight_spread: float
    network_weight: float
    network_spread: float
    intercept_spread: float
    unnamed_spread: float
    embeddings_spread: float
    words_spread: float
    favour: float


NAME_SETTINGS = tuple(each.name for each in fields(NameSettings))
_SHARES = "restart", "link_share", "outlier_prior"


@dataclass(frozen=True)
class ModelSettings:
    """A checked value for each of the `ModelOptions`. The defaults are the paper's Soft-DHN."""

    network: str = "dhn"
    options: dict[str, Any] = field(default_factory=dict)
    hidden: int = 16
    dropout: float = 0.5
    loss: ClassSpec = "sinkhorn"
    cost: Literal["dataset", "uniform", "ordinal"] | list[list[float]] = "dataset"
    eta: float = 19.0
    epsilon: float = 0.1
    power: float = 1.0
    debiased: bool = False
    max_iterations: int = 100
    smoothness: float = 0.0
    lr: float = 0.01
    weight_decay: float = 5e-4
    shrinkage: float = 0.0
    names: dict[str, float] = field(default_factory=dict)  # some or all of the `NameSettings`
    monitor: str = "dataset"  # the problem knows its metrics
    optimizer: ClassSpec | None = None
    scheduler: ClassSpec | None = None
    scheduler_interval: Literal["auto", "epoch", "step"] = "auto"

    def __post_init__(self) -> None:
        _require("model.hidden", self.hidden, inclusive=False, below=WIDEST_LAYER + 1)
        _require("model.lr", self.lr, inclusive=False)
        _require("model.epsilon", self.epsilon, inclusive=False)
        _require("model.eta", self.eta, floor=1, inclusive=False)
        _require("model.smoothness", self.smoothness)
        _require("model.weight_decay", self.weight_decay)
        _require("model.shrinkage", self.shrinkage)
        _require("model.dropout", self.dropout, below=1)
        for name, value in self.names.items():
            if name not in NAME_SETTINGS:
                raise unknown_name("option of model.names", name, NAME_SETTINGS)
            _require(f"model.names.{name}", value, below=1 if name in _SHARES else LARGEST_WEIGHT)
        is_short_name = isinstance(self.loss, str) and "." not in self.loss
        if is_short_name and self.loss not in (*LOSS_NAMES, AN_OBJECT):
            raise unknown_name("model.loss", str(self.loss), LOSS_NAMES)


@dataclass(frozen=True)
class DataSettings:
    """The dataset's name or folder, and a checked value for each of the `DataOptions`."""

    dataset: str | None = "demo"  # None for one that was made in memory
    learn_from: Literal["vertices", "hyperedges", "counts"] = "vertices"
    split: int = 0
    train_size: int | float | None = None
    val_size: int | float | None = None
    calibration_size: int | float = 0
    all_labels: bool = False
    redraw: int = 0
    text_weighting: TextWeighting | None = None
    self_loops: bool = True
    batch_size: int | None = None
    neighbours: int | None = None
    encoder: str | None = None

    def __post_init__(self) -> None:
        _require("data.split", self.split, below=2**32)
        _require("data.redraw", self.redraw, below=2**32)
        _require("data.calibration_size", self.calibration_size)
        if self.batch_size is not None:
            _require("data.batch_size", self.batch_size, floor=1)
        if self.neighbours is not None:
            _require("data.neighbours", self.neighbours, floor=1)


@dataclass(frozen=True)
class Settings:
    """Everything that decides a fit's result, given its data."""

    method: str
    seed_everything: int | None
    model: ModelSettings
    data: DataSettings
    trainer: dict[str, Any]  # what differs from TRAINER_DEFAULTS, and always max_epochs

    def __post_init__(self) -> None:
        _require("seed_everything", self.seed, below=2**32)

    @property
    def seed(self) -> int:
        """The seed of the weights. Unless one is given, it follows from the split."""
        if self.seed_everything is not None:
            return self.seed_everything
        return (self.data.split + 1000 * self.data.redraw) % 2**32

    @property
    def is_tracked(self) -> bool:
        """Whether the fit gets a run in MLflow."""
        return self.trainer.get("logger") is not False

    def with_data(self, **changes: Any) -> "Settings":
        return replace(self, data=replace(self.data, **changes))

    def with_model(self, **changes: Any) -> "Settings":
        return replace(self, model=replace(self.model, **changes))

    def as_config(self) -> dict[str, Any]:
        """The settings as plain values, as config.yaml holds them."""
        return {"format": FORMAT, **asdict(self)}


def _require(
    name: str, value: float, floor: float = 0, inclusive: bool = True, below: float = math.inf
) -> None:
    is_high_enough = value >= floor if inclusive else value > floor
    if not (is_high_enough and value < below):
        lower = f"at least {floor}" if inclusive else f"above {floor}"
        upper = f" and below {below}" if below < math.inf else ""
        raise InputError(f"{name} must be {lower}{upper}; got {value}")

"""Every option of a run. The docstrings are the help of the command line."""

import math
from dataclasses import asdict, dataclass, field, replace
from typing import Any, Literal

from softdhn.data.card import TextWeighting
from softdhn.utils.errors import InputError, unknown_name

FORMAT = 1
DEFAULT_METHOD = "soft-dhn"
# A transport loss pulls a histogram towards the median of single observations.
DEFAULT_FOR_COUNTS = "kl-dhn"
LOSSES = ("sinkhorn", "kl", "dataset")
WIDEST = 2**16  # hidden layer
# Stands in a config for a network, loss, optimiser or scheduler that was given as an object.
AN_OBJECT = "object"
TRAINER_DEFAULTS: dict[str, Any] = {
    "max_epochs": 200,
    "accelerator": "cpu",
    "devices": 1,
    "num_sanity_val_steps": 0,
    "log_every_n_steps": 1,
    # softdhn's own logger and callbacks do these jobs, off the hot path.
    "logger": False,
    "enable_checkpointing": False,
    "enable_progress_bar": False,
    "enable_model_summary": False,
}

# A class path, or {"class_path": ..., "init_args": {...}}.
ClassSpec = str | dict[str, Any]


@dataclass(frozen=True)
class ModelSettings:
    """The network, its loss and its optimiser.

    Args:
        network: A short name such as dhn, or the class path of your own network.
        options: The network's own options, as in `--model.options.hops 1`.
        hidden: The width of hidden layers.
        dropout: The share of hidden activations dropped in training.
        loss: `sinkhorn`, `kl`, or `dataset`: KL for topics and for counts, and otherwise
            Sinkhorn. Or the class path of your own.
        cost: The Sinkhorn loss's cost. `dataset` is uniform for topics, and otherwise the
            dataset's own. Or give an F × F matrix.
        eta: η, the uniform cost of moving between bins; staying costs 1.
        epsilon: ε, the weight of the Sinkhorn loss's entropy term.
        power: p, the power that the cost is raised to.
        debiased: Use the Sinkhorn divergence, which is 0 where the prediction is right.
        max_iterations: The solver's limit per stage, for costs that have no direct solver.
        smoothness: λ, the weight of the penalty on members of a hyperedge that differ.
        lr: The optimiser's learning rate.
        weight_decay: The optimiser's weight decay.
        shrinkage: More weight decay: this, divided by the number of training labels.
        monitor: What picks the epoch and the trial. `dataset` is the task's main metric.
        optimizer: A class path such as torch.optim.SGD, or `class_path` and `init_args`.
            Default: Adam.
        scheduler: Likewise, a scheduler of the learning rate that steps once an epoch.
    """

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
    monitor: Literal["dataset", "mse_x100", "w1", "accuracy", "log_loss", "rps"] = "dataset"
    optimizer: ClassSpec | None = None
    scheduler: ClassSpec | None = None

    def __post_init__(self) -> None:
        _require("model.hidden", self.hidden, inclusive=False, below=WIDEST + 1)
        for name, floor in {"lr": 0, "epsilon": 0, "eta": 1}.items():
            _require(f"model.{name}", getattr(self, name), floor, inclusive=False)
        for name in ("smoothness", "weight_decay", "shrinkage"):
            _require(f"model.{name}", getattr(self, name))
        _require("model.dropout", self.dropout, below=1)
        is_named = isinstance(self.loss, str) and "." not in self.loss
        if is_named and self.loss not in (*LOSSES, AN_OBJECT):
            raise unknown_name("model.loss", str(self.loss), LOSSES)


@dataclass(frozen=True)
class DataSettings:
    """The dataset and its split.

    Args:
        dataset: A name from `softdhn data list`, or a dataset folder.
        learn_from: What is known, and so what is split: whole histograms of vertices, the topics
            of hyperedges, or counts of single observations such as ratings. Default: hyperedges
            if there is no labels table and over a tenth of the topics are blank.
        split: Which seeded split, 0 to 9 by convention.
        train_size: A count, or a fraction of the labelled vertices. Default: the dataset's own.
        val_size: Likewise; the rest is test. With 0, the last epoch is kept.
        calibration_size: Likewise: vertices set aside to give each prediction an error radius.
        all_labels: Train on the validation and test vertices too, for a final fit with no score.
        redraw: Above 0, deals the training and validation vertices anew between the two.
        text_weighting: How text becomes features. Default: the dataset's own.
        encoder: A sentence-transformers model, from the hub or a folder. Each text's embedding
            joins its words as features. Default: none.
        batch_size: Training vertices per step, over all processes. Default: all of them.
        neighbours: In training, follow only about this many memberships or links from each place.
    """

    dataset: str | None = "demo"
    learn_from: Literal["vertices", "hyperedges", "counts"] = "vertices"
    split: int = 0
    train_size: int | float | None = None
    val_size: int | float | None = None
    calibration_size: int | float = 0
    all_labels: bool = False
    redraw: int = 0
    text_weighting: TextWeighting | None = None
    batch_size: int | None = None
    neighbours: int | None = None
    encoder: str | None = None

    def __post_init__(self) -> None:
        _require("data.split", self.split, below=2**32)
        _require("data.redraw", self.redraw, below=2**32)
        _require("data.calibration_size", self.calibration_size)
        for name in ("batch_size", "neighbours"):
            if (value := getattr(self, name)) is not None:
                _require(f"data.{name}", value, 1)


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
        if self.seed_everything is not None:
            return self.seed_everything
        return (self.data.split + 1000 * self.data.redraw) % 2**32

    @property
    def is_tracked(self) -> bool:
        """Whether it gets a run in MLflow."""
        return self.trainer.get("logger") is not False

    def with_data(self, **changes: Any) -> "Settings":
        return replace(self, data=replace(self.data, **changes))

    def as_config(self) -> dict[str, Any]:
        """Plain values, as config.yaml holds them."""
        return {"format": FORMAT, **asdict(self)}


def _require(
    name: str, value: float, floor: float = 0, inclusive: bool = True, below: float = math.inf
) -> None:
    if not (floor <= value < below and (inclusive or value > floor)):
        upper = f" and below {below}" if below < math.inf else ""
        bound = f"at least {floor}" if inclusive else f"above {floor}"
        raise InputError(f"{name} must be {bound}{upper}; got {value}")

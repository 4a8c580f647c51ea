"""The contract between a network and the rest of softdhn."""

from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any, ClassVar, NamedTuple

from torch import Tensor, nn

from softdhn.nn.hypergraph.batch import Batch


class Sizes(NamedTuple):
    """The widths that the dataset fixes.

    Attributes:
        ordered: Whether its bins lie on a line.
        self_loops: Whether its vertices have features of their own, and so get self-loops.
    """

    vertex_features: int
    hyperedge_features: int
    bins: int
    ordered: bool = False
    self_loops: bool = False


class Constants(dict[str, Tensor]):
    """What `precompute` learned from the training data. A checkpoint keeps it for new data."""

    def once(self, name: str, compute: Callable[[], Tensor]) -> Tensor:
        """The constant of that name, which is computed only if it is not here yet."""
        if name not in self:
            self[name] = compute()
        return self[name]


class Network(nn.Module):
    """The base class of every network. `forward(batch)` returns logits, a row for each vertex.

    The constructor takes `sizes` first. Its `hidden` and `dropout`, if it has them, come from the
    model settings of those names, and its other arguments from `model.options`.

    Attributes:
        name: What `--model.network` calls one of softdhn's own.
        reach: The steps ("hyperedges", "links", "members") from a target vertex that meet
            everything its logits depend on, after `precompute`. Batches then hold only that. None
            gives the whole hypergraph.
        reads_labels: Whether it uses `batch.known_labels`. Its checkpoints then keep them.
        cross_validates: Whether it predicts each training row without that row's own label.
        variants: The class that takes its place, by `data.learn_from`. Subclasses inherit none.

    Example:
        >>> import torch
        >>> import softdhn
        >>> class MeanOfPapers(softdhn.Network):
        ...     reach = ["hyperedges"]
        ...
        ...     def __init__(self, sizes):
        ...         super().__init__()
        ...         shape = sizes.hyperedge_features, sizes.bins
        ...         self.weight = torch.nn.Parameter(torch.zeros(shape))
        ...
        ...     def forward(self, batch):
        ...         return batch.mean_over_hyperedges(batch.hyperedge_features @ self.weight)

        Then train it as `softdhn.HistogramModule(network=MeanOfPapers)`, or by its class path.
    """

    name: ClassVar[str]
    reach: Sequence[str] | None = None
    reads_labels: ClassVar[bool] = False
    cross_validates: ClassVar[bool] = False
    variants: ClassVar[Mapping[str, type["Network"]]] = {}

    def __init__(self) -> None:
        super().__init__()
        self.saved_constants = Constants()

    @classmethod
    def ignores(cls, options: Mapping[str, Any]) -> Collection[str]:
        """The constructor's arguments that have no effect with these `model.options`.

        It gets all the options. A setting that it names is refused if it is given.
        """
        return ()

    def precompute(self, whole: Batch) -> Batch:
        """Replace the features by constant products of them, once, on the whole hypergraph.

        `whole` is on the CPU and in float32, wherever the network is.
        """
        return whole

    def hyperedge_histograms(self, whole: Batch, count: int) -> Tensor | None:
        """The histograms of the first `count` hyperedges of the precomputed whole, or None."""
        return None

    def contributions(self, batch: Batch) -> Tensor | None:
        """What each hyperedge adds to the prediction of a batch's one vertex, or None.

        It is hyperedges × bins, and its sum over hyperedges is proportional to that prediction.
        """
        return None


class LayerStack(Network):
    """A network whose `hidden` and `dropout` act only between its `layers`."""

    @classmethod
    def ignores(cls, options: Mapping[str, Any]) -> Collection[str]:
        return ("hidden", "dropout") if options["layers"] == 1 else ()

"""The contract between a network and the rest of softdhn."""

from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any, ClassVar, NamedTuple

from torch import Tensor, nn

from softdhn.nn.hypergraph.batch import Batch


class Sizes(NamedTuple):
    """The widths that the dataset fixes, and whether its bins lie on a line."""

    vertex_features: int
    hyperedge_features: int
    bins: int
    ordered: bool = False


class Constants(dict[str, Tensor]):
    """What `precompute` learned from the training data. A checkpoint keeps it for new data."""

    def once(self, name: str, compute: Callable[[], Tensor]) -> Tensor:
        if name not in self:
            self[name] = compute()
        return self[name]


class Network(nn.Module):
    """`forward(batch)` returns logits, one row per vertex of the batch.

    The constructor takes `sizes` first. Its `hidden` and `dropout`, if it has them, come from the
    model settings of those names, and its other arguments from `model.options`.

    Attributes:
        reach: The steps ("hyperedges", "links", "members") from a target vertex that meet
            everything its logits depend on, after `precompute`. Batches then hold only that. None
            gives the whole hypergraph.
        reads_labels: Whether it uses `batch.known_labels`. Its checkpoints then keep them.
        cross_validates: Whether it predicts each training row without that row's own label.
        variants: The class that takes its place, by `data.learn_from`. Subclasses inherit none.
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
        """Replace the features by constant products of them, once, on the whole hypergraph."""
        return whole

    def hyperedge_histograms(self, whole: Batch, count: int) -> Tensor | None:
        """For the first `count` hyperedges of the precomputed whole, if it infers any."""
        return None

    def contributions(self, batch: Batch) -> Tensor | None:
        """For the batch around one vertex: hyperedges × bins, whose sum is ∝ its prediction."""
        return None

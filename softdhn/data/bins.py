"""The bins of a dataset's histograms, and the fixed cost between them."""

from dataclasses import dataclass

from torch import Tensor

from softdhn.data.card import Card
from softdhn.data.tables.cells import column_key
from softdhn.nn.losses.costs import checked_cost, ordinal_cost, uniform_cost
from softdhn.utils.errors import InputError

MOST_BINS = 1000
RESERVED_NAMES = ("vertex", "split")  # the other columns of predictions.csv


@dataclass(frozen=True)
class Bins:
    """The entries of a histogram. Plain topics have neither positions nor a matrix.

    Attributes:
        names: In the order of a histogram's entries.
        positions: Where each lies on a line, as star ratings do. They rise.
        matrix: The cost between each two, if the user gave one.
    """

    names: list[str]
    positions: list[float] | None = None
    matrix: list[list[float]] | None = None

    @property
    def are_topics(self) -> bool:
        return self.positions is None and self.matrix is None

    @property
    def are_ordered(self) -> bool:
        return self.positions is not None

    @property
    def main_error(self) -> str:
        """The metric to judge by. On ratings it is W₁, as a transport loss can raise the MSE."""
        return "mse_x100" if self.are_topics else "w1"

    def cost(self) -> Tensor:
        """The cost that evaluation uses: 0 or 1 for topics."""
        if self.positions is not None:
            return ordinal_cost(self.positions)
        if self.matrix is not None:
            return checked_cost(self.matrix)
        return uniform_cost(len(self.names), 2) - 1


def describe_bins(names: list[str], card: Card) -> Bins:
    """The bins `names` with the card's cost. Bins on a line are put in their order."""
    for name in set(RESERVED_NAMES) & set(names):
        raise InputError(f"a bin cannot be named {name!r}, which is a column of the predictions")
    if card.cost is not None:
        size = len(checked_cost(card.cost))
        if size != len(names):
            raise InputError(f"the dataset's cost is {size} × {size}, but it has {len(names)} bins")
    if card.bin_positions is None:
        return Bins(names, matrix=card.cost)

    positions = _positions_by_name(names, card.bin_positions)
    if missing := [name for name in names if name not in positions]:
        raise InputError(f"bin_positions has no entry for the bin {missing[0]!r}")
    if len(set(positions.values())) < len(positions):
        raise InputError(f"bin_positions puts two bins in one place: {list(positions.values())}")
    ordered = sorted(positions, key=positions.__getitem__)
    return Bins(ordered, [positions[name] for name in ordered])


def require_few_bins(origin: str, count: int) -> None:
    """Stops at more than `MOST_BINS`."""
    if count > MOST_BINS:
        raise InputError(f"{origin} gives {count:,} bins; the limit is {MOST_BINS:,}")


def _positions_by_name(names: list[str], given: list[float] | dict[str, float]) -> dict[str, float]:
    """The card's `bin_positions`, with each bin spelled as in `names`."""
    if isinstance(given, list):
        if len(given) != len(names):
            raise InputError(f"bin_positions has {len(given)} entries for {len(names)} bins")
        return dict(zip(names, given, strict=True))
    unplaced = {column_key(name): name for name in names if name not in given}
    return {
        name if name in names else unplaced.get(column_key(name), name): position
        for name, position in given.items()
    }

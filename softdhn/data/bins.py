"""The bins of a dataset's histograms, and the fixed cost between them."""

from collections.abc import Iterable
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
    """Plain topics have neither `positions` (rising) nor a cost `matrix`."""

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
        """On ratings, a transport loss lowers W₁ and can raise MSE."""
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
    require_usable_names(names)
    if card.cost is not None and (size := len(checked_cost(card.cost))) != len(names):
        raise InputError(f"the dataset's cost is {size} × {size}, but it has {len(names)} bins")
    given = card.bin_positions
    if given is None:
        return Bins(names, matrix=card.cost)
    if isinstance(given, list):
        if len(given) != len(names):
            raise InputError(f"bin_positions has {len(given)} entries for {len(names)} bins")
        given = dict(zip(names, given, strict=True))
    spellings = {column_key(name): name for name in names if name not in given}
    given = {k if k in names else spellings.get(column_key(k), k): y for k, y in given.items()}
    if missing := [name for name in names if name not in given]:
        raise InputError(f"bin_positions has no entry for the bin {missing[0]!r}")
    if len(set(given.values())) < len(given):
        raise InputError(f"bin_positions puts two bins in one place: {list(given.values())}")
    ordered = sorted(given, key=given.__getitem__)
    return Bins(ordered, [given[name] for name in ordered])


def require_usable_names(names: Iterable[str]) -> None:
    for name in set(RESERVED_NAMES) & set(names):
        raise InputError(f"a bin cannot be named {name!r}, which is a column of the predictions")


def require_few_bins(origin: str, count: int) -> None:
    if count > MOST_BINS:
        raise InputError(f"{origin} gives {count:,} bins; the limit is {MOST_BINS:,}")

"""`dataset.yaml`: what a dataset's tables cannot say about themselves."""

from collections.abc import Iterable
from typing import Annotated, Any, Literal

import pydantic

from softdhn.data.tables.cells import Decimal
from softdhn.utils.errors import InputError
from softdhn.utils.files import text_encoding
from softdhn.utils.yaml_files import validate_document

FORMAT = 1

TextWeighting = Literal["shares", "tfidf"]
WeightedTable = Literal["members", "hyperedges", "links"]
Size = Annotated[int | float, pydantic.Field(ge=0, allow_inf_nan=False)]


class Card(pydantic.BaseModel, extra="forbid", frozen=True, coerce_numbers_to_str=True):
    """The keys of dataset.yaml. docs/data.md explains each."""

    format: int = FORMAT
    description: str = ""
    generated: bool = False
    nouns: tuple[str, str] | None = None  # a vertex and a hyperedge, such as author and paper
    bin_positions: list[pydantic.FiniteFloat] | dict[str, pydantic.FiniteFloat] | None = None
    cost: list[list[float]] | None = None
    train_size: Size = 0.7
    val_size: Size = 0.15
    folds: Annotated[int, pydantic.Field(ge=2)] | None = None
    text_weighting: TextWeighting = "shares"
    max_words: pydantic.PositiveInt = 20_000
    not_features: list[str] = []  # columns that are kept for display only
    weights: list[WeightedTable] | None = None  # whose column `weight` is one; None is all three
    order: Literal["ids", "rows"] = "ids"  # sorted, or as the vertices and hyperedges are listed
    as_written: list[str] | pydantic.StrictBool = []  # what only looks like an accident
    encoding: Annotated[str, pydantic.AfterValidator(text_encoding)] = "utf-8"
    decimal: Decimal | None = None

    @property
    def needs_bin_order(self) -> bool:
        """Whether it gives positions or a cost by the order of the bins, and not by their names."""
        return isinstance(self.bin_positions, list) or self.cost is not None


def make_card(origin: str, fields: dict[str, Any]) -> Card:
    """A card from the fields of dataset.yaml. A field that is None takes its default."""
    filled = {key: value for key, value in fields.items() if value is not None}
    card = validate_document(Card, origin, filled, FORMAT)
    if card.bin_positions is not None and card.cost is not None:
        raise InputError(f"{origin}: give bin_positions or cost, not both")
    return card


def with_listed(
    card: Card, key: Literal["as_written", "not_features"], names: Iterable[str]
) -> Card:
    """A copy of the card with `names` added to the list under that key."""
    listed = getattr(card, key)
    if listed is True:  # it covers every name
        return card
    combined = dict.fromkeys([*(listed or []), *names])
    return card.model_copy(update={key: list(combined)})

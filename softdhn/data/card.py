"""`dataset.yaml`: what a dataset's tables cannot say about themselves."""

from pathlib import Path
from typing import Annotated, Any, Literal

import pydantic
import yaml

from softdhn.data.table import Decimal
from softdhn.data.table_files import open_text
from softdhn.errors import InputError

FORMAT = 1

TextWeighting = Literal["shares", "tfidf"]
Size = Annotated[int | float, pydantic.Field(ge=0, allow_inf_nan=False)]


class Card(pydantic.BaseModel, extra="forbid", frozen=True, coerce_numbers_to_str=True):
    format: int = FORMAT
    description: str = ""
    generated: bool = False
    bin_positions: list[pydantic.FiniteFloat] | dict[str, pydantic.FiniteFloat] | None = None
    cost: list[list[float]] | None = None
    train_size: Size = 0.7
    val_size: Size = 0.15
    text_weighting: TextWeighting = "shares"
    max_words: pydantic.PositiveInt = 20_000
    encoding: str = "utf-8"
    decimal: Decimal | None = None

    @pydantic.field_validator("encoding")
    @classmethod
    def _known_encoding(cls, encoding: str) -> str:
        try:
            "a".encode(encoding)
        except LookupError as error:
            raise ValueError(f"{encoding!r} is not a text encoding") from error
        return encoding


def make_card(origin: str, fields: dict[str, Any]) -> Card:
    require_format(origin, fields.get("format", FORMAT), FORMAT)
    try:
        card = Card.model_validate(fields)
    except pydantic.ValidationError as error:
        first = error.errors()[0]
        unknown = first["type"] == "extra_forbidden"
        problem = f"not one of {', '.join(Card.model_fields)}" if unknown else first["msg"]
        raise InputError(f"{origin}: {first['loc'][0]} = {first['input']!r}: {problem}") from error
    if card.bin_positions is not None and card.cost is not None:
        raise InputError(f"{origin}: give bin_positions or cost, not both")
    return card


def read_yaml(path: Path) -> dict[str, Any]:
    """The mapping in a YAML file; an empty file is an empty one."""
    try:
        with open_text(path) as text:
            content = yaml.safe_load(text)
    except (yaml.YAMLError, RecursionError) as error:
        raise InputError(f"{path} is not valid YAML: {' '.join(str(error).split())}") from error
    if not isinstance(content, dict | None):
        raise InputError(f"{path} must hold `name: value` lines")
    return content or {}


def require_format(origin: str, found: object, newest: int) -> None:
    if not isinstance(found, int) or not 1 <= found <= newest:
        raise InputError(
            f"{origin} has format {found!r}, and this softdhn reads formats up to {newest}. "
            "Upgrade softdhn if a later release wrote it"
        )

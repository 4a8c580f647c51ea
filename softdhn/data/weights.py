"""The column `weight` of the members, the hyperedges and the links."""

from collections.abc import Mapping
from typing import get_args

import numpy as np
import pandas as pd

from softdhn.data.card import Card, WeightedTable
from softdhn.data.tables.cells import column_key
from softdhn.data.tables.table import Table
from softdhn.nn.hypergraph.structure import LARGEST_WEIGHT, Pairs

WEIGHTED_TABLES: tuple[WeightedTable, ...] = get_args(WeightedTable)


def tables_with_weights(tables: Mapping[str, Table], card: Card) -> dict[str, Table]:
    """Those that have a column `weight`, which the card has no other use for."""
    if "weight" in map(column_key, card.not_features):
        return {}
    kinds = WEIGHTED_TABLES if card.weights is None else card.weights
    return {kind: tables[kind] for kind in kinds if kind in tables and "weight" in tables[kind]}


def with_weights_in(card: Card, *kinds: WeightedTable) -> Card:
    """A copy of the card by which only those tables have weights."""
    return card.model_copy(update={"weights": list(kinds)})


def read_weights(table: Table) -> np.ndarray:
    """Each row's weight. A blank is 1."""
    weights = np.nan_to_num(table.numbers(["weight"])[:, 0], nan=1)
    problems = {
        "is negative": weights < 0,
        f"is above {LARGEST_WEIGHT:g}; use a larger unit": weights > LARGEST_WEIGHT,
    }
    for problem, is_wrong in problems.items():
        if is_wrong.any():
            row = is_wrong.argmax()
            raise table.error(table.frame.index[row], f"the weight {weights[row]:g} {problem}")
    return weights


def read_pair_weights(table: Table, pairs: Pairs) -> np.ndarray:
    """The weight of each row, whose ends have the numbers `pairs`. Repeats must agree on it."""
    weights = read_weights(table)
    rows = pd.DataFrame({"first": pairs[0], "second": pairs[1], "weight": weights})
    distinct = rows.drop_duplicates()
    differs = distinct.duplicated(["first", "second"])
    if differs.any():
        later = differs.idxmax()
        earlier = np.argmax((pairs[0] == pairs[0][later]) & (pairs[1] == pairs[1][later]))
        raise table.error(
            table.frame.index[later],
            f"this pair weighs {weights[later]:g} here, and {weights[earlier]:g} in row "
            f"{table.frame.index[earlier]}. Give it one row, such as with their sum",
        )
    return weights

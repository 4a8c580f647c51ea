"""Turning text, numeric columns or bare structure into feature matrices.

What is learned from the training data (words, means, scales) is a `Recipe` of plain values, which
a checkpoint keeps so that new data gets the same features.
"""

import math
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from softdhn.data.card import TextWeighting
from softdhn.data.dataset import Attributes, Dataset
from softdhn.data.encoders.embedding import structure_embedding
from softdhn.errors import InputError
from softdhn.hypergraph.matrix import Array, Matrix, side_by_side
from softdhn.hypergraph.operators import mean_over_hyperedges, mean_over_members, scaled

Recipe = dict[str, Any]

ROWS_AT_ONCE = 2**12
_WORD = r"(?u)\b\w+\b"


class Features(NamedTuple):
    vertices: Matrix
    hyperedges: Matrix
    recipe: Recipe


@lru_cache(maxsize=2)  # every split and method of a benchmark shares them
def learn_features(dataset: Dataset, weighting: TextWeighting) -> Features:
    counts: dict[str, csr_array] = {}
    recipe = dataset.shelf.under(weighting).get(lambda: _learned(dataset, weighting, counts))
    return apply_recipe(dataset, recipe, counts)


def apply_recipe(
    dataset: Dataset, recipe: Recipe, counts: dict[str, csr_array] | None = None
) -> Features:
    """`counts` holds word counts per side that are already at hand."""
    shelf = dataset.shelf.under(recipe)
    vertices, hyperedges = shelf.get(lambda: _matrices(dataset, recipe, counts or {}))
    vertices.shelf, hyperedges.shelf = shelf.under("vertex"), shelf.under("hyperedge")
    return Features(vertices, hyperedges, recipe)


def _sides(dataset: Dataset) -> dict[str, Attributes]:
    return {"vertex": dataset.vertex_attributes, "hyperedge": dataset.hyperedge_attributes}


def _learned(dataset: Dataset, weighting: TextWeighting, counts: dict[str, csr_array]) -> Recipe:
    """Also leaves each side's word counts in `counts`."""
    recipe: Recipe = {}
    for side, (text, numbers) in _sides(dataset).items():
        if text is not None and (found := _count_words(text, max_words=dataset.card.max_words)):
            counts[side], words = found
            idf = _idf(counts[side]) if weighting == "tfidf" else None
            recipe[side] = {"words": words, "idf": idf}
        if columns := {name: cells for name, cells in numbers.items() if cells.notna().any()}:
            # Each row then has length about 1, however many columns there are.
            root = math.sqrt(len(columns))
            recipe[side] = recipe.get(side, {}) | {
                "means": {name: float(cells.mean()) for name, cells in columns.items()},
                "scales": {name: root * _deviation(cells) for name, cells in columns.items()},
            }
    return recipe or {"structure": dataset.structure_fingerprint}


def _deviation(cells: pd.Series) -> float:
    return float(cells.std(ddof=0)) if cells.max() > cells.min() else 1


def _matrices(
    dataset: Dataset, recipe: Recipe, counts: dict[str, csr_array]
) -> tuple[Matrix, Matrix]:
    if "structure" in recipe:
        if recipe["structure"] != dataset.structure_fingerprint:
            raise InputError(
                "this checkpoint's features were derived from the structure it was trained on, "
                f"and that of {dataset.name} differs. Fit again on it, or train with text or "
                "numeric columns"
            )
        vertices, hyperedges = map(Matrix, structure_embedding(dataset.hypergraph))
        return vertices, hyperedges

    sides = _sides(dataset)
    own = {side: _encoded(side, sides[side], how, counts.get(side)) for side, how in recipe.items()}
    if "vertex" not in own:
        own["vertex"] = own["hyperedge"].premultiplied(mean_over_hyperedges(dataset.hypergraph))
    if "hyperedge" not in own:
        own["hyperedge"] = own["vertex"].premultiplied(mean_over_members(dataset.hypergraph))
    return own["vertex"], own["hyperedge"]


def _encoded(side: str, attributes: Attributes, steps: Recipe, counts: csr_array | None) -> Matrix:
    blocks: list[Array] = []
    missing = [name for name in steps.get("means", ()) if name not in attributes.numbers]
    if missing or ("words" in steps and attributes.text is None):
        raise InputError(
            f"the checkpoint needs the {side} column {[*missing, 'text'][0]!r}, "
            "which this dataset lacks"
        )
    if "words" in steps:
        if counts is None:
            assert attributes.text is not None
            counts = _vectorizer(vocabulary=steps["words"]).transform(attributes.text.fillna(""))
        blocks.append(_weighted(csr_array(counts), steps["idf"]))
    if "means" in steps:
        blocks.append(_standardised(attributes.numbers[list(steps["means"])], steps))
    return Matrix(side_by_side(blocks))


def _standardised(numbers: pd.DataFrame, steps: Recipe) -> np.ndarray:
    """Some rows at a time, because the arithmetic is in float64."""
    means, scales = (
        np.array([steps[key][name] for name in numbers]) for key in ("means", "scales")
    )
    result = np.empty(numbers.shape, np.float32)
    for start in range(0, len(result), ROWS_AT_ONCE):
        rows = slice(start, start + ROWS_AT_ONCE)
        scores = (numbers.iloc[rows].to_numpy(float) - means) / scales
        result[rows] = np.where(np.isnan(scores), 0, scores)
    return result


def _vectorizer(**options: Any) -> Any:
    from sklearn.feature_extraction.text import CountVectorizer  # slow to import

    return CountVectorizer(token_pattern=_WORD, dtype=np.float32, **options)


def _count_words(text: pd.Series, max_words: int) -> tuple[csr_array, list[str]] | None:
    if not any(character.isalnum() for cell in text.dropna() for character in cell):
        return None
    vectorizer = _vectorizer(max_features=max_words)
    counts = vectorizer.fit_transform(text.fillna("")).sorted_indices()
    return csr_array(counts), vectorizer.get_feature_names_out().tolist()


def _idf(counts: csr_array) -> list[float]:
    documents = np.bincount(counts.indices, minlength=counts.shape[1])
    return (1 + np.log((1 + counts.shape[0]) / (1 + documents))).tolist()


def _weighted(counts: csr_array, idf: list[float] | None) -> csr_array:
    """Word shares that sum to 1, or TF-IDF rows of length 1."""
    from sklearn.preprocessing import normalize

    if idf is None:
        return normalize(counts, norm="l1")
    return normalize(scaled(counts, columns=np.array(idf, dtype=np.float32)))

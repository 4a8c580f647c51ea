"""A dataset's feature matrices, and the encoders that give new data the same ones."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array, eye_array, vstack

from softdhn.data.attributes import Attributes
from softdhn.data.card import TextWeighting
from softdhn.data.dataset import Dataset
from softdhn.data.encoders.base import ColumnEncoder, leading_directions
from softdhn.data.encoders.numbers import (
    NumberEncoder,
    SparseVectorEncoder,
    VectorEncoder,
    fit_vector_encoder,
)
from softdhn.data.encoders.sentences import EmbeddingEncoder, SentenceEncoder
from softdhn.data.encoders.words import WordEncoder
from softdhn.nn.hypergraph.matrix import Matrix, side_by_side
from softdhn.nn.hypergraph.operators import (
    mean_over_hyperedges,
    mean_over_members,
    scaled,
    sum_over_hyperedges,
)
from softdhn.nn.hypergraph.structure import Hypergraph
from softdhn.utils.errors import InputError, some_names, warn

STRUCTURE_COMPONENTS = 64
SVD_ITERATIONS = 7  # scikit-learn's default for so few components

# By the name that a checkpoint has for each.
_KINDS: dict[str, type[ColumnEncoder]] = {
    encoder.kind: encoder
    for encoder in (
        WordEncoder,
        NumberEncoder,
        VectorEncoder,
        SparseVectorEncoder,
        EmbeddingEncoder,
    )
}


@dataclass(frozen=True)
class StructureEncoder:
    """Features for a hypergraph that has none: a truncated SVD of its structure.

    Two SVDs have no basis in common, so it serves only the structure that it was fitted on.
    """

    fingerprint: str

    @classmethod
    def fit(cls, dataset: Dataset) -> "StructureEncoder":
        return cls(dataset.structure_fingerprint)

    def transform(self, dataset: Dataset) -> tuple[np.ndarray, np.ndarray]:
        if self.fingerprint != dataset.structure_fingerprint:
            raise InputError(
                "this checkpoint's features were derived from the structure it was trained on, "
                f"and that of {dataset.name} differs. Fit again on it, or train with text or "
                "numeric columns"
            )
        return structure_embedding(dataset.hypergraph)


def structure_embedding(hypergraph: Hypergraph) -> tuple[np.ndarray, np.ndarray]:
    """A row per vertex and a row per hyperedge: its direction in the SVD, and its log degree.

    Checkpoints rely on this giving the same numbers for the same hypergraph in every release.
    """
    loops = eye_array(hypergraph.hyperedge_count, dtype=np.float32)
    linked = hypergraph.weighted.undirected_links + loops
    joined = vstack([_in_mean_weights(hypergraph), linked], format="csr")
    # Adding the mean degree keeps tiny components from taking all the leading vectors.
    rows, columns = ((sums + sums.mean()) ** -0.5 for sums in (joined.sum(1), joined.sum(0)))
    directions = np.zeros((joined.shape[0], 0), dtype=np.float32)
    if components := min(STRUCTURE_COMPONENTS, *joined.shape):
        directions = leading_directions(scaled(joined, rows, columns), components, SVD_ITERATIONS)
    vertices, hyperedges = np.split(directions, [hypergraph.vertex_count])
    return (
        _with_log_degree(vertices, hypergraph.vertex_degrees),
        _with_log_degree(hyperedges, hypergraph.hyperedge_degrees.members),
    )


def _in_mean_weights(hypergraph: Hypergraph) -> csr_array:
    """I W, with a mean entry of 1, so that the weights' unit does not drown the links."""
    memberships = sum_over_hyperedges(hypergraph)
    if hypergraph.weights is None or not memberships.nnz:
        return memberships
    return memberships / memberships.data.mean(dtype=float)


def _with_log_degree(directions: np.ndarray, degrees: np.ndarray) -> np.ndarray:
    logs = np.log1p(degrees)
    standardised = (logs - logs.mean()) / (logs.std() or 1) if len(logs) else logs
    return np.column_stack([directions, standardised / 4]).astype(np.float32)


class Features(NamedTuple):
    """A row for each vertex, and a row for each hyperedge.

    Attributes:
        vertices_have_own: Whether the vertices' rows come from columns of their own.
        hyperedges_have_own: Likewise. Other rows come from the other side, or from the structure.
    """

    vertices: Matrix
    hyperedges: Matrix
    vertices_have_own: bool = False
    hyperedges_have_own: bool = False


@dataclass(frozen=True)
class Encoders:
    """What was learned of the training data's columns, or of its structure if it has none.

    A side with no encoder of its own gets the mean of the other side's features.
    """

    vertex: list[ColumnEncoder]
    hyperedge: list[ColumnEncoder]
    structure: StructureEncoder | None = None

    @classmethod
    def fit(
        cls, dataset: Dataset, weighting: TextWeighting, model: str | None = None
    ) -> "Encoders":
        """Learns from a dataset's columns. `model` names a sentence encoder, if one is wanted."""
        vertex, hyperedge = (
            _fit_side(attributes, weighting, dataset.card.max_words, model)
            for attributes in (dataset.vertex_attributes, dataset.hyperedge_attributes)
        )
        structure = None if vertex or hyperedge else StructureEncoder.fit(dataset)
        return cls(vertex, hyperedge, structure)

    @property
    def model(self) -> str | None:
        """The sentence encoder that `transform` needs, if any."""
        columns = *self.vertex, *self.hyperedge
        return next((each.model for each in columns if isinstance(each, EmbeddingEncoder)), None)

    def transform(self, dataset: Dataset) -> Features:
        """The features of a dataset that has the columns which the encoders were fitted on."""
        cache = dataset.cache.under(self)
        features, warnings = cache.get(lambda: self._matrices(dataset))
        for warning in warnings:
            warn(f"{dataset.name}: {warning}")
        features.vertices.cache = cache.under("vertices")
        features.hyperedges.cache = cache.under("hyperedges")
        return features

    def require_same_units(self, vertices: Attributes, hyperedges: Attributes) -> None:
        """Stops at columns in other units, in a whole dataset or in rows that are to join it."""
        names = [
            name
            for encoders, attributes in ((self.vertex, vertices), (self.hyperedge, hyperedges))
            for encoder in encoders
            for name in encoder.in_other_units(attributes)
        ]
        if names:
            raise InputError(
                f"these columns are far larger or smaller than those that the model was trained "
                f"on: {some_names(names)}. Give them in the same units, or fit again"
            )

    def state(self) -> dict[str, Any]:
        """Plain values, for a checkpoint."""
        return {
            "vertex": [encoder.state() for encoder in self.vertex],
            "hyperedge": [encoder.state() for encoder in self.hyperedge],
            "structure": self.structure and self.structure.fingerprint,
        }

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> "Encoders":
        """From what `state` gave."""
        vertex, hyperedge = (_restore_side(state.get(side, [])) for side in ("vertex", "hyperedge"))
        fingerprint = state.get("structure")
        return cls(vertex, hyperedge, StructureEncoder(fingerprint) if fingerprint else None)

    def _matrices(self, dataset: Dataset) -> tuple[Features, list[str]]:
        warnings: list[str] = []
        if self.structure:
            of_vertices, of_hyperedges = self.structure.transform(dataset)
            return Features(Matrix(of_vertices), Matrix(of_hyperedges)), warnings
        self.require_same_units(dataset.vertex_attributes, dataset.hyperedge_attributes)
        self._require_columns(dataset)
        self._require_something_known(dataset)
        vertices = _encode_side(self.vertex, dataset.vertex_attributes, warnings)
        hyperedges = _encode_side(self.hyperedge, dataset.hyperedge_attributes, warnings)
        if vertices is None:
            assert hyperedges is not None
            vertices = hyperedges.premultiplied(mean_over_hyperedges(dataset.hypergraph))
        elif hyperedges is None:
            hyperedges = vertices.premultiplied(mean_over_members(dataset.hypergraph))
        assert hyperedges is not None
        return Features(vertices, hyperedges, bool(self.vertex), bool(self.hyperedge)), warnings

    def _sides(self, dataset: Dataset) -> Iterator[tuple[str, ColumnEncoder, Attributes]]:
        for encoder in self.vertex:
            yield "vertex", encoder, dataset.vertex_attributes
        for encoder in self.hyperedge:
            yield "hyperedge", encoder, dataset.hyperedge_attributes

    def _require_columns(self, dataset: Dataset) -> None:
        for side, encoder, attributes in self._sides(dataset):
            for name in encoder.missing_columns(attributes):
                # It may be there, and have been taken for an accident.
                notes = [*dataset.notes, *dataset.suspicions]
                causes = [f". {note}" for note in notes if f"column {name!r}" in note.casefold()]
                raise InputError(
                    f"the checkpoint needs the {side} column {name!r}, which this dataset lacks"
                    + "".join(causes[:1])
                )

    def _require_something_known(self, dataset: Dataset) -> None:
        """Stops where the features would say nothing, so that no prediction would mean anything."""
        sides = list(self._sides(dataset))
        for _, encoder, attributes in sides:
            # A sentence encoder may read what the vocabulary cannot.
            if isinstance(encoder, WordEncoder) and attributes.text is not None and not self.model:
                encoder.require_known(attributes.text)
        if all(encoder.is_all_blank(attributes) for _, encoder, attributes in sides):
            raise InputError(
                f"every column that the model reads is blank in {dataset.name}. Fill them in, or "
                "fit a model without them"
            )


@lru_cache(maxsize=2)  # every split and method of a benchmark shares them
def learn_features(
    dataset: Dataset, weighting: TextWeighting, encoder: str | None = None
) -> tuple[Encoders, Features]:
    """Encoders fitted on a dataset, and its features. `encoder` is the option of that name."""
    sentences = SentenceEncoder.named(encoder)
    encoders = _cached_fit(dataset, weighting, sentences.name if sentences else None)
    if sentences and not encoders.model:
        raise InputError(f"data.encoder needs a text column, and {dataset.name} has none")
    return encoders, encoders.transform(dataset)


def _cached_fit(dataset: Dataset, weighting: TextWeighting, model: str | None) -> Encoders:
    """`Encoders.fit`, from the dataset's cache if it was fitted before."""
    fitted: list[Encoders] = []  # unlike a restored one, it has its words counted already

    def state() -> dict[str, Any]:
        fitted.append(Encoders.fit(dataset, weighting, model))
        return fitted[0].state()

    saved = dataset.cache.under(weighting, model).get(state)
    return fitted[0] if fitted else Encoders.from_state(saved)


def _fit_side(
    attributes: Attributes, weighting: TextWeighting, words: int, model: str | None
) -> list[ColumnEncoder]:
    text = attributes.text
    encoders = [
        None if text is None else WordEncoder.fit(text, weighting, words),
        EmbeddingEncoder.fit(text, model) if model and text is not None else None,
        NumberEncoder.fit(attributes.numbers),
        *(fit_vector_encoder(*column) for column in attributes.vectors.items()),
    ]
    return [encoder for encoder in encoders if encoder]


def _restore_side(states: list[dict[str, Any]]) -> list[ColumnEncoder]:
    return [
        _KINDS[state["kind"]](**{key: value for key, value in state.items() if key != "kind"})
        for state in states
    ]


def _encode_side(
    encoders: list[ColumnEncoder], attributes: Attributes, warnings: list[str]
) -> Matrix | None:
    blocks = [encoder.transform(attributes, warnings) for encoder in encoders]
    return Matrix(side_by_side(blocks)) if blocks else None

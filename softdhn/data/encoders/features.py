"""A dataset's feature matrices, and the encoders that give new data the same ones."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import eye_array, vstack

from softdhn.data.attributes import Attributes
from softdhn.data.card import TextWeighting
from softdhn.data.dataset import Dataset
from softdhn.data.encoders.base import ColumnEncoder
from softdhn.data.encoders.numbers import NumberEncoder, VectorEncoder
from softdhn.data.encoders.sentences import EmbeddingEncoder, SentenceEncoder
from softdhn.data.encoders.words import WordEncoder
from softdhn.nn.hypergraph.matrix import Array, Matrix, side_by_side
from softdhn.nn.hypergraph.operators import mean_over_hyperedges, mean_over_members, scaled
from softdhn.nn.hypergraph.structure import Hypergraph
from softdhn.utils.errors import InputError, some_names, warn

COMPONENTS = 64


@dataclass(frozen=True)
class StructureEncoder:
    """An SVD has no basis in common with another's, so it serves one structure only."""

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
    joined = vstack([hypergraph.incidence, hypergraph.undirected_links + loops], format="csr")
    # Adding the mean degree keeps tiny components from taking all the leading vectors.
    rows, columns = ((sums + sums.mean()) ** -0.5 for sums in (joined.sum(1), joined.sum(0)))
    directions = leading_directions(scaled(joined, rows, columns), COMPONENTS)
    vertices, hyperedges = np.split(directions, [hypergraph.vertex_count])
    return (
        _with_log_degree(vertices, hypergraph.vertex_degrees),
        _with_log_degree(hyperedges, hypergraph.hyperedge_degrees.members),
    )


def leading_directions(matrix: Array, components: int) -> np.ndarray:
    """Each row in the basis of the leading singular vectors, scaled to length 1."""
    from sklearn.preprocessing import normalize  # slow to import
    from sklearn.utils.extmath import randomized_svd

    if not min(matrix.shape):
        return np.zeros((matrix.shape[0], 0), dtype=np.float32)
    left, values, _ = randomized_svd(
        matrix,
        min(components, *matrix.shape),
        n_oversamples=10,
        n_iter=7,
        power_iteration_normalizer="LU",
        random_state=0,
    )
    return normalize(left * values)


def _with_log_degree(directions: np.ndarray, degrees: np.ndarray) -> np.ndarray:
    logs = np.log1p(degrees)
    standardised = (logs - logs.mean()) / (logs.std() or 1) if len(logs) else logs
    return np.column_stack([directions, standardised / 4]).astype(np.float32)


_KINDS: dict[str, type[ColumnEncoder]] = {
    encoder.kind: encoder
    for encoder in (WordEncoder, NumberEncoder, VectorEncoder, EmbeddingEncoder)
}


class Features(NamedTuple):
    """A row for each vertex, and a row for each hyperedge."""

    vertices: Matrix
    hyperedges: Matrix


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
        """`model` names a sentence encoder."""
        vertex, hyperedge = (
            _fitted(attributes, weighting, dataset.card.max_words, model)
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
        cache = dataset.cache.under(self)
        features, doubts = cache.get(lambda: self._matrices(dataset))
        for doubt in doubts:
            warn(f"{dataset.name}: {doubt}")
        for side, matrix in features._asdict().items():
            matrix.cache = cache.under(side)
        return features

    def require_same_units(self, vertices: Attributes, hyperedges: Attributes) -> None:
        """Of all of a dataset's rows, or of a few that are to join it."""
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
        """From what `state` gave, or from the "recipe" of a checkpoint of format 1 or 2."""
        vertex, hyperedge = (_restored(state.get(side, [])) for side in ("vertex", "hyperedge"))
        fingerprint = state.get("structure")
        return cls(vertex, hyperedge, StructureEncoder(fingerprint) if fingerprint else None)

    def _matrices(self, dataset: Dataset) -> tuple[Features, list[str]]:
        doubts: list[str] = []
        if self.structure:
            return Features(*map(Matrix, self.structure.transform(dataset))), doubts
        self.require_same_units(dataset.vertex_attributes, dataset.hyperedge_attributes)
        self._require_columns(dataset)
        self._require_something_known(dataset)
        vertices = _encoded(self.vertex, dataset.vertex_attributes, doubts)
        hyperedges = _encoded(self.hyperedge, dataset.hyperedge_attributes, doubts)
        if vertices is None:
            assert hyperedges is not None
            vertices = hyperedges.premultiplied(mean_over_hyperedges(dataset.hypergraph))
        elif hyperedges is None:
            hyperedges = vertices.premultiplied(mean_over_members(dataset.hypergraph))
        assert hyperedges is not None
        return Features(vertices, hyperedges), doubts

    def _sides(self, dataset: Dataset) -> Iterator[tuple[str, ColumnEncoder, Attributes]]:
        for encoder in self.vertex:
            yield "vertex", encoder, dataset.vertex_attributes
        for encoder in self.hyperedge:
            yield "hyperedge", encoder, dataset.hyperedge_attributes

    def _require_columns(self, dataset: Dataset) -> None:
        for side, encoder, attributes in self._sides(dataset):
            for name in encoder.lacking(attributes):
                # It may be there, and have been taken for an accident.
                told = [*dataset.notes, *dataset.suspicions]
                causes = [f". {note}" for note in told if f"column {name!r}" in note.casefold()]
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
    sentences = SentenceEncoder.named(encoder)
    encoders = _cached_fit(dataset, weighting, sentences.name if sentences else None)
    if sentences and not encoders.model:
        raise InputError(f"data.encoder needs a text column, and {dataset.name} has none")
    return encoders, encoders.transform(dataset)


def _cached_fit(dataset: Dataset, weighting: TextWeighting, model: str | None) -> Encoders:
    fitted: list[Encoders] = []  # unlike a restored one, it has its words counted already

    def state() -> dict[str, Any]:
        fitted.append(Encoders.fit(dataset, weighting, model))
        return fitted[0].state()

    saved = dataset.cache.under(weighting, model).get(state)
    return fitted[0] if fitted else Encoders.from_state(saved)


def _fitted(
    attributes: Attributes, weighting: TextWeighting, words: int, model: str | None
) -> list[ColumnEncoder]:
    text = attributes.text
    encoders = [
        None if text is None else WordEncoder.fit(text, weighting, words),
        EmbeddingEncoder.fit(text, model) if model and text is not None else None,
        NumberEncoder.fit(attributes.numbers),
        *(VectorEncoder.fit(*column) for column in attributes.vectors.items()),
    ]
    return [encoder for encoder in encoders if encoder]


def _restored(states: list[dict[str, Any]] | dict[str, Any]) -> list[ColumnEncoder]:
    if isinstance(states, dict):  # formats 1 and 2 merge a side's encoders into one mapping
        words = [WordEncoder(states["words"], states["idf"], 1)] if "words" in states else []
        numbers = [NumberEncoder(states["means"], states["scales"])] if "means" in states else []
        return [*words, *numbers]
    return [
        _KINDS[state["kind"]](**{key: value for key, value in state.items() if key != "kind"})
        for state in states
    ]


def _encoded(
    encoders: list[ColumnEncoder], attributes: Attributes, doubts: list[str]
) -> Matrix | None:
    blocks = [encoder.transform(attributes, doubts) for encoder in encoders]
    return Matrix(side_by_side(blocks)) if blocks else None

"""What a model may see of a dataset whose observations are split."""

from dataclasses import replace

import numpy as np

from softdhn.data.attributes import Attributes
from softdhn.data.dataset import Dataset
from softdhn.models.problems.counts.fitted_regression import PREFIX
from softdhn.models.problems.counts.observations import Observations
from softdhn.nn.hypergraph.matrix import Matrix
from softdhn.nn.hypergraph.structure import Hypergraph
from softdhn.nn.networks.base import Constants
from softdhn.nn.networks.mix_dhn.features import reduce_features
from softdhn.utils.cache import DiskCache

COMPONENTS = 32  # tuned
SIZE = "log members"
# A network knows a kind of rater from so many ratings, or in a small dataset from one in a hundred.
FAMILIAR_RATINGS = 30


def fewest_familiar(hypergraph: Hypergraph) -> list[int]:
    """The members, and the links, below which a hyperedge is unlike those that a network sees.

    Where every rater has twenty ratings, a network's answer for one with a single rating is
    arbitrary, and can be extreme.
    """
    by_rating = np.sort(_activity(hypergraph)[hypergraph.incidence.indices], axis=0)
    if not len(by_rating):
        return [0, 0]
    rare = by_rating[min(FAMILIAR_RATINGS, len(by_rating) // 100)]
    return np.ceil(rare / 2).astype(int).tolist()


def training_view(
    dataset: Dataset,
    held_out: Observations,
    hides_raters: bool,
    fewest: list[int] | None,
    is_trained: bool,
) -> Dataset:
    """Without the memberships of held-out ratings, as nobody knows who will rate next.

    Hyperedges with under the `fewest` members or links lose theirs too. Their ratings still count.
    A dataset with no attributes gets its hyperedges' sizes. Features from the structure would
    tie the model to it, and every new rating changes it.
    """
    hypergraph = dataset.hypergraph
    attributes = dataset.hyperedge_attributes
    shape = hypergraph.incidence.shape
    pairs = hypergraph.incidence.tocoo().coords
    kept = np.full(hypergraph.incidence.nnz, not hides_raters)
    if fewest:
        kept &= (_activity(hypergraph)[pairs[1]] >= fewest).all(1)
    if held_out.raters is not None:
        hidden = np.ravel_multi_index((held_out.vertices, held_out.raters), shape)
        kept &= ~np.isin(np.ravel_multi_index(pairs, shape), hidden)
    if not kept.all():
        whole = hypergraph.weighted
        incidence = whole.incidence.copy()
        incidence.data *= kept
        hypergraph = Hypergraph.from_matrices(incidence, whole.links, whole.hyperedge_weights)
    # A trained model takes only the columns that it knows.
    if is_trained or not (_has_any(attributes) or _has_any(dataset.vertex_attributes)):
        sizes = {SIZE: np.log1p(hypergraph.hyperedge_degrees.members)}
        attributes = replace(attributes, numbers=attributes.numbers.assign(**sizes))
    return replace(
        dataset, hypergraph=hypergraph, hyperedge_attributes=attributes, cache=DiskCache()
    )


def few_features(dataset: Dataset, features: Matrix, constants: Constants) -> np.ndarray:
    """The leading components of the vertices' own text and numbers, if the model has used any."""
    is_fitted = f"{PREFIX}weights" in constants
    name = f"{PREFIX}features"
    if f"{name}_mean" in constants if is_fitted else _has_any(dataset.vertex_attributes):
        return reduce_features(features, COMPONENTS, constants, name).rows(slice(None)).numpy()
    return np.zeros((features.shape[0], 0), np.float32)


def _has_any(attributes: Attributes) -> bool:
    has_numbers = attributes.numbers.notna().to_numpy().any()
    return attributes.text is not None or bool(has_numbers or attributes.vectors)


def _activity(hypergraph: Hypergraph) -> np.ndarray:
    """Each hyperedge's numbers of members and of links."""
    degrees = hypergraph.hyperedge_degrees
    return np.column_stack([degrees.members, degrees.linked])

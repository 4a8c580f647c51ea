"""A dataset from a caller's matrices: NumPy's, SciPy's or PyTorch's, sparse or dense."""

from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_numeric_dtype
from scipy.sparse import csr_array, issparse
from torch import Tensor, strided

from softdhn.data.accidents import Accidents
from softdhn.data.accidents.columns import is_unknown_topic
from softdhn.data.accidents.labels import mend_bin_positions
from softdhn.data.attributes import Attributes
from softdhn.data.bins import describe_bins, require_few_bins
from softdhn.data.card import make_card
from softdhn.data.dataset import Dataset
from softdhn.data.labels import normalise_counts
from softdhn.data.splits import read_parts
from softdhn.data.tables.table import Table
from softdhn.data.vectors import as_dense
from softdhn.nn.hypergraph.matrix import DENSE_ABOVE, Array, csr_from_tensor
from softdhn.nn.hypergraph.structure import SMALLEST_WEIGHT, Hypergraph, require_weights
from softdhn.utils.errors import InputError, note_count

FEATURES = "features"  # the name of their column, where the dataset is saved or served
# The keys of dataset.yaml that say how to read tables.
_ONLY_FOR_TABLES = ("weights", "not_features", "order", "encoding", "decimal")


def dataset_from_arrays(
    incidence: Any,
    labels: Any = None,
    vertex_features: Any = None,
    hyperedge_features: Any = None,
    links: Any = None,
    *,
    hyperedge_weights: Any = None,
    split: Any = None,
    name: str = "arrays",
    **card: Any,
) -> Dataset:
    """Builds a dataset from arrays of NumPy, SciPy or PyTorch, sparse or dense.

    Vertices and hyperedges keep their order, in predictions too, and their ids are "0", "1" and so
    on. Rows go by their position, in a data frame too. Nothing sparse is filled in, apart from the
    labels.

    Args:
        incidence: Vertices × hyperedges: the weight of each membership, such as 1, and otherwise 0.
        labels: A class for each vertex, which is unknown if it is negative, NaN or None. Or
            vertices × bins of counts or shares, with a row of zeros or NaN where unknown. A data
            frame's columns name the bins. Classes are sorted, unless they are ordered categories.
        vertex_features: Vertices × features. They are scaled as one, so give them in like units.
        hyperedge_features: Hyperedges × features, likewise.
        links: Hyperedges × hyperedges: the weight of the link from each row to each column. Or
            pairs of their numbers, as 2 × links or as links × 2.
        hyperedge_weights: One for each hyperedge. Default: all 1.
        split: For each vertex, "train", "val", "calibration", "test" or None. Default: drawn.
        name: What messages and runs call the dataset.
        **card: The keys of dataset.yaml, such as `bin_positions` or `train_size`.

    Returns:
        A dataset for `softdhn.fit`, `tune` and `benchmark`.

    Raises:
        InputError: An array has the wrong shape, or a value that it cannot have.

    Example:
        >>> import softdhn
        >>> incidence = [[1, 0], [1, 1], [0, 2]]  # three authors, two papers
        >>> dataset = softdhn.dataset_from_arrays(incidence, labels=[0, -1, 1])
        >>> dataset.labels.tolist()
        [[1.0, 0.0], [0.0, 0.0], [0.0, 1.0]]
    """
    for key in card.keys() & _ONLY_FOR_TABLES:
        hint = ". Weights are their values, and hyperedge_weights" if key == "weights" else ""
        raise InputError(f"{key} is about tables, and has no effect on arrays{hint}")
    _require_one_order(
        incidence=_rows(incidence),
        labels=_rows(labels),
        vertex_features=_rows(vertex_features),
        split=_rows(split),
    )
    _require_one_order(
        incidence=_columns(incidence),
        hyperedge_features=_rows(hyperedge_features),
        hyperedge_weights=_rows(hyperedge_weights),
        links=_rows(links) if _is_square_frame(links) else None,
        targets_of_links=_columns(links) if _is_square_frame(links) else None,
    )
    fields = make_card("dataset_from_arrays", card | {"order": "rows"})
    notes: list[str] = []
    hypergraph = _hypergraph(incidence, links, hyperedge_weights, notes)
    vertex_count, hyperedge_count = hypergraph.incidence.shape
    bins = None
    counts = pd.DataFrame(index=range(vertex_count))
    if labels is not None:
        accidents = Accidents(fields, notes)
        counts = _counts(labels, vertex_count, accidents)
        names = counts.columns.tolist()
        if fields.needs_bin_order and not isinstance(counts.columns, pd.CategoricalIndex):
            fields = mend_bin_positions(fields, names, "labels", accidents)
        bins = describe_bins(names, fields)
        counts = counts.reindex(columns=bins.names, fill_value=0)
    return Dataset(
        name=name,
        source=None,
        card=fields,
        vertices=pd.RangeIndex(vertex_count).astype(str),
        hyperedges=pd.RangeIndex(hyperedge_count).astype(str),
        hypergraph=hypergraph,
        bins=bins,
        labels=normalise_counts(counts).to_numpy(np.float32, copy=True),
        counts=counts.to_numpy(float, copy=True) if bins else None,
        given_split=_parts(split, vertex_count),
        vertex_attributes=_attributes("vertex", vertex_features, vertex_count),
        hyperedge_attributes=_attributes("hyperedge", hyperedge_features, hyperedge_count),
        notes=notes,
    )


def as_numbers(name: str, given: Any) -> Array:
    """Any array of real numbers, as NumPy's or as CSR. It may share its memory with `given`."""
    if isinstance(given, Tensor) and given.layout != strided:
        given = csr_from_tensor(given) if given.ndim == 2 else given.to_dense()
    try:
        values = csr_array(given) if issparse(given) else _as_numpy(given)
        if values.dtype == object:
            values = values.astype(float)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must be an array of numbers: {error}") from error
    if values.dtype.kind not in "biuf":
        raise InputError(f"{name} must be an array of numbers; got {values.dtype}")
    return values


def _as_numpy(given: Any) -> np.ndarray:
    if isinstance(given, Tensor):
        is_half = given.is_floating_point() and given.element_size() < 4
        return (given.float() if is_half else given).numpy(force=True)
    if np.ma.is_masked(given):
        return given.astype(float if given.dtype.kind in "biuf" else object).filled(np.nan)
    values = np.asarray(given)
    return values.astype(np.float32) if values.dtype == np.float16 else values  # SciPy lacks it


def _sparse_copy(values: Array, dtype: type) -> csr_array:
    """With each entry stored once, in order, and no stored zero."""
    matrix = csr_array(values, copy=True).astype(dtype)
    matrix.sum_duplicates()
    matrix.eliminate_zeros()
    return matrix


def _require_rows(name: str, shape: tuple[int, ...], count: int, each: str) -> None:
    if len(shape) not in (1, 2) or shape[0] != count:
        raise InputError(
            f"{name} must have a row for each {each}, and the incidence, which is vertices × "
            f"hyperedges, has {count:,}; got the shape {shape}"
        )


def _rows(given: Any) -> pd.Index | None:
    return given.index if isinstance(given, pd.DataFrame | pd.Series) else None


def _columns(given: Any) -> pd.Index | None:
    return given.columns if isinstance(given, pd.DataFrame) else None


def _is_square_frame(given: Any) -> bool:
    return isinstance(given, pd.DataFrame) and given.shape[0] == given.shape[1]


def _require_one_order(**indexes: pd.Index | None) -> None:
    """Stops where pandas would match two arguments by name, and position gives another match."""
    named = [(name, index) for name, index in indexes.items() if index is not None]
    for (name, index), (other_name, other) in combinations(named, 2):
        if len(index) == len(other) and not index.equals(other) and index.isin(other).all():
            raise InputError(
                f"{name} and {other_name} have one index in two orders, and arrays go by position. "
                "Put them in one order with .loc, or give .to_numpy() to go by position"
            )


def _hypergraph(incidence: Any, links: Any, hyperedge_weights: Any, notes: list[str]) -> Hypergraph:
    values = as_numbers("incidence", incidence)
    if values.ndim != 2 or not values.shape[0]:
        raise InputError(f"incidence must be vertices × hyperedges; got the shape {values.shape}")
    memberships = _sparse_copy(values, float)
    require_weights("incidence", memberships.data)
    count = memberships.shape[1]
    adjacency = None
    if links is not None:
        adjacency = _adjacency(as_numbers("links", links), count)
        loops = (adjacency.diagonal() > 0).sum()
        note_count(notes, loops, "links to the hyperedge itself, counted once as its self-loop")
    weights = None
    if hyperedge_weights is not None:
        weights = as_dense(as_numbers("hyperedge_weights", hyperedge_weights)).astype(float).ravel()
        _require_rows("hyperedge_weights", weights.shape, count, "hyperedge")
        require_weights("hyperedge_weights", weights)
    given = {
        "memberships": memberships.data,
        "links": None if adjacency is None else adjacency.data,
        "hyperedges": weights,
    }
    for kind, entries in given.items():
        if entries is not None:
            tiny = ((entries > 0) & (entries < SMALLEST_WEIGHT)).sum()
            note_count(notes, tiny, f"{kind} with a weight below {SMALLEST_WEIGHT:g}, read as 0")
    return Hypergraph.from_matrices(memberships, adjacency, weights)


def _adjacency(links: Array, count: int) -> csr_array:
    if links.shape == (count, count):
        adjacency = _sparse_copy(links, float)
        require_weights("links", adjacency.data)
        return adjacency
    if not isinstance(links, np.ndarray) or links.ndim != 2 or links.shape.count(2) != 1:
        raise InputError(
            f"links must be {count:,} × {count:,}, or pairs as 2 × links or links × 2, if it is "
            f"plain which; got the shape {links.shape}"
        )
    pairs = links if len(links) == 2 else links.T
    wrong = pairs[~((pairs >= 0) & (pairs < count) & (pairs % 1 == 0))]
    if len(wrong):
        raise InputError(f"links must join hyperedges 0 to {count - 1:,}; got {wrong[0]:g}")
    repeats = csr_array((np.ones(pairs.shape[1]), pairs.astype(int)), (count, count))
    return repeats.sign()


def _attributes(side: str, features: Any, count: int) -> Attributes:
    """They are kept sparse or dense by their share of zeros, whichever way they were given."""
    no_numbers = pd.DataFrame(index=range(count))
    if features is None:
        return Attributes(None, no_numbers)
    name = f"{side}_features"
    values = as_numbers(name, features)
    _require_rows(name, values.shape, count, side)
    if values.ndim == 1:
        values = as_dense(values)[:, None]
    if not values.shape[1]:
        return Attributes(None, no_numbers)
    stored = values if isinstance(values, np.ndarray) else values.data
    largest = np.finfo(np.float32).max
    if (stored > largest).any() or (stored < -largest).any():
        raise InputError(f"{name} holds an infinite number. Give NaN for one that is not known")
    has_blanks = np.isnan(stored).any()
    if has_blanks or np.count_nonzero(stored) > DENSE_ABOVE * np.prod(values.shape):
        values = as_dense(values).astype(np.float32)
    else:
        values = _sparse_copy(values, np.float32)
    return Attributes(None, no_numbers, {FEATURES: values})


def _counts(labels: Any, vertex_count: int, accidents: Accidents) -> pd.DataFrame:
    """Vertices × bins, with zeros for an unknown vertex."""
    if isinstance(labels, pd.DataFrame) and labels.shape[1] == 1:
        labels = labels.iloc[:, 0]
    is_sparse = issparse(labels) or (isinstance(labels, Tensor) and labels.layout != strided)
    try:
        shape = tuple(np.shape(labels))
    except ValueError as error:
        raise InputError("labels must be a class for each vertex, or rows of one length") from error
    _require_rows("labels", shape, vertex_count, "vertex")
    kind = getattr(labels, "dtype", None)
    if isinstance(kind, pd.CategoricalDtype) and kind.ordered:
        require_few_bins("labels", len(kind.categories))
        return pd.get_dummies(pd.Categorical(labels).rename_categories(str), dtype=float)
    if len(shape) == 1 or shape[1] == 1:
        classes = as_dense(as_numbers("labels", labels)) if is_sparse else _as_numpy(labels)
        if classes.dtype.kind == "U":  # NumPy would spell a NaN among words as a word
            classes = np.asarray(labels, object)
        return _one_hot(pd.Series(classes.ravel()).infer_objects(), accidents)

    require_few_bins("labels", shape[1])
    counts = as_dense(as_numbers("labels", labels)).astype(float)
    is_wrong = (counts < 0) | np.isinf(counts)
    if is_wrong.any():
        row, column = np.argwhere(is_wrong)[0]
        raise InputError(f"labels must be counts or shares; row {row} has {counts[row, column]:g}")
    names = labels.columns if isinstance(labels, pd.DataFrame) else pd.RangeIndex(shape[1])
    if names.has_duplicates:
        raise InputError(f"labels has two columns named {names[names.duplicated()][0]!r}")
    return pd.DataFrame(np.nan_to_num(counts), columns=names.astype(str))


def _one_hot(classes: pd.Series, accidents: Accidents) -> pd.DataFrame:
    """A bin for each class that occurs, in their order."""
    if is_numeric_dtype(classes) and classes.dtype != bool:
        fractions = classes[classes.notna() & (classes % 1 != 0)]
        if len(fractions):
            raise InputError(f"a class must be a whole number or text; got {fractions.iloc[0]:g}")
        is_negative = classes < 0
        if is_negative.any() and classes[~is_negative].nunique() < 2:
            raise InputError("a negative class means that it is unknown; number the classes from 0")
        note_count(accidents.notes, is_negative.sum(), "negative classes, read as unknown")
        classes = classes.mask(is_negative).astype("Int64")
    else:
        classes = classes.astype(str).mask(classes.isna())
        unknown = [
            name
            for name in classes.dropna().unique()
            if not name.strip() or is_unknown_topic(name, "labels", accidents)
        ]
        classes = classes.mask(classes.isin(unknown))
    require_few_bins("labels", classes.nunique())
    return pd.get_dummies(classes, dtype=float).rename(columns=str)


def _parts(split: Any, vertex_count: int) -> pd.Series | None:
    if split is None:
        return None
    names = np.asarray(split, object)
    _require_rows("split", names.shape, vertex_count, "vertex")
    parts = read_parts(Table("split", pd.DataFrame({"split": names.reshape(vertex_count)})))
    return None if parts is None else parts.reindex(range(vertex_count))

"""A dataset from PyTorch Geometric's `HyperGraphData`, which this does not need to import."""

from typing import Any

import numpy as np
from scipy.sparse import csr_array

from softdhn.data.dataset import Dataset
from softdhn.data.importers.arrays import as_numbers, dataset_from_arrays
from softdhn.data.vectors import as_dense
from softdhn.utils.errors import InputError

MASKED_PARTS = ("train", "val", "test")


def dataset_from_pyg(data: Any, *, mask: int = 0, name: str = "pyg", **more: Any) -> Dataset:
    """Builds a dataset from a `HyperGraphData`, as `dataset_from_arrays` does.

    Args:
        data: Its `edge_index` holds vertices above hyperedges. It may have `x`, `y`, `edge_attr`,
            `train_mask`, `val_mask` and `test_mask`, and an `edge_weight` for each hyperedge or
            each membership. A plain `Data` needs `hyperedge_index`, and may have `hyperedge_attr`
            and `hyperedge_weight`.
        mask: Which column to take, of masks that hold several splits.
        name: What messages and runs call the dataset.
        **more: `links`, and the keys of dataset.yaml.

    Returns:
        A dataset for `softdhn.fit`, whose vertices are in the order of the rows of `x`.

    Raises:
        InputError: It is no hypergraph, or its parts do not fit together.

    Example:
        >>> import torch
        >>> from torch_geometric.data.hypergraph_data import HyperGraphData
        >>> import softdhn
        >>> memberships = torch.tensor([[0, 1, 1, 2], [0, 0, 1, 1]])
        >>> data = HyperGraphData(torch.eye(3), memberships, y=torch.tensor([0, 0, 1]))
        >>> softdhn.dataset_from_pyg(data)
        <Dataset pyg: 3 vertices, 2 hyperedges, 3 labelled>
    """
    prefix = _prefix(data)

    def attribute(*names: str) -> Any:
        found = (getattr(data, each, None) for each in names)
        return next((value for value in found if value is not None), None)

    pairs = as_dense(as_numbers(f"{prefix}_index", attribute(f"{prefix}_index")))
    if pairs.ndim != 2 or len(pairs) != 2 or pairs.dtype.kind != "i" or (pairs < 0).any():
        raise InputError(f"{prefix}_index must be 2 × memberships, of numbers from 0")
    features = attribute("hyperedge_attr", f"{prefix}_attr")
    weights = attribute("hyperedge_weight", f"{prefix}_weight")
    labels = attribute("y")
    is_per_membership = weights is not None and len(weights) == pairs.shape[1]
    of_hyperedges = None if is_per_membership else weights

    vertex_count = _count("vertex", pairs[0], attribute("x", "y"), data.to_dict().get("num_nodes"))
    hyperedge_count = _count("hyperedge", pairs[1], of_hyperedges if features is None else features)
    if features is not None and hyperedge_count == pairs.shape[1] > pairs[1].max(initial=0) + 1:
        raise InputError(f"{prefix}_attr has a row for each membership, and not for each hyperedge")
    values = (
        as_numbers(f"{prefix}_weight", weights) if is_per_membership else np.ones(pairs.shape[1])
    )
    incidence = csr_array((as_dense(values).ravel(), pairs), (vertex_count, hyperedge_count))
    masks = {part: attribute(f"{part}_mask") for part in MASKED_PARTS}
    return dataset_from_arrays(
        incidence if is_per_membership else incidence.sign(),
        labels,
        attribute("x"),
        features,
        hyperedge_weights=of_hyperedges,
        split=_split(masks, mask, vertex_count),
        name=name,
        **more,
    )


def _prefix(data: Any) -> str:
    """How the names of its hyperedges' attributes begin."""
    if getattr(data, "hyperedge_index", None) is not None:
        return "hyperedge"
    if any(kind.__name__ == "HyperGraphData" for kind in type(data).__mro__):
        return "edge"
    raise InputError(
        f"expected a HyperGraphData, or a Data with hyperedge_index; got a {type(data).__name__}. "
        "For an ordinary graph, give dataset_from_arrays an identity matrix, and its edges as links"
    )


def _count(side: str, numbers: np.ndarray, rows: Any, stated: int | None = None) -> int:
    """As stated, or as many as there are `rows`, or else up to the largest of `numbers`."""
    needed = int(numbers.max(initial=-1)) + 1
    count = stated or (needed if rows is None else rows.shape[0])
    if count < needed:
        raise InputError(f"the memberships name {side} {needed - 1:,}, and there are {count:,}")
    return count


def _split(masks: dict[str, Any], column: int, vertex_count: int) -> np.ndarray | None:
    """Each vertex's part."""
    given = {part: mask for part, mask in masks.items() if mask is not None}
    if not given:
        return None
    parts = np.full(vertex_count, "", object)
    for part, mask in given.items():
        marks = as_dense(as_numbers(f"{part}_mask", mask))
        if marks.ndim == 2:
            if not 0 <= column < marks.shape[1]:
                raise InputError(f"{part}_mask has {marks.shape[1]} splits, so no mask={column}")
            marks = marks[:, column]
        if marks.shape != parts.shape or not np.isin(marks, [0, 1]).all():
            raise InputError(
                f"{part}_mask must be true or false for each of {vertex_count:,} vertices"
            )
        vertices = np.flatnonzero(marks)
        taken = vertices[parts[vertices] != ""]
        if len(taken):
            raise InputError(f"vertex {taken[0]} is in both {parts[taken[0]]}_mask and {part}_mask")
        parts[vertices] = part
    return parts

"""Reading checkpoints of earlier formats. Only `checkpoint.py` and a resumed fit need this file.

| Format | Lacks |
|---|---|
| 1 and 2 | An id and the network's sizes. Each side's encoders are merged into one "recipe". |
| 3 | The range of each numeric input, so it clips none. The encoders allow for that. |
| 1 to 3 | `data.self_loops`, so it has none. |
| 1 to 3, and some of 4 | `reads_weights`, so it reads none. |
| 1 to 3, and some of 4 | `model.scheduler_interval`, so any scheduler steps once an epoch. |
| 1 to 4 | `brief` and `model.names`, so it uses no project's names. |
"""

import zlib
from contextlib import AbstractContextManager
from typing import Any

import torch
from torch import Tensor

from softdhn.models.class_specs import interval_of_stored
from softdhn.models.config import resolve
from softdhn.models.parts import build_network
from softdhn.models.settings import AN_OBJECT
from softdhn.nn.networks.base import Sizes
from softdhn.nn.networks.registry import is_class_path

State = dict[str, Any]

# What an entry is in the formats that were written before it.
_DEFAULTS: State = {
    "run_id": None,
    "own_forward": None,
    "constants": {},
    "train_labels": None,
    "priors": {},
    "radii": None,
    "calibration": {},
    "reads_weights": False,
    "brief": None,
}
# Of the features that come from the structure: 64 components, or fewer, and the degree.
_WIDEST_STRUCTURE = 65


def upgraded(state: State, weights: dict[str, Tensor]) -> State:
    """The `softdhn` entry of a checkpoint of any format, as the newest format has it."""
    state = _DEFAULTS | state
    state["config"] = _without_parsed_options(state["config"])
    state["config"]["data"].setdefault("self_loops", False)
    model = state["config"]["model"]
    model.setdefault("scheduler_interval", interval_of_stored(model))
    if int(state["format"]) >= 3:
        return state
    if state["bins"] and not state["bins"]["names"]:  # a model of links
        state["bins"] = None
    state["id"] = _checksum(weights)
    state["sizes"] = _sizes(state, weights)._asdict()
    state["encoders"] = _encoders(state["recipe"])
    return state


def allowing_parsed_options() -> AbstractContextManager[None]:
    """Formats 1 and 2 may hold jsonargparse's `Namespace` among the Trainer's options."""
    stand_in = _ParsedOptions, "jsonargparse._namespace.Namespace"
    return torch.serialization.safe_globals([stand_in])


class _ParsedOptions:
    """An inert stand-in for a `Namespace`."""


def _without_parsed_options(value: Any) -> Any:
    if isinstance(value, _ParsedOptions):
        value = vars(value)
    if isinstance(value, dict):
        return {key: _without_parsed_options(inner) for key, inner in value.items()}
    if isinstance(value, list):
        return [_without_parsed_options(inner) for inner in value]
    return value


def _checksum(weights: dict[str, Tensor]) -> str:
    content = b"".join(weight.numpy(force=True).tobytes() for weight in weights.values())
    return f"{zlib.crc32(content):08x}"


def _encoders(recipe: State) -> State:
    encoders: State = {"vertex": [], "hyperedge": [], "structure": recipe.get("structure")}
    for side in ("vertex", "hyperedge"):
        saved = recipe.get(side, {})
        if "words" in saved:
            words = {"words": saved["words"], "idf": saved["idf"], "tokeniser": 1}
            encoders[side].append({"kind": "words", **words})
        if "means" in saved:
            numbers = {"means": saved["means"], "scales": saved["scales"]}
            encoders[side].append({"kind": "numbers", **numbers})
    return encoders


def _sizes(state: State, weights: dict[str, Tensor]) -> Sizes:
    recipe = state["recipe"]
    bins = state["bins"] or {"names": [], "positions": None}
    is_ordered = bins["positions"] is not None
    if recipe.get("structure"):
        widths = range(_WIDEST_STRUCTURE, 0, -1)
        candidates = [Sizes(width, width, len(bins["names"]), is_ordered) for width in widths]
        fitting = (sizes for sizes in candidates if _fits(state["config"], sizes, weights))
        return next(fitting, candidates[0])
    vertex = _width(recipe.get("vertex", {}))
    hyperedge = _width(recipe.get("hyperedge", {}))
    # A side with no features of its own has the mean of the other's.
    return Sizes(vertex or hyperedge, hyperedge or vertex, len(bins["names"]), is_ordered)


def _width(saved: State) -> int:
    return len(saved.get("words", ())) + len(saved.get("means", ()))


def _fits(config: State, sizes: Sizes, weights: dict[str, Tensor]) -> bool:
    """Whether the weights are those of a network of these sizes."""
    name = config["model"]["network"]
    if is_class_path(name) or name == AN_OBJECT:  # it may not be imported to find out
        return any(sizes.vertex_features in weight.shape for weight in weights.values())
    with torch.random.fork_rng(devices=[]):
        expected = build_network(resolve({}, config), sizes).state_dict()
    return all(weights[key].shape == weight.shape for key, weight in expected.items())

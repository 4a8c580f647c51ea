"""What makes two fits the same, so that finished work is reused and stale work never is."""

import hashlib
import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

from softdhn.data.dataset import Dataset
from softdhn.models.config import complete_options
from softdhn.models.settings import DataSettings, ModelSettings, Settings
from softdhn.nn.networks.registry import find_network
from softdhn.utils.yaml_files import read_yaml

_ALWAYS_KEYED = read_yaml(Path(__file__).with_name("always_keyed.yaml"))


def identity(settings: Settings, dataset: Dataset, *more: object, code: str | None = None) -> str:
    """A key that changes with anything that bears on a fit's result.

    The dataset counts by its content, so it may lie in another folder or on another machine.
    `code` is the checksum of the user's own.
    """
    config = settings.as_config()
    config["data"]["dataset"] = dataset.fingerprint_for(settings.data.learn_from)
    keyed = _ALWAYS_KEYED
    model = config["model"]
    network = settings.model.network
    if network in keyed["options"]:
        defaults = complete_options(find_network(network), {})
        model["options"] = _keyed_part(model["options"], defaults, keyed["options"][network])
    if dataset.brief:
        config["brief"] = dataset.brief.state()
    else:
        model["names"] = {}  # only a project has any
    for group, kind in {"model": ModelSettings, "data": DataSettings}.items():
        config[group] = _keyed_part(config[group], asdict(kind()), keyed[group])
    # Studies from before this setting had no self-loops, so it counts only where it adds some.
    config["data"].pop("self_loops", None)
    data = settings.data
    if data.self_loops and data.learn_from == "vertices" and dataset.vertex_attributes.column_names:
        config["data"]["self_loops"] = True
    parts = [config, code, *more]
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:16]


def _keyed_part(
    values: dict[str, Any], defaults: dict[str, Any], keyed: list[str]
) -> dict[str, Any]:
    """The values that are always part of the key, and any others that are not the default."""
    return {
        name: value for name, value in values.items() if name in keyed or value != defaults[name]
    }

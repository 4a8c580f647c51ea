"""What makes two fits the same, so that finished work is reused and stale work never is."""

import hashlib
import inspect
import json
from importlib.metadata import version
from pathlib import Path

from softdhn.config.settings import LATER_SETTINGS, Settings
from softdhn.data.dataset import Dataset
from softdhn.networks.registry import find_network, is_class_path


def identity(settings: Settings, dataset: Dataset, *more: object) -> str:
    """The dataset counts by its content, so it may lie in another folder or on another machine."""
    config = settings.as_config()
    config["data"]["dataset"] = dataset.fingerprint
    for group, names in LATER_SETTINGS.items():
        defaults = type(getattr(settings, group))()
        for name in names:
            if config[group][name] == getattr(defaults, name):
                del config[group][name]
    parts = [config, _own_code(settings.model.network), *more]
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:16]


def release() -> str:
    return version("softdhn")


def _own_code(network: str) -> str | None:
    """A user who edits their network expects new results."""
    source = inspect.getsourcefile(find_network(network)) if is_class_path(network) else None
    return hashlib.sha256(Path(source).read_bytes()).hexdigest() if source else None

"""What a benchmark keeps of each finished fit, and its row of results.csv."""

import json
from pathlib import Path
from typing import Any

import pydantic

from softdhn.utils.errors import InputError
from softdhn.utils.files import write_text
from softdhn.utils.yaml_files import validate_document

FORMAT = 1
# The metrics that are also given for the baseline and for validation.
_MAIN_METRICS = ("mse_x100", "w1", "accuracy", "auc", "log_loss", "rps")


class FitRecord(pydantic.BaseModel):
    """A file in fits/."""

    format: int = FORMAT
    config: dict[str, Any]
    metrics: dict[str, int | float]
    seconds: float
    softdhn: str | None = None  # the checksum of its source, for a copy that is being edited

    @classmethod
    def read(cls, path: Path) -> "FitRecord":
        try:
            content = dict(json.loads(path.read_bytes()))
        except (ValueError, TypeError) as error:
            raise InputError(f"{path} is damaged; delete it, and that fit is run again") from error
        return validate_document(cls, str(path), content, FORMAT)

    def write(self, path: Path) -> None:
        write_text(path, json.dumps(self.model_dump()))

    def columns(self) -> dict[str, float]:
        """Test metrics go by their bare names, and others by their group, as in `true_w1`."""
        groups: dict[str, dict[str, float]] = {}
        for key, value in self.metrics.items():
            group, _, name = key.rpartition("/")
            groups.setdefault(group, {})[name] = value
        test, ungrouped = groups.pop("test"), groups.pop("", {})
        if "top_bin_accuracy" in test:  # the first release's records lack its second name
            test["accuracy"] = test["top_bin_accuracy"]
        columns = test | groups.pop("hyperedges", {})
        for group, values in groups.items():
            if group.startswith("val/"):
                continue
            names = _MAIN_METRICS if group == "val" or group.startswith("test/") else values
            prefix = group.removeprefix("test/").replace("/", "_")
            columns |= {f"{prefix}_{name}": values[name] for name in names if name in values}
        return columns | ungrouped | {"seconds": self.seconds}

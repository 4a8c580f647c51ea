"""What a benchmark keeps of each fit: a record of its scores, and on request its files."""

import json
import shutil
from collections.abc import Collection
from pathlib import Path
from typing import Any

import pydantic
import torch

from softdhn.models.checkpoint import KEY, read_checkpoint
from softdhn.models.outcome import TABLES, Outcome, write_tables
from softdhn.training.fit import Fit
from softdhn.utils.errors import InputError
from softdhn.utils.files import write_text
from softdhn.utils.outputs import Outputs
from softdhn.utils.yaml_files import validate_document

FORMAT = 1
CHECKPOINT = "best.ckpt"
# By each value of `--keep`, the file that shows it was kept.
_KEPT = {"predictions": "predictions.parquet", "checkpoints": CHECKPOINT}
# The metrics that are also given for the baseline and for validation.
_MAIN_METRICS = ("mse_x100", "w1", "accuracy", "auc", "log_loss", "rps")


class FitRecord(pydantic.BaseModel):
    """What a benchmark keeps of one finished fit: a file in fits/."""

    format: int = FORMAT
    config: dict[str, Any]
    metrics: dict[str, int | float]
    seconds: float
    softdhn: str | None = None  # the checksum of its source, for a copy that is being edited
    run_id: str | None = None  # MLflow's
    kept: list[str] = []  # the kinds of file that its folder and its run have

    @classmethod
    def read(cls, path: Path) -> "FitRecord":
        try:
            content = dict(json.loads(path.read_bytes()))
        except (ValueError, TypeError) as error:
            raise InputError(f"{path} is damaged; delete it, and that fit is run again") from error
        return validate_document(cls, str(path), content, FORMAT)

    def write(self, path: Path) -> None:
        write_text(path, json.dumps(self.model_dump()))

    def columns(self, *further: str) -> dict[str, float]:
        """Its part of results.csv. Test metrics have bare names, and others such as `true_w1`.

        Args:
            further: Metrics to give for the baseline and for validation, beside the usual ones.
        """
        groups: dict[str, dict[str, float]] = {}
        for key, value in self.metrics.items():
            group, _, name = key.rpartition("/")
            groups.setdefault(group, {})[name] = value
        test = groups.pop("test")
        ungrouped = groups.pop("", {})
        if "top_bin_accuracy" in test:  # older records lack its second name
            test["accuracy"] = test["top_bin_accuracy"]
        columns = test | groups.pop("hyperedges", {})
        for group, values in groups.items():
            if group.startswith("val/"):
                continue
            is_brief = group == "val" or group.startswith("test/")
            names = [*_MAIN_METRICS, *further] if is_brief else values
            prefix = group.removeprefix("test/").replace("/", "_")
            columns |= {f"{prefix}_{name}": values[name] for name in names if name in values}
        return columns | ungrouped | {"seconds": self.seconds}


class KeptFiles:
    """One fit's predictions and checkpoint. A worker drafts them, before the fit has a run."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._drafts = folder.with_name(f".{folder.name}")

    def kinds(self) -> set[str]:
        """The values of `--keep` whose files are there."""
        return {kind for kind, name in _KEPT.items() if (self.folder / name).exists()}

    def draft(self, kinds: Collection[str], fit: Fit, outcome: Outcome) -> None:
        self.discard_drafts()
        self._drafts.mkdir()
        if "predictions" in kinds:
            write_tables(outcome, self._drafts)
        if "checkpoints" in kinds:
            fit.save(self._drafts / CHECKPOINT)

    def publish(self, run_id: str) -> list[Path]:
        """Moves the drafts into the folder, and returns them. The checkpoint then names its run."""
        names = [path.name for path in self._drafts.iterdir()]
        if run_id and CHECKPOINT in names:
            content = read_checkpoint(self._drafts / CHECKPOINT)
            content[KEY]["run_id"] = run_id
            torch.save(content, self._drafts / CHECKPOINT)
        with Outputs(self.folder, [CHECKPOINT, *TABLES]).stage() as scratch:
            for name in names:
                (self._drafts / name).rename(scratch / name)
        self.discard_drafts()
        return [self.folder / name for name in names]

    def discard_drafts(self) -> None:
        shutil.rmtree(self._drafts, ignore_errors=True)

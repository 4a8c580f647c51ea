"""What the lower layers know of a project: how to tell its folder, and what it adds to a dataset.

Only the entry points open one, through `softdhn.profiles.opening`.
"""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

LOG_FILE = "project.sqlite"


@dataclass(frozen=True)
class Brief:
    """What a project tells a model, besides its labels.

    Attributes:
        learn_from: What it knows.
        names: For each bin that the user has named, its name and description as one text.
        other: The name of the bin that means "none of my topics", even if there is none yet.
        encoder: The name of the sentence encoder that reads the texts, if one does.
        tests: The ids of the labelled hyperedges whose errors stand for those of the others.
        encoder_folder: Where a copy of the encoder is, if the model carries one.
    """

    learn_from: Literal["vertices", "hyperedges", "counts"]
    names: dict[str, str]
    other: str
    encoder: str | None
    tests: list[str]
    encoder_folder: Path | None = None

    def state(self) -> dict[str, Any]:
        """Plain values, for a checkpoint."""
        return {name: value for name, value in vars(self).items() if name != "encoder_folder"}


def is_project(folder: str | os.PathLike[str]) -> bool:
    """Whether `softdhn profile` keeps a project there."""
    return os.path.isfile(Path(folder).expanduser() / LOG_FILE)  # noqa: PTH113 (it never raises)

"""`softdhn predict`. With its usual options, it starts without Lightning."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch

from softdhn.cli import ArgumentParser, say
from softdhn.cli.printing import print_line, short_path
from softdhn.loading import open_model
from softdhn.models.outcome import TABLES, further_tables, write_tables
from softdhn.models.unused_settings import require_obeyed, unused_after_training
from softdhn.utils.outputs import Outputs
from softdhn.utils.process import importing


def main(command: str, arguments: list[str]) -> None:
    usual = ArgumentParser(prog=f"softdhn {command}", add_help=False, allow_abbrev=False)
    for option in ("ckpt_path", "out", "data.dataset"):
        usual.add_argument(f"--{option}")
    parsed, others = usual.parse_known_args(arguments)
    if others or not parsed.ckpt_path:
        with importing(lightning=True):
            from softdhn.cli import training
        return training.main(command, arguments)
    given = {"data.dataset": dataset} if (dataset := vars(parsed)["data.dataset"]) else {}
    return write_predictions(parsed.ckpt_path, given, parsed.out, [parsed.ckpt_path])


def write_predictions(
    source: str,
    given: dict[str, Any],
    out: Path | str | None,
    inputs: Sequence[Path | str | None],
    device: torch.device | None = None,
    stored: dict[str, Any] | None = None,
) -> None:
    outputs = Outputs(Path(out or "").expanduser(), TABLES, inputs)
    model = open_model(source, given)
    problem, predictor = model.applied_to()
    unused = unused_after_training() | problem.unused_settings()
    require_obeyed(problem.settings, unused, model.description.config, stored)
    for note in problem.dataset.notes:
        say(f"note: {note}")
    predictor.network.to(device)
    outcome = model.outcome()
    with outputs.stage() as scratch:
        count = write_tables(outcome, scratch)
    names = ["predictions.csv", *further_tables(outcome)]
    paths = ", and ".join(str(short_path(outputs.folder / name)) for name in names)
    print_line(f"Wrote {count:,} {problem.predicted} to {paths}")

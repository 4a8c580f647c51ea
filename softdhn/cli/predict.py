"""`softdhn predict`. With its usual options, it starts without Lightning."""

from pathlib import Path
from typing import Any

from softdhn.cli import ArgumentParser, importing, say
from softdhn.cli.printing import print_line, short_path
from softdhn.model.loading import open_model
from softdhn.model.tables import TABLES, further_tables, write_tables
from softdhn.outputs import Outputs


def main(command: str, arguments: list[str]) -> None:
    usual = ArgumentParser(prog=f"softdhn {command}", add_help=False, allow_abbrev=False)
    for option in ("ckpt_path", "out", "data.dataset"):
        usual.add_argument(f"--{option}")
    parsed, others = usual.parse_known_args(arguments)
    given: dict[str, Any] = {key: value for key, value in vars(parsed).items() if value}
    source, out, inputs = given.pop("ckpt_path", None), given.pop("out", None), []
    device, is_first_process = None, True
    if others or not source:
        with importing():
            from softdhn.cli.run_options import parse_run_options
            from softdhn.training.trainer import new_trainer

        options = parse_run_options(command, arguments)
        if options.prints_config:
            return options.print_config()
        given, source, out, inputs = (
            options.given,
            source or options.ckpt_path,
            options.out,
            options.inputs,
        )
        if hardware := given.get("trainer"):
            trainer = new_trainer(hardware, {}, logged=False)
            device, is_first_process = trainer.strategy.root_device, trainer.is_global_zero
    if is_first_process:
        outputs = Outputs(Path(out or "").expanduser(), TABLES, [source, *inputs])
        _predict(source, given, device, outputs)
    return None


def _predict(source: Any, given: dict[str, Any], device: Any, outputs: Outputs) -> None:
    model = open_model(source, given)
    problem, predictor = model.applied_to()
    for note in problem.dataset.notes:
        say(f"note: {note}")
    predictor.network.to(device)
    outcome = model.outcome()
    with outputs.staged() as scratch:
        count = write_tables(outcome, scratch)
    names = ["predictions.csv", *further_tables(outcome)]
    paths = ", and ".join(str(short_path(outputs.folder / name)) for name in names)
    print_line(f"Wrote {count:,} {problem.predicted} to {paths}")

"""`softdhn export`."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

from softdhn.cli.parsing import command_parser
from softdhn.cli.terminal import print_line, say, say_notes
from softdhn.utils.errors import InputError
from softdhn.utils.process import command_line, importing

if TYPE_CHECKING:
    from softdhn.data.dataset import Dataset


def export(command: str, arguments: list[str]) -> None:
    given = _parser(command).parse_args(arguments)
    with importing():
        from softdhn.models.config import method_name
        from softdhn.models.problems.choosing import dataset_for, dataset_of
        from softdhn.models.problems.links import predicts_links
        from softdhn.tracking.exported import FILES, write_exported
        from softdhn.tracking.loading import open_model
        from softdhn.tracking.registry import fetch_model, register, require_registry
        from softdhn.utils.outputs import Outputs

    out = given.out.expanduser()
    outputs = Outputs(out, FILES, [given.ckpt_path, given.dataset])
    if given.register is not None:
        require_registry(given.register)
    checkpoint, carried = fetch_model(given.ckpt_path)
    options = {"model.network": given.network} if given.network else {}
    model = open_model(checkpoint, options)
    if predicts_links(model.settings):
        raise InputError(f"{model.settings.method} predicts links; only histograms can be served")
    source = given.dataset or (carried and str(carried))
    record = model.record
    dataset = dataset_for(source, record) if source else dataset_of(model.settings, record)
    say_notes(dataset.notes)

    model.applied_to(dataset)  # data that does not suit the model is refused before any writing
    with outputs.stage() as scratch:
        write_exported(model, dataset, checkpoint, scratch)
    print_line(
        f"Exported {method_name(model.settings)} to {out}, with a copy of {dataset.name} "
        f"({len(dataset.vertices):,} vertices) that includes any text and labels"
    )
    if encoder := model.metadata.encoders.model:
        print_line(f"It needs the text encoder {encoder}, which is not in the copy")
    if given.register is not None:
        scores = _scores(checkpoint, options, dataset)
        uri = register(given.register, [out / name for name in FILES], model, dataset, scores)
        print_line(f"Registered it as {uri}")
    serve = ["mlflow", "models", "serve", "-m", str(out), "--env-manager", "local"]
    print_line(f"Serve it with: {command_line(*serve)}")


def _scores(checkpoint: Path, options: dict[str, str], dataset: "Dataset") -> dict[str, float]:
    """Measured anew, since a user's own Trainer may never have tested these weights."""
    with importing(lightning=True):
        from softdhn.training.fit import Fit

    here = {"trainer": {"accelerator": "cpu", "devices": 1, "num_nodes": 1, "strategy": "auto"}}
    try:
        scores, _ = Fit.from_options(options | here, dataset, checkpoint).results()
    except InputError as error:
        say(f"note: it is registered with no scores: {error}")
        return {}
    return {name: score for name, score in scores.items() if name != "best_epoch"}


def _parser(command: str) -> argparse.ArgumentParser:
    parser = command_parser(command)
    parser.add_argument("--ckpt_path", required=True, help="a fit's best.ckpt, or an MLflow URI")
    parser.add_argument("--out", type=Path, required=True, help="the folder to write")
    parser.add_argument("--register", metavar="NAME", help="also add it to MLflow's registry")
    parser.add_argument("--data.dataset", dest="dataset", help="default: the one it was trained on")
    parser.add_argument("--model.network", dest="network", help="your own network's class path")
    return parser

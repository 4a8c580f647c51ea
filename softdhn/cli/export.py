"""`softdhn export`."""

import argparse
import atexit
import os
import tempfile
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from softdhn.cli.parsing import command_parser
from softdhn.cli.terminal import print_line, say, say_notes
from softdhn.utils.errors import InputError
from softdhn.utils.process import command_line, importing

if TYPE_CHECKING:
    from softdhn.data.dataset import Dataset
    from softdhn.models.model import Model


def export(command: str, arguments: list[str]) -> None:
    given = _parser(command).parse_args(arguments)
    if given.log is False and given.register is not None:
        raise InputError("--register needs a logged model, so leave out --no-log")
    with importing():
        from softdhn.data.dataset import Dataset
        from softdhn.models.config import method_name
        from softdhn.models.problems.links import predicts_links
        from softdhn.profiles.opening import dataset_in, open_dataset
        from softdhn.tracking.exported import FILES, project_encoder, write_exported
        from softdhn.tracking.logged_models import has_local_fit, require_store
        from softdhn.utils.outputs import Outputs

    out = given.out.expanduser()
    outputs = Outputs(out, FILES, [given.ckpt_path, given.dataset])
    is_asked_to_log = given.log or given.register is not None
    if is_asked_to_log:
        require_store(given.register)
    options = {"model.network": given.network} if given.network else {}
    model, checkpoint = _open(given.ckpt_path, options)
    if predicts_links(model.settings):
        raise InputError(f"{model.settings.method} predicts links; only histograms can be served")
    dataset = given.dataset or model.dataset
    if dataset is None:
        dataset = dataset_in(model.settings, model.record)
    elif not isinstance(dataset, Dataset):
        dataset = open_dataset(os.fspath(dataset), model.record)
    say_notes(dataset.notes)

    model.applied_to(dataset)  # data that does not suit the model is refused before any writing
    with outputs.stage() as scratch:
        write_exported(model, dataset, checkpoint, scratch, given.strict_inputs)
    print_line(
        f"Exported {method_name(model.settings)} to {out}, with a copy of {dataset.name} "
        f"({len(dataset.vertices):,} vertices) that includes any text and labels"
    )
    if encoder := model.metadata.encoders.model:
        print_line(f"It needs the text encoder {encoder}, which is not in the copy")
    if encoder := project_encoder(model):
        print_line(f"It carries the text encoder {encoder}, to read new papers with")
    log = partial(_log, out, model, dataset, checkpoint, options)
    if is_asked_to_log:
        log(given.register)
    elif given.log is None:
        try:
            # The model holds the whole dataset, so it never leaves this machine unasked.
            if has_local_fit(model):
                log(None)
            else:
                say("note: it is not in MLflow's store; --log copies it there, with its data")
        except InputError as error:
            say(f"note: it is not in MLflow's store: {error}")
    serve = ["mlflow", "models", "serve", "-m", str(out), "--env-manager", "local"]
    print_line(f"Serve it with: {command_line(*serve)}")


def _open(source: str, options: dict[str, str]) -> tuple["Model", Path]:
    """The model, with any data that comes with it, and the file of its checkpoint."""
    import torch

    from softdhn.profiles.opening import project_at
    from softdhn.tracking.fetching import fetch_model, run_of_checkpoint
    from softdhn.tracking.model_files import ModelFiles, model_in

    if project := project_at(source):
        model = project.model.written(options)
        scratch = tempfile.TemporaryDirectory(prefix="softdhn-")
        atexit.register(scratch.cleanup)
        checkpoint = Path(scratch.name, "model.ckpt")
        torch.save(model.checkpoint_content(), checkpoint)
        return model, checkpoint
    files = ModelFiles(*fetch_model(source))
    model = model_in(files, options)
    # A benchmark's fit gets its run only when it has ended, so its checkpoint names none.
    run_id = model.metadata.run_id or run_of_checkpoint(source)
    model.metadata = replace(model.metadata, run_id=run_id)
    return model, files.checkpoint


def _log(
    out: Path,
    model: "Model",
    dataset: "Dataset",
    checkpoint: Path,
    options: dict[str, str],
    name: str | None,
) -> None:
    """Logs the model that is in `out`, and registers it if it has a `name`."""
    from softdhn.tracking.logged_models import log_exported

    scores = _scores(checkpoint, options, dataset)
    logged, *versions = log_exported(out, model, dataset, scores, name)
    print_line(f"Logged it in MLflow as {logged}")
    for version in versions:
        print_line(f"Registered it as {version}")


def _scores(checkpoint: Path, options: dict[str, str], dataset: "Dataset") -> dict[str, float]:
    """Measured anew, since a user's own Trainer may never have tested these weights."""
    with importing(lightning=True):
        from softdhn.training.fit import Fit

    here = {"trainer": {"accelerator": "cpu", "devices": 1, "num_nodes": 1, "strategy": "auto"}}
    try:
        scores, _ = Fit.from_options(options | here, dataset, checkpoint).results()
    except InputError as error:
        say(f"note: it is logged with no scores: {error}")
        return {}
    return {name: score for name, score in scores.items() if name != "best_epoch"}


def _parser(command: str) -> argparse.ArgumentParser:
    parser = command_parser(command)
    parser.add_argument(
        "--ckpt_path", required=True, help="a fit's best.ckpt, a project, or an MLflow URI"
    )
    parser.add_argument("--out", type=Path, required=True, help="the folder to write")
    parser.add_argument(
        "--log",
        action=argparse.BooleanOptionalAction,
        help="copy it, with its data, into MLflow's store as a logged model; by default, only if "
        "the store is a file on this machine that has the fit's run",
    )
    parser.add_argument("--register", metavar="NAME", help="log it, and add it to the registry")
    parser.add_argument(
        "--strict-inputs",
        action="store_true",
        help="name a request's columns and their types in the signature, as Unity Catalog needs; "
        "MLflow then refuses other types, and drops other columns",
    )
    parser.add_argument("--data.dataset", dest="dataset", help="default: the one it was trained on")
    parser.add_argument("--model.network", dest="network", help="your own network's class path")
    return parser

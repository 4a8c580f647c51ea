"""`softdhn predict` and `explain`. With their usual options, they start without Lightning."""

from pathlib import Path

import numpy as np
import pandas as pd

from softdhn.cli.parsing import ArgumentParser, command_parser
from softdhn.cli.terminal import print_line, print_table, say_notes, short_path
from softdhn.data.dataset import Dataset
from softdhn.data.tables.writing import write_csv
from softdhn.models.model import Model
from softdhn.models.options import Config
from softdhn.models.outcome import TABLES, further_tables, write_tables
from softdhn.models.problems.mixtures import place_of
from softdhn.models.unused_settings import require_obeyed, unused_after_training
from softdhn.profiles.opening import open_any_model
from softdhn.utils.outputs import Outputs
from softdhn.utils.process import importing

HYPEREDGES_SHOWN = 20
BINS_SHOWN = 3


def predict(command: str, arguments: list[str]) -> None:
    usual = ArgumentParser(prog=f"softdhn {command}", add_help=False, allow_abbrev=False)
    usual.add_argument("--ckpt_path")
    usual.add_argument("--out", type=Path, default=Path())
    usual.add_argument("--data.dataset", dest="dataset")
    options, others = usual.parse_known_args(arguments)
    if others or not options.ckpt_path:
        _predict_with_any_options(command, arguments)
    else:
        outputs = Outputs(options.out.expanduser(), TABLES, [options.ckpt_path])
        _write_predictions(_open(options.ckpt_path, options.dataset), outputs)


def explain(command: str, arguments: list[str]) -> None:
    parser = command_parser(command)
    parser.add_argument("vertex", help="its id, as in predictions.parquet, or its name")
    parser.add_argument(
        "--ckpt_path",
        required=True,
        help="a mix-dhn checkpoint, a project, an exported folder or an MLflow URI",
    )
    parser.add_argument("--data.dataset", dest="dataset", help="default: the one it was trained on")
    parser.add_argument("--out", type=Path, help="a folder for explanation.csv, with every row")
    options = parser.parse_args(arguments)

    outputs = options.out and Outputs(options.out, ["explanation.csv"], [options.ckpt_path])
    model = _open(options.ckpt_path, options.dataset)
    table = model.explain(options.vertex)
    problem, _ = model.applied_to()
    _print_explanation(table, problem.dataset, options.vertex)
    if outputs:
        with outputs.stage() as scratch:
            write_csv(table, scratch / "explanation.csv")
        print_line(f"Wrote {outputs.folder / 'explanation.csv'}")


def _open(checkpoint: str, dataset: str | None) -> Model:
    return open_any_model(checkpoint, {"data.dataset": dataset} if dataset else {})


def _predict_with_any_options(command: str, arguments: list[str]) -> None:
    with importing(lightning=True):
        from softdhn.cli.lightning_cli import SoftdhnCLI

    cli = SoftdhnCLI(command, arguments)
    assert cli.request.checkpoint and cli.outputs
    if cli.trainer.is_global_zero:
        model = open_any_model(cli.request.checkpoint, cli.options.given)
        model.applied_to()  # the inputs are prepared on the CPU
        model.network.to(cli.trainer.strategy.root_device)
        _write_predictions(model, cli.outputs, cli.options.stored)


def _write_predictions(model: Model, outputs: Outputs, stored: Config | None = None) -> None:
    problem, _ = model.applied_to()
    unused = unused_after_training() | problem.unused_settings()
    require_obeyed(problem.settings, unused, model.metadata.config, stored)
    say_notes(problem.dataset.notes)
    outcome = model.outcome()
    with outputs.stage() as scratch:
        count = write_tables(outcome, scratch)
    names = ["predictions.csv", *further_tables(outcome)]
    paths = ", and ".join(str(short_path(outputs.folder / name)) for name in names)
    print_line(f"Wrote {count:,} {problem.predicted} to {paths}")


def _print_explanation(table: pd.DataFrame, dataset: Dataset, vertex: str) -> None:
    name = dataset.vertex_names[place_of(dataset, vertex)]
    if table.empty:
        print_line(f"{name} is in no hyperedge, so its prediction rests on the prior.")
        return
    bins = table.columns[2:]
    weights = table["weight"].to_numpy()
    histograms = table.iloc[:, 2:].to_numpy()
    print_line(f"{name} is predicted as {_largest_bins(weights @ histograms, bins)}")

    places = dataset.hyperedges.get_indexer(table["hyperedge"])
    is_self_loop = places < 0
    hyperedges = np.where(is_self_loop, table["hyperedge"], dataset.hyperedge_names[places])
    rows = [
        [hyperedges[row], _largest_bins(histograms[row], bins), f"{weights[row]:.1%}"]
        for row in range(min(len(table), HYPEREDGES_SHOWN))
    ]
    print_table(["Hyperedge", "Its largest bins", "Weight"], rows, text_columns=2)
    if len(table) > HYPEREDGES_SHOWN:
        print_line(f"and {len(table) - HYPEREDGES_SHOWN:,} more; --out writes them all")


def _largest_bins(histogram: np.ndarray, names: pd.Index) -> str:
    largest = np.argsort(-histogram, kind="stable")[:BINS_SHOWN]
    return ", ".join(f"{names[k]}: {histogram[k]:.0%}" for k in largest if histogram[k] >= 0.005)

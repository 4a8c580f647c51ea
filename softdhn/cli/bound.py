"""`softdhn bound`."""

import argparse
from pathlib import Path
from typing import Any, get_args

from softdhn.cli.parsing import command_parser
from softdhn.cli.terminal import print_line, print_table, say_notes
from softdhn.data.named.catalogue import load_dataset
from softdhn.data.tables.writing import write_csv
from softdhn.experiments.bound import (
    BoundSettings,
    BoundStudy,
    FilterName,
    Update,
    plot_gap,
    study_bound,
)
from softdhn.tracking.runs import start_run
from softdhn.utils.figures import save_for_paper
from softdhn.utils.outputs import Outputs
from softdhn.utils.progress import working
from softdhn.utils.yaml_files import validate_document

FILES = ("bound.csv", "bound.png", "bound.pdf")
_COLUMNS = {
    "train_w1": "Train W₁",
    "test_w1": "Held-out W₁",
    "holdout_bound": "At most",
    "gap": "Gap",
    "measured_beta": "Measured β",
    "log10_beta": "log₁₀ β_m",
    "log10_bound": "log₁₀ bound",
}


def bound(command: str, arguments: list[str]) -> None:
    given = vars(_parser(command).parse_args(arguments))
    name = given.pop("dataset")
    out = given.pop("out").expanduser()
    settings = validate_document(BoundSettings, "bound", given, 1)
    outputs = Outputs(out, FILES)
    dataset = load_dataset(name)
    say_notes(dataset.notes)

    title = f"{settings.filter} filter on {dataset.name}"
    if dataset.card.generated:
        title += " (generated)"
    with start_run(f"bound: {title}", {}) as tracked:
        tracked.log_hyperparams(settings.model_dump() | {"dataset": dataset.source})
        with working("Training"):
            findings = study_bound(dataset, settings)
        _print(title, findings, settings)
        with outputs.stage() as scratch:
            write_csv(findings.table, scratch / "bound.csv")
            save_for_paper(plot_gap(findings, title), scratch / "bound")
        tracked.log_results({"norm": findings.norm, "g_lambda": findings.stability.largest_row})
        tracked.log_files(out / name for name in FILES)
    print_line(f"Wrote bound.csv, .png and .pdf in {out}")


def _print(title: str, findings: BoundStudy, settings: BoundSettings) -> None:
    stability = findings.stability
    table = findings.table
    print_line(
        f"{title}: ‖K‖ = {findings.norm:.4g}, g_λ = {stability.largest_row:.4g}, "
        f"D = {stability.diameter:g}, {settings.steps:,} steps at {settings.lr:g}"
    )
    rows = table.set_index("labels")[list(_COLUMNS)].map("{:.3f}".format).rename("{:,}".format)
    print_table(["Labels", *_COLUMNS.values()], rows.itertuples(), text_columns=0)
    if vacuous := ", ".join(map(str, table.loc[table["vacuous"], "labels"])):
        print_line(
            f"The paper's bound is vacuous at {vacuous} labels: it exceeds {stability.diameter:g}, "
            "the largest W₁ there can be."
        )
    if settings.update == "gradient":
        print_line("It is proved only for --update modified, which does not descend the loss.")
    print_line(
        f"'At most' bounds the expected W₁ with probability {1 - settings.delta:.4g}, from "
        f"{findings.held_out:,} held-out vertices. Untrained, their W₁ is {findings.untrained:.3f}."
    )


def _parser(command: str) -> argparse.ArgumentParser:
    parser = command_parser(command)

    def option(flag: str, meaning: str, **how: Any) -> None:
        name = flag.rpartition(".")[2]
        default = BoundSettings.model_fields[name].default
        shown = f" (default: {default})" if default != [] else ""
        parser.add_argument(f"--{flag}", dest=name, default=default, help=meaning + shown, **how)

    parser.add_argument("--data.dataset", dest="dataset", default="demo", help="default: demo")
    option("data.split", "seeds the hold-out and the training sets", type=int)
    option("filter", "K in softmax(K X Θ)", choices=get_args(FilterName))
    option("labels", "sizes of the training set (default: 10 to 1000)", type=int, nargs="+")
    option("steps", "T, the number of single-sample steps", type=int)
    option("lr", "η, the learning rate", type=float)
    option("delta", "δ, the chance that a bound fails", type=float)
    option("repeats", "training sets per size", type=int)
    option("update", "the true gradient, or equation 13", choices=get_args(Update))
    parser.add_argument("--out", type=Path, default="results/bound", help="default: results/bound")
    return parser

"""`softdhn explain`."""

from pathlib import Path

import numpy as np

from softdhn.cli import command_parser
from softdhn.cli.printing import print_line, print_table
from softdhn.data.tables.writing import write_csv
from softdhn.loading import open_model
from softdhn.models.problems.mixtures import place_of
from softdhn.utils.outputs import Outputs

ROWS_SHOWN, BINS_SHOWN = 20, 3


def main(command: str, arguments: list[str]) -> None:
    parser = command_parser(command)
    parser.add_argument("vertex", help="its id, as in predictions.parquet, or its name")
    parser.add_argument("--ckpt_path", required=True, help="a mix-dhn fit's best.ckpt")
    parser.add_argument("--data.dataset", dest="dataset", help="default: the one it was trained on")
    parser.add_argument("--out", type=Path, help="a folder for explanation.csv, with every row")
    options = parser.parse_args(arguments)

    given = {"data.dataset": options.dataset} if options.dataset else {}
    outputs = options.out and Outputs(options.out, ["explanation.csv"], [options.ckpt_path])
    model = open_model(options.ckpt_path, given)
    table, dataset = model.explain(options.vertex), model.applied_to()[0].dataset
    vertex = dataset.vertex_names[place_of(dataset, options.vertex)]
    weights, shares, bins = table["weight"], table.iloc[:, 2:].to_numpy(), table.columns[2:]
    names = dataset.hyperedge_names[dataset.hyperedges.get_indexer(table["hyperedge"])]

    def largest(histogram: np.ndarray) -> str:
        top = np.argsort(-histogram, kind="stable")[:BINS_SHOWN]
        return ", ".join(f"{bins[k]}: {histogram[k]:.0%}" for k in top if histogram[k] >= 0.005)

    if table.empty:
        print_line(f"{vertex} is in no hyperedge, so its prediction rests on the prior.")
    else:
        print_line(f"{vertex} is predicted as {largest(weights.to_numpy() @ shares)}")
        shown = zip(names[:ROWS_SHOWN], weights, shares, strict=False)
        rows = [[name, largest(histogram), f"{weight:.1%}"] for name, weight, histogram in shown]
        print_table(["Hyperedge", "Its largest bins", "Weight"], rows, text_columns=2)
        if len(table) > ROWS_SHOWN:
            print_line(f"and {len(table) - ROWS_SHOWN:,} more; --out writes them all")
    if outputs:
        with outputs.stage() as scratch:
            write_csv(table, scratch / "explanation.csv")
        print_line(f"Wrote {outputs.folder / 'explanation.csv'}")

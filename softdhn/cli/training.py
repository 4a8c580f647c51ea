"""`softdhn fit`, `validate`, `test` and `predict`."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from jsonargparse import Namespace
from lightning.pytorch.cli import LightningArgumentParser, LightningCLI

from softdhn.cli import COMMANDS, ArgumentParser, importing, say
from softdhn.cli.printing import print_line, print_table, short_path
from softdhn.config.layers import Parser, add_run_options, dump, plain, resolve
from softdhn.conformal import PERCENT
from softdhn.data.tables.json_files import parse_json
from softdhn.errors import InputError
from softdhn.metrics import LABELS
from softdhn.training.artefacts import Tables, write_metrics
from softdhn.training.base_run import BaseRun, ScoredPart
from softdhn.training.building import build_run
from softdhn.training.checkpoint import load_checkpoint
from softdhn.training.run import Run


class TrainingCLI(LightningCLI):
    """Parses as any LightningCLI does, and leaves the building of the run to `build_run`.

    Only the options that the user gave are kept, so that a preset or a checkpoint's config can go
    underneath them.
    """

    def __init__(self, command: str, arguments: list[str]) -> None:
        self.command = command
        super().__init__(
            args=arguments,
            run=False,
            parser_class=Parser,
            parser_kwargs={
                "prog": f"softdhn {command}",
                "description": f"{COMMANDS[command][1]}.",
                "usage": "%(prog)s [options]",
                "print_config": None,
            },
            auto_configure_optimizers=False,
            load_from_checkpoint_support=False,
        )

    def add_default_arguments_to_parser(self, parser: LightningArgumentParser) -> None:
        use = "Continue from this one." if self.command == "fit" else "Required."
        parser.add_argument("--ckpt_path", type=str | None, help=f"A checkpoint. {use}")
        parser.add_argument("--out", type=str | None, help="A folder for the files written.")
        parser.add_argument(
            "--print_config", action="store_true", help="Print every setting of the run and stop."
        )

    def add_core_arguments_to_parser(self, parser: LightningArgumentParser) -> None:
        add_run_options(parser)

    def parse_arguments(self, parser: LightningArgumentParser, args: Any) -> None:
        first = ArgumentParser(prog=parser.prog, add_help=False, allow_abbrev=False)
        first.add_argument("--method")
        flags, others = first.parse_known_args(args)
        self.given = plain(parser, parser.parse_args(others, defaults=False))
        if flags.method and (named := self.given.get("method") or flags.method) != flags.method:
            say(f"warning: the config's method, {named}, overrides --method {flags.method}")
        self.given["method"] = self.given.get("method") or flags.method
        self.prints_config = self.given.pop("print_config", False)
        self.ckpt_path, self.out = (
            Path(path).expanduser() if (path := self.given.pop(option, None)) else None
            for option in ("ckpt_path", "out")
        )
        self.config = Namespace(seed_everything=False)  # the run seeds itself

    def instantiate_classes(self) -> None:
        if self.prints_config:
            return
        if self.command != "fit" and self.ckpt_path is None:
            raise InputError(f"{self.command} needs --ckpt_path, such as a fit's best.ckpt")
        self.run = build_run(self.given, ckpt_path=self.ckpt_path)
        for note in self.run.dataset.notes if self.run.is_first_process else []:
            say(f"note: {note}")

    def print_config(self) -> None:
        saved = load_checkpoint(self.ckpt_path).config if self.ckpt_path else None
        print(dump(resolve(self.given, saved).as_config()), end="")

    def fit(self) -> None:
        with importing():
            from softdhn.training.fitting import fit_and_record  # only a fit needs MLflow

        result = fit_and_record(self.run, self.out)
        if not self.run.is_first_process:
            return
        print_scores(self.run, result.metrics)
        folder = short_path(result.checkpoint.parent)
        more = {"radii.csv": result.radii, "hyperedge_predictions.csv": result.hyperedges}
        names = ["predictions.csv", *(name for name, table in more.items() if table is not None)]
        names += ["report.html"] * isinstance(self.run, Run)
        print_line(f"{', '.join(names)} and best.ckpt are in {folder}")
        print_line(f"MLflow run {result.run_id}; see it with `softdhn ui`")

    def validate(self) -> None:
        self._score("val")

    def test(self) -> None:
        self._score("test")

    def predict(self) -> None:
        folder = self.out or Path()
        folder.mkdir(parents=True, exist_ok=True)
        tables = Tables.of(self.run)
        if self.run.is_first_process:
            _, csv, *others = map(short_path, tables.write(folder))
            more = "".join(f", and {path}" for path in others)
            what = "histograms" if isinstance(self.run, Run) else "suggested links"
            print_line(f"Wrote {len(tables.predictions):,} {what} to {csv}{more}")

    def _score(self, part: ScoredPart) -> None:
        if not (metrics := self.run.evaluate(part)):
            raise InputError(
                f"{self.run.dataset.name} has no labelled {part} {self.run.unit} to score"
            )
        if not self.run.is_first_process:
            return
        print_scores(self.run, metrics)
        if self.out:
            self.out.mkdir(parents=True, exist_ok=True)
            earlier = self.out / "metrics.json"  # perhaps the fit's, which has more
            kept = parse_json(earlier.read_text(), str(earlier)) if earlier.exists() else {}
            write_metrics(self.out, kept | metrics)


def print_scores(run: BaseRun, metrics: Mapping[str, float]) -> None:
    sizes = ", ".join(f"{size:,} {part}" for part, size in run.sizes.items() if size)
    dataset, monitor = run.dataset, run.module.monitor
    generated = " (generated)" if dataset.card.generated else ""
    kept = f"; kept epoch {metrics['best_epoch']}" if metrics.get("best_epoch") else ""
    print_line(
        f"{dataset.name}{generated}, split {run.settings.data.split}: {sizes} {run.unit}{kept}"
    )
    if part := next((part for part in ("test", "val") if f"{part}/{monitor}" in metrics), None):
        labels = {monitor: LABELS[monitor]} | LABELS | {monitor: f"{LABELS[monitor]} (main metric)"}
        columns = {f"{part}/": run.settings.method, f"{part}/prior/": "class prior"}
        columns = {prefix: name for prefix, name in columns.items() if prefix + monitor in metrics}
        rows = (
            [label, *(f"{metrics[prefix + name]:.4f}" for prefix in columns)]
            for name, label in labels.items()
            if f"{part}/{name}" in metrics
        )
        print_table(["Test" if part == "test" else "Validation", *columns.values()], rows)
    if "test/coverage" in metrics:
        print_line(
            f"The {PERCENT}% error radius averages {metrics['test/radius']:.3f} in W₁, "
            f"and holds {metrics['test/coverage']:.1%} of the test vertices"
        )


def main(command: str, arguments: list[str]) -> None:
    cli = TrainingCLI(command, arguments)
    getattr(cli, "print_config" if cli.prints_config else command)()

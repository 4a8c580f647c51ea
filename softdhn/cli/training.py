"""`softdhn fit`, `validate` and `test`: a LightningCLI."""

from pathlib import Path
from typing import Any

import yaml
from jsonargparse import Namespace
from lightning.pytorch.cli import LightningCLI

from softdhn.cli import COMMANDS, say
from softdhn.cli.predict import write_predictions
from softdhn.cli.printing import print_line, short_path
from softdhn.cli.run_options import GROUPS, add_run_options, add_settings, usual_help
from softdhn.cli.scores import print_scores, save_scores
from softdhn.data.named.catalogue import is_named
from softdhn.models.checkpoint import load_checkpoint
from softdhn.models.config import resolve
from softdhn.models.problems.base import ScoredPart
from softdhn.models.problems.choosing import dataset_of, settings_for
from softdhn.models.settings import DataSettings, Settings
from softdhn.models.trainer_options import Parser, add_trainer_options, plain
from softdhn.models.unused_settings import unused_after_training
from softdhn.training.datamodule import HypergraphDataModule
from softdhn.training.fit import Fit
from softdhn.training.module import HistogramModule
from softdhn.training.trainer import new_trainer
from softdhn.utils.errors import InputError
from softdhn.utils.outputs import Outputs
from softdhn.utils.process import importing

_SET_BY_US = {"model", "datamodule", "ckpt_path", "weights_only", "verbose"}
_LOADERS = {"train_dataloaders", "val_dataloaders", "dataloaders", "return_predictions"}


def main(command: str, arguments: list[str]) -> None:
    if {"-h", "--help"} & set(arguments):
        print(usual_help(command, f"{COMMANDS[command][1]}."), end="")
        raise SystemExit(0)
    SoftdhnCLI(command, arguments)


class SoftdhnCLI(LightningCLI):
    """It parses with no defaults, so that a preset or a checkpoint can lie under what was given.

    Lightning's own would put a checkpoint's settings on top, and import the classes they name.
    """

    def __init__(self, command: str, arguments: list[str]) -> None:
        self.command, self.arguments = command, arguments
        super().__init__(
            HistogramModule,
            HypergraphDataModule,
            save_config_callback=None,  # a fit writes config.yaml among its artefacts
            args=[command, *arguments],
            auto_configure_optimizers=False,
            load_from_checkpoint_support=False,
        )

    def subcommands(self) -> dict[str, set[str]]:  # type: ignore[override]
        """Only the chosen one, as each takes a moment to set up."""
        return {self.command: _SET_BY_US | _LOADERS}

    def init_parser(self, **kwargs: Any) -> Parser:
        return Parser(prog="softdhn", print_config=None, **kwargs)

    def add_default_arguments_to_parser(self, parser: Any) -> None:
        add_run_options(parser, self.command)

    def add_core_arguments_to_parser(self, parser: Any) -> None:
        add_settings(parser, self.arguments)
        add_trainer_options(parser)

    def parse_arguments(self, parser: Any, args: Any) -> None:
        parsed = parser.parse_args(args, defaults=False).get(self.command) or Namespace()
        read, flag = parsed.pop("config", {}), parsed.pop("method", None)
        if flag and (read.get("method") or flag).lower() != flag.lower():
            raise InputError(
                f"the config's method is {read['method']}, and --method is {flag}. Give only one"
            )
        self.stored = read.get("stored")
        self.checkpoint, out = parsed.pop("ckpt_path", None), parsed.pop("out", None)
        self.ckpt_path = Path(self.checkpoint).expanduser() if self.checkpoint else None
        self.out = Path(out).expanduser() if out else None
        self.inputs = [*read.get("files", []), self.ckpt_path]
        self.prints_config = parsed.pop("print_config", False)
        self.given = {name: parsed.pop(name).as_dict() for name in GROUPS if name in parsed}
        self.given |= plain(self._parser(self.command), parsed)
        self.given["method"] = read.get("method") or flag
        # The model is seeded when it is built, as it is in `benchmark` and from Python.
        self.config = Namespace({"subcommand": self.command})
        self.config[f"{self.command}.seed_everything"] = False

    def before_instantiate_classes(self) -> None:
        """A folder that could not be used is refused before any work."""
        if self.prints_config:
            return
        if self.command == "fit":
            with importing():  # only a fit needs MLflow
                from softdhn.training.recording import fit_outputs
            self.outputs = fit_outputs(self.out, self.inputs)
        elif not self.ckpt_path:
            raise InputError(f"{self.command} needs --ckpt_path, such as a fit's best.ckpt")
        elif self.command != "predict":
            self.outputs = Outputs(self.out, ["metrics.json"], self.inputs) if self.out else None

    def instantiate_classes(self) -> None:
        self.config_init, self.model, self.datamodule = self.config, None, None
        if self.prints_config:
            # In ASCII, because redirected output on Windows is not UTF-8.
            print(yaml.safe_dump(self._settings().as_config(), sort_keys=False), end="")
            self.subcommand = None
        elif self.command == "predict":
            self.trainer = new_trainer(self.given.get("trainer", {}), {}, logged=False)
        else:
            trains = self.command == "fit"
            run = Fit(self.given, ckpt_path=self.ckpt_path, logged=trains, stored=self.stored)
            if not trains:
                run.module.require_obeyed(unused_after_training())
            self.run = run
            self.model, self.datamodule, self.trainer = run.module, run.data, run.trainer
            for note in self._notes() if run.trainer.is_global_zero else []:
                say(f"note: {note}")

    def fit(self, **_: Any) -> None:
        from softdhn.training.recording import fit_and_record

        result = fit_and_record(self.run, self.outputs)
        if not self.trainer.is_global_zero:
            return
        print_scores(self.run.problem, result.metrics)
        shown = ("predictions.csv", "radii.csv", "hyperedge_predictions.csv", "report.html")
        names = ", ".join(name for name in shown if (result.folder / name).exists())
        print_line(f"{names} and best.ckpt are in {short_path(result.folder)}")
        if result.is_in_mlflow:
            print_line(f"MLflow run {result.run_id}; see it with `softdhn ui`")

    def validate(self, **_: Any) -> None:
        self._score("val")

    def test(self, **_: Any) -> None:
        self._score("test")

    def predict(self, **_: Any) -> None:
        if self.trainer.is_global_zero:
            device = self.trainer.strategy.root_device
            write_predictions(
                self.checkpoint, self.given, self.out, self.inputs, device, self.stored
            )

    def _settings(self) -> Settings:
        if self.ckpt_path:
            return resolve(self.given, load_checkpoint(self.ckpt_path).description.config)
        settings = resolve(self.given)
        # A folder may call for another default of learn_from. No named dataset does.
        source = settings.data.dataset
        if source and not is_named(source) and Path(source).expanduser().is_dir():
            return settings_for(self.given, dataset_of(settings))
        return settings

    def _notes(self) -> list[str]:
        problem = self.run.problem
        is_chosen = self.ckpt_path or "learn_from" in self.given.get("data", {})
        if is_chosen or problem.settings.data.learn_from == DataSettings.learn_from:
            return problem.dataset.notes
        return [*problem.dataset.notes, "many topics are blank, so it learns from the hyperedges"]

    def _score(self, part: ScoredPart) -> None:
        if not (metrics := self.run.evaluate(part)):
            raise InputError(self.run.problem.why_unscored(part))
        if self.trainer.is_global_zero:
            print_scores(self.run.problem, metrics)
            if self.outputs:
                save_scores(self.run.problem, metrics, self.outputs)

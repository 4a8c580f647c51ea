"""The LightningCLI of `fit`, `validate`, `test` and `predict`."""

from pathlib import Path
from typing import Any

from jsonargparse import Namespace
from lightning import Trainer
from lightning.pytorch.cli import LightningCLI

from softdhn.cli.run_parser import RunParser, add_run_options
from softdhn.data.named.catalogue import is_named
from softdhn.models.outcome import TABLES
from softdhn.models.problems.choosing import dataset_of, settings_for
from softdhn.profiles.opening import (
    project_at,
    project_dataset,
    require_no_project,
    with_project_method,
)
from softdhn.tracking.loading import locate_model
from softdhn.training.datamodule import HypergraphDataModule
from softdhn.training.fit import ARTEFACTS, RunOptions
from softdhn.training.module import HistogramModule
from softdhn.training.trainer import new_trainer
from softdhn.utils.errors import InputError
from softdhn.utils.outputs import Outputs
from softdhn.utils.yaml_files import dump_yaml

_RESULTS = {
    "fit": ARTEFACTS,
    "validate": ["metrics.json"],
    "test": ["metrics.json"],
    "predict": TABLES,
}


class SoftdhnCLI(LightningCLI):
    """Builds the module, the data module and the Trainer of one command, which then runs them.

    It differs from a plain LightningCLI in one way: only what the user gave reaches the three, so
    that a preset or a checkpoint can lie underneath. Lightning's own would fill in defaults, put
    a checkpoint's settings on top, and import the classes that those name.
    """

    parser: RunParser

    def __init__(self, command: str, arguments: list[str]) -> None:
        self.command = command
        super().__init__(
            HistogramModule,
            HypergraphDataModule,
            args=arguments,
            run=False,
            parser_kwargs={"command": command, "arguments": arguments},
            save_config_callback=None,  # a fit writes config.yaml among its artefacts
            auto_configure_optimizers=False,
            load_from_checkpoint_support=False,
        )
        if self._project:
            self.datamodule.dataset = self._project

    def init_parser(self, **kwargs: Any) -> RunParser:
        return RunParser(**kwargs)

    def add_default_arguments_to_parser(self, parser: Any) -> None:
        add_run_options(parser, self.command)

    def parse_arguments(self, parser: Any, args: Any) -> None:
        self.request = request = parser.parse_request(args)
        if self.command != "fit" and not (request.checkpoint or request.prints_config):
            raise InputError(f"{self.command} needs --ckpt_path, such as a fit's best.ckpt")
        self.outputs = self._checked_outputs()
        self.options = RunOptions(request.given, self._checkpoint_path(), request.stored)
        is_predicting = self.command == "predict"  # its model opens the data itself
        source = self.options.settings.data.dataset
        self._project = None if is_predicting else project_dataset(source)
        if self._project and not request.checkpoint:
            given = with_project_method(request.given, self._project)
            self.options = RunOptions(given, None, request.stored)
        if request.prints_config:
            self._print_config()
            parser.exit()
        parser.use_pair(*self.options.classes())
        self.config = Namespace(
            model=Namespace(**self.options.module_arguments()),
            data=Namespace(**self.options.data_arguments()),
            seed_everything=False,  # the module seeds itself, as it does from Python
        )

    def instantiate_trainer(self, **kwargs: Any) -> Trainer:
        return new_trainer(self.options.settings, kwargs, logged=self.command == "fit")

    def _checked_outputs(self) -> Outputs | None:
        """A folder that could not be used is refused before any work."""
        out = self.request.out or (Path() if self.command == "predict" else None)
        if out is None or self.request.prints_config:
            return None
        if self.command != "predict":
            require_no_project(out)
        return Outputs(out, _RESULTS[self.command], self.request.inputs)

    def _checkpoint_path(self) -> Path | None:
        if self.request.checkpoint is None:
            return None
        if self.command == "predict":  # which takes a project, an exported model or a URI too
            project = project_at(self.request.checkpoint)
            if project and project.folder:
                return project.folder.checkpoint
            return locate_model(self.request.checkpoint).checkpoint
        return Path(self.request.checkpoint).expanduser()

    def _print_config(self) -> None:
        settings = self.options.settings
        source = settings.data.dataset
        # A folder may call for another default of learn_from. No named dataset does.
        is_folder = source and not is_named(source) and Path(source).expanduser().is_dir()
        if is_folder and not self.options.checkpoint:
            settings = settings_for(self.options.given, self._project or dataset_of(settings))
        # In ASCII, because redirected output on Windows is not UTF-8.
        print(dump_yaml(settings.as_config(), allow_unicode=False), end="")

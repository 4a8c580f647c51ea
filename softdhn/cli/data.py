"""`softdhn data list`, `info`, `import` and `export`."""

import argparse
import os
from pathlib import Path
from typing import TYPE_CHECKING

from softdhn.cli.import_formats import add_formats
from softdhn.cli.parsing import command_parser
from softdhn.cli.terminal import print_line, print_table
from softdhn.utils.errors import InputError
from softdhn.utils.process import command_line
from softdhn.utils.progress import working

if TYPE_CHECKING:
    from softdhn.data.dataset import Dataset


def data(command: str, arguments: list[str]) -> None:
    parser = command_parser(command)
    actions = parser.add_subparsers(metavar="ACTION", required=True)
    actions.add_parser("list", help="List the named datasets").set_defaults(action=_list)

    info = actions.add_parser("info", help="Show a dataset's statistics and warnings")
    info.add_argument("dataset", help="a name or a dataset folder")
    info.set_defaults(action=_info)

    importing = actions.add_parser("import", help="Make a dataset folder from your own files")
    add_formats(importing)
    importing.set_defaults(action=_import)

    export = actions.add_parser("export", help="Write a dataset in another format")
    export.add_argument("format", choices=["hif"])
    export.add_argument("dataset", help="a name or a dataset folder")
    export.add_argument("--out", type=Path, required=True, help="the JSON file to write")
    export.set_defaults(action=_export)

    options = parser.parse_args(arguments)
    options.action(options)


def _list(_: argparse.Namespace) -> None:
    from softdhn.data.named.catalogue import CATALOGUE, is_on_disk
    from softdhn.utils.cache import cache_folder

    rows = [
        [name, entry.description, "ready" if is_on_disk(name) else "downloads on first use"]
        for name, entry in CATALOGUE.items()
    ]
    print_table(["Name", "What it is", "Status"], rows, text_columns=3)
    print_line(f"Downloads and large arrays are kept in {cache_folder()}")


def _info(options: argparse.Namespace) -> None:
    from softdhn.profiles.opening import open_dataset

    _describe(open_dataset(options.dataset))


def _import(options: argparse.Namespace) -> None:
    from softdhn.data.folder import dataset_outputs, write_folder
    from softdhn.data.named.catalogue import is_named

    given = [value for name, value in vars(options).items() if name != "out"]
    listed = [each for value in given for each in (value if isinstance(value, list) else [value])]
    dataset_outputs(
        options.out, options.overwrite, [each for each in listed if isinstance(each, Path)]
    )
    with working("Importing"):
        source = options.read(options)
        dataset = write_folder(source, options.out, options.overwrite)
    _describe(dataset)
    for line in source.summary:
        print_line(line)
    folder = command_line(f"./{options.out}" if is_named(str(options.out)) else options.out)
    print_line(f"Wrote {folder}. Next: softdhn {_next_command(dataset, folder)}")


def _next_command(dataset: "Dataset", folder: str) -> str:
    """A plain `fit` needs labels. With some topics blank, `profile` also says what to label."""
    if not len(dataset.labelled) or (dataset.topics is not None and dataset.topics.hasnans):
        return f"profile {folder} --out results/profiles"
    how = "" if dataset.ratings is None else " --method mix-dhn --data.learn_from counts"
    return f"fit --data.dataset {folder}{how} --out results/fit"


def _export(options: argparse.Namespace) -> None:
    from softdhn.data.importers.hif_export import export_hif
    from softdhn.profiles.opening import open_dataset

    _require_free_for_export(options.out, Path(options.dataset))
    dataset = open_dataset(options.dataset)
    options.out.parent.mkdir(parents=True, exist_ok=True)
    export_hif(dataset, options.out)
    print_line(f"Wrote {options.out}")


def _require_free_for_export(out: Path, folder: Path) -> None:
    from softdhn.utils.manifest import is_hif_export

    if os.path.lexists(out) and not is_hif_export(out):
        raise InputError(f"{out} exists, and is not an export of softdhn's. Choose another --out")
    if out.parent.resolve() == folder.resolve() and not out.name.lower().endswith(
        (".json", ".hif")
    ):
        raise InputError(f"{out} could be read as part of the dataset. End its name with .json")


def _describe(dataset: "Dataset") -> None:
    from softdhn.data.dataset import statistics

    print_line(": ".join(filter(None, [dataset.name, dataset.card.description])))
    print_table(["", ""], statistics(dataset).items(), text_columns=2)
    for note in dataset.notes:
        print_line(f"note: {note}")

"""`softdhn data list` and `softdhn data info`."""

from softdhn.cli import command_parser
from softdhn.cli.printing import print_line, print_table


def main(command: str, arguments: list[str]) -> None:
    parser = command_parser(command)
    actions = parser.add_subparsers(dest="action", metavar="ACTION", required=True)
    actions.add_parser("list", help="List the named datasets")
    info = actions.add_parser("info", help="Show a dataset's statistics and warnings")
    info.add_argument("dataset", help="a name or a dataset folder")
    options = parser.parse_args(arguments)
    if options.action == "list":
        _list()
    else:
        print_info(options.dataset)


def _list() -> None:
    from softdhn.data.catalogue import CATALOGUE, is_on_disk
    from softdhn.data.downloads import cache_folder

    rows = [
        [name, entry.description, "ready" if is_on_disk(name) else "downloads on first use"]
        for name, entry in CATALOGUE.items()
    ]
    print_table(["Name", "What it is", "Status"], rows, text_columns=3)
    print_line(f"Downloads are kept in {cache_folder()}")


def print_info(name_or_path: str) -> None:
    from softdhn.data.catalogue import load_dataset
    from softdhn.data.statistics import statistics

    dataset = load_dataset(name_or_path)
    print_line(": ".join(filter(None, [dataset.name, dataset.card.description])))
    print_table(["", ""], statistics(dataset).items(), text_columns=2)
    for note in dataset.notes:
        print_line(f"note: {note}")

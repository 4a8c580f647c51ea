"""`softdhn profile`."""

import argparse
import shlex
from pathlib import Path
from typing import TYPE_CHECKING

from softdhn.cli import command_parser, say
from softdhn.cli.printing import print_line
from softdhn.importing import importing

if TYPE_CHECKING:
    from softdhn.profiles.result import Profiles


def main(command: str, arguments: list[str]) -> None:
    parser = command_parser(command)
    option = parser.add_argument
    option(
        "sources",
        nargs="+",
        metavar="SOURCE",
        help="exports of literature databases, a ratings file, or a dataset's folder or name",
    )
    option("--out", type=Path, required=True, metavar="DIR", help="the folder for the results")
    option(
        "--topics",
        type=Path,
        nargs="+",
        action="extend",
        metavar="FILE",
        help="your own topics: the columns hyperedge (an id, DOI or title) and topic",
    )
    option(
        "--suggest", type=int, default=50, metavar="N", help="papers to label next (default: 50)"
    )
    option("--topic", metavar="FIELD", help="an export's subjects, venue, keywords or a column")
    option("--top-topics", type=int, metavar="N", help="keep only the N commonest of that field")
    option("--encoding", help="of the sources and topics (default: utf-8)")
    options = parser.parse_args(arguments)

    with importing(lightning=True):
        from softdhn.profiles.job import profile

    chosen = {name: getattr(options, name) for name in ("out", "suggest", "topic", "top_topics")}
    profiles = profile(options.sources, options.topics, encoding=options.encoding, **chosen)
    for note in profiles.notes:
        say(f"note: {note}")
    print_line(profiles.summary)
    print_line("")
    _say_what_next(profiles, options)


def _say_what_next(profiles: "Profiles", options: argparse.Namespace) -> None:
    files = profiles.files
    if "profiles.csv" in files:
        print_line(f"Open {files['explorer.html']} in a browser, or {files['profiles.xlsx']}.")
    if doubted := files.get("to_check.csv"):
        print_line(f"Known topics that the model doubts: {len(profiles.to_check)}, in {doubted}.")
    if form := files.get("to_label.csv"):
        count = len(profiles.to_label)
        print_line(
            f"Next, fill in the topic column of {form} ({count:,} row{'s' * (count != 1)}), "
            f"or use the Label tab of {files['explorer.html']}. Then run:"
        )
        again = ["softdhn", "profile", *options.sources]
        for name in ("topic", "top_topics", "encoding"):
            if value := getattr(options, name):
                again += [f"--{name.replace('_', '-')}", str(value)]
        print_line(f"  {shlex.join([*again, '--topics', str(form), '--out', str(options.out)])}")

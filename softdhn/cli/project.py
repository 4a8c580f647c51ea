"""`softdhn project` and `softdhn label`: making decisions in a project."""

import argparse
import signal
import threading
import webbrowser
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from softdhn.cli.parsing import command_parser
from softdhn.cli.profile import print_result
from softdhn.cli.terminal import print_line, print_table
from softdhn.utils.process import importing
from softdhn.utils.progress import working

if TYPE_CHECKING:
    from softdhn.profiles.project.project import Project

SOURCE = "command line"
LONGEST_TITLE = 60  # characters in the history's table

# Each action is the method of `Project` with its name, and these arguments.
_PAPER = ("paper", {"help": "its id, DOI or title"})
_PERSON = ("person", {"help": "their id, ORCID or name"})
_ACTIONS: dict[str, tuple[str, list[tuple[str, dict]]]] = {
    "label": ("Give a paper a topic, or several", [_PAPER, ("topic", {"nargs": "+"})]),
    "take-back": ("Remove a paper's label", [_PAPER]),
    "skip": ("Do not suggest a paper again", [_PAPER]),
    "rename": ("Give a topic another name", [("old", {}), ("new", {})]),
    "merge": (
        "Give all the papers of some topics one topic",
        [("topics", {"nargs": "+"}), ("--into", {"required": True, "metavar": "TOPIC"})],
    ),
    "join": ("Make two people one", [_PERSON, ("other", {})]),
    "keep-apart": ("Say that two people, or spellings, are not one", [_PERSON, ("other", {})]),
    "part": ("Give some of a person's papers to a namesake", [_PERSON, ("papers", {"nargs": "+"})]),
    "join-institutions": ("Count institutions as the last one", [("names", {"nargs": "+"})]),
    "part-institutions": ("Take a spelling from its institution", [("names", {"nargs": "+"})]),
    "undo": (
        "Undo a decision, or else the last action",
        [("number", {"nargs": "?", "type": int, "help": "from the history"})],
    ),
    "history": (
        "List the decisions",
        [("--last", {"type": int, "default": 0, "metavar": "N", "help": "only so many"})],
    ),
    "write": ("Take in the edited forms, refit, and write the files again", []),
}


def project(command: str, arguments: list[str]) -> None:
    options = vars(_parser(command).parse_args(arguments))
    folder = options.pop("folder")
    action = options.pop("action")
    with importing():
        from softdhn.profiles.decisions.history import in_words, paper_of
        from softdhn.profiles.project.project import Project

    project = Project.open(folder)
    if action == "history":
        return _print_history(project, options["last"])
    if action != "write":
        made = getattr(project, action.replace("-", "_"))(**options, source=SOURCE)
        paper = paper_of(made, project.state())
        about = f" ({paper.title or paper.id})" if paper else ""
        print_line(f"Stored as decision {made.number}: {in_words(made, project.state())}{about}.")
    return print_result(project.write(), folder)


def _parser(command: str) -> argparse.ArgumentParser:
    parser = command_parser(command)
    parser.add_argument("folder", type=Path, metavar="DIR", help="what `profile` wrote")
    actions = parser.add_subparsers(dest="action", metavar="ACTION", required=True)
    for name, (summary, own) in _ACTIONS.items():
        action = actions.add_parser(name, help=summary, description=f"{summary}.")
        for argument, settings in own:
            action.add_argument(argument, **settings)
    return parser


def _print_history(project: "Project", last: int) -> None:
    history = project.history()
    shown = history.tail(last) if last > 0 else history
    columns = (
        shown["number"].astype(str),
        shown["time"].str[:16].str.replace("T", " "),
        shown["source"],
        shown["title"]
        .where(shown["title"] != "", shown["hyperedge"])
        .fillna("")
        .str[:LONGEST_TITLE],
        shown["what"].mask(shown["undone"], shown["what"] + " (undone)"),
    )
    header = ["Number", "Time (UTC)", "Source", "Paper", "Decision"]
    print_table(header, zip(*columns, strict=True), text_columns=len(header))


def label(command: str, arguments: list[str]) -> None:
    parser = command_parser(command)
    parser.add_argument("folder", type=Path, metavar="DIR", help="what `softdhn profile` wrote")
    parser.add_argument("--port", type=int, help="default: one that the project keeps")
    parser.add_argument("--no-browser", action="store_true", help="only print the address")
    options = parser.parse_args(arguments)

    with importing():
        from softdhn.profiles.project.project import Project
        from softdhn.profiles.server.refitter import Refitter
        from softdhn.profiles.server.serving import Server

    project = Project.open(options.folder)
    with working("Opening"):
        refitter = Refitter(project)
    server = Server(refitter, options.port)
    before = signal.signal(signal.SIGTERM, signal.default_int_handler)
    with refitter, suppress(KeyboardInterrupt):
        print_line(f"Label at {server.address}")
        print_line("Each answer is stored at once. Ctrl-C stops, and updates the project's files.")
        if not options.no_browser:
            # Some browsers return only when they are closed.
            threading.Thread(target=webbrowser.open, args=[server.address], daemon=True).start()
        server.run()
    signal.signal(signal.SIGTERM, before)
    with working("Writing"):
        summary = project.write().summary
    print_line(f"\n{summary}\nThe files in {options.folder} are up to date.")

"""`softdhn label`."""

import signal
import threading
import webbrowser
from contextlib import suppress
from pathlib import Path

from softdhn.cli import command_parser
from softdhn.cli.printing import print_line
from softdhn.utils.process import importing
from softdhn.utils.progress import working


def main(command: str, arguments: list[str]) -> None:
    parser = command_parser(command)
    parser.add_argument("folder", type=Path, metavar="DIR", help="what `softdhn profile` wrote")
    parser.add_argument("--port", type=int, help="default: one that the project keeps")
    parser.add_argument("--no-browser", action="store_true", help="only print the address")
    options = parser.parse_args(arguments)

    with importing():
        from softdhn.profiles.project.project import Project
        from softdhn.profiles.server.follower import Follower
        from softdhn.profiles.server.serving import Server

    project = Project.open(options.folder)
    with working("Opening"):
        follower = Follower(project)
    server = Server(follower, options.port)
    before = signal.signal(signal.SIGTERM, signal.default_int_handler)
    with follower, suppress(KeyboardInterrupt):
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

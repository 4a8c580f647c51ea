"""`softdhn profile`, and `softdhn example`, which writes an export to try it on."""

from pathlib import Path
from typing import TYPE_CHECKING

from softdhn.cli.parsing import command_parser
from softdhn.cli.terminal import print_line, say_notes
from softdhn.utils.process import command_line, importing

if TYPE_CHECKING:
    from softdhn.profiles.reports.result import Profiles


def profile(command: str, arguments: list[str]) -> None:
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
    option("--names", metavar="FILE", help="your topics: one a line, or topic and description")
    option("--discover", type=int, metavar="N", help="propose N topics, as a file for --names")
    option(
        "--encoder",
        metavar="NAME_OR_PATH",
        help="a sentence-transformers model, or none for words alone (default: none, but with "
        "--names or --discover one for the papers' language, which is downloaded)",
    )
    option(
        "--config",
        metavar="FILE",
        help="the best.yaml of `softdhn tune` on this project; it is used while labels that the "
        "tuning did not see show a clear gain",
    )
    option("--people", metavar="FILE", help="who is the same person: person, other and same")
    option("--institutions", metavar="FILE", help="likewise: institution, other and same")
    option(
        "--people-by",
        choices=("evidence", "name"),
        default="evidence",
        help="name: by ids and spellings alone (default: also by co-authors, addresses and so on)",
    )
    option("--roster", metavar="FILE", help="a department or committee: ids, ORCIDs or names")
    option(
        "--suggest", type=int, default=50, metavar="N", help="papers to label next (default: 50)"
    )
    option("--topic", metavar="FIELD", help="an export's subjects, venue, keywords or a column")
    option("--top-topics", type=int, metavar="N", help="keep its N commonest; the rest are Other")
    option("--encoding", help="of the sources and topics (default: utf-8)")
    option("--topics-encoding", metavar="ENCODING", help="of your own tables, if that is another")
    option(
        "--track",
        choices=("scores", "files", "none"),
        default="scores",
        help="what goes into MLflow; the files hold names and titles (default: scores)",
    )
    options = vars(parser.parse_args(arguments))

    with importing():
        from softdhn.profiles.project.job import profile

    profiles = profile(options.pop("sources"), **options)
    say_notes(profiles.notes)
    print_result(profiles, options["out"])


def print_result(profiles: "Profiles", folder: Path) -> None:
    """The summary, and what to do next."""
    print_line(profiles.summary)
    print_line("")
    files = profiles.files
    if "profiles.csv" in files:
        print_line(f"Open {files['explorer.html']} in a browser, or {files['profiles.xlsx']}.")
    if doubted := files.get("to_check.csv"):
        print_line(f"Known topics that the model doubts: {len(profiles.to_check)}, in {doubted}.")
    if cases := files.get("people_to_check.csv"):
        print_line(f"Doubtful cases of who is who: {len(profiles.people_to_check)}, in {cases}.")
    again = profiles.command or command_line("softdhn", "project", folder, "write")
    proposed = files.get("proposed_topics.csv")
    if proposed and profiles.proposed_topics is not None:
        print_line(f"Proposed topics: {'; '.join(profiles.proposed_topics['topic'])}.")
        print_line(f"Rename, delete or add rows in {proposed}, and then run:")
        print_line(f"  {again} --names {command_line(proposed)}")
    elif form := files.get("to_label.csv"):
        count = len(profiles.to_label)
        live = command_line("softdhn", "label", folder)
        print_line(f"Next, label in the browser with `{live}`.")
        print_line(
            f"Or fill in the topic column of {form} ({count:,} row{'s' * (count != 1)}), or use "
            f"the Label tab of {files['explorer.html']} and save its file in {folder}. Then run:"
        )
        print_line(f"  {again}")
        if profiles.snapshot.estimate.known == "nothing":
            print_line("To name your topics, list them in a file and give that to --names.")


def example(command: str, arguments: list[str]) -> None:
    parser = command_parser(command)
    parser.add_argument("--out", type=Path, required=True, help="the folder to write it in")
    options = parser.parse_args(arguments)

    from softdhn.profiles.example import write_example

    export, topics = map(str, write_example(options.out))
    print_line(f"Wrote {export} and {topics}. The authors and papers are generated, not real.")
    following = ["profile", export, "--topics", topics, "--out", str(options.out / "profiles")]
    print_line(f"Next: softdhn {command_line(*following)}")

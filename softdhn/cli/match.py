"""`softdhn match`."""

from pathlib import Path

from softdhn.cli.parsing import command_parser
from softdhn.cli.terminal import print_line, say_notes
from softdhn.utils.process import importing


def match(command: str, arguments: list[str]) -> None:
    parser = command_parser(command)
    parser.epilog = "Nothing of the new papers is stored anywhere but in OUT. "
    parser.epilog += "A second run into the same OUT keeps every pair that can stand."
    option = parser.add_argument
    option(
        "project",
        type=Path,
        metavar="DIR",
        help="what `softdhn profile` wrote, from the reviewers' own papers",
    )
    option(
        "papers",
        type=Path,
        nargs="+",
        metavar="NEW",
        help="exports, or a table with id, title, abstract and authors",
    )
    option("--out", type=Path, required=True, help="the folder for the results")
    option(
        "--roster",
        type=Path,
        metavar="FILE",
        help="the reviewers, by id, ORCID, name or email, with any load and affiliation, or a "
        "conference system's committee (default: the project's roster, or everyone in it)",
    )
    option("--per-paper", type=int, metavar="N", help="reviewers for each paper (default: 3)")
    option(
        "--load",
        type=int,
        metavar="N",
        help="the most papers for one reviewer (default: one more than an even share)",
    )
    option("--min-load", type=int, metavar="N", help="the fewest papers for one reviewer")
    option(
        "--coauthor-years",
        type=int,
        metavar="N",
        help="how long a joint paper or a shared institution is a conflict (default: 4)",
    )
    option(
        "--conflicts",
        action="append",
        metavar="FILE",
        help="pairs to forbid: the columns paper and reviewer, a system's own file, or `none` if "
        "there are none to list. Needed for papers that do not name their authors. Repeat it for "
        "several files",
    )
    option("--fix", type=Path, metavar="FILE", help="pairs to assign, in the same form")
    option(
        "--bids",
        type=Path,
        metavar="FILE",
        help="the columns paper, reviewer and bid (yes, maybe, no, conflict or a number), or a "
        "system's own file",
    )
    option(
        "--decisions", type=Path, metavar="FILE", help="the swaps and declines that the page saved"
    )
    option("--fair", action="store_true", help="raise the worst-served papers")
    option("--anew", action="store_true", help="start over, and not from the match in OUT")
    option(
        "--encoder",
        metavar="NAME_OR_PATH",
        help="a sentence-transformers model, or none for words alone (default: the "
        "project's, or a small one that is downloaded once)",
    )
    option("--encoding", help="of the files (default: utf-8)")
    options = vars(parser.parse_args(arguments))

    with importing():
        from softdhn.profiles.matching.job import match
        from softdhn.profiles.matching.uploads import UPLOAD_FILES

    result = match(**{name: value for name, value in options.items() if value is not None})
    say_notes(result.notes)
    print_line(result.summary)
    if uploads := [str(result.files[name]) for name in UPLOAD_FILES if name in result.files]:
        print_line(f"For the conference system: {', '.join(uploads)}.")
    print_line(
        f"\nOpen {result.files['match.html']} in a browser, or {result.files['match.xlsx']}."
    )

"""`softdhn example`."""

from pathlib import Path

from softdhn.cli import command_parser
from softdhn.cli.printing import print_line
from softdhn.utils.process import command_line


def main(command: str, arguments: list[str]) -> None:
    parser = command_parser(command)
    parser.add_argument("--out", type=Path, required=True, help="the folder to write it in")
    options = parser.parse_args(arguments)

    from softdhn.profiles.example import write_example

    export, topics = map(str, write_example(options.out))
    print_line(f"Wrote {export} and {topics}. The authors and papers are generated, not real.")
    following = ["profile", export, "--topics", topics, "--out", str(options.out / "profiles")]
    print_line(f"Next: softdhn {command_line(*following)}")

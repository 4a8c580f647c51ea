"""The files of a project that its user reads and edits.

A table there that the user has edited is theirs and stays as it is. Ours then takes the next
number: to_label.csv, to_label-2.csv and so on.
"""

import re
import shutil
from collections.abc import Callable, Mapping, Sequence
from itertools import chain, count
from pathlib import Path

from softdhn.data.tables.reading import SUFFIXES
from softdhn.profiles.reports import FILES
from softdhn.utils.manifest import MANIFEST, Manifest
from softdhn.utils.outputs import Outputs, recover

FIXED = ("profiles.csv", "profiles.xlsx", "hyperedge_topics.csv", "metrics.json", "explorer.html")
NUMBERED = ("to_label.csv", "to_check.csv", "known_topics.csv", "people_to_check.csv")
# The user may well have a years.csv or a figures/ of their own, so these take the first free name.
REPORTS = tuple(dict.fromkeys(Path(name).parts[0] for name in FILES))
PROPOSED = "proposed_topics.csv"  # likewise, and it stays when a run has no new one

Writer = Callable[[Path], object]


class ResultFolder:
    """Checked at once, so that no work is wasted. Only for a process that is alone in it.

    Attributes:
        names: By its usual name, the file that each of those which are not `FIXED` goes to next.
    """

    def __init__(self, path: Path, inputs: Sequence[Path] = ()) -> None:
        self.path = path
        recover(path)
        self._manifest = Manifest(path)
        # With the checksums lost, `Outputs` sets these aside, and their names are free again.
        self._unlisted = self._manifest.unlisted_results([*FIXED, *REPORTS])
        self.names = {usual: self._next_name(usual) for usual in NUMBERED}
        self.names |= {usual: self._free_name(usual) for usual in (*REPORTS, PROPOSED)}
        # An unedited table of ours may be both read and replaced: it holds nothing new.
        ours = {(path / name).resolve() for name in self.names.values()}
        inputs = [file for file in inputs if file.resolve() not in ours]
        replaced = [name for usual, name in self.names.items() if usual != PROPOSED]
        self._outputs = Outputs(path, [*FIXED, *replaced], inputs)

    def numbered(self, usual: str) -> dict[int, Path]:
        stem = usual.removesuffix(".csv")
        pattern, files = rf"{stem}(?:-([1-9]\d*))?\.csv", self.path.glob(f"{stem}*.csv")
        matches = ((re.fullmatch(pattern, file.name), file) for file in files)
        return dict(sorted((int(match[1] or 1), file) for match, file in matches if match))

    def edited(self, *usual: str) -> list[Path]:
        """Also those that were saved as a workbook, or as a copy. The oldest comes first."""
        files = [file for name in usual for file in self.path.glob(name.replace(".csv", "*"))]
        tables = (file for file in files if file.name.lower().endswith(SUFFIXES) and file.is_file())
        own = [file for file in tables if self._manifest.foreign(file.name)]
        return sorted(own, key=lambda file: ([*map(int, re.findall(r"\d+", file.name))], file.name))

    def keep_a_copy(self, place: Path) -> None:
        """Of the files that a run would replace or read."""
        place.mkdir(exist_ok=True)
        numbered = [file for usual in NUMBERED for file in self.numbered(usual).values()]
        for file in [*numbered, *(self.path / name for name in (*FIXED, MANIFEST))]:
            if file.is_file():
                shutil.copy2(file, place)

    def write(self, writers: Mapping[str, Writer]) -> dict[str, Path]:
        """Both are by the file's usual name. An earlier file that has no writer now is removed."""
        parts = {usual: Path(usual).parts for usual in writers}
        names = {key: Path(self.names.get(top, top), *rest) for key, (top, *rest) in parts.items()}
        with self._outputs.stage() as scratch:
            for usual, writer in writers.items():
                (scratch / names[usual]).parent.mkdir(exist_ok=True)
                writer(scratch / names[usual])
        return {usual: self.path / name for usual, name in names.items()}

    def _free_name(self, usual: str) -> str:
        later = (Path(usual).with_stem(f"{Path(usual).stem}-{n}").name for n in count(2))
        names = chain([usual], later)
        return next(n for n in names if n in self._unlisted or not self._manifest.foreign(n))

    def _next_name(self, usual: str) -> str:
        files = self.numbered(usual)
        number = max(files, default=1)
        number += number in files and self._manifest.foreign(files[number].name) is not None
        return usual.replace(".csv", f"-{number}.csv") if number > 1 else usual

"""The result folder, which goes through rounds of labelling.

A table there that the user has edited is theirs and stays as it is. Ours then takes the next
number: to_label.csv, to_label-2.csv and so on.
"""

import re
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from softdhn.data.dataset import Dataset
from softdhn.data.tables.table import places_of
from softdhn.data.tables.table_files import SUFFIXES, read_table, write_csv
from softdhn.errors import InputError, warn
from softdhn.files import write_json
from softdhn.importers.topic_files import GivenTopics, citable_hyperedges, read_topics
from softdhn.outputs import Outputs
from softdhn.outputs.manifest import Manifest
from softdhn.profiles.estimate import Estimate
from softdhn.profiles.explorer import write_explorer
from softdhn.profiles.explorer.contents import contents
from softdhn.profiles.questions import Questions
from softdhn.profiles.result import Profiles
from softdhn.profiles.tables import titles
from softdhn.profiles.workbook import write_workbook

FIXED = ("profiles.csv", "profiles.xlsx", "hyperedge_topics.csv", "metrics.json", "explorer.html")
NUMBERED = ("to_label", "to_check", "known_topics")


class ResultFolder:
    """Checked at once, so that no work is wasted.

    Attributes:
        names: The file that each of the `NUMBERED` tables goes to in this run.
        remembered: The table of the topics that earlier runs here were given, if there is one.
    """

    def __init__(self, path: Path, inputs: Sequence[Path]) -> None:
        self.path, self._inputs = path, {file.resolve() for file in inputs}
        manifest = Manifest(path) if path.is_dir() else None
        found = {stem: _numbered_files(path, stem) for stem in NUMBERED}
        every = [file for files in found.values() for file in files.values()]
        self._theirs = [file for file in every if manifest and manifest.foreign(file.name)]
        self.names = {}
        for stem, files in found.items():
            last = max(files, default=1)
            number = last + (files.get(last) in self._theirs)
            self.names[stem] = f"{stem}-{number}.csv" if number > 1 else f"{stem}.csv"
        self.remembered = next(reversed(found["known_topics"].values()), None)
        # An unedited table of ours may be both read and replaced: it holds nothing new.
        ours = {file.resolve() for file in every if file not in self._theirs}
        inputs = [file for file in inputs if file.resolve() not in ours]
        self._outputs = Outputs(path, [*FIXED, *self.names.values()], inputs)

    def earlier_topics(self, dataset: Dataset) -> GivenTopics | None:
        if self.remembered is None:
            return None
        table = read_table(self.remembered, ["hyperedge", "topic"])
        # Ids alone would not tell: two datasets may both number their hyperedges.
        if "title" in table and len(table):
            own = titles(dataset).str.lstrip("'")
            if not table.text("title").str.lstrip("'").isin(own).any():
                raise InputError(
                    f"{self.remembered} holds topics for other data than {dataset.name}; "
                    "choose another --out"
                )
        return read_topics([self.remembered], citable_hyperedges(dataset))

    def skipped(self) -> set[str]:
        """The ids that the user left blank in a form, above a row that they did fill in."""
        found: set[str] = set()
        for form in self._forms:
            found.update(form.index[form.isna() & form.bfill().notna()])
        return found

    @cached_property
    def suggested(self) -> set[str]:
        """The ids that earlier runs here asked about."""
        found = {each for form in self._forms for each in form.index}
        if self.remembered and "suggested" in (table := read_table(self.remembered, ["hyperedge"])):
            found.update(table.text("hyperedge")[table.text("suggested") == "yes"])
        return found

    def warn_of_unused_answers(self, dataset: Dataset, given: pd.DataFrame) -> None:
        """Of a form that was filled in or corrected since the last run, and is not given now."""
        for file in self._theirs:
            if file.name.startswith("to_") and self._is_edited_since_last_run(file):
                with suppress(InputError):  # it was not asked for, so it must not stop the run
                    answers = read_topics([file], citable_hyperedges(dataset)).matched
                    if not _pairs(answers) <= _pairs(given):
                        warn(f"{file} has new topics, which are not used. Add --topics {file}")

    def warn_of_outdated_edits(self) -> None:
        for file in self._theirs:
            if file.name.startswith("known_topics") and self._is_edited_since_last_run(file):
                warn(f"your changes to {file} are not used: {self.remembered} has replaced it")

    def write(
        self, profiles: Profiles, estimate: Estimate, questions: Questions, given: pd.DataFrame
    ) -> dict[str, Path]:
        """`given` has a row for each `hyperedge` and `topic` that is to be remembered."""
        tables = {
            "profiles.csv": profiles.vertices if estimate.bin_names else pd.DataFrame(),
            self.names["to_label"]: profiles.to_label,
            self.names["to_check"]: profiles.to_check,
            self.names["known_topics"]: self._to_remember(estimate.dataset, given),
        }
        nouns = estimate.nouns
        sheets = {nouns.vertex.many.capitalize(): profiles.vertices}
        if profiles.hyperedges is not None:
            tables["hyperedge_topics.csv"] = profiles.hyperedges
            sheets[f"Topics of {nouns.hyperedge.many}"] = profiles.hyperedges
        sheets["About"] = pd.DataFrame({"summary": profiles.summary.splitlines()})
        page = contents(estimate, questions, str(self.path.resolve()))
        with self._outputs.staged() as scratch:
            for name, table in tables.items():
                if len(table):
                    write_csv(table, scratch / name, "utf-8-sig")  # or Excel garbles accents
            if estimate.bin_names:
                write_workbook(scratch / "profiles.xlsx", sheets)
            write_json(scratch / "metrics.json", profiles.metrics)
            write_explorer(scratch / "explorer.html", page)
            names = {name: name for name in FIXED} | {
                f"{stem}.csv": name for stem, name in self.names.items()
            }
            return {
                usual: self.path / name
                for usual, name in names.items()
                if (scratch / name).exists()
            }

    def _is_edited_since_last_run(self, file: Path) -> bool:
        last_run = self.remembered.stat().st_mtime_ns if self.remembered else 0
        return file.stat().st_mtime_ns > last_run and file.resolve() not in self._inputs

    @cached_property
    def _forms(self) -> list[pd.Series]:
        """The topics by id in each to_label table, also one saved as a workbook or elsewhere."""
        forms = []
        for file in {*self.path.glob("to_label*"), *self._inputs}:
            if file.name.startswith("to_label") and file.name.lower().endswith(SUFFIXES):
                with suppress(InputError):  # a spoiled form must not stop the run
                    table = read_table(file, ["hyperedge", "topic"])
                    forms.append(table.text("topic").set_axis(table.text("hyperedge")))
        return forms

    def _to_remember(self, dataset: Dataset, given: pd.DataFrame) -> pd.DataFrame:
        ids = given["hyperedge"]
        own = titles(dataset).array.take(places_of(ids, dataset.hyperedges), allow_fill=True)
        suggested = np.where(ids.isin(self.suggested), "yes", "no")
        columns = {"hyperedge": ids, "title": own, "topic": given["topic"], "suggested": suggested}
        return pd.DataFrame(columns)


def _numbered_files(folder: Path, stem: str) -> dict[int, Path]:
    files = folder.glob(f"{stem}*.csv") if folder.is_dir() else []
    matches = ((re.fullmatch(rf"{stem}(?:-([1-9]\d*))?\.csv", file.name), file) for file in files)
    return dict(sorted((int(match[1] or 1), file) for match, file in matches if match))


def _pairs(rows: pd.DataFrame) -> set[tuple[str, str]]:
    return set(zip(rows["hyperedge"], rows["topic"], strict=True))

"""One run of `profile`. All that it is given goes into the log together, or none of it does."""

import re
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from difflib import SequenceMatcher
from pathlib import Path
from typing import Any, NamedTuple

from softdhn.bibliography.topics import OTHER, topic_key
from softdhn.data.dataset import Dataset
from softdhn.profiles.decisions.corrections import known_topic_rows, with_labels
from softdhn.profiles.decisions.intake import Intake
from softdhn.profiles.decisions.ledger import ExportInfo, Ledger, current_export
from softdhn.profiles.decisions.log import Decision, DecisionLog, Draft
from softdhn.profiles.decisions.papers import PaperIndex
from softdhn.profiles.decisions.user_files import UserTable
from softdhn.profiles.project.files import ResultFiles, unread_tables
from softdhn.profiles.project.folder import ProjectFolder
from softdhn.profiles.project.migration import migrate_folder
from softdhn.profiles.project.model import DEFAULT_SUGGEST
from softdhn.profiles.project.project import Project
from softdhn.profiles.reports.result import Profiles
from softdhn.profiles.reports.roster import RosterEntry
from softdhn.profiles.topics.discovery import discover
from softdhn.profiles.wording import Nouns
from softdhn.utils.errors import InputError, some_names, warn
from softdhn.utils.progress import working

TYPO_LIKENESS = 0.8  # difflib's ratio of two topics' names


class RememberedOptions(NamedTuple):
    """The options that a project keeps until they are given again.

    Each is None if this run was not given it. An empty one ends what was remembered.
    """

    names: dict[str, str] | None = None
    encoder: str | None = None
    discover: int | None = None
    roster: list[RosterEntry] | None = None
    config: dict[str, Any] | None = None  # the fields of a `Tuned`

    def log_changes(self, ledger: Ledger) -> None:
        state = ledger.state()
        changes = (
            ("encoder", self.encoder, f"chose the encoder {self.encoder}"),
            ("discover", self.discover, f"asked for {self.discover} proposed topics"),
            ("roster", self.roster, f"gave a roster of {len(self.roster or ()):,}"),
            ("config", self.config, "gave tuned settings" if self.config else "dropped the config"),
        )
        drafts = [
            Draft("option", {"name": name, "value": value, "sentence": sentence})
            for name, value, sentence in changes
            if value not in (None, state.options.get(name))
        ]
        ledger.log.append(drafts, "profile")
        # The same list again is no decision, even if it was undone: an old command does nothing.
        if self.names is not None and self.names != _last_list(ledger.log.decisions()):
            ids = list(map(state.meant_id, self.names))
            details = {"names": self.names, "ids": ids, "listed": self.names}
            ledger.append([Draft("names", details)], "--names")


def _last_list(decisions: Sequence[Decision]) -> dict[str, str] | None:
    lists = (each.details["listed"] for each in reversed(decisions) if "listed" in each.details)
    return next(lists, None)


@dataclass
class Run:
    """What one call of `profile` was given.

    Attributes:
        folder: None for a project that is kept in memory.
        tables: The user's tables of topics and corrections, in the order in which they count.
        inputs: All the files that were read, which must not be written over.
        encoding: That of the user's own tables.
        command: The command line that repeats the run.
        sources: The exports, as they are written in the `command`.
    """

    dataset: Dataset
    folder: ProjectFolder | None = None
    tables: Sequence[UserTable] = ()
    options: RememberedOptions = field(default_factory=RememberedOptions)
    inputs: Sequence[Path] = ()
    encoding: str = "utf-8"
    suggest: int = DEFAULT_SUGGEST
    command: str = ""
    sources: Sequence[str] = ()
    _remarks: list[str] = field(default_factory=list, init=False)
    _is_new_export: bool = field(default=False, init=False)

    def execute(self) -> Profiles:
        """Logs what was given, fits, and writes the files."""
        if not self.folder:
            return self._fit(self.log_inputs())
        if not self.folder.data.exists():
            # A rehearsal in memory, so that a mistake in a first run leaves nothing behind.
            with warnings.catch_warnings(action="ignore"):
                self._take_in(DecisionLog(None), "memory")
        with self.folder.lock():
            project = self.log_inputs()
            profiles = self._fit(project)
            with working("Writing"):
                project.model.write(profiles, self.inputs)
        return profiles

    def log_inputs(self) -> Project:
        """The project with all that was given in its log, before any fit. Lock its folder first."""
        if not self.folder:
            return Project(self._take_in(DecisionLog(None), "memory"))
        log = DecisionLog(self.folder.log_path)
        version = self.folder.store_dataset(self.dataset)
        ledger = self._take_in(log, version)
        self.folder.drop_other_datasets(version)
        return Project(ledger, self.folder)

    def _fit(self, project: Project) -> Profiles:
        if verdict := project.model.judge_config():
            self._remarks.append(verdict)
        profiles = Profiles(project.model.refit(), self._remarks, project.command)
        state = profiles.snapshot.state
        # Topics are proposed when asked for, and again for a new export until there are names.
        is_due = self.options.discover or (self._is_new_export and not state.names)
        count = state.options.get("discover")
        if is_due and count:
            try:
                profiles.proposed_topics = discover(project.dataset, count, project.model.encoder)
            except InputError as error:
                if self.options.discover:
                    raise
                warn(f"no topics are proposed for this export: {error}")
        return profiles

    def _take_in(self, log: DecisionLog, version: str) -> Ledger:
        ledger = Ledger(log, PaperIndex(self.dataset, version))
        files = ResultFiles(self.folder.path) if self.folder else None
        intake = Intake(ledger)
        with log.transaction():
            remarks = self._take_export(ledger, files)
            before = ledger.state()
            self.options.log_changes(ledger)
            if files:
                for table in unread_tables(files, log, self.encoding, self._named_sources):
                    intake.take(table, is_named=False)
            for table in self.tables:
                intake.take(table)
            log.record("run", self._record())

        after = ledger.state()
        _warn_of_typos(with_labels(self.dataset, after), intake.origins)
        if kept := sum(label.decision <= before.revision for label in after.labels.values()):
            papers = Nouns.from_dataset(self.dataset).hyperedge.counted(kept)
            remarks.append(f"The topics of {papers} were kept from earlier runs in this folder.")
        remarks += intake.remarks
        new_topics = [topic for topic in after.topics if not before.has_topic(topic)]
        if new_topics and before.topics != [OTHER]:
            remarks.append(f"New topics: {some_names(new_topics)}.")
        self._remarks = remarks
        return ledger

    def _take_export(self, ledger: Ledger, files: ResultFiles | None) -> list[str]:
        """Makes this run's export the project's, and returns what to tell the user."""
        last = current_export(ledger.log.decisions())
        self._is_new_export = last is None or last.version != ledger.index.export
        remarks = []
        if files and last and self._is_new_export:
            remarks = self._take_forms_of(last, files, ledger.log)
        if last != ExportInfo.from_index(ledger.index):
            ledger.adopt_export("profile")
        if files and not last:
            remarks = migrate_folder(ledger, files, self.encoding, self._named_sources)
        if self._is_new_export:
            self._require_same_field(ledger, last)
        return remarks

    def _take_forms_of(self, export: ExportInfo, files: ResultFiles, log: DecisionLog) -> list[str]:
        """The forms in the folder have the last export's ids, so they are read against that."""
        assert self.folder
        with warnings.catch_warnings(action="ignore"):
            tables = list(unread_tables(files, log, self.encoding))
        index = self.folder.read_export(export) if tables else None
        if not index:  # if it is damaged, this run mends that
            return []
        intake = Intake(Ledger(log, index))
        for table in tables:
            intake.take(table, is_named=False)
        return intake.remarks

    def _require_same_field(self, ledger: Ledger, last: ExportInfo | None) -> None:
        """Refuses an export that has no paper in common with the labelled one."""
        state = ledger.state()
        if state.labels or not state.waiting:
            return
        assert self.folder
        earlier = self.folder.read_export(last) if last else None
        if not (earlier and earlier.overlaps(ledger.index)):
            raise InputError(
                f"{self.folder.path} holds topics for other data than {self.dataset.name}; "
                "choose another --out"
            )

    @property
    def _named_sources(self) -> list[str]:
        return [table.source for table in self.tables]

    def _record(self) -> dict[str, Any]:
        return {
            "suggest": int(self.suggest),
            "command": self.command,
            "encoding": self.encoding,
            "sources": {source: str(Path(source).resolve()) for source in self.sources},
        }


def _warn_of_typos(dataset: Dataset, origins: Mapping[str, str]) -> None:
    """Warns of each topic in `origins` that is spelled nearly as one at least twice as common."""
    counts = known_topic_rows(dataset)["topic"].value_counts()
    for topic, count in counts.items():
        origin = origins.get(topic_key(topic))
        if not origin or topic == OTHER:
            continue
        commoner = counts.index[counts >= 2 * count]
        if meant := next((name for name in commoner if _are_alike(str(topic), name)), None):
            warn(
                f"{origin}: is {topic!r} a typo of {meant!r}? If so, correct it and give that "
                "file again with --topics. Until then, it is a topic of its own",
            )


def _are_alike(one: str, other: str) -> bool:
    one = one.casefold()
    other = other.casefold()
    numbering = r"\d+|\b(?:[a-z]|[ivx]+)$"  # "Phase II" and "Phase III" are meant to differ
    if re.sub(numbering, "", one) == re.sub(numbering, "", other):
        return False
    are_swapped = sorted(one) == sorted(other)
    return are_swapped or SequenceMatcher(None, one, other).ratio() >= TYPO_LIKENESS

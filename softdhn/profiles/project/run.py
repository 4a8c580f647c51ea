"""One run of `profile`: all that it is given goes into the log together, or none of it."""

import warnings
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from softdhn.data.dataset import Dataset
from softdhn.profiles.decisions.correcting import Correcting
from softdhn.profiles.decisions.exports import adopting, described, export_of, overlap
from softdhn.profiles.decisions.following import PaperIndex
from softdhn.profiles.decisions.forms import Given, unread_tables
from softdhn.profiles.decisions.given import GivenTable, checksum_of
from softdhn.profiles.decisions.intake import Intake
from softdhn.profiles.decisions.log import DATA, Log
from softdhn.profiles.decisions.migration import migrate
from softdhn.profiles.decisions.names import naming
from softdhn.profiles.decisions.options import Options
from softdhn.profiles.labelled import labelled
from softdhn.profiles.project.folder import ResultFolder
from softdhn.profiles.project.project import SUGGEST, Project
from softdhn.profiles.reports.result import Profiles
from softdhn.profiles.storage import Storage
from softdhn.profiles.summary import warn_of_typos
from softdhn.profiles.topics.discovery import discover
from softdhn.profiles.wording import Nouns
from softdhn.utils.errors import InputError, some_names, warn
from softdhn.utils.progress import working

OLD_FILES = "before-the-log"


@dataclass
class Run:
    """`encoding` is that of the tables of topics, and `inputs` are all the files that were read."""

    dataset: Dataset
    storage: Storage | None
    tables: Sequence[Given] = ()
    inputs: Sequence[Path] = ()
    encoding: str = "utf-8"
    suggest: int = SUGGEST
    command: str = ""
    options: Options = field(default_factory=Options)
    sources: Sequence[str] = ()  # as they are in the `command`
    remarks: list[str] = field(default_factory=list, init=False)
    _is_new_export: bool = field(default=False, init=False)

    def profiles(self) -> Profiles:
        if not self.storage:
            return self._result(self.recorded())
        self._try_in_memory()
        with self.storage.alone():
            profiles = self._result(project := self.recorded())
            with working("Writing"):
                return project._written(profiles, self.inputs)

    def recorded(self) -> Project:
        """The project with all of it on disk, before any fit. Only while alone in its folder."""
        if not (storage := self.storage):
            return self._decided(Log(None), "memory")
        project = self._decided(Log(storage.log), version := storage.store(self.dataset))
        storage.drop_datasets(but=version)
        return project

    def _result(self, project: Project) -> Profiles:
        """Topics are proposed when asked for, and again for a new export until there are names."""
        profiles = project._profiles(self.remarks)
        state = profiles._fitted.state
        is_due = self.options.discover or (self._is_new_export and not state.names)
        if is_due and (count := state.options.get("discover")):
            try:
                profiles.proposed_topics = discover(project.dataset, count, project.encoder)
            except InputError as error:
                if self.options.discover:
                    raise
                warn(f"no topics are proposed for this export: {error}")
        return profiles

    def _try_in_memory(self) -> None:
        """So that a mistake in a first run leaves nothing behind."""
        if self.storage and not self.storage.data.exists():
            with warnings.catch_warnings(action="ignore"):
                self._decided(Log(None), "memory")

    def _decided(self, log: Log, version: str) -> Project:
        index = PaperIndex(self.dataset, version)
        project = Project(log, index, self.storage if log.path else None)
        folder = ResultFolder(self.storage.folder) if self.storage else None
        with log.writing():
            export, remarks = export_of(log.decisions()), []
            if folder and export and export["version"] != version:
                remarks = self._take_forms_of_the_last_export(folder, log)
            if export != described(index):
                log.append([adopting(index, project.state())], "profile")
            if folder and not export:
                remarks = self._migrate(project, folder)
            self._is_new_export = export is None or export["version"] != version
            if self._is_new_export:
                self._require_the_same_field(project, export)

            before, intake = project.state(), Intake(project)
            log.append(self.options.drafts(before), "profile")
            if self.options.names is not None:
                project._append(naming(self.options.names, log.decisions(), before), "--names")
            given = [table.source for table in self.tables]
            for table in unread_tables(folder, log, self.encoding, given) if folder else ():
                intake.take(table, is_asked_for=False)
            for table in self.tables:
                intake.take(table)
            run = {"suggest": int(self.suggest), "command": self.command, "encoding": self.encoding}
            sources = {each: str(Path(each).resolve()) for each in self.sources}
            log.record("run", run | {"sources": sources})

        state = project.state()
        warn_of_typos(labelled(self.dataset, state), intake.origins)
        if kept := sum(label.decision <= before.revision for label in state.labels.values()):
            papers = Nouns.of(self.dataset).hyperedge.counted(kept)
            remarks.append(f"The topics of {papers} were kept from earlier runs in this folder.")
        self.remarks = [*remarks, *intake.remarks]
        if before.topics[:-1] and (new := [each for each in state.topics if not before.has(each)]):
            self.remarks.append(f"New topics: {some_names(new)}.")
        return project

    def _take_forms_of_the_last_export(self, folder: ResultFolder, log: Log) -> list[str]:
        """Their ids are that export's."""
        with warnings.catch_warnings(action="ignore"):
            tables = list(unread_tables(folder, log, self.encoding))
        if not (tables and (earlier := self._earlier(log))):
            return []
        intake = Intake(Correcting(log, earlier))
        for table in tables:
            intake.take(table, is_asked_for=False)
        return intake.remarks

    def _earlier(self, log: Log, export: dict | None = None) -> PaperIndex | None:
        assert self.storage
        with suppress(InputError):  # it is damaged, and this run mends that
            return self.storage.load(log, export)
        return None

    def _migrate(self, project: Project, folder: ResultFolder) -> list[str]:
        if not (known := list(folder.numbered("known_topics.csv").values())):
            return []
        log, edited = project._log, folder.edited("known_topics.csv")
        for file in edited:
            log.record("read", [file.name, checksum_of(file)])
        with warnings.catch_warnings(action="ignore"):
            given = [table.source for table in self.tables]
            tables = unread_tables(folder, log, self.encoding, given)
            forms = [each for each in tables if isinstance(each, GivenTable)]
        migrate(project, known[-1], forms, bool(edited), self.encoding)
        if not log.path:
            return []
        folder.keep_a_copy(place := log.path.with_name(DATA) / OLD_FILES)
        return [f"The labels are now kept in {log.path.name}. The old files are in {place}."]

    def _require_the_same_field(self, project: Project, export: dict | None) -> None:
        state = project.state()
        if state.labels or not state.waiting:
            return
        earlier = export and self._earlier(project._log, export)
        if not (earlier and overlap(earlier, project._index)):
            assert self.storage
            raise InputError(
                f"{self.storage.folder} holds topics for other data than {self.dataset.name}; "
                "choose another --out"
            )

"""`softdhn.Project`."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from softdhn.bibliography.importer import PathLike
from softdhn.data.dataset import Dataset
from softdhn.profiles.decisions import actions
from softdhn.profiles.decisions.history import history_table
from softdhn.profiles.decisions.intake import Intake
from softdhn.profiles.decisions.ledger import Ledger, current_export
from softdhn.profiles.decisions.log import Decision, DecisionLog, Draft
from softdhn.profiles.decisions.names import TopicNames, checked_names, topic_names
from softdhn.profiles.decisions.state import State
from softdhn.profiles.project.files import ResultFiles, unread_tables
from softdhn.profiles.project.folder import ProjectFolder
from softdhn.profiles.project.model import ProjectModel
from softdhn.profiles.project.submissions import PaperSource, Submissions
from softdhn.profiles.reports.result import Profiles
from softdhn.profiles.reports.roster import Roster
from softdhn.profiles.wording import as_strings
from softdhn.utils.errors import InputError

FROM_PYTHON = "Python"


class Project:
    """The folder that `softdhn.profile` writes: a dataset, a topic model and a log of decisions.

    Thread-safe. Several processes may open the same folder. A decision never waits for a refit.

    Each method that decides something returns the `Decision`, which is on disk by then, and takes
    two more keywords. `source` is shown in the history. A call with the `key` of an earlier one
    stores nothing, so a write that got no reply can be sent again.

    Attributes:
        ledger: The decisions, and what they add up to.
        folder: None for a project that is kept in memory.
        model: The topic model.

    Example:
        >>> from softdhn.profiles.example.project import example_project
        >>> project = example_project()  # your own comes from Project.open
        >>> project.label("2-s2.0-0040", "Sea ice", key="a").number
        22
        >>> project.label("2-s2.0-0040", "Sea ice", key="a").number
        22
    """

    def __init__(self, ledger: Ledger, folder: ProjectFolder | None = None) -> None:
        self.ledger = ledger
        self.folder = folder
        self.model = ProjectModel(ledger, folder)

    @classmethod
    def open(cls, path: PathLike) -> "Project":
        """Opens a project.

        Args:
            path: The folder that was `out` to `softdhn.profile`.

        Example:
            >>> import softdhn
            >>> from softdhn.profiles.example import generate
            >>> generate(authors=4, papers=5).export.to_csv("export.csv", index=False)
            >>> _ = softdhn.profile("export.csv", out="people", track="none")
            >>> softdhn.Project.open("people")
            <Project of export: 0 labels>
        """
        folder = ProjectFolder(Path(path).expanduser().absolute())
        log = DecisionLog(folder.log_path) if folder.log_path.is_file() else None
        if log and current_export(log.decisions()):
            return cls(Ledger(log, folder.read_current_export(log)), folder)
        advice = f"Run `softdhn profile` on your export with --out {path}"
        if (folder.path / "metrics.json").exists():  # it is from before there was a log
            raise InputError(f"{path} is not a project yet. {advice}; its labels will be kept")
        raise InputError(f"{path} is not a project. {advice}")

    def __repr__(self) -> str:
        return f"<Project of {self.dataset.name}: {len(self.state().labels):,} labels>"

    @property
    def path(self) -> Path:
        return self._require_folder().path

    @property
    def id(self) -> str:
        """A random id that tells this project's files from another's."""
        return self.ledger.log.id

    @property
    def dataset(self) -> Dataset:
        """The export with its people and institutions corrected, and without the labels."""
        return self.ledger.dataset

    @property
    def roster(self) -> Roster | None:
        """The people that `--roster` named, as they are found in the export."""
        return self.model.roster(self.state())

    @property
    def command(self) -> str:
        """The command line that repeats the last run. It is blank if there is none."""
        run = self.ledger.log.last_record("run", {})
        return self.folder.command_to_repeat(run) if self.folder else run.get("command", "")

    def state(self) -> State:
        """What the decisions add up to now: the `labels`, the `topics` and so on."""
        return self.ledger.state()

    def as_dataset(self) -> Dataset:
        """Gives all that the project knows now, for `softdhn.fit` or a `HypergraphDataModule`.

        Returns:
            The corrected export with its labels, and the topics' names for mix-dhn to read.

        Example:
            >>> from softdhn.profiles.example.project import example_project
            >>> example_project().as_dataset().hyperedge_topics.nnz
            20
        """
        if not self.folder:
            return self.model.dataset(self.state())
        self.folder.follow_export(self.ledger)
        path = self.folder.path.resolve()
        return replace(self.model.dataset(self.state()), name=path.name, source=str(path))

    def history(self) -> pd.DataFrame:
        """Lists every decision.

        Returns:
            A table with the oldest first: its `number`, `time`, `source` and `kind`, its paper's
            `hyperedge` and `title`, `what` it did, and whether it is `undone`.

        Example:
            >>> from softdhn.profiles.example.project import example_project
            >>> project = example_project()
            >>> _ = project.rename("Sea ice", "Floes")
            >>> project.history().iloc[-1][["source", "what", "undone"]].tolist()
            ['Python', 'renamed Sea ice to Floes', np.False_]
        """
        return history_table(self.ledger)

    def refit(self) -> Profiles:
        """Fits the model to every decision so far. No file is written.

        Returns:
            What `softdhn.profile` returns.

        Example:
            >>> from softdhn.profiles.example.project import example_project
            >>> project = example_project()
            >>> _ = project.label("2-s2.0-0040", "Sea ice")
            >>> int((project.refit().hyperedges["basis"] == "known").sum())
            21
        """
        return Profiles(self.model.refit(), command=self.command)

    def write(self) -> Profiles:
        """Takes in the tables that were edited in the folder, refits, and writes all its files.

        Returns:
            What `softdhn.profile` returns, with the paths of its `files`.

        Example:
            >>> import softdhn
            >>> from softdhn.profiles.example import generate
            >>> generate(authors=4, papers=5).export.to_csv("export.csv", index=False)
            >>> _ = softdhn.profile("export.csv", out="field", track="none")
            >>> project = softdhn.Project.open("field")
            >>> _ = project.label("2-s2.0-0001", "Sea ice")
            >>> project.write().files["known_topics.csv"].name
            'known_topics.csv'
        """
        folder = self._require_folder()
        with folder.lock():
            folder.follow_export(self.ledger)
            log = self.ledger.log
            encoding = log.last_record("run", {}).get("encoding", "utf-8")
            intake = Intake(self.ledger)
            for table in unread_tables(ResultFiles(folder.path), log, encoding):
                intake.take(table, is_named=False)
            profiles = Profiles(self.model.refit(), intake.remarks, self.command)
            self.model.write(profiles)
        return profiles

    def classify(self, new_papers: PaperSource, *, encoding: str | None = None) -> pd.DataFrame:
        """Gives topics to papers that are not in the project. Nothing of them is kept.

        Args:
            new_papers: Exports, or a table with `title`, `abstract` and perhaps `id` and `authors`.
            encoding: Of the files. Default: UTF-8.

        Returns:
            A row for each paper: `hyperedge`, `title`, `main_topic`, its `confidence`, and the
            probability of each topic.

        Example:
            >>> import pandas as pd
            >>> from softdhn.profiles.example.project import example_project
            >>> new = pd.DataFrame({"title": ["Melt ponds on thin sea ice"]})
            >>> list(example_project().classify(new))[:4]
            ['hyperedge', 'title', 'main_topic', 'confidence']
        """
        new = Submissions(new_papers, self.dataset, encoding)
        estimate, probabilities = self.model.classify(new)
        if not probabilities.shape[1]:
            raise InputError("the project has no topics yet; give it --names, or label some papers")
        return new.topic_table(probabilities, estimate.bin_names)

    def label(
        self,
        paper: str,
        topic: str | Iterable[str],
        *,
        title: str | None = None,
        source: str = FROM_PYTHON,
        key: str | None = None,
    ) -> Decision:
        """Gives a paper its topic, in place of any that it had.

        Args:
            paper: Its id, DOI or title.
            topic: One topic or several. They may be new.
            title: Beside an id, it finds the paper even if the rows were numbered anew.

        Example:
            >>> from softdhn.profiles.example.project import example_project
            >>> example_project().label("2-s2.0-0040", ["sea ice", "Tides"]).details["topics"]
            ['Sea ice', 'Tides']
        """
        return self._answer("label", paper, title, topic_names(topic), source, key)

    def take_back(
        self,
        paper: str,
        *,
        title: str | None = None,
        source: str = FROM_PYTHON,
        key: str | None = None,
    ) -> Decision:
        """Removes a paper's label. If the export gave it a topic, it has that again.

        Args:
            paper: Its id, DOI or title.
            title: As for `label`.

        Example:
            >>> from softdhn.profiles.example.project import example_project
            >>> project = example_project()
            >>> _ = project.take_back("2-s2.0-0001")
            >>> project
            <Project of example: 19 labels>
        """
        return self._answer("take back", paper, title, [], source, key)

    def skip(
        self,
        paper: str,
        *,
        title: str | None = None,
        source: str = FROM_PYTHON,
        key: str | None = None,
    ) -> Decision:
        """Keeps a paper from being suggested again.

        Args:
            paper: Its id, DOI or title.
            title: As for `label`.

        Example:
            >>> from softdhn.profiles.example.project import example_project
            >>> project = example_project()
            >>> _ = project.skip("2-s2.0-0040")
            >>> project.state().skipped
            {'2-s2.0-0040'}
        """
        return self._answer("skip", paper, title, [], source, key)

    def rename(
        self,
        old: str,
        new: str,
        *,
        description: str | None = None,
        source: str = FROM_PYTHON,
        key: str | None = None,
    ) -> Decision:
        """Gives a topic another name.

        Args:
            old: Its name now.
            new: A name that no other topic has.
            description: A new description, if it is to have one.

        Example:
            >>> from softdhn.profiles.example.project import example_project
            >>> project = example_project()
            >>> _ = project.rename("Sea ice", "Floes")
            >>> "Floes" in project.state().topics
            True
        """
        action = partial(actions.rename, old=old, new=new, description=description)
        return self.decide(action, source, key)

    def merge(
        self,
        topics: str | Iterable[str],
        into: str,
        *,
        source: str = FROM_PYTHON,
        key: str | None = None,
    ) -> Decision:
        """Gives all the papers of some topics one topic.

        Args:
            topics: One topic or several.
            into: A topic that exists, a new one, or "Other".

        Example:
            >>> from softdhn.profiles.example.project import example_project
            >>> project = example_project()
            >>> _ = project.merge("Sea ice", into="Other")
            >>> "Sea ice" in project.state().topics
            False
        """
        return self.decide(partial(actions.merge, topics=topics, into=into), source, key)

    def describe(
        self,
        topic: str | dict[str, str],
        description: str = "",
        *,
        with_encoder: bool = False,
        source: str = FROM_PYTHON,
        key: str | None = None,
    ) -> Decision:
        """Names one more topic, or describes one anew.

        Args:
            topic: Its name, or a dictionary of several names with their descriptions.
            description: Words or a sentence on what it is about.
            with_encoder: Asks for the default text encoder, as `set_names` does.

        Example:
            >>> from softdhn.profiles.example.project import example_project
            >>> project = example_project()
            >>> _ = project.describe("Tides", "tidal mixing, estuaries")
            >>> project.state().names
            {'Tides': 'tidal mixing, estuaries'}
        """
        names = checked_names(topic if isinstance(topic, dict) else {topic: description})
        action = partial(actions.describe, descriptions=names, with_encoder=with_encoder)
        return self.decide(action, source, key)

    def set_names(
        self, names: TopicNames, *, source: str = FROM_PYTHON, key: str | None = None
    ) -> Decision:
        """Replaces the named topics and their descriptions. No label changes.

        The next refit downloads the default text encoder, unless the project was given one.

        Args:
            names: A list, a dictionary of descriptions, or a table with `topic` and `description`.

        Example:
            >>> from softdhn.profiles.example.project import example_project
            >>> project = example_project()
            >>> _ = project.set_names(["Sea ice", "Tides"])
            >>> project.state().names
            {'Sea ice': '', 'Tides': ''}
        """
        action = partial(actions.set_names, descriptions=checked_names(names))
        return self.decide(action, source, key)

    def join(
        self, person: str, other: str, *, source: str = FROM_PYTHON, key: str | None = None
    ) -> Decision:
        """Makes two people one.

        Args:
            person: An id, an ORCID or a name.
            other: Likewise.

        Example:
            >>> from softdhn.profiles.example.project import example_project
            >>> project = example_project()
            >>> _ = project.join("1", "13")
            >>> len(project.dataset.vertices)
            23
        """
        return self._correct("people", [True, str(person), str(other)], source, key)

    def keep_apart(
        self, person: str, other: str, *, source: str = FROM_PYTHON, key: str | None = None
    ) -> Decision:
        """Says that two people, or two spellings that were taken for one, are not the same.

        Args:
            person: An id, an ORCID or a name.
            other: Likewise.

        Example:
            >>> from softdhn.profiles.example.project import example_project
            >>> example_project().keep_apart("1", "13").details["sentence"]
            'kept Kelarbek, José apart from Ulrin, Sana'
        """
        return self._correct("people", [False, str(person), str(other)], source, key)

    def part(
        self,
        person: str,
        papers: str | Iterable[str],
        *,
        source: str = FROM_PYTHON,
        key: str | None = None,
    ) -> Decision:
        """Gives some of a person's papers to a namesake.

        Args:
            person: An id, an ORCID or a name.
            papers: One or several, each by its id, DOI or title.

        Example:
            >>> from softdhn.profiles.example.project import example_project
            >>> project = example_project()
            >>> _ = project.part("1", "2-s2.0-0001")
            >>> len(project.dataset.vertices)
            25
        """
        listed = " | ".join(as_strings(papers))
        if not listed:
            raise InputError(f"give the papers to part from {person!r}")
        return self._correct("people", [False, str(person), "", listed], source, key)

    def join_institutions(
        self, names: Iterable[str], *, source: str = FROM_PYTHON, key: str | None = None
    ) -> Decision:
        """Counts several institutions as one.

        Args:
            names: Their names or spellings. They all get the last, which may be new.

        Example:
            >>> from softdhn.profiles.example.project import example_project
            >>> project = example_project()
            >>> _ = project.join_institutions(["Varn Institute", "University of Ennor"])
            >>> sorted(project.refit().institutions["institution"])
            ['Sella University', 'University of Ennor']
        """
        return self._correct("institutions", [True, *as_strings(names)], source, key)

    def part_institutions(
        self, names: str | Iterable[str], *, source: str = FROM_PYTHON, key: str | None = None
    ) -> Decision:
        """Makes a spelling an institution of its own.

        Args:
            names: The spelling, and perhaps after it the institution that it is to leave.

        Example:
            >>> from softdhn.profiles.example.project import example_project
            >>> project = example_project()
            >>> _ = project.join_institutions(["Varn Institute", "University of Ennor"])
            >>> _ = project.part_institutions("Varn Institute")
            >>> len(project.refit().institutions)
            3
        """
        return self._correct("institutions", [False, *as_strings(names)], source, key)

    def undo(
        self, number: int | None = None, *, source: str = FROM_PYTHON, key: str | None = None
    ) -> Decision:
        """Undoes a decision, as if it had never been made. Undoing an undo redoes.

        Args:
            number: From `history`. Default: the last action, such as all the rows of a file.

        Example:
            >>> from softdhn.profiles.example.project import example_project
            >>> project = example_project()
            >>> merger = project.merge("Sea ice", into="Other")
            >>> _ = project.undo(merger.number)
            >>> "Sea ice" in project.state().topics
            True
        """
        return self.decide(partial(actions.undo, number=number), source, key)

    def decide(
        self, action: Callable[[Ledger], Draft | Decision], source: str, key: str | None
    ) -> Decision:
        """Stores what one of `decisions.actions` drafts. The methods above all come here."""
        if self.folder:
            self.folder.follow_export(self.ledger)
        return self.ledger.decide(action, source, key)

    def _answer(
        self,
        kind: str,
        paper: str,
        title: str | None,
        topics: list[str],
        source: str,
        key: str | None,
    ) -> Decision:
        def action(ledger: Ledger) -> Draft:
            return actions.answer(ledger, kind, paper, title, topics, self.model.is_suggested)

        return self.decide(action, source, key)

    def _correct(self, kind: str, row: list[Any], source: str, key: str | None) -> Decision:
        return self.decide(partial(actions.correct, kind=kind, row=row), source, key)

    def _require_folder(self) -> ProjectFolder:
        if not self.folder:
            raise InputError("this project is kept in memory, and has no folder")
        return self.folder

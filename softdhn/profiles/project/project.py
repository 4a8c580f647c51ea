"""`softdhn.Project`."""

import os
import threading
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from softdhn.data.dataset import Dataset
from softdhn.data.encoders.hub import default_encoder
from softdhn.data.encoders.sentences import NO_ENCODER, SentenceEncoder
from softdhn.profiles.audit import Asked, worked_through
from softdhn.profiles.decisions.correcting import Correcting
from softdhn.profiles.decisions.edited_view import known_topics_view
from softdhn.profiles.decisions.exports import export_of
from softdhn.profiles.decisions.following import PaperIndex
from softdhn.profiles.decisions.forms import unread_tables
from softdhn.profiles.decisions.intake import Intake
from softdhn.profiles.decisions.log import Log
from softdhn.profiles.decisions.options import encoder_name
from softdhn.profiles.decisions.state import State
from softdhn.profiles.estimators import Learner
from softdhn.profiles.estimators.topic_model.curve import Curve
from softdhn.profiles.labelled import labelled
from softdhn.profiles.project.folder import ResultFolder
from softdhn.profiles.project.submissions import Papers, Submissions
from softdhn.profiles.reports.result import Fitted, Profiles
from softdhn.profiles.reports.roster import Roster
from softdhn.profiles.storage import Storage
from softdhn.profiles.topics.estimate import Estimate
from softdhn.profiles.views import writers
from softdhn.utils.errors import InputError

SUGGEST = 50


class Project(Correcting):
    """The folder that `softdhn.profile` writes: a dataset, a model, and a log of decisions.

    Threads may share one, and processes its folder. A decision never waits for a refit.

    Attributes:
        latest: The result of the last `refit`, if there was one.
    """

    def __init__(self, log: Log, index: PaperIndex, storage: Storage | None) -> None:
        super().__init__(log, index)
        self._storage, self._fitting = storage, threading.RLock()
        self._learner: Learner | None = None
        self._encoders: dict[str, SentenceEncoder | None] = {}
        self._found_roster: tuple[Dataset, Roster] | None = None
        self.latest: Fitted | None = None

    @classmethod
    def open(cls, path: str | os.PathLike[str]) -> "Project":
        storage = Storage(Path(path).expanduser().absolute())
        log = Log(storage.log) if storage.log.is_file() else None
        if not (log and export_of(log.decisions())):
            is_older = (storage.folder / "metrics.json").exists()
            raise InputError(
                f"{path} is not a project{' yet' * is_older}. Run `softdhn profile` on your export "
                f"with --out {path}" + "; its labels will be kept" * is_older
            )
        return cls(log, storage.load(log), storage)

    def __repr__(self) -> str:
        return f"<Project of {self.dataset.name}: {len(self.state().labels):,} labels>"

    @property
    def path(self) -> Path:
        assert self._storage, "it is kept in memory only"
        return self._storage.folder

    @property
    def id(self) -> str:
        return self._log.id

    @property
    def roster(self) -> Roster | None:
        """The people that `--roster` named, as they are found in this export."""
        return self._roster_of(state := self.state(), self._as_corrected(state).people.dataset)

    @property
    def encoder(self) -> SentenceEncoder | None:
        """The one that reads the texts, or None for words alone."""
        state = self.state()
        name = encoder_name(self.decisions(), state)
        if name != NO_ENCODER and "encoder" not in state.options:
            name = self.default_encoder()
        if name not in self._encoders:
            self._encoders[name] = SentenceEncoder.named(name)
        return self._encoders[name]

    @property
    def command(self) -> str:
        """The command line of the last run, to run it again."""
        run = self._last_run()
        return self._storage.command(run) if self._storage else run.get("command", "")

    def default_encoder(self, new_texts: Sequence[str] = ()) -> str:
        """The name of the encoder that reads the languages of its papers, its topics and those."""
        names = ". ".join(f"{name}. {more}" for name, more in self.state().names.items())
        return default_encoder(self.dataset.hyperedge_attributes.text, [names], new_texts)

    def refit(self) -> Profiles:
        """The profiles that follow from every decision so far. No file is written."""
        return self._profiles()

    def write(self) -> Profiles:
        """Takes in the tables that were edited in the folder, refits, and writes all its files."""
        assert self._storage
        with self._storage.alone():
            self._follow_the_export()
            intake = Intake(self)
            encoding = self._last_run().get("encoding", "utf-8")
            for table in unread_tables(ResultFolder(self.path), self._log, encoding):
                intake.take(table, is_asked_for=False)
            return self._written(self._profiles(intake.remarks))

    def classify(self, new_papers: Papers, *, encoding: str | None = None) -> pd.DataFrame:
        """The topics of papers that are not in the project. Nothing of them is kept.

        Args:
            new_papers: Exports, or a table with `title`, `abstract` and perhaps `id` and `authors`.
        """
        estimate, chances = self._chances(new := Submissions(new_papers, self.dataset, encoding))
        if not chances.shape[1]:
            raise InputError("the project has no topics yet; give it --names, or label some papers")
        return new.topic_table(chances, estimate.bin_names)

    def _chances(self, new: Submissions) -> tuple[Estimate, np.ndarray]:
        with self._fitting:
            estimate = self._profiles()._fitted.estimate
            assert self._learner
            return estimate, new.chances(self._learner, estimate)

    def _profiles(self, remarks: Sequence[str] = ()) -> Profiles:
        with self._fitting:
            self._follow_the_export()
            state = self.state()
            if not (self.latest and self.latest.revision == state.revision):
                self.latest = self._fitted(state)
            fitted = self.latest
        return Profiles(fitted, remarks, self.command)

    def _fitted(self, state: State) -> Fitted:
        corrected, encoder, last = self._as_corrected(state), self.encoder, self._learner
        dataset = corrected.people.dataset  # a model sees no institutions
        if not (last and last.dataset is dataset and last.encoder is encoder):
            load = partial(Learner.load, self._storage.data) if self._storage else Learner
            self._learner = load(dataset, encoder)
        assert self._learner
        known = labelled(corrected.dataset, state)
        estimate = self._learner.estimate(known, state.names or None, self._asked(state))
        if estimate.audit.needs_sample and not self._storage:
            advice = "Give `out`, so that the project can tell those from the ones that you chose."
            trust = estimate.trust._replace(details=(*estimate.trust.details, advice))
            estimate = replace(estimate, trust=trust)
        suggest, roster = self._last_run().get("suggest", SUGGEST), self._roster_of(state, dataset)
        return Fitted(estimate, state, suggest, roster, corrected.people)

    def _roster_of(self, state: State, dataset: Dataset) -> Roster | None:
        if not (entries := state.options.get("roster")):
            return None
        last = self._found_roster
        if not (last and last[0] is dataset and last[1].entries == entries):
            self._found_roster = last = dataset, Roster.of(entries, dataset)
        return last[1]

    def _curve(self, fitted: Fitted) -> Curve:
        """The accuracy as the labels came."""
        assert self._learner
        labels = fitted.state.labels
        order = sorted(labels, key=lambda paper: labels[paper].decision)
        return self._learner.curve(fitted.estimate, order, self._asked(fitted.state))

    def _written(self, profiles: Profiles, inputs: Sequence[Path] = ()) -> Profiles:
        """Only while this process is alone in the folder."""
        assert self._storage
        folder, state = ResultFolder(self.path, inputs), profiles._fitted.state
        if form := profiles.to_label["hyperedge"].tolist():
            self._log.record("form", form)
        name = folder.names["known_topics.csv"]
        more = {
            "known_topics.csv": known_topics_view(name, self._log, state, self._suggested(state))
        }
        profiles.files = folder.write(writers(profiles, more, self._log))
        with self._fitting:
            assert self._learner
            self._learner.save(self._storage.data)
        return profiles

    def _follow_the_export(self) -> None:
        export = export_of(self.decisions())
        if self._storage and export and export["version"] != self._index.export:
            self._index = self._storage.load(self._log)

    def _last_run(self) -> dict:
        return next(reversed(self._log.records("run").values()), {})

    def _is_suggested(self, hyperedge: object) -> bool:
        if self.latest is None:
            return False
        asked = self.latest.asked.tolist()
        if self.latest.is_listed:  # the live page, unlike a table, lets nobody pick and choose
            asked = list(worked_through(asked, {str(hyperedge), *_answered(self.state())}))
        return hyperedge in asked

    def _asked(self, state: State) -> Asked:
        """What was suggested from an earlier export says nothing of the papers that came since."""
        decisions = self.decisions()
        of_this_export = {
            hyperedge
            for hyperedge, label in state.labels.items()
            if (paper := decisions[label.decision - 1].paper) and paper.export == self._index.export
        }
        return Asked(self._suggested(state) & of_this_export, state.skipped)

    def _suggested(self, state: State) -> set[str]:
        """The hyperedges that were next on a form, or on the page, when they got their label."""
        answered = _answered(state)
        lists = [worked_through(form, answered) for form in self._log.records("form").values()]
        lists += self._log.records("suggested").values()
        flagged = (
            each for each in self.decisions()[: state.revision] if "suggested" in each.details
        )
        places = [state.places[each.number] for each in flagged]
        return {each for own in (*lists, places) for each in own if isinstance(each, str)}


def _answered(state: State) -> set[str]:
    return state.labels.keys() | state.skipped

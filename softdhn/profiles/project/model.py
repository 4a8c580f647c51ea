"""A project's topic model, which follows its decisions."""

import threading
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from softdhn.data.dataset import Dataset
from softdhn.data.encoders.hub import default_encoder
from softdhn.data.encoders.sentences import NO_ENCODER, SentenceEncoder
from softdhn.models.checkpoint import Checkpoint, read_checkpoint
from softdhn.models.model import Model
from softdhn.models.options import dotted
from softdhn.models.settings import Settings
from softdhn.profiles.decisions.corrections import with_labels
from softdhn.profiles.decisions.known_topics import record_view
from softdhn.profiles.decisions.ledger import Ledger
from softdhn.profiles.decisions.log import Draft
from softdhn.profiles.decisions.state import PaperRef, State
from softdhn.profiles.project.files import ResultFiles, result_writers
from softdhn.profiles.project.folder import ProjectFolder
from softdhn.profiles.project.submissions import Submissions
from softdhn.profiles.reports.result import Profiles, Snapshot
from softdhn.profiles.reports.roster import Roster
from softdhn.profiles.topics.accuracy import LearningCurve
from softdhn.profiles.topics.estimate import Estimate
from softdhn.profiles.topics.labels import Asked, answered_in_order
from softdhn.profiles.topics.learner import Learner
from softdhn.profiles.topics.tuned import Tuned, project_settings
from softdhn.utils.errors import InputError

DEFAULT_SUGGEST = 50  # papers
WRITTEN_AT = "softdhn_written_at"  # the checkpoint's entry that says which decisions it followed


class ProjectModel:
    """Fits the model to a ledger's state, and keeps the result until the next decision.

    Thread-safe. One fit runs at a time, and no decision waits for it.

    Args:
        folder: None for a project that is kept in memory.
    """

    def __init__(self, ledger: Ledger, folder: ProjectFolder | None) -> None:
        self._ledger = ledger
        self._folder = folder
        self._lock = threading.RLock()
        self._learner: Learner | None = None
        self._latest: Snapshot | None = None
        self._encoders: dict[str, SentenceEncoder | None] = {}
        self._last_roster: tuple[Dataset, Roster] | None = None

    def refit(self) -> Snapshot:
        """The result of every decision so far."""
        with self._lock:
            if self._folder:
                self._folder.follow_export(self._ledger)
            state = self._ledger.state()
            if not (self._latest and self._latest.revision == state.revision):
                self._latest = self._fit(state)
            return self._latest

    def classify(self, new: Submissions) -> tuple[Estimate, np.ndarray]:
        """The project's estimate, and new papers × its topics. There may be no topics."""
        with self._lock:
            snapshot = self.refit()
            estimate = snapshot.estimate
            if estimate.hyperedge_shares is None:
                return estimate, np.zeros((len(new), 0), np.float32)
            assert self._learner
            settings = settings_in(snapshot.state)
            return estimate, self._learner.classify(estimate, new.for_model(), settings)

    def dataset(self, state: State) -> Dataset:
        """The corrected export with the labels and names of a state, as a model learns from it."""
        with self._lock:
            learner = self._learner_for(state)
            dataset, _ = learner.briefed(self._labelled(state), state.names, self._asked(state))
        return dataset

    def written(self, options: Mapping[str, Any]) -> Model:
        """The model that made the files, with the dataset that it had then, and those `options`."""
        assert self._folder
        with self._lock:
            # A project that an earlier release wrote has no such record.
            state = self._ledger.state_at(self._ledger.log.last_record("written"))
            checkpoint = self._saved_for(state) or self._fitted_for(state)
            model = Model.from_checkpoint(checkpoint, options)
            if not dotted(options).get("data.dataset"):
                model.dataset = self._labelled(state)  # the checkpoint has the rest
        return model

    def judge_config(self) -> str | None:
        """Decides anew whether the remembered config is used, and says so, if there is one."""
        state = self._ledger.state()
        config = state.options.get("config")
        if not config:
            return None
        tuned = Tuned(**config)
        with self._lock:
            learner = self._learner_for(state)
            verdict = learner.judge(tuned, self._labelled(state), state.names, self._asked(state))
        used = tuned.options if verdict.is_gain else {}
        if used != state.options.get("settings", {}):
            sentence = "took the tuned settings" if used else "went back to the preset's settings"
            details = {"name": "settings", "value": used, "sentence": sentence}
            self._ledger.log.append([Draft("option", details)], "profile")
        return verdict.sentence

    def learning_curve(self, snapshot: Snapshot) -> LearningCurve:
        assert self._learner
        labels = snapshot.state.labels
        oldest_first = sorted(labels, key=lambda paper: labels[paper].decision)
        return self._learner.curve(snapshot.estimate, oldest_first, self._asked(snapshot.state))

    def write(self, profiles: Profiles, inputs: Sequence[Path] = ()) -> None:
        """Writes a result's files, and the model for later. The folder must be locked."""
        assert self._folder
        log = self._ledger.log
        state = profiles.snapshot.state
        files = ResultFiles(self._folder.path, inputs)
        if form := profiles.to_label["hyperedge"].tolist():
            log.record("form", form)
        labels = record_view(files.names["known_topics.csv"], log, state, self._suggested(state))
        profiles.files = files.write(result_writers(profiles, labels, log.id))
        log.record("written", state.revision)
        with self._lock:
            assert self._learner
            content = self._learner.checkpoint_content(profiles.snapshot.estimate)
        self._folder.save_checkpoint(content and content | {WRITTEN_AT: self._stamp(state)})

    def roster(self, state: State) -> Roster | None:
        """The people that `--roster` named, as they are found in the export."""
        entries = state.options.get("roster")
        if not entries:
            return None
        dataset = self._ledger.corrected(state).people.dataset
        last = self._last_roster
        if not (last and last[0] is dataset and last[1].entries == entries):
            last = self._last_roster = dataset, Roster.from_entries(entries, dataset)
        return last[1]

    @property
    def encoder(self) -> SentenceEncoder | None:
        """The encoder that reads the texts, or None for words alone."""
        state = self._ledger.state()
        if "encoder" in state.options:
            name = state.options["encoder"]
        else:
            name = self.default_encoder() if self._needs_encoder(state) else NO_ENCODER
        if name not in self._encoders:
            self._encoders[name] = SentenceEncoder.named(name)
        return self._encoders[name]

    def default_encoder(self, new_texts: Sequence[str] = ()) -> str:
        """The name of an encoder for the languages of the papers, the topics and `new_texts`."""
        descriptions = self._ledger.state().names.items()
        names = ". ".join(f"{name}. {description}" for name, description in descriptions)
        return default_encoder(self._ledger.dataset.hyperedge_attributes.text, [names], new_texts)

    def may_offer_encoder(self, state: State) -> bool:
        """Whether it reads by words alone only because the user has not asked for more."""
        has_text = self._ledger.index.dataset.hyperedge_attributes.text is not None
        return has_text and "encoder" not in state.options and not self._needs_encoder(state)

    def is_suggested(self, paper: PaperRef) -> bool:
        """Whether an answer on this paper now would be one that the latest fit asked for."""
        latest = self._latest
        if latest is None:
            return False
        suggestions: Sequence[str] = latest.shown_suggestions
        if latest.was_form_shown:  # the live page, unlike a table, lets nobody pick and choose
            answered = self._ledger.state().answered | {str(paper)}
            suggestions = answered_in_order(suggestions, answered)
        return paper in suggestions

    def _learner_for(self, state: State) -> Learner:
        dataset = self._ledger.corrected(state).people.dataset  # the model sees no institutions
        encoder = self.encoder
        learner = self._learner
        if not (learner and learner.dataset is dataset and learner.encoder is encoder):
            checkpoint = self._folder.checkpoint if self._folder else None
            learner = self._learner = Learner(dataset, encoder, checkpoint)
        return learner

    def _labelled(self, state: State) -> Dataset:
        return with_labels(self._ledger.corrected(state).dataset, state)

    def _estimate(self, state: State, settings: Settings) -> Estimate:
        with self._lock:
            learner = self._learner_for(state)
            return learner.estimate(
                self._labelled(state), state.names, self._asked(state), settings
            )

    def _stamp(self, state: State) -> str:
        """Tells a state from any other, even one of a log that was replaced by its backup."""
        return f"{state.revision} {self._ledger.log.decisions()[state.revision - 1].time}"

    def _saved_for(self, state: State) -> Checkpoint | None:
        assert self._folder
        with suppress(InputError):
            content = read_checkpoint(self._folder.checkpoint)
            checkpoint = Checkpoint.from_content(content, str(self._folder.path))
            if content.get(WRITTEN_AT) == self._stamp(state):
                return checkpoint
        return None

    def _fitted_for(self, state: State) -> Checkpoint:
        assert self._folder
        settings = settings_in(state)
        estimate = self._estimate(state, settings)
        topic_model = self._learner_for(state).topic_model(estimate, settings)
        model = topic_model.as_model() if topic_model else estimate.model
        if not isinstance(model, Model):
            raise InputError(
                f"{self._folder.path} has no model, as nothing was inferred there. "
                f"{estimate.trust.basis}"
            )
        return Checkpoint.from_content(model.checkpoint_content(), str(self._folder.path))

    def _fit(self, state: State) -> Snapshot:
        export = self._ledger.corrected(state)
        estimate = self._estimate(state, settings_in(state))
        if estimate.audit.needs_sample and not self._folder:
            advice = "Give `out`, so that the project can tell those from the ones that you chose."
            trust = estimate.trust._replace(details=(*estimate.trust.details, advice))
            estimate = replace(estimate, trust=trust)
        suggest = self._ledger.log.last_record("run", {}).get("suggest", DEFAULT_SUGGEST)
        return Snapshot(estimate, state, suggest, self.roster(state), export.people)

    def _needs_encoder(self, state: State) -> bool:
        """Only a list of names, or a wish for proposals, asks for one and so for a download."""
        has_list = any(
            decision.kind == "names" or "with_encoder" in decision.details
            for decision in self._ledger.log.decisions()
            if decision.number not in state.undone
        )
        return bool((state.names and has_list) or state.options.get("discover"))

    def _asked(self, state: State) -> Asked:
        """What was suggested from an earlier export says nothing of the papers that came since."""
        decisions = self._ledger.log.decisions()
        of_this_export = set()
        for hyperedge, label in state.labels.items():
            paper = decisions[label.decision - 1].paper
            if paper and paper.export == self._ledger.index.export:
                of_this_export.add(hyperedge)
        return Asked(self._suggested(state) & of_this_export, state.skipped)

    def _suggested(self, state: State) -> set[str]:
        """The hyperedges that were next on a form, or on the page, when they got their label."""
        log = self._ledger.log
        answered = state.answered
        papers: list[PaperRef] = []
        for form in log.records("form").values():
            papers += answered_in_order(form, answered)
        for listed in log.records("suggested").values():
            papers += listed
        for decision in log.decisions()[: state.revision]:
            if "suggested" in decision.details:
                papers.append(state.refs[decision.number])
        return {paper for paper in papers if isinstance(paper, str)}


def settings_in(state: State) -> Settings:
    """The tuned settings, if they were last judged a gain, or else the preset's."""
    options = state.options.get("settings")
    return (
        Tuned(options, []).settings if options and state.options["config"] else project_settings()
    )

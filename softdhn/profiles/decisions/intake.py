"""From the user's tables of topics to decisions, and what to tell them about it."""

from collections import Counter
from collections.abc import Callable, Iterable
from functools import lru_cache
from pathlib import Path

import pandas as pd

from softdhn.bibliography.topics import OTHER, TopicRow, merge_spellings, topic_key, topic_rows
from softdhn.profiles.decisions.answers import Answer, answers_in
from softdhn.profiles.decisions.correcting import Correcting, GivenCorrections
from softdhn.profiles.decisions.edited_view import edits_of_view
from softdhn.profiles.decisions.forms import Given
from softdhn.profiles.decisions.given import GivenTable
from softdhn.profiles.decisions.once import Said, new_answers, said_by_source
from softdhn.utils.errors import InputError, some_names, warn

MANY_BLANK, BLANK_SHARE = 10, 1 / 3  # more than a few hard papers would explain
BLANK_ADVICE = f"Answer {OTHER} for those that are in none of your topics."
WHOLE_EXPORT = 0.9  # a table that lists this share of the papers is no sample of them


class Intake:
    """Takes in the tables of one run.

    Attributes:
        remarks: For the summary.
        origins: The file and row in which each topic was last written.
    """

    def __init__(self, ledger: Correcting) -> None:
        self._ledger, self._log = ledger, ledger._log
        self.remarks: list[str] = []
        self.origins: dict[str, str] = {}

    def take(self, given: Given, is_asked_for: bool = True) -> None:
        if isinstance(given, GivenCorrections):
            self.remarks += self._ledger._take_corrections(given, is_asked_for)
            return
        with self._log.writing():
            state, index = self._ledger.state(), self._ledger._index
            said = said_by_source(self._log.decisions(), state)
            # In the page's file, a topic was chosen on purpose, even one that is called "?".
            is_typed = "answered" in given.table
            rows = topic_rows(given.table, index.finder, lambda name: is_typed or state.has(name))
            self._remark_on_placeholders(given, rows)
            if view := edits_of_view(given, rows, self._log, state, index, said):
                source, new = view
            else:
                source, new = given.source, self._new_answers(given, rows, said, is_asked_for)
            self._warn_of_unmatched(given, [each for each in new if each.place is None])
            self._apply(given, [each for each in new if each.place], source)
            self._log.record("read", [given.source, given.checksum])

    def _new_answers(
        self, given: GivenTable, rows: list[TopicRow], said: dict[str, Said], is_asked_for: bool
    ) -> list[Answer]:
        origin, state = given.table.origin, self._ledger.state()
        own = said.get(given.source, Said())
        every = answers_in(given, ((row, own.places_of(row)) for row in rows), self._log.id)
        answers = [each for each in every if each.kind != "blank"]
        answers += self._meant_by_blanks(given, every, own)
        if not answers and is_asked_for:
            warn(f"the `topic` column of {origin} is blank. Fill it in, and save the file")
        new = new_answers(answers, given.source, said, state)
        if is_asked_for and new and len(new) == len(answers) and not any(e.place for e in new):
            raise InputError(
                f"no row of {origin} fits anything in {self._ledger._index.dataset.name} by id, "
                f"DOI or title; its first names {_shown(new[0])}"
            )
        if outdated := sum(
            _keys(map(state.meant, each.topics)) != _keys(state.topics_of(each.place))
            for each in set(answers) - set(new)
            if each.place and each.topics and not each.time
        ):
            self.remarks.append(
                f"Rows of {origin} that were applied before and changed since: {outdated:,}. "
                "The later decisions stand."
            )
        # The rows after the last answer were not reached.
        reached = max((place for place, each in enumerate(every, 1) if each.topics), default=0)
        blank = sum(each.kind == "blank" for each in every[:reached])
        if any(each.topics for each in new) and blank >= max(MANY_BLANK, BLANK_SHARE * reached):
            self.remarks.append(f"{blank:,} rows of {origin} are blank. {BLANK_ADVICE}")
        return new

    def _meant_by_blanks(self, given: GivenTable, every: list[Answer], own: Said) -> list[Answer]:
        """In a form, a cleared answer is taken back. In any sample of the papers, a row that is
        blank or deleted is skipped if a later one is answered."""
        table, state = given.table, self._ledger.state()
        is_form = "guess" in table or Path(given.source).name.startswith("to_label")
        is_sample = len(every) < WHOLE_EXPORT * len(self._ledger._index.dataset.hyperedges)
        if "known_as" in table or "answered" in table or not (is_form or is_sample):
            return []
        listed = self._as_the_form_was_written(every) if is_form else every
        last = max((place for place, each in enumerate(listed) if each.topics), default=0)
        meant = []
        for place, each in enumerate(listed):
            if each.kind == "blank" and isinstance(each.place, str):
                label, before = state.labels.get(each.place), own.last.get(each.place)
                is_cleared = is_form and each.row and label and label.source == given.source
                if is_cleared:
                    meant.append(each._replace(kind="take back"))
                elif place < last and not (label or before):
                    meant.append(each._replace(kind="skip"))
        return meant

    def _as_the_form_was_written(self, every: list[Answer]) -> list[Answer]:
        """However it has been sorted since, and with a blank for each row that was deleted."""
        rows = {each.name.partition("\n")[0]: each for each in every}
        forms = [form for form in self._log.records("form").values() if rows.keys() <= set(form)]
        if not forms:
            return every
        hyperedges = self._ledger._index.dataset.hyperedges
        return [
            rows.get(name) or Answer(name if name in hyperedges else None, name, "blank")
            for name in min(reversed(forms), key=len)
        ]

    def _remark_on_placeholders(self, given: GivenTable, rows: list[TopicRow]) -> None:
        if marked := [row.placeholder for row in rows if row.placeholder]:
            self.remarks.append(
                f"Rows of {given.table.origin} that count as blank, for a topic such as "
                f"{marked[0]!r}: {len(marked):,}. If that is a topic, list it in --names."
            )

    def _apply(self, given: GivenTable, answers: list[Answer], source: str) -> None:
        state, index = self._ledger.state(), self._ledger._index
        spelled = _commonest_spelling(topic for each in answers for topic in each.topics)
        state_at = lru_cache(maxsize=1)(self._ledger._state_at)  # or each row would read the log
        drafts = [
            each._replace(topics=tuple(map(spelled, each.topics))).draft(
                state, index, state_at(each.seen)
            )
            for each in answers
        ]
        self._ledger._append(drafts, source)
        undone = self._ledger.state().undone
        changes: Counter[str] = Counter()
        for answer, (kind, details, _) in zip(answers, drafts, strict=True):
            if kind in ("skip", "undo"):
                changes["undone"] += len(details.get("undoes", ()))
                continue
            row = f"{given.table.origin}, row {answer.row}"
            self.origins |= dict.fromkeys(map(topic_key, details["topics"]), row)
            if not undone.issuperset(details.get("yields_to", ())):
                changes["older than a decision that stands"] += 1
            elif _keys(details["topics"]) != _keys(details["replaced"]):
                verb = "changed" if details["topics"] else "taken back"
                changes[verb if details["replaced"] else "new"] += 1
        if changes := +changes:  # without the zeros
            listed = some_names([f"{count:,} {what}" for what, count in changes.items()])
            self.remarks.append(f"Labels from {given.table.origin}: {listed}.")

    def _warn_of_unmatched(self, given: GivenTable, answers: list[Answer]) -> None:
        if answers:
            warn(
                f"{given.table.origin}: rows that fit no one hyperedge by id, DOI or title are "
                f"ignored: {len(answers):,}, such as row {answers[0].row}, {_shown(answers[0])}"
            )


def _commonest_spelling(topics: Iterable[str]) -> Callable[[str], str]:
    written = pd.DataFrame({"topic": list(topics)}, dtype=str).reset_index()
    kept = merge_spellings(written, [])["topic"] if len(written) else []
    return dict(zip(written["topic"], kept, strict=True)).__getitem__


def _keys(topics: Iterable[str]) -> set[str]:
    return set(map(topic_key, topics))


def _shown(answer: Answer) -> str:
    return repr(answer.name.partition("\n")[0][:80])

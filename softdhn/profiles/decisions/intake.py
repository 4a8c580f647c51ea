"""Turning the user's tables into decisions, and telling them what that changed."""

from collections import Counter
from collections.abc import Iterable, Sequence
from functools import lru_cache
from pathlib import Path

import pandas as pd

from softdhn.bibliography.authors.corrections import AbsentError
from softdhn.bibliography.topics import OTHER, TopicRow, merge_spellings, topic_key, topic_rows
from softdhn.profiles.decisions.answers import (
    Answer,
    SourceHistory,
    new_answers,
    read_answers,
    source_histories,
)
from softdhn.profiles.decisions.known_topics import edits_of_view
from softdhn.profiles.decisions.ledger import Ledger
from softdhn.profiles.decisions.log import Decision, Draft
from softdhn.profiles.decisions.state import is_overruled
from softdhn.profiles.decisions.user_files import CorrectionTable, TopicTable, UserTable
from softdhn.utils.errors import InputError, some_names, warn

# So many blanks, and so large a share, are more than a few hard papers would explain.
MANY_BLANK = 10
BLANK_SHARE = 1 / 3
BLANK_ADVICE = f"Answer {OTHER} for those that are in none of your topics."
WHOLE_EXPORT = 0.9  # a table that lists this share of the papers is no sample of them


class Intake:
    """Takes in the tables of one run.

    Attributes:
        remarks: Sentences for the run's summary.
        origins: By `topic_key`, the file and row in which each topic was last written.
    """

    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self._log = ledger.log
        self.remarks: list[str] = []
        self.origins: dict[str, str] = {}

    def take(self, table: UserTable, is_named: bool = True) -> None:
        """Logs what is new in a table.

        Args:
            is_named: Whether the user gave it to this run. Then it is an error if no row fits.
        """
        with self._log.transaction():
            if isinstance(table, CorrectionTable):
                self._take_corrections(table, is_named)
            else:
                self._take_topics(table, is_named)
            self._log.record("read", [table.source, table.checksum])

    def _take_topics(self, table: TopicTable, is_named: bool) -> None:
        state = self._ledger.state()
        histories = source_histories(self._log.decisions(), state)
        # In the page's file, a topic was chosen on purpose, even one that is called "?".
        is_from_page = "answered" in table.table
        finder = self._ledger.index.finder
        rows = topic_rows(table.table, finder, lambda name: is_from_page or state.has_topic(name))
        self._remark_on_placeholders(table, rows)

        if edits := edits_of_view(table, rows, self._ledger, histories):
            source, answers = edits
        else:
            source = table.source
            answers = self._new_answers(table, rows, histories, is_named)
        _warn_of_unmatched(table, [answer for answer in answers if answer.paper is None])
        self._store(table, [answer for answer in answers if answer.paper], source)

    def _new_answers(
        self,
        table: TopicTable,
        rows: list[TopicRow],
        histories: dict[str, SourceHistory],
        is_named: bool,
    ) -> list[Answer]:
        origin = table.table.origin
        history = histories.get(table.source, SourceHistory())
        every = read_answers(table, ((row, history.papers_of(row)) for row in rows), self._log.id)
        answers = [answer for answer in every if answer.kind != "blank"]
        answers += self._meant_by_blanks(table, every, history)
        if is_named and not answers:
            warn(f"the `topic` column of {origin} is blank. Fill it in, and save the file")

        new = new_answers(answers, table.source, histories, self._ledger.state())
        is_all_new = new and len(new) == len(answers)
        if is_named and is_all_new and not any(answer.paper for answer in new):
            raise InputError(
                f"no row of {origin} fits anything in {self._ledger.index.dataset.name} by id, "
                f"DOI or title; its first names {new[0].written_id[:80]!r}"
            )
        self._remark_on_outdated(origin, set(answers) - set(new))
        if any(answer.topics for answer in new):
            self._remark_on_blanks(origin, every)
        return new

    def _meant_by_blanks(
        self, table: TopicTable, answers: list[Answer], history: SourceHistory
    ) -> list[Answer]:
        """What the user meant by leaving rows blank.

        In a form, an answer that is cleared is taken back. In any sample of the papers, a row that
        is blank or deleted is skipped if a later one is answered.
        """
        columns = table.table
        is_form = "guess" in columns or Path(table.source).name.startswith("to_label")
        is_sample = len(answers) < WHOLE_EXPORT * len(self._ledger.index.dataset.hyperedges)
        if "known_as" in columns or "answered" in columns or not (is_form or is_sample):
            return []
        if is_form:
            answers = self._in_order_of_form(answers)
        reached = _rows_reached(answers)
        labels = self._ledger.state().labels
        meant = []
        for position, answer in enumerate(answers):
            if answer.kind != "blank" or not isinstance(answer.paper, str):
                continue
            label = labels.get(answer.paper)
            if is_form and answer.row and label and label.source == table.source:
                meant.append(answer._replace(kind="take back"))
            elif position < reached and not label and answer.paper not in history.last:
                meant.append(answer._replace(kind="skip"))
        return meant

    def _in_order_of_form(self, answers: list[Answer]) -> list[Answer]:
        """The answers in the order in which the form was written, with deleted rows as blanks."""
        by_id = {answer.written_id: answer for answer in answers}
        forms = [form for form in self._log.records("form").values() if by_id.keys() <= set(form)]
        if not forms:
            return answers
        hyperedges = self._ledger.index.dataset.hyperedges
        return [
            by_id.get(id) or Answer(id if id in hyperedges else None, id, "blank")
            for id in min(reversed(forms), key=len)
        ]

    def _store(self, table: TopicTable, answers: list[Answer], source: str) -> None:
        ledger = self._ledger
        state = ledger.state()
        spellings = _commonest_spellings(topic for answer in answers for topic in answer.topics)
        state_as_seen = lru_cache(maxsize=1)(ledger.state_as_seen)  # or each row would read the log
        drafts = []
        for answer in answers:
            answer = answer._replace(topics=tuple(spellings[topic] for topic in answer.topics))
            drafts.append(answer.draft(state, ledger.index, state_as_seen(answer.seen)))
        ledger.append(drafts, source)

        origin = table.table.origin
        for answer, draft in zip(answers, drafts, strict=True):
            if draft.kind not in ("skip", "undo"):
                keys = map(topic_key, draft.details["topics"])
                self.origins |= dict.fromkeys(keys, f"{origin}, row {answer.row}")
        if changes := _count_changes(drafts, ledger.state().undone):
            counts = some_names([f"{count:,} {what}" for what, count in changes.items()])
            self.remarks.append(f"Labels from {origin}: {counts}.")

    def _remark_on_placeholders(self, table: TopicTable, rows: list[TopicRow]) -> None:
        if placeholders := [row.placeholder for row in rows if row.placeholder]:
            self.remarks.append(
                f"Rows of {table.table.origin} that count as blank, for a topic such as "
                f"{placeholders[0]!r}: {len(placeholders):,}. If that is a topic, list it in "
                "--names."
            )

    def _remark_on_outdated(self, origin: str, applied_before: Iterable[Answer]) -> None:
        state = self._ledger.state()
        outdated = sum(
            _keys(map(state.meant_name, answer.topics)) != _keys(state.topics_of(answer.paper))
            for answer in applied_before
            if answer.paper and answer.topics and not answer.time
        )
        if outdated:
            self.remarks.append(
                f"Rows of {origin} that were applied before and changed since: {outdated:,}. "
                "The later decisions stand."
            )

    def _remark_on_blanks(self, origin: str, answers: list[Answer]) -> None:
        reached = _rows_reached(answers)
        blank = sum(answer.kind == "blank" for answer in answers[:reached])
        if are_many_blank(blank, reached):
            self.remarks.append(f"{blank:,} rows of {origin} are blank. {BLANK_ADVICE}")

    def _take_corrections(self, table: CorrectionTable, is_named: bool) -> None:
        """A row counts once, and is undone when it leaves its file."""
        ledger = self._ledger
        batch = ledger.revision + 1
        applied = _applied_rows(self._log.decisions(), table.kind)
        deleted = [
            decision.number
            for decision in applied
            if decision.source == table.source and decision.details["row"] not in table.rows
        ]
        if deleted:
            ledger.append([Draft("undo", {"undoes": deleted, "rows_left": True})], table.source)
        applied_rows = [decision.details["row"] for decision in applied]
        new_rows = [row for row in table.rows if row not in applied_rows]
        drafts = self._draft_corrections(table, new_rows, is_named)
        ledger.append(drafts, table.source, batch=batch)
        if drafts or deleted:
            taken_back = f", {len(deleted):,} taken back" if deleted else ""
            self.remarks.append(
                f"Corrections from {table.origin}: {len(drafts):,} new{taken_back}."
            )

    def _draft_corrections(
        self, table: CorrectionTable, rows: list[list], is_named: bool
    ) -> list[Draft]:
        export = self._ledger.corrected(self._ledger.state())
        drafts = []
        absent = []
        for row in rows:
            try:
                draft = export.draft(table.kind, row)
            except AbsentError as error:  # the file may serve other exports too
                absent.append(error)
            except InputError as error:
                raise InputError(f"{table.origin}: {error}") from error
            else:
                drafts.append(Draft(draft.kind, draft.details | {"row": row}))
        if absent and is_named and len(absent) == len(table.rows):
            raise InputError(f"no row of {table.origin} can be used; the first: {absent[0]}")
        if absent:
            warn(
                f"{table.origin}: rows that name what this export lacks: {len(absent):,}; "
                f"the first: {absent[0]}"
            )
        return drafts


def are_many_blank(blank: int, total: int) -> bool:
    return blank >= max(MANY_BLANK, BLANK_SHARE * total)


def _rows_reached(answers: list[Answer]) -> int:
    """How far the user got in a table: up to the last row that has a topic."""
    return max((count for count, answer in enumerate(answers, 1) if answer.topics), default=0)


def _count_changes(drafts: list[Draft], undone: set[int]) -> Counter[str]:
    changes: Counter[str] = Counter()
    for kind, details, _ in drafts:
        if kind in ("skip", "undo"):
            changes["undone"] += len(details.get("undoes", ()))
        elif is_overruled(details, undone):
            changes["older than a decision that stands"] += 1
        elif _keys(details["topics"]) == _keys(details["replaced"]):
            continue
        elif not details["replaced"]:
            changes["new"] += 1
        else:
            changes["changed" if details["topics"] else "taken back"] += 1
    return +changes  # without the zeros


def _applied_rows(decisions: Sequence[Decision], kind: str) -> list[Decision]:
    """The corrections that came from rows of files and have not left them.

    Those that the user undid count too, or the same command would do them again.
    """
    removals = [each for each in decisions if "rows_left" in each.details]
    removed = {number for each in removals for number in each.details["undoes"]}
    from_rows = (each for each in decisions if each.kind == kind and "row" in each.details)
    return [each for each in from_rows if each.number not in removed]


def _warn_of_unmatched(table: TopicTable, answers: list[Answer]) -> None:
    if answers:
        first = answers[0]
        warn(
            f"{table.table.origin}: rows that fit no one hyperedge by id, DOI or title are "
            f"ignored: {len(answers):,}, such as row {first.row}, {first.written_id[:80]!r}"
        )


def _commonest_spellings(topics: Iterable[str]) -> dict[str, str]:
    """For each way in which a topic is written, the commonest one."""
    written = pd.DataFrame({"topic": list(topics)}, dtype=str).reset_index()
    commonest = merge_spellings(written, [])["topic"] if len(written) else []
    return dict(zip(written["topic"], commonest, strict=True))


def _keys(topics: Iterable[str]) -> set[str]:
    return set(map(topic_key, topics))

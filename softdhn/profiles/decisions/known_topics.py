"""known_topics.csv: a view of the labels, in which the user may correct or delete rows.

Only what they changed counts. The column `as_of` says which version of the file they began from, so
a spreadsheet that was open during a later run takes none of that run's labels back.
"""

import re
from collections.abc import Collection
from pathlib import Path

import pandas as pd

from softdhn.bibliography.topics import TopicRow
from softdhn.profiles.decisions.answers import Answer, SourceHistory, read_answers
from softdhn.profiles.decisions.ledger import Ledger
from softdhn.profiles.decisions.log import DecisionLog
from softdhn.profiles.decisions.state import PaperRef, State
from softdhn.profiles.decisions.user_files import TopicTable
from softdhn.utils.errors import warn
from softdhn.utils.files import free_path
from softdhn.utils.text import letters

_FILE_NAME = re.compile(r"known_topics(-\d+)?(\.yours-\d+)?\.csv")


def record_view(
    name: str, log: DecisionLog, state: State, suggested: Collection[str]
) -> pd.DataFrame:
    """Records in the log what the file `name` is about to hold, and returns its table."""
    if log.path:
        _keep_labels_of_newer_log(log.path.with_name(name), log)
    labels = [
        (paper if isinstance(paper, str) else paper.id, label)
        for paper, label in state.last.items()
        if label.topics
    ]
    rows = [[id, label.decision, list(label.topics)] for id, label in labels]
    number = log.record("view", {"name": name, "rows": rows, "revision": state.revision})
    cells = [
        (id, state.papers[label.decision].title or id, topic, "yes" if id in suggested else "no")
        for id, label in labels
        for topic in label.topics
    ]
    table = pd.DataFrame(cells, columns=["hyperedge", "title", "topic", "suggested"], dtype=str)
    return table.assign(as_of=f"{log.id}-{number}")


def _keep_labels_of_newer_log(view: Path, log: DecisionLog) -> None:
    """After a backup of the log was put back, the file may be the last copy of the labels since."""
    if not view.is_file():
        return
    as_of = re.search(rf"{log.id}-(\d+)".encode(), view.read_bytes())
    if not as_of or log.has_record("view", int(as_of[1])):
        return
    kept = free_path(view.parent, "labels_of_a_newer_log-", ".csv")
    labels = pd.read_csv(view, dtype=str, na_filter=False).drop(columns="as_of")
    labels.to_csv(kept, index=False, encoding="utf-8-sig")
    warn(
        f"{log.path} is older than {view.name}, whose labels are now in {kept}. To have them "
        "count again, give that file with --topics"
    )


def edits_of_view(
    table: TopicTable, rows: list[TopicRow], ledger: Ledger, histories: dict[str, SourceHistory]
) -> tuple[str, list[Answer]] | None:
    """What the user changed in a view, and the source to log that under. None for another table.

    A row that is deleted takes its label back, unless the table is a copy under another name.
    """
    found = _view_of(table, ledger.log)
    if not found:
        return None
    number, view = found
    source = f"{table.source} ({number})"
    state = ledger.state()

    before: dict[PaperRef | None, Answer] = {}
    written: dict[object, PaperRef] = {}  # by id and title, and by id alone
    for id, decision, topics in view["rows"]:
        paper = state.refs[decision]
        before[paper] = Answer(paper, id, "label", tuple(topics))
        written[id, letters(state.papers[decision].title)] = paper
        written[id] = paper
    before |= histories[source].last

    def papers_of(row: TopicRow) -> list[PaperRef]:
        # The title goes first, as an absent paper's row number may be a present one's too.
        paper = written.get((row.name, letters(row.title))) or written.get(row.name)
        return [paper] if paper else list(row.hyperedges)

    answers = read_answers(table, ((row, papers_of(row)) for row in rows))
    answers = [answer for answer in answers if answer.topics]
    if _FILE_NAME.fullmatch(table.source):
        kept = {answer.paper for answer in answers}
        # A row that fits no paper may be ours with its id spoiled, so its title still keeps it.
        spoiled = {letters(row.title) for row in rows if row.topics and not papers_of(row)}
        answers += [
            Answer(paper, answer.name, "take back")
            for paper, answer in before.items()
            if paper and paper not in kept
            if letters(state.paper_to_log(paper, ledger.index).title) not in spoiled
        ]
    edits = [
        answer._replace(seen=view.get("revision"))
        for answer in answers
        if answer.paper not in before or before[answer.paper].content != answer.content
    ]
    return source, edits


def _view_of(table: TopicTable, log: DecisionLog) -> tuple[int, dict] | None:
    """The record that a table began from, with its number: by `as_of`, or else by its name."""
    marks = set(table.cells("as_of").values())
    if not (marks or _FILE_NAME.fullmatch(table.source)):
        return None
    views = log.records("view").items()
    marked = [(number, view) for number, view in views if f"{log.id}-{number}" in marks]
    named = [(number, view) for number, view in views if view["name"] == table.source]
    return next(reversed(marked or named), None)

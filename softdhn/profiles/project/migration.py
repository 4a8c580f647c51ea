"""Taking over a folder from before there was a log, whose labels were in known_topics.csv.

Nothing here concerns a project that has its log. decisions/migration.py reads older logs.
"""

import shutil
import warnings
from collections.abc import Collection, Sequence
from contextlib import suppress
from pathlib import Path

from softdhn.bibliography.paper_finder import id_kind
from softdhn.bibliography.topics import TopicRow, topic_rows
from softdhn.data.tables.reading import read_table
from softdhn.data.tables.writing import unescape_formula
from softdhn.profiles.decisions.answers import Answer, read_answers
from softdhn.profiles.decisions.ledger import Ledger
from softdhn.profiles.decisions.log import DATA_FOLDER
from softdhn.profiles.decisions.papers import LoggedPaper, PaperIndex
from softdhn.profiles.decisions.state import PaperRef
from softdhn.profiles.decisions.user_files import TopicTable
from softdhn.profiles.project.files import EDITABLE_FILES, FIXED_FILES, ResultFiles, unread_tables
from softdhn.profiles.wording import known_topics
from softdhn.utils.errors import InputError, warn
from softdhn.utils.files import file_checksum
from softdhn.utils.manifest import MANIFEST

OLD_FILES = "before-the-log"  # the folder that keeps a copy of them


def migrate_folder(
    ledger: Ledger, files: ResultFiles, encoding: str, named_sources: Collection[str]
) -> list[str]:
    """Logs an old folder's labels, if it has any, and returns what to tell the user.

    Args:
        named_sources: The tables that the run was given, and takes in itself.
    """
    label_files = list(files.numbered("known_topics.csv").values())
    if not label_files:
        return []
    log = ledger.log
    edited = files.edited("known_topics.csv")
    for file in edited:
        log.record("read", [file.name, file_checksum(file)])
    with warnings.catch_warnings(action="ignore"):
        tables = unread_tables(files, log, encoding, named_sources)
        forms = [table for table in tables if isinstance(table, TopicTable)]
    _log_labels(ledger, label_files[-1], forms, bool(edited), encoding)
    if not log.path:
        return []
    copies = log.path.with_name(DATA_FOLDER) / OLD_FILES
    _copy_old_files(files, copies)
    return [f"The labels are now kept in {log.path.name}. The old files are in {copies}."]


def _log_labels(
    ledger: Ledger, latest: Path, forms: Sequence[TopicTable], is_edited: bool, encoding: str
) -> None:
    """Logs the latest known_topics.csv, which was the truth.

    What led up to it is logged before it, so that a form which was given then is not applied again.

    Args:
        forms: Those in the folder that were filled in.
        is_edited: Whether any known_topics.csv is, so that a label may have been taken back.
    """
    index = ledger.index
    folder = latest.parent
    table = TopicTable.from_file(latest, folder, encoding)
    truth = {answer.paper: answer for answer in _read_answers(table, index) if answer.topics}
    true_labels = set(map(_label, truth.values()))
    last_used = _last_used(folder / "hyperedge_topics.csv", index) if is_edited else []
    once_used = true_labels.union(map(_label, last_used))

    def log_answers(answers: Sequence[Answer], source: str) -> None:
        state = ledger.state()
        ledger.append([answer.draft(state, index) for answer in answers], source)

    for form in forms:
        rows = _read_answers(form, index)
        ledger.log.record("form", [answer.written_id for answer in rows])
        answers = [answer for answer in rows if answer.topics]
        if once_used.isdisjoint(map(_label, answers)):
            continue  # it was never given, and is taken in as any other form
        old = [answer for answer in answers if is_edited or answer.paper in truth]
        log_answers(old, form.source)
        if overruled := sum(_label(answer) not in true_labels for answer in old):
            warn(
                f"answers in {form.table.origin} that {latest.name} has changed or left out "
                f"are not used: {overruled:,}. `softdhn project {folder} history` lists them"
            )
    log_answers(last_used, "hyperedge_topics.csv")
    labelled = (paper for paper, label in ledger.state().last.items() if label.topics)
    taken_back = [Answer(paper, "", "take back") for paper in labelled if paper not in truth]
    log_answers([*truth.values(), *taken_back], table.source)
    _record_as_view(ledger, table, list(truth.values()))


def _label(answer: Answer) -> tuple[object, object]:
    return answer.paper, answer.content


def _record_as_view(ledger: Ledger, table: TopicTable, answers: list[Answer]) -> None:
    """So that later edits of the file count as edits, and its suggested papers as suggested."""
    last = ledger.state().last
    rows = [
        [answer.written_id, last[answer.paper].decision, answer.topics]
        for answer in answers
        if answer.paper
    ]
    ledger.log.record("view", {"name": table.source, "rows": rows})
    flags = table.cells("suggested")
    suggested = [answer.paper for answer in answers if flags.get(answer.row) == "yes"]
    ledger.log.record("suggested", [paper for paper in suggested if isinstance(paper, str)])


def _read_answers(table: TopicTable, index: PaperIndex) -> list[Answer]:
    rows = topic_rows(table.table, index.finder, lambda _: True)  # even "?" was a topic then
    return read_answers(table, ((row, _papers_of(row, index)) for row in rows if row.name))


def _papers_of(row: TopicRow, index: PaperIndex) -> list[PaperRef]:
    """The papers of an old label, found by id and title. An absent one waits under those."""
    paper = LoggedPaper(row.name, "" if row.title == row.name else row.title)
    if paper.title and id_kind(paper.id) in ("own", "row"):
        return [index.find(paper).hyperedge or paper]
    return [*row.hyperedges] or [paper]


def _last_used(path: Path, index: PaperIndex) -> list[Answer]:
    """The labels of the last run, from before known_topics.csv was edited."""
    exported = dict(zip(index.dataset.hyperedges, known_topics(index.dataset), strict=True))
    headers = ["hyperedge", "title", "main_topic", "basis"]
    with suppress(InputError, OSError):  # there were too few labels to fit, or it was spoiled
        table = read_table(path, headers)
        columns = [table.text(header).fillna("").map(unescape_formula) for header in headers]
        return [
            Answer(paper, f"{id}\n{title}", "label", tuple(topics.split("; ")))
            for id, title, topics, basis in zip(*columns, strict=True)
            if basis == "known" and topics != exported.get(id)
            for paper in index.finder.find_titled([id], title)
        ]
    return []


def _copy_old_files(files: ResultFiles, copies: Path) -> None:
    """Keeps a copy of the files that a run would replace or read."""
    copies.mkdir(exist_ok=True)
    editable = [file for usual in EDITABLE_FILES for file in files.numbered(usual).values()]
    fixed = [files.path / name for name in (*FIXED_FILES, MANIFEST)]
    for file in [*editable, *fixed]:
        if file.is_file():
            shutil.copy2(file, copies)

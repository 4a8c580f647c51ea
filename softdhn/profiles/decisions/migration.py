"""Taking over a folder from before the log, whose labels were in known_topics.csv."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from softdhn.bibliography.paper_finder import id_kind
from softdhn.bibliography.topics import TopicRow, topic_rows
from softdhn.data.tables.reading import read_table
from softdhn.data.tables.writing import unescape_formula
from softdhn.profiles.decisions.answers import Answer, answers_in
from softdhn.profiles.decisions.following import PaperIndex
from softdhn.profiles.decisions.given import GivenTable
from softdhn.profiles.decisions.ledger import Ledger
from softdhn.profiles.decisions.papers import Paper
from softdhn.profiles.decisions.state import Place
from softdhn.profiles.reports.tables import known_topics
from softdhn.utils.errors import InputError, warn


def migrate(
    ledger: Ledger, known: Path, forms: Sequence[GivenTable], is_edited: bool, encoding: str
) -> None:
    """The latest known_topics.csv, `known`, was the truth. What led up to it is logged before it,
    so that a form or file which was given then is not applied again.

    Args:
        forms: Those in the folder that were filled in, and are not given now.
        is_edited: Whether any such table is, so that a label may have been taken back.
    """
    log, index, folder = ledger._log, ledger._index, known.parent
    last = GivenTable.read(known, folder, encoding)
    truth = {each.place: each for each in _answers(last, index) if each.topics}

    used = _last_used(folder / "hyperedge_topics.csv", index) if is_edited else []
    once_used = {(each.place, each.content) for each in [*used, *truth.values()]}

    def apply(answers: Sequence[Answer], source: str) -> None:
        state = ledger.state()
        ledger._append([each.draft(state, index) for each in answers], source)

    for form in forms:
        every = _answers(form, index)
        log.record("form", [each.name.partition("\n")[0] for each in every])
        answers = [each for each in every if each.topics]
        agreed = [e for e in answers if e.place in truth and truth[e.place].content == e.content]
        # With none in common it was never given, and is taken in as any other form.
        if any((each.place, each.content) in once_used for each in answers):
            old = [each for each in answers if is_edited or each.place in truth]
            apply(old, form.source)
            if overruled := len(old) - len(agreed):
                warn(
                    f"answers in {form.table.origin} that {known.name} has changed or left out "
                    f"are not used: {overruled:,}. `softdhn project {folder} history` lists them"
                )
    apply(used, "hyperedge_topics.csv")
    standing = (place for place, label in ledger.state().last.items() if label.topics)
    gone = [Answer(place, "", "take back") for place in standing if place not in truth]
    apply([*truth.values(), *gone], last.source)

    state = ledger.state()
    rows = [
        [each.name.partition("\n")[0], state.last[place].decision, each.topics]
        for place, each in truth.items()
        if place
    ]
    log.record("view", {"name": last.source, "rows": rows})
    flags = last.cells("suggested")
    log.record(
        "suggested",
        [e.place for e in truth.values() if flags.get(e.row) == "yes" and isinstance(e.place, str)],
    )


def _answers(given: GivenTable, index: PaperIndex) -> list[Answer]:
    rows = topic_rows(given.table, index.finder, is_a_topic=lambda _: True)  # as it was read then
    return answers_in(given, ((row, _places(row, index)) for row in rows if row.name))


def _places(row: TopicRow, index: PaperIndex) -> list[Place]:
    """Only a paper's id and title were kept. One that is not in this export waits by those."""
    paper = Paper(row.name, row.title * (row.title != row.name))
    if paper.title and id_kind(paper.id) in ("own", "row"):
        return [index.find(paper).hyperedge or paper]
    return [*row.hyperedges] or [paper]


def _last_used(path: Path, index: PaperIndex) -> list[Answer]:
    """The labels of the last run, from before known_topics.csv was edited."""
    own = dict(zip(index.dataset.hyperedges, known_topics(index.dataset), strict=True))
    columns = ["hyperedge", "title", "main_topic", "basis"]
    with suppress(InputError, OSError):  # there were too few labels to fit, or it was spoiled
        table = read_table(path, columns)
        cells = zip(
            *(table.text(name).fillna("").map(unescape_formula) for name in columns), strict=True
        )
        return [
            Answer(place, f"{name}\n{title}", "label", tuple(topics.split("; ")))
            for name, title, topics, basis in cells
            if basis == "known" and topics != own.get(name)
            for place in index.finder.find_titled([name], title)
        ]
    return []

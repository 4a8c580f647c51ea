"""known_topics.csv: a view of the log, in which the user may correct or delete rows.

Only what they changed counts. Its column `as_of` says which writing of the file they began from,
so a spreadsheet that was open during a later run takes none of that run's labels back.
"""

import re
from collections.abc import Collection
from itertools import count
from pathlib import Path

import pandas as pd

from softdhn.bibliography.topics import TopicRow
from softdhn.profiles.decisions.answers import Answer, answers_in
from softdhn.profiles.decisions.following import PaperIndex
from softdhn.profiles.decisions.given import GivenTable
from softdhn.profiles.decisions.log import Log
from softdhn.profiles.decisions.once import Said
from softdhn.profiles.decisions.state import Place, State
from softdhn.utils.errors import warn
from softdhn.utils.text import letters

VIEW_NAME = re.compile(r"known_topics(-\d+)?(\.yours-\d+)?\.csv")


def known_topics_view(
    name: str, log: Log, state: State, suggested: Collection[str]
) -> pd.DataFrame:
    """To be written as the file `name`. The log records what it holds."""
    if log.path:
        _keep_if_from_a_newer_log(log.path.with_name(name), log)
    listed = [
        (place if isinstance(place, str) else place.id, label)
        for place, label in state.last.items()
        if label.topics
    ]
    rows = [[own, label.decision, list(label.topics)] for own, label in listed]
    number = log.record("view", {"name": name, "rows": rows, "revision": state.revision})
    as_of = f"{log.id}-{number}"
    cells = [
        (own, state.papers[label.decision].title or own, topic, "yes" if own in suggested else "no")
        for own, label in listed
        for topic in label.topics
    ]
    columns = ["hyperedge", "title", "topic", "suggested"]
    return pd.DataFrame(cells, columns=columns, dtype=str).assign(as_of=as_of)


def _keep_if_from_a_newer_log(view: Path, log: Log) -> None:
    """After a backup of the log was put back, it may be the last copy of the labels since."""
    if not view.is_file():
        return
    as_of = re.search(rf"{log.id}-(\d+)".encode(), view.read_bytes())
    if as_of and not log.has_record("view", int(as_of[1])):
        names = (view.with_name(f"labels_of_a_newer_log-{number}.csv") for number in count(1))
        kept = next(name for name in names if not name.exists())
        pd.read_csv(view, dtype=str, na_filter=False).drop(columns="as_of").to_csv(
            kept, index=False, encoding="utf-8-sig"
        )
        warn(
            f"{log.path} is older than {view.name}, whose labels are now in {kept}. To have them "
            "count again, give that file with --topics"
        )


def edits_of_view(
    given: GivenTable,
    rows: list[TopicRow],
    log: Log,
    state: State,
    index: PaperIndex,
    said: dict[str, Said],
) -> tuple[str, list[Answer]] | None:
    """The source and the new answers, if the table is such a view. A copy takes nothing back."""
    marks, is_in_place = set(given.cells("as_of").values()), VIEW_NAME.fullmatch(given.source)
    views = log.records("view") if marks or is_in_place else {}
    numbers = [number for number in views if f"{log.id}-{number}" in marks]
    numbers = numbers or [number for number, view in views.items() if view["name"] == given.source]
    if not numbers:
        return None
    source = f"{given.source} ({numbers[-1]})"
    before: dict[Place | None, Answer] = {}
    written: dict[object, Place] = {}
    for name, decision, topics in views[numbers[-1]]["rows"]:
        place = state.places[decision]
        before[place] = Answer(place, name, "label", tuple(topics))
        title = letters(state.papers[decision].title)
        written[name, title] = written[name] = place
    before |= said[source].last

    def places(row: TopicRow) -> list[Place]:
        # An absent paper's row number may be a present one's too.
        place = written.get((row.name, letters(row.title))) or written.get(row.name)
        return [place] if place else list(row.hyperedges)

    answers = [
        each for each in answers_in(given, ((row, places(row)) for row in rows)) if each.topics
    ]
    kept = {each.place for each in answers}
    # A row that fits no paper may be one of ours with its id spoiled, so its title still holds it.
    spoiled = {letters(row.title) for row in rows if row.topics and not places(row)}
    answers += [
        Answer(place, each.name, "take back")
        for place, each in before.items()
        if is_in_place and place and place not in kept
        if letters(state.paper_at(place, index).title) not in spoiled
    ]
    return source, [
        each._replace(seen=views[numbers[-1]].get("revision"))
        for each in answers
        if each.place not in before or before[each.place].content != each.content
    ]

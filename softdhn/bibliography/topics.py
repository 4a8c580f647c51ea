"""The topics of imported papers: from an export's own column, and from users' tables.

They travel as a table with a row for each `hyperedge` and `topic`. A user's table may name each
paper by its id, its DOI or its title.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from softdhn.bibliography.paper_finder import Citable, PaperFinder
from softdhn.data.bins import MOST_BINS
from softdhn.data.tables.cells import (
    MISSING_CLASS,
    MISSING_NUMBER,
    column_key,
    commonest_first,
    is_among,
    normalise_spelling,
    unify_spellings,
)
from softdhn.data.tables.reading import Grid, is_parquet, read_grid, read_table
from softdhn.data.tables.table import Table
from softdhn.data.tables.writing import unescape_formula
from softdhn.utils.errors import InputError, note_count, some_names, warn

OTHER = "Other"  # the topic that means "none of mine"

# What a hand or a chat adds around a topic: "Vision.", "**Vision**".
_ENCLOSED = r"^(?:\*\*|[\"`])(.+?)(?:\*\*|[\"`])$"
_FINAL_STOP = r"[\s.,:;。]+$"
# What stands for a blank, and what people also write where they do not know the topic.
_PLACEHOLDER = re.compile(
    rf"{MISSING_CLASS}|{MISSING_NUMBER}"
    r"|(?i:unknown|unsure|unclear|not sure|don'?t know|tb[dc]|todo|skip)"
)
# What a header may call a topic.
TOPIC_WORD = r"(?:topic|theme|subject|label|area|field)s?|categor(?:y|ies)|class(?:es)?"

_PAPER = r"(?:paper|article|document|publication|submission|record)"
# The headers of the columns that name a paper, in the order in which they are tried. Each may
# hold an id, a DOI or a title.
_PAPER_COLUMNS = {name: name for name in ("hyperedge", "eid", "ut", "pmid", "doi")} | {
    "id": rf"id|{_PAPER}(?: id| number| no)?",
    "name": "name",
    "title": rf"(?:{_PAPER} )?title",
}
_RANK = r"(?:first|second|third|1st|2nd|3rd|main|primary|secondary|other|extra|additional|my)"
_TOPIC_COLUMN = re.compile(rf"(?:{_RANK} )?(?P<word>{TOPIC_WORD})(?: name)?(?: \d+| [abc])?")
_TRIED = 200  # cells of a column with an unknown header, to see whether it names papers
_GivenRow = tuple[str, str, str, int]


def is_placeholder(topic: str) -> bool:
    """Whether a cell says that the topic is unknown, as "n/a" and "not sure" do."""
    return bool(_PLACEHOLDER.fullmatch(topic) or _PLACEHOLDER.fullmatch(topic_key(topic)))


def header_words(header: str) -> str:
    """A header in lower case and with single spaces: "Topic_2:" is "topic 2"."""
    return " ".join(re.findall(r"[^\W\d_]+|\d+(?:st|nd|rd)?", header.casefold()))


@lru_cache(maxsize=4096)
def topic_key(topic: str) -> str:
    """The same text for the topics that `merge_spellings` makes one."""
    bare = re.sub(_FINAL_STOP, "", re.sub(_ENCLOSED, r"\1", topic))
    return normalise_spelling(bare or topic)


def merge_spellings(topics: pd.DataFrame, notes: list[str]) -> pd.DataFrame:
    """Makes one of topics that differ only in case, spacing or the punctuation at their ends."""
    written = topics["topic"]
    bare = written.str.replace(_ENCLOSED, r"\1", regex=True)
    bare = bare.str.replace(_FINAL_STOP, "", regex=True)
    unified = unify_spellings(bare.where(bare != "", written))
    # A topic with one spelling keeps it, with the stop of an abbreviation.
    spelled = written.where(written.groupby(unified).transform("nunique") == 1, unified)
    is_changed = written != spelled
    if is_changed.any():
        example = f"{written[is_changed].iloc[0]!r} as {spelled[is_changed].iloc[0]!r}"
        merged = written.nunique() - spelled.nunique()
        note_count(notes, merged, f"topics with another spelling ({example}), merged")
    return topics.assign(topic=spelled).drop_duplicates(ignore_index=True)


def keep_commonest(
    topics: pd.DataFrame, count: int | None, notes: list[str], other: bool = False
) -> pd.DataFrame:
    """The rows of the `count` commonest topics.

    A hyperedge with none of them becomes unknown, or with `other` gets the topic `Other`.
    """
    is_blank = topics["topic"].astype(str).str.fullmatch(MISSING_CLASS)
    note_count(notes, int(is_blank.sum()), "topics that stand for a blank, such as n/a, dropped")
    topics = topics[~is_blank]
    names = commonest_first(topics["topic"])
    if len(names[:count]) > MOST_BINS:
        raise InputError(
            f"there are {len(names):,} topics, and at most {MOST_BINS:,} bins are supported; "
            "keep the commonest with --top-topics N"
        )
    note_count(
        notes, len(names) - len(names[:count]), f"topics beyond the {count} commonest, dropped"
    )
    kept = topics[topics["topic"].isin(names[:count])]
    if not other:
        return kept
    rest = topics[~is_among(topics["hyperedge"], kept["hyperedge"])].drop_duplicates("hyperedge")
    note_count(notes, len(rest), f"hyperedges with none of the kept topics, given {OTHER!r}")
    return pd.concat([kept, rest.assign(topic=OTHER)], ignore_index=True)


def override_topics(topics: pd.DataFrame, given: pd.DataFrame) -> pd.DataFrame:
    """Gives the hyperedges of `given` its topics, in place of those that they had."""
    kept = topics[~is_among(topics["hyperedge"], given["hyperedge"])]
    return pd.concat([kept, given[["hyperedge", "topic"]]], ignore_index=True)


def with_topics(hyperedges: pd.DataFrame, topics: pd.DataFrame, notes: list[str]) -> pd.DataFrame:
    """The table with a `topic` column, which holds lists if any hyperedge has several."""
    several = topics["hyperedge"][topics["hyperedge"].duplicated()].nunique()
    note_count(notes, several, "hyperedges with several topics, shared equally between them")
    by_hyperedge = topics.sort_values("topic").set_index("hyperedge")["topic"]
    if several:
        by_hyperedge = by_hyperedge.astype(object).groupby(level=0).agg(list)
    return hyperedges.assign(topic=by_hyperedge.reindex(hyperedges["hyperedge"]).array)


class TopicRow(NamedTuple):
    """A row of a user's table of topics.

    Attributes:
        name: The first cell that names its paper.
        hyperedges: Those that it fits.
        placeholder: What it has in place of a topic, such as "n/a".
    """

    number: int
    name: str
    title: str
    topics: tuple[str, ...]
    hyperedges: list[str]
    placeholder: str = ""


class GivenTopics(NamedTuple):
    """The topics in users' files, as `hyperedge`, `topic`, `file` and `row`, with a row for each.

    Attributes:
        matched: Where files disagree on a hyperedge, the last counts.
        unmatched: The rows that fit no one hyperedge, which they name as it is written.
    """

    matched: pd.DataFrame
    unmatched: pd.DataFrame

    def report(self, notes: list[str]) -> None:
        """Notes how many hyperedges have a topic, and warns of the rows that fit none."""
        count = self.matched["hyperedge"].nunique()
        notes.append(f"hyperedges with a topic from --topics: {count:,}")
        for file, rows in self.unmatched.drop_duplicates(["file", "row"]).groupby("file"):
            first = rows.iloc[0]
            warn(
                f"{file}: rows that fit no one hyperedge by id, DOI or title are ignored: "
                f"{len(rows):,}, such as row {first['row']}, {first['hyperedge'][:80]!r}"
            )


def read_topic_files(
    files: Sequence[Path], papers: Iterable[Citable], encoding: str = "utf-8"
) -> GivenTopics:
    """The topics that users' tables give to `papers`. Rows with a blank topic are skipped."""
    finder = PaperFinder(papers)
    matched: dict[str, list[_GivenRow]] = {}
    unmatched = []
    for path in files:
        of_file: dict[str, list[_GivenRow]] = defaultdict(list)
        for row in topic_rows(read_topic_table(path, encoding), finder):
            for topic in row.topics:
                for hyperedge in row.hyperedges:
                    of_file[hyperedge].append((hyperedge, topic, str(path), row.number))
                if not row.hyperedges:
                    unmatched.append((row.name, topic, str(path), row.number))
        matched |= of_file
    rows = [row for of_hyperedge in matched.values() for row in of_hyperedge]
    return GivenTopics(_frame(rows), _frame(unmatched))


def topic_rows(
    table: Table, finder: PaperFinder, is_a_topic: Callable[[str], bool] = lambda _: False
) -> list[TopicRow]:
    """The rows of a table of topics. Each may have several, by semicolons or in several columns.

    Args:
        is_a_topic: Whether what looks like a placeholder, as "NA" does, is a topic of the user's.
    """
    headers = topic_columns(table)
    _warn_of_unread_topics(table, headers)
    cells = zip(*(table.text(header).fillna("") for header in headers), strict=True)
    columns = _paper_columns(table, finder, headers)
    titles = columns.pop("title", pd.Series("", table.frame.index))
    rows = []
    for number, topic_cells, title, *names in zip(
        table.frame.index, cells, titles, *columns.values(), strict=True
    ):
        entries = filter(None, map(str.strip, ";".join(topic_cells).split(";")))
        written = list(map(unescape_formula, entries))
        topics = tuple(each for each in written if not is_placeholder(each) or is_a_topic(each))
        name = unescape_formula(next(filter(None, [*names, title]), ""))
        hyperedges = finder.find_titled(list(filter(None, names)), title)
        placeholder = written[0] if written and not topics else ""
        rows.append(
            TopicRow(number, name, unescape_formula(title), topics, hyperedges, placeholder)
        )
    return rows


def topic_columns(table: Table) -> list[str]:
    """The headers `topic`, `topic 2` and the like; or else those of one word such as `theme`."""
    by_word = _topic_headers(table.frame.columns)
    if "topic" not in by_word and len(by_word) != 1:
        found = ", ".join(table.frame.columns[:20])
        raise InputError(f"{table.origin} has no column 'topic'; it has: {found}")
    headers = by_word.get("topic") or next(iter(by_word.values()))
    table.cells(headers[0])  # says so if there are two of that name
    return headers


def read_topic_table(path: Path, encoding: str) -> Table:
    """A user's table of topics, under any header that names a paper and a topic."""

    def has_known_names(row: list[str]) -> bool:
        return bool(_topic_headers(row) and _paper_headers(row))

    def has_other_columns(row: list[str]) -> bool:
        return "topic" in _topic_headers(row) and sum(map(bool, row)) > 1

    if not is_parquet(path):
        for is_header in (has_known_names, has_other_columns):
            if grid := read_grid(path, is_header, encoding):
                return _with_header(grid, path)
    return read_table(path, ["hyperedge", "topic"], encoding)  # says what is missing


def _with_header(grid: Grid, path: Path) -> Table:
    """The grid as a table, with a warning of any column that has no header."""
    # The first column may well have none: pandas and R write the rows' numbers there.
    header = grid.cells.iloc[0, 1:]
    body = grid.cells.iloc[1:, 1:]
    unread = body.loc[:, header.isna()].stack().dropna()
    if unread.size:
        warn(
            f"{path}: a column with no header, which holds {unread.iloc[0][:80]!r}, is not read. "
            "If it has more topics, give it the header topic 2"
        )
    return grid.with_header(str(path), None)


def _topic_headers(headers: Iterable[str]) -> dict[str, list[str]]:
    """The headers of topics, by the word that they use for one."""
    headers = list(headers)
    # Our own results have the model's guess as `main_topic`, which must not pass for the truth.
    is_a_result = not {"basis", "radius"}.isdisjoint(map(column_key, headers))
    found = defaultdict(list)
    for header in headers:
        match = _TOPIC_COLUMN.fullmatch(header_words(header))
        if match and not (is_a_result and column_key(header) == "main_topic"):
            found[re.sub("(?<!s)s$", "", match["word"])].append(header)
    return found


def _paper_headers(headers: Iterable[str]) -> dict[str, str]:
    """By its key in `_PAPER_COLUMNS`, the header that best fits it."""
    words = {header: header_words(header) for header in headers}
    found = {}
    for key, pattern in _PAPER_COLUMNS.items():
        if fitting := [header for header in words if re.fullmatch(pattern, words[header])]:
            found[key] = min(fitting, key=lambda header: words[header] != key)
    return found


def _paper_columns(table: Table, finder: PaperFinder, topics: list[str]) -> dict[str, pd.Series]:
    """The columns that name the papers, by their keys in `_PAPER_COLUMNS`."""
    headers = _paper_headers(table.frame.columns)
    headers = headers or {"hyperedge": _column_that_names_papers(table, finder, topics)}
    columns = {key: table.text(header).fillna("") for key, header in headers.items()}
    others = {key: column for key, column in columns.items() if key != "id"}
    if "id" not in columns or not others:
        return columns
    # An `id` that another column contradicts is the user's own numbering, and names nothing.
    for id, *cells in zip(columns["id"], *others.values(), strict=True):
        by_id = finder.find(id)
        by_others = (finder.find(cell) for cell in cells if cell)
        if by_id and any(found and by_id[0] not in found for found in by_others):
            return others
    return columns


def _column_that_names_papers(table: Table, finder: PaperFinder, topics: list[str]) -> str:
    """The column of text that names the most papers. A year or a row's number may be an id."""
    counts = {
        header: sum(bool(finder.find(cell)) for cell in table.text(header).dropna()[:_TRIED])
        for header in table.columns_besides(*topics)
        if table.has_one(header) and not table.is_numeric(header)
    }
    if not any(counts.values()):
        raise InputError(
            f"{table.origin} has no column that names the papers. Give the header hyperedge to the "
            f"one with their ids, DOIs or titles; it has: {', '.join(table.frame.columns[:20])}"
        )
    return max(counts, key=counts.__getitem__)


def _warn_of_unread_topics(table: Table, read: list[str]) -> None:
    unread = [
        repr(header)
        for header in table.columns_besides(*read, "main_topic")
        if "topic" in header_words(header) and table.frame[header].notna().any(axis=None)
    ]
    if unread:
        warn(
            f"{table.origin}: the topics are read from {some_names(list(map(repr, read)))}, and "
            f"not from {some_names(unread)}. For more topics, use the headers topic 2 and so on"
        )


def _frame(rows: list[_GivenRow]) -> pd.DataFrame:
    frame = pd.DataFrame(rows, columns=["hyperedge", "topic", "file", "row"])
    return frame.astype({"hyperedge": str, "topic": str, "file": str, "row": int})

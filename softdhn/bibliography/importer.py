"""From export files to a dataset: read, merge, link, tell people apart, and give topics."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from tempfile import TemporaryFile
from textwrap import shorten
from typing import NamedTuple

import pandas as pd

from softdhn.bibliography.authors.disambiguation import RULES, disambiguate
from softdhn.bibliography.authors.mentions import authors_of, ids_by_name, members_table
from softdhn.bibliography.formats.fields import TOPIC_FIELDS
from softdhn.bibliography.institutions.locating import add_institutions
from softdhn.bibliography.paper_finder import ReferenceIndex, split_references
from softdhn.bibliography.reading import RecordReader
from softdhn.bibliography.records import MergedPaper, merge_records
from softdhn.bibliography.thesaurus import read_people
from softdhn.bibliography.topics import (
    GivenTopics,
    keep_commonest,
    merge_spellings,
    override_topics,
    read_topic_files,
    with_topics,
)
from softdhn.data.assembly import DatasetFrames
from softdhn.data.attributes import LIST_MARK
from softdhn.data.dataset import Dataset
from softdhn.data.folder import DOUBTFUL_PEOPLE, dataset_outputs, write_folder
from softdhn.data.importers.groups import PAPER_NOUNS, GroupTables, chunks, text_frame
from softdhn.data.tables.cells import is_among
from softdhn.utils.errors import InputError, counted, note_count, some_names, unknown_name, warn
from softdhn.utils.files import text_encoding
from softdhn.utils.process import rare_garbage_collection

PathLike = str | os.PathLike[str]

SHOWN_AUTHORS = 6  # of the example in the summary
# All other columns are for display. As a feature, a venue would often give the topic away, and a
# year would tell only when the papers that happen to be labelled were written.
_NOT_DETAILS = ("hyperedge", "vertex", "text")
_PAPER_COLUMNS = (
    *("hyperedge", "name", "year", "venue", "ids", "keywords", "citations", "addresses"),
    *("export_institutions", "export_countries", "address_order", "text"),
)


def import_bibliography(
    files: PathLike | Sequence[PathLike],
    out: PathLike | None = None,
    *,
    topic: str | None = None,
    top_topics: int | None = None,
    topics: PathLike | Sequence[PathLike] = (),
    format: str | None = None,
    min_hyperedges: int = 1,
    encoding: str | None = None,
    overwrite: bool = False,
    people: PathLike | None = None,
    people_by: str = "evidence",
    skip_damaged: bool = False,
) -> Dataset:
    r"""Reads exports of literature databases, as `softdhn data import bibliography` does.

    Args:
        files: Exports, or folders or zip archives of them.
        out: The dataset folder to write, if any.
        topic: "subjects", "venue", "keywords" or a column, which gives each paper its topic.
        top_topics: Only so many of the commonest of these are kept.
        topics: Tables of your own topics, with the columns `hyperedge` and `topic`.
        format: The files' format, such as "scopus" or "ris", if it is not recognised.
        min_hyperedges: Authors of fewer papers are dropped.
        encoding: Of the text files that are not UTF-8, nor marked as UTF-16.
        overwrite: Whether to replace a dataset that softdhn wrote in `out`.
        people: A table that says who is the same person, and who is not.
        people_by: "evidence", or "name" for ids and spellings alone.
        skip_damaged: Leave out the records that cannot be read, and do not stop at them.

    Returns:
        A dataset for `softdhn.fit`, whose vertices are authors and whose hyperedges are papers.
        Its `notes` say what was read, merged and dropped.

    Raises:
        InputError: A file is of no known kind, or has a damaged record.

    Example:
        >>> from pathlib import Path
        >>> import softdhn
        >>> _ = Path("papers.csv").write_text(
        ...     "Title,Authors,Journal\nThin ice,Ada Ash; Bo Elm,Ice\nWinds,Bo Elm,Air\n"
        ... )
        >>> dataset = softdhn.import_bibliography("papers.csv", topic="venue")
        >>> list(dataset.vertex_names), dataset.bins.names
        (['Ada Ash', 'Bo Elm'], ['Air', 'Ice'])
    """
    for name, count in {"top_topics": top_topics, "min_hyperedges": min_hyperedges}.items():
        if count is not None and (not isinstance(count, int) or count < 1):
            raise InputError(f"{name} must be a whole number above 0; got {count!r}")
    sources = paths_of(files)
    topic_files = paths_of(topics)
    people_files = paths_of(people or ())
    folder = None if out is None else Path(out).expanduser()
    if folder:
        dataset_outputs(folder, overwrite, [*sources, *topic_files, *people_files])
    frames = read_bibliography(
        sources,
        topic,
        top_topics,
        topic_files,
        format,
        min_hyperedges,
        encoding and text_encoding(encoding),
        people=people_files[0] if people_files else None,
        people_by=people_by,
        skip_damaged=skip_damaged,
    )
    return write_folder(frames, folder, overwrite) if folder else frames.assemble("bibliography")


def paths_of(given: PathLike | Sequence[PathLike]) -> list[Path]:
    """An argument that is one path or several, as a list."""
    listed = [given] if isinstance(given, str | os.PathLike) else given
    if not isinstance(listed, Iterable) or isinstance(listed, pd.DataFrame):
        raise InputError(f"expected a path or a list of paths; got a {type(given).__name__}")
    return [Path(path).expanduser() for path in listed]


@rare_garbage_collection()
def read_bibliography(
    sources: Sequence[Path],
    topic: str | None = None,
    top_topics: int | None = None,
    topics: Sequence[Path] = (),
    format: str | None = None,
    min_hyperedges: int = 1,
    encoding: str | None = None,
    *,
    other: bool = False,
    people: Path | None = None,
    people_by: str = "evidence",
    skip_damaged: bool = False,
) -> DatasetFrames:
    """The tables of `import_bibliography`, which explains the arguments.

    With `other`, a paper whose topics are all beyond `top_topics` gets the topic `Other`.
    """
    if top_topics and not topic:
        raise InputError("--top-topics needs --topic: subjects, venue, keywords or a column")
    if not sources:
        raise InputError("give at least one export file")
    if people_by not in RULES:
        raise unknown_name("rule of --people-by", people_by, RULES)
    people_rows = read_people(people, encoding or "utf-8") if people else []
    read = _read_papers(sources, topic, topics, format, encoding, skip_damaged)
    hyperedges, _, links, notes = read.groups
    members, vertices, doubts = disambiguate(read.groups, read.name_parts, people_by, people_rows)
    columns = dict.fromkeys([*hyperedges, *members, *vertices])
    displayed = [name for name in columns if name not in _NOT_DETAILS]

    known = keep_commonest(merge_spellings(read.exported_topics, notes), top_topics, notes, other)
    if read.given_topics:
        read.given_topics.report(notes)
        known = merge_spellings(override_topics(known, read.given_topics.matched), notes)
    if len(known):
        hyperedges = with_topics(hyperedges, known, notes)

    groups = GroupTables(hyperedges, members, links, notes).with_regular_members(min_hyperedges)
    names = some_names([path.name for path in sources])
    result = groups.to_frames(f"Imported from {names}", PAPER_NOUNS, displayed)
    result.frames["vertices"] = vertices[is_among(vertices["vertex"], groups.members["vertex"])]
    return result._replace(doubtful_people=doubts, summary=_summary(result.frames, doubts))


class _ReadPapers(NamedTuple):
    """All that is kept of the records, so that their memory is free again."""

    groups: GroupTables
    exported_topics: pd.DataFrame
    given_topics: GivenTopics | None
    name_parts: dict[str, tuple[str, str, str]]  # by spelling


def _read_papers(
    sources: Sequence[Path],
    topic: str | None,
    topic_files: Sequence[Path],
    format: str | None,
    encoding: str | None,
    skip_damaged: bool,
) -> _ReadPapers:
    with TemporaryFile() as scratch:
        reader = RecordReader(scratch, format, topic, skip_damaged)
        reader.read(sources, encoding)
        notes = reader.notes
        papers, paper_ids = merge_records(reader.records)
        merged = len(paper_ids) - len(papers)
        note_count(notes, merged, "records of a paper that another has too, merged")
        authorless = sum(not paper.records[0].authors for paper in papers)
        if authorless == len(papers):
            raise InputError(f"no record names an author: {notes[0]}")
        links = _links(reader, papers, paper_ids)
    note_count(notes, authorless, "papers with no author, kept")

    members, hyperedges = _tables(papers, notes)
    given = None
    if topic_files:
        given = read_topic_files(topic_files, map(MergedPaper.citable, papers), encoding or "utf-8")
    return _ReadPapers(
        GroupTables(hyperedges, members, links, notes),
        _exported_topics(papers, topic, reader.columns),
        given,
        {author.name: author.parts for record in reader.records for author in record.authors},
    )


def _links(reader: RecordReader, papers: list[MergedPaper], paper_ids: list[str]) -> pd.DataFrame:
    """The citations between the papers. `paper_ids` has the paper of each record."""
    index = ReferenceIndex(map(MergedPaper.citable, papers))
    matched_by_file: Counter[str] = Counter()

    def pairs() -> Iterator[tuple[str, str]]:
        for file, record, cell in reader.references():
            cited = set(filter(None, map(index.find, split_references(cell))))
            matched_by_file[file] += len(cited)
            yield from ((paper_ids[record], target) for target in cited)

    links = pd.concat(text_frame(chunk, "source", "target") for chunk in chunks(pairs()))
    if matched_by_file:
        reader.notes.append(index.summary())
    if unlinked := [file for file, count in matched_by_file.items() if not count]:
        warn(f"none of the references in {some_names(unlinked)} is to a paper in the set")
    links = links.drop_duplicates().sort_values(["source", "target"], ignore_index=True)
    is_loop = links["source"] == links["target"]
    note_count(reader.notes, is_loop.sum(), "references of a paper to itself, dropped")
    return links[~is_loop]


def _tables(papers: list[MergedPaper], notes: list[str]) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The members and the hyperedges."""
    members = members_table(papers, list(map(authors_of, papers)), ids_by_name(papers))
    pieces = (
        text_frame(list(map(_paper_row, chunk)), *_PAPER_COLUMNS).replace("", None)
        for chunk in chunks(papers)
    )
    return add_institutions(members, pd.concat(pieces, ignore_index=True), notes)


def _paper_row(paper: MergedPaper) -> tuple[str, ...]:
    """A paper's cells in `_PAPER_COLUMNS`."""
    citations = [int(record.citations) for record in paper.records if record.citations]
    addressed = paper.with_best_addresses()
    return (
        paper.id,
        paper.first("title"),
        paper.first("year"),
        paper.first("venue"),
        " ".join(paper.other_ids()),
        paper.first("keywords"),
        str(max(citations, default="")),
        LIST_MARK.join(addressed.addresses),
        LIST_MARK.join(addressed.institutions),
        LIST_MARK.join(addressed.countries),
        LIST_MARK.join(addressed.address_order),
        paper.text(),
    )


def _exported_topics(
    papers: list[MergedPaper], topic: str | None, columns: set[str]
) -> pd.DataFrame:
    """Each paper's topics, from the fullest of its records that has any."""
    rows = []
    for paper in papers:
        names = next((record.topics for record in paper.records if record.topics), ())
        rows += [(paper.id, name) for name in names]
    if topic and not rows:
        raise InputError(
            f"no record has {topic!r}. --topic takes {', '.join(TOPIC_FIELDS)} or a column, and "
            f"--topics a file of your own. The columns are: {', '.join(sorted(columns))[:900]}"
        )
    return text_frame(rows, "hyperedge", "topic")


def _summary(frames: dict[str, pd.DataFrame], doubts: pd.DataFrame | None) -> tuple[str, ...]:
    """A few plain lines on what was understood, for the user to check against their file."""
    members = frames["members"]
    papers = frames["hyperedges"].drop_duplicates("hyperedge").set_index("hyperedge")
    lengths = papers[["name", "keywords"]].apply(lambda cells: cells.str.len()).sum(axis=1)
    with_affiliations = members["hyperedge"][members["affiliations"].notna()].unique()
    has = {
        "a title": papers["name"].notna(),
        "an abstract": papers["text"].str.len() > lengths + 2,
        "a year": papers["year"].notna(),
        "a venue": papers["venue"].notna(),
        "an address": papers["addresses"].notna() | papers.index.isin(with_affiliations),
    }
    years = papers["year"].dropna()
    span = " of " + " to ".join(dict.fromkeys([years.min(), years.max()])) if len(years) else ""
    authors = counted(len(frames["vertices"]), "author")
    counts = ", ".join(f"{mask.sum():,} {what}" for what, mask in has.items())
    lines = [
        f"Read {counted(len(papers), 'paper')}{span} by {authors}.",
        f"Of the papers, {counts.replace(' ', ' have ', 1)}.",
    ]
    sizes = members["hyperedge"].value_counts(sort=False).reindex(papers.index, fill_value=0)
    if sizes.any():
        # A full record with several authors shows the most.
        example = (sum(has.values()) + 10 * sizes.clip(upper=2)).idxmax()
        names = members["spelling"][members["hyperedge"] == example].fillna("?").tolist()
        lines.append(_example(papers.loc[example].fillna(""), names))
    if doubts is not None and len(doubts):
        lines.append(
            f"{DOUBTFUL_PEOPLE} has {counted(len(doubts), 'doubtful case')} of who is who. "
            "Fill in `same` in a copy, and give that as --people."
        )
    return tuple(lines)


def _example(paper: pd.Series, names: list[str]) -> str:
    shown = " | ".join(names[:SHOWN_AUTHORS])
    if len(names) > SHOWN_AUTHORS:
        shown += " | …"
    title = f'"{shorten(paper["name"], 120, placeholder=" …")}"' if paper["name"] else "no title"
    where = ", ".join(filter(None, [paper["venue"][:80], paper["year"]]))
    where = f" ({where})" if where else ""
    return f"For example: {title}{where}, by {counted(len(names), 'author')}: {shown}"

"""From export files to a dataset: read, merge, link, and give topics."""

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
from softdhn.bibliography.formats.exports import exports_in
from softdhn.bibliography.formats.fields import TOPIC_FIELDS
from softdhn.bibliography.institutions.locating import with_places
from softdhn.bibliography.paper_finder import ReferenceIndex, split_references
from softdhn.bibliography.reading import Records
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
from softdhn.utils.errors import InputError, note_count, some_names, unknown_name, warn
from softdhn.utils.files import text_encoding
from softdhn.utils.process import rare_garbage_collection

PathLike = str | os.PathLike[str]

# All other columns are for display. As a feature, a venue would often give the topic away, and a
# year would tell only when the papers that happen to be labelled were written.
_NOT_DETAILS = ("hyperedge", "vertex", "text")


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
    """Read exports of literature databases, as `softdhn data import bibliography` does.

    Args:
        files: Exports, or folders or zip archives of them.
        out: The dataset folder to write, if any.
        topic: "subjects", "venue", "keywords" or a column, which gives each paper its topic.
        top_topics: Only so many of the commonest of these are kept.
        topics: Tables of your own topics, with the columns `hyperedge` and `topic`.
        people: A table that says who is the same person, and who is not.
        people_by: "evidence", or "name" for ids and spellings alone.
        skip_damaged: Leave out the records that cannot be read, and do not stop at them.

    Returns:
        A dataset for `softdhn.fit`. Its `notes` say what was read, merged and dropped.
    """
    for name, count in {"top_topics": top_topics, "min_hyperedges": min_hyperedges}.items():
        if count is not None and (not isinstance(count, int) or count < 1):
            raise InputError(f"{name} must be a whole number above 0; got {count!r}")
    folder = None if out is None else Path(out).expanduser()
    told = paths_of(people or ())
    if folder:
        dataset_outputs(folder, overwrite, [*paths_of(files), *paths_of(topics), *told])
    encoding = encoding and text_encoding(encoding)
    source = read_bibliography(
        *(paths_of(files), topic, top_topics, paths_of(topics), format, min_hyperedges, encoding),
        people=told[0] if told else None,
        people_by=people_by,
        skip_damaged=skip_damaged,
    )
    return write_folder(source, folder, overwrite) if folder else source.assemble("bibliography")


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
    """With `other`, a paper whose topics are all beyond `top_topics` gets `Other`."""
    if top_topics and not topic:
        raise InputError("--top-topics needs --topic: subjects, venue, keywords or a column")
    if not sources:
        raise InputError("give at least one export file")
    if people_by not in RULES:
        raise unknown_name("rule of --people-by", people_by, RULES)
    rows = read_people(people, encoding or "utf-8") if people else []
    groups, known, parts = _read(sources, topic, topics, format, encoding, skip_damaged)
    notes = groups.notes
    members, vertices, doubts = disambiguate(groups, parts, people_by, rows)
    hyperedges = groups.hyperedges
    displayed = [*hyperedges, *members, *vertices]
    displayed = [name for name in dict.fromkeys(displayed) if name not in _NOT_DETAILS]
    matched = keep_commonest(merge_spellings(known.exported, notes), top_topics, notes, other)
    if known.given:
        known.given.tell(notes)
        matched = merge_spellings(override_topics(matched, known.given.matched), notes)
    if len(matched):
        hyperedges = with_topics(hyperedges, matched, notes)

    groups = GroupTables(hyperedges, members, groups.links, notes).with_regular_members(
        min_hyperedges
    )
    names = some_names([path.name for path in sources])
    source = groups.source(f"Imported from {names}", PAPER_NOUNS, displayed)
    source.frames["vertices"] = vertices[is_among(vertices["vertex"], groups.members["vertex"])]
    return source._replace(doubtful_people=doubts, summary=summary(source.frames, doubts))


class _Topics(NamedTuple):
    exported: pd.DataFrame
    given: GivenTopics | None


def _read(
    sources: Sequence[Path],
    topic: str | None,
    topics: Sequence[Path],
    format: str | None,
    encoding: str | None,
    skip_damaged: bool,
) -> tuple[GroupTables, _Topics, dict[str, tuple[str, str, str]]]:
    """Tables, so that the records' memory is free again, and the parts of each spelling."""
    with TemporaryFile() as scratch:
        records = Records(scratch, format, topic, skip_damaged)
        for export in exports_in(sources, encoding):
            records.read(export)
        if not records.notes:
            raise records.unknown(f"what is in {sources[0]}")
        records.finish()
        notes = records.notes
        papers, owners = merge_records(records.all)
        note_count(
            notes, len(owners) - len(papers), "records of a paper that another has too, merged"
        )
        if not any(paper.records[0].authors for paper in papers):
            raise InputError(f"no record names an author: {notes[0]}")
        links = _links(records, papers, owners)

    note_count(
        notes, sum(not paper.records[0].authors for paper in papers), "papers with no author, kept"
    )
    members, hyperedges = _tables(papers, notes)
    citable = map(MergedPaper.citable, papers)
    given = read_topic_files(topics, citable, encoding or "utf-8") if topics else None
    parts = {each.name: each.parts for record in records.all for each in record.authors}
    known = _Topics(_topics(papers, topic, records), given)
    return GroupTables(hyperedges, members, links, notes), known, parts


def _links(records: Records, papers: list[MergedPaper], owners: list[str]) -> pd.DataFrame:
    index = ReferenceIndex(map(MergedPaper.citable, papers))
    matched: Counter[str] = Counter()

    def pairs() -> Iterator[tuple[str, str]]:
        for file, place, cell in records.references():
            cited = set(filter(None, map(index.find, split_references(cell))))
            matched[file] += len(cited)
            yield from ((owners[place], target) for target in cited)

    links = pd.concat(text_frame(chunk, "source", "target") for chunk in chunks(pairs()))
    if matched:
        records.notes.append(index.summary())
    if unlinked := [file for file, count in matched.items() if not count]:
        warn(f"none of the references in {some_names(unlinked)} is to a paper in the set")
    links = links.drop_duplicates().sort_values(["source", "target"], ignore_index=True)
    loops = links["source"] == links["target"]
    note_count(records.notes, loops.sum(), "references of a paper to itself, dropped")
    return links[~loops]


def _tables(papers: list[MergedPaper], notes: list[str]) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The members and the hyperedges."""
    authors = list(map(authors_of, papers))
    members = members_table(papers, authors, ids_by_name(papers))
    hyperedges = pd.concat(map(_hyperedges, chunks(papers)), ignore_index=True)
    return with_places(members, hyperedges, notes)


def _hyperedges(papers: list[MergedPaper]) -> pd.DataFrame:
    rows = []
    for paper in papers:
        ids = " ".join(sorted(set(paper.ids()) - {paper.id}))
        counts = [int(record.citations) for record in paper.records if record.citations]
        placed = paper.best_placed()
        rows.append(
            (
                *(paper.id, paper.first("title"), paper.first("year"), paper.first("venue"), ids),
                *(paper.first("keywords"), str(max(counts, default=""))),
                *map(LIST_MARK.join, (placed.addresses, placed.institutions, placed.countries)),
                LIST_MARK.join(placed.address_order),
                paper.text(),
            )
        )
    columns = "name year venue ids keywords citations addresses export_institutions"
    frame = text_frame(
        rows, "hyperedge", *columns.split(), "export_countries", "address_order", "text"
    )
    return frame.replace("", None)


def _topics(papers: list[MergedPaper], topic: str | None, records: Records) -> pd.DataFrame:
    listed = (next((r.topics for r in paper.records if r.topics), ()) for paper in papers)
    rows = [(paper.id, name) for paper, names in zip(papers, listed, strict=True) for name in names]
    if topic and not rows:
        columns = ", ".join(sorted(records.columns))
        raise InputError(
            f"no record has {topic!r}. --topic takes {', '.join(TOPIC_FIELDS)} or a column, and "
            f"--topics a file of your own. The columns are: {columns[:900]}"
        )
    return text_frame(rows, "hyperedge", "topic")


def paths_of(given: PathLike | Sequence[PathLike]) -> list[Path]:
    listed = [given] if isinstance(given, str | os.PathLike) else given
    if not isinstance(listed, Iterable) or isinstance(listed, pd.DataFrame):
        raise InputError(f"expected a path or a list of paths; got a {type(given).__name__}")
    return [Path(path).expanduser() for path in listed]


SHOWN_AUTHORS = 6


def summary(frames: dict[str, pd.DataFrame], doubts: pd.DataFrame | None) -> tuple[str, ...]:
    members, vertices = frames["members"], frames["vertices"]
    papers = frames["hyperedges"].drop_duplicates("hyperedge").set_index("hyperedge")
    lengths = papers[["name", "keywords"]].apply(lambda cells: cells.str.len()).sum(axis=1)
    has = {
        "a title": papers["name"].notna(),
        "an abstract": papers["text"].str.len() > lengths + 2,
        "a year": papers["year"].notna(),
        "a venue": papers["venue"].notna(),
        "an address": papers["addresses"].notna()
        | papers.index.isin(members["hyperedge"][members["affiliations"].notna()].unique()),
    }
    years = papers["year"].dropna()
    span = " to ".join(dict.fromkeys([years.min(), years.max()])) if len(years) else ""
    counts = ", ".join(f"{each.sum():,} {what}" for what, each in has.items())
    lines = [
        f"Read {_counted(len(papers), 'paper')}{f' of {span}' * bool(span)} by "
        f"{_counted(len(vertices), 'author')}.",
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
            f"{DOUBTFUL_PEOPLE} has {_counted(len(doubts), 'doubtful case')} of who is who. "
            "Fill in `same` in a copy, and give that as --people."
        )
    return tuple(lines)


def _example(paper: pd.Series, names: list[str]) -> str:
    shown = " | ".join(names[:SHOWN_AUTHORS]) + " | …" * (len(names) > SHOWN_AUTHORS)
    title = f'"{shorten(paper["name"], 120, placeholder=" …")}"' if paper["name"] else "no title"
    where = ", ".join(filter(None, [paper["venue"][:80], paper["year"]]))
    where = f" ({where})" if where else ""
    return f"For example: {title}{where}, by {_counted(len(names), 'author')}: {shown}"


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"

"""The options of each format of `softdhn data import`. An option left out keeps its default."""

import argparse
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from softdhn.utils.files import text_encoding

if TYPE_CHECKING:
    from softdhn.data.assembly import DatasetFrames

Options = argparse.Namespace


def add_formats(parser: argparse.ArgumentParser) -> None:
    formats = parser.add_subparsers(metavar="FORMAT", required=True)

    def add(
        name: str, read: Callable[[Options], "DatasetFrames"], what: str
    ) -> Callable[..., object]:
        one = formats.add_parser(name, help=what, description=f"{what}.")
        one.set_defaults(read=partial(_with_card_options, read), not_features=[])
        one.add_argument("sources", type=Path, nargs=1 if name == "hif" else "+", metavar="SOURCE")
        one.add_argument("--out", type=Path, required=True, help="the dataset folder to write")
        one.add_argument("--overwrite", action="store_true", help="replace an earlier import")
        one.add_argument("--encoding", type=text_encoding, help="default: utf-8")
        one.add_argument("--as-written", **_names("what only looks like an accident"))
        if name in ("ratings", "hif", "edges"):
            one.add_argument("--not-features", **_names("columns that no model may read"))
        if name in ("table", "ratings", "edges"):
            one.add_argument("--decimal", choices=".,", metavar="MARK", help="'.' or ','")
        if name in ("bibliography", "table", "aminer", "arxiv"):
            one.add_argument("--min-hyperedges", **_count("drop vertices that are in fewer"))
        if name in ("bibliography", "table"):
            one.add_argument("--top-topics", **_count("keep only the N commonest topics"))
        return one.add_argument

    option = add("bibliography", _bibliography, "Exports of literature databases, of any kind")
    option("--format", metavar="NAME", help="scopus, wos, ris and so on (default: recognised)")
    option("--topic", metavar="FIELD", help="subjects, venue, keywords or a column")
    option(
        "--topics",
        type=Path,
        nargs="+",
        action="extend",
        metavar="FILE",
        help="your own topics: the columns hyperedge (an id, DOI or title) and topic",
    )
    option("--people", type=Path, metavar="FILE", help="who is one person: person, other, same")
    option(
        "--people-by",
        choices=["evidence", "name"],
        help="name: by ids and spellings alone (default: also by co-authors, addresses and so on)",
    )
    option("--skip-damaged", action="store_true", help="leave out the records that cannot be read")

    option = add("table", _table, "One row per group: CSV, TSV, gzip, Parquet or xlsx")
    option("--members", required=True, metavar="COLUMN", help="the group's members, as a list")
    option("--hyperedge", metavar="COLUMN", help="the group's id (default: rows are numbered)")
    option("--links", metavar="COLUMN", help="the ids that it links to, as a list")
    option("--topic", metavar="COLUMN", help="its topic, from which its members get their labels")
    option("--text", nargs="+", action="extend", metavar="COLUMN", help="its text")
    option("--features", nargs="+", action="extend", metavar="COLUMN", help="its numbers")
    option("--labels", type=Path, metavar="FILE", help="vertex, then class or the bins")
    option("--name", metavar="COLUMN", help="its name, for display (default: a column Title)")
    option("--separator", type=_unescaped, help=r"of a cell's members (default: ';'; '\n' works)")
    option(
        "--topic-separator",
        dest="topic_mark",
        type=_unescaped,
        metavar="MARK",
        help="of a cell's topics, or '' if it is one topic (default: as the column shows)",
    )

    option = add("ratings", _ratings, "User, item and rating: tables, Amazon's files or MovieLens")
    for role in ("user", "item", "rating"):
        option(f"--{role}", metavar="COLUMN", help=f"the {role}'s column, if its name is unusual")
    option(
        "--order",
        choices=["user,item", "item,user"],
        metavar="A,B",
        help="with no header: user,item or item,user",
    )
    option("--items", type=Path, metavar="FILE", help="a table of titles, genres and numbers")
    option("--unrated", type=float, metavar="VALUE", help="a rating that means none, such as 0")
    option("--min-items", **_count("drop users with fewer items (default: 2)"))
    option("--min-ratings", **_count("drop items with fewer ratings"))
    option("--max-links", **_count("links kept per user (default: 100)"))
    option("--max-raters", **_count("raters of an item compared with each other (default: 500)"))

    option = add("aminer", _aminer, "AMiner's citation networks, as text or JSON")
    option("--recipe", choices=["all", "dblp", "acm"], help="the paper's, or all venues (default)")
    option("--venues", type=Path, metavar="FILE", help="a table of venue and category to keep")
    option("--top-venues", **_count("with no map, the venues that are topics (default: 10)"))

    option = add("arxiv", _arxiv, "arXiv's metadata, with any files of references and authors")
    option("--categories", **_count("the N commonest categories are the bins (default: archives)"))

    option = add("hif", _hif, "The Hypergraph Interchange Format")
    option("--topic", metavar="ATTRIBUTE", help="of edges, or the class of nodes (default: topic)")
    option("--text", metavar="ATTRIBUTE", help="default: text")

    option = add("hyperedges", _hyperedge_lines, "The members of one hyperedge on each line")
    option("--classes", type=Path, metavar="FILE", help="line i is the class of vertex i")
    option("--class-names", type=Path, metavar="FILE", help="line k is the name of class k")
    option("--labels", type=Path, metavar="FILE", help="vertex, then class or the bins")
    option("--separator", type=_unescaped, help="of a line's members (default: as the file shows)")

    option = add("edges", _edges, "An ordinary graph, as a list of edges")
    for end in ("source", "target"):
        option(f"--{end}", metavar="COLUMN", help=f"default: {end}")
    option("--no-header", action="store_true", help="the first two columns are the ends")
    option(
        "--vertices", type=Path, metavar="FILE", help="vertex; any of topic, split, text, numbers"
    )
    option("--labels", type=Path, metavar="FILE", help="vertex, then class or the bins")


def _with_card_options(
    read: Callable[[Options], "DatasetFrames"], options: Options
) -> "DatasetFrames":
    from softdhn.data.card import with_listed

    source = read(options)
    card = with_listed(source.card, "as_written", options.as_written)
    return source._replace(card=with_listed(card, "not_features", options.not_features))


def _bibliography(options: Options) -> "DatasetFrames":
    from softdhn.bibliography.importer import read_bibliography

    given = _given(
        options, "topic top_topics topics format min_hyperedges encoding people people_by"
    )
    return read_bibliography(options.sources, skip_damaged=options.skip_damaged, **given)


def _table(options: Options) -> "DatasetFrames":
    from softdhn.bibliography.table_importer import Columns, import_table

    columns = Columns(**_given(options, "members hyperedge links topic name text features"))
    others = _given(
        options, "labels separator topic_mark top_topics min_hyperedges encoding decimal as_written"
    )
    return import_table(options.sources, columns, **others)


def _ratings(options: Options) -> "DatasetFrames":
    from softdhn.data.importers.rating_files import Layout
    from softdhn.data.importers.ratings import import_ratings

    layout = Layout(**_given(options, "user item rating order encoding decimal"))
    others = _given(options, "min_ratings max_links max_raters min_items items unrated as_written")
    return import_ratings(options.sources, layout, **others)


def _aminer(options: Options) -> "DatasetFrames":
    from softdhn.data.importers.aminer import import_aminer

    given = _given(options, "recipe venues top_venues min_hyperedges encoding")
    return import_aminer(options.sources, **given)


def _arxiv(options: Options) -> "DatasetFrames":
    from softdhn.data.importers.arxiv import import_arxiv

    return import_arxiv(options.sources, **_given(options, "categories min_hyperedges encoding"))


def _hif(options: Options) -> "DatasetFrames":
    from softdhn.data.importers.hif import import_hif

    return import_hif(options.sources[0], **_given(options, "topic text encoding"))


def _hyperedge_lines(options: Options) -> "DatasetFrames":
    from softdhn.data.importers.hyperedge_lines import import_hyperedge_lines

    given = _given(options, "classes class_names labels separator encoding as_written")
    return import_hyperedge_lines(options.sources, **given)


def _edges(options: Options) -> "DatasetFrames":
    from softdhn.data.importers.edges import import_edges

    given = _given(options, "source target no_header vertices labels encoding decimal as_written")
    return import_edges(options.sources, **given)


def _given(options: Options, names: str) -> dict[str, Any]:
    values = {name: getattr(options, name) for name in names.split()}
    return {name: value for name, value in values.items() if value is not None}


def _count(meaning: str) -> dict[str, Any]:
    def count(text: str) -> int:
        if not text.isdecimal() or int(text) < 1:
            raise argparse.ArgumentTypeError(f"expected a whole number above 0; got {text!r}")
        return int(text)

    return {"type": count, "metavar": "N", "help": meaning}


def _names(meaning: str) -> dict[str, Any]:
    return {"nargs": "+", "action": "extend", "default": [], "metavar": "NAME", "help": meaning}


def _unescaped(text: str) -> str:
    return text.replace(r"\n", "\n").replace(r"\t", "\t")

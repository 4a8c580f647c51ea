"""An ordinary graph, from a list of its edges."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from softdhn.data.accidents import Accidents
from softdhn.data.accidents.columns import require_one_unit
from softdhn.data.accidents.ids import drop_totals, mend_ids, require_common_id
from softdhn.data.accidents.labels import read_labels
from softdhn.data.assembly import DatasetFrames
from softdhn.data.attributes import NEVER_FEATURES
from softdhn.data.card import Card
from softdhn.data.tables.cells import Decimal, column_key
from softdhn.data.tables.reading import SEPARATORS, is_parquet, read_grid, read_table
from softdhn.data.tables.table import Table
from softdhn.data.weights import with_weights_in
from softdhn.utils.errors import InputError, note_count

_ADVICE = "For a hyperedge on each line, use `softdhn data import hyperedges`"


def import_edges(
    sources: Sequence[Path],
    source: str = "source",
    target: str = "target",
    no_header: bool = False,
    vertices: Path | None = None,
    labels: Path | None = None,
    encoding: str = "utf-8",
    decimal: Decimal | None = None,
    as_written: Sequence[str] = (),
) -> DatasetFrames:
    """Reads lists of edges, and any tables about the nodes.

    Args:
        source: With `target`, the columns of an edge's two ends.
        no_header: Whether the files have no header, and the ends in their first two columns.
    """
    if column_key(source) == column_key(target):
        raise InputError(f"--source and --target are both {source!r}")
    notes: list[str] = []
    names = ", ".join(path.name for path in sources)
    card = Card(description=f"The graph of {names}", as_written=list(as_written))
    accidents = Accidents(card, notes)
    if no_header:
        ends = ["source", "target"]
        tables = [_read_without_header(path, encoding) for path in sources]
        for table in tables:
            _require_pairs(table, accidents)
    else:
        ends = [source, target]
        tables = [_read_with_header(path, ends, encoding, decimal) for path in sources]
    node_table = read_table(vertices, ["vertex"], encoding, decimal) if vertices else None
    described = pd.Series([], dtype=str) if node_table is None else node_table.text("vertex")
    tables = [drop_totals(table, ends, described, accidents) for table in tables]
    for table in tables:
        table.note_other_columns([*ends, "weight"], notes)
    edges = pd.concat([_edge_rows(table, ends) for table in tables], ignore_index=True)
    if edges.empty:
        raise InputError(f"{sources[0]} has no edge")

    nodes = pd.DataFrame({"vertex": edges[["source", "target"]].stack().unique()})
    if node_table is not None:
        node_table = mend_ids(node_table, "vertex", nodes["vertex"], "vertices", accidents)
        require_common_id(node_table, "vertex", nodes["vertex"], "vertices", accidents)
        columns = _node_columns(node_table, accidents)
        lacking = (~nodes["vertex"].isin(columns["vertex"])).sum()
        note_count(notes, lacking, f"vertices of the edges that are not in {vertices}")
        nodes = nodes.merge(columns, how="outer")
    frames = graph_frames(nodes, edges)
    if "weight" in map(column_key, nodes.columns):  # a node's is a feature
        card = with_weights_in(card, "links")
    if labels:
        ids = pd.Index(nodes["vertex"])
        frames["labels"] = read_labels(labels, ids, encoding, decimal, accidents)
    return DatasetFrames(frames, card, notes)


def graph_frames(nodes: pd.DataFrame, edges: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """A graph as a dataset's tables.

    Each node is a vertex, alone in a hyperedge of the same id, and each edge is a link. `nodes`
    has the column `vertex`, and any of `split`, `topic`, `text` and numeric columns.
    """
    split = ["split"] if "split" in nodes else []
    return {
        "members": pd.DataFrame({"hyperedge": nodes["vertex"], "vertex": nodes["vertex"]}),
        "links": edges,
        "hyperedges": nodes.drop(columns=split).rename(columns={"vertex": "hyperedge"}),
        "vertices": nodes[["vertex", *split]],
    }


def _edge_rows(table: Table, ends: list[str]) -> pd.DataFrame:
    edges = pd.DataFrame({"source": table.ids(ends[0]), "target": table.ids(ends[1])})
    if "weight" in table:
        edges["weight"] = table.numbers(["weight"])[:, 0]
    return edges


def _read_with_header(path: Path, ends: list[str], encoding: str, decimal: Decimal | None) -> Table:
    try:
        return read_table(path, ends, encoding, decimal)
    except InputError as error:
        if "no header row" not in str(error):
            raise
        raise InputError(
            f"{error}. Pass --source and --target, or --no-header. {_ADVICE}"
        ) from error


def _read_without_header(path: Path, encoding: str) -> Table:
    """The first two columns, from the first row that is no comment."""

    def is_edge(row: list[str]) -> bool:
        return len(row) > 1 and all(row[:2]) and not row[0].startswith(("#", "%"))

    if ".mtx" in path.suffixes:
        raise InputError(f"{path} is a Matrix Market file; remove its line of sizes and rename it")
    grid = None if is_parquet(path) else read_grid(path, is_edge, encoding, (*SEPARATORS, " "))
    if grid is None:
        raise InputError(f"{path} has no row of text with two ids")
    others = (f"column {number}" for number in range(3, grid.cells.shape[1] + 1))
    cells = grid.cells.set_axis(["source", "target", *others], axis=1).dropna(axis=1, how="all")
    return Table(str(path), cells, separator=grid.separator)


def _require_pairs(table: Table, accidents: Accidents) -> None:
    """Stops at rows of several lengths whose further cells look like more vertices."""
    further = table.frame.iloc[:, 2:]
    if further.notna().all(axis=None):
        return
    cells = further.stack().dropna()
    ends = table.frame.iloc[:, :2].stack().dropna()
    are_numbered = cells.str.isdecimal().all() and ends.str.isdecimal().all()
    if are_numbered or cells.isin(ends).any():
        finding = f"{table.origin}: its rows list different numbers of vertices, and not pairs"
        accidents.stop("column 3", finding, _ADVICE)


def _node_columns(table: Table, accidents: Accidents) -> pd.DataFrame:
    """A row for each node, with its numbers and any `text`, `topic` and `split`."""
    for name in ("label", "class"):
        if name in table:
            raise InputError(
                f"{table.origin} has a column {name!r}. Name it topic if it is to be predicted, "
                "and otherwise something else"
            )
    candidates = table.columns_besides("vertex", "hyperedge", *NEVER_FEATURES)
    numeric = [name for name in candidates if table.is_numeric(name)]
    table.note_other_columns(["vertex", *NEVER_FEATURES, *numeric], accidents.notes)
    frame = pd.DataFrame(table.numbers(numeric), table.frame.index, numeric)
    for name in numeric:
        require_one_unit(table, name, frame[name].to_numpy(), accidents)
    texts = {name: table.text(name) for name in NEVER_FEATURES if name in table}
    frame = frame.assign(vertex=table.ids("vertex"), **texts).drop_duplicates()
    is_repeated = frame["vertex"].duplicated()
    if is_repeated.any():
        row = is_repeated.idxmax()
        raise table.error(row, f"the vertex {frame['vertex'][row]!r} has other values above")
    return frame

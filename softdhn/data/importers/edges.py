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
from softdhn.utils.errors import InputError, note_count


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
    if column_key(source) == column_key(target):
        raise InputError(f"--source and --target are both {source!r}")
    notes: list[str] = []
    names = ", ".join(path.name for path in sources)
    card = Card(description=f"The graph of {names}", as_written=list(as_written))
    accidents = Accidents(card, notes)
    ends = ["source", "target"] if no_header else [source, target]
    tables = [_headless(p, encoding) if no_header else _headed(p, ends, encoding) for p in sources]
    about = read_table(vertices, ["vertex"], encoding, decimal) if vertices else None
    listed = pd.Series([], dtype=str) if about is None else about.text("vertex")
    tables = [drop_totals(table, ends, listed, accidents) for table in tables]
    for table in tables:
        if ignored := table.columns_besides(*ends):
            notes.append(f"columns, ignored, in {table.origin}: {', '.join(ignored)}")
    pairs = ({"source": t.ids(ends[0]), "target": t.ids(ends[1])} for t in tables)
    edges = pd.concat(map(pd.DataFrame, pairs), ignore_index=True)
    if edges.empty:
        raise InputError(f"{sources[0]} has no edge")

    nodes = pd.DataFrame({"vertex": edges.stack().unique()})
    if about is not None:
        about = mend_ids(about, "vertex", nodes["vertex"], "vertices", accidents)
        require_common_id(about, "vertex", nodes["vertex"], "vertices", accidents)
        described = _described(about, accidents)
        lacking = (~nodes["vertex"].isin(described["vertex"])).sum()
        note_count(notes, lacking, f"vertices of the edges that are not in {vertices}")
        nodes = nodes.merge(described, how="outer")
    frames = graph_frames(nodes, edges)
    if labels:
        frames["labels"] = read_labels(
            labels, pd.Index(nodes["vertex"]), encoding, decimal, accidents
        )
    return DatasetFrames(frames, card, notes)


def graph_frames(nodes: pd.DataFrame, edges: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """Each node is a vertex, alone in a hyperedge of the same id, and each edge is a link.

    `nodes` has the column `vertex`, and any of `split`, `topic`, `text` and numeric columns.
    """
    own = [name for name in ("vertex", "split") if name in nodes]
    hyperedges = nodes.drop(columns=own[1:]).rename(columns={"vertex": "hyperedge"})
    members = pd.DataFrame({"hyperedge": nodes["vertex"], "vertex": nodes["vertex"]})
    return {"members": members, "links": edges, "hyperedges": hyperedges, "vertices": nodes[own]}


def _headed(path: Path, ends: list[str], encoding: str) -> Table:
    try:
        return read_table(path, ends, encoding)
    except InputError as error:
        if "no header row" not in str(error):
            raise
        raise InputError(f"{error}. Pass --source and --target, or --no-header") from error


def _headless(path: Path, encoding: str) -> Table:
    """The first two columns, from the first row that is no comment."""

    def is_edge(row: list[str]) -> bool:
        return len(row) > 1 and all(row[:2]) and not row[0].startswith(("#", "%"))

    if ".mtx" in path.suffixes:
        raise InputError(f"{path} is a Matrix Market file; remove its line of sizes and rename it")
    if is_parquet(path) or not (grid := read_grid(path, is_edge, encoding, (*SEPARATORS, " "))):
        raise InputError(f"{path} has no row of text with two ids")
    others = (f"column {number}" for number in range(3, grid.cells.shape[1] + 1))
    cells = grid.cells.set_axis(["source", "target", *others], axis=1).dropna(axis=1, how="all")
    return Table(str(path), cells, separator=grid.separator)


def _described(table: Table, accidents: Accidents) -> pd.DataFrame:
    for name in filter(table.__contains__, ("label", "class")):
        raise InputError(
            f"{table.origin} has a column {name!r}. Name it topic if it is to be predicted, "
            "and otherwise something else"
        )
    others = table.columns_besides("vertex", *NEVER_FEATURES)
    numeric = [
        name for name in others if column_key(name) != "hyperedge" and table.is_numeric(name)
    ]
    if ignored := [name for name in others if name not in numeric]:
        accidents.notes.append(f"columns, ignored, in {table.origin}: {', '.join(ignored)}")
    frame = pd.DataFrame(table.numbers(numeric), table.frame.index, numeric)
    for name in numeric:
        require_one_unit(table, name, frame[name].to_numpy(), accidents)
    texts = {name: table.text(name) for name in NEVER_FEATURES if name in table}
    frame = frame.assign(vertex=table.ids("vertex"), **texts).drop_duplicates()
    if (repeated := frame["vertex"].duplicated()).any():
        row = repeated.idxmax()
        raise table.error(row, f"the vertex {frame['vertex'][row]!r} has other values above")
    return frame

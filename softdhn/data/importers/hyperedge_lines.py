"""A hyperedge on each line, with a file of classes, as Austin Benson publishes hypergraphs."""

import csv
import re
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from softdhn.data.accidents import Accidents
from softdhn.data.accidents.labels import read_labels
from softdhn.data.assembly import DatasetFrames
from softdhn.data.card import Card
from softdhn.utils.errors import InputError, note_count
from softdhn.utils.files import numbered_lines

SEPARATORS = ("\t", ";", "|", ",")  # a comma comes last, as it may also be part of a name
NUMBERED_SHARE = 0.8  # of the ids; by convention, from here on any other id is a slip
_NOT_DATA = ("#", "%", "```", "sep=")  # comments, Markdown's fences and Excel's hint
_PREFIX = "hyperedges-"  # of Benson's files, whose companions have the same ending
_WHOLE_NUMBER = r"[0-9]{1,18}"
_JOINED_NUMBERS = r"[0-9]+(?:[\s,;|]+[0-9]+)+"
_HEADER = re.compile(r"(?i)(?:node[ _-]?|vertex[ _-]?)?(?:class(?:es)?|labels?|names?)")


def import_hyperedge_lines(
    sources: Sequence[Path],
    classes: Path | None = None,
    class_names: Path | None = None,
    labels: Path | None = None,
    separator: str | None = None,
    encoding: str = "utf-8",
    as_written: Sequence[str] = (),
) -> DatasetFrames:
    """Reads lists of members. The hyperedges are numbered from 1, in their order.

    Args:
        classes: Line i has the class of vertex i. Default: node-labels-NAME, if it lies beside
            hyperedges-NAME and there are no `labels`.
        class_names: Line k names class k. Default: label-names-NAME, likewise.
        labels: In place of `classes`, a table with `vertex`, and `class` or a column for each bin.
        separator: Between members. Default: as the file shows.
    """
    if labels and (classes or class_names):
        raise InputError("give --labels or --classes, not both")
    notes: list[str] = []
    described = ", ".join(path.name for path in sources)
    card = Card(description=f"The hyperedges of {described}", as_written=list(as_written))
    accidents = Accidents(card, notes)
    hyperedges = [
        each for path in sources for each in _read_lists(path, separator, encoding, accidents)
    ]
    vertices = pd.Series(hyperedges, pd.RangeIndex(1, len(hyperedges) + 1, name="hyperedge"))
    members = vertices.explode().astype(str).reset_index(name="vertex")
    frames = {"members": members}

    if labels:
        ids = pd.Index(members["vertex"].unique())
        frames["labels"] = read_labels(labels, ids, encoding, None, accidents)
        return DatasetFrames(frames, card, notes)
    classes = classes or _companion(sources[0], "node-labels-", notes)
    if classes is None:
        if class_names:
            raise InputError("--class-names needs --classes")
        return DatasetFrames(frames, card, notes)

    numbers = _vertex_numbers(members["vertex"], classes)
    by_vertex = _read_classes(classes, numbers, encoding, notes)
    class_names = class_names or _companion(sources[0], "label-names-", notes)
    if class_names:
        by_vertex = _with_names(by_vertex, class_names, encoding)
    frames["members"] = members.assign(vertex=numbers)
    frames["vertices"] = pd.DataFrame({"vertex": by_vertex.index})
    frames["labels"] = _labels_table(by_vertex)
    return DatasetFrames(frames, card, notes)


def _companion(source: Path, prefix: str, notes: list[str]) -> Path | None:
    """The file of the same set that has that prefix, if there is one."""
    path = source.with_name(prefix + source.name.removeprefix(_PREFIX))
    if not (source.name.startswith(_PREFIX) and path.is_file()):
        return None
    notes.append(f"{path.name} is read too")
    return path


def _read_lines(path: Path, encoding: str) -> pd.Series:
    """The lines by their numbers, without comments, or empty cells that a spreadsheet added."""
    lines = pd.Series(dict(numbered_lines(path, encoding)), dtype=str)
    return lines[~lines.str.startswith(_NOT_DATA)].str.strip("".join(SEPARATORS) + " ")


def _find_separator(path: Path, lines: pd.Series) -> str:
    """The first of `SEPARATORS` that the file has, or else a space."""
    unquoted = lines.str.replace('"[^"]*"', "", regex=True)
    uses = {mark: unquoted.str.contains(mark, regex=False).sum() for mark in SEPARATORS}
    first = next((mark for mark in SEPARATORS if uses[mark]), " ")
    commonest = max(SEPARATORS, key=uses.__getitem__)
    if 2 * uses.get(first, 0) < uses[commonest]:
        raise InputError(
            f"{path} has {commonest!r} on most lines, and {first!r} on a few. Give --separator"
        )
    return first


def _split(path: Path, lines: pd.Series, separator: str) -> pd.Series:
    """Each line as a list of its cells."""
    if len(separator) != 1:
        raise InputError(f"the separator must be one character; got {separator!r}")
    rows = []
    for number, line in lines.items():
        try:
            (cells,) = csv.reader([line], delimiter=separator, skipinitialspace=True, strict=True)
        except csv.Error as error:
            raise InputError(f"{path}, line {number}: {error}") from error
        rows.append([cell.strip() for cell in cells if cell.strip()])
    return pd.Series(rows, lines.index, object)


def _without_title(path: Path, lines: pd.Series, notes: list[str]) -> pd.Series:
    """Leaves out a few lines of mostly words that stand above lines of numbers."""
    filled = lines[lines != ""]
    words = filled.str.count(r"\pL+")
    is_prose = (words > 0) & (words >= filled.str.count("[0-9]+"))
    titles = int(is_prose.cummin().sum())
    if not 0 < titles < len(filled) - titles or is_prose.iloc[titles:].any():
        return lines
    notes.append(f"{path.name} is read from line {filled.index[titles]}, where its numbers begin")
    return lines.loc[filled.index[titles] :]


def _read_lists(
    path: Path, separator: str | None, encoding: str, accidents: Accidents
) -> list[list[str]]:
    """The members of each hyperedge in one file."""
    lines = _without_title(path, _read_lines(path, encoding), accidents.notes)
    lists = _split(path, lines[lines != ""], separator or _find_separator(path, lines))
    ids = lists.explode().dropna().astype(str)
    if ids.empty:
        raise InputError(f"{path} has no hyperedge")
    is_joined = ids.str.fullmatch(_JOINED_NUMBERS)
    if separator is None and is_joined.any():
        raise InputError(
            f"{path}, line {is_joined.idxmax()}: {ids[is_joined].iloc[0][:80]!r} has another "
            "separator than the rest. Use one throughout, or give it as --separator"
        )
    is_number = ids.str.fullmatch(_WHOLE_NUMBER)
    if is_number.mean() >= NUMBERED_SHARE:
        for line, odd in ids[~is_number].drop_duplicates().items():
            finding = f"{path}, line {line}: {odd[:80]!r} stands among numbered vertices"
            accidents.stop(odd[:80], finding, "Correct it")
    first, *others = lists.iloc[0] or [""]
    if first and not others and not is_number.all() and (ids == first).sum() == 1:
        finding = f"{path}: its first line has only {first[:80]!r}, which is in no other hyperedge"
        accidents.stop(first[:80], finding, "If it is a title, put # before it")
    return [members for members in lists if members]


def _vertex_numbers(ids: pd.Series, classes: Path) -> pd.Series:
    is_number = ids.str.fullmatch(_WHOLE_NUMBER)
    if not is_number.all():
        raise InputError(
            f"the vertex {ids[~is_number].iloc[0][:80]!r} is no number, so it has no line in "
            f"{classes}. Give --labels a table with the columns vertex and class"
        )
    return ids.astype("int64")


def _read_classes(path: Path, vertices: pd.Series, encoding: str, notes: list[str]) -> pd.Series:
    """The text of each vertex's class, by its number. It is empty if the class is unknown."""
    lines = _entries(path, encoding, notes).str.replace(r"^([0-9]+)\.0$", r"\1", regex=True)
    first = 0 if vertices.min() == 0 else 1
    needed = vertices.max() - first + 1
    if (lines != "").sum() == needed:
        lines = lines[lines != ""]
    elif len(lines) > needed and (lines == "").any():
        raise InputError(
            f"{path}, line {(lines == '').idxmax()} is empty, and may or may not stand for a "
            "vertex. Remove it, or write ? for an unknown class"
        )
    if len(lines) < needed:
        raise InputError(
            f"{path} has {len(lines):,} classes, and the vertices go from {first} to "
            f"{vertices.max():,}. Write ? for an unknown class"
        )
    starts = lines.str.extract(rf"^({_WHOLE_NUMBER})[\s,;|]", expand=False)
    if starts.notna().all() and starts.is_unique:
        raise InputError(
            f"each line of {path} begins with an id. Give it to --labels, under the header "
            "vertex,class"
        )
    if first == 0:
        notes.append(f"the vertices count from 0, so the first line of {path.name} is of vertex 0")
    note_count(notes, len(lines) - needed, f"classes in {path.name} past the last member's, kept")
    return lines.set_axis(pd.RangeIndex(first, first + len(lines)))


def _entries(path: Path, encoding: str, notes: list[str]) -> pd.Series:
    """The lines of a file with one entry on each, without a header or empty lines at the end."""
    lines = _without_title(path, _read_lines(path, encoding), notes)
    filled = lines[lines != ""]
    if filled.empty:
        raise InputError(f"{path} is empty")
    start = filled.index[0] + 1 if _HEADER.fullmatch(filled.iloc[0]) else None
    return lines.loc[start : filled.index[-1]].str.replace(r'^"([^"]*)"$', r"\1", regex=True)


def _with_names(classes: pd.Series, path: Path, encoding: str) -> pd.Series:
    """A list of names in place of each line of class numbers."""
    lines = _entries(path, encoding, [])
    numbers = classes.str.findall(r"[^\s,;|?]+").explode().dropna()
    first = 0 if (numbers == "0").any() else 1
    names = {str(number): name for number, name in enumerate(lines[lines != ""], first)}
    is_named = numbers.isin(names)
    if not is_named.all():
        raise InputError(
            f"{path} names the classes {first} to {first + len(names) - 1}, and the vertex "
            f"{is_named.idxmin()} has the class {numbers[~is_named].iloc[0][:80]!r}"
        )
    return numbers.map(names).groupby(level=0).agg(list).reindex(classes.index)


def _labels_table(classes: pd.Series) -> pd.DataFrame:
    """The columns `vertex` and `class`. A vertex with several numbers gets a list of them."""
    if classes.dtype != object and classes.str.fullmatch(_JOINED_NUMBERS).any():
        classes = classes.str.findall(r"[^\s,;|?]+")
    return pd.DataFrame({"vertex": classes.index, "class": classes.array})

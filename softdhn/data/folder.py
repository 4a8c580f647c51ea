"""Reading and writing a dataset folder."""

import os
import re
from collections.abc import Iterable
from difflib import get_close_matches
from pathlib import Path

from softdhn.data.accidents import Accidents
from softdhn.data.assembly import (
    REQUIRED_COLUMNS,
    DatasetFrames,
    assemble_mended,
    dataset_to_frames,
)
from softdhn.data.card import FORMAT, Card, make_card
from softdhn.data.dataset import Dataset
from softdhn.data.tables.reading import SUFFIXES, read_table
from softdhn.data.tables.table import Table
from softdhn.data.tables.writing import write_csv
from softdhn.data.weights import WEIGHTED_TABLES, tables_with_weights, with_weights_in
from softdhn.utils.errors import InputError
from softdhn.utils.files import write_text
from softdhn.utils.manifest import Manifest
from softdhn.utils.outputs import EARLIER, Outputs
from softdhn.utils.yaml_files import dump_yaml, read_yaml

DOUBTFUL_PEOPLE = "people_to_check.csv"
_FILE_NAMES = ["dataset.yaml", DOUBTFUL_PEOPLE, *(f"{kind}.parquet" for kind in REQUIRED_COLUMNS)]
# How alike the name of a misnamed table is: link is 0.89 like links, and to_label 0.77 like labels.
_SIMILARITY = 0.8


def read_folder(folder: Path, is_stored: bool = False, reads_weights: bool = True) -> Dataset:
    """The dataset in a folder.

    Args:
        is_stored: Whether stored work rests on the folder as it is written, so that no accident is
            mended. That always holds for a folder that softdhn wrote.
        reads_weights: If false, it is read for a model from before weights.
    """
    files = _visible_files(folder)
    card_path = _find(files, "dataset", (".yaml", ".yml"))
    card = make_card(str(card_path), read_yaml(card_path)) if card_path else Card()

    found = {kind: _find(files, kind, SUFFIXES) for kind in REQUIRED_COLUMNS}
    paths = {kind: path for kind, path in found.items() if path}
    if "members" not in paths:
        raise InputError(f"{folder} is not a dataset folder: it has no members.csv")
    tables = {
        kind: read_table(path, REQUIRED_COLUMNS[kind], card.encoding, card.decimal)
        for kind, path in paths.items()
    }
    is_ours = card_path is not None and _is_ours(folder, [card_path, *paths.values()])
    accidents = Accidents(card, [], is_stored or is_ours)
    weighted = tables_with_weights(tables, card)
    if weighted and is_ours and card.weights is None:
        reads_weights = False
        accidents.warnings.append(
            f"{folder} was written before softdhn had weights, so its column 'weight' is none. "
            "To make it one, import the data again"
        )
    if weighted and not reads_weights:
        accidents.card = with_weights_in(card)
    unread = [path for path in files if path not in (*paths.values(), folder / DOUBTFUL_PEOPLE)]
    _check_unread(unread, [kind for kind in REQUIRED_COLUMNS if kind not in paths], accidents)
    dataset, _ = assemble_mended(folder.resolve().name, str(folder.resolve()), tables, accidents)
    return dataset


def _is_ours(folder: Path, paths: Iterable[Path]) -> bool:
    """Whether softdhn wrote all of those files, and nobody has edited one."""
    names = [path.name for path in paths]
    if not set(names) <= set(_FILE_NAMES):
        return False
    manifest = Manifest(folder)
    foreign = [name for name in names if manifest.foreign(name)]
    return not foreign or manifest.unlisted_results(names) == foreign


def _check_unread(paths: list[Path], lacking: list[str], accidents: Accidents) -> None:
    """Stops at a file that is named almost as a lacking table, which would be lost in silence."""
    tables = [path for path in paths if path.name.lower().endswith((*SUFFIXES, ".txt", ".xls"))]
    for path in tables:
        letters = re.sub(r"[\W\d]", "", path.name.lower().partition(".")[0])
        for kind in get_close_matches(letters, lacking, 1, _SIMILARITY):
            finding = f"{path} is not read, and the folder has no table of {kind}"
            accidents.stop(path.name, finding, f"Save it as {kind}.csv, or move it away")
    if tables:
        names = ", ".join(path.name for path in tables)
        accidents.notes.append(f"files that are not part of a dataset, ignored: {names}")


def dataset_outputs(folder: Path, overwrite: bool, inputs: Iterable[Path] = ()) -> Outputs:
    """Checks `folder` for a new dataset. Only one that softdhn wrote is ever replaced."""
    outputs = Outputs(folder, _FILE_NAMES, inputs)
    names = {path.name for path in _visible_files(folder)} if folder.exists() else set()
    if others := names - set(_FILE_NAMES):
        raise InputError(f"{folder} already holds {min(others)}; choose a new folder")
    if names and not overwrite:
        raise InputError(f"{folder} already holds a dataset; pass --overwrite to replace it")
    return outputs


def write_folder(source: DatasetFrames, folder: Path, overwrite: bool = False) -> Dataset:
    """Checks the dataset, and puts it in `folder` only when it is whole."""
    dataset, source = source.check(folder.resolve().name, str(folder.resolve()))
    _write(source, dataset_outputs(folder, overwrite))
    return dataset


def save_dataset(dataset: Dataset, folder: str | os.PathLike[str], overwrite: bool = False) -> None:
    """Writes a dataset folder that reads as `dataset`, for commands such as `softdhn export`.

    The fingerprint is the same too, except demo-arxiv's, whose features are read back as floats.

    Args:
        dataset: One in memory, such as `dataset_from_arrays` returns.
        folder: A new or empty one.
        overwrite: Whether to replace a dataset that softdhn wrote there.

    Example:
        >>> import softdhn
        >>> dataset = softdhn.dataset_from_arrays([[1, 0], [1, 1], [0, 2]], labels=[0, -1, 1])
        >>> softdhn.save_dataset(dataset, "mine")
        >>> softdhn.load_dataset("mine")
        <Dataset mine: 3 vertices, 2 hyperedges, 2 labelled>
    """
    _write(dataset_to_frames(dataset), dataset_outputs(Path(folder).expanduser(), overwrite))


def _write(source: DatasetFrames, outputs: Outputs) -> None:
    tables = {kind: Table(kind, frame.head(0)) for kind, frame in source.frames.items()}
    if source.card.weights is None and tables_with_weights(tables, source.card):
        # This tells it from a folder that was written before softdhn had weights.
        source = source._replace(card=with_weights_in(source.card, *WEIGHTED_TABLES))
    card = {"format": FORMAT} | source.card.model_dump(mode="json", exclude_defaults=True)
    with outputs.stage() as new:
        for kind, frame in source.frames.items():
            frame.to_parquet(new / f"{kind}.parquet", index=False, row_group_size=2**16)
        if source.doubtful_people is not None and len(source.doubtful_people):
            write_csv(source.doubtful_people, new / DOUBTFUL_PEOPLE, "utf-8-sig")
        write_text(new / "dataset.yaml", dump_yaml(card))


def _visible_files(folder: Path) -> list[Path]:
    hidden = (".", "~", EARLIER)
    return sorted(path for path in folder.iterdir() if not path.name.startswith(hidden))


def _find(files: list[Path], stem: str, suffixes: tuple[str, ...]) -> Path | None:
    """The one file with that name and any of those suffixes, if there is one."""
    names = {stem + suffix for suffix in suffixes}
    found = [path for path in files if path.name.lower() in names]
    if len(found) > 1:
        raise InputError(f"{found[0]} and {found[1].name} are both there; keep one")
    return found[0] if found else None

"""Reading and writing a dataset folder."""

import tempfile
from pathlib import Path

import yaml

from softdhn.data.assembly import REQUIRED_COLUMNS, Source, assemble
from softdhn.data.card import Card, make_card
from softdhn.data.dataset import Dataset
from softdhn.data.tables.table_files import SUFFIXES, read_table
from softdhn.documents import read_yaml
from softdhn.errors import InputError
from softdhn.files import write_text


def read_folder(folder: Path) -> Dataset:
    files = sorted(path for path in folder.iterdir() if not path.name.startswith((".", "~")))
    card_path = _find(files, "dataset", (".yaml", ".yml"))
    card = make_card(str(card_path), read_yaml(card_path)) if card_path else Card()

    paths = {kind: path for kind in REQUIRED_COLUMNS if (path := _find(files, kind, SUFFIXES))}
    if "members" not in paths:
        raise InputError(f"{folder} is not a dataset folder: it has no members.csv")
    tables = {
        kind: read_table(path, REQUIRED_COLUMNS[kind], card.encoding, card.decimal)
        for kind, path in paths.items()
    }
    # A misnamed table would otherwise go missing in silence.
    unread = [
        path.name
        for path in files
        if path.name.lower().endswith((*SUFFIXES, ".txt", ".xls")) and path not in paths.values()
    ]
    notes = (
        [f"files that are not part of a dataset, ignored: {', '.join(unread)}"] if unread else []
    )
    return assemble(folder.resolve().name, str(folder.resolve()), tables, card, notes)


def require_writable(folder: Path, overwrite: bool) -> None:
    """Only a folder that an import wrote is ever replaced."""
    if not folder.exists():
        return
    names = {path.name for path in folder.iterdir()}
    if foreign := names - {"dataset.yaml", *(f"{kind}.parquet" for kind in REQUIRED_COLUMNS)}:
        raise InputError(f"{folder} already holds {min(foreign)}; choose a new folder")
    if names and not overwrite:
        raise InputError(f"{folder} already holds a dataset; pass --overwrite to replace it")


def write_folder(source: Source, folder: Path, overwrite: bool = False) -> Dataset:
    """Checks the dataset, writes it beside `folder`, and moves it there only when it is whole."""
    folder = folder.resolve()
    dataset = source.assembled(folder.name, str(folder))
    require_writable(folder, overwrite)
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=f".{folder.name}.", dir=folder.parent) as scratch:
        (new := Path(scratch, "new")).mkdir()
        for kind, frame in source.frames.items():
            frame.to_parquet(new / f"{kind}.parquet", index=False, row_group_size=2**16)
        card = {"format": source.card.format} | source.card.model_dump(exclude_defaults=True)
        write_text(new / "dataset.yaml", yaml.safe_dump(card, sort_keys=False, allow_unicode=True))
        if folder.exists():
            folder.rename(Path(scratch, "old"))
        new.rename(folder)
    return dataset


def _find(files: list[Path], stem: str, suffixes: tuple[str, ...]) -> Path | None:
    found = [path for path in files if path.name.lower() in {stem + end for end in suffixes}]
    if len(found) > 1:
        raise InputError(f"{found[0]} and {found[1].name} are both there; keep one")
    return found[0] if found else None

"""Reading a dataset folder."""

from pathlib import Path

from softdhn.data.assembly import REQUIRED_COLUMNS, assemble
from softdhn.data.card import Card, make_card
from softdhn.data.dataset import Dataset
from softdhn.data.table_files import SUFFIXES, read_table
from softdhn.documents import read_yaml
from softdhn.errors import InputError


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


def _find(files: list[Path], stem: str, suffixes: tuple[str, ...]) -> Path | None:
    found = [path for path in files if path.name.lower() in {stem + end for end in suffixes}]
    if len(found) > 1:
        raise InputError(f"{found[0]} and {found[1].name} are both there; keep one")
    return found[0] if found else None

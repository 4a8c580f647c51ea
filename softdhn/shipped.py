"""Where the YAML files that ship with softdhn are."""

from pathlib import Path

from softdhn.errors import InputError

_PACKAGE = Path(__file__).parent
# A wheel holds configs/ and sweeps/ inside the package; a checkout holds them beside it.
ROOT = _PACKAGE if (_PACKAGE / "configs").is_dir() else _PACKAGE.parent


def shipped(folder: str) -> dict[str, Path]:
    """The files of a folder such as configs/methods, by name."""
    return {path.stem: path for path in sorted((ROOT / folder).glob("*.yaml"))}


def own_or_shipped(name: str, folder: str) -> Path:
    """The user's file `name`, or the shipped one that `NAME` or `folder/NAME.yaml` stands for."""
    path = Path(name).expanduser()
    if path.is_file():
        return path
    files = shipped(folder)
    if path.stem in files and path.parent in (Path(), Path(folder)):
        return files[path.stem]
    raise InputError(f"there is no file {name}; those in {folder}/ are {', '.join(files)}")

"""Where the YAML files that ship with softdhn are."""

from pathlib import Path

from softdhn.utils.errors import InputError

_PACKAGE = Path(__file__).parents[1]
# A wheel holds configs/ and sweeps/ inside the package; a checkout holds them beside it.
ROOT = _PACKAGE if (_PACKAGE / "configs").is_dir() else _PACKAGE.parent


def shipped(folder: str) -> dict[str, Path]:
    """The files of a folder such as configs/methods, and then of those within it, by name."""
    paths = (path for depth in ("", "*/") for path in sorted(ROOT.glob(f"{folder}/{depth}*.yaml")))
    return {path.stem: path for path in paths}


def hypergraph_methods() -> list[str]:
    """The presets outside graphs/."""
    return [path.stem for path in sorted(ROOT.glob("configs/methods/*.yaml"))]


def own_or_shipped(name: str, folder: str) -> Path:
    """The user's file `name`, or the shipped one that `NAME` or `folder/NAME.yaml` stands for."""
    path = Path(name).expanduser()
    if path.is_file():
        return path
    files = shipped(folder)
    if path.stem in files and path.parent in (Path(), files[path.stem].parent.relative_to(ROOT)):
        return files[path.stem]
    raise InputError(f"there is no file {name}; those in {folder}/ are {', '.join(files)}")

"""Where the YAML files that ship with softdhn are."""

from pathlib import Path

_PACKAGE = Path(__file__).parent
# A wheel holds configs/ and sweeps/ inside the package; a checkout holds them beside it.
ROOT = _PACKAGE if (_PACKAGE / "configs").is_dir() else _PACKAGE.parent


def shipped(folder: str) -> dict[str, Path]:
    """The files of a folder such as configs/methods, by name."""
    return {path.stem: path for path in sorted((ROOT / folder).glob("*.yaml"))}

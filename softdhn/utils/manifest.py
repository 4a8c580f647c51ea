"""Telling the files that softdhn wrote in a result folder from the user's own.

A hidden manifest in the folder has the checksum of each file that softdhn wrote. A result with no
manifest is recognised by its content, in the second half of this module.
"""

import json
import os
import re
import zipfile
from collections.abc import Callable, Collection
from contextlib import suppress
from pathlib import Path

from softdhn.utils.errors import InputError
from softdhn.utils.files import file_checksum

MANIFEST = ".softdhn-files.json"
FORMAT = 1
# What Python and file browsers leave in any folder.
_LITTER = {"__pycache__", ".DS_Store", "Thumbs.db"}


class Manifest:
    """The checksums of softdhn's files in `folder`. A file that the user has edited is theirs."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        checksums = _read_checksums(folder / MANIFEST)
        self._is_damaged = checksums is None
        self._checksums = checksums or {}

    def foreign(self, name: str) -> Path | None:
        """A file at or under `name` that is not softdhn's, if there is one."""
        return next((file for file in _files(self._folder / name) if not self._owns(file)), None)

    def unlisted_results(self, names: Collection[str]) -> list[str]:
        """Those of one command's `names` that seem to be its result, with the checksums lost."""
        unlisted = [name for name in names if not self._is_listed(name) and self.foreign(name)]
        if self._is_damaged:
            return unlisted
        return _recognise_results(self._folder, unlisted, self._is_listed)

    def lists(self, path: Path) -> bool:
        """Whether a file or folder that lies elsewhere has the checksums listed for its name."""
        files = {file.relative_to(path.parent).as_posix(): file for file in _files(path)}
        return bool(files) and all(
            self._checksums.get(name) == file_checksum(file) for name, file in files.items()
        )

    def write_updated(self, names: Collection[str], new: Path) -> None:
        """Writes in `new` the manifest for when the files there have replaced `names`."""
        kept = {
            name: checksum
            for name, checksum in self._checksums.items()
            if name.partition("/")[0] not in names
        }
        added = {file.relative_to(new).as_posix(): file_checksum(file) for file in _files(new)}
        text = json.dumps({"format": FORMAT, "sha256": kept | added}, indent=2)
        (new / MANIFEST).write_text(text + "\n", encoding="utf-8")

    def _is_listed(self, name: str) -> bool:
        return any(listed.partition("/")[0] == name for listed in self._checksums)

    def _owns(self, file: Path) -> bool:
        if file.is_symlink() or not file.is_file():
            return False
        name = file.relative_to(self._folder).as_posix()
        if name in self._checksums:
            return self._checksums[name] == file_checksum(file)
        return name == "last.ckpt" and _is_checkpoint(file)


def _read_checksums(path: Path) -> dict[str, str] | None:
    """A manifest's checksums by file. A missing one has none, and a damaged one gives None."""
    try:
        content = json.loads(path.read_bytes())
        if int(content["format"]) <= FORMAT:
            return dict(content["sha256"])
    except (FileNotFoundError, NotADirectoryError):
        return {}
    except (ValueError, KeyError, TypeError):
        return None
    raise InputError(f"a later softdhn wrote {path.parent}. Upgrade, or choose another --out")


def _files(path: Path) -> list[Path]:
    """The file at `path`, or those under it. Links are not followed."""
    if path.is_symlink() or not path.is_dir():
        return [path] if os.path.lexists(path) else []
    children = (child for child in sorted(path.iterdir()) if child.name not in _LITTER)
    return [file for child in children for file in _files(child)]


# Results that no manifest lists: it was lost, release 0.1 wrote none, or the file is last.ckpt.
# Content cannot show that nobody edited a file. So only last.ckpt is ever written over on this
# evidence, and the other files are kept aside.

_PAGE = r"(?s)<!doctype html>.*<footer>Made with softdhn\."
# By the file that marks a command's result: how it begins, and the files that come with it.
# None stands for all of that command's files.
_MARKERS = {
    "match.html": (_PAGE, None),
    "explorer.html": (_PAGE, None),
    "MLmodel": (r"(?s).*\n  softdhn_format: ", None),
    "report.html": (
        r"(?s).*<summary>config\.yaml</summary><pre>format: 1\n",
        "best.ckpt config.yaml metrics.json",
    ),
    "predictions.csv": (
        "vertex,split,|source,target,score",
        "predictions.parquet radii.csv hyperedge_predictions.csv",
    ),
    "explanation.csv": ("hyperedge,weight,", ""),
    "results.csv": (
        "dataset,method,split,",
        "results.md results.tex results.png results.pdf summary.csv ranks.csv",
    ),
    "plan.yaml": (r"(?s)format: 1\ndescription: .*\ntrials: .*\noptions:.*\naxes:", ""),
    "best.yaml": (
        r"format: 1\nmethod: .*\nseed_everything: ",
        "history.png history.pdf importances.png importances.pdf importances.csv trials.csv",
    ),
    "bound.csv": ("labels,train_w1,test_w1,gap,", "bound.png bound.pdf"),
    "dataset.yaml": (
        r"(?s)format: 1\n.*(description: .?(Imported|Ratings|The graph|AMiner|arXiv)|generated:)",
        "members.parquet links.parquet hyperedges.parquet vertices.parquet labels.parquet",
    ),
}
_LONGEST_BEGINNING = 2**23  # characters; a report's config comes after its charts
_WRITING_SECONDS = 60  # a file that is younger than its marker by more was put there later


def is_hif_export(path: Path) -> bool:
    """Whether the file begins as those of `softdhn data export hif` do."""
    name = r'"name": "(\\.|[^"\\])*"'
    return _begins_with(path, f'{{"network-type": "undirected", "metadata": {{{name}, "softdhn": ')


def _recognise_results(
    folder: Path, names: list[str], is_listed: Callable[[str], bool]
) -> list[str]:
    """Those of a command's unlisted `names` that came with a marker which is unlisted too."""
    found: set[str] = set()
    for marker, (beginning, companions) in _MARKERS.items():
        group = set(names) if companions is None else {marker, *companions.split()}
        candidates = group.intersection(names)
        if marker not in group or not candidates or is_listed(marker):
            continue
        if _begins_with(folder / marker, beginning):
            latest = (folder / marker).stat().st_mtime + _WRITING_SECONDS
            found.update(name for name in candidates if (folder / name).lstat().st_mtime <= latest)
    return [name for name in names if name in found]


def _is_checkpoint(path: Path) -> bool:
    with suppress(zipfile.BadZipFile), zipfile.ZipFile(path) as archive:
        pickles = (name for name in archive.namelist() if name.endswith("/data.pkl"))
        return any(b"softdhn" in archive.read(name) for name in pickles)
    return False


def _begins_with(path: Path, pattern: str) -> bool:
    if not path.is_file():
        return False
    with path.open(encoding="utf-8", errors="replace") as text:
        return bool(re.match(pattern, text.read(_LONGEST_BEGINNING)))

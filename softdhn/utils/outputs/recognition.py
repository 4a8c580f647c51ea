"""Results that no manifest lists: it was lost, release 0.1 wrote none, or the file is last.ckpt.

Content cannot show that nobody edited a file, so only last.ckpt is ever written over on this
evidence. The other files are kept aside.
"""

import re
import zipfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

_PAGE = r"(?s)<!doctype html>.*<footer>Made with softdhn\."
# By the file that marks a command's result: how it begins, and the files that come with it.
# None stands for all of that command's files.
_RESULTS = {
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
    "results.csv": ("dataset,method,split,", "results.md results.tex results.png summary.csv"),
    "plan.yaml": (r"(?s)format: 1\ndescription: .*\ntrials: .*\noptions:.*\naxes:", ""),
    "best.yaml": (
        r"format: 1\nmethod: .*\nseed_everything: ",
        "history.png importances.png importances.csv trials.csv",
    ),
    "bound.csv": ("labels,train_w1,test_w1,gap,", "bound.png"),
    "dataset.yaml": (
        r"(?s)format: 1\n.*(description: .?(Imported|Ratings|The graph|AMiner|arXiv)|generated:)",
        "members.parquet links.parquet hyperedges.parquet vertices.parquet labels.parquet",
    ),
}
_LONGEST_BEGINNING = 2**23  # bytes; a report's config comes after its charts
_WRITING_SECONDS = 60  # a file that is younger than its marker by more was put there later


def recognised(folder: Path, names: list[str], is_listed: Callable[[str], bool]) -> list[str]:
    """Those of a command's unlisted `names` that came with a marker which is unlisted too."""
    found: set[str] = set()
    for marker, (beginning, others) in _RESULTS.items():
        group = {marker, *others.split()} if others is not None else set(names)
        is_relevant = marker in group and not group.isdisjoint(names)
        if is_relevant and not is_listed(marker) and _begins_with(folder / marker, beginning):
            latest = (folder / marker).stat().st_mtime + _WRITING_SECONDS
            own = group.intersection(names)
            found.update(name for name in own if (folder / name).lstat().st_mtime <= latest)
    return [name for name in names if name in found]


def is_checkpoint(path: Path) -> bool:
    with suppress(zipfile.BadZipFile), zipfile.ZipFile(path) as archive:
        pickles = (name for name in archive.namelist() if name.endswith("/data.pkl"))
        return any(b"softdhn" in archive.read(name) for name in pickles)
    return False


def is_hif_export(path: Path) -> bool:
    name = r'"name": "(\\.|[^"\\])*"'
    return _begins_with(path, f'{{"network-type": "undirected", "metadata": {{{name}, "softdhn": ')


def _begins_with(path: Path, pattern: str) -> bool:
    if not path.is_file():
        return False
    with path.open(encoding="utf-8", errors="replace") as text:
        return bool(re.match(pattern, text.read(_LONGEST_BEGINNING)))

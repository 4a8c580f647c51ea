"""Results that no manifest lists: release 0.1 wrote none, and last.ckpt changes too often.

Content cannot show that nobody edited a file, so only last.ckpt is ever written over on this
evidence. The other files are kept aside.
"""

import re
import zipfile
from collections.abc import Container
from contextlib import suppress
from pathlib import Path

# By the file that marks a command's result: how it begins, and the files that come with it.
_RESULTS = {
    "report.html": (
        r"(?s).*<summary>config\.yaml</summary><pre>format: 1\n",
        "best.ckpt config.yaml metrics.json",
    ),
    "predictions.csv": (
        "vertex,split,|source,target,score",
        "predictions.parquet radii.csv hyperedge_predictions.csv",
    ),
    "explanation.csv": ("hyperedge,weight,", ""),
    "results.csv": ("dataset,method,split,", "results.md results.tex results.png"),
    "plan.yaml": (r"(?s)format: 1\ndescription: .*\ntrials: .*\noptions:.*\naxes:", ""),
    "best.yaml": (r"format: 1\nmethod: .*\nseed_everything: ", "history.png importances.png"),
    "bound.csv": ("labels,train_w1,test_w1,gap,", "bound.png"),
    "dataset.yaml": (
        r"(?s)format: 1\n.*(description: .?(Imported|Ratings|The graph|AMiner|arXiv)|generated:)",
        "members.parquet links.parquet hyperedges.parquet vertices.parquet labels.parquet",
    ),
}
_LONGEST_BEGINNING = 2**23  # bytes; a report's config comes after its charts
_WRITING_SECONDS = 60  # a file that is younger than its marker by more was put there later


def is_unlisted_result(path: Path, listed: Container[str]) -> bool:
    """Whether it belongs to a result in its folder that has none of the `listed` files."""
    return any(
        path.name in (name, *others.split())
        and not (name in listed or path.name in listed)
        and _begins_with(marker := path.with_name(name), beginning)
        and path.stat().st_mtime <= marker.stat().st_mtime + _WRITING_SECONDS
        for name, (beginning, others) in _RESULTS.items()
    )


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

"""Telling softdhn's files by their content, where no manifest lists them.

Release 0.1 wrote no manifest, and last.ckpt is rewritten too often to be in one.
"""

import csv
import html
import json
import pickletools
import re
import zipfile
from collections.abc import Callable
from itertools import islice
from pathlib import Path

import yaml

ROWS_CHECKED = 1000
_CONFIG_KEYS = "format method seed_everything model data trainer"
_PLAN_KEYS = "format description datasets methods splits trials options axes"
_PREDICTION_COLUMNS = ("vertex,split", "source,target")
_METRIC = re.compile(r"(val|test|hyperedges)/[\w/]+|best_epoch")
_OUR_METRIC = re.compile(r"(val|test)/(mse_x100|auc)|best_epoch")
_REPORT_END = re.compile(r"<summary>config\.yaml</summary><pre>(format: .*)</pre>", re.DOTALL)
_AT_130_DPI = b"pHYs" + (5118).to_bytes(4) * 2  # in dots per metre
_IMPORTED = re.compile(r"Imported from |Ratings from |The graph of |AMiner's |arXiv papers from ")
_DATASET_TABLES = ("members", "links", "hyperedges", "vertices", "labels")
_HIF_START = re.compile(
    rb'{"network-type": "undirected", "metadata": {"name": "(\\.|[^"\\])*", "softdhn": {"format": '
)
_COPYING_TIME = 60  # seconds by which a copied folder's files may differ in age


def looks_like_ours(path: Path) -> bool:
    try:
        return path.name in _TESTS and _TESTS[path.name](path)
    except Exception:  # a file of another kind fails to be read in many ways
        return False


def is_hif_export(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as content:
        return bool(_HIF_START.match(content.read(4096)))


def _text(path: Path) -> str:
    return path.read_text(encoding="utf-8")


def _pickled_names(path: Path) -> set[str]:
    """The strings in a checkpoint, read without unpickling it."""
    with zipfile.ZipFile(path) as archive:
        pickled = next(name for name in archive.namelist() if name.endswith("/data.pkl"))
        operations = pickletools.genops(archive.read(pickled))
        return {argument for _, argument, _ in operations if isinstance(argument, str)}


def _is_best_checkpoint(path: Path) -> bool:
    names = _pickled_names(path)
    return {"softdhn", "fingerprint"} <= names and "pytorch-lightning_version" not in names


def _is_dumped(path: Path, keys: str) -> bool:
    """Whether it is spelt exactly as softdhn would. A comment or another order is a person's."""
    content = yaml.safe_load(text := _text(path))
    dumped = yaml.safe_dump(content, sort_keys=False, allow_unicode=True)
    return list(content) == keys.split() and text == dumped


def _config_in_report(path: Path) -> str | None:
    found = _REPORT_END.search(_text(path))
    return html.unescape(found[1]) if found else None


def _is_config(path: Path) -> bool:
    """`--print_config` gives the same text, so it counts only beside its fit."""
    if looks_like_ours(report := path.with_name("report.html")):
        return _text(path) == _config_in_report(report)
    return _is_dumped(path, _CONFIG_KEYS) and looks_like_ours(path.with_name("best.ckpt"))


def _is_metrics(path: Path) -> bool:
    metrics = json.loads(text := _text(path))
    return (
        text == json.dumps(metrics, indent=2) + "\n"
        and all(map(_METRIC.fullmatch, metrics.keys()))
        and any(map(_OUR_METRIC.fullmatch, metrics))
    )


def _is_table(path: Path, *text_columns: str) -> bool:
    """Whether it has one of those sets of columns, and then only numbers."""
    with path.open(encoding="utf-8", newline="") as text:
        header, *rows = islice(csv.reader(text), ROWS_CHECKED)
    for leading in (columns.split(",") for columns in text_columns):
        if header[: len(leading)] == leading:
            return all([float(cell) for cell in row[len(leading) :]] for row in rows)
    return False


def _is_parquet_predictions(path: Path) -> bool:
    import pyarrow.parquet

    return ",".join(pyarrow.parquet.read_schema(path).names[:2]) in _PREDICTION_COLUMNS


def _header_is(path: Path, pattern: str) -> bool:
    with path.open(encoding="utf-8") as text:
        return bool(re.fullmatch(pattern + "\n", text.readline()))


def _is_figure(path: Path, beside: str) -> bool:
    with path.open("rb") as picture:
        start = picture.read(200)
    return b"Matplotlib" in start and _AT_130_DPI in start and path.with_name(beside).exists()


def _is_imported_card(path: Path) -> bool:
    """An import describes its source, but one of HIF may bring a description of its own."""
    card = yaml.safe_load(_text(path))
    tables = {name for name in _DATASET_TABLES if path.with_name(f"{name}.parquet").exists()}
    described = _IMPORTED.match(card.get("description", "")) or card.get("generated")
    from_hif = len(card) > 1 and tables >= {"hyperedges", "vertices"}
    is_dumped = _is_dumped(path, " ".join(dict.fromkeys(["format", *card])))
    return is_dumped and tables >= {"members", "links"} and bool(described or from_hif)


def _is_imported_table(path: Path) -> bool:
    """An import writes dataset.yaml last, so a younger table was put there afterwards."""
    import pyarrow.parquet

    card = path.with_name("dataset.yaml")
    return (
        _is_imported_card(card)
        and path.stat().st_mtime <= card.stat().st_mtime + _COPYING_TIME
        and pyarrow.parquet.read_schema(path).pandas_metadata["index_columns"] == []
    )


_TESTS: dict[str, Callable[[Path], bool]] = {
    "dataset.yaml": _is_imported_card,
    **{f"{name}.parquet": _is_imported_table for name in _DATASET_TABLES},
    "last.ckpt": lambda path: "softdhn" in _pickled_names(path),
    "best.ckpt": _is_best_checkpoint,
    "config.yaml": _is_config,
    "metrics.json": _is_metrics,
    "report.html": lambda path: _config_in_report(path) is not None,
    "predictions.parquet": _is_parquet_predictions,
    "predictions.csv": lambda path: _is_table(path, *_PREDICTION_COLUMNS),
    "radii.csv": lambda path: _header_is(path, "vertex,radius") and _is_table(path, "vertex"),
    "hyperedge_predictions.csv": lambda path: (
        _is_table(path, "hyperedge") and looks_like_ours(path.with_name("predictions.parquet"))
    ),
    "explanation.csv": lambda path: (
        _header_is(path, "hyperedge,weight,.+") and _is_table(path, "hyperedge")
    ),
    "results.csv": lambda path: _header_is(path, "dataset,method,split,.+,best_epoch,seconds.*"),
    "results.md": lambda path: _text(path).endswith(" The best is in bold.\n"),
    "results.tex": lambda path: bool(
        re.fullmatch(r"(?s)% Needs .+ The best is in bold\.}.+\\end{table}\n", _text(path))
    ),
    "results.png": lambda path: _is_figure(path, "fits"),
    "plan.yaml": lambda path: _is_dumped(path, _PLAN_KEYS) and path.with_name("fits").is_dir(),
    "best.yaml": lambda path: (
        _is_dumped(path, _CONFIG_KEYS) and looks_like_ours(path.with_name("history.png"))
    ),
    "history.png": lambda path: _is_figure(path, "importances.png"),
    "importances.png": lambda path: _is_figure(path, "history.png"),
    "bound.csv": lambda path: _header_is(path, "labels,train_w1,test_w1,gap,.+,vacuous"),
    "bound.png": lambda path: _is_figure(path, "bound.csv"),
}

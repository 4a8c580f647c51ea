"""`data import` and `data export` replace only what softdhn wrote."""

import os
import shutil
from pathlib import Path

import pandas as pd
import pytest

from softdhn import load_dataset

RELEASED = Path(__file__).parents[1] / "released" / "1"
IMPORT = ("data", "import", "table", "--members", "vertex", "--hyperedge", "hyperedge")
MEMBERS = pd.DataFrame({"hyperedge": ["p", "p"], "vertex": ["a", "b"]})


@pytest.fixture
def source(tmp_path):
    MEMBERS.to_csv(tmp_path / "source.csv", index=False)
    return tmp_path / "source.csv"


def content(folder):
    return {path.name: path.read_bytes() for path in Path(folder).iterdir()}


@pytest.mark.parametrize("card", [None, "format: 1\n", "format: 1\ndescription: Mine\n"])
def test_a_hand_made_parquet_folder_is_kept(card, source, refused):
    Path("d").mkdir()
    for kind in ("members", "links", "labels"):
        MEMBERS.to_parquet(f"d/{kind}.parquet", index=False)
    if card:
        Path("d/dataset.yaml").write_text(card)
    before = content("d")
    assert "softdhn did not write it" in refused(*IMPORT, source, "--out", "d", "--overwrite")
    assert content("d") == before


def test_an_import_is_replaced_unless_it_is_the_source_or_was_added_to(
    source, softdhn_cli, refused
):
    softdhn_cli(*IMPORT, source, "--out", "d")
    assert "pass --overwrite" in refused(*IMPORT, source, "--out", "d")
    Path("d/.DS_Store").touch()
    softdhn_cli(*IMPORT, source, "--out", "d", "--overwrite")
    assert "is an input" in refused(*IMPORT, "d/members.parquet", "--out", "d", "--overwrite")
    pd.DataFrame({"vertex": ["a"], "x": 1}).to_parquet("d/labels.parquet", index=False)
    assert "labels.parquet would be" in refused(*IMPORT, source, "--out", "d", "--overwrite")


@pytest.mark.parametrize("name", ["bare", "words"])
def test_a_folder_of_the_first_release_is_ours(name, source, softdhn_cli):
    shutil.copytree(RELEASED / name, "d", copy_function=shutil.copy)
    softdhn_cli(*IMPORT, source, "--out", "d", "--overwrite")
    dataset = load_dataset("d")
    assert (dataset.vertices.tolist(), dataset.bins) == (["a", "b"], None)


def test_a_table_that_was_put_in_such_a_folder_later_is_not(source, refused):
    shutil.copytree(RELEASED / "bare", "d", copy_function=shutil.copy)
    later = Path("d/dataset.yaml").stat().st_mtime + 3600
    os.utime("d/labels.parquet", (later, later))
    assert "labels.parquet would be" in refused(*IMPORT, source, "--out", "d", "--overwrite")


def test_an_import_into_the_current_folder_leaves_it_in_place(source, softdhn_cli, monkeypatch):
    Path("empty").mkdir()
    monkeypatch.chdir("empty")
    softdhn_cli(*IMPORT, source, "--out", ".")
    assert load_dataset(Path()).vertices.tolist() == ["a", "b"]


def test_an_export_replaces_only_an_export(folder, softdhn_cli, refused):
    before, export = content(folder), ("data", "export", "hif", folder, "--out")
    assert "not an export of softdhn's" in refused(*export, folder / "members.csv")
    assert "as part of the dataset" in refused(*export, folder / "labels.csv")
    assert content(folder) == before
    Path("theirs.json").write_text('{"incidences": []}')
    assert "not an export of softdhn's" in refused(*export, "theirs.json")
    for _ in range(2):
        softdhn_cli(*export, "ours.json")

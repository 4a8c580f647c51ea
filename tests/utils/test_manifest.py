"""Result folders of release 0.1, which wrote no manifest."""

import os
import shutil
import time
from pathlib import Path

import pytest
import torch

from softdhn.utils.errors import InputError, SoftdhnWarning
from softdhn.utils.outputs import Outputs

RELEASED = Path(__file__).parents[1] / "released"
FILES = [path for path in RELEASED.glob("2/results/*/*.*") if path.suffix != ".db"]


@pytest.fixture(autouse=True)
def samples(isolated, tmp_path):
    shutil.copytree(RELEASED / "2/results", tmp_path, dirs_exist_ok=True, copy_function=shutil.copy)


@pytest.mark.parametrize("command", ["fit", "benchmark", "tune", "bound"])
def test_an_earlier_result_is_kept_aside_whole(command):
    before = {path.name: path.read_bytes() for path in FILES if path.parent.name == command}
    with pytest.warns(SoftdhnWarning, match="kept in"), Outputs(Path(command), before).stage():
        pass
    assert {
        path.name: path.read_bytes() for path in Path(command).glob("earlier-result-1/*")
    } == before


@pytest.mark.parametrize("sample", FILES, ids=lambda path: path.name)
def test_a_file_that_only_has_the_name_is_the_users(sample):
    Path(sample.name).write_text("name,value\nmine,1\n")
    with pytest.raises(InputError, match="did not write it"):
        Outputs(Path(), [sample.name])


def test_a_file_that_was_edited_later_or_lies_beside_a_listed_result_is_the_users():
    os.utime("fit/config.yaml", (later := time.time() + 3600, later))
    with Outputs(Path("new"), ["predictions.csv"]).stage() as new:
        shutil.copy("fit/predictions.csv", new)
    shutil.copy("fit/radii.csv", "new")
    for path in map(Path, ["fit/config.yaml", "new/radii.csv"]):
        with pytest.raises(InputError, match="would be replaced"):
            Outputs(path.parent, [path.name])


def test_checkpoints_and_printed_configs():
    shutil.copy(RELEASED / "1/last.ckpt", ".")
    Outputs(Path(), ["last.ckpt"], ["last.ckpt"])
    torch.save({"state_dict": {}}, "best.ckpt")
    shutil.copy("fit/config.yaml", ".")  # as --print_config gives it, with no fit beside it
    for name in ("best.ckpt", "config.yaml"):
        with pytest.raises(InputError, match="would be replaced"):
            Outputs(Path(), [name])


def test_a_study_and_a_benchmark_go_on_in_their_folders(softdhn_cli, store, monkeypatch):
    # A benchmark reuses the fits of its own version only.
    monkeypatch.setattr("softdhn.experiments.benchmark.__version__", "0.1.0")
    quick = ["--trainer.max_epochs", 1, "--trials", 1, "--redraws", 1]
    study = softdhn_cli("tune", "soft-dhn", "--data.dataset", "demo", *quick, "--out", "tune")
    assert "2 trials" in study
    printed = softdhn_cli("benchmark", "benchmark/plan.yaml", "--out", "benchmark")
    assert "4 of 4 fits are done" in printed

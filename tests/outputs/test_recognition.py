"""Result folders of release 0.1, which wrote no manifest."""

import json
import shutil
from pathlib import Path

import pytest
import torch

from softdhn import InputError
from softdhn.outputs import Outputs

RELEASED = Path(__file__).parents[1] / "released"
FILES = [path for path in RELEASED.glob("2/results/*/*.*") if path.suffix != ".db"]


@pytest.fixture(autouse=True)
def samples(isolated, tmp_path):
    shutil.copytree(RELEASED / "2/results", tmp_path, dirs_exist_ok=True)


def test_each_file_is_known_by_its_content_and_not_by_its_name():
    assert len(FILES) == 19
    for sample in FILES:
        path = Path(sample.parent.name, sample.name)
        Outputs(path.parent, [path.name])
        path.write_text("name,value\nmine,1\n")
        with pytest.raises(InputError, match="did not write it"):
            Outputs(path.parent, [path.name])
        shutil.copy(sample, path)


@pytest.mark.parametrize(
    ("name", "edit"),
    [
        ("fit/config.yaml", lambda text: text.replace("max_epochs: 2", "max_epochs: 3")),
        ("benchmark/plan.yaml", lambda text: "# for the paper\n" + text),
        ("fit/predictions.csv", lambda text: text.replace("\n", ",checked\n")),
        ("fit/metrics.json", lambda _: json.dumps({"test/acc": 0.9}, indent=2) + "\n"),
        ("fit/metrics.json", lambda _: "[]"),
    ],
)
def test_an_edited_or_similar_file_is_the_users(name, edit):
    (path := Path(name)).write_text(edit(path.read_text("utf-8")), "utf-8")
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


def test_a_study_and_a_benchmark_go_on_in_their_folders(softdhn_cli, store):
    quick = ["--trainer.max_epochs", 1]
    study = softdhn_cli(
        "tune",
        "soft-dhn",
        *quick,
        "--data.dataset",
        "demo",
        "--trials",
        1,
        "--redraws",
        1,
        "--out",
        "tune",
    )
    assert "2 trials" in study
    printed = softdhn_cli("benchmark", "benchmark/plan.yaml", "--out", "benchmark")
    assert "4 of 4 fits are done" in printed

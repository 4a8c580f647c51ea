"""A result that other code made is never reused."""

import hashlib
import importlib
import sys
from pathlib import Path

import pandas as pd
import pytest

from softdhn import InputError
from softdhn.experiments.checksums import OwnCode, require_unchanged

FILES = {
    "lab/__init__.py": "",
    "lab/net.py": """
import importlib, json, torch, yaml
from . import layers
from spaces.inner import thing
chosen = importlib.import_module("cho" + "sen")
class Net:
    def forward(self):
        from late import function
        importlib.import_module("named")
""",
    "lab/layers.py": "from lab.deep.constants import *",
    "lab/deep/__init__.py": "",
    "lab/deep/constants.py": "",
    "spaces/inner.py": "thing = 1",
    "chosen.py": "",
    "late.py": "import later",
    "later.py": "",
    "named.py": "",
    "hooks.py": "raise SystemExit('it may be a script, and must not be run')",
    "lab/unrelated.py": "",
    "plots.py": "import lab.net",
}
SETTINGS = {"network": "lab.net.Net", "options": {"activation": "hooks:relu", "file": "a.csv"}}
LOSS = """
from scales import SCALE

class Loss:
    def __call__(self, logits, target):
        return -(target * (SCALE * logits).log_softmax(1)).sum(1)
"""


@pytest.fixture
def write(tmp_path, monkeypatch):
    """Writes modules, which are then imported anew, as in another process."""
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    packages = set()

    def forget():
        for name in [name for name in sys.modules if name.partition(".")[0] in packages]:
            del sys.modules[name]
        importlib.invalidate_caches()

    def write(files):
        for name, text in files.items():
            Path(name).parent.mkdir(exist_ok=True)
            Path(name).write_text(text)
            packages.add(Path(name).parts[0].removesuffix(".py"))
        forget()

    yield write
    forget()


def test_the_checksum_follows_every_import_and_nothing_else(write):
    write(FILES)
    code, ignored = OwnCode.named_in(SETTINGS), []
    for name, text in FILES.items():
        write(FILES | {name: text + "\nedited = True"})
        if OwnCode.named_in(SETTINGS) == code:
            ignored.append(name)
    assert ignored == ["lab/unrelated.py", "plots.py"]
    write({"later.py": "edited = True"})
    with pytest.raises(InputError, match="changed while its fits were running"):
        require_unchanged(code)


def test_the_keys_of_stored_studies_stay(write):
    stopping = {"class_path": "lightning.pytorch.callbacks.EarlyStopping"}
    assert OwnCode.named_in({"optimizer": "torch.optim.SGD", "callbacks": [stopping]})[1] is None
    write({"alone.py": (text := "import torch\nclass Net: ...")})
    checksum = hashlib.sha256(text.encode()).hexdigest()
    assert OwnCode.named_in({"network": "alone.Net"}).checksum == checksum


@pytest.mark.parametrize(
    ("command", "table", "column"),
    [
        ("benchmark --datasets small --methods kl-mlp --splits 1", "results", "mse_x100"),
        ("tune own.yaml --data.dataset small", "trials", "val_mse_x100"),
    ],
)
def test_an_edit_to_what_a_loss_imports_gives_new_numbers(
    command, table, column, write, softdhn_cli, folder, store
):
    def run(scale):
        write({"mine.py": LOSS, "scales.py": f"SCALE = {scale}"})
        options = ["--model.loss", "mine.Loss", "--trainer.max_epochs", 3, "--out", "out"]
        printed = softdhn_cli(*command.split(), *options).lower()
        return pd.read_csv(f"out/{table}.csv")[column].item(), "reus" in printed

    Path("own.yaml").write_text("{trials: 1, redraws: 1, space: {model.lr: [0.01]}}")
    first, edited, restored = run(1), run(-1), run(1)
    assert first[0] == restored[0] != edited[0]
    assert [first[1], edited[1], restored[1]] == [False, False, True]

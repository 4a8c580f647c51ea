"""Each use of softdhn loads only the libraries that it needs, as the others take seconds."""

import subprocess
import sys

import softdhn

# Each step may need more than the one before, so that one new process serves for all.
SCRIPT = """
import sys

def assert_not_loaded(*libraries):
    loaded = set(libraries) & set(sys.modules)
    assert not loaded, loaded

import softdhn
from softdhn.cli import main

softdhn.nn
assert_not_loaded("torch")

softdhn.nn.DHNConv, softdhn.SinkhornLoss
assert_not_loaded("lightning", "mlflow", "torch_geometric", "torchmetrics")

assert len(softdhn.predict("fit/best.ckpt")) == 90
assert main(["predict", "--ckpt_path", "fit/best.ckpt", "--data.dataset", "small"]) == 0
assert main(["explain", "a0", "--ckpt_path", "fit/best.ckpt"]) == 0
assert_not_loaded("lightning", "mlflow", "torchmetrics")

assert main(["fit", "--data.dataset", "small", "--trainer.max_epochs", "3"]) == 0
# This fails too if torchmetrics comes to need more of transformers than its stand-in has.
assert_not_loaded("torch_geometric", "fastnode2vec", "transformers")
"""


def test_a_layer_a_prediction_and_a_fit_load_no_more_than_they_need(folder, store):
    softdhn.fit(folder, "mix-dhn", trainer={"max_epochs": 2, "logger": False}, out="fit")
    result = subprocess.run([sys.executable, "-c", SCRIPT], capture_output=True, text=True)
    assert (result.returncode, result.stderr) == (0, "")


def test_help_loads_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "softdhn", "--help"]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "predict" in result.stdout
    assert not any(name in result.stderr for name in ("torch", "numpy", "mlflow"))

"""A trained model, with no Trainer."""

import subprocess
import sys

import torch

import softdhn
from softdhn.training.fit import Fit


def saved(folder):
    (
        fit := Fit.from_options(
            {"method": "mix-dhn", "trainer.max_epochs": 2, "data.dataset": str(folder)}
        )
    ).train()
    fit.save(path := folder.parent / "a.ckpt")
    return path


def test_predict_and_explain_import_neither_lightning_nor_mlflow(folder):
    script = f"""
import sys, softdhn, softdhn.cli
assert len(softdhn.predict({str(saved(folder))!r})) == 90
assert softdhn.cli.main(["predict", "--ckpt_path", "a.ckpt", "--data.dataset", "small"]) == 0
assert softdhn.cli.main(["explain", "a0", "--ckpt_path", "a.ckpt"]) == 0
assert not {{"lightning", "mlflow", "torchmetrics"}} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_the_callers_random_generator_is_left_alone(folder, store):
    path, before = saved(folder), torch.manual_seed(123).get_state()
    softdhn.predict(path)
    softdhn.explain(path, "a0")
    softdhn.HistogramModule.load_from_checkpoint(path)
    softdhn.fit(folder, trainer={"max_epochs": 1})
    assert torch.equal(torch.get_rng_state(), before)


def test_a_model_prepares_its_dataset_once(folder):
    model = softdhn.load_model(saved(folder))
    _, first = model.applied_to()
    model.explain("a0"), model.predict()
    assert model.applied_to()[1] is first
    assert model.applied_to(folder)[1] is not first

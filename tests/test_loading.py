"""A trained model, with no Trainer."""

import torch

import softdhn
from softdhn.training.fit import Fit


def saved(folder):
    options = {"method": "mix-dhn", "trainer.max_epochs": 2, "data.dataset": str(folder)}
    fit = Fit.from_options(options)
    fit.train()
    fit.save(path := folder.parent / "a.ckpt")
    return path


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

from contextlib import suppress

import pytest

from softdhn import InputError
from softdhn.models.config import resolve
from softdhn.models.options import merged
from tests.samples import CLASS_METHODS, GRAPH_METHODS, METHODS


@pytest.mark.parametrize("method", METHODS + GRAPH_METHODS + CLASS_METHODS)
def test_a_saved_config_gives_the_same_settings(method):
    settings = resolve({"method": method, "data.split": 3})
    assert resolve(settings.as_config()) == resolve({}, settings.as_config()) == settings


def test_given_options_beat_the_checkpoint_which_beats_the_preset():
    saved = resolve({"method": "ot-mlp", "model": {"lr": 0.5, "hidden": 4}}).as_config()
    model = resolve({"model.lr": "1e-3"}, saved).model
    assert (model.lr, model.hidden, model.eta) == (0.001, 4, 31)


@pytest.mark.parametrize(
    "key", ["method", "data", "trainer", "data.split", "model.lr", "model.options"]
)
def test_a_blank_value_is_not_given(key):
    assert resolve({key: None}) == resolve({})


def test_the_split_seeds_the_weights_unless_a_seed_is_given():
    assert resolve({"data.split": 4}).seed == 4
    assert resolve({"data.split": 4, "seed_everything": 0}).seed == 0


NAMED = {"class_path": "planted.Thing"}
AVERAGE = {"swa_lrs": 0.1, "avg_fn": "planted.Thing"}


@pytest.mark.parametrize(
    "planted",
    [
        {"trainer": {"callbacks": [NAMED], "logger": "planted.Thing", "max_epochs": NAMED}},
        {"trainer.callbacks": [NAMED]},
        {"trainer.callbacks": [{"class_path": "StochasticWeightAveraging", "init_args": AVERAGE}]},
        {"model": {"network": "planted.Thing"}},
        {"model": {"options": {"hops": NAMED}}},
        {"model": {"options": NAMED}},
        {"model": NAMED},
        {"data": NAMED},
    ],
)
def test_a_checkpoint_cannot_name_a_class_to_import(planted, tmp_path, monkeypatch):
    (tmp_path / "planted.py").write_text("open('imported', 'w').close()")
    monkeypatch.syspath_prepend(tmp_path)
    with suppress(InputError):
        assert "planted" not in str(resolve({}, merged(resolve({}).as_config(), planted)).trainer)
    assert not (tmp_path / "imported").exists()

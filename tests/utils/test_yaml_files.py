import random
import warnings
from contextlib import suppress

import pytest

from softdhn import InputError
from softdhn.data.card import Card, make_card
from softdhn.experiments.plan import Plan, read_plan
from softdhn.experiments.sweep import Sweep, read_sweep
from softdhn.models.config import resolve
from softdhn.utils.yaml_files import dump_yaml, parse_yaml, read_yaml

NESTED_ALIASES = "a0: &a0 [x, x, x, x, x, x, x, x, x]\n" + "".join(
    f"a{k + 1}: &a{k + 1} [{', '.join([f'*a{k}'] * 9)}]\n" for k in range(9)
)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (NESTED_ALIASES.encode(), "aliases repeat more than 100,000 characters"),
        (b"a: &a [*a]", "aliases repeat"),
        (b"a: " + b"[" * 600, "nested too deeply"),
        ("description: café".encode("cp1252"), "is not UTF-8 text. Save it as UTF-8$"),
        (b"day: 2020-13-01", "not valid YAML: month"),
        (b"a: !!python/name:os.getcwd", "not valid YAML"),
        (b"a: 1\n b: 2", "not valid YAML: .* line 2"),
        (b"- 1", "must hold `name: value` lines"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_gets_one_line(content, message, tmp_path):
    (path := tmp_path / "a.yaml").write_bytes(content)
    with pytest.raises(InputError, match=rf"^.*a\.yaml.*{message}.*\Z"):
        read_yaml(path)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_aliases_and_the_encodings_of_windows_are_read(encoding, tmp_path):
    (path := tmp_path / "a.yaml").write_text("a: &a {x: é}\r\nb: {<<: *a, y: 2}", encoding)
    assert read_yaml(path)["b"] == {"x": "é", "y": 2}


@pytest.mark.parametrize(
    ("text", "key"),
    [
        ("model: {lr: 1}\nmodel: {eta: 2}", "model"),
        ("trainer: {callbacks: [{patience: 1, patience: 2}]}", "patience"),
        ("model.lr: 1\nmodel: {lr: 2}", "model.lr"),
        (
            "options: {model: {options.hops: 1}, model.options: {hops: 2}}",
            "options.model.options.hops",
        ),
    ],
)
def test_a_key_that_is_set_twice_is_refused(text, key):
    with pytest.raises(InputError, match=f"^c sets '{key}' more than once"):
        parse_yaml(text, "c")


VALUES = [
    *("1", "-1", "0.5", ".nan", ".inf", "1e400", "9" * 30, "x", "''", "null", "true", "2020-01-01"),
    *("[]", "{}", "[1, x]", "[[0, 1], [1]]", "{1: 2}", "{a: {b: 1}}", "!!set {a}", "!!binary AA=="),
    *("!!bool x", "!!int x", "!!timestamp x", "*a", "&a 1", "[", '"\\0"', "? [1]", "1:2", "\t"),
]
CONFIG_KEYS = ["format", "method", "seed_everything", "model", "data", "trainer", "1", "null"]
OPTIONS = ["model.lr", "model.cost", "model.options", "data.train_size", "trainer.max_epochs"]


def generated(draw, keys):
    return "\n".join(
        f"{key}: {draw.choice(VALUES)}" for key in draw.sample(keys, draw.randint(1, 2))
    )


@pytest.mark.parametrize("seed", range(5))
def test_any_dataset_card_is_read_or_gets_an_input_error(seed):
    draw = random.Random(seed)
    for _ in range(200):
        with suppress(InputError):
            fields = parse_yaml(generated(draw, [*Card.model_fields, "1", "null", "[a]"]), "card")
            assert make_card("card", fields).format == 1


@pytest.mark.parametrize("seed", range(40))
def test_any_config_is_read_or_gets_an_input_error(seed):
    text = generated(random.Random(seed), CONFIG_KEYS + OPTIONS)
    with suppress(InputError), warnings.catch_warnings(action="ignore"):
        assert resolve(parse_yaml(text, "config")).method


@pytest.mark.parametrize("seed", range(3))
def test_any_plan_or_sweep_is_read_or_gets_an_input_error(seed, tmp_path):
    draw, path = random.Random(seed), tmp_path / "a.yaml"
    plan = "datasets: [demo]\nmethods: [soft-dhn]\n"
    sweep = "method: soft-dhn\nspace: {model.lr: [0.1, 0.2]}\n"
    for _ in range(40):
        with suppress(InputError), warnings.catch_warnings(action="ignore"):
            path.write_text(plan + generated(draw, [*Plan.model_fields, "1"]))
            assert read_plan(str(path), {}, {}).datasets
        with suppress(InputError), warnings.catch_warnings(action="ignore"):
            path.write_text(sweep + generated(draw, [*Sweep.model_fields, "1", *OPTIONS]))
            assert read_sweep(str(path), {})[0].space


def test_a_number_with_an_exponent_is_a_number_and_such_text_stays_text():
    read = parse_yaml("{lr: 1e-3, steps: 2E4, 1e5: '1e5', sum: 1234567890123e45}", "the file")
    assert read == {"lr": 0.001, "steps": 20000.0, "1e5": "1e5", "sum": "1234567890123e45"}
    assert parse_yaml(dump_yaml(read), "the copy") == read

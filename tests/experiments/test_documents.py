"""Generated plans and sweeps give a result or an InputError, never anything else."""

import random
from contextlib import suppress
from pathlib import Path

import optuna
import yaml

from softdhn import InputError
from softdhn.experiments.plan import read_plan
from softdhn.experiments.sweep import read_sweep, suggest
from softdhn.models.config import resolve

NAMES = ["model", "data", "trainer", "method", "model.lr", "model.hidden", "model.options", 3]
NAMES += ["model.lr.x", "trainer.max_epochs", "prior", "own.yaml", "low", "high", "integer", "log"]
LEAVES = [
    1,
    8,
    0.1,
    None,
    True,
    0,
    2,
    -1,
    0.5,
    1e40,
    float("nan"),
    "",
    "prior",
    "own.yaml",
    "a\nb",
    [],
    {},
]


def generated(draw, depth=2):
    if not depth or (kind := draw.random()) < 0.25:
        return draw.choice(LEAVES)
    if kind < 0.5:
        return [generated(draw, depth - 1) for _ in range(draw.randint(1, 2))]
    return {draw.choice(NAMES): generated(draw, depth - 1) for _ in range(draw.randint(1, 2))}


def write(name, content):
    Path(name).write_text(yaml.safe_dump(content, sort_keys=False))


def test_generated_plans():
    for draw in map(random.Random, range(120)):
        write("own.yaml", draw.choice([{"method": "prior"}, generated(draw)]))
        field = draw.choice(["methods", "methods", "options", "axes", "splits", "datasets"])
        write("plan.yaml", {"splits": 1, "methods": ["own.yaml"], field: generated(draw, 3)})
        with suppress(InputError):
            for cell in read_plan("plan.yaml", {}, {}).cells():
                assert resolve(cell.options).data.split == cell.split


def test_generated_sweeps():
    for draw in map(random.Random, range(300)):
        ends = {
            "low": draw.choice(LEAVES),
            "high": draw.choice(LEAVES),
            "integer": draw.random() < 0.5,
        }
        values = draw.choice([ends, [generated(draw, 0)], generated(draw)])
        more = {draw.choice(NAMES): generated(draw)} if draw.random() < 0.2 else {}
        write(
            "sweep.yaml",
            {"space": {draw.choice(NAMES[:10] + 5 * ["model.lr", "model.hidden"]): values}, **more},
        )
        with suppress(InputError):
            sweep, options = read_sweep("sweep.yaml", {})
            sweep.check(options)
            trial = optuna.create_study().ask()
            for name, values in sweep.space.items():
                assert suggest(trial, name, values) in values

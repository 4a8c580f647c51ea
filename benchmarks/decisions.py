"""Is a label ever lost or moved? Random sequences of a user's steps, with accidents.

    python -m benchmarks.decisions --sequences 1000

A step may be killed at a random moment, meet a full disk, or run beside another process's. After
an accident the project must hold what was meant before the step or after it, and the step is done
again. The full disk is a limit on a file's size, past which the system refuses each write. The fit
and the page are left out, as they store no decision. It needs `fork`.
"""

import argparse
import os
import random
import resource
import shutil
import signal
import tempfile
import time
import traceback
from collections import Counter

import pytest

import softdhn
from tests.profiles.labelling import leave_out_the_fit, read_each_dataset_once
from tests.profiles.sequences import COUNT, Step, User

ACCIDENTS = {None: 0.7, "kill": 0.1, "full disk": 0.1, "two processes": 0.1}
REFUSED = 2  # a process's status after an error that the command line prints as one line


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--sequences", type=int, default=1000)
    parser.add_argument("--first", type=int, default=0, help="the seed of the first")
    parser.add_argument("--steps", type=int, default=8, help="in each")
    parser.add_argument("--exports", type=int, default=100, help="to draw from")
    options = parser.parse_args()
    for quicker in (leave_out_the_fit, read_each_dataset_once):
        quicker(pytest.MonkeyPatch())
    counts: Counter[str] = Counter()
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        for seed in range(options.first, options.first + options.sequences):
            done: list[str] = []
            try:
                sequence(User(seed, "work", options.exports), options.steps, done, counts)
            except Exception as error:
                counts["FAILED"] += 1
                print(f"sequence {seed} failed: {error!r} after {done}", flush=True)
            counts["sequences"] += 1
            shutil.rmtree("work")
    for name, count in sorted(counts.items()):
        print(f"{count:>7,}  {name}")
    raise SystemExit(bool(counts["FAILED"]))


def sequence(user: User, steps: int, done: list[str], counts: Counter[str]) -> None:
    chance = random.Random(user.chance.random())
    for _ in range(steps):
        accident = chance.choices(list(ACCIDENTS), list(ACCIDENTS.values()))[0]
        step = together(user, chance) if accident == "two processes" else user.draw()
        done.append(step.name)
        counts["steps"] += 1
        if accident in ("kill", "full disk"):
            was_stopped = (killed if accident == "kill" else on_a_full_disk)(step, chance)
            done.append(accident)
            counts[f"{accident}: steps that it stopped"] += was_stopped
            assert user.holds(step.meant) or (was_stopped and user.holds(user.meant))
        counts["two processes at once"] += accident == "two processes"
        step.act()
        user.done(step)
        assert user.holds(user.meant)


def together(user: User, chance: random.Random) -> Step:
    """Two steps on different papers."""
    one = user.new_file(range(0, COUNT, 2))
    other = chance.choice([user.new_file, user.label])(range(1, COUNT, 2))

    def act() -> None:
        assert [status(each) for each in [start(one), start(other)]] == [0, 0]

    odd = {number: topic for number, topic in other.meant.items() if number % 2}
    return Step("two processes", act, one.meant | odd)


def killed(step: Step, chance: random.Random) -> bool:
    """Once it has had a random amount of the processor's time."""
    is_run = step.name not in ("label", "take back", "rename", "undo")
    seconds = chance.uniform(0, 0.2 if is_run else 0.03)
    child = start(step)
    clock = (~child << 3) | 2  # Linux's clock for that process's CPU time
    while not (ended := os.waitpid(child, os.WNOHANG))[0]:
        if time.clock_gettime(clock) >= seconds:
            os.kill(child, signal.SIGKILL)
        time.sleep(0.001)
    code = os.waitstatus_to_exitcode(ended[1])
    assert code in (0, -signal.SIGKILL)
    return code != 0


def on_a_full_disk(step: Step, chance: random.Random) -> bool:
    code = status(start(step, largest_file=int(2 ** chance.uniform(8, 15.5))))
    assert code in (0, REFUSED)
    return code != 0


def start(step: Step, largest_file: int | None = None) -> int:
    if child := os.fork():
        return child
    code = 0
    try:
        if largest_file:
            resource.setrlimit(resource.RLIMIT_FSIZE, (largest_file, largest_file))
        step.act()
    except (softdhn.InputError, OSError):
        code = REFUSED
    except BaseException:
        code = 1
        traceback.print_exc()
    os._exit(code)


def status(child: int) -> int:
    return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])


if __name__ == "__main__":
    main()

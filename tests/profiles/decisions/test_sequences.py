"""benchmarks/decisions.py runs many more of these, with kills, two processes and a full disk."""

import pytest

from tests.profiles.sequences import User


@pytest.mark.parametrize("seed", range(3))
def test_the_project_holds_what_the_user_meant(unfitted, seed):
    user, done = User(seed, "work", exports=6), []
    for _ in range(12):
        step = user.draw()
        step.act()
        user.done(step)
        done.append(step.name)
        assert user.holds(user.meant), done

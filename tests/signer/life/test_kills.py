"""A rotation of the first release's files is killed at each of its steps, and loses no key."""

import os
import shutil
import signal
from collections import Counter
from pathlib import Path

import pytest

from .samples import OF_FIRST_RELEASE as KEYS
from .samples import SAMPLES, opened

# A key goes to the helper, and comes back. Then its file is locked; a draft is given its owner and
# its mode, written, synced and exchanged; the old one is deleted; and the directory is synced.
STEPS = {"HELPER": len(KEYS), "COMMAND": 9 * len(KEYS)}
EVERY_KILL = [(victim, step + 1) for victim, steps in STEPS.items() for step in range(steps)]
A_FEW = [("HELPER", 5), *(("COMMAND", len(KEYS) + 8 * 3 + step) for step in (4, 6, 7))]


@pytest.fixture(scope="module")
def killer(preloadable):
    return preloadable(Path(__file__).with_name("kill_at.c"))


@pytest.mark.parametrize(
    "kills", [A_FEW, pytest.param(EVERY_KILL, marks=pytest.mark.exhaustive)], ids=len
)
def test_no_kill_loses_a_key(cli, rotate, killer, kills):
    originals = [opened(name, rotate.old)[1:] for name in KEYS]
    command = "rewrap", *KEYS, *rotate.flags, "--in-place"

    def run(victim, step):
        for name in KEYS:
            shutil.copy(SAMPLES / name, name)
        env = os.environ | {"LD_PRELOAD": str(killer), f"KILL_{victim}_AT": str(step)}
        return cli.run(*command, env=env | {"PYTHONDONTWRITEBYTECODE": "1"}).returncode

    def count_moved():
        found = [opened(name, rotate.old, rotate.new) for name in KEYS]
        assert [entry[1:] for entry in found] == originals
        return sum(entry[0] == rotate.new for entry in found)

    moved = Counter()
    for victim, step in kills:
        assert run(victim, step) == (2 if victim == "HELPER" else -signal.SIGKILL)
        moved[count_moved()] += 1
        rotate(KEYS)
        assert count_moved() == len(KEYS)

    if kills is EVERY_KILL:  # and there is no later step
        assert (len(kills) >= 100, set(moved)) == (True, set(range(len(KEYS) + 1)))
        assert [run(victim, steps + 1) for victim, steps in STEPS.items()] == [0, 0]
    else:
        assert moved == {0: 1, 3: 2, 4: 1}

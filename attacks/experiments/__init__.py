"""The columns of the attack matrix, one to a file."""

from collections.abc import Callable

from ..matrix.trial import Effort, Outcome, Trial
from ..matrix.victim import Victim
from . import aeskeyfind, chosen_requests, lime, one_dump, panic, repeated_dumps, restart

EXPERIMENTS: dict[str, Callable[[Trial], None]] = {
    "one dump": one_dump.run,
    "repeated dumps": repeated_dumps.run,
    "across a restart": restart.run,
    "LiME": lime.run,
    "after a panic": panic.run,
    "aeskeyfind": aeskeyfind.run,
    "chosen requests": chosen_requests.run,
}


def conduct(experiment: str, victim: Victim, effort: Effort) -> Outcome:
    EXPERIMENTS[experiment](trial := Trial(victim, experiment, effort))
    return trial.outcome

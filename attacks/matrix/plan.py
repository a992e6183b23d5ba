"""Which experiments each target meets, in which guest or process."""

from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

from ..experiments import conduct
from ..harness.rig import Keys
from . import targets
from .guest_victim import GuestVictim, boot
from .process_victim import ProcessVictim
from .trial import Effort, Outcome

PANIC = "after a panic"
DUMPS = ("one dump", "repeated dumps", "across a restart", "LiME", PANIC)
EVERYTHING = (*DUMPS, "aeskeyfind", "chosen requests")
NEED_A_GUEST = ("LiME", PANIC)

ROWS = {
    targets.OPENSSL: DUMPS,
    targets.SPLIT: EVERYTHING,
    targets.SHARED_K1: DUMPS,
    targets.KEPT_K1: DUMPS,
    targets.UNWIPED_K2: DUMPS,
    **dict.fromkeys(targets.OTHER_SCHEMES, DUMPS[:2]),
    targets.SEALED: EVERYTHING,
    targets.SPILLING: DUMPS,
    targets.MASTER_IN_RAM: ("aeskeyfind",),
}


def on_the_simulated_backend(effort: Effort) -> Iterator[Outcome]:
    for target, experiments in ROWS.items():
        if target == targets.SPILLING:
            continue
        with TemporaryDirectory() as scratch:
            victim = ProcessVictim(target, Keys(Path(scratch), target.algorithm))
            with closing(victim):
                yield from (
                    conduct(e, victim, effort) for e in experiments if e not in NEED_A_GUEST
                )


def in_guests(kernel: str, effort: Effort) -> Iterator[Outcome]:
    """Each target has its own guest, but the spilling core follows the real one in the same."""
    for target in ROWS:
        if target != targets.SPILLING:
            tenants = [target, *([targets.SPILLING] if target == targets.SEALED else [])]
            turns = {tenant: [e for e in ROWS[tenant] if e != PANIC] for tenant in tenants}
            yield from in_one_guest(kernel, turns, effort)
        if PANIC in ROWS[target]:
            yield from in_one_guest(kernel, {target: [PANIC]}, effort)


def in_one_guest(
    kernel: str, turns: dict[targets.Target, list[str]], effort: Effort
) -> Iterator[Outcome]:
    [algorithm] = {target.algorithm for target in turns}
    with TemporaryDirectory() as scratch, boot(Path(scratch, "guest"), kernel, algorithm) as rig:
        for target, experiments in turns.items():
            with closing(GuestVictim(target, rig)) as victim:
                yield from (conduct(experiment, victim, effort) for experiment in experiments)

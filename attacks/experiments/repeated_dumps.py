"""Snapshots of a machine that runs on. The attacker keeps what each one gave.

The first half are taken inside the signing routine, and the rest wherever the signer happens to be.
"""

from ..harness.trial import Trial


def run(trial: Trial) -> None:
    for number in range(trial.effort.atomic):
        if trial.attack(trial.dump(inside=number < trial.effort.atomic / 2)):
            return

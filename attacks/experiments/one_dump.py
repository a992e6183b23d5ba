"""A cold boot: one atomic dump, at the instant that suits the attacker best."""

from ..matrix.trial import Trial


def run(trial: Trial) -> None:
    trial.attack(trial.victim.dump())

"""One atomic dump from each of two lives of the signer. A fresh k1 keeps the two apart."""

from ..matrix.trial import Trial


def run(trial: Trial) -> None:
    if not trial.attack(trial.victim.dump()):
        trial.victim.restart()
        trial.attack(trial.victim.dump())

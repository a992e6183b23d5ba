"""An atomic dump of a kernel that crashed while signing. What was in flight is never published."""

from ..matrix.guest_victim import GuestVictim
from ..matrix.trial import Trial


def run(trial: Trial) -> None:
    assert isinstance(trial.victim, GuestVictim)
    trial.attack(trial.victim.panic())

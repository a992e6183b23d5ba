"""A running signer, as an experiment sees it. It stands still while its dumps are studied."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

from regkey.forensics._dump import Dump

from ..harness.driver import Request, Status
from ..harness.in_guest.victim import ROUND, THREADS
from ..harness.rig import Keys
from .targets import Target

# So many more signatures cover those that were in flight.
SETTLING = 2 * ROUND * THREADS
# Catching both threads of a split signer at once takes long, and each k2 costs the searches dearly.
RECENT_IN_SPLIT_MODE = 1000


@dataclass(frozen=True)
class Capture:
    dump: Dump  # that can be read again
    signatures: list[bytes]  # since the capture before, up to those that were in flight
    inside: bool  # whether a CPU was in the signing routine, as its instruction pointer shows


class Victim(ABC):
    target: Target
    keys: Keys
    ran_on: str

    @abstractmethod
    def dump(self, *, inside: bool = True) -> Capture:
        """An atomic dump: at the attacker's best moment, or else at any instant."""

    @abstractmethod
    def restart(self) -> None:
        """Kill the signer, and start it again."""

    @abstractmethod
    def submit(self, request: Request) -> tuple[Status, Request]:
        """Call the driver, as any user of the key file can."""

    @abstractmethod
    def close(self) -> None: ...

    def _is_best_moment(self, signing: list[bool]) -> bool:
        """Given which threads are in the signing routine. In split mode, each holds a k2 there."""
        return all(signing) if self.target.kind == "split" else any(signing)

    def _first_wanted(self, published: int, at_dump: int) -> int:
        """Where an atomic dump's signatures start."""
        is_split = self.target.kind == "split"
        return max(published, at_dump - RECENT_IN_SPLIT_MODE) if is_split else published

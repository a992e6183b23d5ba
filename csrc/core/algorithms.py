"""The table of algorithms. The core, the driver, libregkey and Python all work from these rows."""

from dataclasses import dataclass

from .abi import Mode
from .curves import P256, Curve


@dataclass(frozen=True)
class Algorithm:
    name: str
    number: int  # stored in key files: never change or reuse one
    curve: Curve
    modes: tuple[Mode, ...]  # the first is the default
    hash: str  # the default

    @property
    def symbol(self) -> str:
        return self.name.replace("-", "_")


# The first row is the default algorithm.
ALGORITHMS = (Algorithm("ecdsa-p256", 1, P256, (Mode.SEALED, Mode.SPLIT), "sha256"),)

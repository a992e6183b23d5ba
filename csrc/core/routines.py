"""Which routines the core has. Each is a record, from which its symbol is derived."""

from dataclasses import dataclass
from functools import cache

from .algorithms import ALGORITHMS, Algorithm, CurveAlgorithm
from .asm.routine import Routine
from .asm.target import AVX2, AVX512, Target
from .jobs import Writer
from .schemes import JOBS, keys

CHECK_VALUE = "rk_core_check_value"  # the one routine that belongs to no algorithm


@dataclass(frozen=True)
class Entry:
    """One job of one algorithm, built for one target."""

    algorithm: Algorithm
    write: Writer
    target: Target = AVX2

    @property
    def job(self) -> str:
        return self.write.__name__

    @property
    def needs_ifma(self) -> bool:
        return self.target is AVX512

    @property
    def field(self) -> str:
        """The routine's field in the driver's table of algorithms."""
        return f"{self.job}_ifma" if self.needs_ifma else self.job

    @property
    def symbol(self) -> str:
        owner = self.algorithm.name
        if isinstance(self.algorithm, CurveAlgorithm) and self.write in keys.FOR_EVERY_CURVE:
            owner = self.algorithm.curve.name.lower()
        return f"rk_core_{owner.replace('-', '_')}_{self.field}"

    def empty(self) -> Routine:
        return Routine(self.symbol, self.algorithm.width, self.target)

    def build(self) -> Routine:
        self.write(routine := self.empty(), self.algorithm)
        return routine


def entries(algorithm: Algorithm) -> list[Entry]:
    return [Entry(algorithm, *job) for job in JOBS[algorithm.family](algorithm)]


@cache
def catalogue() -> dict[str, Entry]:
    """Every routine but CHECK_VALUE, by its symbol. A shared one has its curve's first row."""
    found: dict[str, Entry] = {}
    for algorithm in ALGORITHMS:
        for entry in entries(algorithm):
            found.setdefault(entry.symbol, entry)
    return found


def needs_ifma(symbol: str) -> bool:
    return symbol != CHECK_VALUE and catalogue()[symbol].needs_ifma


def build(symbol: str) -> Routine:
    if symbol != CHECK_VALUE:
        return catalogue()[symbol].build()
    keys.check_value(routine := Routine(symbol))
    return routine


def build_all() -> list[Routine]:
    return [*map(build, (CHECK_VALUE, *catalogue()))]

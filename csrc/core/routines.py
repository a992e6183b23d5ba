"""Which routines the core has."""

from collections.abc import Callable

from . import ecdsa, keys
from .abi import Mode
from .algorithms import ALGORITHMS, Algorithm
from .machine import Routine

Writer = Callable[[Routine, Algorithm], None]

FOR_EVERY_KEY: tuple[Writer, ...] = (keys.generate, keys.import_key, keys.check_key)
FOR_MODE: dict[Mode, tuple[Writer, ...]] = {
    Mode.SEALED: (ecdsa.sign_sealed,),
    Mode.SPLIT: (keys.new_k1, ecdsa.sign_split),
}


def writers(algorithm: Algorithm) -> list[Writer]:
    return [*FOR_EVERY_KEY, *(writer for mode in algorithm.modes for writer in FOR_MODE[mode])]


def symbol(algorithm: Algorithm, writer: Writer) -> str:
    return f"rk_core_{algorithm.symbol}_{writer.__name__}"


def build(algorithm: Algorithm, writer: Writer) -> Routine:
    routine = Routine(symbol(algorithm, writer))
    writer(routine, algorithm)
    return routine


def build_all() -> list[Routine]:
    check_value = Routine("rk_core_check_value")
    keys.check_value(check_value)
    return [check_value, *(build(row, writer) for row in ALGORITHMS for writer in writers(row))]

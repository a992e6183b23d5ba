"""Which routines the core has."""

from collections.abc import Callable

from . import ecdh, ecdsa, keys, nonces, schnorr, sm2
from .abi import WIDE, Family, Mode
from .algorithms import ALGORITHMS, Algorithm
from .machine import Routine

Writer = Callable[[Routine, Algorithm], None]

# These read the header from the request, so the algorithms on one curve share them.
FOR_EVERY_CURVE: tuple[Writer, ...] = (keys.generate, keys.import_key, keys.check_key)
SEALED: dict[Family, tuple[Writer, ...]] = {
    Family.ECDSA: (ecdsa.sign_sealed,),
    Family.SCHNORR: (nonces.commit, schnorr.respond),
    Family.BIP340: (nonces.commit, schnorr.respond),
    Family.SM2: (sm2.sign_sealed,),
    Family.ECDH: (ecdh.exchange,),
}
SEALED_AND_WIDE = SEALED | {Family.ECDSA: (nonces.commit, ecdsa.respond)}
SPLIT: dict[Family, Writer] = {
    Family.ECDSA: ecdsa.sign_split,
    Family.SCHNORR: schnorr.sign_split,
    Family.BIP340: schnorr.sign_split,
    Family.SM2: sm2.sign_split,
}


def writers(algorithm: Algorithm) -> list[Writer]:
    sealed = (SEALED_AND_WIDE if algorithm.curve.width == WIDE else SEALED)[algorithm.family]
    split = (keys.new_k1, SPLIT[algorithm.family]) if Mode.SPLIT in algorithm.modes else ()
    return [*FOR_EVERY_CURVE, *sealed, *split]


def symbol(algorithm: Algorithm, writer: Writer) -> str:
    owner = algorithm.curve.name.lower() if writer in FOR_EVERY_CURVE else algorithm.name
    return f"rk_core_{owner.replace('-', '_')}_{writer.__name__}"


def catalogue() -> dict[str, tuple[Algorithm, Writer]]:
    """Every routine but `rk_core_check_value`, by its symbol."""
    return {symbol(row, writer): (row, writer) for row in ALGORITHMS for writer in writers(row)}


def build(algorithm: Algorithm, writer: Writer) -> Routine:
    routine = Routine(symbol(algorithm, writer), algorithm.curve.width)
    writer(routine, algorithm)
    return routine


def build_all() -> list[Routine]:
    check_value = Routine("rk_core_check_value")
    keys.check_value(check_value)
    return [check_value, *(build(*entry) for entry in catalogue().values())]

"""How each mode comes by a signature's two secrets, k and d.

A sealed nonce depends on the key, the digest and SEED, so even a repeated SEED never gives two
different signatures with one nonce.
"""

from ..abi import Io, Kind, Mode
from ..algorithms import CurveAlgorithm
from ..arith.field import Element, Field, parked
from ..asm.routine import Routine
from ..asm.target import AVX2
from ..curves import P256
from ..jobs import Job, Writer, on
from ..wrap.master import MasterKey, Purpose
from .keys import (
    FOR_EVERY_CURVE,
    key_tag,
    load_scalar,
    new_k1,
    open_k1,
    open_key,
    publish_point,
    retry_if_zero,
)


def with_key_routines(
    algorithm: CurveAlgorithm, sealed: list[Job], sign_split: Writer
) -> list[Job]:
    """All the routines of a signature scheme."""
    routines = on(AVX2, *FOR_EVERY_CURVE) + sealed
    if Mode.SPLIT in algorithm.modes:
        routines += on(AVX2, new_k1, sign_split)
        if algorithm.curve != P256:  # where OpenSSL computes R, as in the paper
            routines += on(AVX2, commit_split)
    return routines


def commit(asm: Routine, algorithm: CurveAlgorithm) -> None:
    """OTHER_POINT = k·G for the sealed nonce: the first half of a signature made in two calls.

    The second, a scheme's `respond`, derives the same k. Two responses to one commitment would give
    d, so the driver makes both calls for one request, and takes nothing from the caller between.
    """
    k = sealed_nonce(asm, algorithm, MasterKey.proven(asm))
    retry_if_zero(k)
    publish_point(asm, algorithm, k, Io.OTHER_POINT)


def commit_split(asm: Routine, algorithm: CurveAlgorithm) -> None:
    """OTHER_POINT = (k1 + k2)·G, which anyone with k2 could compute from K1_POINT."""
    for_k1 = MasterKey.proven(asm).wrapping_key(algorithm.header(Mode.SPLIT, Kind.K1))
    k = split_nonce(open_k1(Field(asm, algorithm.curve.n), for_k1))
    publish_point(asm, algorithm, k, Io.OTHER_POINT)


def sealed_nonce(asm: Routine, algorithm: CurveAlgorithm, master: MasterKey) -> Element:
    order, label = Field(asm, algorithm.curve.n), algorithm.header(Mode.SEALED)
    context = [key_tag(asm), *asm.io_blocks(Io.DIGEST), *asm.io_blocks(Io.SEED)]
    return master.scalar(order, Purpose.NONCE, label, context).named("k")


def sealed_secrets(asm: Routine, algorithm: CurveAlgorithm) -> tuple[Element, Element]:
    master = MasterKey.proven(asm)
    with parked(k := sealed_nonce(asm, algorithm, master)):
        d = open_key(k.field, master.wrapping_key(algorithm.header(Mode.SEALED)))
    return k, d


def split_secrets(asm: Routine, algorithm: CurveAlgorithm) -> tuple[Element, Element]:
    """k = k1 + k2, with k2 in SCALAR. Whoever may sign twice with one k2 can compute d."""
    order, master = Field(asm, algorithm.curve.n), MasterKey.proven(asm)
    for_d = master.wrapping_key(algorithm.header(Mode.SPLIT))
    for_k1 = master.wrapping_key(algorithm.header(Mode.SPLIT, Kind.K1))
    d, k1 = open_key(order, for_d), open_k1(order, for_k1)
    return split_nonce(k1), d


def split_nonce(k1: Element) -> Element:
    k = (k1 + load_scalar(k1.field, Io.SCALAR)).named("k")
    retry_if_zero(k)
    return k

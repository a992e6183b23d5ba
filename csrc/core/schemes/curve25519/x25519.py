"""X25519: the shared secret is x(k·P), for the clamped private key k and the peer's point P."""

from collections.abc import Callable

from ...abi import Io
from ...algorithms import Algorithm
from ...arith.curve25519 import ladder, lane_ladder
from ...arith.curve25519.field import Residue
from ...arith.field import parked
from ...arith.number import waiting
from ...asm.operands import Vector
from ...asm.routine import Routine
from ...asm.target import AVX2, AVX512
from ...jobs import Job, on
from .keys import clamped, key_routines, open_key


def jobs(algorithm: Algorithm) -> list[Job]:
    return on(AVX2, *key_routines(pair), exchange) + on(AVX512, exchange)


def multiply_x(k: Vector, u: Residue) -> Vector:
    """x(k·P) for a clamped k and a checked u, by the ladder for the routine's target."""
    climb = lane_ladder.climb if u.asm.target is AVX512 else ladder.climb
    return ladder.checked_x(u, *climb(k, u))


def pair(asm: Routine, private: Callable[[], Vector]) -> tuple[Vector, Vector]:
    """The ladder's last check takes every register, so the private key is made twice."""
    k = clamped(asm, private())
    with waiting(asm, multiply_x(k, Residue.variable(asm, "u", ladder.BASE_POINT))) as back:
        again = private()
    return again, back[0]


def exchange(asm: Routine, algorithm: Algorithm) -> None:
    """S = the secret shared with OTHER_POINT, which is checked before any key is touched."""
    u = ladder.decode(asm, asm.ymm.vmovdqu(asm.io(Io.OTHER_POINT)))
    ladder.check_peer(u)
    with parked(u.held):
        private, _ = open_key(asm, algorithm)
    shared = multiply_x(clamped(asm, private), u)
    asm.vmovdqu(asm.io(Io.S), shared)  # the caller's to protect; it says nothing of k

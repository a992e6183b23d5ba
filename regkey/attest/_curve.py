"""BLS12-381, from arkworks, which neither wipes its memory nor runs in constant time."""

import secrets
from collections.abc import Iterable
from functools import cache
from itertools import accumulate, repeat
from typing import TypeVar

from .._errors import Error

try:
    from py_arkworks_bls12381 import GT, G1Point, G2Point, Scalar
except ModuleNotFoundError:
    raise Error(
        "attestation needs py-arkworks-bls12381. Install RegKey with its extra `attest`."
    ) from None

__all__ = ["GT", "G1Point", "G2Point", "Scalar"]

P1, P2 = G1Point(), G2Point()  # the generators
ORDER = int(-Scalar(1)) + 1
SCALAR_SIZE, G1_SIZE, G2_SIZE = 32, 48, 96  # points are compressed

Point = TypeVar("Point", G1Point, G2Point)


def random_scalar() -> Scalar:
    return Scalar(1 + secrets.randbelow(ORDER - 1))


def total(points: Iterable[G1Point]) -> G1Point:
    return sum(points, G1Point.identity())


@cache
def multiples_of_p1() -> list[list[G1Point]]:
    """Row i has b·256^i·P1 at index b."""
    bases = (P1 * Scalar(256**i) for i in range(SCALAR_SIZE))
    return [list(accumulate(repeat(base, 255), initial=G1Point.identity())) for base in bases]


def random_point() -> G1Point:
    """A random multiple of P1, for one addition a byte. arkworks has no fixed-base method."""
    digits = random_scalar().to_le_bytes()
    return total(row[b] for row, b in zip(multiples_of_p1(), digits, strict=True))


def decode_point(group: type[Point], data: bytes) -> Point:
    """Accept only the one encoding of a point of prime order."""
    try:
        point = group.from_compressed_bytes(data)  # checks the curve and the subgroup
    except ValueError:
        raise Error("it holds something that is not a point of the group.") from None
    if point.to_compressed_bytes() != data:
        raise Error("it holds a point that is not canonically encoded.")
    if point == group.identity():
        raise Error("it holds the identity point.")
    return point

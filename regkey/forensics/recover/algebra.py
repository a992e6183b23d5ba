"""Two signatures of split mode that share a k1, and whose k2 are known, give away the key."""

from dataclasses import dataclass, field

from ..._errors import Error
from ..keys.public import scheme_of
from ..keys.schemes import Signed, nonce_on


@dataclass(frozen=True)
class SplitTuple:
    """A signature (r, s) of e, with the half k2 of its nonce. For Schnorr, e is the challenge."""

    __module__ = "regkey.forensics"

    algorithm: str
    k2: int = field(repr=False)
    e: int
    r: int
    s: int


def solve(first: SplitTuple, second: SplitTuple) -> tuple[int, int]:
    """(k1, d), if the two share both. Check d against the public key: any two tuples give one.

    Each says k1 + k2 = a + b·d, so their difference has d as its only unknown.
    """
    one, other = scheme_of(first.algorithm), scheme_of(second.algorithm)
    if one.curve is not other.curve:
        raise Error("the two tuples are on different curves.")
    n = one.curve.order
    try:
        a1, b1 = one.line(Signed(first.e, first.r, first.s))
        a2, b2 = other.line(Signed(second.e, second.r, second.s))
        d = ((first.k2 - a1) - (second.k2 - a2)) * pow(b1 - b2, -1, n) % n
    except ValueError:
        raise Error("the tuples are not two different signatures.") from None
    return (nonce_on((a1, b1), d, n) - first.k2) % n, d

"""What a published signature tells everyone: its nonce is k = a + b·d, and k·G has a known x.

On secp256k1 that holds up to the sign of k, which low S and BIP-340's even y each hide.
"""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass

from cryptography.hazmat.primitives.asymmetric.utils import decode_dss_signature

from ..._algorithms import ALGORITHMS, Algorithm
from ..._errors import Error
from ..._public_key import PublicKey
from .curve import Curve, curve_named

BIP340_TAG = hashlib.sha256(b"BIP0340/challenge").digest()


@dataclass(frozen=True)
class Signed:
    """A signature's numbers. In Schnorr's schemes, e is the challenge and r is the x of k·G."""

    e: int
    r: int
    s: int


class Scheme:
    """A key on a curve. Each family that signs adds its equations."""

    def __init__(self, row: Algorithm) -> None:
        self._row = row
        self.curve = curve_named(row.curve)

    def line(self, signed: Signed) -> tuple[int, int]:
        """(a, b)."""
        raise Error(f"{self._row.name} has no signatures.")

    def x_of(self, signed: Signed) -> bytes:
        return signed.r.to_bytes(self.curve.size)

    def with_either_sign(self, signed: Signed) -> Iterator[Signed]:
        """The signature, and where a sign may be hidden, the one whose nonce is the negative."""
        yield signed

    def equivalents(self, d: int) -> dict[str, int]:
        """The numbers that a signer may hold in place of d."""
        return {"d": d, "n - d": self.curve.order - d}

    def parse(self, public_key: PublicKey, message: bytes, signature: bytes) -> Signed:
        """Read a signature that `sign` made with its default options."""
        prefix = public_key._prefix(None, None)
        try:
            r, s = decode_dss_signature(signature)
        except ValueError:
            raise Error("a published signature is not in DER.") from None
        if not (0 < r < self.curve.order and 0 < s < self.curve.order):
            raise Error("a published signature is out of range.")
        return Signed(int.from_bytes(hashlib.new(self._row.hash, prefix + message).digest()), r, s)


class Ecdsa(Scheme):
    def line(self, signed: Signed) -> tuple[int, int]:
        n = self.curve.order
        inverse = pow(signed.s, -1, n)
        return signed.e * inverse % n, signed.r * inverse % n

    def with_either_sign(self, signed: Signed) -> Iterator[Signed]:
        yield signed
        if self._row.curve == "secp256k1":
            yield Signed(signed.e, signed.r, -signed.s % self.curve.order)


class Sm2(Scheme):
    def line(self, signed: Signed) -> tuple[int, int]:
        return signed.s, (signed.s + signed.r) % self.curve.order

    def x_of(self, signed: Signed) -> bytes:
        return ((signed.r - signed.e) % self.curve.order).to_bytes(self.curve.size)

    def equivalents(self, d: int) -> dict[str, int]:
        return super().equivalents(d) | {"1/(1 + d)": pow(1 + d, -1, self.curve.order)}


class Schnorr(Scheme):
    R_SIZE = 33

    def line(self, signed: Signed) -> tuple[int, int]:
        return signed.s, -signed.e % self.curve.order

    def parse(self, public_key: PublicKey, message: bytes, signature: bytes) -> Signed:
        r, s, q = signature[:-32], signature[-32:], public_key._point()
        if len(r) != self.R_SIZE:
            raise Error("a published signature has the wrong size.")
        e = self.challenge(q[:32], q[-1] & 1, r, message)
        return Signed(e % self.curve.order, int.from_bytes(r[-32:]), int.from_bytes(s))

    def challenge(self, x: bytes, is_odd: int, r: bytes, message: bytes) -> int:
        hashed = bytes([2 + is_odd]) + x + r + hashlib.sha256(message).digest()
        return int.from_bytes(hashlib.sha256(hashed).digest())


class Bip340(Schnorr):
    R_SIZE = 32

    def with_either_sign(self, signed: Signed) -> Iterator[Signed]:
        yield signed
        yield Signed(-signed.e % self.curve.order, signed.r, -signed.s % self.curve.order)

    def challenge(self, x: bytes, is_odd: int, r: bytes, message: bytes) -> int:
        h = int.from_bytes(hashlib.sha256(2 * BIP340_TAG + r + x + message).digest())
        return -h if is_odd else h  # it signs with the d whose point has an even y


def scheme_of(algorithm: str) -> Scheme:
    if not (row := ALGORITHMS.get(algorithm)):
        choices = ", ".join(name for name, known in ALGORITHMS.items() if known.family.equations)
        raise Error(f"there is no algorithm {algorithm!r}. Choose from: {choices}.")
    if not row.family.equations:
        raise Error("only an EC key can be searched for by its public key. Give the plain key.")
    scheme: Scheme = globals()[row.family.equations](row)
    return scheme


def curve_and_point(public_key: PublicKey) -> tuple[Curve, bytes]:
    return scheme_of(public_key.algorithm).curve, public_key._point()

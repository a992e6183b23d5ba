"""What a published signature tells everyone: its nonce is k = a + b·d, and k·G has a known x.

On secp256k1 that holds up to the sign of k, which low S and BIP-340's even y each hide.
"""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass

from cryptography.hazmat.primitives.asymmetric.utils import decode_dss_signature

from .._algorithms import ON_CURVES, RSA
from .._errors import Error
from .._public_key import PublicKey
from ._curve import Curve, curve_named

BIP340_TAG = hashlib.sha256(b"BIP0340/challenge").digest()


@dataclass(frozen=True)
class Signed:
    """A signature's numbers. In Schnorr's schemes, e is the challenge and r is the x of k·G."""

    e: int
    r: int
    s: int


class Scheme:
    def __init__(self, algorithm: str) -> None:
        if algorithm in RSA:
            raise Error("only an EC key can be searched for by its public key. Give the plain key.")
        if algorithm not in ON_CURVES:
            raise Error(
                f"there is no algorithm {algorithm!r}. Choose from: {', '.join(ON_CURVES)}."
            )
        self._row = ON_CURVES[algorithm]
        self.curve = curve_named(self._row.curve)

    def line(self, signed: Signed) -> tuple[int, int]:
        """(a, b)."""
        n, e, r, s = self.curve.order, signed.e, signed.r, signed.s
        match self._row.family:
            case "ecdsa":
                inverse = pow(s, -1, n)
                return e * inverse % n, r * inverse % n
            case "schnorr" | "bip340":
                return s, -e % n
            case "sm2":
                return s, (s + r) % n
        raise Error(f"{self._row.name} has no signatures.")

    def x_of(self, signed: Signed) -> bytes:
        x = (signed.r - signed.e) % self.curve.order if self._row.family == "sm2" else signed.r
        return x.to_bytes(self.curve.size)

    def with_either_sign(self, signed: Signed) -> Iterator[Signed]:
        """The signature, and where a sign may be hidden, the one whose nonce is the negative."""
        yield signed
        if self._row.curve == "secp256k1":
            n = self.curve.order
            e = signed.e if self._row.family == "ecdsa" else -signed.e % n
            yield Signed(e, signed.r, -signed.s % n)

    def parse(self, public_key: PublicKey, message: bytes, signature: bytes) -> Signed:
        """Read a signature that `sign` made with its default options."""
        if self._row.family in ("schnorr", "bip340"):
            return self._parse_schnorr(public_key._point(), message, signature)
        prefix = public_key._prefix(None, None)
        try:
            r, s = decode_dss_signature(signature)
        except ValueError:
            raise Error("a published signature is not in DER.") from None
        if not (0 < r < self.curve.order and 0 < s < self.curve.order):
            raise Error("a published signature is out of range.")
        return Signed(int.from_bytes(hashlib.new(self._row.hash, prefix + message).digest()), r, s)

    def _parse_schnorr(self, q: bytes, message: bytes, signature: bytes) -> Signed:
        r, s, is_odd, x_only = signature[:-32], signature[-32:], q[-1] & 1, not self._row.hash
        if len(r) != 33 - x_only:
            raise Error("a published signature has the wrong size.")
        if x_only:
            hashed = 2 * BIP340_TAG + r + q[:32] + message
        else:
            hashed = bytes([2 + is_odd]) + q[:32] + r + hashlib.sha256(message).digest()
        h = int.from_bytes(hashlib.sha256(hashed).digest())
        e = -h if x_only and is_odd else h  # BIP-340 signs with the d whose point has an even y
        return Signed(e % self.curve.order, int.from_bytes(r[-32:]), int.from_bytes(s))


def curve_and_point(public_key: PublicKey) -> tuple[Curve, bytes]:
    return Scheme(public_key.algorithm).curve, public_key._point()

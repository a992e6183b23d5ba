"""What a published signature tells everyone: its nonce is k = a + b·d, and k·G has a known x."""

import hashlib
from base64 import b64decode
from collections.abc import Callable
from dataclasses import dataclass

from cryptography.hazmat.primitives.asymmetric.utils import decode_dss_signature

from .._errors import Error
from .._public_key import PublicKey
from ._curve import Curve, curve_named


@dataclass(frozen=True)
class Signed:
    """A signature's numbers. In Schnorr's scheme, e is the challenge and r is the x of k·G."""

    e: int
    r: int
    s: int


def ecdsa_line(signed: Signed, n: int) -> tuple[int, int]:
    inverse = pow(signed.s, -1, n)
    return signed.e * inverse % n, signed.r * inverse % n


def schnorr_line(signed: Signed, n: int) -> tuple[int, int]:
    return signed.s, -signed.e % n


def sm2_line(signed: Signed, n: int) -> tuple[int, int]:
    return signed.s, (signed.s + signed.r) % n


@dataclass(frozen=True)
class Scheme:
    curve: Curve
    line: Callable[[Signed, int], tuple[int, int]]


SCHEMES = {
    "ecdsa-p256": ("prime256v1", ecdsa_line),
    "schnorr-p256": ("prime256v1", schnorr_line),
    "sm2": ("SM2", sm2_line),
}


def scheme_of(algorithm: str) -> Scheme:
    if algorithm not in SCHEMES:
        raise Error(f"there is no algebra for {algorithm!r}. Choose from: {', '.join(SCHEMES)}.")
    curve, line = SCHEMES[algorithm]
    return Scheme(curve_named(curve), line)


def curve_and_point(public_key: PublicKey) -> tuple[Curve, bytes]:
    curve = scheme_of(public_key.algorithm).curve
    der = b64decode(b"".join(public_key.to_pem().splitlines()[1:-1]))
    return curve, der[-2 * curve.size :]


def parse(public_key: PublicKey, message: bytes, signature: bytes) -> Signed:
    """Read a signature that `sign` made with its default options."""
    try:
        r, s = decode_dss_signature(signature)
    except ValueError:
        raise Error("a published signature is not in DER.") from None
    order = scheme_of(public_key.algorithm).curve.order
    if not (0 < r < order and 0 < s < order):
        raise Error("a published signature is out of range.")
    return Signed(int.from_bytes(hashlib.sha256(message).digest()), r, s)

"""Key files with chosen numbers, and RegKey's keys as `cryptography` sees them."""

from pathlib import Path

from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

import regkey
from verification.model import model

from . import der
from .programs import openssl

ECDSA = ec.ECDSA(hashes.SHA256())


def oracle(key):
    """A RegKey private key's public half, in `cryptography`."""
    return serialization.load_pem_public_key(key.public_key().to_pem())


def point_of(public):
    """The coordinates x and y of a RegKey public key, in bytes."""
    form = serialization.Encoding.X962, serialization.PublicFormat.UncompressedPoint
    return serialization.load_pem_public_key(public.to_pem()).public_bytes(*form)[1:]


def curve_of(algorithm):
    """The curve's identifier in DER, and the size of its numbers in bytes."""
    row = model.ALGORITHMS[algorithm]
    return openssl("ecparam", "-name", row.curve, "-outform", "DER"), (row.n.bit_length() + 7) // 8


def plain_key(algorithm, d, path="plain.der"):
    """Write d as a SEC 1 key with no public half."""
    curve, size = curve_of(algorithm)
    secret = der.octets(d.to_bytes(size))
    Path(path).write_bytes(der.sequence(der.integer(1), secret, der.item(0xA0, curve)))
    return path


def public_key_at(algorithm, x, y):
    """Load a point as a SubjectPublicKeyInfo."""
    curve, size = curve_of(algorithm)
    kind = der.sequence(der.oid("1.2.840.10045.2.1"), curve)
    point = der.item(3, b"\0\4", x.to_bytes(size), y.to_bytes(size))
    Path("point.der").write_bytes(der.sequence(kind, point))
    return regkey.load_public_key("point.der", algorithm=algorithm)

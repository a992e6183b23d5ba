"""Plain keys that every contender can load. They protect nothing."""

import base64
import hashlib
import os
from pathlib import Path

from .._algorithms import ALGORITHMS, Algorithm
from .._errors import Error
from ._cffi import ffi, lib

LONGEST_SCALAR = 72  # in bytes, of any curve in OpenSSL: sect571's

# Finding RSA's primes would take seconds. These are their distances from two fixed numbers.
PRIME_OFFSETS = {1024: (549, 166), 2048: (71, 117), 3072: (272, 1691), 4096: (1583, 2314)}


def write_test_key(path: Path, algorithm: str = "ecdsa-p256", *, fresh: bool = False) -> int:
    """Returns its d. Unless it must be `fresh`, a key that is slow to make is always the same."""
    row = ALGORITHMS[algorithm]
    return WRITERS[row.family.name](path, row, fresh)


def write_ec_key(path: Path, row: Algorithm, fresh: bool) -> int:
    d = ffi.new("uint8_t[]", LONGEST_SCALAR)
    if not (size := lib.openssl_generate(row.curve.encode(), os.fsencode(path), d)):
        raise Error(f"the system's OpenSSL cannot write a key on {row.curve} to {path}.")
    return int.from_bytes(ffi.buffer(d, size))


def fixed_primes(bits: int) -> list[int]:
    return [
        (int.from_bytes(hashlib.shake_128(name).digest(bits // 16)) | 3 << bits // 2 - 2) + offset
        for name, offset in zip((b"p", b"q"), PRIME_OFFSETS[bits], strict=True)
    ]


def write_rsa_key(path: Path, row: Algorithm, fresh: bool) -> int:
    from cryptography.hazmat.primitives import serialization as forms  # slow to import in a guest
    from cryptography.hazmat.primitives.asymmetric import rsa

    if fresh:
        drawn = rsa.generate_private_key(65537, row.bits).private_numbers()
        p, q = drawn.p, drawn.q
    else:
        p, q = fixed_primes(row.bits)
    public = rsa.RSAPublicNumbers(65537, p * q)
    d = rsa.rsa_recover_private_exponent(public.e, p, q)
    numbers = rsa.RSAPrivateNumbers(p, q, d, d % (p - 1), d % (q - 1), pow(q, -1, p), public)
    key = numbers.private_key(unsafe_skip_rsa_key_validation=True)
    path.write_bytes(
        key.private_bytes(forms.Encoding.PEM, forms.PrivateFormat.PKCS8, forms.NoEncryption())
    )
    return d


def write_ed25519_key(path: Path, row: Algorithm, fresh: bool) -> int:
    return write_raw_key(path, "302e020100300506032b657004220420")


def write_x25519_key(path: Path, row: Algorithm, fresh: bool) -> int:
    return write_raw_key(path, "302e020100300506032b656e04220420")


def write_raw_key(path: Path, pkcs8_start: str) -> int:
    """RFC 8410's form is the same for every key, but for the 32 bytes that it ends with."""
    private = os.urandom(32)
    body = base64.b64encode(bytes.fromhex(pkcs8_start) + private)
    path.write_bytes(b"-----BEGIN PRIVATE KEY-----\n%s\n-----END PRIVATE KEY-----\n" % body)
    return int.from_bytes(private)


# By family.
WRITERS = {
    **dict.fromkeys(("ecdsa", "schnorr", "bip340", "sm2", "ecdh"), write_ec_key),
    "rsa": write_rsa_key,
    "ed25519": write_ed25519_key,
    "x25519": write_x25519_key,
}

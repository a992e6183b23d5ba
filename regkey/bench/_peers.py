"""The peers that are called from Python. Each gives a loop, or None if it lacks the algorithm."""

import hashlib
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path

from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec, padding, rsa

from .._algorithms import Algorithm
from ._loops import MESSAGE, Loop


def python_loop(operation: Callable[..., bytes], *arguments: object) -> Loop:
    def run(count: int) -> bytes:
        for _ in range(count):
            result = operation(*arguments)
        return result

    return run


def load(plain_key: Path) -> ec.EllipticCurvePrivateKey | rsa.RSAPrivateKey:
    pem = plain_key.read_bytes()
    key = serialization.load_pem_private_key(pem, None, unsafe_skip_rsa_key_validation=True)
    assert isinstance(key, ec.EllipticCurvePrivateKey | rsa.RSAPrivateKey)
    return key


def cryptography_loop(row: Algorithm, plain_key: Path) -> Loop | None:
    if row.family not in ("ecdsa", "rsa") and row.name != "ecdh-p256":
        return None
    key = load(plain_key)
    if isinstance(key, rsa.RSAPrivateKey):
        return python_loop(key.sign, MESSAGE, padding.PKCS1v15(), hashes.SHA256())
    if row.family == "ecdh":
        return python_loop(key.exchange, ec.ECDH(), key.public_key())
    return python_loop(key.sign, MESSAGE, ec.ECDSA(getattr(hashes, row.hash.upper())()))


def awscrt_loop(row: Algorithm, plain_key: Path, missing: set[str]) -> Loop | None:
    """It signs only digests, so hashlib's time is counted with it."""
    if row.family != "rsa" and row.name not in ("ecdsa-p256", "ecdsa-p384"):
        return None
    if not find_spec("awscrt"):
        missing.add("awscrt")
        return None
    from awscrt import crypto

    form = serialization.Encoding.DER, serialization.PrivateFormat.TraditionalOpenSSL
    der = load(plain_key).private_bytes(*form, serialization.NoEncryption())
    hash = getattr(hashlib, row.hash)
    if row.family == "rsa":
        sign, scheme = (
            crypto.RSA.new_private_key_from_der_data(der).sign,
            crypto.RSASignatureAlgorithm.PKCS1_5_SHA256,
        )
        return python_loop(lambda: sign(scheme, hash(MESSAGE).digest()))
    sign = crypto.EC.new_key_from_der_data(der).sign
    return python_loop(lambda: sign(hash(MESSAGE).digest()))

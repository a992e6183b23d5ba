"""The libraries that each family is timed against."""

import hashlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec, ed25519, padding, rsa, x25519

from .._algorithms import Algorithm
from .._public_key import PublicKey
from ._curve25519_loops import aws_lc_exchange_loop, aws_lc_loop, libsodium_loop
from ._loops import MESSAGE, Loop, crypto_mb_loop, libsecp256k1_loop, openssl_loop

OPENSSL = "OpenSSL, C"
CRYPTO_MB = "crypto_mb, batches, C"

Peer = tuple[str, Loop]


@dataclass(frozen=True)
class PlainKey:
    row: Algorithm
    path: Path
    d: int
    public: PublicKey
    missing: set[str]  # gains each peer that is not installed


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


def peers_of(key: PlainKey) -> Iterator[Peer]:
    """Every installed library that has the algorithm."""
    if peers := PEERS.get(key.row.family.name):
        yield from peers(key)


def openssl(key: PlainKey) -> Peer:
    prefix = key.public._prefix(None, None) if key.row.family.has_id else b""
    return OPENSSL, openssl_loop(key.path, key.row.name, prefix)


def optional(key: PlainKey, name: str, loop: Loop | None) -> Iterator[Peer]:
    if loop:
        yield name, loop
    else:
        key.missing.add(name.partition(",")[0])


def libsecp256k1(key: PlainKey, *, schnorr: bool) -> Iterator[Peer]:
    return optional(key, "libsecp256k1, C", libsecp256k1_loop(key.d, schnorr=schnorr))


def for_awscrt(key: PlainKey) -> bytes | None:
    """The key in DER, if that library is there. It signs only digests, so hashlib's time counts."""
    if not find_spec("awscrt"):
        key.missing.add("awscrt")
        return None
    form = serialization.Encoding.DER, serialization.PrivateFormat.TraditionalOpenSSL
    return load(key.path).private_bytes(*form, serialization.NoEncryption())


def ecdsa_peers(key: PlainKey) -> Iterator[Peer]:
    yield openssl(key)
    scheme = ec.ECDSA(getattr(hashes, key.row.hash.upper())())
    yield "cryptography", python_loop(load(key.path).sign, MESSAGE, scheme)
    if key.row.curve in ("prime256v1", "secp384r1") and (der := for_awscrt(key)):
        from awscrt.crypto import EC

        sign, hash = EC.new_key_from_der_data(der).sign, getattr(hashlib, key.row.hash)
        yield "awscrt", python_loop(lambda: sign(hash(MESSAGE).digest()))
    if key.row.curve == "prime256v1":
        yield from optional(key, CRYPTO_MB, crypto_mb_loop(key.d))
    if key.row.curve == "secp256k1":
        yield from libsecp256k1(key, schnorr=False)


def bip340_peers(key: PlainKey) -> Iterator[Peer]:
    yield from libsecp256k1(key, schnorr=True)


def sm2_peers(key: PlainKey) -> Iterator[Peer]:
    yield openssl(key)


def ecdh_peers(key: PlainKey) -> Iterator[Peer]:
    yield openssl(key)
    if key.row.curve == "prime256v1":
        theirs = load(key.path)
        assert isinstance(theirs, ec.EllipticCurvePrivateKey)
        yield "cryptography", python_loop(theirs.exchange, ec.ECDH(), theirs.public_key())


def rsa_peers(key: PlainKey) -> Iterator[Peer]:
    yield openssl(key)
    options = padding.PKCS1v15(), hashes.SHA256()
    yield "cryptography", python_loop(load(key.path).sign, MESSAGE, *options)
    if der := for_awscrt(key):
        from awscrt.crypto import RSA, RSASignatureAlgorithm

        sign, hash = RSA.new_private_key_from_der_data(der).sign, hashlib.sha256
        scheme = RSASignatureAlgorithm.PKCS1_5_SHA256
        yield "awscrt", python_loop(lambda: sign(scheme, hash(MESSAGE).digest()))


def ed25519_peers(key: PlainKey) -> Iterator[Peer]:
    theirs = ed25519.Ed25519PrivateKey.from_private_bytes(key.d.to_bytes(32))
    pair = theirs.private_bytes_raw() + theirs.public_key().public_bytes_raw()
    yield "cryptography", python_loop(theirs.sign, MESSAGE)
    yield from optional(key, "libsodium, C", libsodium_loop(pair))
    yield from optional(key, "awscrt, C", aws_lc_loop(pair))


def x25519_peers(key: PlainKey) -> Iterator[Peer]:
    yield openssl(key)
    theirs = x25519.X25519PrivateKey.from_private_bytes(key.d.to_bytes(32))
    yield "cryptography", python_loop(theirs.exchange, theirs.public_key())
    halves = theirs.private_bytes_raw(), theirs.public_key().public_bytes_raw()
    yield from optional(key, "awscrt, C", aws_lc_exchange_loop(*halves))


# By family: the libraries that it is timed against.
PEERS = {
    "ecdsa": ecdsa_peers,
    "bip340": bip340_peers,
    "sm2": sm2_peers,
    "ecdh": ecdh_peers,
    "rsa": rsa_peers,
    "ed25519": ed25519_peers,
    "x25519": x25519_peers,
}

# For a family with no peers: the algorithm whose peers it borrows, and the caveat.
STAND_INS = {
    "schnorr": (
        "ecdsa-p256",
        "no library has the paper's Schnorr, so this is ECDSA on the same curve",
    ),
}

"""With the key, each signature tells its nonce. A signature that does not verify would tell a
wrong one, which no search finds, so it is an error."""

import hashlib
from base64 import b64decode
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Protocol

from cryptography.exceptions import InvalidSignature as Forged
from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ed448, ed25519, padding, rsa, utils

from .._algorithms import ALGORITHMS
from .._errors import Error, InvalidSignature
from .._public_key import PublicKey
from ..forensics._cffi import ffi, lib
from ..forensics.keys.curve import Curve
from ..forensics.keys.plain import PlainKey
from ..forensics.keys.schemes import scheme_of
from ..forensics.search.forms import Pattern, byte_forms, nonce_forms
from ..forensics.search.known import CURVE448, CURVE25519

Published = Iterable[tuple[bytes, bytes]]  # each message, and its signature

IN_EVERY_FORM = 16  # the latest nonces. The others are searched for as bytes and in hex
(_, ED25519_ORDER), (_, ED448_ORDER) = CURVE25519, CURVE448
ED448_DOMAIN = b"SigEd448\0\0"  # RFC 8032's dom4, with no prehash and no context
HASHES = {
    hash.name: hash
    for hash in (
        *(hashes.SHA1(), hashes.SHA224(), hashes.SHA256(), hashes.SHA384(), hashes.SHA512()),
        *(hashes.SHA3_256(), hashes.SHA3_384(), hashes.SHA3_512(), hashes.SM3()),
    )
}


def has_nonces(key: PlainKey) -> bool:
    return key.type in ("EC", "SM2", "DSA", "ED25519", "ED448")


def nonce_patterns(
    key: PlainKey, ours: PublicKey | None, published: list[tuple[bytes, bytes]], hash: str | None
) -> Iterator[Pattern]:
    """`ours` is the public key, if RegKey can use it."""
    if hash is not None and hash not in HASHES:
        raise Error(f"there is no hash {hash!r}. Choose from: {', '.join(HASHES)}.")
    row = ours and ALGORITHMS[ours.algorithm]
    if ours and row and row.family.signs and not row.family.adapter:
        signer: Signer = OwnScheme(key, ours)  # `cryptography` has no such keys
    else:
        signer = signer_for(key, hash or (row and row.hash) or "sha256")
    for number, (message, signature) in enumerate(published):
        try:
            yield from signer.patterns(message, signature, len(published) - number <= IN_EVERY_FORM)
        except (Forged, InvalidSignature, ValueError):
            raise Error(
                f"signature {number} does not verify, so it tells nothing of this key. Give each "
                "as (message, signature), and name the hash with hash= if it is not the default."
            ) from None


class Signer(Protocol):
    def patterns(self, message: bytes, signature: bytes, every_form: bool) -> Iterable[Pattern]:
        """Verify a signature, and give the forms of its nonce."""


def signer_for(key: PlainKey, hash: str) -> Signer:
    if key.type in ("EC", "SM2", "DSA"):
        return Dsa(key, hash)
    if key.type not in ("ED25519", "ED448", "RSA", "RSA-PSS"):
        raise Error(f"a key of the type {key.type} does not sign. Leave the signatures out.")
    public = serialization.load_pem_public_key(key.public_pem())
    if isinstance(public, ed25519.Ed25519PublicKey):
        return Ed25519(key, public)
    if isinstance(public, ed448.Ed448PublicKey):
        return Ed448(key, public)
    assert isinstance(public, rsa.RSAPublicKey)
    return Rsa(public)


class Rsa:
    """RSA has no nonce, so any hash and either padding will do."""

    def __init__(self, public: rsa.RSAPublicKey) -> None:
        self._public = public

    def patterns(self, message: bytes, signature: bytes, every_form: bool) -> Iterable[Pattern]:
        for hash in HASHES.values():
            for scheme in padding.PKCS1v15(), padding.PSS(padding.MGF1(hash), padding.PSS.AUTO):
                with suppress(Forged, UnsupportedAlgorithm, ValueError):
                    self._public.verify(signature, message, scheme, hash)
                    return ()
        raise Forged


class Dsa:
    """DSA, or ECDSA on any curve. A signature is valid if its nonce gives back its r."""

    def __init__(self, key: PlainKey, hash: str) -> None:
        self._key, self._hash, self._d = key, hash, key.integer("priv")
        self._order = key.integer("order") or key.integer("q")
        self._curve = None if key.type == "DSA" else curve_of(key)

    def patterns(self, message: bytes, signature: bytes, every_form: bool) -> Iterable[Pattern]:
        n, size = self._order, (self._order.bit_length() + 7) // 8
        if len(signature) == 2 * size:
            r, s = int.from_bytes(signature[:size]), int.from_bytes(signature[size:])
        else:
            r, s = utils.decode_dss_signature(signature)
        digest = hashlib.new(self._hash, message).digest()
        e = int.from_bytes(digest) >> max(0, 8 * len(digest) - n.bit_length())
        k = (e + r * self._d) * pow(s, -1, n) % n
        if not (k and 0 < s < n and r == self._commitment(k) % n):
            raise Forged
        return nonce_forms("k", k, n, every_form=every_form)

    def _commitment(self, k: int) -> int:
        if self._curve is None:
            return pow(self._key.integer("g"), k, self._key.integer("p"))
        return int.from_bytes((self._curve.combine(k) or b"")[: self._curve.size])


def curve_of(key: PlainKey) -> Curve:
    der = b64decode(b"".join(key.public_pem().splitlines()[1:-1]))
    return Curve(lib.curve_of_key(der, len(der), ffi.new("uint8_t[]", lib.CURVE_POINT_MAX)))


class Ed25519:
    def __init__(self, key: PlainKey, public: ed25519.Ed25519PublicKey) -> None:
        self._prefix, self._public = hashlib.sha512(key.octets("priv")).digest()[32:], public

    def patterns(self, message: bytes, signature: bytes, every_form: bool) -> Iterable[Pattern]:
        self._public.verify(signature, message)
        digest = hashlib.sha512(self._prefix + message).digest()
        return eddsa_nonce_forms(digest, ED25519_ORDER, every_form)


class Ed448:
    def __init__(self, key: PlainKey, public: ed448.Ed448PublicKey) -> None:
        self._prefix, self._public = hashlib.shake_256(key.octets("priv")).digest(114)[57:], public

    def patterns(self, message: bytes, signature: bytes, every_form: bool) -> Iterable[Pattern]:
        self._public.verify(signature, message)
        digest = hashlib.shake_256(ED448_DOMAIN + self._prefix + message).digest(114)
        return eddsa_nonce_forms(digest, ED448_ORDER, every_form)


def eddsa_nonce_forms(digest: bytes, order: int, every_form: bool) -> Iterator[Pattern]:
    yield from byte_forms("k, not yet reduced", digest)
    k = int.from_bytes(digest, "little") % order
    yield from nonce_forms("k", k, order, every_form=every_form)


class OwnScheme:
    """Signatures that RegKey's `sign` would make with its default options."""

    def __init__(self, key: PlainKey, public: PublicKey) -> None:
        self._d, self._public = int.from_bytes(key.number("priv")), public
        self._scheme = scheme_of(public.algorithm)

    def patterns(self, message: bytes, signature: bytes, every_form: bool) -> Iterator[Pattern]:
        scheme, n = self._scheme, self._scheme.curve.order
        self._public.verify(signature, message)
        for signed in scheme.with_either_sign(scheme.parse(self._public, message, signature)):
            a, b = scheme.line(signed)
            yield from nonce_forms("k", (a + b * self._d) % n, n, every_form=every_form)

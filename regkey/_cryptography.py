"""A RegKey key in the shape of one of `cryptography`'s, for libraries that take those."""

from __future__ import annotations

from typing import TYPE_CHECKING, NoReturn, Self

from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec, utils

from ._algorithms import ALGORITHMS
from ._errors import Error
from ._native import Bytes, lib
from ._public_key import PublicKey

if TYPE_CHECKING:
    from ._private_key import PrivateKey

CURVES = ("prime256v1", "secp256k1", "secp384r1")


class EllipticCurveKey(ec.EllipticCurvePrivateKey):
    def __init__(self, key: PrivateKey) -> None:
        row = ALGORITHMS[key.algorithm]
        if row.family not in ("ecdsa", "ecdh") or row.curve not in CURVES:
            raise Error(f"`cryptography` has no {key.algorithm}. Use this key's own methods.")
        public = serialization.load_pem_public_key(key.public_key().to_pem())
        assert isinstance(public, ec.EllipticCurvePublicKey)
        self._key, self._public = key, public

    @property
    def curve(self) -> ec.EllipticCurve:
        return self._public.curve

    @property
    def key_size(self) -> int:
        return self._public.key_size

    def public_key(self) -> ec.EllipticCurvePublicKey:
        return self._public

    def sign(self, data: Bytes, signature_algorithm: ec.EllipticCurveSignatureAlgorithm) -> bytes:
        if not isinstance(signature_algorithm, ec.ECDSA):
            raise UnsupportedAlgorithm("the signature algorithm must be ec.ECDSA")
        if signature_algorithm.deterministic_signing:
            raise UnsupportedAlgorithm("RegKey's signatures are always randomised")
        hash = signature_algorithm.algorithm
        if not isinstance(hash, utils.Prehashed):
            return self._key.sign(data, hash=hash.name)
        if memoryview(data).nbytes != hash.digest_size:
            raise ValueError("the digest does not have the size of its hash")
        return self._key.sign(data, prehashed=True)

    def exchange(self, algorithm: ec.ECDH, peer_public_key: ec.EllipticCurvePublicKey) -> bytes:
        if not isinstance(algorithm, ec.ECDH):
            raise UnsupportedAlgorithm("the exchange algorithm must be ec.ECDH")
        form = serialization.Encoding.DER, serialization.PublicFormat.SubjectPublicKeyInfo
        der = peer_public_key.public_bytes(*form)
        return self._key.exchange(PublicKey(lib.rk_public_key_parse(der, len(der))))

    def private_numbers(self) -> NoReturn:
        raise Error("a RegKey key cannot be exported: only the core can open it.")

    def private_bytes(self, *arguments: object, **options: object) -> NoReturn:
        self.private_numbers()

    def __copy__(self) -> Self:
        return self

    def __deepcopy__(self, memo: object) -> Self:
        return self

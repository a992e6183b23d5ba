"""What the keys of RFC 7748 and RFC 8032 share: a string of bytes that is clamped to a scalar."""

from abc import abstractmethod
from collections.abc import Iterator
from functools import cached_property
from typing import ClassVar, NamedTuple, Self, cast

from cryptography.exceptions import InvalidSignature as Forged
from cryptography.hazmat.primitives.asymmetric.ed448 import Ed448PublicKey
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey
from cryptography.hazmat.primitives.serialization import load_der_public_key

from ..._errors import InvalidSignature
from ..search.forms import Role
from ..search.secrets import THE_KEY, Secret
from .kind import LibcryptoKind
from .plain import PlainKey
from .schemes import FROM_A_NONCE, nonce_secrets

FROM_THE_PREFIX = "It gives the nonce of each signature, and one nonce gives the private key."


class Parameters(NamedTuple):
    prime: int  # of the field
    order: int  # of the base point
    cofactor: int


class Xdh(LibcryptoKind):
    """A key for Diffie-Hellman on a Montgomery curve. libcrypto's type is its algorithm's name."""

    curve: ClassVar[Parameters]

    @classmethod
    def generate(cls, algorithm: str) -> Self | None:
        if algorithm not in cls.algorithms:
            return None
        return cls.holding(PlainKey.generate(algorithm.upper()), algorithm)

    def secrets(self) -> Iterator[Secret]:
        return self.scalars(self.plain.octets("priv"))

    def scalars(self, unclamped: bytes) -> Iterator[Secret]:
        (prime, order, cofactor), size = self.curve, len(unclamped)
        top = 1 << prime.bit_length() - 1
        scalar = int.from_bytes(unclamped, "little") % top & -cofactor | top
        for value in dict.fromkeys([scalar.to_bytes(size, "little"), unclamped]):
            yield Secret("scalar", value, THE_KEY)
        reduced = (scalar % order).to_bytes(size, "little")
        yield Secret("reduced scalar", reduced, THE_KEY, modulus=order)

    def public_value(self) -> bytes:
        return self.plain.octets("pub")


class EdDsa(Xdh):
    """A key for EdDSA: a seed, whose hash is a scalar and then the prefix that nonces come from."""

    has_nonces = True
    domain: ClassVar[bytes] = b""  # what a nonce's hash begins with

    @abstractmethod
    def digest(self, data: bytes) -> bytes:
        """The scheme's hash, which is twice as long as a seed."""

    def secrets(self) -> Iterator[Secret]:
        seed = self.plain.octets("priv")
        yield Secret("seed", seed, THE_KEY)
        yield Secret("prefix", self.digest(seed)[len(seed) :], FROM_THE_PREFIX)
        yield from self.scalars(self.digest(seed)[: len(seed)])

    def after(self, message: bytes, signature: bytes, hash: str | None) -> Iterator[Secret]:
        try:
            self._public.verify(signature, message)
        except Forged:
            raise InvalidSignature from None
        seed, order = self.plain.octets("priv"), self.curve.order
        wide = self.digest(self.domain + self.digest(seed)[len(seed) :] + message)
        yield Secret("k, not yet reduced", wide, FROM_A_NONCE, Role.NONCE)
        yield from nonce_secrets(int.from_bytes(wide, "little") % order, order)

    @cached_property
    def _public(self) -> Ed25519PublicKey | Ed448PublicKey:
        return cast(Ed25519PublicKey | Ed448PublicKey, load_der_public_key(self.plain.public_der()))

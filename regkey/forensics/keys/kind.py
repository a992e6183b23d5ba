"""What every kind of secret provides. docs/adding-a-kind.md shows how to add one."""

from abc import ABC, abstractmethod
from base64 import b64encode
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from typing import ClassVar, Self

from ..._errors import Error
from ..search.secrets import Secret
from .plain import PlainKey
from .targets import Target


@dataclass(frozen=True)
class Source:
    """What a key is read from: the content of a file, or a bare value."""

    content: bytes = field(repr=False)
    algorithm: str | None = None  # as the user named it
    plain: PlainKey | None = None  # if libcrypto can read the content


class Kind(ABC):
    """A kind of secret that a victim may hold. An instance is one key of that kind.

    A kind need not sign, have a public key or be known to libcrypto: the defaults do without.
    """

    algorithms: ClassVar[Collection[str]] = ()  # the names that users choose it by
    has_nonces = False  # whether each signature has a secret of its own

    def __init__(self, source: Source) -> None:
        self.source = source

    @classmethod
    @abstractmethod
    def read(cls, source: Source) -> Self | None:
        """The key in a file or a bare value, or None if that is not of this kind."""

    @classmethod
    def generate(cls, algorithm: str) -> Self | None:
        """A new key, or None if this kind has no such algorithm."""
        return None

    @classmethod
    def recogniser(cls, public: bytes) -> Target | None:
        """What tells the private key of a SubjectPublicKeyInfo, if that is of this kind."""
        return None

    @abstractmethod
    def secrets(self) -> Iterable[Secret]:
        """The key, and what follows from it alone."""

    def after(self, message: bytes, signature: bytes, hash: str | None) -> Iterable[Secret]:
        """The secrets of one signature. Raises `regkey.InvalidSignature` unless it is valid."""
        raise Error(f"a key of the type {self.type} does not sign. Leave the signatures out.")

    def fits(self, algorithm: str) -> bool:
        """Whether this key can serve the algorithm."""
        return algorithm in self.algorithms

    @property
    def type(self) -> str:
        """The key's type, for messages."""
        return self.source.algorithm or type(self).__name__

    def public_value(self) -> bytes:
        """The public key's leading number or string, such as n or x. Empty if there is none."""
        return b""

    def public_pem(self) -> bytes:
        """The public key as a SubjectPublicKeyInfo."""
        raise Error(f"a key of the type {self.type} has no public key.")


class LibcryptoKind(Kind):
    """A kind whose key files libcrypto reads."""

    types: ClassVar[Collection[str]]  # as libcrypto names them

    def __init__(self, source: Source, plain: PlainKey) -> None:
        super().__init__(source)
        self.plain = plain

    @classmethod
    def read(cls, source: Source) -> Self | None:
        plain = source.plain
        return cls(source, plain) if plain and plain.type in cls.types else None

    @classmethod
    def holding(cls, plain: PlainKey, algorithm: str | None) -> Self:
        """The key that libcrypto has just made."""
        return cls(Source(plain.pem(), algorithm, plain), plain)

    @property
    def type(self) -> str:
        return self.plain.type

    def public_pem(self) -> bytes:
        text = b64encode(self.plain.public_der())
        lines = b"".join(text[at : at + 64] + b"\n" for at in range(0, len(text), 64))
        return b"-----BEGIN PUBLIC KEY-----\n%s-----END PUBLIC KEY-----\n" % lines

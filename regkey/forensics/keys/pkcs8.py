"""Keys of NIST's post-quantum standards in PKCS#8, which OpenSSL reads only from version 3.5."""

import re
from abc import abstractmethod
from base64 import b64decode, b64encode
from collections.abc import Mapping
from typing import Annotated, ClassVar, Self

from cryptography.hazmat import asn1

from ..._errors import InvalidKey
from .kind import Kind, Source

NIST_ALGORITHMS = bytes.fromhex("060960864801650304")  # an OID below 2.16.840.1.101.3.4
PEM_KEY = re.compile(rb"-----BEGIN PRIVATE KEY-----([^-]*)")
# A SEQUENCE that begins with a version and an AlgorithmIdentifier.
HEADER = re.compile(rb"\x30(?:[^\x81\x82]|\x81.|\x82..)\x02\x01.\x30.(\x06\x09.{9})", re.DOTALL)


@asn1.sequence
class Algorithm:
    oid: asn1.TLV


@asn1.sequence
class Attribute:
    oid: asn1.TLV
    values: asn1.TLV


@asn1.sequence
class PrivateKeyInfo:
    """RFC 5958's OneAsymmetricKey."""

    version: int
    algorithm: Algorithm
    key: bytes
    attributes: Annotated[list[Attribute] | None, asn1.Implicit(0)]
    public: Annotated[asn1.BitString | None, asn1.Implicit(1)]


@asn1.sequence
class PublicKeyInfo:
    algorithm: Algorithm
    key: asn1.BitString


class Pkcs8Kind(Kind):
    """A kind that reads its own PKCS#8, and so behaves the same with any libcrypto."""

    arcs: ClassVar[Mapping[str, tuple[int, int]]]  # the last two numbers of each algorithm's OID
    public: bytes  # the public key, as its standard encodes it

    def __init__(self, source: Source, name: str) -> None:
        super().__init__(source)
        self.name = name

    @classmethod
    @abstractmethod
    def bare_sizes(cls, name: str) -> tuple[int, ...]:
        """The sizes in bytes that a bare key of this algorithm may have."""

    @classmethod
    @abstractmethod
    def decode(cls, source: Source, name: str, private: bytes) -> Self:
        """The key in PKCS#8's privateKey field, or in a bare value. Raises `InvalidKey`."""

    @classmethod
    @abstractmethod
    def new_private(cls, name: str) -> bytes:
        """The privateKey field of a new key."""

    @classmethod
    def read(cls, source: Source) -> Self | None:
        content, plain = source.content, source.plain
        try:
            der = der_in(content)
            if plain and plain.type.lower() in cls.arcs and not HEADER.match(der):
                der = der_in(plain.pem())  # libcrypto has decrypted it
        except ValueError:
            return None
        oid = header[1] if (header := HEADER.match(der)) else None
        if name := next((name for name in cls.arcs if cls._oid(name) == oid), None):
            try:
                info = asn1.decode_der(PrivateKeyInfo, der)
            except ValueError:
                raise damaged(name, "its PKCS#8 is cut short or malformed") from None
            return cls.decode(source, name, info.key)
        if source.algorithm in cls.arcs and len(content) in cls.bare_sizes(source.algorithm):
            return cls.decode(source, source.algorithm, content)
        return None

    @classmethod
    def generate(cls, algorithm: str) -> Self | None:
        if algorithm not in cls.arcs:
            return None
        key, identifier = cls.new_private(algorithm), cls._identifier(algorithm)
        info = PrivateKeyInfo(
            version=0, algorithm=identifier, key=key, attributes=None, public=None
        )
        return cls.read(Source(pem(b"PRIVATE KEY", asn1.encode_der(info)), algorithm))

    def fits(self, algorithm: str) -> bool:
        return algorithm == self.name

    @property
    def type(self) -> str:
        return self.name

    def public_value(self) -> bytes:
        return self.public

    def public_pem(self) -> bytes:
        key = asn1.BitString(self.public, 0)
        info = PublicKeyInfo(algorithm=self._identifier(self.name), key=key)
        return pem(b"PUBLIC KEY", asn1.encode_der(info))

    @classmethod
    def _oid(cls, name: str) -> bytes:
        return NIST_ALGORITHMS + bytes(cls.arcs[name])

    @classmethod
    def _identifier(cls, name: str) -> Algorithm:
        return Algorithm(oid=asn1.decode_der(asn1.TLV, cls._oid(name)))


def damaged(name: str, reason: str) -> InvalidKey:
    return InvalidKey(f"this {name} key is damaged: {reason}.")


def der_in(content: bytes) -> bytes:
    return b64decode(block[1]) if (block := PEM_KEY.search(content)) else content


def pem(label: bytes, der: bytes) -> bytes:
    text = b64encode(der)
    lines = b"".join(text[at : at + 64] + b"\n" for at in range(0, len(text), 64))
    return b"-----BEGIN %s-----\n%s-----END %s-----\n" % (label, lines, label)

"""The table of algorithms. The core, the driver, libregkey and Python all work from these rows."""

from dataclasses import dataclass

from .abi import Family, Kind, Mode, header
from .curves import K163, P256, P384, SECP256K1, SM2, Curve, KoblitzCurve


@dataclass(frozen=True)
class Algorithm:
    name: str
    number: int  # stored in key files: never change or reuse one
    family: Family
    curve: Curve | KoblitzCurve
    modes: tuple[Mode, ...]  # the first is the default
    hash: str | None = None  # the default, if the scheme hashes a message before it signs
    low_s: bool = False  # of s and n - s, ECDSA gives the smaller
    legacy: str | None = None  # what users are told of its weakness

    @property
    def prime_curve(self) -> Curve:
        if not isinstance(self.curve, Curve):
            raise TypeError(f"{self.name} needs a curve over a prime field")
        return self.curve

    def header(self, mode: Mode, kind: Kind = Kind.KEY) -> bytes:
        return header(kind, self.number, mode)


@dataclass(frozen=True)
class RsaAlgorithm:
    """Its routines are in csrc/mimosa."""

    name: str
    number: int
    bits: int  # a multiple of 1024
    family: Family = Family.RSA
    modes: tuple[Mode, ...] = (Mode.TRANSACTIONAL, Mode.NO_TSX)
    hash: str = "sha256"
    legacy: str | None = None


SEALED = (Mode.SEALED,)
BOTH = (Mode.SEALED, Mode.SPLIT)

# The first row is the default algorithm, and a curve's first row is the default for its keys.
ALGORITHMS = (
    Algorithm("ecdsa-p256", 1, Family.ECDSA, P256, BOTH, "sha256"),
    Algorithm("ecdsa-secp256k1", 2, Family.ECDSA, SECP256K1, BOTH, "sha256", low_s=True),
    Algorithm("ecdsa-p384", 3, Family.ECDSA, P384, SEALED, "sha384"),
    Algorithm("schnorr-p256", 4, Family.SCHNORR, P256, BOTH, "sha256"),
    Algorithm("bip340", 5, Family.BIP340, SECP256K1, BOTH),
    Algorithm("sm2", 6, Family.SM2, SM2, BOTH, "sm3"),
    Algorithm("ecdh-p256", 7, Family.ECDH, P256, SEALED),
    Algorithm("ecdh-k163", 8, Family.ECDH, K163, SEALED, legacy="about 80 bits of security"),
)
RSA_ALGORITHMS = (
    RsaAlgorithm("rsa-1024", 9, 1024, legacy="about 80 bits of security"),
    RsaAlgorithm("rsa-2048", 10, 2048),
    RsaAlgorithm("rsa-3072", 11, 3072),
    RsaAlgorithm("rsa-4096", 12, 4096),
)

"""What the core shares with the driver. The C declarations are generated from this file.

Every routine is `int routine(struct rk_core_io *io, const void *master)`. It takes the master key
from the 32 bytes at `master`, or from DR0-DR3 if that is NULL, and returns a verdict.
"""

from enum import Enum, IntEnum

HEADER_VERSION = 1


class Kind(IntEnum):
    """What a wrapped scalar is."""

    KEY = 1
    K1 = 2


class Mode(IntEnum):
    SEALED = 1
    SPLIT = 2


def header(kind: Kind, algorithm: int, mode: Mode) -> bytes:
    return bytes([HEADER_VERSION, kind, algorithm, mode])


class Verdict(IntEnum):
    """All that a routine's control flow may reveal. The outputs count only after OK."""

    OK = 0
    WRONG_MASTER = 1  # the master key does not give the check value
    BAD_TAG = 2  # a wrapped scalar is damaged, relabelled or from another vault
    BAD_SCALAR = 3  # a scalar is outside [1, n - 1]
    RETRY = 4  # r or s came out as zero


class Io(Enum):
    """The fields of `struct rk_core_io`, in order. Numbers are big-endian."""

    CHECK = 16, "the master key's check value"
    SEED = 32, "the driver's randomness"
    POINT = 64, "the public key, x then y"
    WRAPPED = 48, "the private key: tag, then ciphertext"
    K1_POINT = 64, "k1 * G, x then y"
    K1_WRAPPED = 48, "k1: tag, then ciphertext"
    SCALAR = 32, "secret: d to import, or k2"
    DIGEST = 32, "e, not yet reduced"
    R = 32, "the signature's r"
    S = 32, "the signature's s"
    HEADER = 4, "the key's header, for routines that serve every mode"

    def __init__(self, size: int, meaning: str) -> None:
        self.size = size
        self.meaning = meaning

    @property
    def offset(self) -> int:
        fields = list(Io)
        return sum(field.size for field in fields[: fields.index(self)])


IO_SIZE = sum(field.size for field in Io)

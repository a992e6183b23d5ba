"""Table 2 of the ECDH paper: the four operations of GF(2^163), against OpenSSL's."""

from collections.abc import Callable, Iterator
from functools import cache

from .._errors import Error
from ._cffi import ffi, lib
from ._loops import Loop
from ._measure import BATCH, Comparison, Contender

TOPIC = "GF(2^163)"
X, Y = (pow(base, 163, 2**163).to_bytes(lib.FIELD_SIZE) for base in (3, 5))

# Each operation, the chains in a turn, and the paper's microseconds for its own code and OpenSSL's.
OPERATIONS = {
    "add": (lib.FIELD_ADD, 801, (0.004, 0.013)),
    "multiply": (lib.FIELD_MULTIPLY, 80, (0.084, 0.160)),
    "square": (lib.FIELD_SQUARE, 80, (0.083, 0.117)),
    "invert": (lib.FIELD_INVERT, 2, (3.133, 3.670)),
}


def chain(loop: Callable[..., bool], operation: int) -> Loop:
    def run(count: int) -> bytes:
        x = ffi.new(f"uint8_t[{len(X)}]", X)
        if not loop(operation, count, x, Y):
            raise Error("the system's OpenSSL has no binary fields.")
        return bytes(x)

    return run


def comparison(name: str, operation: int, count: int) -> Comparison:
    ours, theirs = chain(lib.regkey_field_loop, operation), chain(lib.openssl_field_loop, operation)
    expected = cache(theirs)

    def check(result: bytes) -> None:
        if result != expected(count):
            raise Error(f"the contenders disagree on '{name}' in {TOPIC}.")

    scale = count / BATCH
    pair = Contender(name, ours, check, scale), Contender("OpenSSL, C", theirs, check, scale)
    return Comparison(*pair, TOPIC)


def comparisons() -> Iterator[Comparison]:
    for name, (operation, chains, _) in OPERATIONS.items():
        yield comparison(name, operation, chains * lib.FIELD_CHAIN)

"""Table 2 of the ECDH paper: the four operations of GF(2^163), against OpenSSL's."""

from collections.abc import Callable, Iterator
from dataclasses import astuple
from functools import cache

from ..._errors import Error
from .._cffi import ffi, lib
from .._loops import Loop
from .._measure import BATCH, Comparison, Contender, Spread, measure
from .._setting import Setting, platform
from .._table import Panel, Row, Table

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


def in_nanoseconds(microseconds: Spread) -> Spread:
    return Spread(*(1000 * time for time in astuple(microseconds)))


def study(setting: Setting) -> Iterator[Table]:
    pairs = [
        comparison(name, operation, chains * lib.FIELD_CHAIN)
        for name, (operation, chains, _) in OPERATIONS.items()
    ]
    results = measure(pairs, setting.plan, setting.tick)
    setting.results += results
    rows: list[Row] = [
        {
            "operation": result.subject,
            "ours, ns": in_nanoseconds(result.subject_microseconds),
            "OpenSSL, ns": in_nanoseconds(result.baseline_microseconds),
            "speed-up": result.speedup,
            "paper's speed-up": their_openssl / theirs,
        }
        for result, (_, _, (theirs, their_openssl)) in zip(
            results, OPERATIONS.values(), strict=True
        )
    ]
    method = setting.method("Each operation in a chain, its result feeding the next.")
    panel = Panel(("speed-up", "paper's speed-up"), "speed-up (× OpenSSL's speed)", reference=1)
    title, ran_on = f"{TOPIC}: the ECDH paper's Table 2", platform("the core's code, in user space")
    yield Table("field", title, ran_on, method, rows, ("operation",), (panel,))

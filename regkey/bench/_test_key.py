import os
from pathlib import Path

from .._algorithms import ALGORITHMS
from .._errors import Error
from ._cffi import ffi, lib


def write_test_key(path: Path, algorithm: str = "ecdsa-p256") -> int:
    """Make a plain, throw-away key that every contender can load. Returns its d."""
    curve, d = ALGORITHMS[algorithm].curve, ffi.new("uint8_t[64]")
    if not (size := lib.openssl_generate(curve.encode(), os.fsencode(path), d)):
        raise Error(f"the system's OpenSSL cannot write a key on {curve} to {path}.")
    return int.from_bytes(ffi.buffer(d, size))

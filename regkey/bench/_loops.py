"""Signing loops that run in C. Each takes a count, and returns its last signature."""

import os
from collections.abc import Callable
from pathlib import Path

from .._errors import Error
from .._native import checked
from .._private_key import PrivateKey
from ._cffi import ffi, lib

MESSAGE = b"A message of the size of a short token, signed again and again.."

Loop = Callable[[int], bytes]


def openssl_version() -> str:
    return str(ffi.string(lib.openssl_version()).decode())


def openssl_loop(plain_key: Path) -> Loop:
    signer = ffi.gc(lib.openssl_signer_new(os.fsencode(plain_key)), lib.openssl_signer_free)

    def run(count: int) -> bytes:
        signature = ffi.new("uint8_t[72]")
        size = signer and lib.openssl_loop(signer, MESSAGE, len(MESSAGE), count, signature)
        if not size:
            raise Error("the system's OpenSSL cannot sign with a P-256 key.")
        return bytes(ffi.buffer(signature, size))

    return run


def regkey_loop(key: PrivateKey) -> Loop:
    def run(count: int) -> bytes:
        signature = ffi.new("uint8_t[72]")
        size = checked(lib.regkey_loop(key._handle, MESSAGE, len(MESSAGE), count, signature))
        return bytes(ffi.buffer(signature, size))

    return run

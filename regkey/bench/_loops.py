"""Loops that run in C. Each takes a count, and returns its last result."""

import os
from collections.abc import Callable
from functools import partial
from pathlib import Path

from .. import _native
from .._algorithms import ALGORITHMS
from .._errors import Error
from .._private_key import PrivateKey
from .._values import Handle
from ._cffi import ffi, lib

MESSAGE = b"A message of the size of a short token, signed again and again.."

Loop = Callable[[int], bytes]


def loop_of(call: Callable[[int, Handle], int], failure: Callable[[], str]) -> Loop:
    def run(count: int) -> bytes:
        out = ffi.new("uint8_t[]", _native.lib.RK_SIGNATURE_MAX)
        if not (size := call(count, out)):
            raise Error(failure())
        return bytes(ffi.buffer(out, size))

    return run


def openssl_version() -> str:
    return str(ffi.string(lib.openssl_version()).decode())


def openssl_loop(plain_key: Path, algorithm: str = "ecdsa-p256", prefix: bytes = b"") -> Loop:
    """For ECDH, the peer is the key's own public half. `prefix` is SM2's Z_A."""
    hash, message = ALGORITHMS[algorithm].hash.encode() or ffi.NULL, prefix + MESSAGE
    key = ffi.gc(lib.openssl_key_new(os.fsencode(plain_key), hash), lib.openssl_key_free)
    return loop_of(
        lambda count, out: key and lib.openssl_loop(key, message, len(message), count, out),
        lambda: f"the system's OpenSSL cannot do {algorithm}.",
    )


def regkey_loop(key: PrivateKey, *, batches: bool = False) -> Loop:
    """For ECDH, the peer is the key's own public half."""
    if not ALGORITHMS[key.algorithm].family.signs:
        peer = key.public_key()
        return loop_of(
            lambda count, out: lib.regkey_exchange_loop(key._handle, peer._handle, count, out),
            _native.last_error,
        )
    options, message = (
        _native.scheme(key.algorithm, None, False, None, None),
        (MESSAGE, len(MESSAGE)),
    )
    loop = lib.regkey_batch_loop if batches else lib.regkey_loop
    return loop_of(
        lambda count, out: loop(key._handle, options.handle, *message, count, out),
        _native.last_error,
    )


def crypto_mb_loop(d: int) -> Loop | None:
    """None if Intel's packages are not installed, or this processor lacks what they need."""
    import ctypes
    from importlib import metadata

    def load(package: str, name: str) -> ctypes.CDLL:
        [path] = (path for path in metadata.files(package) or () if path.name == name)
        return ctypes.CDLL(str(path.locate()))

    try:
        for name in "libintlc.so.5", "libsvml.so", "libirng.so", "libimf.so":  # it has no rpath
            load("intel-cmplr-lib-rt", name)
        library = load("ipp-crypto", "libcrypto_mb.so")
    except metadata.PackageNotFoundError:
        return None
    sign = ffi.cast(
        "void *", ctypes.cast(library.mbx_nistp256_ecdsa_sign_mb8, ctypes.c_void_p).value
    )
    call = partial(lib.crypto_mb_loop, sign, d.to_bytes(32, "little"), MESSAGE, len(MESSAGE))
    works = call(1, ffi.new("uint8_t[]", _native.lib.RK_SIGNATURE_MAX))
    return loop_of(call, lambda: "crypto_mb failed to sign.") if works else None


def libsecp256k1_loop(d: int, *, schnorr: bool) -> Loop | None:
    """None if the machine lacks the library."""
    from ctypes.util import find_library  # slow to import, and each guest's signer comes here

    if not (library := find_library("secp256k1")):
        return None
    key = ffi.gc(lib.secp256k1_key_new(library.encode(), d.to_bytes(32)), lib.secp256k1_key_free)
    loop = loop_of(
        lambda count, out: lib.secp256k1_loop(key, schnorr, MESSAGE, len(MESSAGE), count, out),
        lambda: "libsecp256k1 failed to sign.",
    )
    return loop if key else None

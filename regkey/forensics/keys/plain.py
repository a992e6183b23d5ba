"""A plain private key, read by the parser that `regkey import` uses."""

import os
from base64 import b64encode
from collections.abc import Callable

from ..._errors import Error
from ..._failures import error_for
from ..._native import failure_name
from ..._values import FilePath, Handle, c_path
from .._cffi import ffi, lib


def load_plain_key(path: FilePath, passphrase_file: FilePath | None) -> Handle:
    source = ffi.NULL if passphrase_file is None else c_path(passphrase_file)
    if not (key := lib.known_key_load(c_path(path), source)):
        cause = os.fsdecode(ffi.string(lib.known_key_error()))
        raise error_for(failure_name(lib.known_key_failure()), cause)
    return ffi.gc(key, lib.known_key_free)


class PlainKey:
    """Its parts have libcrypto's names. One that the key lacks is empty."""

    def __init__(self, path: FilePath, passphrase_file: FilePath | None = None) -> None:
        self._key = load_plain_key(path, passphrase_file)
        self.type: str = ffi.string(lib.known_key_type(self._key)).decode()

    def number(self, name: str | bytes) -> bytes:
        """Big-endian, with no leading zeros."""
        encoded = name.encode() if isinstance(name, str) else name
        return self._read(lib.known_key_number, encoded)

    def integer(self, name: str) -> int:
        return int.from_bytes(self.number(name))

    def octets(self, name: str) -> bytes:
        return self._read(lib.known_key_octets, name.encode())

    def public_pem(self) -> bytes:
        if not (der := self._read(lib.known_key_public)):
            raise Error(f"OpenSSL cannot write the public half of this {self.type} key.")
        text = b64encode(der)
        lines = b"".join(text[at : at + 64] + b"\n" for at in range(0, len(text), 64))
        return b"-----BEGIN PUBLIC KEY-----\n%s-----END PUBLIC KEY-----\n" % lines

    def _read(self, write: Callable[..., int], *arguments: bytes) -> bytes:
        buffer = ffi.new("uint8_t[8192]")
        return bytes(ffi.buffer(buffer, write(self._key, *arguments, buffer, len(buffer))))

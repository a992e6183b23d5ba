"""Reads a public key from any file that has one."""

from ... import _native
from ..._values import FilePath, c_path

MAX_DER = 1 << 16


def public_keys_in(path: FilePath, algorithm: str | None = None) -> list[bytes]:
    """The key's SubjectPublicKeyInfo, or one for each algorithm that a file of bare hex fits."""
    if algorithm is not None:
        from ..._public_key import load_public_key

        return [load_public_key(path, algorithm=algorithm)._der()]
    room = _native.ffi.new("uint8_t[]", MAX_DER)
    size = _native.checked(_native.lib.rk_public_key_load_any(c_path(path), room, len(room)))
    der, readings = bytes(_native.ffi.buffer(room, size)), []
    while der:
        size = 2 + der[1] if der[1] < 0x80 else len(der)  # only short keys come several at once
        readings.append(der[:size])
        der = der[size:]
    return readings

"""Reads a public key from any file that has one."""

from ..._failures import last_failure_in
from ..._stopping import Stopping
from ..._values import FilePath, c_path
from .._cffi import ffi, lib

MAX_DER = 1 << 16

stopping = Stopping(ffi, lib)


def public_keys_in(path: FilePath, algorithm: str | None = None) -> list[bytes]:
    """The key's SubjectPublicKeyInfo, or one for each algorithm that a file of bare hex fits."""
    room = ffi.new("uint8_t[]", MAX_DER)
    wanted = ffi.NULL if algorithm is None else c_path(algorithm)
    with stopping.stoppable():  # the file may be a pipe
        size = lib.public_file_read(c_path(path), wanted, room, len(room))
    if not size:
        stopping.raise_if_stopped()
        raise last_failure_in(ffi, lib)
    der, readings = bytes(ffi.buffer(room, size)), []
    while der:
        size = 2 + der[1] if der[1] < 0x80 else len(der)  # only short keys come several at once
        readings.append(der[:size])
        der = der[size:]
    return readings

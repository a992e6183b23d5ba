"""The oblivious-transfer memory: one session's subkeys, of which one subset ever comes out."""

import mmap
import os

from ._quote import message_of
from ._scheme import KEY, VerifyingKey, select, session_size

BUFFER_NAME = "regkey-subkeys"


def read_into(buffer: memoryview, pipe: int) -> None:
    """Straight from the kernel, so that no other copy is made."""
    filled = 0
    while filled < len(buffer):
        if not (count := os.readv(pipe, [buffer[filled:]])):
            raise EOFError
        filled += count


def new_buffer(size: int) -> memoryview:
    """A mapping of its own, which no allocator moves, and which has a name in a dump."""
    descriptor = os.memfd_create(BUFFER_NAME)
    try:
        os.ftruncate(descriptor, size)
        pages = mmap.mmap(descriptor, size)
    finally:
        os.close(descriptor)
    pages.madvise(mmap.MADV_DONTDUMP)
    return memoryview(pages)


class Memory:
    """It reads the co-processor's pipe, and raises EOFError at its end."""

    def __init__(self, pipe: int) -> None:
        read_into(encoded := memoryview(bytearray(KEY.size)), pipe)
        self.key = VerifyingKey.decode(bytes(encoded))
        self._pipe = pipe
        self._buffer = new_buffer(session_size(self.key.parameters.t * self.key.parameters.n))
        self._is_full = False

    def fill(self) -> None:
        read_into(self._buffer, self._pipe)
        self._is_full = True

    def release(self, measurement: bytes, claim: bytes) -> bytes:
        """The subset for this caller and claim. The rest is gone before the caller has it."""
        if not self._is_full:
            raise RuntimeError("the memory is empty")
        try:
            return select(self.key, self._buffer, message_of(measurement, claim))
        finally:
            self._is_full = False
            self._buffer[:] = bytes(len(self._buffer))

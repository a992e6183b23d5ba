"""Reads and writes a stopped thread's registers, by the names in its processor's record."""

import ctypes
import struct
from typing import Self

from ..arch import PROCESSOR
from ..arch.processor import Mode
from .linux import GETREGS, GETREGSET, SETREGS, ptrace

LAYOUT = struct.Struct(f"{len(PROCESSOR.general)}Q")
NO_CALL = 2**64 - 1


class Registers:
    """A copy of a stopped thread's general registers."""

    def __init__(self, content: bytes) -> None:
        self.values = dict(zip(PROCESSOR.general, LAYOUT.unpack(content), strict=True))

    @classmethod
    def of(cls, tid: int) -> Self:
        buffer = ctypes.create_string_buffer(LAYOUT.size)
        ptrace(GETREGS, tid, 0, ctypes.addressof(buffer))
        return cls(buffer.raw)

    def __bytes__(self) -> bytes:
        return LAYOUT.pack(*self.values.values())

    @property
    def mode(self) -> Mode:
        return PROCESSOR.mode_of(self.values)

    @property
    def address(self) -> int:
        """The address of the next instruction."""
        return int(self.values[PROCESSOR.program_counter])

    @property
    def stack(self) -> int:
        return int(self.values[PROCESSOR.stack_pointer])

    @property
    def arguments(self) -> list[int]:
        return [self.values[name] % 256**self.mode.word for name in self.mode.arguments]

    @property
    def result(self) -> int:
        """What a system call returned: negative for an error, and -ENOSYS before it has run."""
        limit = 256**self.mode.word
        return int((self.values[PROCESSOR.call_result] + 4095) % limit - 4095)

    def is_calling(self, name: str) -> bool:
        return bool(self.values[PROCESSOR.current_call] == self.mode.calls[name])

    def store(self, tid: int, changes: dict[str, int]) -> None:
        buffer = ctypes.create_string_buffer(LAYOUT.pack(*(self.values | changes).values()))
        ptrace(SETREGS, tid, 0, ctypes.addressof(buffer))

    def jump(self, tid: int, address: int) -> None:
        self.store(tid, {PROCESSOR.program_counter: address})

    def stop_stepping(self, tid: int) -> None:
        register, flag = PROCESSOR.step_flag
        self.store(tid, {register: self.values[register] & ~flag})

    def skip_call(self, tid: int, result: int) -> None:
        """Have the system call that the thread is entering return `result`, and do nothing."""
        self.store(tid, {PROCESSOR.current_call: NO_CALL, PROCESSOR.call_result: result})

    def prepare_call(self, tid: int, address: int, name: str, *arguments: int) -> None:
        """Have the thread make a system call next, by the instruction at `address`."""
        given = dict(zip(self.mode.arguments, (a % 2**64 for a in arguments), strict=False))
        call = {PROCESSOR.current_call: NO_CALL, PROCESSOR.next_call: self.mode.calls[name]}
        self.store(tid, {PROCESSOR.program_counter: address, **call, **given})


def extended_state(tid: int) -> bytes:
    """A stopped thread's vector registers, and whatever else its processor keeps with them."""
    buffer = ctypes.create_string_buffer(1 << 16)
    span = (ctypes.c_size_t * 2)(ctypes.addressof(buffer), len(buffer))
    ptrace(GETREGSET, tid, PROCESSOR.extended_set, ctypes.addressof(span))
    return buffer.raw[: span[1]]

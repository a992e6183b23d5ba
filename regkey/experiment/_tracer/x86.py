"""What the tracer knows of the processor: x86-64, which also runs 32-bit programs."""

import ctypes
import struct
from typing import NamedTuple, Self

from .linux import GETREGS, GETREGSET, SETREGS, ptrace

BREAKPOINT, RETURN = b"\xcc", b"\xc3"
FROM_BREAKPOINT = 0x80  # SIGTRAP's si_code. A single step gives a smaller one
TRAP_FLAG = 0x100
NT_X86_XSTATE = 0x202
CODE_SEGMENT_32 = 0x23


class Mode(NamedTuple):
    """How a program of one word size uses the processor and calls Linux."""

    word: int  # bytes
    audit_arch: int  # seccomp's name for it
    enter_kernel: bytes  # the instruction
    arguments: tuple[str, ...]  # the registers of a system call
    calls: dict[str, int]


X86_64 = Mode(
    word=8,
    audit_arch=0xC000003E,
    enter_kernel=b"\x0f\x05",
    arguments=("rdi", "rsi", "rdx", "r10", "r8", "r9"),
    calls={"mmap": 9, "munmap": 11, "mincore": 27, "prctl": 157, "exit_group": 231},
)
I386 = Mode(
    word=4,
    audit_arch=0x40000003,
    enter_kernel=b"\xcd\x80",
    arguments=("rbx", "rcx", "rdx", "rsi", "rdi", "rbp"),
    calls={"mmap": 192, "munmap": 91, "mincore": 218, "prctl": 172, "exit_group": 252},
)
MODES = X86_64, I386

# struct user_regs_struct. A 64-bit tracer gets it for a 32-bit thread too.
NAMES = (
    *("r15", "r14", "r13", "r12", "rbp", "rbx", "r11", "r10", "r9", "r8"),
    *("rax", "rcx", "rdx", "rsi", "rdi", "orig_rax", "rip", "cs", "eflags", "rsp"),
    *("ss", "fs_base", "gs_base", "ds", "es", "fs", "gs"),
)
LAYOUT = struct.Struct(f"{len(NAMES)}Q")
NO_CALL = 2**64 - 1


class Registers:
    """A copy of a stopped thread's general registers."""

    def __init__(self, content: bytes) -> None:
        self.values = dict(zip(NAMES, LAYOUT.unpack(content), strict=True))

    @classmethod
    def of(cls, tid: int) -> Self:
        buffer = ctypes.create_string_buffer(LAYOUT.size)
        ptrace(GETREGS, tid, 0, ctypes.addressof(buffer))
        return cls(buffer.raw)

    def __bytes__(self) -> bytes:
        return LAYOUT.pack(*self.values.values())

    @property
    def mode(self) -> Mode:
        return I386 if self.values["cs"] == CODE_SEGMENT_32 else X86_64

    @property
    def address(self) -> int:
        """The address of the next instruction."""
        return int(self.values["rip"])

    @property
    def stack(self) -> int:
        return int(self.values["rsp"])

    @property
    def arguments(self) -> list[int]:
        return [self.values[name] % 256**self.mode.word for name in self.mode.arguments]

    @property
    def result(self) -> int:
        """What a system call returned: negative for an error, and -ENOSYS before it has run."""
        limit = 256**self.mode.word
        return int((self.values["rax"] + 4095) % limit - 4095)

    def is_calling(self, name: str) -> bool:
        return bool(self.values["orig_rax"] == self.mode.calls[name])

    def store(self, tid: int, **changes: int) -> None:
        buffer = ctypes.create_string_buffer(LAYOUT.pack(*(self.values | changes).values()))
        ptrace(SETREGS, tid, 0, ctypes.addressof(buffer))

    def jump(self, tid: int, address: int) -> None:
        self.store(tid, rip=address)

    def stop_stepping(self, tid: int) -> None:
        self.store(tid, eflags=self.values["eflags"] & ~TRAP_FLAG)

    def skip_call(self, tid: int, result: int) -> None:
        """Have the system call that the thread is entering return `result`, and do nothing."""
        self.store(tid, orig_rax=NO_CALL, rax=result)

    def prepare_call(self, tid: int, address: int, name: str, *arguments: int) -> None:
        """Have the thread make a system call next, by the instruction at `address`."""
        given = dict(zip(self.mode.arguments, (a % 2**64 for a in arguments), strict=False))
        self.store(tid, rip=address, orig_rax=NO_CALL, rax=self.mode.calls[name], **given)


def extended_state(tid: int) -> bytes:
    """A stopped thread's other registers, in XSAVE's standard format."""
    buffer = ctypes.create_string_buffer(1 << 16)
    span = (ctypes.c_size_t * 2)(ctypes.addressof(buffer), len(buffer))
    ptrace(GETREGSET, tid, NT_X86_XSTATE, ctypes.addressof(span))
    return buffer.raw[: span[1]]

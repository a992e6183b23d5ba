"""Runs a routine natively in a child process, one instruction at a time."""

import ctypes
import mmap
import os
import signal
from collections.abc import Iterator
from contextlib import contextmanager

from regkey.experiment.process.threads import Thread

PTRACE_TRACEME, PTRACE_SINGLESTEP, PTRACE_GETREGS, PTRACE_SETREGS = 0, 9, 12, 13
PTRACE_GETREGSET, NT_X86_XSTATE = 0x4204, 0x202

libc = ctypes.CDLL(None, use_errno=True)
libc.ptrace.argtypes = [ctypes.c_long, ctypes.c_long, ctypes.c_void_p, ctypes.c_void_p]


class Registers(ctypes.Structure):
    NAMES = (
        "r15 r14 r13 r12 rbp rbx r11 r10 r9 r8 rax rcx rdx rsi rdi orig_rax rip cs eflags rsp "
        "ss fs_base gs_base ds es fs gs"
    )
    _fields_ = [(name, ctypes.c_uint64) for name in NAMES.split()]


class Arena:
    """Memory that children share with this process, at the same address."""

    def __init__(self, size: int) -> None:
        self.memory = mmap.mmap(-1, size)
        self.start = ctypes.addressof(ctypes.c_char.from_buffer(self.memory))

    def __contains__(self, address: int) -> bool:
        return self.start <= address < self.start + len(self.memory)

    def read(self, address: int, size: int) -> bytes:
        return self.memory[address - self.start : address - self.start + size]

    def write(self, address: int, data: bytes) -> None:
        self.memory[address - self.start : address - self.start + len(data)] = data


class Stepper:
    def __init__(self, pid: int) -> None:
        self._pid = pid
        self.registers = Registers()
        self._wait(signal.SIGSTOP)

    def _ptrace(self, request: int, address: int = 0, data: int = 0) -> None:
        if libc.ptrace(request, self._pid, address, data) != 0:
            raise OSError(ctypes.get_errno(), "ptrace failed")

    def _wait(self, expected: int) -> None:
        status = os.waitpid(self._pid, 0)[1]
        if not os.WIFSTOPPED(status) or os.WSTOPSIG(status) != expected:
            raise ChildProcessError(f"the traced child went astray (wait status {status:#x})")
        self._ptrace(PTRACE_GETREGS, data=ctypes.addressof(self.registers))

    def set(self, values: dict[str, int]) -> None:
        for name, value in values.items():
            setattr(self.registers, name, value)
        self.registers.orig_rax = -1  # there is no system call to resume
        self._ptrace(PTRACE_SETREGS, data=ctypes.addressof(self.registers))

    def step(self) -> None:
        self._ptrace(PTRACE_SINGLESTEP)
        self._wait(signal.SIGTRAP)

    def vectors(self) -> dict[str, bytes]:
        """And the masks. A vector goes by the name of its 256 bits, however many it has."""
        area = ctypes.create_string_buffer(16384)
        span = (ctypes.c_size_t * 2)(ctypes.addressof(area), len(area))
        self._ptrace(PTRACE_GETREGSET, NT_X86_XSTATE, ctypes.addressof(span))
        thread = Thread(self._pid, self._pid, bytes(self.registers), area.raw[: span[1]])
        return {name.replace("zmm", "ymm"): content for name, content in thread.registers()}


@contextmanager
def traced_child() -> Iterator[Stepper]:
    """A stopped copy of this process. Both stay on one CPU, which makes stepping much faster."""
    cpus = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(cpus)})
    pid = os.fork()
    if pid == 0:
        if libc.ptrace(PTRACE_TRACEME, 0, None, None) == 0:
            os.kill(os.getpid(), signal.SIGSTOP)
        os._exit(1)
    try:
        yield Stepper(pid)
    finally:
        os.sched_setaffinity(0, cpus)
        os.kill(pid, signal.SIGKILL)
        os.waitpid(pid, 0)

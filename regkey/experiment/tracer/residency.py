"""Asks a stopped victim which pages of a shared mapping exist, by having it call mincore.

Only the process itself, or root, can learn that of shared memory that has no name or descriptor.
"""

import ctypes
import mmap
import os

from .linux import (
    ALL_CHILDREN,
    AT_SYSCALL,
    CONT,
    GETSIGMASK,
    INTERRUPT,
    SETSIGMASK,
    STOP,
    SYSCALL,
    peek,
    ptrace,
)
from .registers import Registers


class Disturbed(Exception):
    """The thread stopped for another reason, or died. `status` is waitpid's."""

    def __init__(self, status: int) -> None:
        self.status = status


def resident_pages(tid: int, code: range, span: range) -> bytes | None:
    """mincore's byte for each page of `span`, or None if the thread cannot tell.

    The thread must stand at an interrupt or a trap, and is left as it was. `code` is
    executable memory, in which an instruction that calls the kernel is sought.
    """
    saved, count = Registers.of(tid), len(span) // mmap.PAGESIZE
    if (offset := peek(tid, code.start, len(code)).find(saved.mode.enter_kernel)) < 0:
        return None

    def call(name: str, *arguments: int) -> int:
        saved.prepare_call(tid, code.start + offset, name, *arguments)
        for _ in "entry", "exit":
            while run(tid, SYSCALL) != AT_SYSCALL:
                pass  # an interrupt was still pending
        return Registers.of(tid).result

    mask, everything = ctypes.c_uint64(), ctypes.c_uint64(-1)
    ptrace(GETSIGMASK, tid, ctypes.sizeof(mask), ctypes.addressof(mask))
    ptrace(SETSIGMASK, tid, ctypes.sizeof(mask), ctypes.addressof(everything))
    try:
        pages, flags = None, mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS
        if (buffer := call("mmap", 0, count, mmap.PROT_READ | mmap.PROT_WRITE, flags, -1, 0)) > 0:
            if call("mincore", span.start, len(span), buffer) == 0:
                pages = peek(tid, buffer, count)
            call("munmap", buffer, count)
        ptrace(INTERRUPT, tid)  # only from such a stop does Linux restart an interrupted call
        run(tid, CONT)
        return pages
    finally:
        saved.store(tid, {})
        ptrace(SETSIGMASK, tid, ctypes.sizeof(mask), ctypes.addressof(mask))


def run(tid: int, request: int) -> int:
    """Let a thread run until a system call or an interrupt stops it. Gives the stop's signal."""
    ptrace(request, tid)
    _, status = os.waitpid(tid, ALL_CHILDREN)
    if not os.WIFSTOPPED(status) or (status >> 16 != STOP and os.WSTOPSIG(status) != AT_SYSCALL):
        raise Disturbed(status)
    return os.WSTOPSIG(status)

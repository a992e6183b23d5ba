"""Keeps a victim readable when it calls prctl(PR_SET_DUMPABLE, 0), as ssh-agent does.

After that call Linux lets nobody read the process without CAP_SYS_PTRACE, not even its tracer. So
where the tracer lacks that, a seccomp filter hands it the call, and it answers in Linux's place.
"""

import ctypes
import os
import resource
import struct

from ..arch import PROCESSOR
from .linux import prctl, status_of
from .registers import Registers

PR_GET_DUMPABLE, PR_SET_DUMPABLE, PR_SET_SECCOMP, PR_SET_NO_NEW_PRIVS = 3, 4, 22, 38
CAP_SYS_PTRACE, SECCOMP_MODE_FILTER = 19, 2

# Classic BPF, over struct seccomp_data.
INSTRUCTION = struct.Struct("HBBI")  # operation, how many to skip if true and if false, operand
LOAD, IF_EQUAL, RETURN = 0x20, 0x15, 0x06
NUMBER, ARCHITECTURE, FIRST_ARGUMENT = 0, 4, 16
TRACE, ALLOW = 0x7FF00000, 0x7FFF0000

NO_CORE = 1  # as RLIMIT_CORE. Unlike 0, it also stops a core that is piped to a program


def needs_filter() -> bool:
    return not int(status_of(os.getpid(), "CapEff"), 16) >> CAP_SYS_PTRACE & 1


def install_filter() -> None:
    """Stop this process and its descendants for the tracer whenever they get or set the flag."""
    program = []
    for mode in PROCESSOR.modes:
        program += [
            (LOAD, 0, 0, ARCHITECTURE),
            (IF_EQUAL, 0, 6, mode.audit_arch),
            (LOAD, 0, 0, NUMBER),
            (IF_EQUAL, 0, 4, mode.calls["prctl"]),
            (LOAD, 0, 0, FIRST_ARGUMENT),
            (IF_EQUAL, 1, 0, PR_GET_DUMPABLE),
            (IF_EQUAL, 0, 1, PR_SET_DUMPABLE),
            (RETURN, 0, 0, TRACE),
        ]
    program.append((RETURN, 0, 0, ALLOW))
    code = ctypes.create_string_buffer(b"".join(INSTRUCTION.pack(*step) for step in program))
    header = ctypes.create_string_buffer(struct.pack("HP", len(program), ctypes.addressof(code)))
    prctl(PR_SET_NO_NEW_PRIVS, 1)
    prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, ctypes.addressof(header))


class DumpableFlags:
    """Which processes believe that they are not dumpable."""

    def __init__(self) -> None:
        self._cleared: set[int] = set()

    def answer(self, pid: int, tid: int) -> None:
        """Answer the call at which the filter has stopped a thread."""
        registers = Registers.of(tid)
        option, value, *_ = registers.arguments
        if not registers.is_calling("prctl"):
            return  # a filter of the victim's own has stopped it
        if option == PR_GET_DUMPABLE and pid in self._cleared:
            registers.skip_call(tid, 0)
        elif (option, value) == (PR_SET_DUMPABLE, 1):
            self.reset(pid)
        elif (option, value) == (PR_SET_DUMPABLE, 0):
            self._cleared.add(pid)
            registers.skip_call(tid, 0)
            _, most = resource.prlimit(pid, resource.RLIMIT_CORE)
            resource.prlimit(pid, resource.RLIMIT_CORE, (NO_CORE if most else 0, most))

    def inherit(self, parent: int, child: int) -> None:
        if parent in self._cleared:
            self._cleared.add(child)

    def reset(self, pid: int) -> None:
        self._cleared.discard(pid)

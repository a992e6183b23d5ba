"""Sets a hardware watchpoint on a child, as a debugger does, and runs the child on one CPU.

python3 watchpoint.py CPU [SECONDS_TO_HOLD]
"""

import ctypes
import errno
import os
import signal
import sys
import time

TRACEME, POKEUSER, CONT = 0, 6, 7
DEBUG_REGISTERS = 848  # offsetof(struct user, u_debugreg)
WATCH_WRITES_AT_DR0 = 0x10001

libc = ctypes.CDLL(None, use_errno=True)


def ptrace(request: int, pid: int, address: int = 0, data: int = 0) -> None:
    if libc.ptrace(*map(ctypes.c_long, (request, pid, address, data))) < 0:
        raise OSError(ctypes.get_errno(), "ptrace")


def main(cpu: str, seconds: str = "0") -> None:
    child = os.fork()
    if child == 0:
        os.sched_setaffinity(0, {int(cpu)})
        ptrace(TRACEME, 0)
        signal.raise_signal(signal.SIGSTOP)
        time.sleep(float(seconds))
        os._exit(0)
    os.wait()
    try:
        ptrace(POKEUSER, child, DEBUG_REGISTERS, 0x10000)
        ptrace(POKEUSER, child, DEBUG_REGISTERS + 7 * 8, WATCH_WRITES_AT_DR0)
        print("set", flush=True)
    except OSError as error:
        print(errno.errorcode[error.errno or 0])
    ptrace(CONT, child)
    os.wait()


main(*sys.argv[1:])

"""Starts, by kexec, a "kernel" that only halts. Linux would clear the registers as it boots.

`kexec.py crash` only loads it, as kdump's kernel for the next panic, and prints its address.
"""

import ctypes
import re
import struct
import sys
from pathlib import Path

ENTRY = 0x4000000
HALT = b"\xfa\xf4\xeb\xfd"  # cli; 1: hlt; jmp 1b
SYS_KEXEC_LOAD = 246
KEXEC_ON_CRASH = 1
LINUX_REBOOT_CMD_KEXEC = 0x45584543

libc = ctypes.CDLL(None, use_errno=True)


def load(entry: int, flags: int) -> None:
    code = ctypes.create_string_buffer(HALT)
    segment = struct.pack("4Q", ctypes.addressof(code), len(HALT), entry, 4096)
    arguments = map(ctypes.c_long, (SYS_KEXEC_LOAD, entry, 1))
    if libc.syscall(*arguments, segment, ctypes.c_long(flags)):
        raise OSError(ctypes.get_errno(), "kexec_load failed")


if __name__ == "__main__":
    if sys.argv[1:] == ["crash"]:
        [start] = re.findall(r"(\w+)-\w+ : Crash kernel", Path("/proc/iomem").read_text())
        load(int(start, 16), KEXEC_ON_CRASH)
        print(int(start, 16))
    else:
        load(ENTRY, 0)
        libc.reboot(LINUX_REBOOT_CMD_KEXEC)
        raise OSError(ctypes.get_errno(), "kexec failed")

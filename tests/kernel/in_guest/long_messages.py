"""Has the module sign long messages with an Ed25519 key, and prints what it saw as JSON.

long_messages.py KEY requests | memory MIB

The first leaves the vault other.json unlocked, whose passphrase is in other.passphrase.
"""

import ctypes
import fcntl
import json
import mmap
import os
import struct
import sys
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from itertools import count
from pathlib import Path

from unlock import unlock  # type: ignore[import-not-found]

import regkey
from regkey._native import Passphrase, checked, lib

SIZE = 3 * mmap.PAGESIZE
SYS_USERFAULTFD, UFFDIO_API, UFFDIO_REGISTER = 323, 0xC018AA3F, 0xC020AA00

libc = ctypes.CDLL(None)
key = regkey.Vault.open(backend="kernel").load(sys.argv[1])


def outcome(message: bytes | bytearray | mmap.mmap) -> str:
    try:
        return key.sign(memoryview(message)).hex()
    except regkey.Error as error:
        return str(error)


def pages(size: int) -> tuple[mmap.mmap, int]:
    """Until they are written to, they are all the one page of zeros."""
    memory = mmap.mmap(-1, size, mmap.MAP_PRIVATE)
    return memory, ctypes.addressof(ctypes.c_char.from_buffer(memory))


def rewritten() -> list[str]:
    """The first byte is 0 or 1, so there are two signatures and one error."""
    (message, start), seen = pages(SIZE), set[str]()

    def rewrite() -> None:
        for turn in count():
            if len(seen) >= 3:
                return
            ctypes.memset(start, turn % 2, 1)

    (thread := threading.Thread(target=rewrite)).start()
    while len(seen) < 3:
        seen.add(outcome(message))
    thread.join()
    return sorted(seen)


def unreadable() -> str:
    message, start = pages(SIZE)
    libc.mprotect(ctypes.c_void_p(start + SIZE - mmap.PAGESIZE), mmap.PAGESIZE, 0)
    return outcome(message)


def stalled(meanwhile: Callable[[], None]) -> str:
    """The module's reading of the last page waits until `meanwhile` has returned."""
    (message, start), faults = pages(SIZE), libc.syscall(SYS_USERFAULTFD, 0)
    fcntl.ioctl(faults, UFFDIO_API, struct.pack("3Q", 0xAA, 0, 0))
    last_page = start + SIZE - mmap.PAGESIZE, mmap.PAGESIZE
    fcntl.ioctl(faults, UFFDIO_REGISTER, struct.pack("4Q", *last_page, 1, 0))
    with ThreadPoolExecutor(1) as thread:
        signing = thread.submit(outcome, message)
        os.read(faults, 32)
        meanwhile()
        os.close(faults)
    return signing.result()


def lock() -> None:
    checked(lib.rk_kernel_lock())


def lock_and_unlock() -> None:
    lock()
    unlock()


def change_vaults() -> None:
    lock()
    source = Passphrase("other.passphrase")
    checked(lib.rk_kernel_unlock(b"other.json", source.handle))


def requests() -> dict[str, object]:
    seen: dict[str, object] = {
        "rewritten": rewritten(),
        "unreadable": unreadable(),
        "locked and unlocked": stalled(lock_and_unlock),
        "locked": stalled(lock),
    }
    unlock()
    return seen | {"another vault": stalled(change_vaults)}


def kernel_memory() -> int:
    """In KiB."""
    rows = dict(line.split()[:2] for line in Path("/proc/meminfo").read_text().splitlines())
    return int(rows["Slab:"]) + int(rows["VmallocUsed:"])


def memory(mebibytes: int) -> dict[str, object]:
    (message, _), readings = pages(mebibytes << 20), [kernel_memory()]
    with ThreadPoolExecutor(1) as thread:
        signing = thread.submit(outcome, message)
        while not signing.done():
            readings.append(kernel_memory())
    return {
        "signature": signing.result(),
        "readings": len(readings),
        "growth": max(readings) - readings[0],
    }


print(json.dumps(requests() if sys.argv[2] == "requests" else memory(int(sys.argv[3]))))

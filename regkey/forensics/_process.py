"""Dumps a child process. Taking a `Popen` and no pid keeps this to processes that we started."""

import os
import signal
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from subprocess import Popen

from .._errors import Error
from ._dump import CHUNK_SIZE, Chunk, Gap

# The kernel maps these into every process. They are not the process's memory.
KERNEL_PAGES = ("[vvar]", "[vvar_vclock]", "[vsyscall]")
MASTER_PAGES = ("/secretmem", "/memfd:regkey-master")
MASTER_PAGE_REASON = "the page that stands in for DR0-DR3"


@dataclass(frozen=True)
class Mapping:
    start: int
    end: int
    readable: bool
    name: str


class StoppedProcess:
    """A process that stands still, so a dump of it is atomic."""

    def __init__(self, pid: int) -> None:
        self._proc = Path("/proc", str(pid))
        self.mappings = []
        for line in (self._proc / "maps").read_text(errors="replace").splitlines():
            span, access, _, _, _, *name = line.split(maxsplit=5)
            start, end = (int(bound, 16) for bound in span.split("-"))
            self.mappings.append(Mapping(start, end, access[0] == "r", "".join(name) or "[anon]"))

    def instruction_pointers(self) -> list[int]:
        """One for each thread. The kernel says "running" of one that is not yet off its CPU."""
        found = []
        for thread in (self._proc / "task").iterdir():
            while (last := (thread / "syscall").read_text().split()[-1]) == "running":
                os.sched_yield()
            found.append(int(last, 16))
        return found

    def owner(self, address: int) -> str:
        """The short name of the mapping that holds `address`."""
        return next(Path(m.name).name for m in self.mappings if m.start <= address < m.end)

    def dump(self) -> Iterator[Chunk | Gap]:
        with (self._proc / "mem").open("rb", buffering=0) as memory:
            for mapping in self.mappings:
                if mapping.name.startswith(MASTER_PAGES):
                    yield Gap(mapping.start, mapping.end - mapping.start, MASTER_PAGE_REASON)
                elif mapping.name not in KERNEL_PAGES:
                    yield from read_mapping(memory.fileno(), mapping)


def read_mapping(memory: int, mapping: Mapping) -> Iterator[Chunk | Gap]:
    address = mapping.start
    while address < mapping.end:
        try:
            data = os.pread(memory, min(CHUNK_SIZE, mapping.end - address), address)
        except OSError:
            data = b""
        if not data:
            # Libraries leave inaccessible holes between their parts, with nothing behind them.
            if mapping.readable:
                yield Gap(address, mapping.end - address, f"unreadable: {mapping.name}")
            return
        yield Chunk(address, data)
        address += len(data)


@contextmanager
def stopped(child: Popen[bytes]) -> Iterator[StoppedProcess]:
    child.send_signal(signal.SIGSTOP)
    try:
        ended = child.returncode is not None
        flags = os.WSTOPPED | os.WEXITED | os.WNOWAIT
        event = None if ended else os.waitid(os.P_PID, child.pid, flags)
        if event is None or event.si_code != os.CLD_STOPPED:
            raise Error("the process ended before it could be dumped.")
        yield StoppedProcess(child.pid)
    except PermissionError:
        raise Error(
            "this system forbids reading a child's memory. See kernel.yama.ptrace_scope."
        ) from None
    finally:
        child.send_signal(signal.SIGCONT)

"""Runs a signing child, and dumps it in the middle of a signature."""

import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import NamedTemporaryFile

from .._errors import Error
from ..forensics._dump import Chunk, Gap
from ..forensics._process import StoppedProcess, stopped
from . import signer

PATIENCE = 180  # seconds
WARM_UP = 100  # signatures


@dataclass
class Snapshot:
    process: StoppedProcess
    dump: list[Chunk | Gap]
    stopped_in: str  # the library whose code was running
    signatures: list[bytes]  # all so far; the last is the one that was in flight


class Target:
    def __init__(self, child: subprocess.Popen[bytes], log: Path) -> None:
        self.child = child
        self._log = log

    def snapshot(self, is_signing: Callable[[StoppedProcess], bool]) -> Snapshot:
        self.sign_on(max(1, WARM_UP - self.count()))
        with self.stopped_when(is_signing) as process:
            finished, dump = self.count(), list(process.dump())
            where = process.owner(process.instruction_pointers()[0])
        self.sign_on(1)
        return Snapshot(process, dump, where, self.signatures()[: finished + 1])

    @contextmanager
    def stopped_when(self, holds: Callable[[StoppedProcess], bool]) -> Iterator[StoppedProcess]:
        """Stop the child again and again, and keep it still once it is as wanted."""
        deadline = time.monotonic() + PATIENCE
        while time.monotonic() < deadline:
            with stopped(self.child) as process:
                if holds(process):
                    yield process
                    return
            time.sleep(0.0003)
        raise Error("the child was never caught in the middle of a signature.")

    def count(self) -> int:
        return self._log.stat().st_size // signer.RECORD_SIZE

    def signatures(self, start: int = 0) -> list[bytes]:
        with self._log.open("rb") as log:
            log.seek(start * signer.RECORD_SIZE)
            return signer.read_log(log.read())

    def sign_on(self, more: int) -> None:
        wanted, deadline = self.count() + more, time.monotonic() + PATIENCE
        while self.count() < wanted:
            if self.child.poll() is not None or time.monotonic() > deadline:
                self.child.kill()
                last_words = self.child.communicate()[1].decode(errors="replace").splitlines()
                cause = last_words[-1] if last_words else f"its status is {self.child.returncode}."
                raise Error(f"the child stopped signing: {cause}")
            time.sleep(0.0005)


@contextmanager
def signing_child(
    *arguments: str | Path, program: Sequence[str | Path] = ("-m", signer.__name__)
) -> Iterator[Target]:
    """A new Python, not a copy of us. Its program is given a log and `arguments`: see signer.py."""
    with NamedTemporaryFile() as log:
        command = [sys.executable, "-P", *program, log.name, *arguments]
        with subprocess.Popen(command, stdin=subprocess.DEVNULL, stderr=subprocess.PIPE) as child:
            try:
                yield Target(child, Path(log.name))
            finally:
                child.kill()


def running_in(library: str) -> Callable[[StoppedProcess], bool]:
    return lambda process: all(
        process.owner(address).startswith(library) for address in process.instruction_pointers()
    )

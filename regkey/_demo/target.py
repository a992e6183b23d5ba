"""Runs a signing child, and dumps it in the middle of a signature."""

import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import NamedTemporaryFile

from .._errors import Error
from ..forensics._dump import Chunk, Gap
from ..forensics._process import StoppedProcess, stopped
from . import signer

PATIENCE = 60  # seconds
WARM_UP = 100  # signatures


@dataclass
class Snapshot:
    process: StoppedProcess
    dump: list[Chunk | Gap]
    stopped_in: str  # the library whose code was running
    signatures: list[bytes]  # all so far; the last is the one that was in flight


class Target:
    def __init__(self, child: subprocess.Popen[bytes], log: Path) -> None:
        self._child = child
        self._log = log

    def snapshot(self, is_signing: Callable[[StoppedProcess], bool]) -> Snapshot:
        """Stop the child until `is_signing` holds, and dump it there."""
        for _ in range(1000):
            self._wait_for(max(WARM_UP, self._count() + 1))
            with stopped(self._child) as process:
                if is_signing(process):
                    finished, dump = self._count(), list(process.dump())
                    where = process.owner(process.instruction_pointer())
                    break
        else:
            raise Error("the child was never caught in the middle of a signature.")
        self._wait_for(finished + 1)
        signatures = signer.read_log(self._log.read_bytes())[: finished + 1]
        return Snapshot(process, dump, where, signatures)

    def _count(self) -> int:
        return self._log.stat().st_size // signer.RECORD_SIZE

    def _wait_for(self, count: int) -> None:
        deadline = time.monotonic() + PATIENCE
        while self._count() < count:
            if self._child.poll() is not None or time.monotonic() > deadline:
                self._child.kill()
                last_words = self._child.communicate()[1].decode(errors="replace").splitlines()
                raise Error(f"the child stopped signing: {''.join(last_words[-1:])}")
            time.sleep(0.0005)


@contextmanager
def signing_child(kind: str, plain_key: Path, *vault_and_passphrase: Path) -> Iterator[Target]:
    """`kind` is "openssl", "sealed" or "split". The child is a new program, not a copy of us."""
    with NamedTemporaryFile() as log:
        program = [sys.executable, "-P", "-m", signer.__name__]
        command = [*program, log.name, kind, *map(str, (plain_key, *vault_and_passphrase))]
        with subprocess.Popen(command, stdin=subprocess.DEVNULL, stderr=subprocess.PIPE) as child:
            try:
                yield Target(child, Path(log.name))
            finally:
                child.kill()


def running_in(library: str) -> Callable[[StoppedProcess], bool]:
    return lambda process: process.owner(process.instruction_pointer()).startswith(library)

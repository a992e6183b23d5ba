"""A row of the attack matrix: a signer with its keys. It halts while its dumps are studied."""

import random
import re
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import regkey
from regkey.experiment import Capture, GuestProcess, Process
from regkey.lab import Guest

from .guests import panic, unlock
from .keys import Keys
from .secrets import matches
from .signer import PROGRAM, PROGRAMS, Signer

THREADS = 2
MOST_STEPS = 20_000  # into the routine, on the simulated backend
MOST_SIGNATURES = 300_000  # of one life: a process's output is kept only up to 64 MiB
# Catching both threads of a split signer at once takes long, and each signature costs the searches.
RECENT_IN_SPLIT_MODE = 1000
PRINTED_SIGNATURE = re.compile(rb"\n((?:[0-9a-f]{2}){64,72})(?=\n)")


@dataclass(frozen=True)
class Target:
    name: str
    kind: str  # "openssl", or a mode
    algorithm: str = "ecdsa-p256"
    program: Path = PROGRAM
    arguments: tuple[str, ...] = ()
    prepare: Callable[[Path], object] = lambda directory: None  # adds files for the program
    module: Callable[[Path], Path] | None = None  # writes the tree of another kernel module
    control_for: tuple[str, ...] = ()  # the experiments that must get its key
    only: tuple[str, ...] = ()  # the experiments that apply to it, if not all

    @property
    def routine(self) -> str:
        """Where the attacker would like to stop it."""
        if self.kind == "openssl":
            return "libcrypto"
        if self.algorithm == "ed25519":
            return "rk_core_ed25519_second_pass"
        return f"rk_core_{self.algorithm.replace('-', '_')}_sign_{self.kind}*"

    @property
    def threads_to_catch(self) -> int:
        """Each holds a k2 there. In the other schemes, two seldom meet."""
        return THREADS if (self.kind, self.algorithm) == ("split", "ecdsa-p256") else 1


@dataclass(frozen=True)
class Sighting:
    capture: Capture
    signatures: list[bytes]  # since the sighting before, up to those that were in flight
    in_flight: list[bytes]  # those that the signer may have been making as its memory was read


class Subject:
    def __init__(self, target: Target, keys: Keys, guest: Guest | None) -> None:
        self.target, self.keys, self.guest = target, keys, guest
        self._chance = random.Random(2021)
        self._start()

    def dump(self, *, inside: bool = True) -> Sighting:
        """An atomic dump: at the attacker's best moment, or else at any instant."""
        if self.signer.count() > MOST_SIGNATURES:
            self.restart()
        victim, start = self.signer.victim, self.signer.count()
        routine, threads = self.target.routine, self.target.threads_to_catch
        with self.signer.at_work():
            if not inside:
                capture = victim.capture()
            elif isinstance(victim, Process):
                steps = self._chance.randrange(MOST_STEPS) if self.target.kind == "sealed" else 0
                capture = victim.capture(inside=routine, steps=steps, threads=threads)
            else:
                capture = victim.capture(inside=routine, threads=threads)
        caught, signatures = self.signer.round_in(capture), self.signer.signatures()
        in_flight = signatures[caught.start : caught.stop]
        if self.target.kind != "split":
            return Sighting(capture, signatures[start:], in_flight)
        start = max(start, caught.stop - RECENT_IN_SPLIT_MODE)
        return Sighting(capture, signatures[start : caught.stop], in_flight)

    def lime(self) -> Sighting:
        """LiME reads page after page, so any signature made meanwhile may have been in flight."""
        assert isinstance(self.signer.victim, GuestProcess)
        start = self.signer.count()
        with self.signer.at_work():
            before, capture = self.signer.count(), self.signer.victim.lime()
            if self.signer.count() == before:
                raise regkey.Error("the signer stood still during the dump.")
        signatures = self.signer.signatures(start)
        return Sighting(capture, signatures, signatures)

    def panic(self) -> Sighting:
        """The last signatures cannot leave a dead guest, so they are read from its RAM."""
        assert self.guest
        before = self.signer.signatures()
        self.signer.go().sign_on(2 * self.signer.in_a_round)
        earlier = set(before) - set(self.signer.signatures(len(before)))  # Ed25519 repeats itself
        panic(self.guest)
        capture, signatures = self.signer.victim.capture(), []
        printed = {bytes.fromhex(m[1].decode()) for m in matches(PRINTED_SIGNATURE, capture.memory)}
        for signature in printed - earlier:
            with suppress(regkey.InvalidSignature):
                self.keys.verify([signature])
                signatures.append(signature)
        return Sighting(capture, signatures, signatures)

    def restart(self) -> None:
        """Kill the signer, and start it again."""
        self.signer.stop()
        self._start()

    def _start(self) -> None:
        target, backend = self.target, "kernel" if self.guest else "simulated"
        key = (
            ("openssl", "plain.pem")
            if target.kind == "openssl"
            else (backend, f"{target.kind}.pem")
        )
        place = self.guest or self.keys.directory
        self.signer = Signer(
            place, *key, *target.arguments, program=target.program, threads=THREADS
        )


@contextmanager
def started(target: Target, kernel: str | None = None) -> Iterator[Subject]:
    """In a guest of its own with that kernel, or else on the simulated backend."""
    with TemporaryDirectory() as scratch, ExitStack() as running:
        keys = Keys(Path(scratch, "keys"), target.algorithm)
        target.prepare(keys.directory)
        guest = None
        if kernel:
            module = target.module(Path(scratch, "module")) if target.module else None
            # No attack cares where the kernel lies, and the attacker is quicker on known pages.
            guest = Guest(
                kernel, files=keys.files() | PROGRAMS, module=module, boot_arguments="nokaslr"
            )
            running.enter_context(guest)
            if target.kind != "openssl":
                unlock(guest)
        subject = Subject(target, keys, guest)
        running.callback(lambda: subject.signer.stop())
        yield subject

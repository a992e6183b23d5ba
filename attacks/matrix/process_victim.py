"""A child process on the simulated backend. Its dumps hold its own memory only."""

import signal
from collections.abc import Callable
from contextlib import ExitStack
from functools import cache
from pathlib import Path

import regkey
from regkey._demo.target import running_in, signing_child
from regkey.forensics._process import StoppedProcess

from ..audit.binary import symbols
from ..harness import driver
from ..harness.core import LIBRARY
from ..harness.rig import IN_GUEST, Keys
from .targets import Target, build_misuse
from .victim import SETTLING, Capture, Victim

routines = cache(lambda: symbols(LIBRARY))


def threads_in(routine: str, process: StoppedProcess) -> list[bool]:
    base = min(m.start for m in process.mappings if m.name.endswith(LIBRARY.name))
    code = routines()[f"rk_core_ecdsa_p256_{routine}"]
    return [address - base in code for address in process.instruction_pointers()]


def inside(routine: str) -> Callable[[StoppedProcess], bool]:
    return lambda process: all(threads_in(routine, process))


class ProcessVictim(Victim):
    ran_on = "simulated backend"

    def __init__(self, target: Target, keys: Keys) -> None:
        self.target, self.keys = target, keys
        self._running = ExitStack()
        build_misuse(keys.directory)
        self.restart()

    def restart(self) -> None:
        self.close()
        directory, kind = self.keys.directory, self.target.kind
        arguments: list[str | Path] = [directory, self.target.flaw, kind, directory / "plain.pem"]
        if kind != "openssl":
            arguments += [self.keys.vault, directory / "passphrase", self.target.algorithm]
        child = signing_child(*arguments, program=[IN_GUEST / "victim.py"])
        self._signer, self._published = self._running.enter_context(child), 0
        self._signer.sign_on(SETTLING)
        self._signer.child.send_signal(signal.SIGSTOP)

    def dump(self, *, inside: bool = True) -> Capture:
        def is_wanted(process: StoppedProcess) -> bool:
            return not inside or self._is_best_moment(self._signing(process))

        signer = self._signer
        signer.child.send_signal(signal.SIGCONT)
        signer.sign_on(1)
        with signer.stopped_when(is_wanted) as process:
            dump, was_inside = list(process.dump()), any(self._signing(process))
            in_flight = signer.count()
        signer.sign_on(SETTLING)
        signer.child.send_signal(signal.SIGSTOP)
        signatures = signer.signatures(self._first_wanted(self._published, in_flight))
        self._published = in_flight
        return Capture(dump, signatures, was_inside)

    def submit(self, request: driver.Request) -> tuple[driver.Status, driver.Request]:
        passphrase = self.keys.directory / "passphrase"
        vault = regkey.Vault.open(self.keys.vault, passphrase_file=passphrase, backend="simulated")
        with vault:
            return driver.submit(vault, request)

    def close(self) -> None:
        self._running.close()

    def _signing(self, process: StoppedProcess) -> list[bool]:
        if self.target.is_caught_in_libcrypto:
            return [running_in("libcrypto")(process)]
        return threads_in(f"sign_{self.target.kind}", process)

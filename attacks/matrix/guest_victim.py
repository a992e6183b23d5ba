"""A signer in a guest of the lab, on the kernel backend. Its dumps hold all of RAM."""

import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import regkey
from regkey._demo.guest_target import GuestTarget, Registers, paused_when
from regkey.bench._loops import MESSAGE
from regkey.forensics import read_dump

from ..harness.driver import Request, Status
from ..harness.rig import Rig
from .targets import SPILLING, Target, build_misuse, build_spilling_module
from .victim import SETTLING, Capture, Victim

LOGGED_SIGNATURE = re.compile(rb"(?=([\x40-\x48])(\x30[\x3e-\x46]\x02.{69}))", re.DOTALL)


def boot(directory: Path, kernel: str, algorithm: str = "ecdsa-p256") -> Rig:
    """A guest in which any of the targets can run."""
    directory.mkdir(parents=True)
    files = {
        "misuse.so": build_misuse(directory),
        "spilling.ko": build_spilling_module(kernel, directory),
    }
    # No attack here cares where the kernel lies, and the attacker is quicker on pages it has seen.
    return Rig(
        directory / "keys", kernel, algorithm=algorithm, files=files, boot_arguments="nokaslr"
    )


class GuestVictim(Victim):
    def __init__(self, target: Target, rig: Rig) -> None:
        self.target, self.keys, self._rig, self._guest = target, rig.keys, rig, rig.guest
        self.ran_on = f"emulated guest, Linux {rig.run('uname -r').stdout.strip()}"
        if target.kind != "openssl":
            rig.load(module="spilling.ko" if target == SPILLING else None)
        self._signer: GuestTarget | None = None
        self.restart()

    def restart(self) -> None:
        self.close()
        kind = self.target.kind
        key = "openssl plain.pem" if kind == "openssl" else f"kernel {kind}.pem"
        with self._running():
            arguments = f". {self.target.flaw} {key}"
            self._signer = GuestTarget(self._guest, arguments, program="python3 victim.py")
            self._signer.sign_on(SETTLING)
            self._published = 0
            self._code = self._libcrypto() if self.target.is_caught_in_libcrypto else self._rig.core

    @property
    def signer(self) -> GuestTarget:
        if not self._signer:
            raise regkey.Error("the signer has ended.")
        return self._signer

    def dump(self, *, inside: bool = True) -> Capture:
        def signing(cpus: Registers) -> list[bool]:
            return [cpu["rip"] in self._code for cpu in cpus]

        def is_wanted(cpus: Registers) -> bool:
            return not inside or self._is_best_moment(signing(cpus))

        with self._running():
            before = self.signer.count()
            with paused_when(self._guest, is_wanted) as cpus:
                self._guest.dump(self._rig.dump_path)
            self._published = self._first_wanted(self._published, self.signer.count())
            return self._capture(before, any(signing(cpus)))

    def lime(self) -> Capture:
        with self._running():
            during = self.signer.lime(self._rig.dump_path)
            return self._capture(self._published + during, inside=False)

    def panic(self) -> Capture:
        """The last signatures cannot leave a dead guest, so they are read from the log's pages."""
        with self._running():
            self._rig.panic()
        self._signer, signatures = None, []
        ram = self._guest.dump(self._rig.dump_path).read_bytes()
        for signature in {record[: size[0]] for size, record in LOGGED_SIGNATURE.findall(ram)}:
            with suppress(regkey.InvalidSignature):
                self.keys.public.verify(signature, MESSAGE)
                signatures.append(signature)
        return Capture(read_dump(self._rig.dump_path), signatures, inside=False)

    def submit(self, request: Request) -> tuple[Status, Request]:
        with self._running():
            reply = self._rig.run(f"python3 submit.py {request.pack().hex()}", user="signer")
        status, packed = reply.stdout.split()
        return Status(int(status)), Request.unpack(bytes.fromhex(packed))

    def close(self) -> None:
        if self._signer:
            self._guest.monitor("cont")
            self._signer.stop()
            self._signer = None

    def _capture(self, before: int, inside: bool) -> Capture:
        """`before` is a count from before the dump ended. The next capture starts there."""
        self.signer.sign_on(SETTLING)
        signatures, self._published = self.signer.signatures(self._published), before
        return Capture(read_dump(self._rig.dump_path), signatures, inside)

    def _libcrypto(self) -> range:
        maps = self._rig.run(f"grep 'r-xp.*libcrypto' /proc/{self.signer.pid}/maps").stdout
        return range(*(int(bound, 16) for bound in maps.split()[0].split("-")))

    @contextmanager
    def _running(self) -> Iterator[None]:
        self._guest.monitor("cont")
        yield
        self._guest.monitor("stop")

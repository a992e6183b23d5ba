"""The attesters under observation: children of the harness, each with its verifier."""

import subprocess
import sys
import time
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path

import regkey
from regkey import attest
from regkey.attest import _state
from regkey.attest._measurement import measure_process
from regkey.attest._memory import BUFFER_NAME
from regkey.attest._operator import ready_server
from regkey.attest._quote import claim_of, message_of
from regkey.attest._scheme import SESSION_HEAD, SUBKEY_SIZE, select, session_size
from regkey.bench._test_key import write_test_key
from regkey.forensics import Chunk, Gap
from regkey.forensics._forms import Pattern, byte_forms
from regkey.forensics._process import read_mapping, stopped

from .forgers import EcdsaForger, Forger, OtsForger
from .points import montgomery

RAN_ON = "attestation, in processes"


@dataclass(frozen=True)
class Sighting:
    claim: bytes
    dump: list[Chunk | Gap]  # taken during the quote
    quote: bytes
    secrets: list[Pattern]  # for the experimenter alone: what the attester must never hold


class Attester(ABC):
    name: str
    forger: Forger  # knows what is public

    @abstractmethod
    def __init__(self, directory: Path, running: ExitStack) -> None: ...

    @abstractmethod
    def verify(self, quote: bytes, result: bytes, nonce: bytes) -> None: ...

    @abstractmethod
    def _secrets(self, claim: bytes) -> list[Pattern]:
        """Called just before the claim is quoted."""

    def _leak(self) -> bytes:
        return b""

    def accepts(self, quote: bytes, result: bytes, nonce: bytes) -> bool:
        with suppress(regkey.InvalidSignature):
            self.verify(quote, result, nonce)
            return True
        return False

    def watch(self, result: bytes, nonce: bytes) -> Sighting:
        claim = claim_of(result, nonce)
        secrets = self._secrets(claim)
        self._say(claim)
        self._say(self._leak())
        with stopped(self._child) as process:
            dump = list(process.dump())
        quote = bytes.fromhex(self._say(b""))
        self.verify(quote, result, nonce)
        return Sighting(claim, dump, quote, secrets)

    def _start(self, running: ExitStack, *arguments: str | Path) -> None:
        command = [sys.executable, "-P", Path(__file__).with_name("victim.py"), *arguments]
        child = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self._child = running.enter_context(child)
        running.callback(child.kill)
        self._hear()

    def _say(self, data: bytes) -> str:
        assert self._child.stdin
        self._child.stdin.write(f"{data.hex()}\n".encode())
        self._child.stdin.flush()
        return self._hear()

    def _hear(self) -> str:
        assert self._child.stdout
        if not (line := self._child.stdout.readline()):
            raise regkey.Error("the attester ended before it could be dumped.")
        return line.decode()


class EcdsaAttester(Attester):
    name = "ECDSA attester"

    def __init__(self, directory: Path, running: ExitStack) -> None:
        self._d = write_test_key(path := directory / "plain.pem")
        with regkey.Vault.ephemeral() as vault:
            self._public = vault.import_key(path).public_key()
        self.forger = EcdsaForger(self._public)
        self._start(running, "ecdsa", path)

    def verify(self, quote: bytes, result: bytes, nonce: bytes) -> None:
        self._public.verify(quote, claim_of(result, nonce))

    def _secrets(self, claim: bytes) -> list[Pattern]:
        return list(byte_forms("d", self._d.to_bytes(32)))


class OtsAttester(Attester):
    """The real server. The experimenter reads the memory's buffer, to know what is withheld."""

    name = "OTS-SKE attester"

    def __init__(self, directory: Path, running: ExitStack) -> None:
        self._public, socket = attest.init(directory), directory / "socket"
        self._master = _state.load(directory)
        self._server = running.enter_context(ready_server(directory, socket))
        self._start(running, "ots-ske", socket)
        self._measurement = measure_process(self._child.pid)
        self.forger = OtsForger(self._master.public)

    def verify(self, quote: bytes, result: bytes, nonce: bytes) -> None:
        self._public.verify(quote, result, nonce=nonce, measurement=self._measurement)

    def _secrets(self, claim: bytes) -> list[Pattern]:
        session, key = self._next_session(), self._master.public
        subset = select(key, session, message_of(self._measurement, claim))
        starts = range(SESSION_HEAD, len(session), SUBKEY_SIZE)
        subkeys = (session[at : at + SUBKEY_SIZE] for at in starts)
        self._withheld = [subkey for subkey in subkeys if subkey not in subset]
        return [
            *byte_forms("master key", self._master.alpha.to_be_bytes()),
            *point_forms("master key", (key.W * self._master.alpha).to_xy_bytes_be()),
            *(form for subkey in self._withheld for form in point_forms("withheld subkey", subkey)),
        ]

    def _next_session(self) -> bytes:
        size = session_size(self._public.t * self._public.n)
        while True:
            with stopped(self._server) as process:
                [buffer] = (m for m in process.mappings if BUFFER_NAME in m.name)
                with Path(f"/proc/{self._server.pid}/mem").open("rb", buffering=0) as memory:
                    [chunk] = read_mapping(memory.fileno(), buffer)
            assert isinstance(chunk, Chunk)
            if any(chunk.data[size - 8 : size]):  # it is filled from the front
                return chunk.data[:size]
            time.sleep(0.002)


class LeakyAttester(OtsAttester):
    name = "control: OTS-SKE, one extra subkey"

    def _leak(self) -> bytes:
        return self._withheld[len(self._withheld) // 2]


def point_forms(secret: str, xy: bytes) -> Iterator[Pattern]:
    """Its x as it is sent, compressed or not, and as arkworks holds it once it has been decoded."""
    x = xy[: len(xy) // 2]
    yield Pattern(secret, "big-endian", x)
    yield Pattern(secret, "Montgomery", montgomery(int.from_bytes(x)))

"""One private-key operation on the model, laid out in its RAM as the driver would."""

import os
import random
import struct
from collections.abc import Callable
from pathlib import Path

from csrc.core.abi import IO_SIZE, Io, Verdict
from csrc.core.arith.big.arena import Arena
from csrc.core.schemes.rsa import request as layout
from regkey.forensics import Chunk

from ..audit.core import LIBRARY, pack_io
from ..model.model import Blob, Master
from ..model.rsa_model import RsaKey, blind, pads, spill_key, xor
from ..model.secrets import Secret
from .emulator import RAM, RAM_SIZE
from .processor import WAYS, Processor

# The master key stands in for the debug registers, so it is no part of a dump.
MASTER, ARENA, OPERANDS, IO = RAM, RAM + 0x1000, RAM + 0x4000, RAM + 0x5000
ARENA_SIZE = layout.ARENA_SIZE


class Operation:
    def __init__(
        self,
        key: RsaKey,
        mode: str,
        library: Path = LIBRARY,
        *,
        ways: int = WAYS,
        trace: bool = False,
    ) -> None:
        self.key, self.master, self._seed = key, Master(os.urandom(32)), os.urandom(32)
        self.blob: Blob = key.wrap(self.master, mode)
        self.input = int.from_bytes(os.urandom(key.bits // 4)) % key.n
        self.budget = 0 if mode == "no-tsx" else key.bits // 5  # so about seven transactions
        routine = f"rk_core_rsa_{key.bits}_private_power"
        self.processor = Processor(library, routine, ways=ways, trace=trace)

    def start(self) -> None:
        check, header = self.master.check, self.blob.header
        contents = {
            MASTER: self.master.key,
            OPERANDS + layout.PUBLIC: self.blob.point,
            OPERANDS + layout.WRAPPED: self.blob.wrapped,
            OPERANDS + layout.INPUT: self._octets(self.input),
            IO: pack_io({Io.CHECK: check, Io.SEED: self._seed, Io.HEADER: header})[:IO_SIZE],
            IO + layout.OPERANDS_POINTER: struct.pack("<QQ", OPERANDS, ARENA),
            IO + layout.BUDGET: struct.pack("<Q", self.budget),
        }
        ram = b""
        for address, content in contents.items():
            ram = ram.ljust(address - RAM, b"\0") + content
        self.processor.call(ram, IO, MASTER)

    def finish(self) -> Verdict:
        return Verdict(self.processor.finish())

    def retry(self) -> Verdict:
        self.processor.enter()
        return self.finish()

    def unsealed(self, arena: bytes, step: int) -> bytes:
        """The secret part of the arena that a step committed."""
        key = spill_key(self.master, self.blob, self._octets(self.input), self._seed)
        sealed = arena[Arena(self.key.bits).factor.offset :]
        labels = (step * self.budget << 64 | count for count in range(1, len(sealed) // 16 + 1))
        return xor(sealed, pads(key, labels))

    def run(self) -> Verdict:
        self.start()
        return self.finish()

    @property
    def output(self) -> int:
        return int.from_bytes(self.processor.read(OPERANDS + layout.OUTPUT, self.key.bits // 8))

    @property
    def abort_status(self) -> int:
        return int.from_bytes(self.processor.read(IO + layout.ABORT_STATUS, 4), "little")

    def read_arena(self) -> list[Chunk]:
        return [Chunk(ARENA, self.processor.read(ARENA, ARENA_SIZE))]

    def dump(self) -> list[Chunk]:
        """An interrupt, and then its saved registers and all of RAM."""
        registers = Chunk(0, self.processor.interrupt())
        return [registers, Chunk(ARENA, self.processor.read(ARENA, RAM + RAM_SIZE - ARENA))]

    def at_random_instants(
        self, look: Callable[[], list[Chunk]], count: int
    ) -> list[tuple[list[Chunk], bool]]:
        """What each look saw, and whether the operation was under way: one in twenty comes after.

        Each look disturbs a copy of the machine.
        """
        self.run()
        length, chance = self.processor.steps, random.Random(2015)
        # The key is opened and wiped in the first and last hundredths, so favour the ends.
        shares = (chance.betavariate(0.4, 0.4) if number % 20 else 1 for number in range(count))
        sightings = []
        self.start()
        for step in sorted(int(share * length) for share in shares):
            self.processor.run_to(step)
            with self.processor.what_if():
                sightings.append((look(), step < length))
        if self.finish() != Verdict.OK:
            raise AssertionError("the operation that was watched did not succeed")
        chance.shuffle(sightings)
        return sightings

    def secrets(self) -> list[Secret]:
        r = blind(self.master, self.blob, self._octets(self.input), self._seed)
        return [*self.key.secrets(self.master), ("blind", r)]

    def _octets(self, number: int) -> bytes:
        return number.to_bytes(self.key.bits // 8)

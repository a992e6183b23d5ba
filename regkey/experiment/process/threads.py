"""A stopped thread's registers, as the tracer hands them over."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from ...forensics.dumps.chunks import Chunk
from ...forensics.dumps.regions import Region, Space
from ..arch import PROCESSOR
from ..tracer.registers import Registers


@dataclass(frozen=True)
class Thread:
    pid: int
    tid: int
    general: bytes
    extended: bytes

    @property
    def address(self) -> int:
        """The address of its next instruction."""
        return Registers(self.general).address

    def registers(self) -> Iterator[tuple[str, bytes]]:
        """Each register's name and content."""
        return PROCESSOR.named_registers(Registers(self.general).values, self.extended)

    def chunks(self, owner: Region) -> Iterator[Chunk]:
        """A chunk for each register. `owner` names the thread's process."""
        whose = owner.text if self.tid == self.pid else f"thread {self.tid} of {owner}"
        thread = replace(owner, space=Space.REGISTER, thread=self.tid)
        for name, content in self.registers():
            yield Chunk.within(replace(thread, text=f"{name} of {whose}", name=name), 0, content)

"""What every reader of memory produces: a stream of chunks, and of gaps where it could not read."""

from collections.abc import Iterable
from dataclasses import dataclass

CHUNK_SIZE = 4 << 20


@dataclass(frozen=True)
class Chunk:
    address: int
    data: bytes

    @property
    def end(self) -> int:
        return self.address + len(self.data)


@dataclass(frozen=True)
class Gap:
    """Memory that the dump should hold, and does not."""

    address: int
    size: int
    reason: str


Dump = Iterable[Chunk | Gap]

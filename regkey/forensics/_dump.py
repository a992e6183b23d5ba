"""What every reader of memory produces: a stream of chunks, and of gaps where it could not read."""

from collections.abc import Iterable
from dataclasses import dataclass, field

CHUNK_SIZE = 1 << 17  # so that the copies of a chunk stay in the L2 cache

MEMORY = "memory"
FILE = "file"  # bytes that no header gives an address, such as a core file's registers


@dataclass(frozen=True)
class Chunk:
    """Bytes at an address of "memory", or, if their region is "file", at an offset in the dump."""

    __module__ = "regkey.forensics"

    address: int
    data: bytes = field(repr=False)
    region: str = MEMORY

    @property
    def end(self) -> int:
        return self.address + len(self.data)


@dataclass(frozen=True)
class Gap:
    """Memory that the dump should hold, and does not. `address` and `size` are 0 if unknown."""

    __module__ = "regkey.forensics"

    address: int
    size: int
    reason: str


class Unreadable(Gap):
    """Pages that the kernel lets nobody read. They are named, but a dump is whole without them."""


class Doubt(Gap):
    """Memory that the dump may lack or hide, though its format cannot show whether it does."""


Dump = Iterable[Chunk | Gap]

"""What every reader of memory produces: a stream of chunks, and of gaps where it could not read."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Self

from .regions import IN_MEMORY, Region, region_named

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
    place: Region = field(default=IN_MEMORY, kw_only=True, repr=False, compare=False)

    def __post_init__(self) -> None:
        if self.place.text != self.region:  # the caller gave only the text
            object.__setattr__(self, "place", region_named(self.region))

    @classmethod
    def within(cls, place: Region, address: int, data: bytes) -> Self:
        return cls(address, data, place.text, place=place)

    @property
    def end(self) -> int:
        return self.address + len(self.data)

    def cut(self, start: int, end: int) -> "Chunk":
        """The part of the chunk that lies between two addresses."""
        if start <= self.address and self.end <= end:
            return self
        start = max(start, self.address)
        data = self.data[start - self.address : max(start, end) - self.address]
        return Chunk.within(self.place, start, data)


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

"""Where in a machine or a process some bytes lie."""

from collections.abc import Hashable
from dataclasses import dataclass
from enum import Enum, auto


class Space(Enum):
    """What an address counts from."""

    __module__ = "regkey.forensics"

    MEMORY = auto()  # a dump's own addresses, physical or virtual
    FILE = auto()  # offsets in a dump's file, for bytes that no header gives an address
    PROCESS = auto()  # a captured process's virtual addresses
    DESCRIPTOR = auto()  # offsets in shared memory that a process has open
    REGISTER = auto()  # offsets in a register


@dataclass(frozen=True)
class Region:
    """A stretch of one address space. Its `text` is for people, and code reads the other fields."""

    __module__ = "regkey.forensics"

    text: str
    space: Space = Space.MEMORY
    name: str = ""  # of the mapping, such as "[heap]" or "libc.so.6", or of the register
    process: str = ""  # the name of the program
    pid: int | None = None
    thread: int | None = None  # a register's thread, or in a guest its CPU
    span: range = range(0)  # the mapping's addresses
    path: str = ""  # of the mapped file
    offset: int = 0  # of the mapping in that file
    build_id: str = ""  # of that file, in hex

    @property
    def address_space(self) -> Hashable:
        """Equal for two regions in which an address means the same byte."""
        return (self.space, self.pid) if self.space is Space.PROCESS else self

    def __str__(self) -> str:
        return self.text


IN_MEMORY, IN_FILE = Region("memory"), Region("file", Space.FILE)


def region_named(text: str) -> Region:
    """The region of a chunk or a hit that was made with a text alone."""
    return IN_FILE if text == IN_FILE.text else Region(text)

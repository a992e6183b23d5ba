"""Where a named function or library lies in a process."""

import struct
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from operator import itemgetter
from pathlib import Path

from elftools.common.exceptions import ELFError
from elftools.elf.elffile import ELFFile

from ._mappings import PAGE, Mapping

FUNCTION = 2
# By ELF's class. A symbol has its name, kind, section, address and size in the given order.
SYMBOL = {
    32: (struct.Struct("<3IBxH"), itemgetter(0, 3, 4, 1, 2)),
    64: (struct.Struct("<IBxHQQ"), itemgetter(0, 1, 2, 3, 4)),
}


@dataclass
class Code:
    spans: list[range] = field(default_factory=list)
    is_function: bool = False

    def __contains__(self, address: int) -> bool:
        return any(address in span for span in self.spans)


def is_library(mapping: Mapping, name: str) -> bool:
    """ "libcrypto" names libcrypto.so.3, and "libc" does not."""
    return "x" in mapping.access and f"{mapping.name}.".startswith((f"{name}.", f"{name}-"))


def start_of(name: str) -> str:
    """What the names that are meant begin with, if each ends in a zero. * is any ending."""
    return name.removesuffix("*") if name.endswith("*") else f"{name}\0"


def code_named(
    name: str, mappings: Iterable[Mapping], root: Path, *, library_as_functions: bool = False
) -> Code:
    """`root` is where the process's files are found."""
    listed = list(mappings)
    programs = {m.path for m in listed if "x" in m.access and m.path.startswith("/")}
    if library := [m for m in listed if is_library(m, name)]:
        if not library_as_functions:
            return Code([m.span for m in library])
        programs, name = {m.path for m in library}, "*"
    spans = []
    starts = {m.path: m.start for m in reversed(listed) if m.path in programs and not m.offset}
    for path, base in starts.items():
        file = root / path.removeprefix("/")
        if file.is_file():
            found = functions(file, file.stat().st_mtime_ns, name)
            spans += [range(base + span.start, base + span.stop) for span in found]
    return Code(spans, is_function=True)


@lru_cache(maxsize=256)
def functions(path: Path, modified: int, name: str) -> frozenset[range]:
    """Relative to the start of the file's first mapping."""
    with path.open("rb") as file:
        try:
            return frozenset(functions_in(ELFFile(file), start_of(name).encode()))
        except ELFError:
            return frozenset()


def functions_in(elf: ELFFile, name: bytes) -> Iterator[range]:
    """pyelftools would take many seconds over the symbols of a large program."""
    base = min(segment["p_vaddr"] for segment in elf.iter_segments("PT_LOAD")) // PAGE * PAGE
    layout, fields = SYMBOL[elf.elfclass]
    for table in (*elf.iter_sections("SHT_SYMTAB"), *elf.iter_sections("SHT_DYNSYM")):
        if name in (names := elf.get_section(table["sh_link"]).data()):
            for at, kind, section, address, size in map(fields, layout.iter_unpack(table.data())):
                if kind & 15 == FUNCTION and section and names.startswith(name, at):
                    yield range(address - base, address - base + max(size, 1))

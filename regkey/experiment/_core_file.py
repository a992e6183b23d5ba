"""Writes a capture as an ELF core. Its one note holds the registers' bytes, for searches only."""

import struct
from collections.abc import Iterable
from pathlib import Path

from ..forensics.dumps.chunks import Chunk, Dump, Unreadable
from ..forensics.dumps.elf import ET_CORE, MANY, PT_LOAD
from ..forensics.dumps.regions import Space
from .arch import PROCESSOR

FILE_HEADER = struct.Struct("<4s5B7x2HI3QI6H")
SEGMENT = struct.Struct("<2I6Q")
PT_NOTE, READ_WRITE = 4, 6


def write_core(memory: Dump, registers: Iterable[Chunk], path: Path) -> None:
    """`memory` is read twice. What was lost from it stays a gap."""
    content = b"".join(register.data for register in registers)
    note = struct.pack("<3I8s", 7, len(content), 0, b"REGKEY") + content

    loads: list[list[int]] = []  # address, bytes stored, size, and whether it is physical
    for piece in memory:
        if isinstance(piece, Chunk):
            if not loads or loads[-1][0] + loads[-1][1] != piece.address or not loads[-1][1]:
                loads.append([piece.address, 0, 0, piece.place.space is Space.MEMORY])
            loads[-1][1:3] = 2 * [loads[-1][1] + len(piece.data)]
        elif not isinstance(piece, Unreadable):
            loads.append([piece.address, 0, max(piece.size, 1), False])

    count = 1 + len(loads)
    offset = FILE_HEADER.size + count * SEGMENT.size
    identity = b"\x7fELF", 2, 1, 1, 0, 0, ET_CORE, PROCESSOR.elf_machine, 1, 0
    tables = FILE_HEADER.size, 0, 0, FILE_HEADER.size, SEGMENT.size, min(count, MANY), 0, 0, 0
    with path.open("wb") as file:
        file.write(FILE_HEADER.pack(*identity, *tables))
        file.write(SEGMENT.pack(PT_NOTE, 0, offset, 0, 0, len(note), 0, 4))
        offset += len(note)
        for address, stored, size, is_physical in loads:
            addresses = (0, address) if is_physical else (address, 0)
            file.write(SEGMENT.pack(PT_LOAD, READ_WRITE, offset, *addresses, stored, size, 1))
            offset += stored
        file.write(note)
        file.writelines(piece.data for piece in memory if isinstance(piece, Chunk))

"""What the headers of a loaded ELF file say, as read from the memory of its process."""

import struct
from collections.abc import Callable

from .._mappings import PAGE

PT_LOAD, PT_NOTE, NT_GNU_BUILD_ID = 1, 4, 3
# By a file's first bytes: where its segments are and how many, and a segment's type and extent.
HEADERS = {
    b"\x7fELF\1": (struct.Struct("<28xI12xH"), struct.Struct("<I4xI8xI8x")),
    b"\x7fELF\2": (struct.Struct("<32xQ16xH"), struct.Struct("<I12xQ16xQ8x")),
}
NOTE = struct.Struct("<3I")  # the sizes of its name and of its content, and its type

Read = Callable[[int, int], bytes]  # memory by address and size, or as much of it as can be read


def segments(read: Read, base: int, wanted: int) -> list[range]:
    """The addresses of the segments of one type, if an ELF file is loaded at `base`."""
    first_page = read(base, PAGE)
    if len(first_page) < PAGE or first_page[:5] not in HEADERS:
        return []
    header, segment = HEADERS[first_page[:5]]
    table, count = header.unpack_from(first_page)
    offsets = range(table, PAGE - segment.size + 1, segment.size)[:count]
    rows = [segment.unpack_from(first_page, at) for at in offsets]
    shift = base - min((at for kind, at, _ in rows if kind == PT_LOAD), default=0) // PAGE * PAGE
    return [range(at + shift, at + shift + size) for kind, at, size in rows if kind == wanted]


def end_of_image(read: Read, base: int) -> int:
    """The address past the last page of the ELF file at `base`, or `base` if none is there."""
    end = max((segment.stop for segment in segments(read, base, PT_LOAD)), default=base)
    return end + -end % PAGE


def build_id(read: Read, base: int) -> str:
    """The GNU build id of the ELF file at `base`, in hex, or "" if it has none."""
    for segment in segments(read, base, PT_NOTE):
        notes, at = read(segment.start, min(segment.stop - segment.start, PAGE)), 0
        while at + NOTE.size <= len(notes):
            name_size, size, kind = NOTE.unpack_from(notes, at)
            name = at + NOTE.size
            content = name + name_size + -name_size % 4
            if (kind, notes[name:content]) == (NT_GNU_BUILD_ID, b"GNU\0"):
                return notes[content : content + size].hex()
            at = content + size + -size % 4
    return ""

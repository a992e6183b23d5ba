"""Parses BTF, the kernel's description of its own types. See its Documentation/bpf/btf.rst."""

import struct
from dataclasses import dataclass
from enum import IntEnum

from .._errors import Error

Kind = IntEnum(
    "Kind",
    "VOID INT POINTER ARRAY STRUCT UNION ENUM FORWARD TYPEDEF VOLATILE CONST RESTRICT FUNCTION "
    "PROTOTYPE VARIABLE SECTION FLOAT DECLARATION_TAG TYPE_TAG ENUM64",
    start=0,
)

MAGIC = 0xEB9F
# The 32-bit words that follow a type: once, or for each of its members.
WORDS_ONCE = {Kind.INT: 1, Kind.ARRAY: 3, Kind.VARIABLE: 1, Kind.DECLARATION_TAG: 1}
WORDS_EACH = {Kind.ENUM: 2, Kind.PROTOTYPE: 2} | dict.fromkeys(
    (Kind.STRUCT, Kind.UNION, Kind.SECTION, Kind.ENUM64), 3
)


@dataclass(frozen=True)
class Type:
    number: int
    kind: Kind
    name: str
    flag: bool  # a struct has bit fields, an enum is signed, a forward declaration is of a union
    size_or_type: int
    records: list[tuple[int, ...]]


class Btf:
    def __init__(self, data: bytes) -> None:
        magic, header, types, types_size, strings = struct.unpack_from("<H2x4I", data)
        if magic != MAGIC:
            raise Error("the guest's kernel has no usable BTF.")
        self._strings = data[header + strings :]
        self.types = [Type(0, Kind.VOID, "void", False, 0, [])]

        at = header + types
        while at < header + types + types_size:
            name, info, size_or_type = struct.unpack_from("<3I", data, at)
            kind, at = Kind(info >> 24 & 0x1F), at + 12
            words = WORDS_ONCE.get(kind) or WORDS_EACH.get(kind, 0)
            end = at + 4 * words * (1 if kind in WORDS_ONCE else info & 0xFFFF)
            records = list(struct.iter_unpack(f"<{words}I", data[at:end])) if words else []
            number, flag, at = len(self.types), bool(info >> 31), end
            self.types.append(Type(number, kind, self.string(name), flag, size_or_type, records))

    def string(self, offset: int) -> str:
        return self._strings[offset : self._strings.index(0, offset)].decode()

    def underlying(self, number: int) -> Type:
        """The type behind any typedefs and qualifiers."""
        aliases = Kind.TYPEDEF, Kind.VOLATILE, Kind.CONST, Kind.RESTRICT, Kind.TYPE_TAG
        while (found := self.types[number]).kind in aliases:
            number = found.size_or_type
        return found

"""The things that instructions are made of."""

from __future__ import annotations

from dataclasses import dataclass, replace


@dataclass(eq=False)
class Value:
    """A named value that needs a register from its first mention to its last."""

    name: str


class Word(Value):
    """64 bits in a general register."""

    @property
    def low(self) -> Part:
        return Part(self, 32)


class Vector(Value):
    """256 bits in a vector register."""

    @property
    def low(self) -> Part:
        return Part(self, 128)

    @property
    def whole(self) -> Part:
        return Part(self, 256)


@dataclass(frozen=True, eq=False)
class Pair:
    """384 bits: a whole vector, and above it the low half of another."""

    lower: Vector
    upper: Vector

    @property
    def name(self) -> str:
        return self.lower.name


Number = Vector | Pair


@dataclass(frozen=True)
class Part:
    """The low `bits` of a value."""

    value: Value
    bits: int


@dataclass(frozen=True)
class Fixed:
    """A register that the allocator never hands out."""

    name: str


RDX = Fixed("rdx")  # the implicit factor of mulx
RSP = Fixed("rsp")
DEBUG_REGISTERS = tuple(Fixed(f"dr{index}") for index in range(4))


@dataclass(frozen=True)
class Memory:
    """`offset` bytes past a pointer, or past the start of read-only data."""

    base: Word | Fixed | bytes
    offset: int = 0

    def __add__(self, offset: int) -> Memory:
        return replace(self, offset=self.offset + offset)


def constant(*lanes: int, bits: int) -> Memory:
    """Read-only data: `lanes` of `bits` each, lowest first, repeated to fill a vector."""
    data = b"".join((lane % 2**bits).to_bytes(bits // 8, "little") for lane in lanes)
    return Memory(data * (32 // len(data)))


@dataclass(eq=False)
class Label:
    name: str


Operand = Value | Part | Fixed | Memory | Label | int


@dataclass(frozen=True)
class Instruction:
    """One instruction, destination first. The opcode "label" marks a place instead."""

    opcode: str
    operands: tuple[Operand, ...]
    only_for: Value | None = None  # if set, dropped unless this value is used later

    def values(self) -> list[Value]:
        found = []
        for operand in self.operands:
            inner = operand.value if isinstance(operand, Part) else operand
            value = inner.base if isinstance(inner, Memory) else inner
            if isinstance(value, Value):
                found.append(value)
        return found

"""A routine under construction: instructions over named values, with no registers chosen yet."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Protocol

from .abi import NARROW, Io, Verdict
from .operands import RSP, Instruction, Label, Memory, Number, Operand, Part, Value, Vector, Word

# The prologue leaves the two arguments, both public, on top of the stack.
IO_POINTER = Memory(RSP, 0)
MASTER_POINTER = Memory(RSP, 8)


class Routine:
    """Collects instructions. Operands are in Intel's order, destination first.

    asm.add(a, b)                   a += b; write `and_` and `or_` for Python's keywords
    c = asm.ymm.vpxor(a, b)         a vector instruction returns a new value,
    asm.xmm.vpxor(a, b, into=a)     unless it is given one to overwrite
    """

    def __init__(self, name: str, width: int = NARROW) -> None:
        self.name = name
        self.width = width  # of its numbers, in bytes
        self.code: list[Instruction] = []
        self.exits: dict[Verdict, Label] = {}
        self.xmm = VectorUnit(self, 128)
        self.ymm = VectorUnit(self, 256)
        # The number that is also in general registers, and those registers: see field.py.
        self.accumulator: tuple[Number, list[Word]] | None = None

    def emit(self, opcode: str, *operands: Operand) -> None:
        self.code.append(Instruction(opcode, operands))

    def __getattr__(self, opcode: str) -> Callable[..., None]:
        return lambda *operands: self.emit(opcode.rstrip("_"), *operands)

    def word(self, name: str, source: Operand) -> Word:
        """A new word that holds a copy of `source`. Keeps the flags."""
        word = Word(name)
        self.mov(word, source)
        return word

    def zero(self, name: str) -> Word:
        """A new word that holds 0. Clears the carry and overflow flags."""
        word = Word(name)
        self.xor(word.low, word.low)
        return word

    def address(self, name: str, place: Memory) -> Word:
        word = Word(name)
        self.lea(word, place)
        return word

    def io(self, field: Io) -> Memory:
        return Memory(self.word("io", IO_POINTER), field.offset)

    def io_point(self, field: Io) -> tuple[Memory, Memory]:
        start = self.io(field)
        return start, start + self.width

    def io_blocks(self, field: Io) -> list[Memory]:
        start = self.io(field)
        return [start + offset for offset in range(0, field.size(self.width), 16)]

    def place(self, label: Label) -> None:
        self.accumulator = None
        self.emit("label", label)

    def leave_if(self, condition: str, verdict: Verdict) -> None:
        """Clear the registers and return `verdict`: the only branch that a secret may decide."""
        self.emit(f"j{condition}", self.exits.setdefault(verdict, Label(verdict.name.lower())))

    @contextmanager
    def loop(self, counter: Word, *, step: int, until: int | Memory) -> Iterator[None]:
        """Run the body and add `step` to `counter`, until that reaches a number or an address."""
        top = Label("loop")
        self.place(top)
        yield
        self.add(counter, step)
        self.cmp(counter, self.address("end", until) if isinstance(until, Memory) else until)
        self.jne(top)
        self.accumulator = None

    @contextmanager
    def only_for(self, value: Value) -> Iterator[None]:
        """The body does nothing but compute `value`, so it is dropped if that is never used."""
        start = len(self.code)
        yield
        self.code[start:] = [replace(line, only_for=value) for line in self.code[start:]]

    @contextmanager
    def woven_with(self, side_job: Callable[[], None]) -> Iterator[None]:
        """Spread the instructions of `side_job` evenly through the body, to run beside it.

        The two must be independent, and the side job must keep the flags.
        """
        start = len(self.code)
        side_job()
        middle = len(self.code)
        yield
        strands = self.code[start:middle], self.code[middle:]
        spread = [(i / len(strand), line) for strand in strands for i, line in enumerate(strand)]
        self.code[start:] = [line for _, line in sorted(spread, key=lambda pair: pair[0])]


class VectorInstruction(Protocol):
    def __call__(
        self, *sources: Operand, into: Vector | None = None, name: str | None = None
    ) -> Vector: ...


class VectorUnit:
    """Emits vector instructions of one width. An operand given as a `Part` keeps its own."""

    def __init__(self, routine: Routine, bits: int) -> None:
        self._routine = routine
        self._bits = bits

    def __getattr__(self, opcode: str) -> VectorInstruction:
        def emit(*sources: Operand, into: Vector | None = None, name: str | None = None) -> Vector:
            result = into or Vector(name or opcode)
            sized = [
                Part(x, self._bits) if isinstance(x, Vector) else x for x in (result, *sources)
            ]
            self._routine.emit(opcode, *sized)
            return result

        return emit

    def zero(self) -> Vector:
        vector = Vector("zero")
        return self.vpxor(vector, vector, into=vector)

"""Residues with Python's operators, so that a formula in the generator reads as in a textbook.

An element rests in a vector register. The latest result is also still in general registers, the
accumulator, and an operation that takes it from there saves moving it out and back. So the order
of a formula's lines changes its speed, and never its result.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from . import montgomery
from .abi import WIDE
from .machine import Routine
from .number import Limbs, limb_of, load, new_number, pack, pieces, stream, unpack, vectors
from .operands import Memory, Number, Pair, Vector, Word


class Field:
    """The integers modulo any odd number below R, which is 2^256, or 2^384 in a wide routine."""

    def __init__(self, asm: Routine, modulus: int) -> None:
        self.asm = asm
        self.modulus = modulus
        self.r: int = 2 ** (8 * asm.width)
        self.is_wide = asm.width == WIDE
        if modulus >= self.r or modulus % 2 == 0:
            raise ValueError(f"a modulus must be odd and have {8 * asm.width} bits at most")

    def constant(self, value: int) -> Element:
        return Element(self, self._memory(value))

    def variable(self, name: str, value: int) -> Element:
        home = new_number(self.asm, name)
        for vector, unit, offset in pieces(self.asm, home):
            unit.vmovdqa(self._memory(value) + offset, into=vector)
        return Element(self, home)

    def load(self, source: Memory, name: str) -> Element:
        """Any big-endian number, modulo m."""
        return self.reduce(load(self.asm, source, name))

    def reduce(self, number: Number) -> Element:
        """Any number below R, modulo m."""
        if 2 * self.modulus < self.r:
            return Element(self, number) * self.constant(self.r)
        limbs = montgomery.reduce_once(self.asm, Element(self, number).take(), self.modulus)
        return self.result(limbs, number.name)

    def reduce_long(self, high: Vector, low: Number) -> Element:
        """high·R + low, modulo m."""
        reduced = self.reduce(low)
        padded = Pair(high, self.asm.xmm.zero()) if self.is_wide else high
        return reduced + Element(self, padded).times_r()

    def result(self, limbs: Limbs, name: str) -> Element:
        home = pack(self.asm, limbs, into=new_number(self.asm, name), if_used=True)
        self.asm.accumulator = home, limbs
        return Element(self, home)

    def _memory(self, value: int) -> Memory:
        return Memory((value % self.modulus).to_bytes(self.asm.width, "little"))


@dataclass(eq=False)
class Element:
    """A number below its field's modulus.

    `a * b` is Montgomery's product a·b/R: the plain product if either factor is in Montgomery
    form (multiplied by R). `a *= b` and `a.set(b)` overwrite a's register, as a loop needs.
    """

    field: Field
    home: Number | Memory

    @property
    def number(self) -> Number:
        if isinstance(self.home, Memory):
            raise TypeError("a constant has no register")
        return self.home

    def named(self, name: str) -> Element:
        for vector in vectors(self.number):
            vector.name = name
        return self

    def is_latest(self) -> bool:
        accumulator = self.field.asm.accumulator
        return accumulator is not None and accumulator[0] is self.home

    def take(self) -> Limbs:
        """This number, in limbs that the caller may destroy."""
        asm = self.field.asm
        if asm.accumulator and self.is_latest():
            limbs, asm.accumulator = asm.accumulator[1], None
            return limbs
        return unpack(asm, self.home)

    def terms(self) -> Iterable[Word]:
        """Its limbs, to be read once. Wide ones come one at a time, beside another number's six."""
        return stream(self.field.asm, self.home) if self.field.is_wide else self.take()

    def set(self, other: Element) -> Element:
        asm, limbs = self.field.asm, other.take()
        asm.accumulator = pack(asm, limbs, into=self.number), limbs
        return self

    def __add__(self, other: Element) -> Element:
        f = self._shared_field(other)
        limbs = self.take()
        terms = limbs if other is self else other.terms()
        return f.result(montgomery.add(f.asm, limbs, terms, f.modulus), "sum")

    def __sub__(self, other: Element) -> Element:
        f = self._shared_field(other)
        limbs = montgomery.subtract(f.asm, self.take(), other.terms(), f.modulus)
        return f.result(limbs, "difference")

    def __mul__(self, other: Element) -> Element:
        f = self._shared_field(other)
        if f.is_wide:
            limbs = montgomery.multiply_wide(f.asm, self.home, other.home, f.modulus)
            return f.result(limbs, "product")
        if other is self:
            return f.result(montgomery.square(f.asm, self.take(), f.modulus), "square")
        a, b = (other, self) if other.is_latest() else (self, other)
        return f.result(montgomery.multiply(f.asm, a.take(), b.home, f.modulus), "product")

    def __imul__(self, other: Element) -> Element:
        return self.set(self * other)

    def times_r(self) -> Element:
        """The Montgomery form of a plain number."""
        return self * self.field.constant(self.field.r**2)

    def times(self, factor: int) -> Element:
        return self * self.field.constant(factor * self.field.r)

    def negated_if(self, number: Number, *, bit: int, equals: int) -> Element:
        """-self if the given bit of `number` equals `equals`, else self."""
        f = self.field
        negative = montgomery.negate(f.asm, limbs := self.terms(), f.modulus)
        f.asm.bt(limb_of(f.asm, number, bit // 64), bit % 64)
        unchanged = self.terms() if f.is_wide else limbs
        chosen = montgomery.select(f.asm, "nc" if equals else "c", unchanged, negative)
        return f.result(chosen, "signed")

    def _shared_field(self, other: Element) -> Field:
        if other.field.modulus != self.field.modulus:
            raise TypeError("the operands have different moduli")
        return self.field


@contextmanager
def parked(*elements: Element) -> Iterator[None]:
    """The elements wait in general registers, two at most, while the body has all the vectors."""
    waiting = [unpack(element.field.asm, element.home) for element in elements]
    yield
    for element, limbs in zip(elements, waiting, strict=True):
        asm = element.field.asm
        element.home = pack(asm, limbs, into=new_number(asm, element.number.name))

"""Residues with Python's operators, so that a formula in the generator reads as in a textbook.

An element rests in a vector register. The latest result is also still in general registers, the
accumulator, and an operation that takes it from there saves moving it out and back. So the order
of a formula's lines changes its speed, and never its result.
"""

from __future__ import annotations

from dataclasses import dataclass

from . import montgomery
from .machine import Routine
from .number import BITS, Limbs, limb_of, pack, unpack
from .operands import Memory, Vector, constant

R = 2**BITS


class Field:
    """The integers modulo any odd number of exactly 256 bits."""

    def __init__(self, asm: Routine, modulus: int) -> None:
        if modulus.bit_length() != BITS or modulus % 2 == 0:
            raise ValueError(f"a modulus must be odd and have {BITS} bits")
        self.asm = asm
        self.modulus = modulus

    def constant(self, value: int) -> Element:
        return Element(self, constant(value % self.modulus, bits=BITS))

    def variable(self, name: str, value: int) -> Element:
        return Element(self, self.asm.ymm.vmovdqa(self.constant(value).home, name=name))

    def reduce(self, number: Vector) -> Element:
        """Any 256-bit number, modulo m."""
        limbs = montgomery.reduce_once(self.asm, Element(self, number).take(), self.modulus)
        return self.result(limbs, number.name)

    def reduce_wide(self, high: Vector, low: Vector) -> Element:
        """high·R + low, modulo m."""
        return self.reduce(low) + Element(self, high).times_r()

    def result(self, limbs: Limbs, name: str) -> Element:
        home = Vector(name)
        with self.asm.only_for(home):
            pack(self.asm, limbs, into=home)
        self.asm.accumulator = home, limbs
        return Element(self, home)


@dataclass(eq=False)
class Element:
    """A number below its field's modulus.

    `a * b` is Montgomery's product a·b/R: the plain product if either factor is in Montgomery
    form (multiplied by R). `a *= b` and `a.set(b)` overwrite a's register, as a loop needs.
    """

    field: Field
    home: Vector | Memory

    @property
    def vector(self) -> Vector:
        if not isinstance(self.home, Vector):
            raise TypeError("a constant has no register")
        return self.home

    def named(self, name: str) -> Element:
        self.vector.name = name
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

    def set(self, other: Element) -> Element:
        asm, limbs = self.field.asm, other.take()
        asm.accumulator = pack(asm, limbs, into=self.vector), limbs
        return self

    def __add__(self, other: Element) -> Element:
        f = self._shared_field(other)
        return f.result(montgomery.add(f.asm, self.take(), other.take(), f.modulus), "sum")

    def __sub__(self, other: Element) -> Element:
        f = self._shared_field(other)
        limbs = montgomery.subtract(f.asm, self.take(), other.take(), f.modulus)
        return f.result(limbs, "difference")

    def __mul__(self, other: Element) -> Element:
        f = self._shared_field(other)
        if other is self:
            return f.result(montgomery.square(f.asm, self.take(), f.modulus), "square")
        a, b = (other, self) if other.is_latest() else (self, other)
        return f.result(montgomery.multiply(f.asm, a.take(), b.home, f.modulus), "product")

    def __imul__(self, other: Element) -> Element:
        return self.set(self * other)

    def times_r(self) -> Element:
        """The Montgomery form of a plain number."""
        return self * self.field.constant(R * R)

    def negated_if(self, number: Vector, *, bit: int, equals: int) -> Element:
        """-self if the given bit of `number` equals `equals`, else self."""
        f = self.field
        limbs = self.take()
        negative = montgomery.negate(f.asm, limbs, f.modulus)
        f.asm.bt(limb_of(f.asm, number, bit // 64), bit % 64)
        return f.result(
            montgomery.select(f.asm, "c" if equals else "nc", negative, limbs), "signed"
        )

    def _shared_field(self, other: Element) -> Field:
        if other.field.modulus != self.field.modulus:
            raise TypeError("the operands have different moduli")
        return self.field

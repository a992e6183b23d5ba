"""Moves 256-bit numbers between their forms.

A number rests in one vector register, least significant limb first, and is worked on as four
64-bit limbs in general registers. Nothing here changes the flags.
"""

from collections.abc import Iterator

from .machine import Routine
from .operands import Fixed, Memory, Vector, Word, constant

LIMBS = 4
BITS = 64 * LIMBS
REVERSE_BYTES = constant(*range(15, -1, -1), bits=8)

Limbs = list[Word]


def stream(asm: Routine, source: Vector | Memory, into: Fixed | None = None) -> Iterator[Word]:
    """Fetch the limbs one at a time, each when it is asked for, optionally into one register."""
    for index in range(LIMBS):
        limb = Word(f"{source.name if isinstance(source, Vector) else 'constant'}[{index}]")
        if isinstance(source, Memory):
            asm.mov(into or limb, source + 8 * index)
        elif index % 2 == 0:
            pair = high_half(asm, source) if index else source
            asm.vmovq(into or limb, pair.low)
        else:
            asm.vpextrq(into or limb, pair.low, 1)
        yield limb


def unpack(asm: Routine, source: Vector | Memory) -> Limbs:
    return list(stream(asm, source))


def limb_of(asm: Routine, number: Vector, index: int) -> Word:
    limb = Word(f"{number.name}[{index}]")
    asm.vpextrq(limb, (number if index < 2 else high_half(asm, number)).low, index % 2)
    return limb


def pack(asm: Routine, limbs: Limbs, into: Vector) -> Vector:
    asm.xmm.vmovq(limbs[0], into=into)
    asm.xmm.vpinsrq(into, limbs[1], 1, into=into)
    high = asm.xmm.vmovq(limbs[2], name="high half")
    asm.xmm.vpinsrq(high, limbs[3], 1, into=high)
    return asm.ymm.vinserti128(into, high.low, 1, into=into)


def high_half(asm: Routine, vector: Vector) -> Vector:
    return asm.xmm.vextracti128(vector.whole, 1, name="high half")


def join(asm: Routine, low: Vector, high: Vector, name: str) -> Vector:
    """One vector from the low halves of two."""
    return asm.ymm.vinserti128(low, high.low, 1, name=name)


def reverse(asm: Routine, vector: Vector) -> Vector:
    """Reverse all 32 bytes: a big-endian string becomes a number, and a number such a string."""
    halves_reversed = asm.ymm.vpshufb(vector, REVERSE_BYTES)
    return asm.ymm.vpermq(halves_reversed, 0b01_00_11_10, name=vector.name)


def load(asm: Routine, source: Memory, name: str) -> Vector:
    """Read a big-endian number."""
    return reverse(asm, asm.ymm.vmovdqu(source, name=name))


def publish(asm: Routine, destination: Memory, number: Vector) -> None:
    """Write a big-endian number. It must be a declared output: memory is public."""
    asm.vmovdqu(destination, reverse(asm, number))

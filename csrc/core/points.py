"""k·G for a secret k, by one table row for each 7-bit window and no doublings.

An odd k is a sum of odd digits, k = Σ digit[i]·128^i with |digit[i]| < 128, so no digit is zero.
Bits 7i+1 to 7i+7 of k, read as b, give digit[i] = 2b - 127; the top digit is the remaining bits
with the lowest one set. An even k is replaced by n - k, and the result negated.

The addition formula fails on equal or opposite points. Adding from the top digit down, it never
meets them. Before step i the total is 128^i times an even number t, and the digit is odd, so a
clash needs t = ±digit[i] + n, and only the last t is that large. Then k = n, or k = n + 2·digit[0]
with a negative digit. The low byte of that k gives digit[0] = 128 - (n mod 256), which is positive
for every curve that `multiply_generator` accepts.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

from .curves import Curve
from .field import Element, Field, R
from .machine import Routine
from .number import BITS
from .operands import Memory, Vector, constant

WINDOW = 7
ENTRIES = 2 ** (WINDOW - 1)
ENTRY_SIZE = 2 * BITS // 8
ROW_SIZE = ENTRIES * ENTRY_SIZE
LOWER_ROWS, TOP_BITS = divmod(BITS - 1, WINDOW)


@dataclass
class Affine:
    x: Element
    y: Element


@dataclass
class PointXYZZ:
    """The point (x/zz, y/zzz), where zz³ = zzz². It reveals bits of k, so it stays secret."""

    x: Element
    y: Element
    zz: Element
    zzz: Element


def add_affine(total: PointXYZZ, point: Affine, meanwhile: Callable[[], None]) -> None:
    """total += point. They must not be equal or opposite. `meanwhile` may overwrite `point`."""
    r = (point.y * total.zzz - total.y).named("r")
    p = (point.x * total.zz - total.x).named("p")
    with p.field.asm.woven_with(meanwhile):
        pp = (p * p).named("pp")
        ppp = p.set(p * pp)
        q = total.x.set(total.x * pp)
        total.zz *= pp
        total.y *= ppp
        x = (r * r - ppp - q - q).named("x")
        total.zzz *= ppp
        total.y.set((q - x) * r - total.y)
        total.x.set(x)


def multiply_generator(curve: Curve, k: Element) -> PointXYZZ:
    """k·G in Montgomery form, for 1 <= k < n. For k = 0, zz is zero."""
    if curve.n >> WINDOW & 1:
        raise ValueError(f"{WINDOW}-bit windows meet the doubling case on {curve.name}")
    asm = k.field.asm
    f = Field(asm, curve.p)
    rows = Memory(table(curve))
    top_row = rows + LOWER_ROWS * ROW_SIZE
    digits = k.negated_if(k.vector, bit=0, equals=0).named("digits").vector

    def point(x: str, y: str) -> Affine:
        return Affine(Element(f, Vector(x)), Element(f, Vector(y)))

    first = point("total.x", "total.y")
    scan(asm, top_row, 2**TOP_BITS, asm.ymm.vpsrld(top_lane(asm, digits), 32 - TOP_BITS), first)
    total = PointXYZZ(first.x, first.y, f.variable("total.zz", R), f.variable("total.zzz", R))

    entry = point("entry.x", "entry.y")

    def fetch(shift: int, source: Memory) -> None:
        shift_left(asm, digits, shift)
        scan(asm, source, ENTRIES, entry_index(asm, digits), entry)

    fetch(TOP_BITS, rows)
    row = asm.address("row", rows)
    with asm.loop(row, step=ROW_SIZE, until=top_row):
        signed = Affine(entry.x, entry.y.negated_if(digits, bit=BITS - 1, equals=0))
        # The scan for the next digit uses the vector units, which the addition leaves idle.
        add_affine(total, signed, meanwhile=lambda: fetch(WINDOW, Memory(row, ROW_SIZE)))

    total.y = total.y.negated_if(k.vector, bit=0, equals=0)
    return total


def top_lane(asm: Routine, number: Vector) -> Vector:
    """The top 32 bits of a number, in every lane."""
    return asm.ymm.vpshufd(asm.ymm.vpermq(number, 0xFF), 0xFF)


def shift_left(asm: Routine, digits: Vector, bits: int) -> None:
    """Bring the next window to the top. What falls out comes in again below, and is never read."""
    v = asm.ymm
    carries = v.vpsrlq(v.vpermq(digits, 0b10_01_00_11), 64 - bits)
    v.vpor(v.vpsllq(digits, bits, into=digits), carries, into=digits)


def entry_index(asm: Routine, digits: Vector) -> Vector:
    """(|digit| - 1)/2 for the top window b, in every lane: b - 64, or 63 - b below that."""
    v = asm.ymm
    window = top_lane(asm, digits)
    flipped_if_positive = v.vpxor(v.vpsrad(window, 31), window)
    index = v.vpsrld(flipped_if_positive, 32 - WINDOW)
    return v.vpxor(index, constant(ENTRIES - 1, bits=32), name="index")


def scan(asm: Routine, row: Memory, entries: int, index: Vector, into: Affine) -> None:
    """into = row[index], reading every entry so that no address depends on `index`."""
    v = asm.ymm
    x, y = v.vmovdqa(row, into=into.x.vector), v.vmovdqa(row + 32, into=into.y.vector)
    for candidate in range(1, entries):
        wanted = v.vpcmpeqd(index, constant(candidate, bits=32), name="wanted")
        v.vpblendvb(x, row + candidate * ENTRY_SIZE, wanted, into=x)
        v.vpblendvb(y, row + candidate * ENTRY_SIZE + 32, wanted, into=y)


@cache
def table(curve: Curve) -> bytes:
    """Row i holds 1, 3, ..., 127 times 128^i·G, in Montgomery form.

    The lower rows are stored in the order of use. The top row comes after them, so that the
    loop's last, unused fetch has something to read.
    """
    rows = []
    base = curve.generator
    for _ in range(LOWER_ROWS + 1):
        twice = curve.add(base, base)
        multiples = [base]
        while len(multiples) < ENTRIES:
            multiples.append(curve.add(multiples[-1], twice))
        base = curve.add(multiples[-1], base)
        coordinates = (c * R % curve.p for multiple in multiples for c in multiple)
        rows.append(b"".join(c.to_bytes(BITS // 8, "little") for c in coordinates))
    return b"".join([*reversed(rows[:-1]), rows[-1]])

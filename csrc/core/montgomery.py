"""Modular arithmetic on limbs, for any odd modulus m of exactly 256 bits. R is 2^256.

Inputs and results are below m unless a function says otherwise. Limbs passed in are destroyed.
"""

from collections.abc import Iterable

from .machine import Routine
from .number import BITS, LIMBS, Limbs, stream, unpack
from .operands import RDX, Memory, Operand, Vector, Word, constant

WORD = 2**64


def limbs_of(value: int) -> list[int]:
    return [value >> shift & (WORD - 1) for shift in range(0, BITS, 64)]


def literal(limb: int) -> Operand:
    """An operand that holds `limb`: an immediate if it fits one."""
    signed = limb - WORD if limb >= WORD // 2 else limb
    return signed if -(2**31) <= signed < 2**31 else constant(limb, bits=64)


def add_limbs(asm: Routine, total: Limbs, terms: Iterable[Operand]) -> None:
    """total += terms, leaving the carry in the flag."""
    for index, (limb, term) in enumerate(zip(total, terms, strict=True)):
        asm.emit("adc" if index else "add", limb, term)


def subtract_limbs(asm: Routine, total: Limbs, terms: Iterable[Operand]) -> None:
    """total -= terms, leaving the borrow in the flag."""
    for index, (limb, term) in enumerate(zip(total, terms, strict=True)):
        asm.emit("sbb" if index else "sub", limb, term)


def select(asm: Routine, condition: str, chosen: Limbs, otherwise: Limbs) -> Limbs:
    for limb, candidate in zip(otherwise, chosen, strict=True):
        asm.emit(f"cmov{condition}", limb, candidate)
    return otherwise


def reduce_once(asm: Routine, a: Limbs, m: int, top: Word | None = None) -> Limbs:
    """(top·R + a) mod m, for a number below 2m."""
    less = [asm.word("a - m", limb) for limb in a]
    subtract_limbs(asm, less, map(literal, limbs_of(m)))
    if top:
        asm.sbb(top, 0)
    return select(asm, "nc", less, a)


def add(asm: Routine, a: Limbs, b: Limbs, m: int) -> Limbs:
    """(a + b) mod m, for a sum below 2m."""
    carry = asm.zero("carry")
    add_limbs(asm, a, b)
    asm.adc(carry, 0)
    return reduce_once(asm, a, m, carry)


def subtract(asm: Routine, a: Limbs, b: Limbs, m: int) -> Limbs:
    """(a - b) mod m."""
    subtract_limbs(asm, a, b)
    borrow = Word("borrow mask")
    asm.sbb(borrow, borrow)

    def if_borrowed(limb: int) -> Operand:
        if limb in (0, WORD - 1):
            return borrow if limb else 0
        masked = asm.word("m or 0", borrow)
        asm.and_(masked, literal(limb))
        return masked

    add_limbs(asm, a, [if_borrowed(limb) for limb in limbs_of(m)])
    return a


def negate(asm: Routine, a: Limbs, m: int) -> Limbs:
    """-a mod m. Keeps `a`."""
    return subtract(asm, [asm.zero("-a") for _ in a], a, m)


def times_rdx(asm: Routine, factor: Operand) -> tuple[Word, Word]:
    """The low and high words of rdx·factor. Keeps the flags."""
    low, high = Word("low"), Word("high")
    asm.mulx(high, low, factor)
    return low, high


def first_row(asm: Routine, a: Iterable[Operand]) -> Limbs:
    """rdx·a, one limb longer than `a`, which is kept."""
    first, *rest = a
    row = list(times_rdx(asm, first))
    for index, limb in enumerate(rest):
        low, high = times_rdx(asm, limb)
        asm.emit("adc" if index else "add", row[-1], low)
        row.append(high)
    if rest:
        asm.adc(row[-1], 0)
    return row


def add_row(asm: Routine, total: Limbs, a: Iterable[Operand]) -> Limbs:
    """total + rdx·a, one limb longer than both. Low and high words ride separate carry chains."""
    asm.zero("clears both carries")
    for index, limb in enumerate(a):
        low, high = times_rdx(asm, limb)
        asm.adcx(total[index], low)
        if index + 1 < len(total):
            asm.adox(total[index + 1], high)
    asm.adox(high, constant(0, bits=64))
    asm.adc(high, 0)
    return [*total, high]


def multiply(asm: Routine, a: Limbs, b: Vector | Memory, m: int) -> Limbs:
    """a·b/R mod m; one factor may be any 256-bit number. There is no room to unpack `b` whole."""
    product: Limbs = []
    for row, _ in enumerate(stream(asm, b, into=RDX)):
        product[row:] = add_row(asm, product[row:], a) if row else first_row(asm, a)
    return reduce(asm, product, m)


def square(asm: Routine, a: Limbs, m: int) -> Limbs:
    """a²/R mod m, as twice the products a[i]·a[j] with i < j, plus the squares a[i]²."""
    cross: Limbs = []  # limbs 1 to 6 of the result
    for i in range(LIMBS - 1):
        asm.mov(RDX, a[i])
        above = a[i + 1 :]
        cross[2 * i :] = add_row(asm, cross[2 * i :], above) if i else first_row(asm, above)

    zero = asm.zero("zero")
    product: Limbs = []
    for limb in a:
        asm.mov(RDX, limb)
        for half in times_rdx(asm, RDX):
            if len(product) == 2 * LIMBS - 1:
                asm.adcx(half, zero)
                asm.adox(half, zero)
            elif product:
                term = cross[len(product) - 1]
                asm.adcx(term, term)
                asm.adox(half, term)
            product.append(half)
    return reduce(asm, product, m)


def reduce(asm: Routine, product: Limbs, m: int) -> Limbs:
    """product/R mod m, for eight limbs that are below m·R."""
    low, high = product[:LIMBS], product[LIMBS:]
    for _ in range(LIMBS):
        low = shift_out_limb(asm, low, m)
    return add(asm, low, high, m)


def shift_out_limb(asm: Routine, a: Limbs, m: int) -> Limbs:
    """(a + q·m)/2^64, with the one-limb q that makes the division exact."""
    asm.mov(RDX, a[0])
    if m % 2**192 == 2**96 - 1:
        # As in P-256: q = a[0], and the three low limbs of m add only q·2^96.
        shifted = times_rdx(asm, constant(2**32, bits=64))
        low, high = times_rdx(asm, constant(m >> 192, bits=64))
        add_limbs(asm, [*a[1:], high], [*shifted, low, 0])
        return [*a[1:], high]
    asm.imul(RDX, constant(-pow(m, -1, WORD), bits=64))
    return add_row(asm, a, [constant(limb, bits=64) for limb in limbs_of(m)])[1:]


def is_zero(asm: Routine, a: Vector) -> str:
    """Test `a`, and return the condition code that holds if it is zero."""
    asm.vptest(a, a)
    return "z"


def is_outside(asm: Routine, a: Vector, m: int) -> str:
    """Test any 256-bit `a`, and return the condition code that holds unless 1 <= a < m."""
    limbs = unpack(asm, a)
    subtract_limbs(asm, limbs, limbs_of(1))  # 0 wraps round to R - 1
    subtract_limbs(asm, limbs, map(literal, limbs_of(m - 1)))
    return "nc"

"""Proves a claim about polynomials over GF(2), by writing out each bit of both sides.

A bit is a set of monomials, whose sum it is. A monomial is a mask of the input bits in it. This
form is unique, so two sides are equal just if they look the same.
"""

from collections.abc import Iterable
from functools import reduce
from itertools import count, zip_longest

from .obligations import Number, Obligation, Side, Step, Unproved

Bit = frozenset[int]
Bits = list[Bit]  # the lowest first
ZERO, ONE = Bit(), Bit([0])


def constant(value: int) -> Bits:
    return [ONE if value >> at & 1 else ZERO for at in range(value.bit_length())]


def add(a: Bits, b: Bits) -> Bits:
    return [x ^ y for x, y in zip_longest(a, b, fillvalue=ZERO)]


def both(a: Bit, b: Bit) -> Bit:
    if ONE in (a, b):
        return b if a == ONE else a
    if len(a) * len(b) > 2**12:
        raise Unproved("a product is not of two linear factors")
    monomials: set[int] = set()
    for x in a:
        for y in b:
            monomials ^= {x | y}
    return Bit(monomials)


def multiply(a: Bits, b: Bits) -> Bits:
    columns = [set[int]() for _ in range(len(a) + len(b))]
    for i, x in enumerate(a):
        for j, y in enumerate(b):
            if x and y:
                columns[i + j] ^= both(x, y)
    return [Bit(column) for column in columns]


def side_by_side(parts: Iterable[tuple[int, Bits]]) -> Bits:
    """A sum of integers, times powers of two, in which no two bits meet."""
    total: Bits = []
    for factor, bits in parts:
        shifted = [ZERO] * (factor.bit_length() - 1) + bits
        if (
            factor.bit_count() != 1
            or factor < 0
            or any(map(all, zip(total, shifted, strict=False)))
        ):
            raise Unproved("a sum of integers may carry")
        total = add(total, shifted)
    return total


def rule(step: Step, args: list[Bits]) -> Bits:
    match step.op:
        case "constant":
            return constant(step.data)
        case "field":
            return args[0][step.data[0] :][: step.data[1]]
        case "sum" if step.data[0] == 0:
            return side_by_side(zip(step.data[1:], args, strict=True))
        case "xor":
            return add(*args)
        case "and":
            return [both(x, y) for x, y in zip(*args, strict=False)]
        case "carryless":
            return multiply(*args)
    raise Unproved(f"polynomials have no {step.op}")


def prove(task: Obligation) -> int:
    fresh = count()
    words = task.values(
        lambda at: [Bit([1 << next(fresh)]) for _ in range(task.steps[at].data)], rule
    )

    def value(number: Number) -> Bits:
        return side_by_side((1 << number.bits * i, words[at]) for i, at in enumerate(number.limbs))

    def total(side: Side) -> Bits:
        factors = ([constant(c % 2), *(value(task.numbers[at]) for at in ats)] for c, ats in side)
        return reduce(add, (reduce(multiply, product) for product in factors))

    [right] = task.right
    excess, modulus = add(total(task.left), total(right)), constant(task.modulo)
    while len(excess) >= len(modulus):
        top = excess.pop()
        for at, bit in enumerate(modulus[:-1], len(excess) + 1 - len(modulus)):
            excess[at] ^= top if bit else ZERO
    if any(excess):
        raise Unproved("the two sides differ")
    bounded = ((x, x.range.bound) for x in task.numbers if x.is_outcome and x.range)
    if any(any(value(x)[(bound + 1).bit_length() - 1 :]) for x, bound in bounded):
        raise Unproved("the outcome may be out of its bounds")
    return 0

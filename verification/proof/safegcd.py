"""Shows that a division by safegcd takes enough steps, each of which goes on from the last.

divsteps.py proves each step, and integers.py each product by the matrix.
"""

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from csrc.core.asm.claims import Claim, Kind, terms_of

from .divsteps import LANES
from .loops import Loop, Loops
from .obligations import Unproved
from .readings import Readings, numbers_in
from .state import Words
from .terms import Node, Term, field

ZETA_AT_FIRST = 2**32 - 1  # -2·delta, for the delta of 1/2 that the bound needs


def steps_needed(modulus: int) -> int:
    """By HOL Light's DIVSTEP_ENDTOEND_BITS_SIMPLE, for delta = 1/2 and 0 <= g <= f = modulus."""
    return -(-(9437 * modulus.bit_length() + 1) // 4096)


class Batch(NamedTuple):
    """Some steps, and the products by the matrix that they make."""

    steps: list[Claim]
    products: list[Claim]


def batches(claims: Sequence[Claim]) -> Iterator[Batch]:
    steps: list[Claim] = []
    for (is_step, is_product), run in groupby(
        claims, lambda claim: (claim.kind is Kind.DIVSTEP, claim.name == "matrix")
    ):
        members = list(run)
        if steps or is_product:
            yield Batch(steps, members if is_product else [])
        steps = members if is_step else []
    if steps:
        yield Batch(steps, [])


def carried(limb: Term, loop: Loop) -> tuple[Term, Term]:
    """What a 32-bit lane at the loop's top holds in the first turn, and in each later one."""
    match limb:
        case Node(op="field", args=[Node(op="joint", args=[first, later]) as joint]):
            if joint.data == (loop.body.start, 1):
                return field(first, *limb.data), field(later, *limb.data)
    raise Unproved("a batch does not go on from the one before")


def check(batch: Batch, readings: Readings, loops: Loops) -> None:
    steps, products = batch
    around = loops.around(readings.extent([*steps, *products][0]).start)
    if not steps or not products or len(around) != 1:
        raise Unproved("it is not one loop of steps and products")
    [loop] = around
    afters, befores = (
        [readings.limbs(numbers_in(step)[side]) for step in steps] for side in (0, 1)
    )
    is_numbered = [step.modulo for step in steps] == list(range(len(steps)))
    if not is_numbered or afters[:-1] != befores[1:]:
        raise Unproved("a step does not go on from the one before")
    zetas = [carried(limb, loop) for limb in befores[0][-LANES:]]
    if zetas != [(ZETA_AT_FIRST, zeta) for zeta in afters[-1][-LANES:]]:
        raise Unproved("delta does not start at 1/2 and go on from batch to batch")
    check_products(products, afters[-1], len(steps), readings, loop)

    taken = len(steps) * min(loops.runs(readings.extent(x).start) for x in (*steps, *products))
    modulus = max(product.modulo for product in products)
    if taken < (needed := steps_needed(modulus)):
        raise Unproved(f"it takes {taken} steps, and {modulus.bit_length()} bits need {needed}")


def check_products(
    products: list[Claim], last_step: Words, steps: int, readings: Readings, loop: Loop
) -> None:
    """Each takes its row from the last step, and makes the f, g, d or e of the next batch."""
    if len(products) % 4 or not all(product.modulo for product in products[2::4]):
        raise Unproved("its products are not those of f, g, d and e")
    for lane, product in enumerate(products):
        (divisor, (new,)), *_ = product.left.terms()
        entries, olds = zip(*(factors for _, factors in terms_of(product.right[0])), strict=True)
        row = lane % 2 * LANES + lane // 4 * 4
        if divisor != 2**steps or sum(map(readings.limbs, entries), ()) != last_step[row : row + 2]:
            raise Unproved("its matrix is not that of all the batch's steps")
        later = tuple(carried(limb, loop)[1] for limb in readings.limbs(olds[lane % 2]))
        if later != readings.limbs(new):
            raise Unproved("a batch does not go on from the one before")

"""Eight different values of one formula, side by side, for a chain of dependent products.

The limbs and Montgomery's R are those of field.py. Here each lane has a bound of its own, since the
largest of them all would grow without end in a loop, and a product is ordered for latency.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import reduce

from ...abi import GROUP
from ...asm.claims import Algebra, Noted, Shape
from ...asm.operands import Mask, Refused, Vector, wide_constant
from ..field import MONTGOMERY, Element
from .field import BITS, LIMBS, LaneField, Lanes, Limb, R, limbs_of, sparse_limbs
from .moves import either_order, everywhere, first, lane_mask, picked


class Choice:
    """Some lanes, with their mask. Make it outside the loop that uses it."""

    def __init__(self, field: LaneField, *lanes: int) -> None:
        self.lanes, self.mask = lanes, lane_mask(field.asm, *lanes)


@dataclass(eq=False)
class Values:
    """Eight numbers in Montgomery form, each from 0 to its bound."""

    field: LaneField
    limbs: list[Vector]
    bounds: list[int]
    shape: Shape

    @classmethod
    def for_a_loop(cls, lanes: dict[int, Element], moduli: Sequence[float]) -> Values:
        """Each element in its lane, and the first in all other lanes too.

        `renew` may replace each lane by a number up to so many times the modulus.
        """

        def spread(element: Element) -> Values:
            numbers = everywhere(element)
            if numbers.form != MONTGOMERY:
                raise TypeError("a plain value is used as a montgomery one")
            return cls(numbers.field, numbers.vectors(), GROUP * [numbers.bound], Shape.CARRIED)

        (_, element), *others = lanes.items()
        values = spread(element)
        for lane, element in others:
            values = values.blended(Choice(values.field, lane), spread(element))
        for limb in values.limbs:
            limb.name = "state"
        return replace(values, bounds=[int(n * values.field.modulus) for n in moduli])

    def renew(self, other: Values) -> None:
        """At a loop's end, these numbers become the others."""
        for lane, (room, bound) in enumerate(zip(self.bounds, other.bounds, strict=True)):
            if bound > room:
                raise Refused(f"a loop's lane {lane} may reach {bound / self.field.modulus:.2f}·m")
        other._require(self.shape)
        pairs = zip(self.limbs, other.limbs, strict=True)
        self.field.asm.renew(*(limb.wide for pair in pairs for limb in pair))

    def noted(self, lane: int, *, is_outcome: bool = False) -> Noted:
        notes = self.field.asm.notes
        note = (notes.outcome if is_outcome else notes.operand)(
            bits=BITS, bound=self.bounds[lane], shape=self.shape, scale=R
        )
        for limb in self.limbs:
            note.add(limb, lane)
        return note

    def element(self, lane: int) -> Element:
        limbs = picked(self.field.asm, self.limbs, GROUP * [lane])
        return first(Lanes(self.field, limbs, self.bounds[lane], MONTGOMERY, self.shape))

    def picked(self, order: Sequence[int]) -> Values:
        """Lane i gets lane order[i]."""
        limbs = picked(self.field.asm, self.limbs, order)
        return replace(self, limbs=limbs, bounds=[self.bounds[lane] for lane in order])

    def picked_by(self, mask: Mask, if_clear: Sequence[int], if_set: Sequence[int]) -> Values:
        """In one of two orders, which a secret mask chooses."""
        asm, pairs = self.field.asm, zip(if_clear, if_set, strict=True)
        limbs = picked(asm, self.limbs, either_order(asm, mask, if_clear, if_set))
        bounds = [max(self.bounds[a], self.bounds[b]) for a, b in pairs]
        return replace(self, limbs=limbs, bounds=bounds)

    def blended(self, choice: Choice, other: Values) -> Values:
        """The other numbers in the chosen lanes, and these in the rest."""
        other._require(self.shape)
        v, pairs = self.field.asm.zmm, zip(self.limbs, other.limbs, strict=True)
        bounds = [(other if at in choice.lanes else self).bounds[at] for at in range(GROUP)]
        return replace(self, limbs=[v.vpblendmq(choice.mask, *x) for x in pairs], bounds=bounds)

    def __add__(self, other: Values) -> Values:
        sums = self._each(other, Shape.LOOSE, lambda a, b: a + b)
        limbs = [*map(self.field.asm.zmm.vpaddq, self.limbs, other.limbs)]
        bounds = map(sum, zip(self.bounds, other.bounds, strict=True))
        return self._result("sum", limbs, bounds, sums)

    def __sub__(self, other: Values) -> Values:
        """Each lane gains the least multiple of the modulus that keeps it from being negative."""
        v, differences = self.field.asm.zmm, self._each(other, Shape.LOOSE, lambda a, b: a - b)
        multiples = [bound + -bound % self.field.modulus for bound in other.bounds]
        lifts = (wide_constant(*limb) for limb in zip(*map(limbs_of, multiples), strict=True))
        limbs = [*map(v.vpsubq, map(v.vpaddq, self.limbs, lifts), other.limbs)]
        bounds = map(sum, zip(self.bounds, multiples, strict=True))
        return self._result("difference", limbs, bounds, differences)

    def __mul__(self, other: Values) -> Values:
        """A column at a time, in three short chains: low halves, high halves and the reduction."""
        v, products = self.field.asm.zmm, self._each(other, Shape.CARRIED, lambda a, b: a * b)
        lowest, *modulus = sparse_limbs(self.field.modulus)
        if lowest != -1 or -1 in modulus:
            raise Refused("this product needs a modulus whose only limb of ones is its lowest")
        opcodes = "vpmadd52luq", "vpmadd52huq"

        def chain(terms: Iterable[tuple[int, Vector, Limb]]) -> list[Vector]:
            total = None
            for half, a, b in terms:
                total = getattr(v, opcodes[half])(a, b, into=total or v.zero())
            return [total] if total else []

        places = sorted(((i, j) for i in range(LIMBS) for j in range(LIMBS)), key=max)
        columns: list[Vector] = []  # the lower five are also the digits of the quotient
        for column in range(2 * LIMBS):
            parts = []
            for half in 0, 1:
                pairs = ((i, j) for i, j in places if i + j + half == column)
                parts += chain((half, self.limbs[i], other.limbs[j]) for i, j in pairs)
            if 0 < column <= LIMBS:
                parts.append(v.vpsrlq(columns[-1], BITS, name="carry"))
            total = reduce(v.vpaddq, parts)
            reduction = chain(
                (half, digit, wide_constant(limb))
                for i, digit in enumerate(columns[:LIMBS])
                for j, limb in enumerate(modulus, 1)
                for half in (0, 1)
                if limb and i + j + half == column
            )
            columns.append(reduce(v.vpaddq, reduction, total))
        bounds = (
            a * b // R + self.field.modulus for a, b in zip(self.bounds, other.bounds, strict=True)
        )
        return self._result("product", columns[LIMBS:], bounds, products, over=R)

    def carried(self) -> Values:
        """The same numbers, fit to be factors."""
        v, before = self.field.asm.zmm, self._each(self, Shape.LOOSE, lambda a, _: a)
        if max(self.bounds) >= R:
            raise Refused(
                f"a number may reach {max(self.bounds) / R:.2f} times what its limbs hold"
            )
        limbs = self.limbs[:1]
        for limb in self.limbs[1:]:
            limbs.append(v.vpaddq(limb, v.vpsraq(limbs[-1], BITS, name="carry")))
        return self._result("carry", limbs, self.bounds, before, shape=Shape.CARRIED)

    def _require(self, shape: Shape) -> None:
        if self.shape is not shape:
            raise Refused(f"limbs are {self.shape.name.lower()}, and must be {shape.name.lower()}")

    def _each(
        self, other: Values, shape: Shape, formula: Callable[[Noted, Noted], Algebra]
    ) -> list[Algebra]:
        self._require(shape)
        other._require(shape)
        return [formula(self.noted(lane), other.noted(lane)) for lane in range(GROUP)]

    def _result(
        self,
        name: str,
        limbs: list[Vector],
        bounds: Iterable[int],
        equals: list[Algebra],
        *,
        over: int = 1,
        shape: Shape = Shape.LOOSE,
    ) -> Values:
        result, f = Values(self.field, limbs, [*bounds], shape), self.field
        for lane, value in enumerate(equals):
            outcome = result.noted(lane, is_outcome=True)
            f.asm.notes.claim(name, outcome * over, value, modulo=f.modulus)
        return result

"""Hamburg's co-Z ladder on AVX-512 IFMA, where a step is three products of eight lanes each.

It computes the same q, r, m and y as ../ladder.py, so it has the same exceptional cases. To be
three products deep and not four, it holds 2m, g = (q - r)², and twice the y of Q and of R, which
are yq = 2m·q + y and yr = 2m·r + y. A step is

    q' = q·g            r' = r·g         l = yq·yr          h = yr²      j = r' - l
    v = h·(q' - l)      w = j·l + v      d = j·r' + v
    q = h·l             r = q + d        2m = j + r' - h
    yq = w·h            yr = yq + d·2m   g = d²
"""

from ...asm.operands import Mask, Vector, constant
from ..ladder import Line
from ..table import shift_left, top_lane
from .field import LaneField
from .formula import Choice, Values
from .moves import NEIGHBOURS, all_lanes_if

YQ, YR, SLOPE, G, Q, R = 0, 1, 3, 4, 6, 7  # the state's lanes
ROOM = 1.5, 4, 2.5, 8, 1.6, 1.6, 1.3, 4.2  # each lane's bound, in multiples of p
SWAPPED = {YQ: YR, YR: YQ, Q: R, R: Q, G: G}


class Step:
    def __init__(self, field: LaneField) -> None:
        self._differences = Choice(field, 0, 2, 6)
        self._slope, self._square = Choice(field, 2, 3), Choice(field, 4, 5)
        self._sums, self._early = Choice(field, YR, R), Choice(field, SLOPE, Q, R)

    def __call__(self, state: Values, swap: Mask) -> Values:
        """The comments list what lanes 0 to 7 hold. A dash is a lane that nothing reads."""

        def factors(*order: int) -> Values:
            return state.picked_by(swap, order, [SWAPPED[lane] for lane in order])

        left, right = factors(Q, YQ, R, YQ, YR, R, R, YR), factors(G, YR, G, YR, YR, G, G, YR)
        before = {"q": left.noted(0), "yq": left.noted(1), "r": left.noted(2), "yr": left.noted(4)}
        formula = state.field.asm.notes.formula(
            "co-Z step in lanes", None, g=right.noted(0), **before
        )

        first = left * right  # q', l, r', l, h, r', r', h
        first = first.blended(self._differences, first - first.picked(NEIGHBOURS))
        carried = first.carried()  # q' - l, l, j, l, h, r', r' - h, h
        left, right = map(carried.picked, ((2, 4, 2, 4, 2, 4, 4, 4), (1, 0, 5, 0, 5, 0, 1, 1)))
        hm = first.picked((4, 4, 2, 2, 4, 4, 4, 4))
        hm = hm.blended(self._slope, hm + first.picked(8 * [6]))  # h, h, 2m, 2m, -, -, -, -

        second = left * right  # j·l, v, j·r', v, j·r', v, q, q
        sums = second + second.picked(NEIGHBOURS)  # w, w, d, d, d, d, -, -
        left, right = sums.carried(), hm.blended(self._square, sums).carried()
        early = second.blended(self._sums, second + sums.picked(8 * [2])).blended(self._slope, hm)

        third = left * right  # yq, yq, d·2m, -, g, -, -, -
        after = third.blended(self._sums, third + third.picked(8 * [2]))
        after = after.blended(self._early, early).carried()

        lanes = {"q": Q, "r": R, "yq": YQ, "yr": YR, "g": G, "twice_m": SLOPE}
        formula.gives(**{name: after.noted(lane) for name, lane in lanes.items()})
        return after


def climb(line: Line, bits: Vector) -> Vector:
    """Takes `line` through all the bits. Returns the mask that is set if R is now the larger."""
    f, twice_m, e = line.q.field, line.m + line.m, line.q - line.r
    asm, yq, yr = f.asm, twice_m * line.q + line.y, twice_m * line.r + line.y
    state = Values.for_a_loop({YQ: yq, YR: yr, G: e * e, Q: line.q, R: line.r}, ROOM)

    step, v = Step(state.field), asm.ymm
    r_is_larger = v.vmovdqa(constant(-1, bits=32), name="R is the larger")
    with asm.loop(asm.zero("bit"), step=1, until=8 * asm.width):
        bit = v.vpsrad(top_lane(asm, bits), 31, name="bit")
        swap = all_lanes_if(asm, v.vpxor(bit, r_is_larger, name="swap"))
        v.vmovdqa(bit, into=r_is_larger)
        shift_left(asm, bits, 1)
        state.renew(step(state, swap))

    line.q, line.r, twice_m, yq = map(state.element, (Q, R, SLOPE, YQ))
    line.m, line.y = twice_m.times(pow(2, -1, f.modulus)), yq - twice_m * line.q
    return r_is_larger

"""Proves one step of safegcd, as bit vectors.

Each half of f's vector holds (u, v, f, f), and of g's (q, r, g, g). The step applies one linear map
to all four pairs, so it keeps f = u·f₀ + v·g₀ and g = q·f₀ + r·g₀. At step i all are 2^i times what
the paper has, and zeta is -2·delta.
"""

import z3

from .obligations import Obligation, Step, Unproved
from .solver import is_satisfiable
from .terms import BITWISE

WIDTH = 66  # no term of a step comes near it
LANES = 8


def rule(step: Step, args: list[z3.BitVecRef]) -> z3.BitVecRef:
    one = z3.BitVecVal(1, WIDTH)
    match step.op:
        case "constant":
            return one * step.data
        case "sum":
            return sum(
                (c * x for c, x in zip(step.data[1:], args, strict=True)), one * step.data[0]
            )
        case "field" if sum(step.data) <= 64:
            start, size = step.data
            return z3.ZeroExt(WIDTH - size, z3.Extract(start + size - 1, start, args[0]))
        case "choice":
            return z3.If(args[0] != 0, args[1], args[2])
        case "is zero":
            return z3.If(args[0] == 0, one, one * 0)
        case "and" | "or" | "xor":
            return BITWISE[step.op](*args)
    raise Unproved(f"a divstep has no {step.op}")


def prove(task: Obligation) -> int:
    def unknown(at: int) -> z3.BitVecRef:
        bits = task.steps[at].data
        return z3.ZeroExt(WIDTH - bits, z3.BitVec(f"input {at}", bits))

    words = task.values(unknown, rule)
    before, after = ([z3.Extract(31, 0, words[at]) for at in x.limbs] for x in task.numbers)
    f, g, zeta = (before[at : at + LANES] for at in range(0, 3 * LANES, LANES))
    solver, wrongs = z3.SolverFor("QF_BV"), []
    for lane in range(LANES):
        last = lane | 3
        solver.add(zeta[lane] == zeta[last], zeta[lane] & 1 == 1)
        is_odd = z3.Extract(task.modulo, task.modulo, g[last]) == 1
        swaps = z3.And(is_odd, zeta[last] < 0)
        expected = (
            2 * z3.If(swaps, g[lane], f[lane]),
            z3.If(swaps, g[lane] - f[lane], z3.If(is_odd, g[lane] + f[lane], g[lane])),
            z3.If(swaps, -zeta[last], zeta[last]) - 2,
        )
        wrongs += [a != b for a, b in zip(after[lane::LANES], expected, strict=True)]
    solver.add(z3.Or(wrongs))
    if is_satisfiable(solver):
        raise Unproved("it is not the divstep")
    return 32

"""Proves that Newton's steps give minus the inverse of an odd x, modulo 2^k.

Modulo 2^k they are a polynomial in t, where x = 2t + 1. By its forward differences, a polynomial of
degree d that vanishes at 0, 1, ..., d vanishes at every integer.
"""

from .obligations import Obligation, Step, Unproved


def prove(task: Obligation) -> int:
    odd, inverse = (number.limbs[0] for number in task.numbers)

    def degree_of_input(step: int) -> int:
        return 1 if step == odd else 2**10

    def degree(step: Step, args: list[int]) -> int:
        keeps_residue = (
            step.op == "field" and step.data[0] == 0 and 1 << step.data[1] >= task.modulo
        )
        if step.op not in ("constant", "sum", "product") and not keeps_residue:
            return 2**10
        return sum(args) if step.op == "product" else max(args, default=0)

    if (most := task.values(degree_of_input, degree)[inverse] + 1) > 2**10:
        raise Unproved("it is no polynomial in the number alone")
    for x in range(1, 2 * most + 2, 2):
        if (task.run(lambda _, x=x: x)[inverse] * x + 1) % task.modulo:  # type: ignore[misc]
            raise Unproved(f"it is wrong for {x}")
    return 64

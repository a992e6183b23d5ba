"""Curve constants, and the plain arithmetic on public points that builds their tables."""

from dataclasses import dataclass

Point = tuple[int, int]


@dataclass(frozen=True)
class Curve:
    """y² = x³ + a·x + b modulo p, with a generator of prime order n."""

    name: str  # as OpenSSL knows it
    p: int
    a: int
    n: int
    generator: Point

    def add(self, first: Point, second: Point) -> Point:
        """The sum of two points that are not opposite. For public points only."""
        (x1, y1), (x2, y2) = first, second
        rise, run = (3 * x1 * x1 + self.a, 2 * y1) if first == second else (y2 - y1, x2 - x1)
        slope = rise * pow(run, -1, self.p)
        x = (slope * slope - x1 - x2) % self.p
        return x, (slope * (x1 - x) - y1) % self.p


P256 = Curve(
    name="prime256v1",
    p=2**256 - 2**224 + 2**192 + 2**96 - 1,
    a=-3,
    n=0xFFFFFFFF00000000FFFFFFFFFFFFFFFFBCE6FAADA7179E84F3B9CAC2FC632551,
    generator=(
        0x6B17D1F2E12C4247F8BCE6E563A440F277037D812DEB33A0F4A13945D898C296,
        0x4FE342E2FE1A7F9B8EE7EB4A7C0F9E162BCE33576B315ECECBB6406837BF51F5,
    ),
)

"""Finds the points of BLS12-381 in a dump, as the memory sends them: x and y, at any address."""

from collections.abc import Iterator

from regkey.attest._curve import G1_SIZE, P1, G1Point
from regkey.forensics import Findings
from regkey.forensics._curve import curve_named
from regkey.forensics._dump import Dump
from regkey.forensics._findings import overlapping

PAGE = 4096
SIZE = 2 * G1_SIZE
FIELD = sum(int.from_bytes(point.to_xy_bytes_be()[G1_SIZE:]) for point in (P1, -P1))  # y + (p - y)
TOP = FIELD.to_bytes(G1_SIZE)[0]


def montgomery(coordinate: int) -> bytes:
    return ((coordinate << 8 * G1_SIZE) % FIELD).to_bytes(G1_SIZE, "little")


class PointFinder:
    def __init__(self) -> None:
        self._seen: set[int] = set()

    def new_in(self, dump: Dump) -> dict[int, G1Point]:
        """By address. It passes over the pages that an earlier dump had too."""
        found: dict[int, G1Point] = {}
        for chunk in overlapping(dump, PAGE, Findings()):
            for start in range(0, len(chunk.data), PAGE):
                page = chunk.data[start : start + PAGE + SIZE - 1]
                if (mark := hash((chunk.address + start, page))) not in self._seen:
                    self._seen.add(mark)
                    found |= {chunk.address + start + at: point for at, point in points_in(page)}
        return found


def points_in(page: bytes) -> Iterator[tuple[int, G1Point]]:
    """The filter for random-looking bytes misses one in 7,000, so either coordinate will do."""
    windows = curve_named("prime256v1").random_windows(page, 1)
    coordinates = [at for at in windows if page[at] <= TOP]
    for at in {*coordinates, *(y - G1_SIZE for y in coordinates)}:
        if 0 <= at <= len(page) - SIZE and page[at] <= TOP and page[at + G1_SIZE] <= TOP:
            xy = page[at : at + SIZE]
            x, y = int.from_bytes(xy[:G1_SIZE]), int.from_bytes(xy[G1_SIZE:])
            if max(x, y) < FIELD and (y * y - x**3 - 4) % FIELD == 0:
                yield at, G1Point.from_xy_bytes_unchecked_be(xy)

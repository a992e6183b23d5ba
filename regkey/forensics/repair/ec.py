"""Repairs an EC key: likelihood ranks its possible errors, and middle.c meets in the middle."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cached_property, partial
from heapq import merge
from itertools import product
from math import log2, prod
from random import Random

from ..._values import Handle
from .._cffi import ffi, lib
from .._curve import Curve
from ..dumps.decay import checked_rate
from ..search.forms import BIG_ENDIAN, LITTLE_ENDIAN, Pattern, montgomery_forms
from ..search.matchers import owned
from .budget import Attempt, Budget
from .copies import Copy, Odds, RepairedHit, chances, is_copy_of
from .leads import Leads, among_zeros, behind, malloc_chunk

ADDITIONS = "point additions"
MOST_DECAY = 0.3
MOST_LEADS = 4096
MOST_COPIES = 4  # of one number, that are combined
# The sets of errors that an attempt tries in each half of the key. They cover 2 to 5 fallen bits.
REACHES = 1 << 12, 1 << 16, 1 << 20, 1 << 24
MOST_SPLITS = 16  # of one key into halves, at the longest reach and an effort of 1
OVERHEAD = 1 << 13  # of an attempt, in additions


class EcRepair:
    allowances = {ADDITIONS: 1 << 29}  # noqa: RUF012
    form = (
        "a decayed d, as bytes: in DER's frame, alone in a chunk of glibc's heap or among zeros, "
        "or within 2 KiB of the public key. Copies are combined"
    )

    def __init__(self, curve: Curve, point: bytes, rate: float) -> None:
        self._curve, self._point, self._rate = (
            curve,
            point,
            checked_rate(rate, MOST_DECAY, "an EC key"),
        )
        self.bits = curve.order.bit_length()
        self.places = 0

    def leads(self) -> Leads:
        size, public = self._curve.size, list[Pattern]()
        for name, octets in ("x", self._point[:size]), ("y", self._point[size:]):
            public += (
                Pattern(name, BIG_ENDIAN, octets),
                Pattern(name, LITTLE_ENDIAN, octets[::-1]),
            )
            if self._curve.prime:
                public += montgomery_forms(name, int.from_bytes(octets), self._curve.prime)
        width, words = self._widths
        frames = {words: [malloc_chunk(words)]}
        sec1 = behind(bytes([2, 1, 1, 4, width]))  # the version, and the key's own header
        frames.setdefault(width, []).extend([sec1, among_zeros(width)])
        return Leads(frames, public, self._rate)

    def search(self, leads: Leads, budget: Budget) -> list[RepairedHit]:
        most = round(MOST_LEADS * min(budget.effort, 1) ** 0.5)
        lists = (enumerate(leads.best(width, most)) for width in set(self._widths))
        copies = [copy for _, copy in merge(*lists, key=lambda ranked: ranked[0])]
        self.places = len(copies)
        if (d := self.repair(self._groups(copies), budget)) is None:
            return []
        found = {c.low_end: c for c in copies[::-1] if is_copy_of(c, d, self.bits, self._rate)}
        return [copy.hit("d", d, d) for copy in found.values()]

    def repair(self, groups: Sequence[Sequence[Copy]], budget: Budget) -> int | None:
        """Each group has copies of one number, and the likeliest to be the key come first."""
        return next(budget.spend(ADDITIONS, self._attempts(groups, budget)), None)

    @property
    def _widths(self) -> tuple[int, int]:
        """As bytes, and as whole words."""
        return self._curve.scalar_size, (self.bits + 63) // 64 * 8

    def _groups(self, copies: list[Copy]) -> list[list[Copy]]:
        """Two that differ in under a third of their bits are copies of one number."""
        groups: dict[int, list[Copy]] = {}
        limit = min(self.bits * 5 // 16, self.bits * self._rate * 1.5 + 16)
        for copy in copies:
            value = copy.value
            head = next((v for v in groups if (v ^ value).bit_count() <= limit), value)
            group = groups.setdefault(head, [])
            if all(c.low_end != copy.low_end for c in group):
                group.append(copy)
        return list(groups.values())

    def _attempts(self, groups: Sequence[Sequence[Copy]], budget: Budget) -> Iterator[Attempt[int]]:
        """The cheap ones on many groups, in turn with the dear ones on the likeliest."""

        def split_so(reach: int, split: int) -> Iterator[tuple[int, int, int, int]]:
            ranks = range(1, len(groups) + 1)
            return ((reach * rank * split, reach, rank, split) for rank in ranks)

        def at(reach: int) -> Iterator[tuple[int, int, int, int]]:
            splits = max(1, round(MOST_SPLITS * budget.effort)) if reach == REACHES[-1] else 1
            return merge(*(split_so(reach, split) for split in range(1, min(splits, 4096) + 1)))

        for _, reach, rank, split in merge(*map(at, REACHES)):
            if 2 * reach <= budget.left(ADDITIONS) or reach == REACHES[0]:
                for odds in self._readings(groups[rank - 1][:MOST_COPIES]):
                    yield partial(self._attempt, self._guesses(odds, reach + split), reach, budget)

    def _readings(self, copies: Sequence[Copy]) -> list[Odds]:
        """One for each likely choice of the copies' ground states."""
        rows = (f"{copy.value:0{self.bits}b}"[::-1][: self.bits] for copy in copies)
        counts = Counter(columns := list(zip(*rows, strict=True)))
        readings = []
        for grounds in product((0, 1), repeat=len(copies)):
            tables = [chances(self._rate, ground) for ground in grounds]
            given = {
                column: [
                    prod(table[int(seen)][true] for table, seen in zip(tables, column, strict=True))
                    for true in (0, 1)
                ]
                for column in counts
            }
            fit = sum(counts[column] * log2(sum(given[column])) for column in counts)
            says = {column: log2(one / zero) for column, (zero, one) in given.items()}
            readings.append((fit, [says[column] for column in columns]))
        readings.sort(reverse=True)
        return [odds for fit, odds in readings[:4] if fit > readings[0][0] - 8]

    def _guesses(self, odds: Odds, seed: int) -> Handle:
        """In order of doubt, so that each half gets its share of it; and otherwise at random."""
        guesses = [(i, x > 0, min(max(round(2 * abs(x)), 1), 255)) for i, x in enumerate(odds)]
        Random(seed).shuffle(guesses)
        return ffi.new("struct guess[]", sorted(guesses, key=lambda guess: guess[2]))

    def _attempt(self, guesses: Handle, reach: int, budget: Budget) -> tuple[int, int | None]:
        work = ffi.new("uint64_t *", OVERHEAD)
        if (outcome := lib.middle_search(self._middle, guesses, reach, work, budget.stop)) < 0:
            raise MemoryError
        d = outcome and sum(guess.value << guess.bit for guess in guesses)
        return work[0], d if d and self._curve.combine(d) == self._point else None

    @cached_property
    def _middle(self) -> Handle:
        curve, chance = self._curve, Random(0)
        offsets = [chance.randrange(curve.order) for _ in range(self.bits)]
        points = [curve.combine(t + (x << i)) for i, t in enumerate(offsets) for x in (0, 1)]
        points.append(curve.combine(-sum(offsets), -1, self._point))
        table = b"".join(point or bytes(2 * curve.size) for point in points)
        return owned(lib.middle_new(curve.handle, table, self.bits), lib.middle_free)

"""Work that is counted and not timed, so that a search ends the same way on every machine."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

from ..._errors import Error
from .._cffi import ffi
from ..dumps.chunks import Gap

T = TypeVar("T")

MOST_THREADS = 8  # an attempt may take 300 MiB

Progress = Callable[
    [str, float], object
]  # a kind of work, and the share of its budget that is spent
Attempt = Callable[[], tuple[int, T | None]]  # gives its work, and what it found


class GaveUp(Gap):
    """The search ended before it could rule the key out."""


class Budget:
    """`allowances` has the units of each kind of work, at an effort of 1."""

    def __init__(
        self, allowances: dict[str, int], effort: float, progress: Progress | None
    ) -> None:
        if not 0 < effort <= 1e6:
            raise Error(f"the effort must be above 0 and at most 1000000, not {effort:g}.")
        self.effort, self._progress = effort, progress
        self._allowed = {kind: max(1, round(units * effort)) for kind, units in allowances.items()}
        self.stop = ffi.new("bool *")  # true while attempts that are no longer wanted wind down
        self._spent = dict.fromkeys(allowances, 0)

    def left(self, kind: str) -> int:
        return self._allowed[kind] - self._spent[kind]

    def spend(self, kind: str, attempts: Iterable[Attempt[T]], share: float = 1) -> Iterator[T]:
        """What the attempts find, in their order, until `share` of what is left has gone."""
        threads, reserve = min(len(os.sched_getaffinity(0)), MOST_THREADS), self.left(kind)
        reserve -= round(share * reserve)
        waiting, remaining = deque[Future[tuple[int, T | None]]](), iter(attempts)
        pool = ThreadPoolExecutor(threads)
        try:
            while self.left(kind) > reserve:
                while len(waiting) < 4 * threads and (attempt := next(remaining, None)):
                    waiting.append(pool.submit(attempt))
                if not waiting:
                    return
                work, found = waiting.popleft().result()
                self._spent[kind] += work
                if self._progress:
                    self._progress(kind, min(self._spent[kind] / self._allowed[kind], 1))
                if found is not None:
                    yield found
        finally:
            self.stop[0] = True
            pool.shutdown(cancel_futures=True)
            self.stop[0] = False

    def gave_up(self, places: int) -> GaveUp:
        work = ", ".join(
            f"{self._spent[kind]:,} of {allowed:,} {kind}"
            for kind, allowed in self._allowed.items()
        )
        return GaveUp(0, 0, f"the repair gave up after {places:,} likely places and {work}")

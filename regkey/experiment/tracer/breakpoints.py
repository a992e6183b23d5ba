"""Breakpoints in the victim's code."""

from contextlib import suppress

from ..arch import PROCESSOR
from .linux import peek, poke

BREAKPOINT = PROCESSOR.breakpoint


class Breakpoints:
    def __init__(self) -> None:
        # A fork keeps its own copy of each breakpoint, so what lay under one is never forgotten.
        self._original: dict[int, bytes] = {}
        self._planted: set[tuple[int, int]] = set()  # thread and address

    def __contains__(self, address: int) -> bool:
        return address in self._original

    def plant(self, tid: int, address: int) -> None:
        if (original := peek(tid, address, len(BREAKPOINT))) != BREAKPOINT:
            self._original[address] = original
            poke(tid, address, BREAKPOINT)
        if address in self:
            self._planted.add((tid, address))

    def remove(self, tid: int, address: int) -> None:
        if peek(tid, address, len(BREAKPOINT)) == BREAKPOINT:
            poke(tid, address, self._original[address])

    def remove_all(self) -> None:
        while self._planted:
            with suppress(OSError):  # its thread or its library has gone
                self.remove(*self._planted.pop())

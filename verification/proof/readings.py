"""Reads, from the run of the built code, the numbers that the generator's claims speak of."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import chain
from typing import NamedTuple

from csrc.core.asm.allocate import lifetimes
from csrc.core.asm.claims import Claim, Noted, Spot, terms_of
from csrc.core.asm.operands import Fixed, Instruction, Memory, Value, register_in
from csrc.core.asm.render import PUSHED, Symbols, allocated, render_code
from csrc.core.asm.routine import Routine

from ..audit.binary import Address
from .state import State, Words
from .terms import Term, field


def numbers_in(claim: Claim) -> list[Noted]:
    products = chain.from_iterable(map(terms_of, (claim.left, *claim.right)))
    factors = (factor for _, factors in products for factor in factors)
    return list(dict.fromkeys([*factors, *(claim.inverse or ())]))


class Reading(NamedTuple):
    noted: Noted
    limb: int


class Readings:
    """A moment is 2i before instruction i, and 2i + 1 after it."""

    def __init__(self, source: Routine, length: int) -> None:
        (body, _, asides), self._registers = allocated(source)
        self._moments = {-1: 2 * len(PUSHED)}
        self._last_uses: dict[object, int] = {}
        self._place(source.code, body, len(PUSHED))
        self._place(source.asides, asides, length - sum(map(self._length, asides)))

        notes = source.notes
        in_formulas = (
            x for f in notes.formulas for x in (*f.numbers.values(), *f.results.values())
        )
        self.due: dict[int, list[Reading]] = defaultdict(list)
        self._terms: dict[Noted, list[Words]] = {}
        for noted in dict.fromkeys(chain(*map(numbers_in, notes.claims), in_formulas)):
            self._terms[noted] = [()] * len(noted.spots)
            for limb, spot in enumerate(self._spots(noted)):
                self.due[self._moments[spot.after]].append(Reading(noted, limb))

    def take(self, moment: int, state: State) -> None:
        for noted, limb in self.due.get(moment, ()):
            spot, lanes = self._spots(noted)[limb], range(noted.side_by_side)
            self._terms[noted][limb] = tuple(self._read(state, spot, lane) for lane in lanes)

    def limbs(self, noted: Noted, lane: int = 0) -> Words:
        return tuple(terms[lane] for terms in self._terms[noted])

    def extent(self, claim: Claim) -> range:
        """The instructions among which it is made."""
        numbers = numbers_in(claim)
        ends = (self._moments[spot.after] for noted in numbers for spot in noted.spots)
        start = min(self._moments[noted.start] for noted in numbers)
        return range((start + 1) // 2, (max(ends) + 1) // 2)

    def instructions(self, serials: range) -> Iterator[int]:
        return (self._moments[serial] // 2 for serial in serials)

    def _spots(self, noted: Noted) -> list[Spot]:
        """A vector that nothing goes on to read may not have been filled, or been reused."""
        last_uses = (self._last_uses.get(register_in(spot.place), -1) for spot in noted.spots)
        if noted.instead and min(last_uses) <= self._moments[noted.start]:
            return noted.instead.spots
        return noted.spots

    def _place(self, planned: list[Instruction], emitted: list[Instruction], at: int) -> None:
        moments, latest, ends = {}, 2 * at, []
        for line in emitted:
            length = self._length(line)
            at += length
            latest = 2 * at - 1 if length else 2 * at if line.opcode == "label" else latest
            moments[line.serial] = latest
            ends.append(latest)
        self._last_uses |= {value: ends[last] for value, (_, last) in lifetimes(emitted).items()}
        for line in planned:
            if line.serial is not None:
                latest = self._moments[line.serial] = moments.get(line.serial, latest)

    def _length(self, line: Instruction) -> int:
        return sum(text[0] == "\t" for text in render_code([line], self._registers, Symbols()))

    def _name(self, register: Value | Fixed | None) -> str:
        return (
            self._registers[register]
            if isinstance(register, Value)
            else str(register and register.name)
        )

    def _read(self, state: State, spot: Spot, lane: int) -> Term:
        word, start = divmod((spot.lane + lane) * spot.bits, 64)
        match spot.place:
            case int(constant):
                return constant % 2**64
            case Memory(bytes(data), offset):
                return int.from_bytes(data[offset + 8 * word :][:8], "little")
            case Memory(_, offset):
                base = self._name(register_in(spot.place))
                return state.word(Address(base, None, 1, offset + 8 * word, 8))
        return field(state.registers[self._name(register_in(spot.place))][word], start, spot.bits)

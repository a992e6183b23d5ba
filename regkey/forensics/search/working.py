"""The forms of a working value: a number that a computation passes through.

A signature has hundreds of these. No program stores or sends one, so they are sought only in the
forms that arithmetic uses.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from .forms import (
    BIG_ENDIAN,
    LITTLE_ENDIAN,
    Form,
    Pattern,
    binary_limbs,
    hex_forms,
    limbs,
    montgomery_forms,
    montgomery_limbs,
    word_forms,
)
from .recodings import SAFEGCD_WIDTHS, negative_limbs, secret_bits, signed_limbs
from .secrets import Structured

LIBRARY_WIDTHS = 15, 21, 26, 28, 29, 30, 31, 51, 52, 56, 58, 60, 62, 63  # of limbs, in bits
COMMON_WIDTHS = 30, 52


@dataclass(frozen=True, repr=False)
class Working(Structured):
    """A working value that follows from an equation, though no known signer computes it."""

    number: int
    modulus: int = 0  # if the number is reduced, and so has a Montgomery form
    public: Sequence[int] = ()  # numbers whose leading bits it may share, which prove nothing
    widths: Sequence[int] = COMMON_WIDTHS
    only_whole: bool = False
    words: int = 1  # of 64 bits, that a hit needs unless it is in limbs

    def forms(self, secret: str) -> Iterator[Pattern]:
        telling = self.number % (1 << secret_bits(self.number, self.public))
        if telling.bit_length() > 56:
            for pattern in self._forms(secret, telling):
                pattern.if_decayed, pattern.only_whole = False, self.only_whole
                pattern.shortest *= self.words
                yield pattern

    def _forms(self, secret: str, telling: int) -> Iterator[Pattern]:
        yield Pattern(secret, BIG_ENDIAN, octets := octets_of(telling))
        yield Pattern(secret, LITTLE_ENDIAN, octets[::-1])
        for width in self.widths:
            yield limbs(secret, f"{width}-bit limbs", binary_limbs(telling, width), width, width)
        if self.modulus:
            yield from montgomery_forms(secret, self.number, self.modulus)


@dataclass(frozen=True, repr=False)
class Step(Working):
    """A working value that signers do compute, which is sought as any library would hold it."""

    widths: Sequence[int] = LIBRARY_WIDTHS

    def _forms(self, secret: str, telling: int) -> Iterator[Pattern]:
        yield from super()._forms(secret, telling)
        yield from hex_forms(secret, octets_of(telling))
        yield from word_forms(secret, octets_of(telling))
        if modulus := self.modulus:
            yield from montgomery_limbs(secret, self.number, modulus, (*self.widths, 32))
            yield from signed_limbs(secret, telling, SAFEGCD_WIDTHS)
            if telling == self.number:
                yield from negative_limbs(secret, telling, modulus)
            # What a Montgomery multiplication gives if neither factor was in Montgomery form.
            radix = 1 << -(-modulus.bit_length() // 64) * 64
            divided = Working(self.number * pow(radix, -1, modulus) % modulus, widths=())
            for pattern in divided.forms(secret):
                yield replace(pattern, form=Form(f"Montgomery-reduced, {pattern.form}"))


def octets_of(number: int) -> bytes:
    return number.to_bytes((number.bit_length() + 7) // 8)

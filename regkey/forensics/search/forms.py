"""The forms in which a secret may lie in memory."""

from array import array
from base64 import b64encode, urlsafe_b64encode
from collections.abc import Iterator
from dataclasses import dataclass, field
from decimal import Decimal
from itertools import accumulate, cycle, pairwise, takewhile

from .secrets import Role

TEXT_SIZES = {"base64": 11, "base64url": 11, "openssl -text": 23}
WIDTHS = range(4, 64)  # of limbs, in bits
DECIMAL_WIDTHS = range(1, 20)  # in digits
DOUBLE_WIDTHS = 8, *range(12, 54)


@dataclass(frozen=True)
class Pattern:
    """One form of one secret. Its `repr` shows only the names."""

    secret: str
    form: str
    data: bytes = field(repr=False)
    only_whole: bool = False
    role: Role = Role.VALUE

    @property
    def shortest_hit(self) -> int:
        """A hit is eight bytes of the secret, which as text are more characters."""
        if self.only_whole:
            return len(self.data)
        return 16 if "hex" in self.form else TEXT_SIZES.get(self.form, 8)


@dataclass(frozen=True)
class Text(Pattern):
    """Digits and letters, with any separators or escapes between them, narrow or wide."""

    characters: int = 20  # that tell 64 bits

    @property
    def shortest_hit(self) -> int:
        return self.characters


@dataclass(frozen=True)
class Limbs(Pattern):
    """Limbs in any words. `data` has them as 64-bit words, the least significant first."""

    width: int = 64  # the bits that a limb fills
    worth: int = 64  # the bits of the secret that it tells


def byte_forms(secret: str, value: bytes) -> Iterator[Pattern]:
    yield Pattern(secret, "big-endian", value)
    yield Pattern(secret, "little-endian", value[::-1])
    yield Pattern(secret, "hex", value.hex().encode())
    yield Pattern(secret, "upper-case hex", value.hex().upper().encode())
    # How a register dump prints what was loaded from these bytes.
    yield Pattern(secret, "little-endian hex", value[::-1].hex().encode())


def file_forms(secret: str, value: bytes) -> Iterator[Pattern]:
    """As in the text of a key file, where base64 may meet the value at any of three phases."""
    for phase in range(3):
        part = value[phase:]
        yield Pattern(secret, "base64", b64encode(part[: len(part) // 3 * 3]))
    yield Pattern(secret, "base64url", urlsafe_b64encode(value).rstrip(b"="))
    yield Pattern(secret, "openssl -text", value.hex(":").encode())


def text_forms(secret: str, value: bytes) -> Iterator[Pattern]:
    for plain in *byte_forms(secret, value), *file_forms(secret, value):
        if "hex" in plain.form or plain.form == "base64":
            yield Text(secret, plain.form, plain.data, characters=plain.shortest_hit)
    for order, octets in ("", value), ("little-endian ", value[::-1]):
        for form, style, numbers, characters in (
            ("decimal bytes", b"%d,", octets, 20),
            ("signed decimal bytes", b"%d,", array("b", octets), 20),
            ("decimal bytes", b"%03d,", octets, 24),
            ("octal bytes", b"%03o,", octets, 24),
            ("hex bytes", b"%x,", octets, 16),
            ("upper-case hex bytes", b"%X,", octets, 16),
        ):
            text = style * len(octets) % tuple(numbers)
            yield Text(secret, order + form, text, characters=characters)
    yield Text(secret, "escaped string", repr(value)[2:-1].encode(), characters=16)


def word_forms(secret: str, value: bytes) -> Iterator[Pattern]:
    """Limbs that fill their words, where the order of the words is not that of their bytes."""
    for code in "HIQ":
        size = array(code).itemsize
        words = array(code, bytes(-len(value) % size) + value)
        words.byteswap()
        yield Pattern(secret, f"{8 * size}-bit limbs, most significant first", words.tobytes())
        yield Pattern(secret, f"{8 * size}-bit limbs, big-endian words", words.tobytes()[::-1])


def binary_limbs(value: int, *widths: int) -> list[int]:
    """Least significant first, with each of `widths` in turn."""
    bits = f"{value:b}"
    ends = takewhile(len(bits).__gt__, accumulate(cycle(widths), initial=0))
    return [int(bits[-high : len(bits) - low], 2) for low, high in pairwise([*ends, len(bits)])]


def limbs(secret: str, form: str, values: list[int], width: int, worth: int) -> Limbs:
    return Limbs(secret, form, array("Q", values).tobytes(), width=width, worth=worth)


def doubles(secret: str, form: str, values: list[int], worth: int) -> Limbs:
    return Limbs(secret, f"{form} as doubles", array("d", values).tobytes(), worth=worth)


def number_forms(secret: str, value: int) -> Iterator[Pattern]:
    """As limbs and in decimal. Limbs that fill their words are in `word_forms`."""
    for width in WIDTHS:
        values = binary_limbs(value, width)
        yield limbs(secret, f"{width}-bit limbs", values, width, width)
        if width in DOUBLE_WIDTHS:
            yield doubles(secret, f"{width}-bit limbs", values, width)
    yield limbs(secret, "26/25-bit limbs", binary_limbs(value, 26, 25), 26, 25)

    digits = str(Decimal(value))  # an int refuses to have more than 4,300
    yield Text(secret, "decimal", digits.encode())
    for size in DECIMAL_WIDTHS:
        values = [int(digits[max(0, end - size) : end]) for end in range(len(digits), 0, -size)]
        form, width = f"base-10^{size} limbs", (10**size).bit_length()
        yield limbs(secret, form, values, width, width - 1)
        if width in DOUBLE_WIDTHS:
            yield doubles(secret, form, values, width - 1)


def library_forms(secret: str, value: bytes) -> Iterator[Pattern]:
    """What `byte_forms` leaves out, for a big-endian number. These take far longer to make."""
    yield from file_forms(secret, value)
    yield from word_forms(secret, value)
    yield from text_forms(secret, value)
    yield from number_forms(secret, int.from_bytes(value))


def montgomery_forms(secret: str, value: int, modulus: int) -> Iterator[Pattern]:
    size = (modulus.bit_length() + 63) // 64 * 8
    montgomery = (value << 8 * size) % modulus
    yield Pattern(secret, "Montgomery, big-endian", montgomery.to_bytes(size, "big"))
    yield Pattern(secret, "Montgomery, little-endian", montgomery.to_bytes(size, "little"))


def montgomery_limbs(secret: str, value: int, modulus: int) -> Iterator[Pattern]:
    """Montgomery's factor is the first power of the limbs' base that exceeds the modulus."""
    bits = modulus.bit_length()
    for width in range(13, 64):
        montgomery = (value << bits + -bits % width) % modulus
        form = f"Montgomery, {width}-bit limbs"
        if width % 16 or width == 48:
            yield limbs(secret, form, binary_limbs(montgomery, width), width, width)
        elif width == 32 and 0 < bits % 64 <= 32:
            yield Pattern(secret, form, montgomery.to_bytes((bits + 31) // 32 * 4, "little"))


def scalar_forms(
    secret: str, value: int, order: int, *, every_form: bool = False
) -> Iterator[Pattern]:
    yield from byte_forms(secret, value.to_bytes((order.bit_length() + 63) // 64 * 8))
    yield from montgomery_forms(secret, value, order)
    if every_form:
        yield from library_forms(secret, value.to_bytes((order.bit_length() + 7) // 8))
        yield from montgomery_limbs(secret, value, order)


def nonce_forms(secret: str, k: int, order: int, *, every_form: bool = False) -> Iterator[Pattern]:
    """The nonce k and its inverse, and the negative of each.

    A signer may have negated s, and then the nonce that a signature tells is n - k.
    """
    inverse = pow(k, -1, order)
    for name, value in (
        (secret, k),
        (f"n - {secret}", order - k),
        (f"1/{secret}", inverse),
        (f"n - 1/{secret}", order - inverse),
    ):
        yield from scalar_forms(name, value, order, every_form=every_form)

"""AES-SIV (RFC 5297) for one number. A blob is the 16-byte tag, then the ciphertext."""

from collections.abc import Sequence
from dataclasses import dataclass

from .abi import WIDE, Io, Verdict
from .aes import Aes256, Block, Cmac, double
from .machine import Routine
from .number import (
    REVERSE_BYTES,
    from_vectors,
    high_half,
    join,
    pieces,
    places,
    reverse,
    vectors,
    write,
)
from .operands import Number, Pair, Vector, constant

# Each item of associated data is a list of blocks.
Associated = Sequence[Sequence[Block]]


@dataclass(frozen=True)
class SivKey:
    mac: Vector
    ctr: Vector


def wrap(asm: Routine, key: SivKey, number: Number, associated: Associated, blob: Io) -> None:
    plaintext = reverse(asm, number)
    tag = s2v(asm, key, associated, plaintext)
    ciphertext = xor(asm, keystream(asm, key, tag), vectors(plaintext), "ciphertext")
    # Safe to publish: without the master key, both are indistinguishable from random bytes.
    asm.vmovdqu(asm.io(blob), tag.low)
    write(asm, asm.io(blob) + 16, ciphertext)


def unwrap(asm: Routine, key: SivKey, blob: Io, associated: Associated) -> Number:
    """The number in `blob`. Leaves the routine if the tag is wrong."""
    stream = keystream(asm, key, asm.xmm.vmovdqu(asm.io(blob), name="tag"))
    plaintext = xor(asm, stream, places(asm, asm.io(blob) + 16), "plaintext")
    require_equal(asm, s2v(asm, key, associated, plaintext), asm.io(blob), Verdict.BAD_TAG)
    return reverse(asm, plaintext)


def xor(asm: Routine, string: Number, others: Sequence[Block], name: str) -> Number:
    pairs = zip(pieces(asm, string), others, strict=True)
    return from_vectors(
        [unit.vpxor(vector, other, name=name) for (vector, unit, _), other in pairs]
    )


def require_equal(asm: Routine, a: Vector, b: Block, otherwise: Verdict) -> None:
    difference = asm.xmm.vpxor(a, b, name="difference")
    asm.vptest(difference.low, difference.low)
    asm.leave_if("nz", otherwise)


def s2v(asm: Routine, key: SivKey, associated: Associated, plaintext: Number) -> Vector:
    v, cmac = asm.xmm, Cmac(asm, key.mac)
    total = cmac.of_blocks(v.zero())
    for item in associated:
        total = v.vpxor(double(asm, total), cmac.of_blocks(*item))
    *first, last_two = reversed(vectors(plaintext))
    return cmac.of_blocks(*first, last_two, v.vpxor(high_half(asm, last_two), total))


def keystream(asm: Routine, key: SivKey, tag: Vector) -> Number:
    v, cipher = asm.xmm, Aes256(asm, key.ctr)

    def block(count: int) -> Vector:
        # The standard clears these two bits, so that counting never carries out of a word.
        first = v.vpand(tag, constant(*[0xFF] * 8, *[0x7F, 0xFF, 0xFF, 0xFF] * 2, bits=8))
        number = v.vpaddd(v.vpshufb(first, REVERSE_BYTES), constant(count, bits=128))
        return cipher.encrypt(v.vpshufb(number, REVERSE_BYTES))

    if asm.width == WIDE:
        return Pair(join(asm, block(1), block(2), "keystream"), block(0))
    return join(asm, block(0), block(1), "keystream")

"""AES-SIV (RFC 5297) for 32-byte secrets. A blob is the 16-byte tag, then the ciphertext."""

from collections.abc import Sequence
from dataclasses import dataclass

from .abi import Io, Verdict
from .aes import Aes256, Block, Cmac, double
from .machine import Routine
from .number import REVERSE_BYTES, high_half, join, reverse
from .operands import Vector, constant

# Each item of associated data is a list of blocks.
Associated = Sequence[Sequence[Block]]


@dataclass(frozen=True)
class SivKey:
    mac: Vector
    ctr: Vector


def wrap(asm: Routine, key: SivKey, number: Vector, associated: Associated, blob: Io) -> None:
    plaintext = reverse(asm, number)
    tag = s2v(asm, key, associated, plaintext)
    ciphertext = asm.ymm.vpxor(plaintext, keystream(asm, key, tag), name="ciphertext")
    # Safe to publish: without the master key, both are indistinguishable from random bytes.
    asm.vmovdqu(asm.io(blob), tag.low)
    asm.vmovdqu(asm.io(blob) + 16, ciphertext)


def unwrap(asm: Routine, key: SivKey, blob: Io, associated: Associated) -> Vector:
    """The number in `blob`. Leaves the routine if the tag is wrong."""
    tag = asm.xmm.vmovdqu(asm.io(blob), name="tag")
    plaintext = asm.ymm.vpxor(keystream(asm, key, tag), asm.io(blob) + 16, name="plaintext")
    require_equal(asm, s2v(asm, key, associated, plaintext), tag, Verdict.BAD_TAG)
    return reverse(asm, plaintext)


def require_equal(asm: Routine, a: Vector, b: Block, otherwise: Verdict) -> None:
    difference = asm.xmm.vpxor(a, b, name="difference")
    asm.vptest(difference.low, difference.low)
    asm.leave_if("nz", otherwise)


def s2v(asm: Routine, key: SivKey, associated: Associated, plaintext: Vector) -> Vector:
    v, cmac = asm.xmm, Cmac(asm, key.mac)
    total = cmac.of_blocks(v.zero())
    for item in associated:
        total = v.vpxor(double(asm, total), cmac.of_blocks(*item))
    return cmac.of_blocks(plaintext, v.vpxor(high_half(asm, plaintext), total))


def keystream(asm: Routine, key: SivKey, tag: Vector) -> Vector:
    v, cipher = asm.xmm, Aes256(asm, key.ctr)
    # The standard clears these two bits, so that counting never carries out of a word.
    first = v.vpand(tag, constant(*[0xFF] * 8, *[0x7F, 0xFF, 0xFF, 0xFF] * 2, bits=8))
    number = v.vpaddd(v.vpshufb(first, REVERSE_BYTES), constant(1, bits=128))
    second = v.vpshufb(number, REVERSE_BYTES)
    return join(asm, cipher.encrypt(first), cipher.encrypt(second), "keystream")

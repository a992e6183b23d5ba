"""AES-256 and CMAC in the 16 SSE registers. Round keys are made as they are used."""

from collections.abc import Callable

from .assembler import Assembler, At
from .layout import BLOCK

Key = tuple[str, str]

# All of these but STATE are scratch, as are eax and rcx.
STATE, EVEN, ODD, ROUND_CONSTANT, SPARE = (f"xmm{n}" for n in range(5))

ZERO = bytes(BLOCK)
REVERSE_BYTES = bytes(reversed(range(BLOCK)))


def encrypt(asm: Assembler, key: Key, block: str = STATE) -> None:
    def next_round_key(second_last: str, last: str, word: bytes, constant: str | bytes) -> None:
        for shift in 4, 8:
            asm.movdqa(SPARE, second_last)
            asm.pslldq(SPARE, shift)
            asm.pxor(second_last, SPARE)
        # With the last word in all four columns ShiftRows does nothing, so this is SubWord.
        asm.movdqa(SPARE, last)
        asm.pshufb(SPARE, 4 * word)
        asm.aesenclast(SPARE, constant)
        asm.pxor(second_last, SPARE)

    asm.movdqa(EVEN, key[0])
    asm.movdqa(ODD, key[1])
    asm.movdqa(ROUND_CONSTANT, 4 * b"\1\0\0\0")
    asm.pxor(block, EVEN)
    asm.mov("eax", 7)
    with asm.repeat_while("always") as last_round:
        asm.aesenc(block, ODD)
        next_round_key(EVEN, ODD, bytes([13, 14, 15, 12]), ROUND_CONSTANT)
        asm.dec("eax")
        asm.jz(last_round)
        asm.aesenc(block, EVEN)
        next_round_key(ODD, EVEN, bytes([12, 13, 14, 15]), ZERO)
        asm.pslld(ROUND_CONSTANT, 1)
    asm.aesenclast(block, EVEN)


def double(asm: Assembler, block: str) -> None:
    """Twice a big-endian block in GF(2^128)."""
    asm.clear(SPARE)
    asm.pcmpgtb(SPARE, block)
    asm.palignr(SPARE, SPARE, 1)
    asm.pand(SPARE, bytes([*[1] * 15, 0x87]))
    asm.paddb(block, block)
    asm.pxor(block, SPARE)


def cmac_subkey(asm: Assembler, key: Key, into: str, *, for_short_block: bool) -> None:
    asm.clear(into)
    encrypt(asm, key, into)
    for _ in range(1 + for_short_block):
        double(asm, into)


def mix_in(asm: Assembler, block: At, into: str = STATE) -> None:
    asm.movdqu(SPARE, block)
    asm.pxor(into, SPARE)


def chain(
    asm: Assembler, key: Key, start: At, size: int, mix: Callable[[At], None] | None = None
) -> None:
    """Run CBC-MAC from STATE over `size` bytes, but for the last block's encryption. Uses rsi.

    `mix` may stand in for the XOR of each block into STATE.
    """
    asm.lea("rsi", start)
    asm.mov("ecx", size // BLOCK)
    with asm.repeat_while("always") as done:
        (mix or (lambda block: mix_in(asm, block)))(At("rsi"))
        asm.add("rsi", BLOCK)
        asm.dec("ecx")
        asm.jz(done)
        encrypt(asm, key)

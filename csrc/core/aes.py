"""AES-256 and CMAC (SP 800-38B) on AES-NI. A block is the low half of a vector.

Only the 128-bit AES instructions are used: not every processor has the wide ones, and QEMU 7.2
computes them wrongly.
"""

from collections.abc import Iterable

from .machine import Routine
from .number import high_half, join
from .operands import Memory, Vector, constant

ROUNDS = 14

Block = Vector | Memory


class Aes256:
    """A key's 15 round keys, held two to a vector."""

    def __init__(self, asm: Routine, key: Vector) -> None:
        self._asm = asm
        self._pairs = [key]
        even, odd = key, high_half(asm, key)
        for pair in range(1, ROUNDS // 2):
            even = self._next_round_key(even, odd, round_constant=1 << pair - 1)
            odd = self._next_round_key(odd, even, round_constant=0)
            self._pairs.append(join(asm, even, odd, "round keys"))
        self._pairs.append(self._next_round_key(even, odd, round_constant=1 << ROUNDS // 2 - 1))

    def _next_round_key(self, second_last: Vector, last: Vector, round_constant: int) -> Vector:
        v = self._asm.xmm
        # With the last word in all four columns ShiftRows does nothing, so this is SubWord.
        last_word = (13, 14, 15, 12) if round_constant else (12, 13, 14, 15)
        word = v.vpshufb(last, constant(*last_word, bits=8))
        word = v.vaesenclast(word, constant(round_constant, bits=32))
        running = v.vpxor(second_last, v.vpslldq(second_last, 4))
        running = v.vpxor(running, v.vpslldq(running, 8))
        return v.vpxor(running, word, name="round key")

    def encrypt(self, block: Block) -> Vector:
        v = self._asm.xmm
        state = v.vpxor(self._pairs[0], block, name="AES state")
        for round_number in range(1, ROUNDS + 1):
            pair = self._pairs[round_number // 2]
            round_key = high_half(self._asm, pair) if round_number % 2 else pair
            step = v.vaesenclast if round_number == ROUNDS else v.vaesenc
            step(state, round_key, into=state)
        return state


def double(asm: Routine, block: Vector) -> Vector:
    """Twice a big-endian block in GF(2^128)."""
    v = asm.xmm
    top_bits = v.vpcmpgtb(v.zero(), block)
    carries = v.vpand(v.vpalignr(top_bits, top_bits, 1), constant(*[1] * 15, 0x87, bits=8))
    return v.vpxor(v.vpaddb(block, block), carries, name="doubled")


class Cmac:
    """CMAC under one key. A state is the chaining value after some whole blocks."""

    def __init__(self, asm: Routine, key: Vector) -> None:
        self._asm = asm
        self._cipher = Aes256(asm, key)
        self._subkey = double(asm, self._cipher.encrypt(asm.xmm.zero()))

    def absorb(self, blocks: Iterable[Block]) -> Vector:
        state = self._asm.xmm.zero()
        for block in blocks:
            state = self._cipher.encrypt(self._asm.xmm.vpxor(state, block))
        return state

    def of_blocks(self, *blocks: Block) -> Vector:
        """The MAC of a message of whole blocks."""
        state = self.absorb(blocks[:-1])
        return self._finish(self._asm.xmm.vpxor(state, blocks[-1]), self._subkey)

    def finish_short(self, state: Vector, tail: bytes) -> Vector:
        """The MAC of what `state` absorbed, followed by less than one block."""
        padded = Memory((tail + b"\x80").ljust(16, b"\0"))
        return self._finish(self._asm.xmm.vpxor(state, padded), double(self._asm, self._subkey))

    def _finish(self, last: Vector, subkey: Vector) -> Vector:
        return self._cipher.encrypt(self._asm.xmm.vpxor(last, subkey))

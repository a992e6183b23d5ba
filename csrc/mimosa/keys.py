"""The master key, and RSA keys under it. The constructions are those of core/master.py and siv.py.

Nothing here is stored but a wrapped key, and in the arena an authenticated key and its blind.
"""

from ..core.abi import HEADER_VERSION, Io, Kind, Verdict
from ..core.algorithms import RsaAlgorithm
from ..core.master import Purpose
from .aes import REVERSE_BYTES, SPARE, STATE, ZERO, chain, cmac_subkey, double, encrypt, mix_in
from .assembler import MASTER_POINTER, VECTORS, Assembler, At
from .layout import BLOCK, INPUT, KEY_PARTS, MODE, PUBLIC, WRAPPED, Arena, io, operand

MASTER, MAC, CTR = ("xmm5", "xmm6"), ("xmm7", "xmm8"), ("xmm9", "xmm10")
SUBKEY, PREFIX, TOTAL, COUNTER, STREAM = (f"xmm{n}" for n in range(11, 16))

ONE = (1).to_bytes(BLOCK, "little")


class Keys:
    """Proves the master key, and derives the wrapping key for the mode in the request's header."""

    def __init__(self, asm: Assembler, algorithm: RsaAlgorithm) -> None:
        self._asm, self._algorithm = asm, algorithm
        self._modulus_size = algorithm.bits // 8
        self._secret_size = KEY_PARTS * self._modulus_size // 2

        self._fetch_master()
        cmac_subkey(asm, MASTER, SUBKEY, for_short_block=True)
        asm.movdqa(PREFIX, Purpose.CHECK.value + bytes(5))
        encrypt(asm, MASTER, PREFIX)
        self._derive([STATE])
        self._require_state(io(asm, Io.CHECK.offset), Verdict.WRONG_MASTER)

        self._start_derivation(Purpose.WRAP, PREFIX)
        self._derive([*MAC, *CTR])

    def wrap(self) -> None:
        """WRAPPED = the key whose parts are INPUT."""
        asm = self._asm
        self._s2v(INPUT, is_encrypted=False)
        asm.movdqu(operand(asm, WRAPPED, "rdi"), STATE)  # safe to publish, as the rest: it is noise
        self._start_keystream()
        asm.lea("rsi", operand(asm, INPUT))
        with asm.until("rsi", At("rbx", INPUT + self._secret_size)):
            self._crypt(At("rsi"))
            asm.movdqu(At("rdi", WRAPPED + BLOCK), STREAM)
            asm.add("rsi", BLOCK)
            asm.add("rdi", BLOCK)

    def authenticate(self) -> None:
        """Leave unless PUBLIC, WRAPPED and the header belong together. It stores nothing."""
        self._s2v(WRAPPED + BLOCK, is_encrypted=True)
        self._require_state(operand(self._asm, WRAPPED), Verdict.BAD_TAG)

    def open_into(self, arena: Arena) -> None:
        """Decrypt twice, once for the tag and once to keep. Afterwards no register has a key."""
        asm = self._asm
        self.authenticate()
        self._start_keystream()
        asm.lea("rsi", At("rbx", WRAPPED + BLOCK))
        asm.lea("rdi", arena.q_inverse + self._secret_size)
        with asm.until("rdi", arena.q_inverse):
            self._crypt(At("rsi"))
            asm.pshufb(STREAM, REVERSE_BYTES)
            asm.add("rsi", BLOCK)
            asm.sub("rdi", BLOCK)
            asm.movdqa(At("rdi"), STREAM)
        self._derive_blind(arena)
        asm.clear(*VECTORS)

    def _derive_blind(self, arena: Arena) -> None:
        """It depends on the key, the input and SEED, so a repeated SEED helps nobody."""
        asm = self._asm
        cmac_subkey(asm, MASTER, SUBKEY, for_short_block=True)
        self._start_derivation(Purpose.BLIND, STATE)
        seed = io(asm, Io.SEED.offset, "rdi")
        context = (At("rbx", WRAPPED), BLOCK), (At("rbx", INPUT), self._modulus_size), (seed, 32)
        for start, size in context:
            chain(asm, MASTER, start, size)
            encrypt(asm, MASTER)
        asm.movdqa(PREFIX, STATE)
        self._start_output(arena.width // BLOCK)
        asm.lea("rdi", arena.blind)
        with asm.until("rdi", arena.blind + arena.width):
            self._next_output(STATE)
            asm.movdqa(At("rdi"), STATE)
            asm.add("rdi", BLOCK)

    def _fetch_master(self) -> None:
        asm, fetched = self._asm, self._asm.label("fetched")
        asm.mov("rax", MASTER_POINTER)
        asm.test("rax", "rax")
        with asm.unless("z"):
            asm.movdqu(MASTER[0], At("rax"))
            asm.movdqu(MASTER[1], At("rax", BLOCK))
            asm.jmp(fetched)
        for number in range(4):
            asm.mov("rax", f"dr{number}")
            asm.pinsrq(MASTER[number // 2], "rax", number % 2)
        asm.clear("rax")
        asm.place(fetched)

    def _start_derivation(self, purpose: Purpose, into: str) -> None:
        """All of the header is built in, but the mode."""
        header = bytes([HEADER_VERSION, Kind.KEY, self._algorithm.number, 0])
        self._asm.movdqa(into, purpose.value + b"\0" + header)
        self._asm.pinsrb(into, io(self._asm, MODE), BLOCK - 1)
        encrypt(self._asm, MASTER, into)

    def _start_output(self, blocks: int) -> None:
        last_block = (128 * blocks).to_bytes(4, "big") + bytes(4) + b"\x80"
        self._asm.movdqa(COUNTER, last_block.ljust(BLOCK, b"\0"))

    def _next_output(self, into: str) -> None:
        self._asm.paddb(COUNTER, (1).to_bytes(8, "big") + bytes(8))
        self._asm.movdqa(into, PREFIX)
        self._asm.pxor(into, COUNTER)
        self._asm.pxor(into, SUBKEY)
        encrypt(self._asm, MASTER, into)

    def _derive(self, registers: list[str]) -> None:
        self._start_output(len(registers))
        for register in registers:
            self._next_output(register)

    def _require_state(self, expected: At, otherwise: Verdict) -> None:
        mix_in(self._asm, expected)
        self._asm.ptest(STATE, STATE)
        self._asm.leave_if("nz", otherwise)

    def _s2v(self, text: int, *, is_encrypted: bool) -> None:
        """STATE = the tag of PUBLIC and a key's parts. Leaves the operands' address in rbx."""
        asm = self._asm

        def decrypt_and_mix(block: At) -> None:
            self._crypt(block)
            asm.pxor(STATE, STREAM)

        cmac_subkey(asm, MAC, SUBKEY, for_short_block=False)
        asm.movdqa(TOTAL, SUBKEY)
        encrypt(asm, MAC, TOTAL)
        double(asm, TOTAL)

        asm.movdqa(STATE, ZERO)
        chain(asm, MAC, operand(asm, PUBLIC, "rbx"), self._modulus_size + BLOCK)
        asm.pxor(STATE, SUBKEY)
        encrypt(asm, MAC)
        asm.pxor(TOTAL, STATE)

        asm.movdqa(STATE, ZERO)
        if is_encrypted:
            self._start_keystream()
        mix = decrypt_and_mix if is_encrypted else None
        chain(asm, MAC, At("rbx", text), self._secret_size, mix)
        asm.pxor(STATE, TOTAL)
        asm.pxor(STATE, SUBKEY)
        encrypt(asm, MAC)

    def _start_keystream(self) -> None:
        # The standard clears these two bits, so that counting never carries out of a word.
        self._asm.movdqu(COUNTER, At("rbx", WRAPPED))
        self._asm.pand(COUNTER, 8 * b"\xff" + 2 * b"\x7f\xff\xff\xff")
        self._asm.pshufb(COUNTER, REVERSE_BYTES)

    def _crypt(self, block: At) -> None:
        """STREAM = `block` XOR the next of the keystream."""
        asm = self._asm
        asm.movdqa(STREAM, COUNTER)
        asm.pshufb(STREAM, REVERSE_BYTES)
        asm.paddd(COUNTER, ONE)
        encrypt(asm, CTR, STREAM)
        asm.movdqu(SPARE, block)
        asm.pxor(STREAM, SPARE)

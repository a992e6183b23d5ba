"""The transaction around an RSA operation. Only a key whose mode is no-tsx goes without one.

The mode is also part of the wrapping key, so a key with a false label fails its tag.
"""

from ..core.abi import Mode, Verdict
from .assembler import ARENA, MASTER_POINTER, VECTORS, WORDS, Assembler, At
from .layout import ABORT_STATUS, ARENA_POINTER, BLOCK, MODE, Arena, io

PAGE = 4096
STARTED = -1
EXPLICIT = 1  # in an abort's status, whose top byte is then XABORT's


class Transaction:
    def __init__(self, asm: Assembler, arena: Arena) -> None:
        self._asm, self._arena = asm, arena
        asm.mov(ARENA, io(asm, ARENA_POINTER))
        asm.before_failing = self._fail

    def begin(self) -> None:
        """An abort restores the registers as they are here, so no secret may come before."""
        asm, inside = self._asm, self._asm.label("inside")
        self._test_mode()
        asm.je(inside)
        self._settle_faults()
        asm.mov("eax", STARTED)
        asm.xbegin(fallback := asm.label("fallback"))
        asm.place(fallback)
        asm.cmp("eax", STARTED)
        asm.je(inside)

        asm.mov(io(asm, ABORT_STATUS, "rcx"), "eax")
        asm.mov("ecx", "eax")
        asm.shr("eax", 24)
        asm.test("ecx", EXPLICIT)
        with asm.unless("nz"):
            asm.mov("eax", Verdict.ABORTED)
        asm.jmp(asm.leave)
        asm.place(inside)

    def wipe(self) -> None:
        asm = self._asm
        asm.clear("xmm0")
        asm.mov("rdi", ARENA)
        with asm.until("rdi", At(ARENA, self._arena.size)):
            asm.movdqa(At("rdi"), "xmm0")
            asm.add("rdi", BLOCK)

    def commit(self) -> None:
        """An interrupt may follow XEND at once, so the registers are cleared before it."""
        self._asm.clear(*VECTORS, *WORDS)
        self._test_mode()
        with self._asm.unless("e"):
            self._asm.xend()

    def _fail(self, verdict: Verdict) -> None:
        self._test_mode()
        with self._asm.unless("e"):
            self._asm.xabort(verdict)
        if verdict == Verdict.FAULT:  # the others come before the first store
            self.wipe()

    def _test_mode(self) -> None:
        self._asm.cmpb(io(self._asm, MODE), Mode.NO_TSX)

    def _settle_faults(self) -> None:
        """A fault inside only aborts, and is never served. So provoke them here."""
        asm = self._asm
        asm.lea("rsi", At(asm.start))
        asm.lea("rdi", At(asm.end, -1))
        with asm.repeat_while("b"):
            asm.mov("al", At("rsi"))
            asm.add("rsi", PAGE)
            asm.cmp("rsi", "rdi")
        asm.mov("al", At("rdi"))
        asm.mov("al", At(asm.data))
        asm.cmpq(MASTER_POINTER, 0)
        with asm.unless("ne"):
            asm.mov("rax", "dr7")  # a hypervisor may trap the first use of any debug register

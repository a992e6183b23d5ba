"""Arithmetic modulo a prime whose top bit is set, as a calculator with one accumulator, `total`.

R is 2 to the prime's bits. A number stays below R, which is less than twice the prime, so one
subtraction makes it canonical.
"""

from . import products
from .aes import REVERSE_BYTES
from .assembler import VECTORS, Assembler, At
from .layout import BLOCK, WINDOW, Arena


class Calculator:
    def __init__(self, asm: Assembler, arena: Arena) -> None:
        self._asm, self._arena = asm, arena
        self._one = arena.table  # in Montgomery form: any base's power 0

    def copy(self, to: At, source: At, numbers: int = 1) -> None:
        for offset in range(0, numbers * self._arena.width, BLOCK):
            self._asm.movdqa("xmm0", source + offset)
            self._asm.movdqa(to + offset, "xmm0")

    def copy_reversed(self, to: At, source: At) -> None:
        """Between the arena and a request: a number as long as the modulus."""
        size = 2 * self._arena.width
        for offset in range(0, size, BLOCK):
            self._asm.movdqu("xmm0", source + offset)
            self._asm.pshufb("xmm0", REVERSE_BYTES)
            self._asm.movdqu(to + (size - BLOCK - offset), "xmm0")

    def load(self, source: At) -> None:
        self.copy(self._arena.total, source)

    def store(self, to: At) -> None:
        self.copy(to, self._arena.total)

    def use_prime(self, prime: At) -> None:
        self.copy(self._arena.prime, prime)
        self._asm.call(self._find_constants)

    def times(self, factor: At) -> None:
        """total = total · factor / R."""
        self.copy(self._arena.other, factor)
        self._asm.call(self._multiply)

    def times_plus(self, factor: At, addend: At) -> None:
        """product = total · factor + addend, over the integers."""
        self.copy(self._arena.other, factor)
        self.copy(self._arena.product, addend)
        self._asm.call(self._multiply_add)

    def minus(self, number: At) -> None:
        """Both must be canonical, or `number` the prime. The result is canonical."""
        asm, arena = self._asm, self._arena
        self._limbwise("sbb", arena.total, number)
        asm.sbb("rdx", "rdx")
        asm.neg("rdx")
        products.add_prime_times_rdx(asm, arena, arena.total)

    def make_canonical(self) -> None:
        self._asm.call(self._subtract_prime)

    def enter_montgomery_form(self) -> None:
        """total = product · R."""
        self._asm.call(self._lift)

    def leave_montgomery_form(self) -> None:
        """total = total / R, canonical."""
        self.store(self._arena.product)
        self._zero(self._arena.product + self._arena.width)
        self._asm.call(self._reduce)
        self.make_canonical()

    def to_public_power(self, exponent: str | int) -> None:
        """The time depends on the exponent, which is at least 1."""
        self._asm.movq(self._arena.public_exponent, exponent)
        self._asm.call(self._square_and_multiply)

    def to_secret_power(self) -> None:
        """total = total^exponent, by fixed windows. The whole table is read for each."""
        asm, arena = self._asm, self._arena
        self.store(arena.other)
        self.load(self._one)
        asm.movq(arena.position, 0)
        with asm.repeat_while("ne"):
            asm.call(self._multiply)
            asm.addq(arena.position, arena.width)
            asm.lea("rdi", arena.table)
            asm.add("rdi", arena.position)
            self.store(At("rdi"))
            asm.cmpq(arena.position, (2**WINDOW - 1) * arena.width)

        self.load(self._one)
        asm.movq(arena.position, 8 * arena.width - WINDOW)
        with asm.repeat_while("ns"):
            asm.movq(arena.steps, WINDOW)
            with asm.repeat_while("nz"):
                asm.call(self._square)
                asm.decq(arena.steps)
            self._select_power()
            asm.call(self._multiply)
            asm.subq(arena.position, WINDOW)

    def _select_power(self) -> None:
        """other = the table's entry for the exponent's bits from `position` up."""
        asm, arena = self._asm, self._arena
        wanted, current, mask, part, *sums = VECTORS
        asm.mov("rcx", arena.position)
        asm.mov("rsi", "rcx")
        asm.shr("rsi", 3)
        asm.add("rsi", arena.exponent.base)
        asm.movzbl("eax", At("rsi", arena.exponent.offset))
        asm.and_("ecx", 7)
        asm.shrx("eax", "eax", "ecx")
        asm.and_("eax", 2**WINDOW - 1)
        asm.movd(wanted, "eax")
        asm.pshufd(wanted, wanted, 0)

        for start in range(0, arena.width, len(sums) * BLOCK):
            lanes = list(zip(sums, range(start, arena.width, BLOCK), strict=False))
            asm.clear(current, *(lane for lane, _ in lanes))
            asm.lea("rsi", arena.table)
            with asm.until("rsi", arena.table + (arena.width << WINDOW)):
                asm.movdqa(mask, current)
                asm.pcmpeqd(mask, wanted)
                for lane, offset in lanes:
                    asm.movdqa(part, At("rsi", offset))
                    asm.pand(part, mask)
                    asm.por(lane, part)
                asm.paddd(current, 4 * b"\1\0\0\0")
                asm.add("rsi", arena.width)
            for lane, offset in lanes:
                asm.movdqa(arena.other + offset, lane)

    def _find_constants(self) -> None:
        asm, arena = self._asm, self._arena
        # An odd number is its own inverse modulo 8, and each of Newton's steps doubles the bits.
        asm.mov("rbx", arena.prime)
        for _ in range(5):
            asm.mov("rax", arena.prime)
            asm.imul("rax", "rbx")
            asm.neg("rax")
            asm.add("rax", 2)
            asm.imul("rbx", "rax")
        asm.neg("rbx")
        asm.mov(arena.factor, "rbx")

        # In Montgomery form, 1 is R - prime, and R is 2 to the power of its bits.
        self._zero(self._one)
        self._limbwise("sbb", self._one, arena.prime)
        self.load(self._one)
        self._limbwise("adc", arena.total, self._one)
        self.to_public_power(8 * arena.width)
        self.store(arena.r_squared)

    def _square_and_multiply(self) -> None:
        asm, arena = self._asm, self._arena
        self.store(arena.other)
        asm.mov("rax", arena.public_exponent)
        asm.or_("rax", 1)
        asm.bsr("rax", "rax")
        asm.mov(arena.position, "rax")
        with asm.repeat_while("always") as done:
            asm.decq(arena.position)
            asm.js(done)
            asm.call(self._square)
            asm.mov("rax", arena.public_exponent)
            asm.mov("rcx", arena.position)
            asm.bt("rax", "rcx")
            with asm.unless("nc"):
                asm.call(self._multiply)

    def _lift(self) -> None:
        self._asm.call(self._reduce)
        self.times(self._arena.r_squared)
        self._asm.call(self._multiply)

    def _subtract_prime(self) -> None:
        self.minus(self._arena.prime)

    def _multiply(self) -> None:
        self._zero(self._arena.product)
        self._asm.call(self._multiply_add)
        self._asm.call(self._reduce)

    def _square(self) -> None:
        self._zero(self._arena.product)
        products.square(self._asm, self._arena)
        self._asm.call(self._reduce)

    def _multiply_add(self) -> None:
        products.multiply_add(self._asm, self._arena)

    def _reduce(self) -> None:
        products.reduce(self._asm, self._arena)

    def _zero(self, number: At) -> None:
        self._asm.clear("xmm0")
        for offset in range(0, self._arena.width, BLOCK):
            self._asm.movdqa(number + offset, "xmm0")

    def _limbwise(self, opcode: str, to: At, number: At) -> None:
        self._asm.clc()
        for offset in range(0, self._arena.width, 8):
            self._asm.mov("rax", number + offset)
            self._asm.emit(opcode, to + offset, "rax")

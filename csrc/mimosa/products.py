"""Products, squares and Montgomery's reduction of numbers in the arena.

All three work in strips. A strip multiplies eight limbs by any number of others, one row for each,
while a window of eight registers slides up the sum. After eight rows they are back in their order.
"""

from .aes import ZERO
from .assembler import ARENA, Assembler, At
from .layout import Arena

WINDOW = tuple(f"r{n}" for n in range(8, 16))
LOW, HIGH = "rax", "rbx"
EIGHT, ROWS, SUM = "rcx", "rsi", "rdi"  # point to a strip's two factors, and to its sum
STRIP = 64


def row(asm: Assembler, index: int, limbs: int = 8, *, adds_to_sum: bool = True) -> None:
    """window += rdx · the first `limbs` of EIGHT, and then it slides up by one limb."""
    window = WINDOW[index:] + WINDOW[:index]
    top = window[limbs % 8]
    asm.clear(LOW)
    if adds_to_sum:
        asm.adox(window[0], At(SUM, 8 * index))
    for place in range(limbs):
        is_last = place == limbs - 1
        asm.mulx(top if is_last else HIGH, LOW, At(EIGHT, 8 * place))
        asm.adcx(window[place], LOW)
        if place == 0 and adds_to_sum:
            asm.mov(At(SUM, 8 * index), window[0])
        asm.adox(*((top, ZERO) if is_last else (window[place + 1], HIGH)))
    asm.adcx(top, ZERO)
    if limbs < 8:
        asm.clear(window[0])


def rows_until(asm: Assembler, end: At) -> None:
    with asm.until(ROWS, end):
        for index in range(8):
            asm.mov("rdx", At(ROWS, 8 * index))
            row(asm, index)
        asm.add(ROWS, STRIP)
        asm.add(SUM, STRIP)


def store_window(asm: Assembler) -> None:
    for index, register in enumerate(WINDOW):
        asm.mov(At(SUM, 8 * index), register)


def multiply_add(asm: Assembler, arena: Arena) -> None:
    """product = total · other + the lower half of product."""
    asm.lea(EIGHT, arena.other)
    asm.lea(SUM, arena.product)
    with asm.until(EIGHT, arena.other + arena.width):
        asm.lea(ROWS, arena.total)
        asm.clear(*WINDOW)
        rows_until(asm, arena.total + arena.width)
        store_window(asm)
        asm.sub(SUM, arena.width - STRIP)
        asm.add(EIGHT, STRIP)


def square(asm: Assembler, arena: Arena) -> None:
    """product = total². The lower half of product must be zero."""
    end = arena.total + arena.width

    # The products of two different limbs.
    asm.lea(EIGHT, arena.total)
    with asm.until(EIGHT, end):
        asm.lea(SUM, At(EIGHT, arena.product.offset - 2 * arena.total.offset))
        asm.add(SUM, EIGHT)
        asm.sub(SUM, ARENA)
        asm.clear(*WINDOW)
        for index in range(1, 8):
            asm.mov("rdx", At(EIGHT, 8 * index))
            row(asm, index, limbs=index)
        asm.lea(ROWS, At(EIGHT, STRIP))
        asm.add(SUM, STRIP)
        asm.lea(LOW, end)
        asm.cmp(ROWS, LOW)
        with asm.unless("e"):
            rows_until(asm, end)
        store_window(asm)
        asm.add(EIGHT, STRIP)

    # Twice those, and each limb's square.
    asm.clear(LOW)
    for offset in range(0, arena.width, 8):
        asm.mov("rdx", arena.total + offset)
        asm.mulx(HIGH, LOW, "rdx")
        for place, part in (2 * offset, LOW), (2 * offset + 8, HIGH):
            asm.mov("r8", arena.product + place)
            asm.adcx("r8", "r8")
            asm.adox("r8", part)
            asm.mov(arena.product + place, "r8")


def reduce(asm: Assembler, arena: Arena) -> None:
    """total = product / R modulo the prime. It is below R, but not always below the prime."""
    upper_half = arena.product + arena.width
    asm.movq(arena.carry, 0)
    asm.lea(SUM, arena.product)
    with asm.until(SUM, upper_half):
        # Find the multiple of the prime that clears eight limbs, adding its first rows meanwhile.
        for index, register in enumerate(WINDOW):
            asm.mov(register, At(SUM, 8 * index))
        asm.lea(EIGHT, arena.prime)
        for index, register in enumerate(WINDOW):
            asm.mov("rdx", arena.factor)
            asm.imul("rdx", register)
            asm.mov(arena.quotient + 8 * index, "rdx")
            row(asm, index, adds_to_sum=False)
        asm.add(SUM, STRIP)
        if arena.width > STRIP:
            asm.lea(EIGHT, arena.quotient)
            asm.lea(ROWS, arena.prime + STRIP)
            rows_until(asm, arena.prime + arena.width)

        asm.mov("rdx", arena.carry)
        asm.neg("rdx")
        for index, register in enumerate(WINDOW):
            asm.adc(register, At(SUM, 8 * index))
        store_window(asm)
        asm.sbb("rdx", "rdx")
        asm.neg("rdx")
        asm.mov(arena.carry, "rdx")
        asm.sub(SUM, arena.width - STRIP)
    add_prime_times_rdx(asm, arena, upper_half, "sbb")


def add_prime_times_rdx(asm: Assembler, arena: Arena, to: At, opcode: str = "adc") -> None:
    """total = to + prime · rdx, or with "sbb" minus that. rdx is 0 or 1; mulx keeps the flags."""
    asm.clc()
    for offset in range(0, arena.width, 8):
        asm.mulx(HIGH, LOW, arena.prime + offset)
        asm.mov(HIGH, to + offset)
        asm.emit(opcode, HIGH, LOW)
        asm.mov(arena.total + offset, HIGH)

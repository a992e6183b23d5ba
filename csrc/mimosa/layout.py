"""Where things lie: in a request, and in the arena. routines.py declares the former in C."""

from ..core.abi import IO_SIZE, Io
from ..core.algorithms import RSA_ALGORITHMS
from .assembler import ARENA, IO_POINTER, STACK_SIZE, Assembler, At

BLOCK = 16
KEY_PARTS = 5  # p, q, d mod (p - 1), d mod (q - 1) and 1/q mod p, each as long as a prime
WINDOW = 4  # bits of the exponent for each multiplication

MODULUS_MAX = max(algorithm.bits for algorithm in RSA_ALGORITHMS) // 8
SECRET_MAX = KEY_PARTS * MODULUS_MAX // 2

# The offsets in `struct rk_rsa_operands`. Numbers are big-endian, and start where their field does.
PUBLIC = 0  # n, then e in one block
WRAPPED = PUBLIC + MODULUS_MAX + BLOCK
INPUT = WRAPPED + BLOCK + SECRET_MAX
OUTPUT = INPUT + SECRET_MAX

# The offsets in `struct rk_rsa_io`, which starts with the core's own.
OPERANDS_POINTER = (IO_SIZE + 7) // 8 * 8
ARENA_POINTER = OPERANDS_POINTER + 8
ABORT_STATUS = ARENA_POINTER + 8
MODE = Io.HEADER.offset + 3


def io(asm: Assembler, offset: int, through: str = "rax") -> At:
    asm.mov(through, IO_POINTER)
    return At(through, offset)


def operand(asm: Assembler, offset: int, through: str = "rax") -> At:
    asm.mov(through, io(asm, OPERANDS_POINTER, through))
    return At(through, offset)


class Arena:
    """All the memory that holds secrets. Numbers are little-endian, and start on a cache line."""

    def __init__(self, bits: int) -> None:
        self.width = width = bits // 16  # of a prime, in bytes
        self.size = STACK_SIZE

        self.factor, self.carry = self._take(8), self._take(8)  # -1/prime mod 2^64; of a reduction
        self.public_exponent, self.position, self.steps = (self._take(8) for _ in range(3))
        self.size = 64
        self.quotient = self._take(64)  # eight limbs of the multiple of the prime that reduces

        # Reversing the wrapped bytes also reverses the order of the parts.
        self.q_inverse, self.dq, self.dp, self.q, self.p = (
            self._take(width) for _ in range(KEY_PARTS)
        )
        self.blind = self._take(width)
        self.prime, self.exponent, self.r_squared = (self._take(width) for _ in range(3))
        self.total, self.other, self.kept, self.half = (self._take(width) for _ in range(4))
        self.product = self._take(2 * width)
        self.table = self._take(width << WINDOW)
        self.result = self.table + width  # once the powers are done with; the first entry stays

    def _take(self, size: int) -> At:
        self.size += size
        return At(ARENA, self.size - size)


ARENA_SIZE = Arena(8 * MODULUS_MAX).size

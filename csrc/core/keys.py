"""The routines that make, import and check keys, and how the other routines open them."""

from collections.abc import Sequence

from . import montgomery
from .abi import Io, Kind, Mode, Verdict, header
from .aes import Block
from .algorithms import Algorithm
from .divide import divide
from .field import Element, Field
from .machine import Routine
from .master import Header, MasterKey, Purpose
from .number import load, publish
from .operands import Memory
from .points import multiply_generator
from .siv import SivKey, unwrap, wrap


def check_value(asm: Routine) -> None:
    """CHECK = the master key's check value. For whoever makes or unlocks a vault."""
    value = MasterKey(asm).check_value()
    asm.vmovdqu(asm.io(Io.CHECK), value.low)  # safe to publish: a KDF output with no other use


def generate(asm: Routine, algorithm: Algorithm) -> None:
    """POINT, WRAPPED = a new key, derived from HEADER and SEED."""
    d = new_scalar(asm, algorithm, Purpose.KEY, Io.HEADER, asm.io_blocks(Io.SEED))
    publish_key(asm, algorithm, d)


def import_key(asm: Routine, algorithm: Algorithm) -> None:
    """POINT, WRAPPED = the key whose d is SCALAR, under HEADER."""
    publish_key(asm, algorithm, load_scalar(Field(asm, algorithm.curve.n), Io.SCALAR))


def check_key(asm: Routine, algorithm: Algorithm) -> None:
    """Succeed if HEADER, POINT and WRAPPED belong together and to this master key."""
    open_key(Field(asm, algorithm.curve.n), MasterKey.proven(asm).wrapping_key(Io.HEADER))


def new_k1(asm: Routine, algorithm: Algorithm) -> None:
    """K1_POINT, K1_WRAPPED = a k1 derived from SEED, usable only with the key in WRAPPED."""
    label = header(Kind.K1, algorithm.number, Mode.SPLIT)
    k1 = new_scalar(asm, algorithm, Purpose.K1, label, [key_tag(asm), *asm.io_blocks(Io.SEED)])
    publish_point(asm, algorithm, k1, Io.K1_POINT)
    wrapping_key = MasterKey.proven(asm).wrapping_key(label)
    wrap(asm, wrapping_key, k1.vector, k1_associated(asm), Io.K1_WRAPPED)


def open_key(order: Field, wrapping_key: SivKey) -> Element:
    asm = order.asm
    d = unwrap(asm, wrapping_key, Io.WRAPPED, [asm.io_blocks(Io.POINT)])
    return Element(order, d).named("d")


def open_k1(order: Field, wrapping_key: SivKey) -> Element:
    k1 = unwrap(order.asm, wrapping_key, Io.K1_WRAPPED, k1_associated(order.asm))
    return Element(order, k1).named("k1")


def key_tag(asm: Routine) -> Memory:
    return asm.io(Io.WRAPPED)


def k1_associated(asm: Routine) -> list[list[Memory]]:
    return [asm.io_blocks(Io.K1_POINT), [key_tag(asm)]]


def load_scalar(order: Field, source: Io) -> Element:
    """Read a number, and leave the routine unless it is in [1, n - 1]."""
    asm = order.asm
    number = load(asm, asm.io(source), source.name.lower())
    asm.leave_if(montgomery.is_outside(asm, number, order.modulus), Verdict.BAD_SCALAR)
    return Element(order, number)


def new_scalar(
    asm: Routine, algorithm: Algorithm, purpose: Purpose, label: Header, context: Sequence[Block]
) -> Element:
    scalar = MasterKey.proven(asm).scalar(Field(asm, algorithm.curve.n), purpose, label, context)
    asm.leave_if(montgomery.is_zero(asm, scalar.vector), Verdict.RETRY)
    return scalar


def publish_key(asm: Routine, algorithm: Algorithm, d: Element) -> None:
    publish_point(asm, algorithm, d, Io.POINT)
    # The division had no registers to spare, so the master key is fetched and proven only now.
    wrapping_key = MasterKey.proven(asm).wrapping_key(Io.HEADER)
    wrap(asm, wrapping_key, d.vector, [asm.io_blocks(Io.POINT)], Io.WRAPPED)


def publish_point(asm: Routine, algorithm: Algorithm, scalar: Element, destination: Io) -> None:
    point = multiply_generator(algorithm.curve, scalar)
    x, y = divide((point.x, point.zz), (point.y, point.zzz), keep=[scalar])
    # Safe to publish: in affine form, this is a public key and no more.
    publish(asm, asm.io(destination), x.vector)
    publish(asm, asm.io(destination) + 32, y.vector)

"""ECDSA signing: r = x(k·G) mod n and s = (e + r·d)/k mod n."""

from . import montgomery
from .abi import Io, Kind, Mode, Verdict, header
from .algorithms import Algorithm
from .divide import divide
from .field import Element, Field, R
from .keys import key_tag, load_scalar, open_k1, open_key
from .machine import Routine
from .master import MasterKey, Purpose
from .number import load, publish
from .points import multiply_generator


def sign_sealed(asm: Routine, algorithm: Algorithm) -> None:
    """R, S = the signature of DIGEST by the sealed key in POINT and WRAPPED.

    The nonce depends on the key, the digest and SEED, so even a repeated SEED never gives two
    different signatures with one nonce.
    """
    order = Field(asm, algorithm.curve.n)
    label = header(Kind.KEY, algorithm.number, Mode.SEALED)

    master = MasterKey.proven(asm)
    context = [key_tag(asm), *asm.io_blocks(Io.DIGEST), *asm.io_blocks(Io.SEED)]
    k = master.scalar(order, Purpose.NONCE, label, context).named("k")
    d = open_key(order, master.wrapping_key(label))

    point = multiply_generator(algorithm.curve, k)
    x, k_inverse = divide((point.x, point.zz), (order.variable("one", R), k), keep=[d])
    r = order.reduce(x.vector).named("r")
    asm.leave_if(montgomery.is_zero(asm, r.vector), Verdict.RETRY)
    publish_s(asm, r, d, k_inverse)
    publish(asm, asm.io(Io.R), r.vector)  # safe to publish: the other half of the signature


def sign_split(asm: Routine, algorithm: Algorithm) -> None:
    """S for DIGEST and R, with k = k1 + k2: steps 7 to 10 of the RegKey paper's Algorithm 2.

    k2 is in SCALAR. Whoever may call this twice with one k2 can compute d.
    """
    order = Field(asm, algorithm.curve.n)

    master = MasterKey.proven(asm)
    for_d = master.wrapping_key(header(Kind.KEY, algorithm.number, Mode.SPLIT))
    for_k1 = master.wrapping_key(header(Kind.K1, algorithm.number, Mode.SPLIT))
    d, k1 = open_key(order, for_d), open_k1(order, for_k1)

    k = (k1 + load_scalar(order, Io.SCALAR)).named("k")
    inversion = order.variable("one", R), k
    k_inverse, _ = divide(inversion, inversion, keep=[d])
    publish_s(asm, load_scalar(order, Io.R), d, k_inverse)


def publish_s(asm: Routine, r: Element, d: Element, k_inverse: Element) -> None:
    """S = (e + r·d)/k, given 1/k in Montgomery form."""
    e = d.field.reduce(load(asm, asm.io(Io.DIGEST), "e"))
    s = ((r.times_r() * d + e) * k_inverse).named("s")
    # With s = 0, r alone would give d = -e/r, so nothing is published before this test.
    asm.leave_if(montgomery.is_zero(asm, s.vector), Verdict.RETRY)
    publish(asm, asm.io(Io.S), s.vector)  # safe to publish: half of the signature

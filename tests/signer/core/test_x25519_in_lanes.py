"""X25519's exchange on IFMA, against the AVX2 routine and other libraries, and under faults."""

import ctypes
import ctypes.util
from itertools import chain, islice, product
from random import Random

import pytest

from csrc.core.abi import GROUP, Io, Verdict
from csrc.core.arith.curve25519.lanes import Residues
from csrc.core.asm.operands import Refused, wide_constant
from csrc.core.asm.render import render
from csrc.core.asm.routine import Routine
from csrc.core.asm.target import AVX512
from csrc.core.routines import build
from tests.support.processor import needs_ifma
from verification.audit.broken import with_flaw
from verification.audit.cases import case
from verification.audit.core import Core, assemble, key_fields, pack_io
from verification.audit.damage import flipped
from verification.model.model import Master
from verification.model.model_25519 import LOW_ORDER, Key, P, little

ON_AVX2, ON_IFMA = "rk_core_x25519_exchange", "rk_core_x25519_exchange_ifma"
MASTER = Master(bytes(range(32)))


def edgy(random):
    """32 bytes whose limbs, of 51 or 64 bits, are mostly empty or full."""
    bits = random.choice((51, 64))
    limbs = (random.choice((0, 1, 2**bits - 1, random.getrandbits(bits))) for _ in range(6))
    return little(sum(limb << bits * at for at, limb in enumerate(limbs)) % 2**256)


def inputs(random):
    """Private keys and peers without end: first the extremes, then edgy and random ones in turn."""
    near = (0, 2**51, 2**102, 2**153, 2**204, P, 2**255, 2**255 + P, 2**256)
    peers = [*LOW_ORDER, *((edge + by) % 2**256 for edge in near for by in range(-3, 4)), 9]
    extremes = product((bytes(32), b"\xff" * 32, b"\x55" * 32), map(little, peers))

    def others():
        while True:
            yield from product(*((edgy(random), random.randbytes(32)) for _ in range(2)))

    return chain(extremes, others())


@needs_ifma
@pytest.mark.parametrize("count", [400, pytest.param(100_000, marks=pytest.mark.exhaustive)])
def test_the_avx2_routine_libsodium_and_openssl_agree(count):
    if not (name := ctypes.util.find_library("sodium")):
        pytest.skip("needs libsodium")
    (sodium := ctypes.CDLL(name)).sodium_init()
    core, theirs, refused = Core(), ctypes.create_string_buffer(32), 0
    for private, peer in islice(inputs(Random(count)), count):
        key = Key("x25519", private)
        fields = key_fields(MASTER, key.wrap(MASTER)) | {Io.OTHER_POINT: peer}
        verdict, io = core.call(ON_IFMA, MASTER.key, fields)
        assert (verdict, io) == core.call(ON_AVX2, MASTER.key, fields)
        if sodium.crypto_scalarmult_curve25519(theirs, private, peer) == 0:
            assert verdict == Verdict.OK
            assert io[Io.S] == theirs.raw == key.exchange(peer)
        else:
            assert (verdict, io[Io.S]) == (Verdict.BAD_PEER, bytes(32))
            refused += 1
    assert 3 * len(LOW_ORDER) <= refused < count / 4


@needs_ifma
@pytest.mark.slow
@pytest.mark.sample("0", "7")
@pytest.mark.parametrize("lane", [0, *range(3, GROUP)])  # the ladder never reads lanes 1 and 2
def test_a_flipped_bit_in_the_ladder_releases_nothing(tmp_path, lane):
    def flip(asm, limb):
        asm.zmm.vpxor(limb, wide_constant(*(4 * (at == lane) for at in range(GROUP))), into=limb)

    library = assemble(render([with_flaw(flip, "state", build(ON_IFMA))]), tmp_path)
    known = case(ON_IFMA, Random(lane))
    verdict, io = Core(library).call(ON_IFMA, known.master, known.inputs)
    assert (verdict, io[Io.S]) == (Verdict.OFF_CURVE, bytes(32))


@needs_ifma
@pytest.mark.slow
@pytest.mark.parametrize("stride", [37, pytest.param(1, marks=pytest.mark.exhaustive)])
def test_a_flipped_bit_in_a_constant_releases_nothing_wrong(tmp_path, stride):
    """The constants include the orders of the lanes, which could otherwise choose another point."""
    core, verdicts = Core(assemble(render([build(ON_IFMA)]), tmp_path)), set()
    start, end = core.address("rk_tables"), core.address("rk_tables_digest")
    known = case(ON_IFMA, Random(stride))
    for bit in range(8 * start, 8 * end, stride):
        with flipped(bit // 8, bytes([1 << bit % 8])):
            verdict, io = core.call(ON_IFMA, known.master, known.inputs)
        verdicts.add(verdict)
        assert pack_io(io) == pack_io(known.inputs | ({} if verdict else known.outputs))
    assert {Verdict.OK, Verdict.OFF_CURVE} <= verdicts


@pytest.mark.parametrize(
    ("formula", "cause"),
    [
        (lambda x: x * x * x, "before its carries have moved"),
        (lambda x: -(-(x * x) + x) + x, "a limb may have 65 bits"),
        (lambda x: x.renew(x * x), "a loop's limbs may grow"),
        (lambda x: x.times(2**24), "too large"),
    ],
)
def test_the_generator_refuses_limbs_that_may_overflow(formula, cause):
    with pytest.raises(Refused, match=cause):
        formula(Residues.small(Routine("example", target=AVX512), 1))

"""The generated arithmetic against Python's integers, with inputs that favour carries."""

import pytest
from cryptography.hazmat.primitives.asymmetric import ec
from hypothesis import given, settings
from hypothesis import strategies as st

from attacks.harness.core import Core, assemble
from csrc.core.abi import Io, Verdict
from csrc.core.curves import P256, Curve
from csrc.core.divide import divide
from csrc.core.field import Element, Field, R
from csrc.core.keys import load_scalar
from csrc.core.machine import Routine
from csrc.core.number import load, publish
from csrc.core.points import multiply_generator
from csrc.core.render import render

SECP256K1 = Curve(
    name="secp256k1",
    p=2**256 - 2**32 - 977,
    a=0,
    n=0xFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFEBAAEDCE6AF48A03BBFD25E8CD0364141,
    generator=(
        0x79BE667EF9DCBBAC55A06295CE870B07029BFCDB2DCE28D959F2815B16F81798,
        0x483ADA7726A3C4655DA4FBFC0E1108A8FD17B448A68554199C47D08FFB10D4B8,
    ),
)
CURVES = {"p256": (P256, ec.SECP256R1()), "k256": (SECP256K1, ec.SECP256K1())}
MODULI = {
    "p256_p": P256.p,
    "p256_n": P256.n,
    "k256_p": SECP256K1.p,
    "k256_n": SECP256K1.n,
    "smallest": 2**255 + 95,
    "largest": 2**256 - 189,
}

# Each operation in the generator, and in Python. The last two take any 256-bit numbers.
OPERATIONS = {
    "add": (lambda a, b: a + b, lambda a, b, m: a + b),
    "double": (lambda a, b: a + a, lambda a, b, m: 2 * a),
    "subtract": (lambda a, b: a - b, lambda a, b, m: a - b),
    "multiply": (lambda a, b: a * b, lambda a, b, m: a * b * pow(R, -1, m)),
    "square": (lambda a, b: a * a, lambda a, b, m: a * a * pow(R, -1, m)),
    "negate": (
        lambda a, b: a.negated_if(b.vector, bit=130, equals=1),
        lambda a, b, m: -a if b >> 130 & 1 else a,
    ),
    "divide": (
        lambda a, b: divide((a, b), (b, a))[0],
        lambda a, b, m: b and a * pow(b, -1, m),
    ),
    "divide_upper": (
        lambda a, b: divide((b, a), (a, b), keep=[a])[1] + a,
        lambda a, b, m: (b and a * pow(b, -1, m)) + a,
    ),
    "reduce": (lambda a, b: a.field.reduce(a.vector), lambda a, b, m: a),
    "reduce_wide": (
        lambda a, b: a.field.reduce_wide(a.vector, b.vector),
        lambda a, b, m: a * R + b,
    ),
}

limbs = st.sampled_from([0, 1, 2, 2**32 - 1, 2**32, 2**63, 2**64 - 2**32, 2**64 - 2, 2**64 - 1])


def numbers(m):
    return st.one_of(
        st.lists(limbs | st.integers(0, 2**64 - 1), min_size=4, max_size=4).map(
            lambda parts: sum(part << 64 * i for i, part in enumerate(parts))
        ),
        st.builds(
            lambda near, by: (near + by) % R,
            st.sampled_from([0, m, m // 2, R - m]),
            st.integers(-3, 3),
        ),
        st.builds(lambda bit, by: (2**bit + by) % R, st.integers(0, 255), st.integers(-1, 1)),
        st.binary(min_size=32, max_size=32).map(int.from_bytes),
    )


def field_routines():
    for field, m in MODULI.items():
        for name, (operation, _) in OPERATIONS.items():
            asm = Routine(f"{field}_{name}")
            a, b = (Element(Field(asm, m), load(asm, asm.io(x), x.name)) for x in (Io.R, Io.S))
            result = operation(a, b).vector
            publish(asm, asm.io(Io.DIGEST), result)
            yield asm


def curve_routines():
    for name, (curve, _) in CURVES.items():
        asm = Routine(name)
        point = multiply_generator(curve, load_scalar(Field(asm, curve.n), Io.SCALAR))
        for offset, c in zip(
            (0, 32), divide((point.x, point.zz), (point.y, point.zzz)), strict=True
        ):
            publish(asm, asm.io(Io.POINT) + offset, c.vector)
        yield asm


@pytest.fixture(scope="module")
def core(tmp_path_factory):
    source = render([*field_routines(), *curve_routines()])
    return Core(assemble(source, tmp_path_factory.mktemp("arithmetic")))


@pytest.mark.parametrize(
    "field", [pytest.param(f, marks=() if "p256" in f else pytest.mark.slow) for f in MODULI]
)
@settings(max_examples=400)
@given(data=st.data())
def test_field_operations(core, field, data):
    m = MODULI[field]
    x, y = data.draw(numbers(m)), data.draw(numbers(m))
    for name, (_, expected) in OPERATIONS.items():
        a, b = (x, y) if name.startswith("reduce") else (x % m, y % m)
        _, io = core.call(f"{field}_{name}", b"", {Io.R: a.to_bytes(32), Io.S: b.to_bytes(32)})
        assert int.from_bytes(io[Io.DIGEST]) == expected(a, b, m) % m, name


def check_multiple(core, name, k):
    verdict, io = core.call(name, b"", {Io.SCALAR: k.to_bytes(32)})
    curve, known = CURVES[name]
    if not 0 < k < curve.n:
        assert verdict == Verdict.BAD_SCALAR
        return
    expected = ec.derive_private_key(k, known).public_key().public_numbers()
    assert io[Io.POINT] == expected.x.to_bytes(32) + expected.y.to_bytes(32), hex(k)


@pytest.mark.parametrize("name", CURVES)
@settings(max_examples=300)
@given(data=st.data())
def test_multiples_of_the_generator(core, name, data):
    check_multiple(core, name, data.draw(numbers(CURVES[name][0].n)))


@pytest.mark.parametrize("name", CURVES)
def test_scalars_at_which_incomplete_formulas_could_meet_the_doubling_case(core, name):
    n = CURVES[name][0].n
    # Adding downwards, a clash could come only within two digits of 0 or n. Adding upwards, it
    # does come where the lower digits' sum equals the top digit, modulo n.
    upwards = [30 * 2**252 - n, 2 * n - 30 * 2**252]
    for k in [*range(300), *range(n - 300, n + 2), *upwards, R - 1]:
        check_multiple(core, name, k)

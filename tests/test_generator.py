"""The generator allocates what fits and refuses the rest."""

from dataclasses import replace

import pytest

from csrc.core.allocate import OutOfRegisters, allocate
from csrc.core.curves import P256
from csrc.core.field import Field
from csrc.core.machine import Routine
from csrc.core.points import multiply_generator
from csrc.core.render import render


def holding_words(count):
    asm = Routine("crowded")
    for word in [asm.word(f"w{i}", i) for i in range(count)]:
        asm.test(word, word)
    return asm


def holding_vectors(count):
    asm = Routine("crowded")
    for vector in [asm.ymm.zero() for _ in range(count)]:
        asm.vptest(vector, vector)
    return asm


@pytest.mark.parametrize(("holding", "limit"), [(holding_words, 14), (holding_vectors, 16)])
def test_every_register_is_usable_and_nothing_spills(holding, limit):
    assert len(set(allocate(holding(limit).code, "crowded").values())) == limit
    with pytest.raises(OutOfRegisters):
        render([holding(limit + 1)])


def test_running_out_names_the_values():
    with pytest.raises(OutOfRegisters, match="crowded: .* for 'w14' .* w0, w1, "):
        render([holding_words(15)])


def test_a_value_that_enters_a_loop_keeps_its_register_to_the_end():
    asm = Routine("loop")
    outer = asm.word("outer", 1)
    with asm.loop(asm.zero("counter"), step=1, until=2):
        asm.test(outer, outer)
        inner = asm.word("inner", 2)
    registers = allocate(asm.code, asm.name)
    assert registers[outer] != registers[inner]


def test_an_intermediate_result_never_visits_a_vector_register():
    asm = Routine("chain")
    x = Field(asm, P256.p).variable("x", 3)
    x.set(x * x * x - x)
    assert render([asm]).count("vinserti128") == 1


@pytest.mark.parametrize("modulus", [2**256 - 2, 2**256 + 1])
def test_an_unsuitable_modulus_is_refused(modulus):
    with pytest.raises(ValueError, match="odd and have 256 bits"):
        Field(Routine("r"), modulus)


def test_moduli_do_not_mix():
    asm = Routine("r")
    with pytest.raises(TypeError, match="different moduli"):
        Field(asm, P256.p).constant(1) + Field(asm, P256.n).constant(1)


def test_a_curve_that_would_meet_the_doubling_case_is_refused():
    curve = replace(P256, n=P256.n | 0x80)
    with pytest.raises(ValueError, match="doubling case"):
        multiply_generator(curve, Field(Routine("r"), curve.n).variable("k", 1))

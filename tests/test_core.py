"""The shipped core's routines, called directly, against the Python model."""

from dataclasses import replace
from random import Random

import pytest
from cryptography.exceptions import InvalidTag
from hypothesis import given
from hypothesis import strategies as st

from attacks.audit.cases import case
from attacks.audit.policy import POLICIES
from attacks.harness import model
from attacks.harness.core import Core, assemble, k1_fields, key_fields, pack_io
from attacks.harness.model import N, octets
from csrc.core.abi import Io, Verdict
from csrc.core.machine import Routine
from csrc.core.master import MasterKey
from csrc.core.render import render
from csrc.core.siv import keystream

CORE = Core()
MASTER = model.Master(Random(1).randbytes(32))
D = Random(2).randrange(N)
SEALED_KEY, SPLIT_KEY = MASTER.wrap(model.SEALED, D), MASTER.wrap(model.SPLIT, D)
K1 = MASTER.new_k1(SPLIT_KEY, bytes(32))

EDGE_KEYS = [1, 2, N - 2, N - 1, 30 * 2**252 - N, 2 * N - 30 * 2**252]
EDGE_DIGESTS = [octets(e) for e in (0, 1, N - 1, N, N + 1, 2**256 - 1)]
blocks = st.binary(min_size=32, max_size=32)


def call(job, fields, master=MASTER.key):
    name = "rk_core_check_value" if job == "check_value" else f"rk_core_ecdsa_p256_{job}"
    return CORE.call(name, master, fields)


def sign_split(key=SPLIT_KEY, k1=K1, k2=5, r=7, e=9):
    numbers = {Io.SCALAR: octets(k2), Io.R: octets(r), Io.DIGEST: octets(e)}
    return call("sign_split", key_fields(MASTER, key) | k1_fields(k1) | numbers)


@pytest.mark.parametrize("job", POLICIES)
def test_every_routine_equals_the_model_byte_for_byte(job):
    random = Random(job)
    for _ in range(200):
        known = case(job, random)
        verdict, io = call(job, known.inputs, known.master)
        assert (verdict, pack_io(io)) == (Verdict.OK, pack_io(known.inputs | known.outputs))


@given(
    d=st.sampled_from(EDGE_KEYS) | st.integers(1, N - 1),
    digest=st.sampled_from(EDGE_DIGESTS) | blocks,
    seed=blocks,
)
def test_edge_keys_import_and_sign_as_in_the_model(d, digest, seed):
    key = MASTER.wrap(model.SEALED, d)
    request = {Io.CHECK: MASTER.check, Io.HEADER: model.SEALED, Io.SCALAR: octets(d)}
    _, io = call("import_key", request)
    assert (io[Io.POINT], io[Io.WRAPPED]) == (key.point, key.wrapped)
    _, io = call("sign_sealed", io | {Io.DIGEST: digest, Io.SEED: seed})
    assert (io[Io.R], io[Io.S]) == tuple(map(octets, MASTER.sign_sealed(key, digest, seed)))


def test_a_repeated_seed_gives_a_new_nonce_for_a_new_digest_or_key():
    other = MASTER.wrap(model.SEALED, D + 1)
    requests = [(SEALED_KEY, 1), (SEALED_KEY, 2), (SEALED_KEY, N + 1), (other, 1)]
    rs = {
        call("sign_sealed", key_fields(MASTER, key) | {Io.DIGEST: octets(e)})[1][Io.R]
        for key, e in requests
    }
    assert len(rs) == len(requests)


@pytest.mark.parametrize("job", sorted(set(POLICIES) - {"check_value"}))
def test_a_lost_master_key_is_noticed_and_wraps_nothing(job):
    known = case(job, Random(job))
    verdict, io = call(job, known.inputs, master=bytes(32))
    assert verdict == Verdict.WRONG_MASTER
    for field in (Io.WRAPPED, Io.K1_WRAPPED, Io.S):
        assert io[field] == known.inputs.get(field, bytes(field.size))


def test_each_signing_routine_opens_only_keys_of_its_own_mode():
    assert sign_split()[0] == Verdict.OK
    assert sign_split(SEALED_KEY, MASTER.new_k1(SEALED_KEY, bytes(32)))[0] == Verdict.BAD_TAG
    assert call("sign_sealed", key_fields(MASTER, SPLIT_KEY))[0] == Verdict.BAD_TAG


def test_k1_and_d_cannot_stand_in_for_each_other():
    assert sign_split(key=K1)[0] == Verdict.BAD_TAG
    assert sign_split(k1=SPLIT_KEY)[0] == Verdict.BAD_TAG
    assert sign_split(key=MASTER.wrap(model.SPLIT, D + 1))[0] == Verdict.BAD_TAG


@pytest.mark.parametrize("bad", [0, N, 2**256 - 1])
def test_scalars_out_of_range_are_refused(bad):
    assert sign_split(k2=bad)[0] == sign_split(r=bad)[0] == Verdict.BAD_SCALAR
    assert (
        call("import_key", {Io.CHECK: MASTER.check, Io.SCALAR: octets(bad)})[0]
        == Verdict.BAD_SCALAR
    )


def test_zero_k_and_zero_s_ask_for_a_retry():
    assert sign_split(k2=N - MASTER.unwrap(K1, SPLIT_KEY.tag))[0] == Verdict.RETRY
    assert sign_split(r=7, e=-7 * D % N)[0] == Verdict.RETRY


def test_a_blob_under_a_changed_header_decrypts_to_noise(tmp_path):
    asm = Routine("decrypt_without_checking")
    key = MasterKey(asm).wrapping_key(Io.HEADER)
    stream = keystream(asm, key, asm.xmm.vmovdqu(asm.io(Io.WRAPPED)))
    asm.vmovdqu(asm.io(Io.S), asm.ymm.vpxor(stream, asm.io(Io.WRAPPED) + 16))
    careless = Core(assemble(render([asm]), tmp_path))

    def decrypted(blob):
        return int.from_bytes(
            careless.call(asm.name, MASTER.key, key_fields(MASTER, blob))[1][Io.S]
        )

    assert decrypted(SEALED_KEY) == D
    headers = [(int.from_bytes(model.SEALED) ^ 1 << bit).to_bytes(4) for bit in range(32)]
    for header in [*headers, model.SPLIT, model.K1]:
        relabelled = replace(SEALED_KEY, header=header)
        assert 80 < (decrypted(relabelled) ^ D).bit_count() < 176
        assert call("check_key", key_fields(MASTER, relabelled))[0] == Verdict.BAD_TAG
        with pytest.raises(InvalidTag):
            MASTER.unwrap(relabelled)

"""The driver, facing a caller who chooses every field."""

import hashlib
import re
import subprocess
from dataclasses import replace
from pathlib import Path
from random import Random

import pytest

from attacks.harness import model
from attacks.harness.driver import LAYOUT, Operation, Request, Status, labelled, submit
from attacks.harness.model import N, octets
from csrc.core.c_header import c_header


def make(vault, header):
    status, reply = submit(vault, Request(Operation.GENERATE, key=labelled(header)))
    assert status == Status.OK
    return reply.key


def new_k1(vault, key):
    return submit(vault, Request(Operation.NEW_K1, key=key))[1].k1


def sign_split(vault, key, k1):
    return submit(
        vault, Request(Operation.SIGN_SPLIT, key=key, k1=k1, scalar=octets(5), r=octets(7))
    )[0]


def test_a_sealed_key_is_refused_by_the_split_entry_points(vault):
    sealed, split = make(vault, model.SEALED), make(vault, model.SPLIT)
    k1 = new_k1(vault, split)
    assert sign_split(vault, split, k1) == Status.OK
    assert sign_split(vault, sealed, k1) == Status.BAD_HEADER
    assert submit(vault, Request(Operation.NEW_K1, key=sealed))[0] == Status.BAD_HEADER
    assert submit(vault, Request(Operation.SIGN_SEALED, key=split))[0] == Status.BAD_HEADER

    disguised = labelled(model.SPLIT, sealed)
    assert sign_split(vault, disguised, new_k1(vault, disguised)) == Status.BAD_TAG


def test_a_k1_is_refused_as_a_d_or_with_another_key(vault):
    key, other = make(vault, model.SPLIT), make(vault, model.SPLIT)
    k1 = new_k1(vault, key)
    assert sign_split(vault, other, k1) == Status.BAD_TAG
    assert sign_split(vault, k1, k1) == sign_split(vault, key, key) == Status.BAD_HEADER
    assert sign_split(vault, labelled(model.SPLIT, k1), k1) == Status.BAD_TAG
    assert sign_split(vault, key, labelled(model.K1, key)) == Status.BAD_TAG


def test_a_caller_cannot_have_a_chosen_k1_wrapped(vault):
    key = make(vault, model.SPLIT)
    _, reply = submit(vault, Request(Operation.IMPORT, key=labelled(model.K1), scalar=octets(1)))
    assert reply.key.header == model.SPLIT
    assert sign_split(vault, key, labelled(model.K1, reply.key)) == Status.BAD_TAG


def test_the_same_request_never_gets_the_same_secret(vault):
    sealed, split = make(vault, model.SEALED), make(vault, model.SPLIT)
    request = Request(Operation.SIGN_SEALED, key=sealed, r=octets(7))
    assert len({submit(vault, request)[1].r for _ in range(100)}) == 100
    assert len({new_k1(vault, split) for _ in range(10)}) == 10
    assert len({make(vault, model.SEALED) for _ in range(10)}) == 10


def test_random_requests_change_nothing_but_wipe_the_scalar(vault):
    random, key = Random(0), make(vault, model.SPLIT)
    seen = set()
    for _ in range(5000):
        request = Request.unpack(random.randbytes(LAYOUT.size))
        headers = [model.SEALED, model.SPLIT, model.K1, random.randbytes(4)]
        request = replace(
            request,
            operation=random.choice([*range(8), request.operation]),
            key=random.choice([key, labelled(random.choice(headers), request.key)]),
            k1=labelled(random.choice(headers), request.k1),
        )
        status, reply = submit(vault, request)
        seen.add(status)
        assert reply.scalar == bytes(32)
        if status != Status.OK:
            assert reply == replace(request, scalar=bytes(32), check=reply.check)
    assert seen == {Status.OK, Status.BAD_REQUEST, Status.BAD_HEADER, Status.BAD_TAG}


def test_the_driver_needs_no_c_library(tmp_path):
    (tmp_path / "core.h").write_text(c_header())
    sources = (Path(__file__).parent.parent / "csrc/driver").glob("*.c")
    own = subprocess.check_output(["cc", "-print-file-name=include"], text=True).strip()
    flags = ["-ffreestanding", "-nostdinc", "-mgeneral-regs-only", "-fno-stack-protector", "-O2"]
    subprocess.run(["cc", *flags, "-I.", f"-I{own}", "-r", "-o", "all.o", *sources], check=True)
    needed = subprocess.check_output(["nm", "-uj", "all.o"], text=True).split()
    assert {name for name in needed if not name.startswith(("rk_core_", "_G"))} <= {
        "memcmp",
        "memcpy",
        "memset",
    }


@pytest.mark.parametrize("hash", ["SHA-256", "SHA-384", "SHA-512"])
def test_nist_vectors_pass_through_split_mode(vectors, vault, vault_files, hash):
    text = (vectors / "nist-ecdsa-siggen.txt").read_text()
    section = text.split(f"[P-256,{hash}]")[1].split("[")[0]
    cases = [dict(re.findall(r"(\w+) = (\w+)", case)) for case in re.split("(?=Msg)", section)[1:]]
    assert len(cases) == 15
    for case in cases:
        d, qx, qy, k, r, s = (
            bytes.fromhex(case[name]) for name in ("d", "Qx", "Qy", "k", "R", "S")
        )
        key = submit(vault, Request(Operation.IMPORT, key=labelled(model.SPLIT), scalar=d))[1].key
        assert key.point == qx + qy

        k1 = new_k1(vault, key)
        k2 = (int.from_bytes(k) - vault_files.master.unwrap(k1, key.tag)) % N
        digest = hashlib.new(hash.replace("-", ""), bytes.fromhex(case["Msg"])).digest()[:32]
        request = Request(
            Operation.SIGN_SPLIT, key=key, k1=k1, scalar=octets(k2), digest=digest, r=r
        )
        assert submit(vault, request)[1].s == s

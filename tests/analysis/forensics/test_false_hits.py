"""A fresh key of each kind has no hit in 2 GiB of a guest's memory."""

import shutil
from itertools import chain

import pytest

from benchmarks.guest_memory import SNAPSHOT_MIB, snapshots
from benchmarks.signed_keys import ALGORITHMS, signed_key
from regkey.experiment import Capture
from regkey.forensics import Chunk, read_dump
from regkey.forensics.keys import registry

SIZE = 2 << 30

pytestmark = pytest.mark.exhaustive


@pytest.fixture(scope="module")
def memory(lab, tmp_path_factory):
    folder = tmp_path_factory.mktemp("snapshots")
    yield list(snapshots((SIZE >> 20) // SNAPSHOT_MIB, folder))
    shutil.rmtree(folder)


def test_the_keys_cover_every_kind(tmp_path):
    assert {type(signed_key(name, tmp_path).key._key) for name in ALGORITHMS} == {*registry.KINDS}


def test_the_memory_is_not_mostly_zeros(memory, record_property):
    zeros = sum(path.read_bytes().count(0) for path in memory)
    record_property("bytes that are not zero", SIZE - zeros)
    assert zeros < SIZE / 2


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_only_the_planted_copy_is_found(memory, algorithm, tmp_path):
    signed = signed_key(algorithm, tmp_path)
    planted = Chunk(SIZE, signed.path.read_bytes())

    class Dump:
        def __iter__(self):
            return chain(*map(read_dump, memory), [planted])

    findings = Capture(Dump()).find(signed.key, signatures=signed.signatures)
    assert findings.searched == SIZE + len(planted.data)
    assert findings.hits
    assert [hit for hit in findings.hits if hit.address < planted.address] == []

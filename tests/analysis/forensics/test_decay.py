"""The model of decay, and the search for decayed copies of a known key."""

import json
from base64 import b64encode
from itertools import pairwise
from pathlib import Path
from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

import regkey
from regkey.forensics import Chunk, Gap, decay, find_key, find_secrets, read_dump

STRIPE = 1 << 16
SECRET = Random("secret").randbytes(32)


def decayed(data, rate, seed=0, address=0):
    return b"".join(chunk.data for chunk in decay([Chunk(address, data)], rate, seed=seed))


def ones(data):
    return int.from_bytes(data).bit_count() / (8 * len(data))


@pytest.mark.parametrize("rate", [0.02, 0.3, 1])
def test_each_stripe_falls_to_its_ground_state(rate):
    zeros, full = (decayed(fill * 16 * STRIPE, rate) for fill in (b"\0", b"\xff"))
    grounds = set()
    for at in range(0, len(zeros), STRIPE):
        rose, fell = ones(zeros[at : at + STRIPE]), 1 - ones(full[at : at + STRIPE])
        assert sorted([rose, fell]) == pytest.approx([0.001, rate], rel=0.2)
        assert max(rose, fell) == pytest.approx(rate, abs=0.003)
        grounds.add(rose > fell)
    assert grounds == {False, True}


@given(st.lists(st.integers(0, 300), max_size=5), st.integers(STRIPE - 300, STRIPE))
def test_it_depends_on_the_address_and_not_on_the_chunks(cuts, address):
    data, cuts = Random(0).randbytes(300), [0, *sorted(cuts), 300]
    chunks = [Chunk(address + a, data[a:b]) for a, b in pairwise(cuts)]
    assert b"".join(c.data for c in decay(chunks, 0.2)) == decayed(data, 0.2, address=address)


def test_it_is_repeatable_keeps_gaps_and_streams():
    dump = decay([Chunk(0, SECRET), Gap(32, 8, "lost")], 0.2, seed=-(2**70))
    assert list(dump) == list(dump)
    assert list(dump)[1] == Gap(32, 8, "lost")
    assert len({decayed(SECRET, 0.2, seed) for seed in range(5)}) == 5
    assert decayed(SECRET, 0) == SECRET
    endless = (Chunk(32 * i, SECRET) for i in range(2**60))
    assert next(iter(decay(endless, 0.2))).data == decayed(SECRET, 0.2)


@pytest.mark.parametrize("rate", [-0.1, 20, float("nan"), float("inf")])
def test_a_rate_that_is_no_fraction_is_refused(rate):
    with pytest.raises(regkey.Error, match="a fraction from 0 to 1"):
        decay([], rate)
    with pytest.raises(TypeError, match="must be a number"):
        decay([], str(rate))


def limbs(width, size):
    value = int.from_bytes(SECRET)
    return b"".join(
        (value >> at & 2**width - 1).to_bytes(size, "little") for at in range(0, 256, width)
    )


FORMS = {
    "big-endian": SECRET,
    "little-endian": SECRET[::-1],
    "hex": SECRET.hex().encode(),
    "base64": b64encode(SECRET),
    "30-bit limbs": limbs(30, 4),
    "52-bit limbs": limbs(52, 8),
}


@pytest.mark.parametrize("rate", [0.05, 0.2, pytest.param(0.35, marks=pytest.mark.slow)])
def test_decayed_copies_are_found_in_each_form(rate):
    chance, dump, planted = Random(rate), [], set()
    for number, (form, content) in enumerate([*FORMS.items()] * 20):
        before = chance.randbytes(chance.randrange(100, 200))
        dump.append(Chunk(number * STRIPE, before + content + chance.randbytes(100)))
        planted.add((number, form))
    findings = find_secrets(decay(dump, rate), {"s": SECRET}, decay=rate)
    assert {
        (hit.address // STRIPE, hit.form.removeprefix("upper-case ")) for hit in findings.hits
    } <= planted
    assert len(findings.hits) >= 0.95 * len(planted)
    if rate == 0.2:  # the control: without `decay`, they are lost
        assert len(find_secrets(decay(dump, rate), {"s": SECRET}).hits) < 10


def test_a_hit_has_its_distance_and_chance():
    seen = decayed(SECRET, 0.2, address=100)
    dump = [Chunk(0, bytes(100) + seen + bytes(100) + SECRET + bytes(9) + SECRET[4:13] + bytes(9))]
    damaged, whole, piece = sorted(
        find_secrets(dump, {"s": SECRET}, decay=0.2).hits, key=lambda hit: hit.address
    )
    flipped = (int.from_bytes(seen) ^ int.from_bytes(SECRET)).bit_count()
    assert (damaged.address, damaged.whole, damaged.distance) == (100, True, flipped)
    assert (whole.whole, whole.distance, piece.size, piece.distance) == (True, 0, 9, 0)
    assert 0 < whole.chance < damaged.chance < piece.chance < 1e-9


def test_a_copy_that_two_chunks_share_is_one_hit():
    seen = decayed(bytes(50) + SECRET + bytes(50), 0.2)
    dump = [Chunk(0, seen[:66]), Chunk(66, seen[66:])]
    assert [(h.address, h.whole) for h in find_secrets(dump, {"s": SECRET}, decay=0.2).hits] == [
        (50, True)
    ]


def test_flips_in_both_directions_are_forgiven():
    chance = Random(5)
    noise = (sum((chance.random() < 0.05) << i for i in range(256)) for _ in range(50))
    dump = [Chunk(99 * i, (int.from_bytes(SECRET) ^ n).to_bytes(32)) for i, n in enumerate(noise)]
    assert len(find_secrets(dump, {"s": SECRET}, decay=0.1).hits) >= 47


def test_regular_memory_is_no_hit_for_a_secret_that_is_partly_regular():
    secret = bytes(24) + bytes(range(24)) + SECRET
    dump = [Chunk(0, (bytes(4096) + bytes(range(256)) + b"\xff" * 4096) * 20)]
    hits = find_secrets(decay(dump, 0.2), {"s": secret}, decay=0.2).hits
    assert hits == []
    assert find_secrets(decay([Chunk(0, secret)], 0.2), {"s": secret}, decay=0.2).hits


def test_what_could_not_be_found_is_refused():
    with pytest.raises(regkey.Error, match="s is too short or too regular to be found at this"):
        find_secrets([], {"s": SECRET[:10]}, decay=0.2)
    with pytest.raises(regkey.Error, match="at a decay of 0.6. The most is 0.5"):
        find_secrets(read_dump("absent"), {"s": SECRET}, decay=0.6)


def test_scan_gives_distance_and_chance(cli, plain):
    noise = Random(1).randbytes(5000)
    Path("dump").write_bytes(decayed(noise + plain.d.to_bytes(32) + noise, 0.2))
    Path("other").write_bytes(decayed(noise + noise, 0.2))
    found = cli("scan", "dump", "--key", plain.path, "--decay", "0.2", "--json", status=1)
    [hit] = json.loads(found.stdout)["hits"]
    assert (hit["address"], hit["distance"] > 10, hit["chance"] < 1e-12) == (5000, True, True)
    text = cli("scan", "dump", "--key", plain.path, "--decay", "0.2", status=1).stdout.decode()
    assert f"distance {hit['distance']}, chance by accident" in text
    assert find_key(read_dump("other"), plain.path, decay=0.2).hits == []
    cli("scan", "other", "--key", plain.path, "--decay", "0.2", "--trust-dump", status=0)
    for rate, cause in ("20", "such as 0.2"), ("20%", "not a valid value"), ("0.9", "The most is"):
        assert (
            cause
            in cli("scan", "dump", "--key", plain.path, "--decay", rate, status=2).stderr.decode()
        )

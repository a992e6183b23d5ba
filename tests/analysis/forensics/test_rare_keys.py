"""The search by public key finds random keys that happen to look unusual."""

from base64 import b64encode
from fractions import Fraction
from math import comb
from random import Random

import pytest
from cryptography.hazmat.primitives.asymmetric import ec, ed25519

from regkey.forensics._arrays import random_windows

from .test_public_key import D, check_finds, forms_of, found_in, saved


def window(width, distinct, high):
    """Bytes with so many values, of which `high` have their top bit set."""
    values = [*range(0x80, 0x80 + high), *range(1, 1 + distinct - high)]
    values += [1] * (width - distinct)
    Random(0).shuffle(values)
    return bytes(values)


@pytest.mark.parametrize("octets", [window(32, 21, 10), window(32, 32, 2), window(32, 32, 30)])
def test_a_key_at_the_limits_of_what_looks_random(octets):
    d = int.from_bytes(octets)
    check_finds(saved(ec.derive_private_key(d, ec.SECP256R1())), [("d", forms_of(d, 32))])
    seed = ed25519.Ed25519PrivateKey.from_private_bytes(octets)
    assert found_in(octets, saved(seed)) == [("seed", "big-endian")]


@pytest.mark.parametrize("width", [14, 21, 24, 28, 32, 48, 66, 128, 192, 256, 512])
def test_the_filter_turns_away_few_random_numbers_of_any_width(width):
    def spread(values, count):
        return bytes(values[i % len(values)] for i in range(count))

    def with_distinct(count):
        low, high = range((count + 1) // 2), range(0x80, 0x80 + max(1, count // 2))
        return spread(low, (width + 1) // 2) + spread(high, width // 2)

    def with_high(count):
        return spread(range(0x80, 0x100), count) + spread(range(0x80), width - count)

    distinct = next(n for n in range(2, 257) if random_windows(with_distinct(n), width))
    high = next(n for n in range(width) if random_windows(with_high(n), width))

    def onto(n):  # the strings that use each of n values, by inclusion and exclusion
        return sum((-1) ** i * comb(n, i) * (n - i) ** width for i in range(n + 1))

    too_few = Fraction(sum(comb(256, n) * onto(n) for n in range(distinct)), 256**width)
    lopsided = Fraction(2 * sum(comb(width, n) for n in range(high)), 2**width)
    assert too_few + lopsided < Fraction(1, 25_000_000)


@pytest.mark.parametrize("zeros", [1, 2, 3])
def test_a_key_whose_first_bytes_are_zero(zeros):
    d, size = D >> 8 * zeros, 32 - zeros
    public_key = saved(ec.derive_private_key(d, ec.SECP256R1()))
    check_finds(public_key, [("d", forms_of(d, 32))])
    assert found_in(b"d = 0x%x;" % d, public_key) == [("d", "hex")]
    as_in_ssh, as_in_der = size.to_bytes(4) + d.to_bytes(size), bytes([2, size]) + d.to_bytes(size)
    assert found_in(as_in_ssh + b"-" + as_in_der, public_key) == [("d", "big-endian")] * 2
    assert found_in(b"PRIVATE KEY-----\n" + b64encode(as_in_ssh), public_key) == [("d", "base64")]

"""A scalar is found as signed digits, as a NAF and as signed limbs, each computed here."""

from random import Random

import pytest

from regkey.forensics import Chunk, Role, find_secrets
from regkey.forensics.search.exact import Search
from regkey.forensics.search.patterns import patterns_of
from regkey.forensics.search.secrets import Secret

N = 0xA9FB57DBA1EEA9BC3E660A909D838D718C397AA3B561A6F7901E0E82974856A7  # brainpoolP256r1's
K = Random(1).randrange(N) | 1


def search_for(value, role=Role.NONCE):
    return Search(patterns_of([Secret("k", value, "", role, modulus=N)]))


SEARCH = search_for(K)


def recoded(value, width, digit_of):
    digits = []
    while value:
        digits.append(digit_of(value))
        value = (value - digits[-1]) >> width
    return digits


def centred(value, base):
    return value % base - base * (value % base >= base // 2)


def naf(value, width):
    return recoded(value, 1, lambda v: v % 2 and centred(v, 2**width))


def window(value, width):
    return recoded(value, width, lambda v: centred(v, 2**width))


def window_with_ties_up(value, width):
    return recoded(value, width, lambda v: -centred(-v, 2**width))


def regular(value, width):
    return recoded(value, width, lambda v: v % 2 ** (width + 1) - 2**width if v >> width else v)


def booth(value, width):
    bits = [0, *(value >> i & 1 for i in range(300))]
    return [
        bits[at] + sum(bits[at + 1 + i] << i for i in range(width)) - (bits[at + width] << width)
        for at in range(0, 257, width)
    ]


def laid_out(digits, word, order="little"):
    return b"".join(digit.to_bytes(word, order, signed=True) for digit in digits)


def hits_in(data, search=SEARCH):
    noise = Random(2).randbytes(64)
    return search.run([Chunk(0, noise + data + noise)]).hits


CASES = [
    *((naf, width, f"width-{width} NAF") for width in range(2, 17)),
    *((window, width, f"signed {width}-bit") for width in range(2, 64)),
    *((window_with_ties_up, width, f"signed {width}-bit") for width in range(2, 9)),
    *((booth, width, f"signed {width}-bit") for width in (*range(2, 9), 13, 20)),
    *((regular, width, f"odd signed {width}-bit") for width in range(1, 9)),
]


@pytest.mark.parametrize(("recode", "width", "form"), CASES)
def test_each_recoding_is_found_in_any_words_and_either_order(recode, width, form):
    digits = recode(K, width)
    assert sum(digit << i * (1 if recode is naf else width) for i, digit in enumerate(digits)) == K
    for word in (1, 2, 4, 8):
        if all(-(256**word) <= 2 * digit < 256**word for digit in digits):
            for step, order in (1, "little"), (-1, "little"), (1, "big"), (-1, "big"):
                hits = hits_in(laid_out(digits[::step], word, order))
                assert any(form in hit.form for hit in hits), (word, step, order)


@pytest.mark.parametrize(("digits", "bits"), [(naf(K, 5), 1), (naf(K, 2), 1), (window(K, 4), 4)])
def test_a_hit_needs_about_64_bits_of_the_scalar(digits, bits):
    for word in 1, 4:
        assert hits_in(laid_out(digits[20 // bits : 140 // bits], word))
        assert not hits_in(laid_out(digits[20 // bits : 68 // bits], word))


def test_the_digits_of_other_scalars_are_no_hit():
    others = [Random(seed).randrange(N) | 1 for seed in range(2, 12)]
    rows = [recode(k, w) for k in others for recode in (naf, window, regular) for w in range(2, 8)]
    assert not hits_in(b"".join(laid_out(row, word) for row in rows for word in (1, 4)))


@pytest.mark.parametrize(("width", "word"), [(62, 8), (30, 4)])
@pytest.mark.parametrize("multiple", [1, 2])
def test_a_negative_number_in_the_limbs_of_safegcd(width, word, multiple):
    value, top = K - multiple * N, 256 // width
    limbs = [*(value >> width * i & 2**width - 1 for i in range(top)), value >> width * top]
    assert [hit.form for hit in hits_in(laid_out(limbs, word))] == [
        f"signed {width}-bit limbs, less a multiple of the modulus"
    ]


@pytest.mark.parametrize("role", [Role.KEY, Role.NONCE])
@pytest.mark.parametrize("value", [K >> 150, N - (K >> 150)], ids=["short", "close to n"])
def test_the_order_is_no_hit_for_a_scalar_that_begins_as_it_does(value, role):
    search, negative = search_for(value, role), [-N >> 30 * i & 2**30 - 1 for i in range(8)]
    rows = naf(N, 5), window(N, 4), window(N, 21), negative
    assert not hits_in(N.to_bytes(32) + b"".join(laid_out(row, 4) for row in rows), search)
    assert hits_in(laid_out(naf(value, 5), 4), search)


@pytest.mark.parametrize("order", ["little", "big"])
def test_a_named_value_is_recoded_too(order):
    assert find_secrets([Chunk(0, laid_out(naf(K, 5), 1))], {"k": K.to_bytes(32, order)}).hits

"""The matcher of small digits, on rows that are laid out here."""

from itertools import product
from random import Random

import pytest

from regkey.forensics import Chunk
from regkey.forensics.search.digits import Digits
from regkey.forensics.search.exact import BLOCK, Search
from regkey.forensics.search.forms import Form

RANDOM = Random(1)
ROWS = {
    "dense": [RANDOM.randint(-4, 4) for _ in range(256)],
    "sparse": [
        d for _ in range(64) for d in (RANDOM.randrange(-7, 8, 2), *[0] * RANDOM.randint(3, 5))
    ],
}
SHORTEST = {"dense": 28, "sparse": 72}
SEARCH = Search(
    Digits(name, Form("digits"), bytes(digit % 256 for digit in row), SHORTEST[name])
    for name, row in ROWS.items()
)


def words(digits, size, order="little"):
    return b"".join(digit.to_bytes(size, order, signed=True) for digit in digits)


def hits(data, at=64, after=64):
    return SEARCH.run([Chunk(0, b"\x55" * at + data + b"\x55" * after)]).hits


@pytest.mark.parametrize("name", ROWS)
def test_every_size_of_word_order_direction_and_alignment(name):
    for size, order, step, at in product((1, 2, 4, 8), ("little", "big"), (1, -1), range(17)):
        data = words(ROWS[name][::step], size, order)
        (hit,) = hits(data, at, after=at % 2)
        assert (hit.secret, hit.whole, "last first" in hit.form) == (name, True, step < 0)
        if at % size == 0:
            assert (hit.address, hit.size) == (at, len(data))
            assert ("big-endian" in hit.form) == (order == "big" and size > 1)


@pytest.mark.parametrize("name", ROWS)
def test_every_fragment_that_is_long_enough_is_found_and_nothing_shorter(name):
    row, count = ROWS[name], SHORTEST[name]
    for start in range(len(row) - count):
        (hit,) = hits(words(row[start : start + count], 4), 4 * start)
        assert (hit.address, hit.size, hit.whole) == (4 * start, 4 * count, False)
        assert not hits(words(row[start : start + count - 1], 4))


def test_a_copy_across_two_blocks_is_one_hit():
    (hit,) = hits(words(ROWS["dense"], 8), BLOCK - 1000)
    assert hit.whole


def test_a_run_of_common_digits_is_no_evidence():
    row = bytes(100) + b"\1" + bytes(100) + bytes(digit % 256 for digit in ROWS["sparse"])
    search = Search([Digits("s", Form("digits"), row)])
    assert not search.run([Chunk(0, bytes(500) + b"\1" + bytes(500))]).hits
    assert search.run([Chunk(0, row)]).hits

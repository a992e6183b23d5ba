"""Shared memory is captured wherever its pages are, and its holes stay holes."""

import pytest

from regkey import forensics

from .victims import as_a_user, order, places, resident_kib

pytestmark = pytest.mark.slow

# Each maps 256 MiB. The one page with the secret is in none of the victim's page tables.
SPARSE = ["sparse-anonymous", "sparse-sysv", "sparse-memfd", "sparse-closed", "sparse-private"]
FAR_LESS = 32 << 10  # KiB


@pytest.mark.parametrize("line", SPARSE)
def test_a_sparse_mapping_is_read_and_stays_sparse(victim, line):
    order(victim, line)
    assert places(victim.capture())
    assert resident_kib(victim.pid) < FAR_LESS


def test_so_it_does_for_an_ordinary_user(program):
    """The victim is asked which pages exist, in the middle of a read that must then go on."""
    counts, resident = as_a_user(
        program,
        "count = lambda: len(victim.capture().find_values([('s', SECRET)]).hits)",
        f"counts = [order(victim, line) or count() for line in {SPARSE}]",
        "victim.capture(inside='use_briefly', steps=9, during=lambda: order(victim, 'once'))",
        "[counts, resident_kib(victim.pid)]",
    )
    assert 0 < counts[0] < counts[1] < counts[2] < counts[3] < counts[4]
    assert resident < FAR_LESS


@pytest.mark.parametrize("line", ["memfd", "memfd-partly-mapped"])
def test_a_memfd_is_read_where_it_is_not_mapped(victim, line):
    order(victim, line)
    capture = victim.capture()
    assert places(capture) == {"memfd:kept (descriptor 3) of victim"}
    assert places(forensics.read_dump(capture.save("core")))
    assert places(forensics.read_dump(capture.save("memory.lime")))

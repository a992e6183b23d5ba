"""The loop over a dump, reading by address, and the records that a hit carries."""

from random import Random

import pytest

import regkey
from regkey.experiment import Capture
from regkey.forensics import Chunk, Gap, Hit, Region, Role, Space, find_secrets, overlapping

DATA = Random(0).randbytes(64)
HEAP, STACK, OTHER = (
    Region(text, Space.PROCESS, pid=pid) for text, pid in [("heap", 1), ("stack", 1), ("other", 2)]
)


def test_chunks_overlap_only_where_they_adjoin_in_one_region():
    dump = [Chunk.within(HEAP, 0, b"abc"), Chunk.within(HEAP, 3, b"d"), Gap(4, 4, "lost")]
    dump += Chunk.within(HEAP, 8, b"ef"), Chunk.within(STACK, 10, b"g")
    assert [(chunk.address, chunk.data, chunk.place) for chunk in overlapping(dump, 2)] == [
        (0, b"abc", HEAP),
        (1, b"bcd", HEAP),
        (8, b"ef", HEAP),
        (10, b"g", STACK),
    ]


def test_a_read_crosses_chunks_and_mappings_but_no_hole():
    pieces = (HEAP, 0, DATA[:20]), (STACK, 20, DATA[20:40]), (STACK, 41, DATA[41:])
    capture = Capture(Chunk.within(*piece) for piece in pieces)
    assert capture.read(10, 30) == capture.read(10, 30, HEAP) == DATA[10:40]
    for address, size, place in (10, 32, None), (60, 5, None), (0, 1, OTHER):
        with pytest.raises(regkey.Error, match="lacks some of"):
            capture.read(address, size, place)


def test_a_place_chooses_among_processes_and_registers():
    register = Region("rax", Space.REGISTER, "rax", pid=1)
    memory = [Chunk.within(HEAP, 0, b"ours"), Chunk.within(OTHER, 0, b"else")]
    capture = Capture(memory, [Chunk.within(register, 0, b"held")])
    assert [capture.read(0, 4, at) for at in (HEAP, OTHER, register)] == [b"ours", b"else", b"held"]
    with pytest.raises(regkey.Error, match="several processes"):
        capture.read(0, 4)


@pytest.mark.parametrize("decay", [None, 0.1])
def test_a_hit_has_records_that_take_no_part_in_comparisons(decay):
    dump = [Chunk.within(HEAP, 0, DATA[:9]), Chunk.within(HEAP, 9, DATA[9:])]
    dump.append(Chunk.within(STACK, 99, DATA.hex().encode()))
    hits = find_secrets(dump, {"s": DATA}, decay=decay).hits
    assert [(hit.place, hit.role, hit.shape.text, hit.shape.is_text) for hit in hits] == [
        (HEAP, Role.VALUE, "big-endian", False),
        (STACK, Role.VALUE, "hex", True),
    ]
    assert decay or hits[0] == Hit(0, 64, "s", "big-endian", True, "heap")

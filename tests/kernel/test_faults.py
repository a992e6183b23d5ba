"""The module's latch."""

from csrc.core.curves import P256
from regkey import _kmod
from regkey.lab import _kernel
from verification.audit.damage import table_of


def test_a_flipped_bit_stops_the_module_until_it_is_unlocked_on_whole_tables(rig, kernel):
    code = _kernel.kernel(kernel).build("regkey", _kmod.SOURCES).path.read_bytes()
    digest = (_kmod.SOURCES / "core.S").read_text().rsplit(".quad", 1)[1]
    first_word = int(digest.split(",")[0], 16).to_bytes(8, "little")
    distance = code.index(first_word) - code.index(table_of(P256))
    end = int(rig.run("grep -w rk_tables_digest /proc/kallsyms").stdout.split()[0], 16)

    steps = rig.run(f"python3 faulty.py {end - distance + 1000:#x}").stdout.splitlines()
    damaged, refused, mended, status, *recovery = steps
    assert damaged.startswith("a fault has stopped this backend")
    assert "tables are damaged" in refused
    assert mended == damaged
    assert "it signs nothing" in status
    assert recovery == ["unlocked", "signed"]

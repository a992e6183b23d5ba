"""One flipped bit in the table gives away the key of a core without the check, and not ours."""

from functools import partial
from random import Random

import pytest

import regkey
from verification.audit import faulty_table
from verification.audit.core import LIBRARY, Core
from verification.audit.faulty_table import MESSAGE
from verification.model import model

COUNT = 6400  # of which about 100 meet the damaged entry
BITS = Random(10).sample(range(8 * faulty_table.ROW), 4)


@pytest.mark.slow
@pytest.mark.sample(str(BITS[0]))
@pytest.mark.parametrize("bit", BITS)
def test_a_flipped_bit_gives_the_key_only_without_the_check(
    vault_files, plain, tmp_path, monkeypatch, bit
):
    master = vault_files.master
    sealed = master.wrap(model.SEALED, plain.d)
    public = plain.public

    def attack(library):
        (core := Core(library)).address(faulty_table.ROUTINE)
        with faulty_table.with_a_flipped_bit(library, bit):
            released = list(faulty_table.signatures(core, master, sealed, COUNT))
        return COUNT - len(released), faulty_table.recover(public, released)

    assert attack(faulty_table.core_without_the_check(tmp_path)) == (0, plain.d)
    withheld, d = attack(LIBRARY)
    assert (withheld > 50, d) == (True, None)

    # Which signatures are withheld could still tell of a digit, so the library stops at the first.
    monkeypatch.setenv("REGKEY_CPU", "avx2")
    key = vault_files.open().import_key(plain.path)
    stopped = partial(pytest.raises, regkey.Error, match="a fault has stopped")
    with faulty_table.with_a_flipped_bit(LIBRARY, bit), stopped():
        list(map(key.sign, [MESSAGE] * COUNT))
    with stopped():
        key.sign(MESSAGE)
    regkey.Vault.ephemeral().close()  # clears the latch

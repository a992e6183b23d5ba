"""Each table that goes by family or by algorithm has a row for every one."""

import pytest

import regkey
from regkey._families import FAMILIES
from regkey.forensics.keys.public_files import public_keys_in

pytestmark = pytest.mark.signer


def test_each_table_has_every_family():
    from regkey._algorithms import ALGORITHMS
    from regkey._cryptography import ADAPTERS
    from regkey.bench._peers import PEERS, STAND_INS
    from regkey.bench._recorder import EXERCISES

    assert {row.family.name for row in ALGORITHMS.values()} == set(FAMILIES)
    for table in ADAPTERS, EXERCISES, [*PEERS, *STAND_INS]:
        assert sorted(table) == sorted(FAMILIES)
    assert all(ALGORITHMS[lender].family.name in PEERS for lender, _ in STAND_INS.values())


def test_the_reader_of_key_files_has_the_generators_algorithms_in_their_order():
    from regkey._algorithms import ALGORITHMS

    with pytest.raises(regkey.Unsupported) as refusal:
        public_keys_in("unread.pem", "none")
    assert str(refusal.value).endswith(f"Choose from: {', '.join(ALGORITHMS)}.")

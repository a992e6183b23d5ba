"""Importing keys from the files of WireGuard, age and JOSE, and from raw bytes."""

from pathlib import Path

import pytest

import regkey
from tests.analysis.forensics.key_files import READ, REFUSED, as_saved, public_pem


@pytest.mark.parametrize(("content", "algorithm", "key"), READ.values(), ids=READ)
def test_a_file_gives_its_key(vault, content, algorithm, key):
    Path("public").write_bytes(public_pem(key))
    for saved in as_saved(content):
        Path("key").write_bytes(saved)
        imported = vault.import_key("key", algorithm=algorithm)
        assert imported.public_key() == regkey.load_public_key("public")


@pytest.mark.parametrize(("content", "algorithm", "cause"), REFUSED.values(), ids=REFUSED)
def test_a_refusal_gives_its_cause(vault, content, algorithm, cause):
    Path("key").write_bytes(as_saved(content)[0])
    with pytest.raises(regkey.Error, match=cause):
        vault.import_key("key", algorithm=algorithm)

import os
from contextlib import suppress
from pathlib import Path

import pytest

from regkey.cli._pkcs11 import MODULE

from .cryptoki import Module, Refused, Session


@pytest.fixture
def keys(keyring, monkeypatch, tmp_path):
    """keys(algorithm, ...) puts ALGORITHM.pem into the directory keys, which is the token."""
    if not (MODULE.exists() or os.environ.get("CI")):
        pytest.skip("RegKey was built without p11-kit's header")
    Path("keys").mkdir()
    monkeypatch.setenv("REGKEY_KEYS", str(tmp_path / "keys"))
    return lambda *algorithms: [keyring.copy(name, "keys") for name in algorithms]


@pytest.fixture
def module(keys):
    yield (loaded := Module(MODULE))
    with suppress(Refused):
        loaded.Finalize(None)


@pytest.fixture
def begin(keys, module):
    """begin(algorithm, ...) adds those keys, starts the module afresh and returns a session."""

    def begin(*algorithms):
        keys(*algorithms)
        with suppress(Refused):
            module.Finalize(None)
        module.Initialize(None)
        return Session(module)

    return begin

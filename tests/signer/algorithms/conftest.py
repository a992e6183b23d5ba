import ctypes.util
import os

import pytest

from regkey._algorithms import ALGORITHMS

from .judges import JUDGES

SIGNERS = [
    (row.name, mode) for row in ALGORITHMS.values() if row.name in JUDGES for mode in row.modes
]


@pytest.fixture(params=SIGNERS, ids=" ".join)
def signer(request):
    """An algorithm and a mode."""
    if request.param[0] == "bip340" and not (
        ctypes.util.find_library("secp256k1") or "CI" in os.environ
    ):
        pytest.skip("BIP-340's judge is libsecp256k1, which `make test` installs")
    return request.param

"""A key from some bits of its nonces. The signatures are made here, from the schemes' equations."""

import sys
from hashlib import sha256
from random import Random

import pytest
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.asymmetric.utils import encode_dss_signature

import regkey
from regkey.forensics import PartialNonce, solve_partial_nonces

from .curves import ORDERS, Published

pytestmark = pytest.mark.slow

ALL = 2**256 - 1
CURVES = {"ecdsa-p256": ec.SECP256R1(), "ecdsa-secp256k1": ec.SECP256K1()}


def leaks(count, known, *, split=False, seed=0, algorithm="ecdsa-p256"):
    """The key, its public key, and signatures of whose nonces the bits of `known` leak."""
    chance, n, curve = Random(seed), ORDERS[algorithm], CURVES[algorithm]
    d, k1, nonces = chance.randrange(n), split * chance.randrange(n), []
    for number in range(count):
        k2, message = chance.randrange(n), b"%d" % number
        k = (k1 + k2) % n
        r = ec.derive_private_key(k, curve).public_key().public_numbers().x % n
        s = (int.from_bytes(sha256(message).digest()) + r * d) * pow(k, -1, n) % n
        signature = encode_dss_signature(r, min(s, n - s) if "k1" in algorithm else s)
        nonces.append(PartialNonce(message, signature, k2 & known, ALL ^ known))
    return d, Published(algorithm, ec.derive_private_key(d, curve)), nonces


@pytest.mark.parametrize(
    ("count", "known"),
    [(50, 0xFF), (50, 0xFF << 248), (10, 2**40 - 1 << 100), (1, ALL), (2, 2**128 - 1)],
    ids=["8 low", "8 high", "40 in the middle", "all", "a half"],
)
def test_known_bits_of_nonces(count, known):
    d, key, nonces = leaks(count, known)
    assert solve_partial_nonces(key, nonces) == d


@pytest.mark.parametrize("seed", range(10))
def test_four_halves_of_k2(seed):
    d, key, nonces = leaks(4, ALL << 128 & ALL, split=True, seed=seed)
    assert solve_partial_nonces(key, nonces, split=True) == d
    assert solve_partial_nonces(key, nonces) is None


def test_signs_that_low_s_hides_are_tried():
    d, key, nonces = leaks(5, 2**64 - 1, algorithm="ecdsa-secp256k1")
    assert solve_partial_nonces(key, nonces) == d


def test_wrong_bits_give_no_key():
    _, key, _ = leaks(1, 0, seed=1)
    shown = []
    nonces = leaks(26, 0xFFF)[2]
    assert solve_partial_nonces(key, nonces, progress=lambda _, share: shown.append(share)) is None
    assert shown[-1] == 1


def test_what_cannot_work_is_refused(monkeypatch):
    _, key, nonces = leaks(3, ALL << 128 & ALL, split=True)
    with pytest.raises(regkey.Error, match="384 bits of the nonces are known, and 512 are needed"):
        solve_partial_nonces(key, nonces * 2, split=True)
    with pytest.raises(regkey.Error, match="runs of unknown bits"):
        solve_partial_nonces(key, leaks(3, ALL // 3)[2])
    monkeypatch.setitem(sys.modules, "fpylll", None)
    with pytest.raises(regkey.Error, match="extra `lattice`"):
        solve_partial_nonces(key, nonces)

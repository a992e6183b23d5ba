"""32 bytes in hex may be a BIP-340, Ed25519 or X25519 key, and are never taken for another."""

import pickle
from itertools import count
from pathlib import Path

import pytest
from cryptography.hazmat.primitives.asymmetric import ec, ed25519, x25519

import regkey
from tests.support.keys import plain_key

SECP256K1_P = 2**256 - 2**32 - 977


def is_x_of_secp256k1(point):
    return pow(int.from_bytes(point) ** 3 + 7, SECP256K1_P // 2, SECP256K1_P) == 1


def keys_of(kind):
    return (kind.from_private_bytes(i.to_bytes(32)) for i in count())


def like_bip340(kind):
    """A private key whose public half, now in public.hex, is also a BIP-340 key."""
    key = next(k for k in keys_of(kind) if is_x_of_secp256k1(k.public_key().public_bytes_raw()))
    Path("public.hex").write_text(key.public_key().public_bytes_raw().hex())
    return key


def load(point, **options):
    Path("public.hex").write_text(point.hex())
    return regkey.load_public_key("public.hex", **options)


def test_verify_finds_that_the_key_is_ed25519s(cli):
    Path("message").write_bytes(message := bytes(5000))  # more than BIP-340 takes
    Path("sig").write_bytes(like_bip340(ed25519.Ed25519PrivateKey).sign(message))
    verify = "verify", "-p", "public.hex", "-s", "sig"
    cli(*verify, "message")
    assert "bip340 or ed25519" in cli.fails(*verify, "sig", status=1)
    cli.fails(*verify, "sig", "-a", "bip340", status=1)


def test_derive_takes_the_peer_for_its_own_kind(cli, vault):
    peer, key = like_bip340(x25519.X25519PrivateKey), vault.generate("x25519")
    key.save("key.pem")
    secret = cli("derive", "-k", "key.pem", "--peer", "public.hex", "-o", "-").stdout
    assert secret == peer.exchange(key.as_cryptography().public_key())


def test_what_needs_the_algorithm_asks_for_it(cli):
    key = like_bip340(ed25519.Ed25519PrivateKey)
    with pytest.raises(regkey.InvalidKey, match="bip340 or ed25519"):
        regkey.load_public_key("public.hex").to_pem()
    assert "bip340, ed25519" in cli.fails("info", "public.hex")
    assert "-a" in cli.fails("pubkey", "public.hex")
    der = cli("pubkey", "public.hex", "-a", "ed25519", "--format", "der").stdout
    assert der[-32:] == key.public_key().public_bytes_raw()


@pytest.mark.parametrize(
    ("algorithm", "kind"),
    [("ed25519", ed25519.Ed25519PrivateKey), ("x25519", x25519.X25519PrivateKey)],
)
def test_a_generated_key_is_always_among_the_readings(algorithm, kind):
    unambiguous = 0
    for _, key in zip(range(40), keys_of(kind), strict=False):
        point = key.public_key().public_bytes_raw()
        guessed, named = load(point), load(point, algorithm=algorithm)
        assert named.algorithm == algorithm
        assert named in {guessed}
        unambiguous += repr(guessed) == repr(named)
    assert 0 < unambiguous < 40


def test_a_bip340_key_that_is_also_another_still_verifies(vault):
    def x_of(d):
        return ec.derive_private_key(d, ec.SECP256K1()).public_key().public_numbers().x.to_bytes(32)

    ambiguous = [d for d in range(1, 65) if "ed25519" in repr(load(x_of(d)))]
    assert 0 < len(ambiguous) < 16  # one in 16 is expected: half decode, and an eighth of those fit
    key = vault.import_key(plain_key("bip340", ambiguous[0]), algorithm="bip340")
    public = pickle.loads(pickle.dumps(load(x_of(ambiguous[0]))))
    assert public == key.public_key()
    public.verify(key.sign(b"m"), b"m")
    with pytest.raises(regkey.InvalidSignature):
        public.verify(key.sign(b"m"), b"another")


@pytest.mark.parametrize("point", [bytes(32), b"\xff" * 32], ids=["zeros", "ones"])
def test_hex_that_is_no_key_is_refused(point):
    with pytest.raises(regkey.InvalidKey, match="any of bip340, ed25519, x25519"):
        load(point)

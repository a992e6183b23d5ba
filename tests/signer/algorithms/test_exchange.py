"""ECDH on both curves."""

import stat
from pathlib import Path

import pytest

import regkey
from csrc.core.curves import P256
from regkey.experiment import KnownKey
from tests.support import openssl
from tests.support.keys import public_key_at
from verification.model import libcrypto, model

from .judges import point_in

SIZES = {"ecdh-p256": 32, "ecdh-k163": 21}
both_curves = pytest.mark.parametrize("name", SIZES)


@pytest.fixture
def d_of(vault_files):
    def unwrap(key, master=vault_files.master):
        key.save("opened.pem", overwrite=True)
        return master.unwrap(model.read_key_file(Path("opened.pem")))

    return unwrap


@both_curves
@pytest.mark.parametrize("keys", [4, pytest.param(100, marks=pytest.mark.exhaustive)])
def test_openssl_agrees_on_every_pair_of_many_keys_in_use_at_once(vault, d_of, name, keys):
    curve, size = model.ALGORITHMS[name].curve, SIZES[name]
    everyone = [vault.generate(name) for _ in range(keys)]
    points = {key.public_key(): point_in(key.public_key().to_pem(), size) for key in everyone}
    secrets = []
    for key, d in zip(everyone, map(d_of, everyone), strict=True):
        for peer, point in points.items():
            secrets.append(key.exchange(peer))
            assert secrets[-1] == libcrypto.multiply(curve, d, point)[0].to_bytes(size)
        multiple = 2 * d if name == "ecdh-k163" else d
        expected = libcrypto.multiply(curve, multiple, point)[0].to_bytes(size)
        assert key.exchange(peer, cofactor=True) == expected
    assert keys < 100 or any(secret[0] == 0 for secret in secrets)


def test_a_peer_whose_x_is_zero(vault, d_of):
    key, point = vault.generate("ecdh-p256"), (0, pow(P256.b, (P256.p + 1) // 4, P256.p))
    expected, _ = libcrypto.multiply("prime256v1", d_of(key), point)
    assert key.exchange(public_key_at("ecdh-p256", *point)) == expected.to_bytes(32)


def test_only_the_cofactor_form_takes_a_peer_outside_the_subgroup_and_neither_one_of_order_two(
    vault,
):
    key, inside = vault.generate("ecdh-k163"), libcrypto.multiply("sect163k1", 7)
    outside = public_key_at("ecdh-k163", *libcrypto.add("sect163k1", inside, (0, 1)))
    expected = key.exchange(public_key_at("ecdh-k163", *inside), cofactor=True)
    assert key.exchange(outside, cofactor=True) == expected
    order_two = public_key_at("ecdh-k163", 0, 1)
    for peer, cofactor in (outside, False), (order_two, False), (order_two, True):
        with pytest.raises(regkey.Error, match="not of the generator's order"):
            key.exchange(peer, cofactor=cofactor)


def test_mistakes(vault):
    key = vault.generate("ecdh-p256")
    with pytest.raises(regkey.Error, match="for ecdsa-p256 signatures only"):
        vault.generate("ecdsa-p256").exchange(key.public_key())
    with pytest.raises(regkey.Error, match="on the curve sect163k1, and this one on prime256v1"):
        key.exchange(vault.generate("ecdh-k163").public_key())
    with pytest.raises(TypeError, match="regkey.PublicKey"):
        key.exchange(key)
    with pytest.raises(regkey.Error, match="no valid public key"):
        public_key_at("ecdh-p256", 1, 1)


@both_curves
def test_derive_against_the_openssl_command(cli, name):
    notes = cli("keygen", "-a", name, "-o", "key.pem").stderr
    assert (b"legacy, with about 80 bits" in notes) == (name == "ecdh-k163")
    cli("pubkey", "key.pem", "-o", "pub.pem")
    KnownKey.generate(name).save("theirs.pem")
    openssl("ec", "-in", "theirs.pem", "-pubout", "-conv_form", "compressed", "-out", "peer.pem")
    for cofactor, flags in enumerate([[], ["--cofactor"]]):
        cli("derive", "-k", "key.pem", "--peer", "peer.pem", "-o", "secret", *flags)
        options = "-peerkey", "pub.pem", "-pkeyopt", f"ecdh_cofactor_mode:{cofactor}"
        assert Path("secret").read_bytes() == openssl(
            "pkeyutl", "-derive", "-inkey", "theirs.pem", *options
        )
    assert stat.S_IMODE(Path("secret").stat().st_mode) == 0o600
    assert "would be lost" in cli.fails(
        "derive", "-k", "key.pem", "--peer", "peer.pem", "-o", "theirs.pem"
    )

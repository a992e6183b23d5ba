"""Ed25519 and X25519 through the provider, beside the same key in the plain."""

from pathlib import Path

import pytest

from tests.support import openssl


def test_ed25519_signs_as_the_plain_key_does(provided, pair):
    pair("ed25519")
    Path("message").write_bytes(bytes(range(256)) * 400)
    provided("pkeyutl -sign -rawin -inkey key.pem -in message -out signature")
    theirs = openssl("pkeyutl", "-sign", "-rawin", "-inkey", "plain.pem", "-in", "message")
    assert Path("signature").read_bytes() == theirs
    verify = "pkeyutl -verify -rawin -inkey key.pem -sigfile signature -in"
    provided(f"{verify} message")
    provided.fails(f"{verify} key.pub")


def test_a_certificate_is_the_plain_keys_byte_for_byte(provided, pair):
    pair("ed25519")
    request = "req -new -subj /CN=test -key"
    assert provided(f"{request} key.pem") == provided(f"{request} plain.pem")
    provided("req -x509 -subj /CN=test -key key.pem -out certificate.pem")
    openssl("verify", "-check_ss_sig", "-CAfile", "certificate.pem", "certificate.pem")


def test_no_other_kind_of_ed25519_stands_in(provided, pair):
    pair("ed25519")
    sign = "pkeyutl -sign -rawin -inkey key.pem -in message"
    provided.fails("dgst -sha256 -sign key.pem message")
    for option in "instance:Ed25519ph", "hexcontext-string:01":
        assert "only pure Ed25519" in provided.fails(f"{sign} -pkeyopt {option}")
    assert provided(f"{sign} -pkeyopt instance:Ed25519") == provided(sign)


def test_x25519_derives_as_the_plain_key_does(provided, pair):
    pair("x25519")
    provided("genpkey -algorithm x25519 -out peer.pem")
    provided("pkey -in peer.pem -pubout -out peer.pub")
    theirs = provided("pkeyutl -derive -inkey peer.pem -peerkey key.pub")
    assert provided("pkeyutl -derive -inkey key.pem -peerkey peer.pub") == theirs
    Path("low.der").write_bytes(bytes.fromhex("302a300506032b656e032100") + bytes(32))
    assert "low order" in provided.fails(
        "pkeyutl -derive -inkey key.pem -peerkey low.der -peerform DER"
    )


@pytest.mark.parametrize("algorithm", ["ed25519", "x25519"])
def test_only_the_public_half_is_exported(provided, pair, algorithm):
    pair(algorithm)
    assert provided("pkey -in key.pem -pubout") == Path("key.pub").read_bytes()
    provided.fails("pkey -in key.pem")

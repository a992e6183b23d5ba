"""A public key of 32 bytes in hex is searched for as every kind of key that it can be."""

from pathlib import Path
from random import Random

import pytest
from cryptography.hazmat.primitives.asymmetric import ed25519, x25519

import regkey
from regkey.forensics import Chunk, find_by_public_key
from tests.support import openssl

from .test_public_key import found_in

KINDS = {"ed25519": ed25519.Ed25519PrivateKey, "x25519": x25519.X25519PrivateKey}
P = 2**256 - 2**32 - 977


def key_pair(kind, is_an_x_of_secp256k1):
    for seed in range(99):
        private = Random(seed).randbytes(32)
        public = KINDS[kind].from_private_bytes(private).public_key().public_bytes_raw()
        if (pow(int.from_bytes(public) ** 3 + 7, P // 2, P) == 1) == is_an_x_of_secp256k1:
            break
    return private, public.hex()


@pytest.mark.parametrize("is_an_x_of_secp256k1", [False, True])
@pytest.mark.parametrize("kind", KINDS)
def test_a_key_of_curve25519_in_hex(kind, is_an_x_of_secp256k1):
    private, public = key_pair(kind, is_an_x_of_secp256k1)
    Path("pub.hex").write_text(f"# a comment\r\n{public}\r\n", encoding="utf-8-sig")
    assert len(found_in(private, "pub.hex")) == 1
    findings = find_by_public_key([Chunk(0, private[::-1])], "pub.hex")
    assert not findings.hits
    assert ("as bip340" in findings.forms[0]) == is_an_x_of_secp256k1


@pytest.mark.signer
@pytest.mark.parametrize("is_an_x_of_secp256k1", [False, True])
@pytest.mark.parametrize("kind", KINDS)
def test_the_signers_public_key_from_hex(kind, is_an_x_of_secp256k1):
    private, public = key_pair(kind, is_an_x_of_secp256k1)
    Path("pub.hex").write_text(f"# a comment\r\n{public}\r\n", encoding="utf-8-sig")
    assert len(found_in(private, regkey.load_public_key("pub.hex"))) == 1


@pytest.mark.slow
def test_hex_from_a_pipe_with_and_without_its_kind(cli):
    private, public = key_pair("ed25519", True)
    Path("dump").write_bytes(private)
    for options, status in ((), 1), (("-a", "ed25519"), 1), (("-a", "bip340"), 0):
        cli("scan", "dump", "--public-key", "-", *options, input=public.encode(), status=status)


def test_hex_that_is_no_key():
    Path("pub.hex").write_text("00" * 32)
    with pytest.raises(regkey.Error, match="no valid public key"):
        find_by_public_key([], "pub.hex")


def test_a_key_that_cannot_be_searched_for_gets_one_line(cli):
    Path("key.pem").write_bytes(openssl("dsaparam", "-genkey", "1024"))
    Path("pub.pem").write_bytes(openssl("pkey", "-in", "key.pem", "-pubout"))
    [line] = cli("scan", "key.pem", "--public-key", "pub.pem", status=2).stderr.splitlines()
    assert b"only an EC, RSA" in line

"""`--prehashed` takes a digest in binary, and refuses one that a tool printed."""

import base64
import hashlib
import random
import subprocess
from pathlib import Path

import pytest

import regkey
from regkey.cli._digests import check_binary
from tests.support import SAVED_AS

PRINTERS = {
    "hex": [
        "{}sum message",
        "{}sum --tag message",
        "{}sum -z <message",
        "{}sum message | cut -d' ' -f1 | tr a-f A-F",
        "{}sum message | sed 's/^/0x/; s/ .*//'",
        "openssl dgst -{} message",
        "openssl dgst -{} -r message",
        "openssl dgst -{} -c message",
        "openssl dgst -{} -binary message | od -An -tx1",
    ],
    "base64": [
        "openssl dgst -{} -binary message | base64",
        "openssl dgst -{} -binary message | openssl base64",
        "openssl dgst -{} -binary message | basenc -w0 --base64url | sed 's/^/sha=/'",
        "printf sha-; openssl dgst -{} -binary message | base64 -w0",
    ],
}
ENCODINGS = [*SAVED_AS.values(), lambda text: text.encode("utf-16-le"), str.encode]


@pytest.mark.parametrize("form", PRINTERS)
@pytest.mark.parametrize("hash", ["md5", "sha1", "sha224", "sha256", "sha384", "sha512"])
def test_a_printed_digest_is_named(hash, form):
    Path("message").write_text("a message")
    for printer in PRINTERS[form]:
        printed = subprocess.check_output(printer.format(hash), shell=True, text=True)
        for encode in ENCODINGS:
            with pytest.raises(regkey.Error, match=f"as {form} text"):
                check_binary(encode(printed), "digest")


def test_binary_digests_pass_and_their_texts_do_not():
    source = random.Random(0)
    for size in (20, 28, 32, 48, 64) * 400:
        digest = source.randbytes(size)
        check_binary(digest, "digest")
        for text in digest.hex().encode(), base64.urlsafe_b64encode(digest).rstrip(b"="):
            with pytest.raises(regkey.Error):
                check_binary(text, "digest")
    for odd in b"a", b"1234", bytes(32), b"x" * 32, b"\xff\xfe" + bytes(29) + b"\n":
        check_binary(odd, "digest")


@pytest.mark.parametrize("algorithm", ["ecdsa-p256", "bip340"])
def test_the_commands_refuse_text_and_the_api_takes_any_bytes(cli, vault, algorithm):
    key, digest = vault.generate(algorithm), hashlib.sha256(b"m").hexdigest().encode()
    key.save("key.pem")
    sign = "sign", "-k", "key.pem", "-", "--prehashed", "-o", "new"
    assert "standard input holds a digest as hex" in cli.fails(*sign, input=digest)
    assert not Path("new").exists()
    Path("sig").write_bytes(key.sign(digest, prehashed=True))
    verify = "verify", "-p", "key.pem", "-s", "sig", "-", "--prehashed"
    assert "as hex" in cli.fails(*verify, input=digest)

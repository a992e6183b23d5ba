"""PKCS#1 v1.5 decryption in the provider: a bad padding gives a substitute, and never an error."""

import hashlib
import hmac
import subprocess
from pathlib import Path

import pytest

import regkey
from regkey.cli._provider import MODULE
from tests.support.programs import program
from verification.model.rsa_model import SIZES, key_of

from .releases import Release
from .servers import NAMES, SYSTEM_ONLY, shake_hands

DECRYPT = "pkeyutl -decrypt -in input -inkey"
MESSAGE = b"a message\r\n"


def expand(key, label, size):
    tail = label + (8 * size).to_bytes(2)
    return b"".join(hmac.digest(key, i.to_bytes(2) + tail, "sha256") for i in range(size // 32))


def substitute(secret, ciphertext):
    """The CFRG draft's substitute message, with the number `secret` in the place of d."""
    size = len(ciphertext)
    key = hmac.digest(hashlib.sha256(secret.to_bytes(size)).digest(), ciphertext, "sha256")
    tries = expand(key, b"length", 256)
    lengths = (
        int.from_bytes(tries[i : i + 2]) % 2 ** (size - 11).bit_length() for i in range(0, 256, 2)
    )
    length = [one for one in lengths if one <= size - 11][-1]
    return expand(key, b"message", size)[size - length :]


def regkeys_secret(key, block):
    """x^d, as docs/rsa.md defines it."""
    x = expand(hashlib.sha256(block).digest(), b"base", len(block))[1:]
    return pow(int.from_bytes(x), key.d, key.n)


def padded(message, size=128, head=b"\0\2"):
    return head + b"p" * (size - len(head) - len(message) - 1) + b"\0" + message


def encrypt(key, block):
    """Writes the file `input`."""
    ciphertext = pow(int.from_bytes(block), key.e, key.n).to_bytes(len(block))
    Path("input").write_bytes(ciphertext)
    return ciphertext


def bad_blocks(size):
    return [
        padded(MESSAGE, size, head=b"\1\2"),
        padded(MESSAGE, size, head=b"\0\1"),
        padded(MESSAGE, size, head=b"\0\2\0"),
        padded(b"m" * (size - 10), size),  # seven bytes of padding
        b"\0\2".ljust(size, b"p"),
        bytes(size),
    ]


@pytest.mark.parametrize("tool", ["cms", "smime"])
@pytest.mark.parametrize("recipient", ["-recip cert", ""])
def test_cms_with_its_default_padding(provided, pair, tool, recipient):
    pair("rsa-2048")
    provided.plainly("req -x509 -key plain.pem -subj /CN=reader -out cert")
    provided.plainly(f"{tool} -encrypt -binary -aes-128-ofb -in message -out box cert")
    assert provided(f"{tool} -decrypt -binary -in box -inkey key.pem {recipient}") == MESSAGE


def test_cms_with_several_recipients(provided, pair, make_key):
    pair("rsa-1024")
    make_key("rsa-1024", name="other")
    for name in "key", "other":
        provided(f"req -x509 -key {name}.pem -subj /CN={name} -out {name}.crt")
    provided.plainly("cms -encrypt -aes-128-ofb -in message -out box key.crt other.crt")
    for name in "key", "other":
        assert provided(f"cms -decrypt -in box -inkey {name}.pem -recip {name}.crt") == MESSAGE


def test_a_valid_padding_gives_its_message(provided, pair):
    pair("rsa-1024")
    provided("pkeyutl -encrypt -inkey key.pem -in message -out input")
    assert provided(f"{DECRYPT} key.pem") == MESSAGE
    for message in b"", b"\0", b"\0\2\0zeros\0", b"m" * 117:
        encrypt(key_of(1024), padded(message))
        assert provided(f"{DECRYPT} key.pem") == message


@pytest.mark.slow
@pytest.mark.parametrize("bits", SIZES)
@pytest.mark.sample("system-1024", "updated-2048")
def test_a_bad_padding_gives_the_substitute(provided, pair, bits):
    pair(f"rsa-{bits}")
    key = key_of(bits)
    for block in bad_blocks(bits // 8):
        ciphertext = encrypt(key, block)
        result = provided.run(f"{DECRYPT} key.pem")
        expected = substitute(regkeys_secret(key, block), ciphertext)
        assert (result.returncode, result.stdout, result.stderr) == (0, expected, b"")


@pytest.mark.slow
@pytest.mark.parametrize("release", ["updated"], indirect=True)
def test_the_model_of_the_substitute_is_openssls_given_d(provided, pair):
    pair("rsa-2048")
    for block in bad_blocks(256):
        ciphertext = encrypt(key_of(2048), block)
        assert provided.plainly(f"{DECRYPT} plain.pem") == substitute(key_of(2048).d, ciphertext)


@SYSTEM_ONLY
def test_the_substitute_is_the_same_after_rewrap(cli, provided, pair, vault_files):
    pair("rsa-1024")
    encrypt(key_of(1024), bad_blocks(128)[0])
    before, passphrase = provided(f"{DECRYPT} key.pem"), vault_files.passphrase_file
    regkey.Vault.create("other", passphrase_file=passphrase, kdf_cost=10).close()
    cli("rewrap", "key.pem", "--in-place", "--to", "other", "--to-passphrase-file", passphrase)
    after = provided.run(f"{DECRYPT} key.pem", REGKEY_VAULT="other")
    assert (after.returncode, after.stdout) == (0, before)


def test_what_is_refused_does_not_depend_on_the_padding(provided, steps, pair):
    pair("rsa-1024")
    for block in padded(MESSAGE), bad_blocks(128)[0]:
        ciphertext = encrypt(key_of(1024), block)
        assert steps("decrypt i:implicit-rejection=0")[0] == ["refused"]
        assert steps("decrypt i:implicit-rejection=1")[0] != ["refused"]
        assert "oaep or pkcs1" in provided.fails(f"{DECRYPT} key.pem -pkeyopt pad-mode:none")
    for bad, cause in (ciphertext[1:], "exactly 128 bytes"), (b"\xff" * 128, "modulus"):
        Path("input").write_bytes(bad)
        assert cause in provided.fails(f"{DECRYPT} key.pem")


def test_a_bad_premaster_secret_is_replaced_at_random(steps, pair):
    pair("rsa-1024")
    tls = "decrypt i:pad-mode=7 i:tls-client-version=771"
    tolerant = f"{tls} i:tls-negotiated-version=769"
    offered, negotiated, zero = (bytes.fromhex(v) + b"s" * 46 for v in ("0303", "0301", "0000"))
    for command, secret in (tls, offered), (tolerant, offered), (tolerant, negotiated):
        encrypt(key_of(1024), padded(secret))
        assert steps(command) == [[secret.hex()]] * 2
    assert steps("decrypt i:pad-mode=7") == [["refused"]] * 2

    wrong = negotiated, zero, offered[:-1], b"\0" + offered
    for block in *map(padded, wrong), padded(offered, head=b"\0\1"):
        encrypt(key_of(1024), block)
        [first], [second] = (steps(tls)[0] for _ in range(2))
        assert len(first) == len(second) == 96
        assert len({first, second, block[-48:].hex()}) == 3


def test_tls_with_rsa_key_exchange(provided, pair):
    pair("rsa-2048")
    provided.plainly(f"req -x509 -key plain.pem {NAMES} -out cert")
    assert b"Cipher is AES128-GCM" in shake_hands(provided, "-tls1_2 -cipher AES128-GCM-SHA256")


@pytest.mark.slow
@pytest.mark.parametrize("function", ["rk_unpad_message", "rk_unpad_premaster", "leaky"])
def test_no_branch_or_address_in_the_built_library_depends_on_the_padding(function):
    library = MODULE.with_name("libregkey.so")
    symbols = subprocess.check_output(["nm", "--defined-only", library], text=True).splitlines()
    offsets = {name: offset for offset, _, name in map(str.split, symbols)} | {"leaky": "0"}
    driver = Release().compile("unpadding", Path.cwd())
    valgrind = program("valgrind"), "--quiet", "--error-exitcode=1"
    command = [*valgrind, driver, library, function, offsets[function]]
    result = subprocess.run(command, capture_output=True, text=True)
    is_control = function == "leaky"
    assert result.returncode == is_control, result.stderr
    assert ("depends on uninitialised" in result.stderr) == is_control

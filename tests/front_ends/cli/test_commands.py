"""The `regkey` command, with OpenSSL's own as the judge."""

import hashlib
import json
import os
import subprocess
import sys
from pathlib import Path

import pexpect
import pytest

import regkey
from tests.support import openssl

SIGN = "sign", "-k", "key.pem"
VERIFY = "verify", "-p", "key.pem", "-s", "sig"


@pytest.mark.parametrize("source", [["keygen"], ["import", "plain.pem"]], ids=["keygen", "import"])
def test_openssl_verifies_a_signed_file(cli, plain, mode, source):
    cli(*source, "-a", "ecdsa-p256", "--mode", mode, "-o", "key.pem")
    cli("pubkey", "key.pem", "-o", "pub.pem")
    cli(*SIGN, "message", "-o", "sig")
    assert b"Verified OK" in openssl("dgst", "-verify", "pub.pem", "-signature", "sig", "message")


def test_verify_takes_openssls_signature_and_exits_with_1_on_a_bad_one(cli, plain):
    openssl("dgst", "-sha3-384", "-sign", plain.path, "-out", "sig", "message")
    openssl("pkey", "-in", plain.path, "-pubout", "-out", "key.pem")
    cli(*VERIFY, "message", "--hash", "sha3-384", "--vault", "missing")
    assert "does not match" in cli.fails(*VERIFY, "message", status=1)
    assert "cannot read missing" in cli.fails(*VERIFY, "missing", status=2)


def test_standard_input_and_output(cli, vault_files):
    key = cli("keygen", "-o", "-", "--passphrase-file", "-", input=vault_files.passphrase).stdout
    Path("key.pem").write_bytes(key)
    assert cli("pubkey", "-", input=key).stdout == regkey.load_public_key("key.pem").to_pem()
    digest = hashlib.sha256(b"piped").digest()
    raw = cli(*SIGN, "-", "-o", "-", "--prehashed", "--format", "raw", input=digest).stdout
    Path("sig").write_bytes(raw)
    cli(*VERIFY, "-", "--format", "raw", input=b"piped")
    assert "--format raw" in cli.fails(*VERIFY, "-", input=b"piped", status=1)
    assert "only one file" in cli.fails(*SIGN, "-", "-o", "sig", "--passphrase-file", "-")


def test_a_passphrase_from_an_inherited_descriptor(cli, vault_files):
    command = '"$0" -m regkey keygen -o key.pem --passphrase-file /dev/fd/3 3<passphrase'
    subprocess.run(["sh", "-c", command, sys.executable], check=True)
    assert vault_files.open().load("key.pem").mode == "sealed"


def test_the_default_vault_and_backend(cli, monkeypatch):
    monkeypatch.delenv("REGKEY_VAULT")
    assert b"`regkey init` makes one" in cli("status").stdout
    assert "regkey init" in cli.fails("keygen", "-o", "key.pem")
    cli("init", "--kdf-cost", "8")
    check = json.loads(Path("data/regkey/vault.json").read_text())["check"]
    assert f"id {check[:8]}" in cli("status").stdout.decode()
    assert cli("keygen", "-o", "key.pem").stderr == b""
    if not Path("/dev/regkey").exists():
        [line] = cli(*SIGN, "message", "-o", "sig", "--backend", "auto").stderr.splitlines()
        assert b"simulated backend" in line


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["keygen", "-o", "new.pem", "--passphrase-file", "message"], "wrong passphrase"),
        (["keygen", "-o", "new.pem", "--vault", "message"], "not a RegKey vault"),
        (["keygen", "-o", "new.pem", "--backend", "gpu"], "no backend 'gpu'"),
        (["keygen"], "Missing option"),
        (["init", "--vault", "new.json", "--kdf-cost", "99"], "from 8 to 22"),
        ([*SIGN, "message", "-o", "sig", "--hash", "md5"], "not supported"),
        ([*SIGN, "/dev/zero", "-o", "sig", "--prehashed"], "1 to 64 bytes"),
        ([*SIGN, ".", "-o", "sig"], "Is a directory"),
        (["pubkey", "[red]a\nb\x1b[2J\udcff"], r"[red]a\nb\x1b[2J\udcff"),
    ],
)
def test_an_error_is_one_line_and_status_2(cli, vault, arguments, cause):
    vault.generate().save("key.pem")
    assert cause in cli.fails(*arguments)


def test_decrypt_names_the_padding_that_openssl_uses_by_default(cli, vault):
    key = vault.generate("rsa-1024", mode="no-tsx")
    key.save("key.pem")
    Path("pub.pem").write_bytes(key.public_key().to_pem())
    openssl("pkeyutl", "-encrypt", "-pubin", "-inkey", "pub.pem", "-in", "message", "-out", "box")
    cause = cli.fails("decrypt", "-k", "key.pem", "box", "-o", "-", "--hash", "sha1")
    assert "refuses PKCS#1 v1.5" in cause
    assert "rsa_padding_mode:oaep" in cause


def test_output_that_cannot_be_delivered_is_an_error(cli, vault):
    vault.generate().save("key.pem")
    reader, writer = os.pipe()
    os.close(reader)
    with Path("/dev/full").open("wb") as full, os.fdopen(writer, "wb") as closed:
        assert "No space left" in cli.fails("pubkey", "key.pem", stdout=full)
        assert "closed" in cli.fails("pubkey", "key.pem", stdout=closed)


@pytest.mark.parametrize("command", ["status", "keygen -o key.pem", "demo"])
def test_an_unsuitable_processor_is_named(cli, monkeypatch, command):
    monkeypatch.setenv("GLIBC_TUNABLES", "glibc.cpu.hwcaps=-AVX2,-BMI2")
    assert "this processor lacks AVX2, BMI2." in cli.fails(*command.split())


def at_terminal(*arguments):
    """Tests that a shell runs in the background would pass on its ignoring of ^C."""
    command = ["--default-signal=INT", sys.executable, "-m", "regkey", *arguments]
    return pexpect.spawn("env", command, timeout=60)


def answer(child, *lines):
    for line in lines:
        child.expect(": $")
        child.sendline(line)
    output = child.read()
    child.close()
    return child.exitstatus, output


@pytest.mark.slow
def test_the_terminal_prompts_without_echo():
    init = "init", "--vault", "v.json", "--kdf-cost", "8"
    status, output = answer(at_terminal(*init), "sesame", "sesami")
    assert (status, b"differ" in output, Path("v.json").exists()) == (2, True, False)
    status, output = answer(at_terminal(*init), "sesame", "sesame")
    assert (status, b"sesame" in output) == (0, False)
    assert answer(at_terminal("passwd", "--vault", "v.json"), "sesame", "new", "new")[0] == 0
    regkey.Vault.open("v.json", passphrase="new", backend="simulated")


def test_interrupting_a_prompt_restores_the_echo():
    child = at_terminal("init", "--vault", "v.json")
    child.expect(": $")
    assert not child.getecho()
    child.sendintr()
    assert b"Traceback" not in child.read()
    assert child.getecho()


def test_without_a_terminal_the_error_names_the_option(cli, monkeypatch):
    monkeypatch.delenv("REGKEY_PASSPHRASE_FILE")
    assert "Give --passphrase-file" in cli.fails("keygen", "-o", "key.pem")

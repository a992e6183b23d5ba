"""OpenSSH's keys, and keys under the wrong label."""

import base64
import re
import subprocess
from pathlib import Path

import pytest

import regkey
from regkey.forensics import Chunk, find_key

from ..support import PEM_SAVED_AS, openssl

CIPHERS = [f"aes{bits}-{mode}" for bits in (128, 192, 256) for mode in ("ctr", "cbc")]
CIPHERS += [
    "3des-cbc",
    *(f"{c}@openssh.com" for c in ("aes128-gcm", "aes256-gcm", "chacha20-poly1305")),
]


def ssh_keygen(*options, passphrase=""):
    command = "ssh-keygen", "-q", "-f", "id", "-C", "me@example", "-N", passphrase, *options
    subprocess.run(command, check=True)
    Path("secret").write_text(f"{passphrase}\n")


def exported():
    return subprocess.check_output(["ssh-keygen", "-e", "-m", "PKCS8", "-f", "id.pub"])


@pytest.mark.parametrize("bits", ["256", "384"])
def test_a_plain_openssh_key_and_its_line(vault, bits):
    ssh_keygen("-t", "ecdsa", "-b", bits)
    public = vault.import_key("id").public_key()
    assert public.to_pem() == exported()
    for save in PEM_SAVED_AS.values():
        Path("saved").write_bytes(save(Path("id").read_text()))
        assert vault.import_key("saved").public_key() == public
        Path("saved").write_bytes(save(f'from="10.0.0.1",no-pty {Path("id.pub").read_text()}'))
        assert regkey.load_public_key("saved") == public


@pytest.mark.slow
@pytest.mark.parametrize("cipher", CIPHERS)
def test_an_encrypted_openssh_key(vault, cipher):
    ssh_keygen("-t", "ecdsa", "-Z", cipher, "-a", "2", passphrase="open sésame")
    assert vault.import_key("id", passphrase_file="secret").public_key().to_pem() == exported()
    with pytest.raises(regkey.Error, match="wrong passphrase"):
        vault.import_key("id", passphrase_file="id.pub")


def test_openssh_keys_that_cannot_be_used(vault):
    ssh_keygen("-t", "ed25519")
    for use, path in (vault.import_key, "id"), (regkey.load_public_key, "id.pub"):
        with pytest.raises(regkey.Error, match="unsupported type ssh-ed25519"):
            use(path)
    Path("id").unlink()
    ssh_keygen("-t", "ecdsa", "-a", "2", passphrase="sesame")
    binary = base64.b64decode("".join(Path("id").read_text().splitlines()[1:-1]))
    for content, cause in (
        (binary[:63] + b"\xff" + binary[64:], "4096 rounds"),
        (binary[:200], "damaged"),
    ):
        Path("changed").write_bytes(content)
        with pytest.raises(regkey.Error, match=cause):
            vault.import_key("changed", passphrase_file="secret")


def test_an_rsa_key_of_openssh_can_be_imported_and_searched_for(vault):
    ssh_keygen("-t", "rsa", "-b", "2048")
    regkey.load_public_key("id.pub").verify(vault.import_key("id", mode="no-tsx").sign(b"m"), b"m")
    Path("converted").write_bytes(Path("id").read_bytes())
    Path("converted").chmod(0o600)
    subprocess.run(["ssh-keygen", "-q", "-p", "-N", "", "-m", "PEM", "-f", "converted"], check=True)
    der = openssl("rsa", "-in", "converted", "-outform", "DER")
    assert len({hit.secret for hit in find_key([Chunk(0, der)], "id").hits if hit.whole}) == 6


@pytest.mark.parametrize(
    "label", ["PRIVATE KEY", "EC PRIVATE KEY", "RSA PRIVATE KEY", "OPENSSH PRIVATE KEY", "KEY"]
)
def test_the_content_counts_and_not_the_label(vault, plain, label):
    ssh_keygen("-t", "ecdsa", passphrase="sesame")
    encrypted = "-in", plain.path, "-aes256", "-passout", "file:secret"
    for pem, expected in [
        (plain.path.read_bytes(), plain.public),
        (openssl("ec", "-in", plain.path), plain.public),
        (openssl("ec", *encrypted), plain.public),
        (openssl("pkey", *encrypted), plain.public),
        (Path("id").read_bytes(), regkey.load_public_key("id.pub")),
    ]:
        Path("relabelled").write_text(re.sub(r"(?<=BEGIN |--END )[A-Z ]+", label, pem.decode()))
        assert vault.import_key("relabelled", passphrase_file="secret").public_key() == expected

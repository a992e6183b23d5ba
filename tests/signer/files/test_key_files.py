"""RegKey's key files, plain keys on their way in, and public keys."""

import base64
from pathlib import Path

import pytest

import regkey
from tests.support import PEM_SAVED_AS, openssl
from tests.support.der import pem
from tests.support.keys import ECDSA, oracle
from verification.model.model import N


def bit_flips(data):
    return ((int.from_bytes(data) ^ 1 << bit).to_bytes(len(data)) for bit in range(8 * len(data)))


def sec1(d, tail=b""):
    body = (
        b"\x02\x01\x01\x04\x20" + d.to_bytes(32) + bytes.fromhex("a00a06082a8648ce3d030107") + tail
    )
    return bytes([0x30, len(body)]) + body


@pytest.mark.slow
def test_every_bit_flip_and_truncation_is_refused_or_harmless(vault, mode):
    key = vault.generate(mode=mode)
    key.save("key.pem")
    text = Path("key.pem").read_bytes()
    der = base64.b64decode(b"".join(text.splitlines()[1:-1]))
    in_der = (pem("REGKEY PRIVATE KEY", changed).encode() for changed in bit_flips(der))
    harmless = 0
    for changed in [*bit_flips(text), *in_der, *(text[:size] for size in range(len(text)))]:
        Path("changed.pem").write_bytes(changed)
        try:
            assert regkey.load_public_key("changed.pem") == key.public_key()
            loaded = vault.load("changed.pem")
        except regkey.Error:
            with pytest.raises(regkey.Error):
                vault.load("changed.pem")
            continue
        harmless += 1
        assert loaded.mode == mode
        oracle(key).verify(loaded.sign(b"m"), b"m", ECDSA)
    assert 0 < harmless < 20  # white space, and the bits of base64 that carry nothing


@pytest.mark.parametrize("saved_as", PEM_SAVED_AS)
def test_pem_as_users_save_it(vault, plain, saved_as):
    key = vault.import_key(plain.path)
    key.save("key.pem")
    Path("pub.pem").write_bytes(key.public_key().to_pem())
    Path("secret").write_text("sesame\n")
    openssl("ec", "-in", plain.path, "-aes128", "-passout", "file:secret", "-out", "locked.pem")
    for path in map(Path, ("key.pem", "pub.pem", "plain.pem", "locked.pem")):
        path.write_bytes(PEM_SAVED_AS[saved_as](path.read_text()))
    assert {
        vault.load("key.pem").public_key(),
        vault.import_key("plain.pem").public_key(),
        vault.import_key("locked.pem", passphrase_file="secret").public_key(),
        regkey.load_public_key("key.pem"),
        regkey.load_public_key("pub.pem"),
    } == {key.public_key()}


@pytest.mark.parametrize(
    "conversion",
    [
        "ec",
        "ec -outform DER",
        "ec -conv_form compressed",
        "ec -param_enc explicit",
        "ec -no_public",
        "ec -aes256 -passout file:secret",
        "pkcs8 -topk8 -nocrypt -outform DER",
        "pkcs8 -topk8 -passout file:secret",
        "pkcs8 -topk8 -passout file:secret -outform DER",
    ],
)
def test_forms_of_a_plain_key(vault, plain, conversion):
    Path("secret").write_text("sesame\n")
    openssl(*conversion.split(), "-in", plain.path, "-out", "converted")
    key = vault.import_key("converted", passphrase_file="secret")
    assert key.public_key().to_pem() == openssl("pkey", "-in", plain.path, "-pubout")


def test_other_blocks_beside_the_key_and_forms_of_a_public_key(vault, plain):
    expected = vault.import_key(plain.path).public_key()
    certificate = openssl("req", "-x509", "-key", plain.path, "-subj", "/CN=test")
    parameters, key = openssl("ecparam", "-name", "prime256v1"), openssl("ec", "-in", plain.path)
    for bundle in (parameters + key, certificate + key, key + certificate):
        Path("bundle").write_bytes(bundle)
        assert vault.import_key("bundle").public_key() == expected
    for public in (
        key + certificate,
        openssl("x509", "-in", "bundle", "-outform", "DER"),
        openssl("ec", "-in", plain.path, "-pubout", "-outform", "DER", "-conv_form", "compressed"),
    ):
        Path("public").write_bytes(public)
        assert regkey.load_public_key("public", algorithm="ecdsa-p256") == expected


@pytest.mark.parametrize("d", [1, N - 1, 30 * 2**252 - N, 2 * N - 30 * 2**252])
def test_edge_keys_import_and_sign(vault, mode, d):
    Path("edge.der").write_bytes(sec1(d))
    key = vault.import_key("edge.der", mode=mode)
    assert key.public_key().to_pem() == openssl("pkey", "-in", "edge.der", "-pubout")
    oracle(key).verify(key.sign(b"m"), b"m", ECDSA)


def test_what_cannot_be_imported(vault, plain):
    Path("wrong").write_text("guess\n")
    vault.generate().save("key.pem")
    point = openssl("pkey", "-in", plain.path, "-pubout", "-outform", "DER")[-68:]
    encrypt = "pkcs8", "-topk8", "-in", plain.path, "-passout"
    legacy = "-provider", "legacy", "-provider", "default", "-v1", "PBE-MD5-DES"
    for content, cause in [
        (openssl("ecparam", "-name", "secp521r1", "-genkey"), "unsupported curve secp521r1"),
        (openssl("genpkey", "-algorithm", "ed448"), "unsupported type ED448"),
        (openssl(*encrypt, "pass:sesame"), "wrong passphrase for the key"),
        (openssl(*encrypt, "pass:guess", *legacy), "obsolete cipher, pbeWithMD5AndDES-CBC"),
        (
            openssl("ec", "-in", plain.path, "-des", "-passout", "pass:guess", *legacy[:4]),
            "obsolete cipher, DES-CBC",
        ),
        (openssl("pkey", "-in", plain.path, "-pubout"), "holds no private key"),
        (plain.path.read_bytes()[:100], "holds no private key"),
        (b"", "holds no private key: it is empty"),
        (Path("key.pem").read_bytes(), "already a RegKey key"),
        (sec1(5, b"\xa1\x44" + point), "public key does not belong"),
        (sec1(0), "zero, or not below the order"),
        (sec1(N + 1), "zero, or not below the order"),
        (plain.path.read_bytes() + b"\n" * 2**20, "larger than 1 MiB"),
    ]:
        Path("input").write_bytes(content)
        with pytest.raises(regkey.Error, match=cause):
            vault.import_key("input", passphrase_file="wrong")


def test_what_cannot_be_loaded(vault, plain):
    regkey.Vault.ephemeral().generate().save("foreign.pem")
    Path("newer.pem").write_text(pem("REGKEY PRIVATE KEY", bytes.fromhex("3003020102")))
    for path, cause in [
        ("foreign.pem", r"foreign.pem belongs to another vault \(\w{8}, not \w{8}\)"),
        ("newer.pem", "format version 2. Upgrade"),
        ("plain.pem", "plain private key. Protect it with Vault.import_key"),
        ("vault.json", "not a RegKey key file"),
        ("missing", "No such file"),
        (".", "Is a directory"),
        ("/dev/zero", "larger than 1 MiB"),
    ]:
        with pytest.raises(regkey.Error, match=cause):
            vault.load(path)

"""The `openssl` command with RegKey's keys. What it makes is checked without the provider."""

import hashlib
from pathlib import Path

import pytest

import regkey
from regkey.bench._test_key import write_test_key
from regkey.cli._provider import MODULE, config_for

from ..support import SAVED_AS, openssl

SIGNERS = ["ecdsa-p256", "ecdsa-secp256k1", "ecdsa-p384", "sm2"]
HASHES = {"ecdsa-p384": "sha384", "sm2": "sm3"}


def plainly(command):
    return openssl(*command.split())


@pytest.mark.parametrize("name", SIGNERS)
def test_signatures(provided, make_key, name):
    make_key(name)
    hash = HASHES.get(name, "sha256")
    assert provided("pkey -in key.pem -pubout") == Path("key.pub").read_bytes()

    provided(f"dgst -{hash} -sign key.pem -out sig message")
    plainly(f"dgst -{hash} -verify key.pub -signature sig message")
    provided(f"dgst -{hash} -prverify key.pem -signature sig message")
    provided.fails(f"dgst -{hash} -prverify key.pem -signature sig key.pub")

    Path("digest").write_bytes(hashlib.new(hash, b"").digest())
    id = "-pkeyopt distid:me" if name == "sm2" else ""
    for options in "-in digest", f"-in message -rawin -digest {hash} {id}":
        provided(f"pkeyutl -sign -inkey key.pem {options} -out sig")
        plainly(f"pkeyutl -verify -pubin -inkey key.pub {options} -sigfile sig")


@pytest.mark.parametrize("name", SIGNERS)
def test_certificates(provided, make_key, name):
    make_key(name, name="ca")
    make_key(name, name="leaf")
    provided("req -x509 -key ca.pem -subj /CN=root -out ca.crt")
    provided("req -new -verify -key leaf.pem -subj /CN=leaf -out leaf.csr")
    provided("x509 -req -in leaf.csr -CA ca.crt -CAkey ca.pem -out leaf.crt")
    plainly("verify -check_ss_sig -CAfile ca.crt leaf.crt")
    assert plainly("x509 -in leaf.crt -noout -pubkey") == Path("leaf.pub").read_bytes()
    assert "not match" in provided.fails("x509 -req -in leaf.csr -CA ca.crt -CAkey leaf.pem")


def test_cms_signs(provided, make_key, mode):
    make_key(mode=mode)
    provided("req -x509 -key key.pem -subj /CN=signer -out cert")
    provided("cms -sign -nodetach -in message -signer cert -inkey key.pem -out signed")
    assert plainly("cms -verify -in signed -CAfile cert") == Path("message").read_bytes()


def test_cms_decrypts(provided, make_key, plain):
    make_key("ecdh-p256")
    plainly("x509 -new -key plain.pem -force_pubkey key.pub -subj /CN=reader -out cert")
    plainly("cms -encrypt -aes256 -in message -out sealed cert")
    assert (
        provided("cms -decrypt -in sealed -recip cert -inkey key.pem")
        == Path("message").read_bytes()
    )


@pytest.mark.parametrize("name", ["ecdh-p256", "ecdh-k163"])
@pytest.mark.parametrize("option", ["", "-pkeyopt ecdh_cofactor_mode:1"])
def test_derive(provided, make_key, name, option):
    make_key(name)
    write_test_key(Path("theirs.pem"), name)
    plainly("pkey -in theirs.pem -pubout -out theirs.pub")
    expected = plainly(f"pkeyutl -derive -inkey theirs.pem -peerkey key.pub {option}")
    assert provided(f"pkeyutl -derive -inkey key.pem -peerkey theirs.pub {option}") == expected
    assert provided(f"pkeyutl -derive -inkey theirs.pem -peerkey key.pub {option}") == expected


@pytest.mark.parametrize("kind", ["EC -pkeyopt group:P-256", "SM2", "RSA", "ED25519"])
def test_ordinary_keys_keep_working(provided, kind):
    provided(f"genpkey -algorithm {kind} -aes256 -pass pass:sesame -out locked.pem")
    provided("pkey -in locked.pem -passin pass:sesame -outform DER -out key.der")
    provided("req -x509 -key key.der -subj /CN=ordinary -out cert")
    plainly("verify -check_ss_sig -CAfile cert cert")


def test_a_key_file_beside_a_certificate_and_as_editors_save_it(provided, make_key):
    make_key()
    key, certificate = (
        Path("key.pem").read_text(),
        provided("req -x509 -key key.pem -subj /CN=x").decode(),
    )
    saved = [SAVED_AS[way](key) for way in ("CRLF", "BOM", "no final newline")]
    for content in *saved, (key + certificate).encode(), (certificate + key).encode():
        Path("saved.pem").write_bytes(content)
        assert provided("pkey -in saved.pem -pubout") == Path("key.pub").read_bytes()


def test_each_failure_puts_its_cause_on_the_error_stack(provided, make_key):
    for name in "ecdsa-p256", "ecdh-p256", "bip340":
        make_key(name, name=name)
    regkey.Vault.ephemeral().generate().save("foreign.pem")
    lines = Path("ecdsa-p256.pem").read_text().splitlines(keepends=True)
    Path("cut.pem").write_text("".join(lines[:2] + lines[-1:]))
    sign = "dgst -sha256 -sign {}.pem message".format
    for command, changes, cause in [
        (sign("ecdsa-p256"), {"REGKEY_VAULT": "missing"}, "no vault at missing"),
        (sign("ecdsa-p256"), {"REGKEY_PASSPHRASE_FILE": "message"}, "wrong passphrase"),
        (sign("ecdsa-p256"), {"REGKEY_PASSPHRASE_FILE": ""}, "no terminal"),
        (sign("ecdsa-p256"), {"REGKEY_BACKEND": "typo"}, "no backend 'typo'"),
        (sign("foreign"), {}, "belongs to another vault"),
        (sign("cut"), {}, "is damaged"),
        (sign("bip340"), {}, "no Schnorr signatures"),
        (sign("ecdh-p256"), {}, "has no signatures"),
        ("pkeyutl -derive -inkey ecdsa-p256.pem -peerkey ecdh-p256.pub", {}, "signatures only"),
        ("pkey -in ecdsa-p256.pem", {}, "cannot be exported"),
        ("pkcs8 -topk8 -nocrypt -in ecdsa-p256.pem", {}, "cannot be exported"),
        ("ec -in ecdsa-p256.pem", {}, "cannot be exported"),
    ]:
        assert cause in provided.fails(command, **changes), command


def test_the_config_keeps_an_odd_path_as_text(cli, provided, make_key, tmp_path):
    assert cli("provider", "config").stdout.decode() == config_for(MODULE)
    odd = tmp_path / "a $HOME #\"b\\ 'é"
    odd.symlink_to(MODULE.parent)
    Path("openssl.cnf").write_text(config_for(odd / MODULE.name))
    make_key()
    provided("pkey -in key.pem -pubout")


def test_regkey_itself_works_with_the_provider_loaded(cli, provided, plain, monkeypatch):
    monkeypatch.setenv("OPENSSL_CONF", provided.environment["OPENSSL_CONF"])
    cli("import", plain.path, "-o", "key.pem")
    cli("sign", "-k", "key.pem", "message", "-o", "sig")
    cli("verify", "-p", "key.pem", "-s", "sig", "message")
    assert "already a RegKey key" in cli.fails("import", "key.pem", "-o", "again.pem")

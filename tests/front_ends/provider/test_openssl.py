"""The `openssl` command with RegKey's keys. What it makes is checked without the provider."""

import hashlib
import subprocess
import sys
from pathlib import Path

import pytest

import regkey
from regkey.cli._provider import MODULE, config_for
from regkey.experiment import KnownKey
from tests.support import SAVED_AS

from .servers import SYSTEM_ONLY

SIGNERS = ["ecdsa-p256", "ecdsa-secp256k1", "ecdsa-p384", "sm2"]
HASHES = {"ecdsa-p384": "sha384", "sm2": "sm3"}


@pytest.mark.parametrize("name", SIGNERS)
def test_signatures(provided, make_key, name):
    make_key(name)
    hash = HASHES.get(name, "sha256")
    assert provided("pkey -in key.pem -pubout") == Path("key.pub").read_bytes()

    provided(f"dgst -{hash} -sign key.pem -out sig message")
    provided.plainly(f"dgst -{hash} -verify key.pub -signature sig message")
    provided(f"dgst -{hash} -prverify key.pem -signature sig message")
    provided.fails(f"dgst -{hash} -prverify key.pem -signature sig key.pub")

    Path("digest").write_bytes(hashlib.new(hash, b"").digest())
    id = "-pkeyopt distid:me" if name == "sm2" else ""
    for options in "-in digest", f"-in message -rawin -digest {hash} {id}":
        provided(f"pkeyutl -sign -inkey key.pem {options} -out sig")
        provided.plainly(f"pkeyutl -verify -pubin -inkey key.pub {options} -sigfile sig")


@pytest.mark.parametrize("name", SIGNERS)
def test_certificates(provided, make_key, name):
    make_key(name, name="ca")
    make_key(name, name="leaf")
    provided("req -x509 -key ca.pem -subj /CN=root -out ca.crt")
    provided("req -new -verify -key leaf.pem -subj /CN=leaf -out leaf.csr")
    provided("x509 -req -in leaf.csr -CA ca.crt -CAkey ca.pem -out leaf.crt")
    provided.plainly("verify -check_ss_sig -CAfile ca.crt leaf.crt")
    assert provided.plainly("x509 -in leaf.crt -noout -pubkey") == Path("leaf.pub").read_bytes()
    assert "not match" in provided.fails("x509 -req -in leaf.csr -CA ca.crt -CAkey leaf.pem")


def test_cms_signs(provided, make_key, mode):
    make_key(mode=mode)
    provided("req -x509 -key key.pem -subj /CN=signer -out cert")
    provided("cms -sign -nodetach -in message -signer cert -inkey key.pem -out signed")
    assert provided.plainly("cms -verify -in signed -CAfile cert") == Path("message").read_bytes()


def test_cms_decrypts(provided, make_key, plain):
    make_key("ecdh-p256")
    provided.plainly("x509 -new -key plain.pem -force_pubkey key.pub -subj /CN=reader -out cert")
    provided.plainly("cms -encrypt -aes256 -in message -out sealed cert")
    assert (
        provided("cms -decrypt -in sealed -recip cert -inkey key.pem")
        == Path("message").read_bytes()
    )


@pytest.mark.parametrize("name", ["ecdh-p256", "ecdh-k163"])
@pytest.mark.parametrize("option", ["", "-pkeyopt ecdh_cofactor_mode:1"])
def test_derive(provided, make_key, name, option):
    make_key(name)
    KnownKey.generate(name).save("theirs.pem")
    provided.plainly("pkey -in theirs.pem -pubout -out theirs.pub")
    expected = provided.plainly(f"pkeyutl -derive -inkey theirs.pem -peerkey key.pub {option}")
    assert provided(f"pkeyutl -derive -inkey key.pem -peerkey theirs.pub {option}") == expected
    assert provided(f"pkeyutl -derive -inkey theirs.pem -peerkey key.pub {option}") == expected


@pytest.mark.parametrize("kind", ["EC -pkeyopt group:P-256", "SM2", "RSA", "ED25519"])
def test_ordinary_keys_keep_working(provided, kind):
    provided(f"genpkey -algorithm {kind} -aes256 -pass pass:sesame -out locked.pem")
    provided("pkey -in locked.pem -passin pass:sesame -outform DER -out key.der")
    provided("req -x509 -key key.der -subj /CN=ordinary -out cert")
    provided.plainly("verify -check_ss_sig -CAfile cert cert")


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


@pytest.mark.parametrize("name", ["ecdsa-p256", "rsa-1024"])
def test_no_way_of_writing_a_private_key_gives_a_file(provided, pair, name):
    pair(name)
    for command in [
        "pkey -traditional -in",
        "pkey -outform der -in",
        "pkcs8 -traditional -topk8 -nocrypt -in",
        "pkcs12 -export -nocerts -passout pass: -inkey",
        "rsa -traditional -in" if name == "rsa-1024" else "ec -outform der -in",
    ]:
        assert provided(f"{command} plain.pem")
        result = provided.run(f"{command} key.pem")
        assert (result.returncode, result.stdout) == (1, b""), command


@SYSTEM_ONLY
def test_the_config_keeps_an_odd_path_as_text(cli, provided, make_key, tmp_path):
    assert cli("provider", "config").stdout.decode() == config_for(MODULE)
    odd = tmp_path / "a $HOME #\"b\\ 'é"
    odd.symlink_to(MODULE.parent)
    Path("openssl.cnf").write_text(config_for(odd / MODULE.name))
    make_key()
    provided("pkey -in key.pem -pubout")


def test_commands_that_need_the_systems_configuration(provided, make_key):
    make_key(name="ca")
    make_key(name="leaf")
    Path("demoCA/newcerts").mkdir(parents=True)
    Path("demoCA/index.txt").touch()
    Path("demoCA/crlnumber").write_text("01\n")
    provided("req -x509 -key ca.pem -subj /CN=root -out ca.crt")
    provided("req -new -key leaf.pem -subj /CN=leaf -reqexts v3_req -out leaf.csr")
    ca = "ca -batch -keyfile ca.pem -cert ca.crt"
    provided(f"{ca} -policy policy_anything -create_serial -in leaf.csr -out leaf.crt")
    provided(f"{ca} -gencrl -out crl")
    provided.plainly("verify -CAfile ca.crt -crl_check -CRLfile crl leaf.crt")

    usage = "-addext extendedKeyUsage=critical,timeStamping"
    provided(f"req -x509 -key leaf.pem -subj /CN=clock {usage} -out clock.crt")
    provided("ts -query -data message -cert -out query")
    provided(
        "ts -reply -queryfile query -signer clock.crt -chain ca.crt -inkey leaf.pem -out reply"
    )
    provided.plainly("ts -verify -data message -in reply -CAfile clock.crt")


def test_the_config_keeps_the_systems_providers_and_tls_policy(provided, release, tmp_path):
    (system := tmp_path / "the system's.cnf").write_text(
        "openssl_conf = openssl_init\n[openssl_init]\nproviders = provider_sect\nssl_conf = ssl\n"
        "[provider_sect]\nbase = base\n[base]\nactivate = 1\n"
        "[ssl]\nsystem_default = policy\n[policy]\nCiphersuites = TLS_AES_128_CCM_SHA256\n"
    )
    Path("openssl.cnf").write_text(config_for(release.module, system))
    assert {b"base", b"default", b"regkey"} <= set(provided("list -providers").split())
    assert provided("ciphers -s -tls1_3") == b"TLS_AES_128_CCM_SHA256\n"


@SYSTEM_ONLY
def test_the_config_stands_alone_where_it_is_the_systems_or_there_is_none(provided, make_key):
    make_key()
    script = "from regkey.cli._provider import *; print(config_for(MODULE, Path(sys.argv[1])))"
    for system in "openssl.cnf", "missing.cnf":
        with Path("openssl.cnf").open("w") as out:
            subprocess.run([sys.executable, "-c", script, system], stdout=out, check=True)
        assert ".include" not in Path("openssl.cnf").read_text()
        assert b"CA:TRUE" in provided("req -x509 -key key.pem -subj /CN=root -text")


def test_the_config_that_stands_alone_signs_a_request(provided, release, make_key):
    Path("openssl.cnf").write_text(config_for(release.module, Path("missing.cnf")))
    make_key()
    make_key(name="leaf")
    provided("req -x509 -key key.pem -subj /CN=root -out ca.crt")
    provided("req -new -key leaf.pem -subj /CN=leaf -out leaf.csr")
    provided("x509 -req -in leaf.csr -CA ca.crt -CAkey key.pem -out leaf.crt")
    provided.plainly("verify -CAfile ca.crt leaf.crt")


@SYSTEM_ONLY
def test_regkey_itself_works_with_the_provider_loaded(cli, provided, plain, monkeypatch):
    monkeypatch.setenv("OPENSSL_CONF", provided.environment["OPENSSL_CONF"])
    cli("import", plain.path, "-o", "key.pem")
    cli("sign", "-k", "key.pem", "message", "-o", "sig")
    cli("verify", "-p", "key.pem", "-s", "sig", "message")
    assert "already a RegKey key" in cli.fails("import", "key.pem", "-o", "again.pem")

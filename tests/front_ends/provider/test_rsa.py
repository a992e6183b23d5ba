"""RSA keys in the provider, in nginx, and in the shape of `cryptography`'s."""

import datetime
import hashlib
from pathlib import Path

import jwt
import pytest
from cryptography import x509
from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import padding

import regkey
from benchmarks import nginx
from regkey.experiment import KnownKey
from tests.support import openssl
from verification.model.rsa_model import SIZES, key_of

from .servers import NAMES, SYSTEM_ONLY, VERSIONS, check_memory, fetch_from_every_worker

PSS = "-sigopt rsa_padding_mode:pss"
OAEP = "-pkeyopt rsa_padding_mode:oaep"


@pytest.fixture
def key(request, pair):
    return pair(f"rsa-{getattr(request, 'param', 2048)}")


@pytest.mark.slow
@pytest.mark.parametrize("key", SIZES, indirect=True)
def test_signing_and_decrypting_with_openssl(provided, key):
    assert provided("pkey -in key.pem -pubout") == Path("key.pub").read_bytes()
    assert provided("dgst -sha384 -sign key.pem message") == provided(
        "dgst -sha384 -sign plain.pem message"
    )
    for options in "", "rsa_pss_saltlen:digest", "rsa_pss_saltlen:7", "rsa_mgf1_md:sha512":
        options = f"-sha256 {PSS} {options and '-sigopt'} {options}"
        provided(f"dgst {options} -sign key.pem -out sig message")
        openssl(*f"dgst {options} -verify key.pub -signature sig message".split())
        provided(f"dgst {options} -prverify key.pem -signature sig message")
    for options in OAEP, f"{OAEP} -pkeyopt rsa_oaep_md:sha256 -pkeyopt rsa_oaep_label:0102":
        openssl(*f"pkeyutl -encrypt -pubin -inkey key.pub {options} -in message -out box".split())
        assert provided(f"pkeyutl -decrypt -inkey key.pem {options} -in box") == b"a message\r\n"


@pytest.mark.slow
@pytest.mark.parametrize("options", ["", PSS, f"{PSS} -sigopt rsa_pss_saltlen:digest -sha384"])
def test_certificates_and_cms(provided, key, options):
    provided(f"req -x509 -key key.pem {NAMES} {options} -out cert")
    openssl("verify", "-check_ss_sig", "-CAfile", "cert", "cert")
    sign = "cms -sign -binary -nodetach -signer cert -inkey key.pem -in message -out signed"
    provided(f"{sign} {options.replace('-sigopt', '-keyopt').replace('-sha', '-md sha')}")
    assert openssl("cms", "-verify", "-CAfile", "cert", "-in", "signed") == b"a message\r\n"
    encrypt = "cms -encrypt -binary -aes256 -in message -out box -recip cert"
    openssl(*encrypt.split(), "-keyopt", "rsa_padding_mode:oaep")
    assert provided("cms -decrypt -in box -recip cert -inkey key.pem") == b"a message\r\n"


def test_what_the_provider_refuses(provided, key):
    assert "name its hash" in provided.fails("pkeyutl -sign -inkey key.pem -in message")
    assert "not supported" in provided.fails("dgst -sha1 -sign key.pem message")
    assert "cannot be exported" in provided.fails("pkey -in key.pem")


def test_verify_recover(provided, key):
    Path("sig").write_bytes(key.sign(b"a message"))
    for options, size in ("", 51), ("-pkeyopt digest:sha256", 32):
        recovered = provided(f"pkeyutl -verifyrecover -inkey key.pem -in sig {options}")
        assert len(recovered) == size
        assert recovered.endswith(hashlib.sha256(b"a message").digest())


@pytest.mark.parametrize("hash", ["sha512-256", "sha3-224", "md5"])
def test_cms_decrypts_oaep_with_any_hash(provided, key, hash):
    """CMS would hide a refusal, and print noise."""
    provided.plainly("req -x509 -key plain.pem -subj /CN=reader -out cert")
    oaep = f"-keyopt rsa_padding_mode:oaep -keyopt rsa_oaep_md:{hash}"
    provided.plainly(f"cms -encrypt -aes-256-ofb -in message -out box -recip cert {oaep}")
    assert provided("cms -decrypt -in box -recip cert -inkey key.pem") == b"a message\r\n"


@SYSTEM_ONLY
@pytest.mark.parametrize("name", ["key", "plain"])
def test_nginx(lab, provided, key, vault_files, tmp_path, name):
    """The plain key is the control."""
    provided(f"req -x509 -key {name}.pem {NAMES} -out {name}.crt")
    behind = [pair for pair in key_of(2048).secrets(vault_files.master) if pair[0] != "RSA key"]
    with nginx.serving(tmp_path, name, provided.environment) as server:
        for version in VERSIONS:
            fetch_from_every_worker(server, version, f"{name}.crt")
        check_memory(server, KnownKey.load("plain.pem"), behind, exposed=name == "plain")


def test_as_cryptography(key):
    ours, public = key.as_cryptography(), key_of(2048).public
    name, now = x509.Name.from_rfc4514_string("CN=test"), datetime.datetime.now(datetime.UTC)
    builder = x509.CertificateBuilder(name, name, public, 1, now, now)
    pss = padding.PSS(padding.MGF1(hashes.SHA512()), 11)
    for choice in None, pss:
        certificate = builder.sign(ours, hashes.SHA256(), rsa_padding=choice)
        certificate.verify_directly_issued_by(certificate)
    for algorithm in "RS256", "PS384":
        assert jwt.decode(jwt.encode({"a": 1}, ours, algorithm), public, [algorithm]) == {"a": 1}
    ssh = (
        serialization.SSHCertificateBuilder()
        .public_key(public)
        .type(serialization.SSHCertificateType.USER)
    )
    ssh.valid_for_all_principals().valid_after(0).valid_before(1).sign(ours).verify_cert_signature()

    oaep = padding.OAEP(padding.MGF1(hashes.SHA1()), hashes.SHA256(), b"label")
    assert ours.decrypt(public.encrypt(b"secret", oaep), oaep) == b"secret"
    with pytest.raises(ValueError, match="decryption failed"):
        ours.decrypt(bytes(256), oaep)
    with pytest.raises(UnsupportedAlgorithm):
        ours.decrypt(bytes(256), padding.PKCS1v15())
    with pytest.raises(regkey.Error, match="cannot be exported"):
        ours.private_numbers()

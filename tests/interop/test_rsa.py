"""RSA keys in the provider, in nginx, and in the shape of `cryptography`'s."""

import datetime
from pathlib import Path

import jwt
import pytest
from cryptography import x509
from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import padding

import regkey
from attacks.harness.rsa_model import SIZES, key_of, write_key_file
from benchmarks import nginx
from regkey.forensics._search import Search

from ..support import openssl
from .test_tls import NAMES, VERSIONS, dump_of, fetch

PSS = "-sigopt rsa_padding_mode:pss"
OAEP = "-pkeyopt rsa_padding_mode:oaep"


@pytest.fixture
def key(request, vault, vault_files):
    """As key.pem, plain.pem and key.pub."""
    plain, master = key_of(getattr(request, "param", 2048)), vault_files.master
    plain.write_plain(Path("plain.pem"))
    key = vault.load(write_key_file(Path("key.pem"), master, plain.wrap(master, "no-tsx")))
    Path("key.pub").write_bytes(key.public_key().to_pem())
    return key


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
    provided("cms -sign -binary -nodetach -signer cert -inkey key.pem -in message -out signed")
    assert openssl("cms", "-verify", "-CAfile", "cert", "-in", "signed") == b"a message\r\n"
    encrypt = "cms -encrypt -binary -aes256 -in message -out box -recip cert"
    openssl(*encrypt.split(), "-keyopt", "rsa_padding_mode:oaep")
    assert provided("cms -decrypt -in box -recip cert -inkey key.pem") == b"a message\r\n"


def test_what_the_provider_refuses(provided, key):
    provided("pkeyutl -encrypt -inkey key.pem -in message -out box")
    assert "only OAEP" in provided.fails("pkeyutl -decrypt -inkey key.pem -in box")
    assert "name its hash" in provided.fails("pkeyutl -sign -inkey key.pem -in message")
    assert "not supported" in provided.fails("dgst -sha1 -sign key.pem message")
    assert "cannot be exported" in provided.fails("pkey -in key.pem")


@pytest.mark.parametrize(("name", "expected"), [("key", set()), ("plain", {"RSA key"})])
def test_nginx(lab, provided, key, vault_files, tmp_path, name, expected):
    """Between handshakes, even a no-tsx key is not in memory. The plain key is the control."""
    provided(f"req -x509 -key {name}.pem {NAMES} -out {name}.crt")
    search = Search(key_of(2048).secrets(vault_files.master))
    with nginx.serving(tmp_path, name, provided.environment) as server:
        for version in VERSIONS:
            assert {
                int(fetch(server.port, version, f"{name}.crt")) for _ in range(24)
            } == server.workers()
        for worker in server.workers():
            assert {hit.secret for hit in search.run(dump_of(worker)).hits} == expected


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

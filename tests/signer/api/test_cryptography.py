"""`as_cryptography()`, in the libraries that take such keys."""

import copy
import datetime
import hashlib

import jwt
import pytest
from cryptography import exceptions, x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec, utils

import regkey
from tests.support.keys import ECDSA, oracle

NAME = x509.Name.from_rfc4514_string("CN=example")
START, END = datetime.datetime(2020, 1, 1), datetime.datetime(2040, 1, 1)


@pytest.mark.parametrize("name", ["ecdsa-p256", "ecdsa-secp256k1", "ecdsa-p384"])
def test_a_certificate_a_request_and_a_revocation_list(vault, name):
    key = vault.generate(name)
    signer = key.as_cryptography()
    certificate = x509.CertificateBuilder(NAME, NAME, oracle(key), 1, START, END).sign(
        signer, hashes.SHA384()
    )
    certificate.verify_directly_issued_by(certificate)
    request = x509.CertificateSigningRequestBuilder(NAME).sign(signer, hashes.SHA256())
    assert request.is_signature_valid
    assert request.public_key() == oracle(key)
    revoked = x509.CertificateRevocationListBuilder(NAME, START, END).sign(
        signer, hashes.SHA3_256()
    )
    assert revoked.is_signature_valid(oracle(key))


def test_an_ssh_certificate(vault, plain):
    key = vault.generate()
    builder = serialization.SSHCertificateBuilder().public_key(plain.key.public_key())
    builder = builder.type(serialization.SSHCertificateType.USER).valid_principals([b"me"])
    line = builder.valid_after(0).valid_before(2**40).sign(key.as_cryptography()).public_bytes()
    certificate = serialization.load_ssh_public_identity(line)
    certificate.verify_cert_signature()
    assert certificate.signature_key() == oracle(key)


@pytest.mark.parametrize(
    ("name", "algorithm"),
    [("ecdsa-p256", "ES256"), ("ecdsa-secp256k1", "ES256K"), ("ecdsa-p384", "ES384")],
)
def test_a_token(vault, name, algorithm):
    key = vault.generate(name)
    token = jwt.encode({"sub": "me"}, key.as_cryptography(), algorithm)
    assert jwt.decode(token, key.public_key().to_pem(), [algorithm]) == {"sub": "me"}


def test_digests_and_exchange(vault, plain):
    signer, prehashed = (
        vault.generate().as_cryptography(),
        ec.ECDSA(utils.Prehashed(hashes.SHA256())),
    )
    signer.public_key().verify(signer.sign(hashlib.sha256(b"m").digest(), prehashed), b"m", ECDSA)
    with pytest.raises(ValueError, match="size of its hash"):
        signer.sign(b"short", prehashed)
    ours = copy.deepcopy(vault.generate("ecdh-p256").as_cryptography())
    expected = plain.key.exchange(ec.ECDH(), ours.public_key())
    assert ours.exchange(ec.ECDH(), plain.key.public_key()) == expected


def test_what_it_refuses(vault):
    key = vault.generate().as_cryptography()
    form = (
        serialization.Encoding.PEM,
        serialization.PrivateFormat.PKCS8,
        serialization.NoEncryption(),
    )
    for export in key.private_numbers, lambda: key.private_bytes(*form):
        with pytest.raises(regkey.Error, match="cannot be exported"):
            export()
    with pytest.raises(exceptions.UnsupportedAlgorithm, match="randomised"):
        key.sign(b"", ec.ECDSA(hashes.SHA256(), deterministic_signing=True))
    for name in "sm2", "bip340", "schnorr-p256", "ecdh-k163":
        with pytest.raises(regkey.Error, match=f"has no {name}"):
            vault.generate(name).as_cryptography()

"""An OpenSSH certificate stands for the key that it certifies, as an X.509 certificate does."""

import base64
import json
from pathlib import Path

import pytest
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec, ed25519, rsa

import regkey

MAKERS = {
    "ed25519": ed25519.Ed25519PrivateKey.generate,
    "ecdsa-p256": lambda: ec.generate_private_key(ec.SECP256R1()),
    "ecdsa-p384": lambda: ec.generate_private_key(ec.SECP384R1()),
    "rsa-2048": lambda: rsa.generate_private_key(65537, 2048),
}


def certified(algorithm):
    """Writes cert.pub, and returns the key that it certifies."""
    public = MAKERS[algorithm]().public_key()
    builder = serialization.SSHCertificateBuilder().public_key(public).valid_principals([b"alice"])
    builder = builder.type(serialization.SSHCertificateType.USER).valid_after(0).valid_before(1)
    certificate = builder.add_extension(b"permit-pty", b"").sign(MAKERS["ed25519"]())
    Path("cert.pub").write_bytes(certificate.public_bytes())
    return public


@pytest.mark.parametrize("algorithm", MAKERS)
def test_the_certified_key_is_read(cli, algorithm):
    form = serialization.Encoding.PEM, serialization.PublicFormat.SubjectPublicKeyInfo
    pem = certified(algorithm).public_bytes(*form)
    assert cli("pubkey", "cert.pub").stdout == pem
    [entry] = json.loads(cli("info", "cert.pub", "--json").stdout)["files"]
    assert (entry["kind"], entry["algorithm"]) == ("public key", algorithm)


def test_a_certificate_that_is_cut_short_is_damaged():
    certified("ed25519")
    name, text = Path("cert.pub").read_bytes().split()
    Path("cert.pub").write_bytes(name + b" " + base64.b64encode(base64.b64decode(text)[:-9]))
    with pytest.raises(regkey.InvalidKey, match="damaged OpenSSH certificate"):
        regkey.load_public_key("cert.pub")


def test_revoking_a_key_revokes_its_certificate():
    form = serialization.Encoding.OpenSSH, serialization.PublicFormat.OpenSSH
    line = certified("ed25519").public_bytes(*form)
    Path("both").write_bytes(Path("cert.pub").read_bytes() + b"\n@revoked * " + line)
    with pytest.raises(regkey.InvalidKey, match="marked @revoked"):
        regkey.load_public_key("both")
